import io

import pytest

from graphpalace import InputError, Message, NotFoundError, Palace
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.contract


@pytest.fixture
def palace(new_location, clock):
    with Palace(new_location(), embedder=WordEmbedder(), clock=clock) as palace:
        for wing, room in [("shop", "till"), ("shop", "payments"), ("bank", "fees"), ("home", "garden")]:
            palace.add(f"A note on {room}", wing=wing, room=room, id=room)
        yield palace


def tunnels(palace):
    found = palace.tunnels.list() + palace.tunnels.halls()
    return sorted((link.source_room, link.target_room) for link in found if link.reason == "user")


def exported(palace):
    palace.archive.export(data := io.BytesIO())
    return io.BytesIO(data.getvalue())


def test_everything_follows_the_old_name(palace):
    assert contents(palace.search("note", room="till")) == ["A note on till"]
    before = palace.get("till")
    palace.structure.merge_rooms("shop", "till", "shop", "payments")
    palace.structure.rename_room("shop", "payments", "money", new_wing="office")
    assert palace.status().awaiting_vectors == 0
    assert palace.get("till").updated_at == before.updated_at
    written = [
        palace.add("Another", wing="shop", room="till"),
        *palace.add_messages([Message("user", "A note in a chat")], wing="shop", room="payments"),
        palace.update("garden", wing="shop", room="till"),
    ]
    assert {(drawer.wing, drawer.room) for drawer in written} == {("office", "money")}
    for old in ({"wing": "shop", "room": "till"}, {"room": "till"}):
        assert palace.count(**old) == len(palace.list(**old)) == len(palace.search("note another", **old)) == 5
        assert {closet.room for closet in palace.closets(**old)} == {"money"}
    assert palace.taxonomy() == {"bank": {"fees": 1}, "office": {"money": 5}}
    assert palace.add("Apart", wing="shop", room="till", collection="other").room == "till"
    assert palace.for_tenant("basil").add("His own", wing="shop", room="till").room == "till"


def test_a_merge_calls_no_embedder(new_location, clock):
    with Palace(new_location(), embedder=(embedder := WordEmbedder()), clock=clock) as palace:
        palace.add("The till takes cards", room="till")
        embedded = list(embedder.texts)
        palace.structure.rename_room("general", "till", "checkout")
        palace.structure.undo_merge("general", "till")
        assert palace.reembed() == 0 and embedder.texts == embedded


def test_a_note_is_stored_once_under_any_name_of_its_room(palace):
    first = palace.add("Cards only", wing="shop", room="till")
    palace.structure.rename_room("shop", "till", "checkout")
    assert {palace.add("Cards only", wing="shop", room=room).id for room in ("till", "checkout")} == {first.id}


def test_a_room_that_filing_names_anew_follows_its_redirect(palace):
    message = Message("user", "My sourdough starter smells of acetone")
    (first,) = palace.add_messages([message], wing="home")
    palace.structure.merge_rooms("home", first.room, "shop", "till")
    assert palace.add_messages([message], wing="home")[0].room == "till"


def test_undoing_gives_back_drawers_tunnels_and_description(palace):
    palace.structure.add_room("shop", "till", description="The counter")
    for ends in [
        ("shop", "till", "bank", "fees"),
        ("shop", "till", "shop", "payments"),
        ("shop", "payments", "bank", "fees"),
    ]:
        palace.tunnels.add(*ends)
    palace.tunnels.add("home", "garden", "shop", "till")
    palace.feedback("till", useful=["till"])
    before = palace.list(order="stored"), tunnels(palace), palace.rooms()
    palace.structure.merge_rooms("shop", "till", "shop", "payments")
    assert tunnels(palace) == [("garden", "payments"), ("payments", "fees")]
    assert [(room.name, room.description) for room in palace.rooms("shop")] == [("payments", "The counter")]
    assert palace.trails.node("room:shop/payments").exploitation > 0
    palace.purge()
    assert palace.structure.undo_merge("shop", "till") == 1
    assert (palace.list(order="stored"), tunnels(palace), palace.rooms()) == before
    assert palace.structure.redirects() == []


def test_undoing_the_first_of_a_chain_leaves_what_was_moved_or_added_since(palace):
    palace.add("Moved by hand", wing="shop", room="till", id="hand")
    palace.structure.merge_rooms("shop", "till", "shop", "payments")
    palace.structure.merge_rooms("shop", "payments", "bank", "fees")
    palace.update("hand", wing="home", room="garden")
    palace.add("Added since", wing="shop", room="till")
    assert palace.structure.undo_merge("shop", "till") == palace.structure.undo_merge("shop", "payments") == 1
    assert palace.taxonomy() == {"bank": {"fees": 2}, "home": {"garden": 2}, "shop": {"payments": 1, "till": 1}}


