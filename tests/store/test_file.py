import os
import sqlite3
import stat
from contextlib import closing

import duckdb
import pytest

from graphpalace import InputError, NotFoundError, Palace, StorageError
from graphpalace.store import migrations
from tests.fixtures.processes import start
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.duckdb


def opened(path, **options):
    return Palace(path, embedder=WordEmbedder(), **options)


def write_text(path):
    path.write_text("my shopping list, long enough to have a header")


def write_sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE mine (x)")


def write_duckdb(path):
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE mine (x INTEGER)")


@pytest.mark.parametrize("write", [write_text, write_sqlite, write_duckdb])
def test_a_file_that_is_not_a_palace_is_refused_and_left_alone(tmp_path, write):
    path = tmp_path / "theirs.db"
    write(path)
    before = path.read_bytes()
    with pytest.raises(StorageError, match=r"theirs\.db is not a palace"):
        opened(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_damaged_palace_is_an_error_and_is_not_replaced(path):
    with opened(path) as palace:
        palace.add("something")
    path.write_bytes(damaged := path.read_bytes()[:5000])
    with pytest.raises(StorageError):
        opened(path)
    assert path.read_bytes() == damaged


def test_places_that_cannot_hold_a_palace(tmp_path):
    with pytest.raises(StorageError, match="is a folder"):
        opened(tmp_path)
    with pytest.raises(InputError, match="mysql://") as error:
        opened("mysql://user:hunter2@db.invalid/shop")
    assert "hunter2" not in str(error.value)
    with pytest.raises(NotFoundError, match="graphpalace init"):
        opened(tmp_path / "typo.duckdb", create=False)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["it's here.duckdb", "ünï çode", "md:cloud", "a?b=c.db"])
def test_any_file_name_will_do_even_an_empty_file(tmp_path, name):
    (tmp_path / name).touch()
    with opened(tmp_path / name) as palace:
        palace.add("kept")
    with opened(tmp_path / name) as palace:
        assert palace.count() == 1


def test_with_no_location_the_environment_names_the_palace():
    with opened(None) as palace:
        assert palace.status().location == os.path.realpath(os.environ["GRAPHPALACE_PATH"])


def test_the_file_keeps_to_the_storage_version_of_duckdb_1_4(path):
    with opened(path) as palace:
        palace.add("kept")
        palace.purge()
    with duckdb.connect(path, read_only=True) as connection:
        (tags,) = connection.execute("SELECT tags FROM duckdb_databases() WHERE NOT internal").fetchone()
    assert tags["storage_version"].startswith("v1.4.0")


def test_a_migration_runs_once_and_an_older_release_then_refuses_the_palace(path, monkeypatch):
    with opened(path) as palace:
        palace.add("kept")
        version = palace.status().format_version
    steps = [*migrations.MIGRATIONS, lambda connection: connection.execute("CREATE TABLE later (x INTEGER)")]
    with monkeypatch.context() as later_release:
        later_release.setattr(migrations, "MIGRATIONS", steps)
        for _ in range(2):
            with opened(path) as palace:
                assert (palace.status().format_version, contents(palace.list())) == (version + 1, ["kept"])
    with pytest.raises(StorageError, match=f"format version {version + 1}.*Upgrade"):
        opened(path)


def test_a_migration_that_fails_changes_nothing(path, monkeypatch):
    with opened(path) as palace:
        palace.add("kept")
    steps = [lambda connection: connection.execute("DELETE FROM drawers"), lambda connection: connection.execute("?!")]
    with monkeypatch.context() as later_release:
        later_release.setattr(migrations, "MIGRATIONS", migrations.MIGRATIONS + steps)
        with pytest.raises(StorageError):
            opened(path)
    with opened(path) as palace:
        assert palace.count() == 1


@pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX's")
def test_only_the_owner_can_read_a_palaces_files(path):
    def shared():
        return [file for file in path.parent.rglob("*") if stat.S_IMODE(file.stat().st_mode) & 0o077]

    umask = os.umask(0)
    try:
        with opened(path) as palace:
            for step in (lambda: palace.add("one"), palace.purge, lambda: palace.add("two")):
                step()
                assert shared() == []
            palace.add("large", metadata={"enough for a checkpoint": os.urandom(4_500_000).hex()})
            palace.add("larger", metadata={"enough for a checkpoint": os.urandom(4_500_000).hex()})
            palace.add("three")
            assert shared() == []
        assert shared() == []
    finally:
        os.umask(umask)


def test_a_palace_that_another_program_holds_is_an_error(path):
    opened(path).close()
    with start("held = duckdb.connect(path); print('in', flush=True); input()", path) as other:
        assert other.stdout.readline() == "in\n"
        with pytest.raises(StorageError, match="other program"):
            opened(path)
        other.kill()


def test_a_write_through_a_hard_link_is_searched(path, tmp_path):
    with opened(path) as palace:
        palace.add("note one")
    (link := tmp_path / "link.duckdb").hardlink_to(path)
    with opened(path) as palace:
        assert len(palace.search("note")) == 1
        palace._engine.store.database._lease.release()  # as after a second unused
        with opened(link) as other:
            other.add("note two")
        assert len(palace.search("note")) == 2
