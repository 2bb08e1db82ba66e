"""Small array tools that the indexes share."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float32]
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]


class Growing:
    """An array that is cheap to append to. `values` is a view of what it holds."""

    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self._room: NDArray[Any] = np.empty((0, *row_shape), dtype)
        self.values: NDArray[Any] = self._room

    def __len__(self) -> int:
        return len(self.values)

    def extend(self, more: ArrayLike) -> None:
        more = np.asarray(more, self._room.dtype)
        start, end = len(self.values), len(self.values) + len(more)
        if end > len(self._room):
            self._room = np.empty((end + end // 4, *self._room.shape[1:]), self._room.dtype)
            self._room[:start] = self.values
        self._room[start:end] = more
        self.values = self._room[:end]


class Coded(Growing):
    """A column of names that repeat, held as numbers. None is -1."""

    def __init__(self) -> None:
        super().__init__(np.int32)
        self.codes: dict[Hashable, int] = {}

    def add(self, names: Iterable[Hashable]) -> None:
        codes = self.codes
        self.extend([-1 if name is None else codes.setdefault(name, len(codes)) for name in names])

    def equals(self, name: Hashable) -> Mask:
        mask: Mask = self.values == self.codes.get(name, -2)
        return mask


def top(scores: NDArray[Any], count: int) -> Rows:
    """The places of the highest scores, in no order."""
    return np.arange(len(scores)) if len(scores) <= count else np.argpartition(scores, -count)[-count:]


def ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> Rows:
    """Many ranges, joined end to end."""
    ends = np.cumsum(lengths)
    joined: Rows = np.repeat(starts - (ends - lengths), lengths) + np.arange(ends[-1] if len(ends) else 0)
    return joined


def best_of_distinct(passages: Rows, scores: NDArray[Any], owners: NDArray[np.int32], count: int) -> Rows:
    """The best passages, enough to come from `count` drawers, so that one long text cannot crowd the rest out."""
    chosen = top(scores, count)
    taken = count
    while len(chosen) < len(passages) and len(set(owners.take(passages.take(chosen)).tolist())) < count:
        taken *= 2
        chosen = top(scores, taken)
    if taken > count:
        chosen = chosen[np.argsort(-scores.take(chosen), kind="stable")]
        _, firsts = np.unique(owners.take(passages.take(chosen)), return_index=True)
        chosen = chosen[np.union1d(np.arange(min(count, len(chosen))), np.sort(firsts)[:count])]
    return passages.take(chosen)
