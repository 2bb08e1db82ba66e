"""`palace.navigate`: the cheapest path between two nodes."""

import re
from typing import TYPE_CHECKING

from graphpalace import checks
from graphpalace.engine import Engine
from graphpalace.errors import NotFoundError, shown
from graphpalace.facts.entity_index import aliases_of
from graphpalace.graph import building, costs
from graphpalace.graph.arrays import ROOT, GraphArrays
from graphpalace.model import MEMORIES, Route, Step
from graphpalace.search.search import search, wait_for_vectors
from graphpalace.selection import Selection
from graphpalace.store import node_ids

if TYPE_CHECKING:
    from graphpalace.graph.kernels import Array, Costs

CONTEXTS = {
    "default": (0.4, 0.3, 0.3),
    "hypothesis_testing": (0.3, 0.4, 0.3),
    "exploratory_research": (0.5, 0.2, 0.3),
    "evidence_gathering": (0.35, 0.35, 0.3),
    "memory_recall": (0.5, 0.3, 0.2),
}
"""The shares of the semantic, pheromone and structural terms."""

_NO_NODE = -1
_LEAST_SIMILARITY = 0.05
_LIKE_AN_ID = re.compile(r"[0-9a-f-]{16,}|(?=.*\d)(?=.*[a-z])[a-z0-9_.:-]+", re.IGNORECASE)


def navigate(engine: Engine, tenant: str, start: str, goal: str, context: str) -> Route | None:
    shares = CONTEXTS[checks.choice(context, "context", tuple(CONTEXTS))]
    checks.text(start, "start"), checks.text(goal, "goal")
    wait_for_vectors(engine, tenant, MEMORIES)
    graph, prices = priced(engine, tenant, shares)
    ends = [_endpoint(engine, tenant, graph, text) for text in (start, goal)]
    if ends[0] is None or ends[1] is None:
        return None
    path, edges, semantic, _ = route(graph, prices, ends[0], ends[1])
    if not len(path):
        return None
    _, _, weights, trails, strengths, (_, beta, gamma) = prices
    steps = [Step(node=graph.ids[ends[0]], name=graph.name(ends[0]))]
    steps += [
        Step(
            node=graph.ids[node],
            name=graph.name(node),
            edge=graph.edge_kind(edge),
            label=graph.label(edge),
            forward=bool(graph.targets[edge] == node),
            semantic=term,
            pheromone=float(beta * (1 - strengths[trails[edge]])),
            structural=float(gamma * weights[edge]),
        )
        for node, edge, term in zip(path[1:].tolist(), edges[1:].tolist(), semantic[1:].tolist(), strict=True)
    ]
    return Route(steps=tuple(steps), cost=sum(step.cost for step in steps))


def priced(engine: Engine, tenant: str, shares: tuple[float, float, float]) -> tuple[GraphArrays, "Costs"]:
    with building.current(engine, tenant) as (graph, index):
        last = index.derived.last(costs.node_vectors)
        rows, scales, _ = index.derived.get(graph.revision, costs.node_vectors, graph, index.table, last)
        return graph, (rows, scales, graph.weights, *costs.strengths(engine, graph, index), shares)


def route(graph: GraphArrays, prices: "Costs", start: int, goal: int) -> tuple["Array", "Array", "Array", float]:
    """The root joins everything and explains nothing, so it is crossed only when there is no other way."""
    from graphpalace.graph.kernels import cheapest

    adjacency = graph.offsets, graph.neighbours, graph.via
    if ROOT not in (start, goal) and len((found := cheapest(adjacency, prices, start, goal, ROOT))[0]):
        return found
    return cheapest(adjacency, prices, start, goal, _NO_NODE)


def _endpoint(engine: Engine, tenant: str, graph: GraphArrays, text: str) -> int | None:
    if (node := graph.find(text)) is not None:
        return node
    kind, _, rest = text.partition(":")
    with engine.indexes.get(tenant, MEMORIES) as index:
        key = aliases_of(index)
    if (node := graph.number_of.get(node_ids.entity(key(rest if kind == "entity" else text)))) is not None:
        return node
    if kind in node_ids.KINDS and rest and not rest[0].isspace():
        raise NotFoundError(f"{shown(text)} is not a node. Check the id, or give plain words to search for.")
    if (node := graph.by_name.get(text, graph.by_name.get(text.strip().casefold()))) is not None:
        return node
    now = engine.now()
    hits = search(engine, tenant, MEMORIES, text, Selection(now), 5, now, "hybrid", engine.zone(None))
    if _LIKE_AN_ID.fullmatch(word := text.strip().casefold()):  # an id has no meaning to be near to
        hits = [hit for hit in hits if word in hit.drawer.content.casefold()]
    else:
        hits = [hit for hit in hits if hit.similarity >= _LEAST_SIMILARITY]
    # A hit that is newer than the graph is passed over.
    nodes = (graph.number_of.get(node_ids.drawer(hit.drawer.id)) for hit in hits)
    return next((node for node in nodes if node is not None), None)
