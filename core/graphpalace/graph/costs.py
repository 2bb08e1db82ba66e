"""What a step's cost is made from: the nodes' vectors and the edges' trails."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphpalace import pheromones
from graphpalace.arrays import Mask
from graphpalace.engine import Engine
from graphpalace.graph import members
from graphpalace.graph.arrays import GraphArrays, Numbers
from graphpalace.index.memory import MemoryIndex
from graphpalace.index.table import DrawerTable
from graphpalace.store.trails import TrailTables

_DRAWERS_PER_STEP = 1024


class Vectors(NamedTuple):
    """A byte for each dimension of each node. A row times its scale has length 1, or 0 if the node has no vector."""

    rows: NDArray[np.int8]
    scales: NDArray[np.float32]
    signatures: members.Signatures
    """Of the drawers that each is made from, by which the next graph finds the vectors that still hold."""


class Strengths(NamedTuple):
    """Edge e has the strength values[trails[e]]. Unmarked edges share the first value, which is 0."""

    trails: Numbers
    values: NDArray[np.float64]


def strengths(engine: Engine, graph: GraphArrays, index: MemoryIndex) -> Strengths:
    trails, levels, marked_at = index.derived.get((graph.revision, index.version), _marks, graph, index)
    return Strengths(trails, pheromones.strength(pheromones.decayed(levels, (engine.now() - marked_at) / engine.cycle)))


def node_vectors(graph: GraphArrays, table: DrawerTable, last: Vectors | None) -> Vectors:
    """A drawer has the mean of its passages. Any other node has the mean of the drawers in it, or that mention it."""
    from graphpalace.graph import kernels

    passages, count = table.vectors, len(graph.ids)
    if not passages:
        return Vectors(np.zeros((count, 0), np.int8), np.zeros(count, np.float32), np.zeros(0, np.uint64))
    drawers, references = graph.nodes_of_kind("drawer"), graph.edges_of_kind("references")
    row_of = np.zeros(count, np.intp)
    row_of[drawers] = graph.rows(drawers)
    closets = graph.parents[drawers]
    rooms = graph.parents[closets]
    groups = np.concatenate([closets, rooms, graph.parents[rooms], graph.targets[references]])
    within = np.concatenate([np.tile(drawers, 3), graph.sources[references]])
    signatures = members.signatures(np.append(groups, drawers), row_of[np.append(within, drawers)], count)
    signatures[drawers] += 1  # unlike that of a group with one member
    found, is_new = _carried_over(last, signatures, passages.width)
    drawers = drawers[is_new[drawers]]
    for first in range(0, len(drawers), _DRAWERS_PER_STEP):
        some = drawers[first : first + _DRAWERS_PER_STEP]
        counts = table.passage_count.values[row_of[some]]
        sums = np.add.reduceat(passages.take(table.passages_of(row_of[some])), counts.cumsum() - counts)
        rounded = np.rint(sums * (127 / np.maximum(np.abs(sums).max(axis=1, keepdims=True), 1e-20)))
        found.rows[some] = rounded
        found.scales[some] = 1 / np.maximum(np.linalg.norm(rounded, axis=1), 1)
    (pairs,) = is_new[groups].nonzero()
    pairs = pairs[np.argsort(groups[pairs], kind="stable")]
    kernels.average(found.rows, found.scales, groups[pairs], within[pairs])
    return found


def _carried_over(last: Vectors | None, signatures: members.Signatures, width: int) -> tuple[Vectors, Mask]:
    """The vectors that are known already, with zeros for the rest, and which those are."""
    if last is None or not len(last.signatures):
        zeros = np.zeros((len(signatures), width), np.int8), np.zeros(len(signatures), np.float32)
        return Vectors(*zeros, signatures), np.ones(len(signatures), bool)
    before = members.places(signatures, last.signatures)
    found, is_new = Vectors(last.rows.take(before, axis=0), last.scales[before], signatures), before < 0
    found.rows[is_new] = found.scales[is_new] = 0
    return found, is_new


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
