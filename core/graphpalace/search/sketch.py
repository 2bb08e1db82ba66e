"""A 384-bit sketch of each vector. Scanning them is ten times faster than the vectors, and works with any filter."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from graphpalace.search.arrays import Floats, Growing, Mask, Rows
from graphpalace.search.vectors import VectorTable

_WORDS = 6
_BITS = 64 * _WORDS


@cache
def _directions(width: int) -> Floats:
    """Random directions at right angles. They spread the variance evenly over the bits, whatever the model."""
    size = max(width, _BITS)
    rotation, _ = np.linalg.qr(np.random.default_rng(0).standard_normal((size, _BITS)))
    return np.ascontiguousarray(rotation[:width], np.float32)


class Sketches:
    def __init__(self, vectors: VectorTable) -> None:
        self._vectors = vectors
        self._centre = (vectors.total / len(vectors)).astype(np.float32)
        self._words = [Growing(np.uint64) for _ in range(_WORDS)]

    def nearest(self, vector: Floats, allowed: Mask | None, count: int) -> Rows:
        """At least `count` allowed rows, or all of them, that agree with the vector on the most bits."""
        for start in range(len(self._words[0]), len(self._vectors), 4096):
            rows = np.arange(start, min(start + 4096, len(self._vectors)))
            for column, words in zip(self._words, self._sketch(self._vectors.take(rows)).T, strict=True):
                column.extend(words)
        distances = np.zeros(len(self._vectors), np.uint16)
        for column, word in zip(self._words, self._sketch(vector[None])[0], strict=True):
            distances += np.bitwise_count(column.values ^ word)
        if allowed is not None:
            distances[~allowed] = _BITS + 1
        farthest = np.partition(distances, count)[count] if count < len(distances) else _BITS
        return np.flatnonzero(distances <= min(farthest, _BITS))

    def _sketch(self, vectors: Floats) -> NDArray[np.uint64]:
        signs = (vectors - self._centre) @ _directions(len(self._centre)) > 0
        return np.packbits(signs, axis=1).view(np.uint64)
