import random
import subprocess
import sys
from datetime import timedelta
from itertools import product

import networkx as nx
import numpy as np
import pytest

from graphpalace import InputError, Message, NotFoundError, Palace
from graphpalace.graph.navigation import CONTEXTS
from tests.support import WordEmbedder, bytes_on_disk

NAMES = ["Zanzibar", "Quillon", "Marlowe", "Tiberius", "Okonkwo", "Vesper"]


def edges(path):
    return [step.edge for step in path.steps[1:]]


def labels(path):
    return [step.label for step in path.steps[1:]]


def grow(palace, chance):
    words = [f"w{n}" for n in range(40)]
    for n in range(chance.randint(5, 150)):
        text = " ".join(chance.sample(words, 4)) + (f" with {chance.choice(NAMES)}" if chance.random() < 0.2 else "")
        wing = chance.randrange(5)
        palace.add(text, id=f"d{n}", wing=f"wing{wing}", room=f"room{wing}{chance.randrange(4)}")
    for _ in range(6):
        one, other = chance.sample([*NAMES, "Atlantis", "Lemuria"], 2)
        palace.facts.add(one, chance.choice(["knows", "part_of"]), other)
    palace.facts.add("Island", "near", "Reef")


@pytest.mark.parametrize(("seed", "context"), list(enumerate(CONTEXTS)))
def test_the_cost_is_dijkstras_and_every_connected_pair_is_found(palace, clock, seed, context):
    chance = random.Random(seed)
    grow(palace, chance)
    ids = [row["id"] for row in palace.graph.query("FROM nodes")]
    for _ in range(12):
        if path := palace.navigate(*chance.choices(ids, k=2)):
            palace.trails.confirm(path, reward=chance.random())
            clock.advance(days=1)
    rows = palace.graph.query("FROM edges")
    whole, below = nx.MultiDiGraph(), nx.DiGraph()
    below.add_nodes_from(ids)
    for row in rows:
        whole.add_edges_from([(row["src"], row["dst"], row), (row["dst"], row["src"], row)])
        if row["kind"].startswith("has_") or row["kind"] == "references":
            below.add_edge(*[row["src"], row["dst"]][:: -1 if row["kind"] == "references" else 1])
    embed = WordEmbedder().embed
    drawers = {f"drawer:{drawer.id}": unit(embed([drawer.content])[0]) for drawer in palace.list()}
    vectors = {
        id: unit(sum((drawers[n] for n in {id, *nx.descendants(below, id)} & drawers.keys()), np.zeros(64)))
        for id in ids
    }
    alpha, beta, gamma = CONTEXTS[context]
    rootless = nx.restricted_view(whole, ["palace"], [])
    for goal in [*chance.sample(ids, 5), "entity:reef"]:
        # The terms that it reports are checked against the drawers' own vectors, and then the choice of path.
        semantic = {goal: 0.0}
        for id in set(ids) - {goal}:
            semantic[id] = alpha * (1 - vectors[id] @ vectors[goal])

        def cost(_, node, parallel, semantic=semantic):
            return semantic[node] + min(beta * (1 - e["strength"]) + gamma * e["weight"] for e in parallel.values())

        for start in chance.sample(ids, 15):
            path = palace.navigate(start, goal, context=context)
            assert (path is not None) == nx.has_path(whole, start, goal)
            if path:
                avoidable = "palace" not in (start, goal) and nx.has_path(rootless, start, goal)
                best = nx.dijkstra_path_length(rootless if avoidable else whole, start, goal, cost)
                walked = [step.node for step in path.steps]
                assert (walked[0], walked[-1]) == (start, goal)
                assert path.cost == pytest.approx(best, abs=0.004 * len(walked))  # a vector is held in bytes
                assert path.cost == pytest.approx(sum(s.semantic + s.pheromone + s.structural for s in path.steps))


