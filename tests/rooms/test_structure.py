import pytest

from graphpalace import InputError, Message, Palace, Room, Wing
from tests.support import WordEmbedder, stored_bytes

pytestmark = pytest.mark.contract


def test_a_declared_place_is_listed_while_empty_and_after_reopening(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        wing = palace.structure.add_wing("ana", kind="person", description="Łódź \0 \ud800")
        room = palace.structure.add_room("shop", "db")
        palace.add("Fix the boiler", wing="home", room="jobs")
    assert wing == Wing(name="ana", rooms=0, drawers=0, kind="person", description="Łódź \0 \ud800")
    assert room == Room(name="db", wing="shop", drawers=0, kind="facts")
    with Palace(path) as palace:
        assert palace.taxonomy() == {"ana": {}, "home": {"jobs": 1}, "shop": {"db": 0}}
        assert palace.wings() == [wing, Wing(name="home", rooms=1, drawers=1), Wing(name="shop", rooms=1, drawers=0)]
        assert palace.rooms() == [Room(name="jobs", wing="home", drawers=1), room]
        assert (palace.rooms("shop"), palace.rooms("ana")) == ([room], [])
        assert (palace.status().wings, palace.status().rooms) == (3, 2)


def test_declaring_again_changes_only_what_is_given(palace):
    palace.add("We chose Postgres", wing="shop", room="db")
    palace.structure.add_room("shop", "db", kind="advice", description="Tuning")
    assert palace.structure.add_room("shop", "db", kind="events").description == "Tuning"
    assert palace.structure.add_room("shop", "db", description="").kind == "events"
    assert palace.rooms() == [Room(name="db", wing="shop", drawers=1, kind="events")]


def test_undeclaring_removes_one_declaration_and_no_drawer(palace):
    palace.add("We chose Postgres", wing="shop", room="db")
    palace.structure.add_wing("shop")
    for room in ("db", "empty"):
        palace.structure.add_room("shop", room)
    assert palace.structure.undeclare("shop") and not palace.structure.undeclare("shop")
    assert palace.taxonomy() == {"shop": {"db": 1, "empty": 0}}
    assert palace.structure.undeclare("shop", "db") and palace.structure.undeclare("shop", "empty")
    assert palace.rooms() == [Room(name="db", wing="shop", drawers=1)]


def test_declarations_keep_to_their_tenant_and_go_with_it(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        ana = palace.for_tenant("ana")
        ana.structure.add_room("shop", "db", description="zqvornik")
        assert palace.taxonomy() == {} and ana.rooms(collection="manuals") == []
        assert not palace.structure.undeclare("shop", "db") and ana.rooms()
        palace.erase_tenant("ana")
        palace.purge()
        assert ana.taxonomy() == {}
    assert b"zqvornik" not in stored_bytes(path)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda structure: structure.add_wing(" "),
        lambda structure: structure.add_wing("shop", kind="facts"),
        lambda structure: structure.add_wing("shop", description="x" * 1001),
        lambda structure: structure.add_room("shop", ""),
        lambda structure: structure.add_room("shop", "db", kind="person"),
        lambda structure: structure.add_room("shop", "db", description=3),
        lambda structure: structure.undeclare("shop", ""),
    ],
)
def test_bad_input_declares_nothing(palace, mistake):
    with pytest.raises(InputError):
        mistake(palace.structure)
    assert palace.taxonomy() == {}


def test_a_purge_does_not_rename_a_declared_room(palace):
    said = ["My sourdough starter smells of acetone", "Thanks, I will try that"]
    first, second = palace.add_messages([Message("user", text) for text in said], conversation="chat")
    palace.structure.add_room(first.wing, first.room)
    palace.delete(first.id)
    palace.purge()
    assert palace.get(second.id).room == first.room != "general"
