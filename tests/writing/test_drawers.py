from dataclasses import FrozenInstanceError
from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphpalace import InputError, Message, Note, NotFoundError, Palace, StorageError
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.contract

any_text = st.text(st.characters(exclude_categories=()), min_size=1).filter(str.strip)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def test_a_drawer_comes_back_whole_after_a_restart(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        fields = {"wing": "shop", "room": "db", "metadata": {"n": [1]}, "pinned": True, "importance": 0.9}
        drawer = palace.add("We chose Postgres", at="2025-03-01T09:00:00+01:00", **fields)
    with Palace(path, embedder=WordEmbedder()) as palace:
        assert palace.get(drawer.id) == drawer
    assert {name: getattr(drawer, name) for name in fields} == fields
    assert drawer.at == datetime(2025, 3, 1, 8, tzinfo=UTC)
    with pytest.raises(FrozenInstanceError):
        drawer.content = "changed"


@given(texts=st.lists(any_text, min_size=1, max_size=4), metadata=st.dictionaries(st.text(), any_json, max_size=3))
def test_any_text_and_metadata_round_trip(palace, texts, metadata):
    for text, drawer in zip(texts, palace.add_many(texts, metadata=metadata), strict=True):
        stored = palace.get(drawer.id)
        assert (stored.content, stored.metadata) == (text, metadata)


@given(names=st.lists(st.text(st.characters(min_codepoint=1, codec="utf-8")).filter(str.strip), min_size=3, max_size=3))
def test_any_name_round_trips_through_a_bulk_insert(palace, names):
    notes = [Note(f"note {n}", id=f"{n}{name}", wing=name, room=name) for n, name in enumerate(names)]
    drawers = palace.add_many(notes)
    assert palace.get_many([drawer.id for drawer in drawers]) == drawers


@pytest.mark.parametrize("text", ["a\x00b", "half \ud83d pair", " padded\r\n", "\ufeffmark", "x" * 5000 + "é" * 5000])
def test_awkward_text_round_trips_and_is_found(palace, text):
    palace.add(text)
    assert contents(palace.list()) == contents(palace.search(text)) == [text]


def test_the_same_note_in_the_same_place_is_stored_once(palace, clock):
    first = palace.add("milk", wing="home")
    clock.advance(days=1)
    assert palace.add("milk", wing="home") == first
    assert palace.add_many(["milk", "eggs", "eggs"], wing="home")[0] == first
    assert palace.add("milk", wing="work").id != first.id
    assert palace.count() == 3


def test_notes_that_differ_only_at_the_end_are_two(palace):
    palace.add_many(["x " * 1000 + "one", "x " * 1000 + "two"])
    assert palace.count() == 2


def test_adding_a_note_again_can_pin_it_but_does_not_unpin_it(palace):
    palace.add("milk", metadata={"a": 1})
    assert palace.add("milk", pinned=True).metadata == {"a": 1}
    assert palace.add("milk").pinned
    assert contents(palace.search("milk", mode="vectors")) == ["milk"]


def test_a_chosen_id_replaces(palace, clock):
    first = palace.add("green Saab", id="car")
    clock.advance(days=1)
    second = palace.add("sold it", id="car")
    assert palace.list() == [second]
    assert (second.created_at, second.updated_at) == (first.created_at, clock.now)
    assert palace.search("Saab", mode="terms") == []


def test_the_last_of_two_notes_with_one_id_wins(palace):
    palace.add("zero", id="a")
    palace.add_many([Note("one", id="a"), Note("two", id="a")])
    assert contents(palace.list()) == ["two"]


def test_replacing_with_an_unsearchable_note_leaves_no_old_vector(palace):
    palace.add("green Saab", id="car")
    assert palace.search("Saab")
    palace.add_many([Note("sold it", id="car", searchable=False)])
    assert palace.search("Saab") == []
    assert palace.get("car").content == "sold it"


def test_the_old_text_of_an_edited_note_becomes_a_new_drawer(palace):
    first = palace.add("draft")
    assert palace.update(first.id, content="final").id == first.id
    again = palace.add("draft")
    assert again.id != first.id
    palace.delete(first.id)
    assert palace.add("draft") == again
    assert palace.count() == 1


def test_an_update_keeps_the_id_and_what_it_does_not_name(palace):
    drawer = palace.add("old words", metadata={"a": 1}, pinned=True)
    palace.update(drawer.id, wing="shop", room="db", importance=1)
    updated = palace.update(drawer.id, content="new text")
    assert (updated.id, updated.metadata, updated.pinned, updated.room) == (drawer.id, {"a": 1}, True, "db")
    assert [hit.drawer for hit in palace.search("new text", wing="shop", mode="vectors")] == [updated]
    assert palace.search("old words", mode="terms") == []


def test_a_missing_drawer(palace):
    assert palace.get("nothing") is None
    assert palace.delete("nothing") is False
    with pytest.raises(NotFoundError, match="'nothing'"):
        palace.update("nothing", pinned=True)


def test_list_and_count_take_filters_and_pages(palace):
    palace.add_many(Note(f"n{n}", at=date(2025, 1, 5 - n), wing="ab"[n % 2], metadata={"n": n}) for n in range(5))
    assert contents(palace.list()) == contents(palace.list(order="stored")) == ["n0", "n1", "n2", "n3", "n4"]
    assert contents(palace.list(order="oldest", limit=2, offset=1)) == ["n3", "n2"]
    assert contents(palace.list(where={"n": {"$gte": 1}}, limit=2, offset=1)) == ["n2", "n3"]
    assert contents(palace.list(since="2025-01-02", until="2025-01-04")) == ["n2", "n3"]
    assert (palace.count(wing="a"), palace.count(wing="a", where={"n": {"$lt": 4}})) == (3, 2)


def test_wings_rooms_and_closets(palace):
    note = palace.add("a note", wing="shop", room="db")
    document = palace.add("a manual", wing="shop", room="docs", kind="document")
    messages = palace.add_messages([Message("user", f"m{n}") for n in range(40)], conversation="c", wing="home")
    assert [(wing.name, wing.rooms, wing.drawers) for wing in palace.wings()] == [("home", 1, 40), ("shop", 2, 2)]
    assert [(room.name, room.drawers) for room in palace.rooms("shop")] == [("db", 1), ("docs", 1)]
    assert [closet.drawer_ids for closet in palace.closets("shop")] == [(note.id,), (document.id,)]
    first, second = palace.closets("home")
    assert first.drawer_ids + second.drawer_ids == tuple(message.id for message in messages)
    assert messages[-1].closet == second.name != first.name


def test_collections_keep_apart(palace):
    palace.add("a memory", id="x")
    palace.add("an item", id="x", collection="store")
    assert contents(palace.search("item")) == ["a memory"]
    assert contents(palace.search("item", collection="store")) == ["an item"]
    assert "item" not in palace.wake_up()
    palace.delete("x", collection="store")
    assert palace.get("x").content == "a memory"


@pytest.mark.parametrize("other", ["Ana", "ana ", "an_", "%", "ana' OR '1'='1"])
def test_tenants_keep_apart(palace, other):
    ana, stranger = palace.for_tenant("ana"), palace.for_tenant(other)
    drawer = ana.add("I play oboe")
    ana.set_identity("Ana")
    assert (stranger.get(drawer.id), stranger.delete(drawer.id), stranger.count()) == (None, False, 0)
    assert (stranger.search("oboe"), stranger.list(), stranger.wings(), stranger.wake_up()) == ([], [], [], "")
    assert ana.count() == 1


def test_another_tenants_words_change_no_score(palace):
    palace.add_many(["oboe lessons", "tuba lessons"])
    before = palace.search("oboe lessons")
    palace.for_tenant("other").add_many([f"oboe {n}" for n in range(50)])
    assert palace.search("oboe lessons") == before


def test_an_expired_drawer_is_gone(palace, clock):
    (drawer,) = palace.add_many([Note("parking ticket", expires_at=clock.now + timedelta(hours=1))])
    assert palace.search("parking")
    clock.advance(hours=1)
    assert (palace.get(drawer.id), palace.count(), palace.search("parking"), palace.wake_up()) == (None, 0, [], "")
    assert palace.add("parking ticket").expires_at is None
    assert palace.count() == 1


@pytest.mark.parametrize(
    "at",
    [
        "2025-03-01",
        date(2025, 3, 1),
        "2025-03-01T00:00:00Z",
        datetime(2025, 3, 1),  # noqa: DTZ001
        datetime(2025, 3, 1, 2, tzinfo=timezone(timedelta(hours=2))),
    ],
)
def test_times_are_utc(palace, at):
    assert palace.add("x", at=at).at == datetime(2025, 3, 1, tzinfo=UTC)


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.add(" \n"), "blank"),
        (lambda p: p.add(b"bytes"), "must be a string"),
        (lambda p: p.add("x" * 10_000_001), "10 MB"),
        (lambda p: p.add("x", at="next Thursday"), "'next Thursday'.*ISO 8601"),
        (lambda p: p.add("x", at="2025-02-30"), "2025-02-30"),
        (lambda p: p.add("x", at="0001-01-01T00:00+05:00"), "not a time"),
        (lambda p: p.add("x", wing=""), "wing"),
        (lambda p: p.add("x", id="a\0"), "NUL"),
        (lambda p: p.add("x", room="r" * 2000), "1024"),
        (lambda p: p.add("x", importance=2), "0 to 1"),
        (lambda p: p.add("x", importance=float("nan")), "0 to 1"),
        (lambda p: p.add("x", kind="message"), "kind"),
        (lambda p: p.add("x", metadata={"when": date(2025, 1, 1)}), "metadata.when.*isoformat"),
        (lambda p: p.add("x", metadata={"a": 10**5000}), "too many digits"),
        (lambda p: p.add("x", metadata={1: "a"}), "Keys must be strings"),
        (lambda p: p.add("x", metadata=nested(100)), "nested"),
        (lambda p: p.add_many("abc"), "must be a list"),
        (lambda p: p.add_many(["fine", ""]), "Text 2 of 2"),
        (lambda p: p.add_messages([Message("user", "fine"), Message("user", "x", at="soon")]), "Message 2 of 2"),
        (lambda p: p.add_messages([{"role": "user"}]), "not a Message"),
        (lambda p: p.update("kept", content=""), "blank"),
        (lambda p: p.search(""), "blank"),
        (lambda p: p.search("x", k=0), "k must be"),
        (lambda p: p.search("x", mode="fuzzy"), "hybrid"),
        (lambda p: p.search("x", since="2025-02-01", until="2025-01-01"), "Swap"),
        (lambda p: p.list(limit=-1), "limit"),
        (lambda p: p.for_tenant(None), "tenant"),
        (lambda p: p.erase_conversation(""), "conversation"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(palace, call, message):
    kept = palace.add("kept", id="kept")
    with pytest.raises(InputError, match=message):
        call(palace)
    assert palace.list() == [kept]


def test_closing_a_view_leaves_the_palace_open_but_not_the_reverse(palace):
    with palace.for_tenant("ana") as ana:
        ana.add("one")
    assert ana.count() == 1
    palace.close()
    for call in (ana.count, lambda: ana.search("one"), lambda: palace.add("two")):
        with pytest.raises(StorageError, match="closed"):
            call()


def test_expiries_are_set_together_and_change_nothing_else(palace, clock):
    brief, lasting, gone = palace.add_many(Note(text, expires_at="2100-01-01") for text in ("brief", "lasting", "gone"))
    palace.update(gone.id, expires_at=clock())
    clock.advance(hours=1)
    soon = clock().replace(year=2090)
    drawers = palace.set_expiries({lasting.id: None, "unknown": None, gone.id: None, brief.id: soon})
    assert [(each.id, each.expires_at) for each in drawers] == [(lasting.id, None), (brief.id, soon)]
    assert palace.get(brief.id).updated_at == brief.updated_at and palace.get(gone.id) is None
    for bad in ([brief.id], {lasting.id: soon, brief.id: "whenever"}):
        with pytest.raises(InputError):
            palace.set_expiries(bad)
    assert palace.get(lasting.id).expires_at is None
