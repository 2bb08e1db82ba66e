"""Read and lay the pheromones on the graph's nodes and edges."""

from collections.abc import Iterable, Sequence

import numpy as np

from graphpalace import pheromones
from graphpalace.pheromones import Levels
from graphpalace.store.rows import GraphElement, Mark
from graphpalace.store.trails import TrailTables

Deposit = tuple[GraphElement, Levels]


def on_node(node: str) -> GraphElement:
    return GraphElement(node, "", "")


def levels_of(marks: Sequence[Mark], now: int, cycle: float) -> Levels:
    """A row of levels for each mark, as they are now."""
    levels = np.array([mark.levels for mark in marks]).reshape(-1, len(pheromones.NAMES))
    return pheromones.decayed(levels, np.array([(now - mark.marked_at) / cycle for mark in marks])[:, None])


def along(nodes: Sequence[str], edges: Sequence[GraphElement], kind: str, reward: float) -> list[Deposit]:
    on_nodes, on_edges = pheromones.along_path(len(nodes), kind, reward)
    return [*zip(map(on_node, nodes), on_nodes, strict=True), *zip(edges, on_edges, strict=True)]


def lay(tables: TrailTables, deposits: Iterable[Deposit], now: int, cycle: float) -> None:
    totals: dict[GraphElement, Levels] = {}
    for element, deposit in deposits:
        if deposit.any():
            totals[element] = totals.get(element, 0) + deposit
    old = tables.marks(list(totals))
    levels = dict(zip((mark.element for mark in old), levels_of(old, now, cycle), strict=True))
    new = {element: pheromones.added(levels.get(element, 0 * total), total) for element, total in totals.items()}
    tables.put_marks([Mark(element, tuple(level.tolist()), now) for element, level in new.items()])
