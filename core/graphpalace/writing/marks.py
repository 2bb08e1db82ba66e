"""Read and lay the pheromones on the graph's nodes and edges."""

from collections.abc import Iterable, Sequence

import numpy as np

from graphpalace import pheromones
from graphpalace.pheromones import Levels
from graphpalace.store.rows import Mark, Place
from graphpalace.store.trails import TrailTables


def on_node(node: str) -> Place:
    return Place(node, "", "")


def levels_of(marks: Sequence[Mark], now: int, cycle: float) -> Levels:
    """A row of levels for each mark, as they are now."""
    levels = np.array([mark.levels for mark in marks]).reshape(-1, len(pheromones.NAMES))
    return pheromones.decayed(levels, np.array([(now - mark.marked_at) / cycle for mark in marks])[:, None])


def along(nodes: Sequence[str], edges: Sequence[Place], kind: str, reward: float) -> list[tuple[Place, Levels]]:
    on_nodes, on_edges = pheromones.along_path(len(nodes), kind, reward)
    return [*zip(map(on_node, nodes), on_nodes, strict=True), *zip(edges, on_edges, strict=True)]


def lay(tables: TrailTables, deposits: Iterable[tuple[Place, Levels]], now: int, cycle: float) -> None:
    totals: dict[Place, Levels] = {}
    for place, deposit in deposits:
        if deposit.any():
            totals[place] = totals.get(place, 0) + deposit
    old = tables.marks(list(totals))
    levels = dict(zip((mark.place for mark in old), levels_of(old, now, cycle), strict=True))
    new = {place: pheromones.added(levels.get(place, 0 * total), total) for place, total in totals.items()}
    tables.put_marks([Mark(place, tuple(level.tolist()), now) for place, level in new.items()])
