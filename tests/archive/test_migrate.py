"""Moving a palace from a file to PostgreSQL, and the other way."""

import io

import pytest

from graphpalace import EmbedderMismatchError, InputError, Message, Palace, StorageError
from graphpalace.store import transfer
from tests.store.postgres.support import opened
from tests.support import WordEmbedder, contents

CHAT = [Message("user", "I moved to Oslo", id="m1"), Message("user", "my code is zqvornik", id="m2")]
AWKWARD = "tab\t \\N back\\slash \x00 line\r\n 🐝 50% ?"


@pytest.fixture(params=["to PostgreSQL", "to a file"])
def places(request, path, postgres_url):
    return (path, postgres_url) if request.param == "to PostgreSQL" else (postgres_url, path)


@pytest.fixture
def target(places):
    return places[1]


@pytest.fixture
def source(places, clock):
    with Palace(places[0], embedder=WordEmbedder(), clock=clock) as palace:
        palace.add_many([f"crate {n}" for n in range(8)], wing="ship")
        odd = palace.add(AWKWARD, id="a\\b\t?%", metadata={"n": 0.1, "text": AWKWARD}, importance=1 / 3)
        palace.facts.add("Ana", "lives_in", "Oslo", source=odd.id)
        palace.feedback("which slash?", useful=[odd.id])
        palace.delete(palace.add_messages(CHAT, conversation="c")[1].id)
        palace.for_tenant("basil").add("Basil plays tuba")
        palace.for_tenant("gone").add_messages(CHAT, conversation="c")
        palace.erase_tenant("gone")
        yield palace


def exported(palace):
    palace.archive.export(file := io.BytesIO(), vectors=True)
    return file.getvalue()


def assert_tombstones_hold(palace):
    palace.add_messages(CHAT, conversation="c")
    assert contents(palace.list(conversation="c")) == ["I moved to Oslo"]
    assert palace.for_tenant("gone").add_messages(CHAT, conversation="c") == []


def test_everything_arrives_and_nothing_is_embedded(source, places, clock):
    embedder = WordEmbedder()
    with Palace(places[0], embedder=embedder) as mover:
        embedder.texts.clear()
        assert mover.archive.migrate(places[1]) == 11
    assert embedder.texts == []
    with Palace(places[1], embedder=embedder, clock=clock) as copy:
        assert exported(copy) == exported(source)
        assert copy.search("slash") == source.search("slash") and copy.get("a\\b\t?%").content == AWKWARD
        assert contents(copy.for_tenant("basil").search("tuba", mode="vectors")) == ["Basil plays tuba"]
        assert not {"crate 0", "Basil plays tuba", "which slash?"} & set(embedder.texts)
        assert copy.archive.check().problems == ()
        assert_tombstones_hold(copy)
    with pytest.raises(EmbedderMismatchError):
        Palace(places[1], embedder=WordEmbedder("other"))


@pytest.mark.parametrize("erased", [False, True], ids=["memories", "only tombstones"])
def test_a_target_that_is_not_empty_is_left_alone(source, target, erased):
    with opened(target) as other:
        other.add_messages([Message("user", "here first", id="m")], conversation="c")
        if erased:
            other.erase_tenant("default")
        with pytest.raises(InputError, match="not empty"):
            source.archive.migrate(target)
        assert contents(other.list()) == ([] if erased else ["here first"])


@pytest.mark.parametrize(
    "damage", ["DELETE FROM drawers WHERE tenant = 'basil'", "UPDATE drawers SET vectors = terms WHERE seq = 2"]
)
def test_a_copy_that_differs_is_undone_and_may_be_tried_again(source, target, monkeypatch, damage):
    def faulty(original, copied, copy=transfer.copy):
        tallies = copy(original, copied)
        copied.execute(damage)
        return tallies

    with monkeypatch.context() as patch, pytest.raises(StorageError, match="differs from the palace in drawers"):
        patch.setattr(transfer, "copy", faulty)
        source.archive.migrate(target)
    with opened(target) as left:
        assert left.count() == 0
    assert source.archive.migrate(target) == 11


def test_a_worker_that_had_the_empty_target_open_must_open_it_again(source, target):
    """Its key is not the copy's, so it would miss the tombstones."""
    with opened(target) as worker:
        assert worker.search("crate") == []
        source.archive.migrate(target)
        for call in (
            lambda: worker.search("crate"),
            lambda: worker.add_messages(CHAT, conversation="c"),
            lambda: worker.erase_conversation("c"),
            lambda: worker.for_tenant("gone").add_messages(CHAT, conversation="c"),
        ):
            with pytest.raises(StorageError, match="Open it again"):
                call()
    with opened(target) as restarted:
        assert restarted.count() == source.count()
        assert_tombstones_hold(restarted)
