"""`palace.trails`: look at the pheromones, lay them along a path, and age them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from graphpalace import checks, pheromones
from graphpalace.engine import Engine, Namespace
from graphpalace.errors import InputError, NotFoundError, shown
from graphpalace.graph.arrays import ROOT, GraphArrays, edge_element
from graphpalace.graph.building import graph_of
from graphpalace.model import Route
from graphpalace.pheromones import EXPLOITATION, FAINTEST, LOSS_PER_CYCLE, Levels
from graphpalace.store import node_ids
from graphpalace.store.rows import GraphElement
from graphpalace.store.trails import TrailTables
from graphpalace.writing import marks

_KINDS = ("success", "traversal", "exploration")
_CYCLES_THAT_ERASE_ALL = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Spot:
    """The pheromones on a node."""

    node: str
    exploitation: float
    exploration: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Trail:
    """The pheromones on an edge. `strength` blends the three, from 0 to 1."""

    source: str
    target: str
    edge: str
    label: str
    success: float
    traversal: float
    recency: float
    strength: float


@dataclass(frozen=True, slots=True, kw_only=True)
class TrailStatus:
    """How many nodes and edges are marked, how many pieces of feedback are kept, and each pheromone's total."""

    nodes: int
    edges: int
    feedback: int
    totals: dict[str, float]


class Trails(Namespace):
    """A node is named by its id, such as "room:shop/tills", or by a drawer's own. Levels are as they are now."""

    def deposit(
        self,
        path: Iterable[str],
        *,
        kind: Literal["success", "traversal", "exploration"] = "success",
        reward: float = 1.0,
    ) -> None:
        """Mark a path, given as the ids of its nodes in order. Of several edges between two, it takes the lightest.

        "success" marks nodes and edges in proportion to `reward`, from 0 to 1. "traversal" marks the edges as walked,
        and "exploration" the nodes as visited.

        Raises `NotFoundError` if an id names no node, and `InputError` if the path is empty or skips a node.
        """
        graph = self._graph()
        numbers = [_node(graph, id, "A node") for id in checks.many(path, "The path")]
        edges = [graph.element(graph.edge(*pair)) for pair in pairwise(numbers)]
        self._lay([graph.ids[node] for node in numbers], edges, checks.choice(kind, "kind", _KINDS), reward)

    def confirm(self, path: Route, *, reward: float = 1.0) -> None:
        """Say that a path from `navigate` was useful. Its edges get cheaper, until the trail decays.

        `reward` is from 0 to 1. Raises `NotFoundError` if a part of the path has gone since.
        """
        if not isinstance(path, Route):
            raise InputError(f"confirm takes a path from navigate, not {shown(path)}. For node ids, use deposit.")
        graph, ids = self._graph(), [step.node for step in path.steps]
        edges = [
            edge_element(*((last, step.node) if step.forward else (step.node, last)), step.edge or "", step.label)
            for last, step in zip(ids, path.steps[1:], strict=False)
        ]
        for element in (*map(marks.on_node, ids), *edges):
            if graph.at(element) is None:
                raise NotFoundError(f"The path is no longer there at {shown(element.source)}. Navigate again.")
        self._lay(ids, edges, "success", reward)

    def node(self, id: str) -> Spot:
        """Return the pheromones on a node, which are 0 if it is unmarked.

        Raises `NotFoundError` if the id names no node.
        """
        graph = self._graph()
        element = marks.on_node(graph.ids[_node(graph, id, "id")])
        return _spot(element.source, self._levels([element]).get(element))

    def edge(self, source: str, target: str, *, label: str | None = None) -> Trail:
        """Return the trail between two nodes. Where several facts join them, `label` picks one by its predicate.

        Raises `NotFoundError` if an id names no node, and `InputError` if no such edge joins the two.
        """
        graph = self._graph()
        edge = graph.edge(_node(graph, source, "source"), _node(graph, target, "target"), label)
        return _trail(graph, edge, self._levels([element := graph.element(edge)]).get(element))

    def rooms(self) -> dict[tuple[str, str], Spot]:
        """Return the pheromones on every room that holds a drawer, by its wing and its name."""
        graph = self._graph()
        on_nodes, _ = self._marked(graph)
        return {
            (graph.name(graph.parents[room]), graph.name(room)): _spot(graph.ids[room], on_nodes.get(room))
            for room in graph.nodes_of_kind("room").tolist()
        }

    def status(self) -> TrailStatus:
        """Return how much is marked, and each pheromone's total."""
        on_nodes, on_edges = self._marked(self._graph())
        with self._engine.store.read(self._tenant) as reader:
            feedback, _ = reader.count_and_latest("lessons")
        totals = sum([*on_nodes.values(), *on_edges.values()], np.zeros(len(pheromones.NAMES)))
        return TrailStatus(
            nodes=len(on_nodes),
            edges=len(on_edges),
            feedback=feedback,
            totals=dict(zip(pheromones.NAMES, totals.tolist(), strict=True)),
        )

    def hot_paths(self, k: int = 20, *, wing: str | None = None) -> list[Trail]:
        """Return up to `k` marked edges, the most successful first. With `wing`, those with an end in it."""
        graph = self._graph()
        within, (_, on_edges) = _within(graph, wing), self._marked(graph)
        trails = [
            _trail(graph, edge, levels)
            for edge, levels in on_edges.items()
            if within[graph.sources[edge]] or within[graph.targets[edge]]
        ]
        trails.sort(key=lambda trail: (-trail.success, -trail.strength, trail.source, trail.target, trail.label))
        return trails[: checks.whole_number(k, "k", least=1)]

    def cold_spots(self, k: int = 20, *, wing: str | None = None) -> list[Spot]:
        """Return the `k` nodes that have been used and visited the least. Of equals, wings and rooms come first."""
        graph = self._graph()
        within, (on_nodes, _) = _within(graph, wing), self._marked(graph)
        warmth = np.zeros(len(graph.ids))
        warmth[list(on_nodes)] = [levels.sum() for levels in on_nodes.values()]
        order = np.lexsort((graph.kinds, warmth))
        coldest = order[within[order] & (order != ROOT)][: checks.whole_number(k, "k", least=1)]
        return [_spot(graph.ids[node], on_nodes.get(node)) for node in coldest.tolist()]

    def decay(self, cycles: float = 1) -> int:
        """Age every trail by some cycles on top of the clock's, and return how many marks and pieces of feedback went.

        The length of a cycle is the setting `trails.cycle_hours`.
        """
        if isinstance(cycles, bool) or not isinstance(cycles, int | float) or not cycles >= 0:
            raise InputError(f"cycles must be a number, 0 or more, not {shown(cycles)}.")
        now, cycle = self._engine.now(), self._engine.cycle
        lifetime = math.log(FAINTEST) / math.log(1 - LOSS_PER_CYCLE[EXPLOITATION]) * cycle
        with self._engine.write(self._tenant) as writer:
            tables = TrailTables(writer)
            tables.age(round(min(cycles, _CYCLES_THAT_ERASE_ALL) * cycle))
            stored = tables.marks()
            gone = [
                mark.element
                for mark, left in zip(stored, marks.levels_of(stored, now, cycle), strict=True)
                if not left.any()
            ]
            tables.remove_marks(gone)
            return len(gone) + tables.remove_feedback_before(round(now - lifetime))

    def _lay(self, ids: list[str], edges: list[GraphElement], kind: str, reward: float) -> None:
        if not ids:
            raise InputError("The path is empty. List the ids of its nodes.")
        deposits = marks.along(ids, edges, kind, checks.fraction(reward, "reward"))
        with self._engine.write(self._tenant) as writer:
            marks.lay(TrailTables(writer), deposits, self._engine.now(), self._engine.cycle)

    def _graph(self) -> GraphArrays:
        return graph_of(self._engine, self._tenant)

    def _levels(self, elements: list[GraphElement] | None = None) -> dict[GraphElement, Levels]:
        with self._engine.store.read(self._tenant) as reader:
            stored = TrailTables(reader).marks(elements)
        levels = marks.levels_of(stored, self._engine.now(), self._engine.cycle)
        return dict(zip((mark.element for mark in stored), levels, strict=True))

    def _marked(self, graph: GraphArrays) -> tuple[dict[int, Levels], dict[int, Levels]]:
        """The levels on the graph's nodes and on its edges, by their numbers."""
        on_nodes: dict[int, Levels] = {}
        on_edges: dict[int, Levels] = {}
        for element, levels in self._levels().items():
            if levels.any() and (number := graph.at(element)) is not None:
                (on_edges if element.edge else on_nodes)[number] = levels
        return on_nodes, on_edges


