"""What was stored with a release opens, whole, in every later one."""

import gzip
import json

import pytest

from graphpalace import Palace
from graphpalace.store import transfer
from graphpalace.store.migrations import MIGRATIONS
from tests.compatibility.specimen import FOLDER, NOTE, TRIP, describe
from tests.support import Clock

FORMATS = sorted(FOLDER.glob("format_*"))


def unpacked(kept, path):
    path.write_bytes(gzip.decompress((kept / "palace.duckdb.gz").read_bytes()))
    return path


@pytest.fixture(
    params=["file", "export", *(pytest.param(way, marks=pytest.mark.postgres) for way in ("moved", "dump"))]
)
def way(request):
    return request.param


@pytest.fixture
def opened(request, way, kept, tmp_path):
    location = unpacked(kept, tmp_path / "old.duckdb") if way != "export" else ":memory:"
    if way == "dump":
        import psycopg

        server, _, schema = (location := request.getfixturevalue("postgres_url")).rpartition("schema=")
        with psycopg.connect(server[:-1], autocommit=True) as connection:
            connection.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
            connection.execute(
                gzip.decompress((kept / "postgres.sql.gz").read_bytes()).decode().replace("specimen", schema)
            )
    if way == "moved":
        with Palace(location) as old:
            old.archive.migrate(location := request.getfixturevalue("postgres_url"))
    # With no cache, PostgreSQL searches its own table of passages, which is part of the format too.
    with Palace(location, clock=Clock(), config={"storage": {"cache_megabytes": 0}}) as palace:
        if way == "export":
            palace.archive.restore(kept / "export.jsonl.gz", all_tenants=True)
        yield palace


def known(value, like):
    """The value without the fields that later releases have added."""
    if isinstance(like, dict):
        return {key: known(value[key], like[key]) for key in like}
    return [known(*pair) for pair in zip(value, like, strict=True)] if isinstance(like, list) else value


@pytest.mark.parametrize("kept", FORMATS, ids=lambda folder: folder.name)
def test_a_kept_palace_opens_whole_and_goes_on_working(opened, kept, way):
    contents = json.loads((kept / "contents.json").read_text())
    if way == "export":
        contents["given"] = []
    assert known(describe(opened), contents) == contents
    assert opened.archive.check().problems == ()

    assert opened.search("青岛", 1, mode="terms")[0].drawer.id == "unicode"
    assert "ferry" in opened.search("When does the boat depart?", 1, mode="vectors")[0].drawer.content
    assert opened.search("which database?", 1)[0].why["trail"] > 0

    count = opened.count()
    opened.add(**NOTE)
    assert opened.add_messages(TRIP, conversation="trip", transcript=True) == [] and opened.count() == count
    assert opened.facts.add("choir", "meets_in", "library", source="new").id in {
        fact["id"] for fact in contents["facts"]
    }
    assert opened.structure.undo_merge("music", "choir") == 2


def test_the_current_format_has_a_specimen_with_a_row_in_every_table(tmp_path):
    file = unpacked(FOLDER / f"format_{len(MIGRATIONS)}", tmp_path / "old.duckdb")
    with Palace(file) as palace, palace._engine.store.database.read() as connection:
        empty = [table for table, tally in transfer.tally(connection).items() if not tally.rows]
    assert empty == ["partial_vectors"]  # only unfinished work has rows there
