"""The numba kernels of navigation. Importing this loads numba, so it is imported on first use only."""

from collections.abc import Callable
from heapq import heappop, heappush
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])
Array = NDArray[Any]
Adjacency = tuple[Array, Array, Array]
"""A layout's offsets, neighbours and via."""
Costs = tuple[Array, Array, Array, Array, Array, tuple[float, float, float]]
"""Each node's vector and its scale, each edge's weight and trail, each trail's strength, and the context's shares."""

_UNKNOWN = -1.0


def _kernel(function: F) -> F:
    try:
        return cast(F, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return cast(F, numba.njit(nogil=True)(function))


@_kernel
def average(vectors: Array, scales: Array, groups: Array, members: Array) -> None:
    """Give each group the direction of its members' mean. The pairs come sorted by group."""
    total = np.zeros(vectors.shape[1], np.float32)
    for pair in range(len(groups)):
        group, member = groups[pair], members[pair]
        for n in range(len(total)):
            total[n] += vectors[member, n] * scales[member]
        if pair + 1 == len(groups) or groups[pair + 1] != group:
            largest, squares = 1e-20, 1e-20
            for n in range(len(total)):
                largest = max(largest, abs(total[n]))
            for n in range(len(total)):
                rounded = np.rint(total[n] * 127 / largest)
                vectors[group, n], total[n] = rounded, 0
                squares += rounded * rounded
            scales[group] = squares**-0.5


@_kernel
def _semantic(vectors: Array, scales: Array, node: int, goal: int) -> float:
    if node == goal:
        return 0.0
    product = np.int32(0)
    for n in range(vectors.shape[1]):
        product = np.int32(product + np.int32(vectors[node, n]) * np.int32(vectors[goal, n]))
    return max(1.0 - float(product) * float(scales[node]) * float(scales[goal]), 0.0)


@_kernel
def _explore(
    adjacency: Adjacency,
    costs: Costs,
    semantic: Array,
    ends: tuple[int, int, int, int],
    estimates: Array,
    radius: float,
    budget: int,
) -> tuple[Array, Array, float]:
    """A* from origin to target, until it arrives or has looked at `budget` edges.

    Returns the cost of reaching each node, the node and edge before it, and the least that any open node can cost.
    A node's semantic term is added on leaving it. The sum is the same, and most nodes then need no dot product.
    """
    offsets, neighbours, via = adjacency
    vectors, scales, weights, trails, strengths, (alpha, beta, gamma) = costs
    origin, target, goal, barred = ends
    reached, before = np.full(len(semantic), np.inf), np.empty((len(semantic), 2), np.int32)
    reached[origin] = 0.0
    heap = [(0.0, 0.0, origin)]
    while heap:
        least, cost, node = heappop(heap)
        if cost > reached[node]:
            continue
        budget -= offsets[node + 1] - offsets[node]
        if node == target or budget < 0:
            return reached, before, least
        if semantic[node] == _UNKNOWN:
            semantic[node] = alpha * _semantic(vectors, scales, node, goal)
        cost += semantic[node]
        for slot in range(offsets[node], offsets[node + 1]):
            other, edge = neighbours[slot], via[slot]
            if other == barred or (other != target and offsets[other + 1] - offsets[other] == 1):
                continue  # a dead end is on no way to anywhere else
            further = cost + beta * (1 - strengths[trails[edge]]) + gamma * weights[edge]
            if further < reached[other]:
                reached[other], before[other, 0], before[other, 1] = further, node, edge
                estimate = min(estimates[other], radius) + max(semantic[other], 0.0)
                heappush(heap, (further + (estimate if radius else 0.0), further, numba.int64(other)))
    return reached, before, np.inf


@_kernel
def cheapest(
    adjacency: Adjacency, costs: Costs, start: int, goal: int, barred: int
) -> tuple[Array, Array, Array, float]:
    """The nodes of the cheapest path that avoids one node, the edge into each, and each one's semantic term.

    The heuristic comes from a short search outwards from the goal. It is exact within the radius that this search
    covers, and is that radius elsewhere, so it never overestimates. The radius is the last thing returned.
    """
    semantic = np.full(len(adjacency[0]) - 1, _UNKNOWN)
    semantic[start] = semantic[goal] = 0.0
    budget = int(2.5 * len(adjacency[1]) ** 0.5)  # the two searches then do about as much work as each other
    estimates, _, radius = _explore(adjacency, costs, semantic, (goal, start, goal, barred), semantic, 0.0, budget)
    length, before = 0, np.empty((0, 2), np.int32)
    if radius < np.inf:
        _, before, cost = _explore(adjacency, costs, semantic, (start, goal, goal, barred), estimates, radius, 2**62)
        length, node = int(cost < np.inf), goal
        while length and node != start:
            length, node = length + 1, before[node, 0]
    path, edges, terms = np.full(length, goal), np.full(length, -1), np.zeros(length)
    for step in range(length - 1, 0, -1):
        node = path[step]
        path[step - 1], edges[step], terms[step] = before[node, 0], before[node, 1], semantic[node]
    return path, edges, terms, radius