def test_freeing_a_name_strands_nothing(palace):
    palace.tunnels.add("shop", "payments", "bank", "fees")
    palace.structure.merge_rooms("shop", "till", "shop", "payments")
    palace.structure.rename_room("shop", "payments", "money")
    palace.structure.remove_redirect("shop", "payments")
    assert palace.add("A new start", wing="shop", room="payments").room == "payments"
    assert palace.structure.resolve("shop", "till") == ("shop", "money") and tunnels(palace) == [("money", "fees")]


@pytest.mark.parametrize(
    ("method", "arguments", "error", "message"),
    [
        ("merge_rooms", ("shop", "payments", "shop", "till"), InputError, "loop.*undo"),
        ("rename_room", ("shop", "payments", "till"), InputError, "loop"),
        ("merge_rooms", ("bank", "fees", "bank", "fees"), InputError, "two rooms"),
        ("merge_rooms", ("shop", "till", "bank", "fees"), InputError, "already leads"),
        ("merge_rooms", ("bank", "fees", "bank", "typo"), NotFoundError, "no room"),
        ("rename_room", ("bank", "typo", "new"), NotFoundError, "no room"),
        ("rename_room", ("bank", "fees", " "), InputError, "blank"),
        ("undo_merge", ("bank", "fees"), NotFoundError, "not merged"),
    ],
)
def test_refusals_change_nothing(palace, method, arguments, error, message):
    palace.structure.merge_rooms("shop", "till", "shop", "payments")
    before = exported(palace).getvalue()
    with pytest.raises(error, match=message):
        getattr(palace.structure, method)(*arguments)
    assert exported(palace).getvalue() == before


def test_a_restore_neither_hides_a_drawer_nor_closes_a_loop(palace):
    other = palace.for_tenant("other")
    other.add("Theirs, paid", wing="shop", room="payments")
    other.add("Theirs, at the till", wing="shop", room="till")
    other.structure.merge_rooms("shop", "payments", "shop", "till")
    palace.structure.merge_rooms("shop", "till", "shop", "payments")
    assert palace.archive.restore(exported(other)).refused == {"redirect": 1, "move": 1}
    assert palace.taxonomy()["shop"] == {"payments": 4}


def test_a_purge_drops_an_old_name_that_was_drawn_from_a_deleted_message(palace):
    (secret,) = palace.add_messages([Message("user", "The zqvornik referral")], wing="home")
    assert "zqvornik" in secret.room
    palace.structure.merge_rooms("home", secret.room, "home", "garden")
    palace.delete(secret.id)
    palace.purge()
    assert b"zqvornik" not in exported(palace).getvalue()


def test_undoing_a_rename_brings_back_what_was_said_under_the_new_name(palace):
    palace.structure.rename_room("shop", "till", "checkout")
    palace.tunnels.add("shop", "checkout", "bank", "fees")
    palace.structure.add_room("shop", "checkout", description="The counter")
    palace.structure.undo_merge("shop", "till")
    assert tunnels(palace) == [("till", "fees")]
    assert {room.name: room.description for room in palace.rooms("shop")}["till"] == "The counter"
    assert "checkout" not in palace.taxonomy()["shop"]


def test_a_freed_name_keeps_no_hold_on_its_notes_and_parts_no_tunnel(palace):
    note = palace.add("Cards only", wing="shop", room="till")
    palace.tunnels.add("shop", "till", "bank", "fees")
    palace.tunnels.add("shop", "payments", "bank", "fees")
    palace.tunnels.remove("shop", "payments", "bank", "fees")
    palace.structure.merge_rooms("shop", "till", "shop", "payments")
    palace.structure.remove_redirect("shop", "till")
    assert tunnels(palace) == [("payments", "fees")]
    assert palace.add("Cards only", wing="shop", room="payments").id == note.id
    assert palace.add("Cards only", wing="shop", room="till").room == "till"


def test_merging_into_a_room_does_not_keep_its_name_from_a_purge(palace):
    (secret,) = palace.add_messages([Message("user", "The zqvornik referral")], wing="home")
    palace.structure.merge_rooms("home", "garden", "home", secret.room)
    palace.structure.rename_room("home", secret.room, secret.room, new_wing="health")
    palace.delete(secret.id)
    palace.purge()
    assert b"zqvornik" not in exported(palace).getvalue() and palace.get("garden").wing == "health"
