from collections import Counter

import pytest

from graphpalace import InputError, Message, Note, NotFoundError


def joined(links):
    return {(link.source_room, link.target_room, link.reason) for link in links}


def test_equal_names_make_a_tunnel_but_general_does_not(palace):
    palace.add("alpha beta", wing="a", room="Code-Reviews")
    palace.add("gamma delta", wing="b", room="code review")
    palace.add("epsilon zeta", wing="a")
    palace.add("eta theta", wing="c")
    assert joined(palace.tunnels.list()) == {("Code-Reviews", "code review", "name")}
    assert palace.tunnels.list("b", "a") == palace.tunnels.list("a", room="Code-Reviews") == palace.tunnels.list()
    assert palace.tunnels.list("a", "c") == palace.tunnels.list("b", room="Code-Reviews") == []


def test_only_a_rare_entity_that_is_no_speaker_joins_rooms(palace):
    for n in range(6):
        text = f"p{n} q{n} r{n} s{n} t{n} u{n} v{n} w{n} Acme" + (", Zanzibar" if n < 2 else "")
        palace.add_messages([Message("user", text, speaker="Ana" if n > 3 else None)], wing="w", room=f"r{n}")
    (hall,) = [link for link in palace.tunnels.halls() if link.reason == "entity"]
    assert (hall.kind, hall.source_room, hall.target_room, hall.label) == ("hall", "r0", "r1", "Zanzibar")
    assert palace.tunnels.list() == []


def test_rooms_on_one_subject_are_joined_and_others_are_not(real_palace):
    rooms = {
        ("home", "kitchen"): ["the sourdough needs a longer rise", "bake the bread at a high heat"],
        ("cafe", "menu"): ["we bake fresh loaves each morning", "the rye dough rises overnight"],
        ("work", "ops"): ["the database failover took ten minutes", "rotate the server certificates"],
        ("home", "sport"): ["my knee hurts after long runs", "training for a marathon"],
    }
    real_palace.add_many(Note(text, wing=wing, room=room) for (wing, room), texts in rooms.items() for text in texts)
    assert joined(real_palace.tunnels.list() + real_palace.tunnels.halls()) == {("menu", "kitchen", "content")}


def test_links_are_bounded_when_every_room_resembles_every_other(palace):
    palace.add_many(
        Note(f"the same words, Team{wing}x{room // 3}, Guild{wing // 3}x{room}", wing=f"w{wing}", room=f"r{room}")
        for wing in range(20)
        for room in range(20)
    )
    for links, most in ((palace.tunnels.list(), 8), (palace.tunnels.halls(), 4)):
        ends = [(link.source_wing, link.source_room) for link in links]
        degrees = Counter(ends + [(link.target_wing, link.target_room) for link in links])
        assert len(degrees) == 400
        assert max(degrees.values()) <= most
        assert all(0 < link.strength <= 1 for link in links)


def test_a_tunnel_needs_two_rooms_of_the_tenant(palace):
    palace.add("one", wing="a", room="x")
    palace.for_tenant("bob").add("two", wing="b", room="y")
    with pytest.raises(NotFoundError, match="no room 'y'"):
        palace.tunnels.add("a", "x", "b", "y")
    with pytest.raises(InputError, match="two rooms"):
        palace.tunnels.add("a", "x", "a", "x")
    assert not palace.tunnels.remove("a", "x", "b", "y")