def unit(vector):
    return vector / max(np.linalg.norm(vector), 1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_the_kernel_is_exact_on_any_graph(seed):
    from graphpalace.graph.arrays import GraphArrays, GraphBuilder
    from graphpalace.graph.kernels import cheapest

    chance, draft = np.random.default_rng(seed), GraphBuilder()
    count = int(chance.integers(2, 600))
    for n in range(1, count):
        draft.node(f"room:{n}", "")
    for one, other in chance.integers(count, size=(int(count * chance.uniform(0.7, 3)), 2)).tolist():
        draft.edge(one, other, "hall")
    graph = GraphArrays(draft)
    rows = chance.integers(-127, 128, (count, 3)).astype(np.int8)
    scales = (1 / np.linalg.norm(rows.astype(float), axis=1)).astype(np.float32)
    weights, strengths = chance.uniform(0.2, 3, len(graph.sources)), chance.random(len(graph.sources))
    costs = rows, scales, weights, np.arange(len(weights), dtype=np.int32), strengths, (0.4, 0.3, 0.3)
    fixed, units = 0.3 * (1 - strengths) + 0.3 * weights, rows * scales[:, None].astype(float)
    peer = nx.MultiGraph()
    peer.add_nodes_from(range(count))
    peer.add_weighted_edges_from(zip(graph.sources.tolist(), graph.targets.tolist(), fixed, strict=True))
    for start, goal in chance.integers(count, size=(10, 2)).tolist():
        semantic = 0.4 * np.maximum(1 - units @ units[goal], 0)
        best = nx.single_source_dijkstra_path_length(
            peer, start, weight=lambda _, v, ways, s=semantic: s[v] + min(way["weight"] for way in ways.values())
        )
        path, taken, terms, _ = cheapest((graph.offsets, graph.neighbours, graph.via), costs, start, goal, -1)
        assert (fixed[taken[1:]].sum() + terms.sum() if len(path) else None) == pytest.approx(best.get(goal), abs=1e-5)


@pytest.fixture
def apart(palace):
    palace.add("tomato seedlings", id="a", wing="garden", room="beds")
    palace.add("invoice totals", id="b", wing="shop", room="billing")


@pytest.mark.usefixtures("apart")
def test_the_root_is_a_last_resort_however_long_the_other_way(palace):
    assert "palace" in [step.node for step in palace.navigate("a", "b").steps]
    for n in range(12):
        palace.facts.add(f"link {n}", "precedes", f"link {n + 1}", source={0: "a", 11: "b"}.get(n))
    assert edges(palace.navigate("wing:garden", "wing:shop")).count("relates_to") == 10


@pytest.mark.usefixtures("apart")
def test_a_tunnel_gives_its_reason_and_beats_a_name_that_is_everywhere(palace):
    palace.facts.add("Ana", "is", "gardener", source="a")
    palace.facts.add("Ana", "is", "owner", source="b")
    palace.tunnels.add("garden", "beds", "shop", "billing", label="seeds are sold")
    assert edges(palace.navigate("a", "b")) == ["references"] * 2
    palace.add_many([f"we met Ana on day {n}" for n in range(300)], wing="diary")
    path = palace.navigate("a", "b")
    assert (edges(path)[2], labels(path)[2]) == ("tunnel", "user: seeds are sold")


def test_confirming_cheapens_that_very_edge_until_the_trail_decays(palace, clock):
    palace.facts.add("Ana", "knows", "Ben")
    palace.facts.add("Ben", "knows", "Ana")
    palace.facts.add("Ana", "employs", "Ben")
    path = palace.navigate("Ana", "Ben")
    palace.trails.confirm(path)
    (trail,) = palace.trails.hot_paths()
    assert (trail.label, trail.source == "entity:ana") == (path.steps[1].label, path.steps[1].forward)
    assert palace.navigate("Ana", "Ben").cost == pytest.approx(path.cost - 0.3 * 0.82)
    assert [row["strength"] > 0 for row in palace.graph.query("FROM edges")].count(True) == 1
    clock.advance(days=1000)
    assert palace.navigate("Ana", "Ben").cost == pytest.approx(path.cost)


@pytest.mark.usefixtures("apart")
def test_endpoints_are_ids_names_or_text(palace):
    palace.facts.add("Ana", "keeps", "books", source="b")
    ends = {"b": "drawer:b", "ANA": "entity:ana", "Shop": "wing:shop", "billing": "room:shop/billing"}
    for text, node in (ends | {"the invoice": "drawer:b", "palace": "palace"}).items():
        assert palace.navigate("a", text).steps[-1].node == node
    assert (palace.navigate("a", "a").cost, len(palace.navigate("a", "a").steps)) == (0, 1)
    assert palace.for_tenant("other").navigate("a", "b") is None


@pytest.mark.usefixtures("apart")
def test_the_graph_follows_deletions_and_the_clock(palace, clock):
    palace.update(palace.add("brief", id="c", wing="shop").id, expires_at=clock.now + timedelta(days=1))
    palace.facts.add("Ana", "visits", "Oslo", valid_to=clock.now + timedelta(days=1))
    path = palace.navigate("a", "c")
    assert labels(palace.navigate("Ana", "Oslo")) == ["visits"]
    clock.advance(days=2)
    palace.delete("b")
    stats = palace.graph.stats()
    assert (stats.nodes["drawer"], stats.edges["relates_to"], stats.edges["tunnel"]) == (1, 0, 0)
    with pytest.raises(NotFoundError):
        palace.trails.confirm(path)


@pytest.mark.usefixtures("apart")
def test_bad_arguments(palace):
    for start, context in [*product([" ", None], ["default"]), ("a", "idle")]:
        with pytest.raises(InputError):
            palace.navigate(start, "b", context=context)
    with pytest.raises(NotFoundError):
        palace.navigate("room:shop/typo", "b")
    with pytest.raises(InputError):
        palace.trails.confirm(None)


def test_it_works_with_no_vectors():
    class Broken(WordEmbedder):
        def embed(self, texts):
            raise RuntimeError("no model")

    with Palace(":memory:", embedder=Broken(), config={"embedding": {"wait_seconds": 0}}) as palace:
        palace.add_messages([Message("user", "oboe"), Message("user", "tuba")], conversation="c", room="r", wait=False)
        assert [step.semantic for step in palace.navigate("oboe", "tuba").steps] == [0, 0.4, 0]


def test_a_purge_leaves_no_entity_in_a_trail(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        drawer = palace.add("we met Zqanzibar there")
        palace.trails.confirm(palace.navigate(drawer.id, "entity:zqanzibar"))
        palace.delete(drawer.id)
        palace.purge()
    assert b"qanzibar" not in bytes_on_disk(path.parent)


def test_numba_waits_for_the_first_path():
    code = "import sys, graphpalace as g; g.Palace(':memory:').graph.stats(); assert 'numba' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_an_unknown_id_or_unrelated_text_has_no_route():
    with Palace(":memory:") as palace:
        trip = palace.add("In May we fly to Lisbon", wing="travel")
        fix = palace.add("Postgres vacuum was fixed in commit 3fa91c2e7b", wing="work")
        for text in ("deadbeef00112233", "note-17", "knitting a woollen scarf"):
            assert palace.navigate(text, "work") is None
        for text, drawer in {"3fa91c2e7b": fix, "trip to Portugal": trip}.items():
            assert palace.navigate(text, "work").steps[0].node == f"drawer:{drawer.id}"


def test_every_source_of_a_fact_references_its_entities(palace):
    for id, text in {"a": "i moved there", "b": "we live there now"}.items():
        palace.facts.add("Bo", "lives_in", "Rome", source=palace.add(text, id=id, wing=id).id)
    assert edges(palace.navigate("a", "b")) == ["references"] * 2
