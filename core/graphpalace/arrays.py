"""Small array tools that the indexes share."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float32]
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Counts = NDArray[np.int64]


class GrowableArray:
    """An array that is cheap to append to. `values` is a view of what it holds."""

    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self._buffer: NDArray[Any] = np.empty((0, *row_shape), dtype)
        self.values: NDArray[Any] = self._buffer

    @staticmethod
    def within(buffer: NDArray[Any], length: int) -> "GrowableArray":
        """One that holds the start of a buffer, and grows into the rest."""
        array = GrowableArray(buffer.dtype)
        array._buffer, array.values = buffer, buffer[:length]
        return array

    def take_over(self, other: "GrowableArray") -> None:
        self._buffer, self.values = other._buffer, other.values

    def __len__(self) -> int:
        return len(self.values)

    @property
    def nbytes(self) -> int:
        return self._buffer.nbytes

    def extend(self, more: ArrayLike) -> None:
        more = np.asarray(more, self._buffer.dtype)
        start, end = len(self.values), len(self.values) + len(more)
        if end > len(self._buffer):
            self._buffer = np.empty((end + end // 4, *self._buffer.shape[1:]), self._buffer.dtype)
            self._buffer[:start] = self.values
        self._buffer[start:end] = more
        self.values = self._buffer[:end]


class Categorical(GrowableArray):
    """A column of names that repeat, held as numbers. None is -1."""

    def __init__(self) -> None:
        super().__init__(np.int32)
        self.codes: dict[Hashable, int] = {}

    def add(self, names: Sequence[Hashable]) -> None:
        codes = {
            name: -1 if name is None else self.codes.setdefault(name, len(self.codes)) for name in dict.fromkeys(names)
        }
        self.extend(list(map(codes.__getitem__, names)))

    def equals(self, name: Hashable) -> Mask:
        mask: Mask = self.values == self.codes.get(name, -2)
        return mask


def unit(vectors: Floats) -> Floats:
    """Each vector at length 1. One of zeros stays as it is."""
    scaled: Floats = vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), np.float32(1e-20))[..., None]
    return scaled


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """As np.unique, which is several times slower on small arrays."""
    values = np.sort(values)
    return values[np.append(True, values[1:] != values[:-1])] if len(values) else values


def top(scores: NDArray[Any], count: int) -> Rows:
    """The positions of the highest scores, in no order."""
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
        firsts: dict[int, int] = {}
        for position, owner in enumerate(owners.take(passages.take(chosen)).tolist()):
            firsts.setdefault(owner, position)
        chosen = chosen[[*range(min(count, len(chosen))), *(p for p in list(firsts.values())[:count] if p >= count)]]
    return passages.take(chosen)


def ramp(amount: int, few: int, many: int, least: float) -> float:
    """From `least` at `few` or fewer up to 1 at `many`, on a logarithmic scale."""
    growth = math.log(max(amount, few) / few) / math.log(many / few)
    return least + (1 - least) * min(growth, 1)
