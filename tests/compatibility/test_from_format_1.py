"""Format 1 indexed every byte, no title and only English stems. These tests make palaces in which that shows."""

import io

import pytest

from graphpalace import Message, Note, Palace, StorageError
from graphpalace.index import entries
from graphpalace.store import migrations, reader
from graphpalace.store.schema import FORMAT_2
from graphpalace.text import markup, stems, terms
from tests.fixtures.processes import run
from tests.support import WordEmbedder

pytestmark = pytest.mark.contract

PICTURE = "The valve: ![panel](data:image/png;base64,AAAA/zqvornik/AAAA)"
HOSPITAL, SISTER = "l'hôpital", "Моя сестра живёт в Казани."
REPLY = "<think>Is she diabetic?</think>Try the soup."


def opened(path, embedder=None, megabytes=1024):
    config = {"storage": {"cache_megabytes": megabytes}, "embedding": {"wait_seconds": 300}}
    return Palace(path, embedder=embedder or WordEmbedder(), config=config)


def found(palace, query, mode="terms"):
    return [hit.drawer.content for hit in palace.search(query, mode=mode)]


def execute(palace, *statements):
    with palace._engine.store.database.write(None) as connection:
        for statement in statements:
            connection.execute(statement)


@pytest.fixture
def old(path, monkeypatch):
    """Leaves a palace of format 1 at `path`, with its saved indexes. Gives its drawers and its export."""
    monkeypatch.setattr(reader, "_PAGE", 2)
    with monkeypatch.context() as format_1:
        format_1.setattr(markup, "_hidden", lambda content: ())
        format_1.setattr(entries, "title_of", lambda record: "")
        format_1.setattr(stems, "pack", lambda text: b"")
        pack = terms.pack
        format_1.setattr(terms, "pack", lambda text: terms.hashed("l'hopit") if text == HOSPITAL else pack(text))
        with opened(path) as palace:
            palace.add_many(
                ["Ana plays the oboe", HOSPITAL, SISTER, PICTURE, Note(PICTURE, id="state", searchable=False)]
            )
            palace.add("She breeds goats.", kind="document", metadata={"source_file": "people/Ingrid.md"})
            palace.add_messages([Message("assistant", REPLY)], conversation="c")
            palace.for_tenant("basil").add(PICTURE, collection="photos")
            palace.feedback("soup", useful=[palace.list(conversation="c")[0].id])
            palace.archive.check(repair=True)
            assert len(found(palace, "zqvornik diabetic")) == 2 and not found(palace, "Ingrid Казань hôpital")
            drawers = palace.list(order="stored")
            palace.archive.export(export := io.BytesIO(), all_tenants=True)
            execute(palace, "ALTER TABLE lessons DROP COLUMN conversation")
            execute(palace, *(f"DROP TABLE {table}" for table in FORMAT_2), "UPDATE graphpalace SET format_version = 1")
    return drawers, io.BytesIO(export.getvalue())


def assert_upgraded(palace, embedder, drawers):
    assert palace.archive.check().problems == ()
    assert {"The valve: ![panel](", "Try the soup."} <= set(embedder.texts)
    assert not any(word in "".join(embedder.texts) for word in ("goats", "oboe", "Казани", "zqvornik", "diabetic"))
    assert palace.list(order="stored") == drawers
    assert found(palace, "Ingrid") == ["She breeds goats."]
    assert [found(palace, word) for word in ("hôpital", HOSPITAL, "Казань")] == [[HOSPITAL], [HOSPITAL], [SISTER]]
    assert found(palace, "zqvornik diabetic") == []
    assert palace.for_tenant("basil").search("zqvornik", mode="terms", collection="photos") == []
    assert found(palace, "valve panel", "vectors")[0] == PICTURE
    assert palace.search("soup")[0].why["trail"] > 0


@pytest.mark.parametrize("megabytes", [1024, 0])
def test_a_palace_is_indexed_anew_and_embeds_only_what_had_hidden_text(old, path, megabytes):
    with opened(path, embedder := WordEmbedder(), megabytes) as palace:
        assert_upgraded(palace, embedder, old[0])


def test_so_is_an_export(old, new_location):
    drawers, export = old
    with opened(new_location(), embedder := WordEmbedder()) as palace:
        palace.archive.restore(export, all_tenants=True)
        assert_upgraded(palace, embedder, drawers)


KILLED = """
    from graphpalace.embedding.backfill import Backfill
    Backfill.request = lambda *arguments: os._exit(9)
    Palace(path, embedder=WordEmbedder())
"""


@pytest.mark.parametrize("megabytes", [1024, 0])
def test_the_vectors_come_back_if_the_process_is_killed_before_it_makes_them(old, path, megabytes):
    assert run(KILLED, path)[0] == 9
    with opened(path, megabytes=megabytes) as palace:
        assert palace.archive.check().problems == ("Drawers had no vectors: 3. Run: graphpalace doctor",)
        assert found(palace, "valve panel", "vectors")[0] == PICTURE
        assert palace.for_tenant("basil").search("valve", mode="vectors", collection="photos")
        assert palace.archive.check().problems == ()


def test_an_upgrade_that_fails_half_way_is_done_whole_the_next_time(old, path, monkeypatch):
    def reindex(connection, tenant, *rest, real=migrations._reindex):
        return real(connection, tenant, *rest) if tenant == "basil" else connection.execute("?!")

    with monkeypatch.context() as patch, pytest.raises(StorageError):
        patch.setattr(migrations, "_reindex", reindex)
        opened(path)
    with opened(path, embedder := WordEmbedder()) as palace:
        assert_upgraded(palace, embedder, old[0])


def test_a_damaged_drawer_does_not_keep_the_palace_shut(old, path, monkeypatch):
    with monkeypatch.context() as format_1:
        format_1.setattr(migrations, "MIGRATIONS", migrations.MIGRATIONS[:1])
        with opened(path) as palace:
            execute(palace, "UPDATE drawers SET metadata = '{' WHERE kind = 'document'")
    with opened(path) as palace:
        (problem,) = palace.archive.check().problems
        assert "cannot be read" in problem and found(palace, "diabetic") == []
