"""The five pheromones, as pure functions over arrays with a column for each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Levels = NDArray[np.float64]

NAMES = ("exploitation", "exploration", "success", "traversal", "recency")
EXPLOITATION, EXPLORATION, SUCCESS, TRAVERSAL, RECENCY = range(len(NAMES))

LOSS_PER_CYCLE = np.array([0.02, 0.05, 0.01, 0.03, 0.10])
FAINTEST = 0.001
_MOST = np.array([5.0, 5.0, 5.0, 5.0, 1.0])
_IN_STRENGTH = np.array([0.0, 0.0, 0.5, 0.2, 0.3])


def decayed(levels: NDArray[Any], cycles: NDArray[Any], loss: NDArray[Any] | float = LOSS_PER_CYCLE) -> Levels:
    """What is left after some cycles, which need not be whole. A clock that was set back adds nothing."""
    left = levels * (1 - loss) ** np.maximum(cycles, 0)
    return np.where(np.abs(left) < FAINTEST, 0.0, left)


def added(levels: Levels, deposit: Levels) -> Levels:
    """Levels saturate, so that no amount of feedback makes a trail last for ever."""
    total: Levels = np.clip(levels + deposit, 0, _MOST)
    return total


def strength(levels: Levels) -> Levels:
    """How well trodden each edge is, from 0 to 1."""
    blend: Levels = np.minimum(levels, 1) @ _IN_STRENGTH
    return blend


def along_path(nodes: int, kind: str, reward: float) -> tuple[Levels, Levels]:
    """The deposits on each node of a path, and on each edge between them."""
    on_nodes, on_edges = np.zeros((nodes, len(NAMES))), np.zeros((nodes - 1, len(NAMES)))
    if kind == "exploration":
        on_nodes[:, EXPLORATION] = 0.3
        return on_nodes, on_edges
    on_edges[:, TRAVERSAL], on_edges[:, RECENCY] = 0.1, 1
    if kind == "success":
        on_nodes[:, EXPLOITATION] = 0.2 * reward
        # The early steps chose the way, so they earn the most.
        on_edges[:, SUCCESS] = reward * (1 - np.arange(nodes - 1) / max(nodes - 1, 1))
    return on_nodes, on_edges
