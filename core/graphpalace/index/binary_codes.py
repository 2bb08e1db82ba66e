"""A 384-bit code for each vector. Scanning them is ten times faster than the vectors, and works with any filter."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Floats, GrowableArray, Mask, Rows
from graphpalace.index.vectors import VectorTable

_WORDS = 6
_BITS = 64 * _WORDS
_SAMPLED = 7


@cache
def _directions(width: int) -> Floats:
    """Random directions at right angles. They spread the variance evenly over the bits, whatever the model."""
    size = max(width, _BITS)
    rotation, _ = np.linalg.qr(np.random.default_rng(0).standard_normal((size, _BITS)))
    return np.ascontiguousarray(rotation[:width], np.float32)


class BinaryCodes:
    def __init__(self, vectors: VectorTable) -> None:
        self._vectors = vectors
        # What all vectors share shifts every cosine alike, so the bits are spent on the rest.
        self._centre = (vectors.total / len(vectors)).astype(np.float32)
        self._words = [GrowableArray(np.uint64) for _ in range(_WORDS)]

    @property
    def nbytes(self) -> int:
        return _WORDS * self._words[0].nbytes

    def nearest(self, vector: Floats, allowed: Mask | None, count: int) -> Rows:
        """About `count` allowed rows, those that agree with the vector on the most bits."""
        for start in range(len(self._words[0]), len(self._vectors), 4096):
            rows = np.arange(start, min(start + 4096, len(self._vectors)))
            for column, words in zip(self._words, _encode(self._vectors.take(rows) - self._centre).T, strict=True):
                column.extend(words)
        distances = np.zeros(len(self._vectors), np.uint16)
        for column, word in zip(self._words, _encode(vector[None])[0], strict=True):
            distances += np.bitwise_count(column.values ^ word)
        if allowed is not None:
            distances[~allowed] = _BITS + 1
        sample, position = distances[::_SAMPLED], count // _SAMPLED
        farthest = np.partition(sample, position)[position] if position < len(sample) else _BITS
        return np.flatnonzero(distances <= min(farthest, _BITS))


def _encode(vectors: Floats) -> NDArray[np.uint64]:
    return np.packbits(vectors @ _directions(vectors.shape[1]) > 0, axis=1).view(np.uint64)