def forget_lost_marks(engine: Engine, tenant: str) -> None:
    """Drop the marks on what is gone, since they hold the names of its room, conversation and entities."""
    with engine.store.read(tenant) as reader:
        elements = [mark.element for mark in TrailTables(reader).marks()]
    if not elements:
        return
    graph = graph_of(engine, tenant)
    if lost := [element for element in elements if graph.at(element) is None]:
        with engine.write(tenant) as writer:
            TrailTables(writer).remove_marks(lost)


def _node(graph: GraphArrays, id: str, what: str) -> int:
    checks.text(id, what)
    return graph.node(id)


def _within(graph: GraphArrays, wing: str | None) -> NDArray[np.bool_]:
    if wing is None:
        return np.ones(len(graph.ids), bool)
    return np.equal(graph.enclosing("wing"), graph.number_of.get(node_ids.wing(checks.name(wing, "wing")), -1))


def _spot(node: str, levels: Levels | None) -> Spot:
    exploitation, exploration, *_ = (0.0, 0.0) if levels is None else levels.tolist()
    return Spot(node=node, exploitation=exploitation, exploration=exploration)


def _trail(graph: GraphArrays, edge: int, levels: Levels | None) -> Trail:
    levels = np.zeros(len(pheromones.NAMES)) if levels is None else levels
    *_, success, traversal, recency = levels.tolist()
    return Trail(
        source=graph.ids[graph.sources[edge]],
        target=graph.ids[graph.targets[edge]],
        edge=graph.edge_kind(edge),
        label=graph.label(edge),
        success=success,
        traversal=traversal,
        recency=recency,
        strength=float(pheromones.strength(levels)),
    )
