"""A graph that has followed changes is the graph that would be built anew."""

import random

import numpy as np
import pytest

from graphpalace import Message, Note
from graphpalace.graph import likeness
from graphpalace.graph.navigation import CONTEXTS, priced

WORDS = [f"w{n}" for n in range(14)]
NAMES = ["Oslo", "Maria", "Acme", "Zanzibar", "Lena Holm", "Fjord", "oslo", "fjord", "maria"]


def change(palace, chance, clock):
    def text():
        return " ".join(chance.choices(WORDS, k=chance.randrange(3, 9))) + f" with {chance.choice(NAMES)} again"

    def place():
        return {"wing": chance.choice("abc"), "room": f"r{chance.randrange(8)}"}

    ids, roll = [drawer.id for drawer in palace.list(order="stored")], chance.random()
    if roll < 0.2 or len(ids) < 20:
        palace.add_many([Note(text(), **place()) for _ in range(10)])
    elif roll < 0.35:
        said = Message("user", text(), speaker=chance.choice(["Maria", "Ben"]))
        palace.add_messages([said], conversation=f"chat {chance.randrange(3)}", **place())
    elif roll < 0.45:
        palace.update(chance.choice(ids), content=text())
    elif roll < 0.5:
        palace.add_many([Note(text(), expires_at=clock.now.replace(year=clock.now.year + 1), **place())])
    elif roll < 0.55:
        clock.advance(days=400)
    elif roll < 0.65:
        palace.facts.add(chance.choice(NAMES), "knows", chance.choice([*NAMES, "Nobody"]), source=chance.choice(ids))
    elif roll < 0.7:
        palace.entities.alias("Oslo", chance.choice(["Christiania", "w3"]))
    elif roll < 0.75:
        palace.entities.link(chance.choice(ids), [chance.choice(NAMES)])
    else:
        palace.delete_many(chance.sample(ids, 4))
    palace.reembed()


def seen(palace):
    graph, (vectors, scales, *_) = priced(palace._engine, palace.tenant, CONTEXTS["default"])
    nodes = [(id, graph.name(node)) for node, id in enumerate(graph.ids)]
    edges = {(graph.element(edge), graph.label(edge), weight) for edge, weight in enumerate(graph.weights)}
    return (nodes, edges, palace.entities.list()), vectors * scales[:, None]


@pytest.mark.parametrize("seed", range(4))
def test_any_changes_give_the_same_graph_and_vectors(palace, clock, seed):
    chance = random.Random(seed)
    for _ in range(4):
        for _ in range(8):
            change(palace, chance, clock)
            followed, vectors = seen(palace)
        palace._engine.indexes.forget()
        anew, new_vectors = seen(palace)
        assert followed == anew
        assert np.array_equal(vectors, new_vectors)
    assert {"content", "name"} <= {label for _, label, _ in anew[1]}


def test_a_write_compares_only_its_own_room_again(palace, monkeypatch):
    palace.add_many(Note(f"a{n} b{n} c{n}", room=f"room {n}") for n in range(20))
    palace.tunnels.halls()
    compared, note = [], likeness._note_nearest
    monkeypatch.setattr(likeness, "_note_nearest", lambda *given: compared.append(given[1]) or note(*given))
    palace.add("a0 d0", room="room 0")
    palace.tunnels.halls()
    assert compared == [0]
