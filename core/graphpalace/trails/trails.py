"""`palace.trails`: look at the pheromones, lay them along a path, and age them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from graphpalace import checks
from graphpalace.engine import Engine
from graphpalace.errors import InputError, shown
from graphpalace.graph import nodes
from graphpalace.graph.layout import Layout, layout
from graphpalace.store.rows import Place
from graphpalace.store.trails import TrailTables
from graphpalace.trails import marks, pheromones
from graphpalace.trails.pheromones import EXPLOITATION, FAINTEST, LOSS_PER_CYCLE, Levels

_KINDS = ("success", "traversal", "exploration")
_BROADEST_FIRST = {"wing": 0, "room": 1, "closet": 2, "drawer": 3}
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


class Trails:
    def __init__(self, engine: Engine, tenant: str) -> None:
        self._engine, self._tenant = engine, tenant

    def deposit(
        self,
        path: Iterable[str],
        *,
        kind: Literal["success", "traversal", "exploration"] = "success",
        reward: float = 1.0,
    ) -> None:
        """Mark a path, given as the ids of its nodes in order."""
        graph = self._layout()
        path = [graph.node(checks.name(node, "A node")) for node in checks.many(path, "The path")]
        if not path:
            raise InputError("The path is empty. List the ids of its nodes.")
        edges = [Place(*graph.edge(*pair)) for pair in pairwise(path)]
        deposits = marks.along(path, edges, checks.choice(kind, "kind", _KINDS), checks.fraction(reward, "reward"))
        with self._engine.write(self._tenant) as writer:
            marks.lay(TrailTables(writer), deposits, self._engine.now(), self._engine.cycle)

    def node(self, id: str) -> Spot:
        place = marks.on_node(self._layout().node(checks.name(id, "id")))
        return _spot(place.source, self._levels([place]).get(place))

    def edge(self, source: str, target: str) -> Trail:
        graph = self._layout()
        place = Place(*graph.edge(graph.node(checks.name(source, "source")), graph.node(checks.name(target, "target"))))
        return _trail(place, self._levels([place]).get(place))

    def status(self) -> TrailStatus:
        marked = self._marked(self._layout())
        with self._engine.store.read(self._tenant) as reader:
            feedback = TrailTables(reader).count_lessons()
        totals = sum(marked.values(), np.zeros(len(pheromones.NAMES)))
        edges = sum(bool(place.edge) for place in marked)
        return TrailStatus(
            nodes=len(marked) - edges,
            edges=edges,
            feedback=feedback,
            totals=dict(zip(pheromones.NAMES, totals.tolist(), strict=True)),
        )

    def hot_paths(self, k: int = 20, *, wing: str | None = None) -> list[Trail]:
        """The edges that have led to the most success."""
        graph, wing = self._layout(), checks.optional_name(wing, "wing")
        trails = [
            _trail(place, levels)
            for place, levels in self._marked(graph).items()
            if place.edge and wing in (None, graph.wing_of[place.source], graph.wing_of[place.target])
        ]
        trails.sort(key=lambda trail: (-trail.success, -trail.strength, trail.source, trail.target))
        return trails[: checks.whole_number(k, "k", least=1)]

    def cold_spots(self, k: int = 20, *, wing: str | None = None) -> list[Spot]:
        """The nodes that have been used and visited the least. Of equals, wings and rooms come first."""
        graph, wing = self._layout(), checks.optional_name(wing, "wing")
        levels = {place.source: found for place, found in self._marked(graph).items() if not place.edge}
        spots = [_spot(node, levels.get(node)) for node, within in graph.wing_of.items() if wing in (None, within)]
        spots.sort(key=lambda spot: (spot.exploitation + spot.exploration, _BROADEST_FIRST[nodes.kind_of(spot.node)]))
        return spots[: checks.whole_number(k, "k", least=1)]

    def decay(self, cycles: float = 1) -> int:
        """Age every trail by some cycles on top of the clock's, and drop those that are gone. Returns how many went."""
        if isinstance(cycles, bool) or not isinstance(cycles, int | float) or not cycles >= 0:
            raise InputError(f"cycles must be a number, 0 or more, not {shown(cycles)}.")
        now, cycle = self._engine.now(), self._engine.cycle
        lifetime = math.log(FAINTEST) / math.log(1 - LOSS_PER_CYCLE[EXPLOITATION]) * cycle
        with self._engine.write(self._tenant) as writer:
            tables = TrailTables(writer)
            tables.age(round(min(cycles, _CYCLES_THAT_ERASE_ALL) * cycle))
            stored = tables.marks()
            gone = [
                mark.place
                for mark, left in zip(stored, marks.levels_of(stored, now, cycle), strict=True)
                if not left.any()
            ]
            tables.remove_marks(gone)
            return len(gone) + tables.remove_lessons_before(round(now - lifetime))

    def _layout(self) -> Layout:
        return layout(self._engine, self._tenant)

    def _levels(self, places: list[Place] | None = None) -> dict[Place, Levels]:
        with self._engine.store.read(self._tenant) as reader:
            stored = TrailTables(reader).marks(places)
        levels = marks.levels_of(stored, self._engine.now(), self._engine.cycle)
        return dict(zip((mark.place for mark in stored), levels, strict=True))

    def _marked(self, graph: Layout) -> dict[Place, Levels]:
        return {place: levels for place, levels in self._levels().items() if levels.any() and _exists(graph, place)}


def forget_lost_places(engine: Engine, tenant: str) -> None:
    """Drop the marks on what is gone, since they hold the names of its room and conversation."""
    graph = layout(engine, tenant)
    with engine.write(tenant) as writer:
        tables = TrailTables(writer)
        tables.remove_marks([mark.place for mark in tables.marks() if not _exists(graph, mark.place)])


def _exists(graph: Layout, place: Place) -> bool:
    return graph.edges.get((place.source, place.target)) == place.edge if place.edge else place.source in graph.wing_of


def _spot(node: str, levels: Levels | None) -> Spot:
    exploitation, exploration, *_ = (0.0, 0.0) if levels is None else levels.tolist()
    return Spot(node=node, exploitation=exploitation, exploration=exploration)


def _trail(place: Place, levels: Levels | None) -> Trail:
    levels = np.zeros(len(pheromones.NAMES)) if levels is None else levels
    *_, success, traversal, recency = levels.tolist()
    return Trail(
        source=place.source,
        target=place.target,
        edge=place.edge,
        success=success,
        traversal=traversal,
        recency=recency,
        strength=float(pheromones.strength(levels)),
    )
