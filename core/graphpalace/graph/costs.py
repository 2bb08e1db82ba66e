"""What a step's cost is made from: the nodes' vectors and the edges' trails."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphpalace import pheromones
from graphpalace.engine import Engine
from graphpalace.graph.arrays import GraphArrays, Numbers
from graphpalace.index.memory import MemoryIndex
from graphpalace.index.table import DrawerTable
from graphpalace.store.trails import TrailTables

_DRAWERS_PER_STEP = 1024


class Vectors(NamedTuple):
    """A byte for each dimension of each node. A row times its scale has length 1, or 0 if the node has no vector."""

    rows: NDArray[np.int8]
    scales: NDArray[np.float32]


class Strengths(NamedTuple):
    """Edge e has the strength values[trails[e]]. Unmarked edges share the first value, which is 0."""

    trails: Numbers
    values: NDArray[np.float64]


def strengths(engine: Engine, graph: GraphArrays, index: MemoryIndex) -> Strengths:
    trails, levels, marked_at = index.derived.get((graph.revision, index.version), _marks, graph, index)
    return Strengths(trails, pheromones.strength(pheromones.decayed(levels, (engine.now() - marked_at) / engine.cycle)))


def node_vectors(graph: GraphArrays, table: DrawerTable) -> Vectors:
    """A drawer has the mean of its passages. Any other node has the mean of the drawers in it, or that mention it."""
    from graphpalace.graph import kernels

    passages, count = table.vectors, len(graph.ids)
    found = Vectors(np.zeros((count, passages.width if passages else 0), np.int8), np.zeros(count, np.float32))
    if not passages:
        return found
    drawers = graph.nodes_of_kind("drawer")
    rows = np.array([table.row_of[graph.ids[node].partition(":")[2]] for node in drawers.tolist()], np.intp)
    has_text = table.passage_count.values[rows] > 0
    drawers, rows = drawers[has_text], rows[has_text]
    for first in range(0, len(rows), _DRAWERS_PER_STEP):
        step = slice(first, first + _DRAWERS_PER_STEP)
        counts = table.passage_count.values[rows[step]]
        sums = np.add.reduceat(passages.take(table.passages_of(rows[step])), counts.cumsum() - counts)
        rounded = np.rint(sums * (127 / np.maximum(np.abs(sums).max(axis=1, keepdims=True), 1e-20)))
        found.rows[drawers[step]] = rounded
        found.scales[drawers[step]] = 1 / np.maximum(np.linalg.norm(rounded, axis=1), 1)
    references = graph.edges_of_kind("references")
    enclosing = [graph.enclosing(kind)[drawers] for kind in ("closet", "room", "wing")]
    groups = np.concatenate([*enclosing, graph.targets[references]])
    members = np.concatenate([np.tile(drawers, len(enclosing)), graph.sources[references]])
    order = np.argsort(groups, kind="stable")
    kernels.average(*found, groups[order], members[order])
    return found


def _marks(graph: GraphArrays, index: MemoryIndex) -> tuple[Numbers, pheromones.Levels, NDArray[np.int64]]:
    with index.read() as reader:
        stored = TrailTables(reader).marks()
    trails = np.zeros(len(graph.sources), np.int32)
    levels, marked_at = [(0.0,) * len(pheromones.NAMES)], [0]
    for mark in stored:
        if mark.element.edge and (edge := graph.at(mark.element)) is not None:
            trails[edge] = len(levels)
            levels.append(mark.levels)
            marked_at.append(mark.marked_at)
    return trails, np.array(levels), np.array(marked_at)[:, None]
