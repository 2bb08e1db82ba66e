"""A table's passage vectors, in memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphpalace.arrays import Floats, GrowableArray, Rows

# Beyond this many, int8 takes a quarter of the memory and of the time to fetch, and moves a cosine by about 0.001.
MOST_IN_FLOAT32 = 4096
# A step this small stays in the CPU's cache, and BLAS does it without waking threads that would crowd the embedder's.
_NUMBERS_PER_STEP = 200_000


class VectorTable:
    """A row for each passage. One that has no vector yet holds zeros."""

    def __init__(self, width: int) -> None:
        self.width = width
        self._rows = GrowableArray(np.float32, width)
        self._scales: GrowableArray | None = None
        self.total = np.zeros(width)
        """The sum of the vectors that are in use, as they are held, so that a removed one leaves no trace in it."""

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def nbytes(self) -> int:
        return self._rows.nbytes

    def state(self) -> dict[str, Any]:
        scales = None if self._scales is None else self._scales.values
        return {"rows": self._rows.values, "scales": scales, "total": self.total}

    @staticmethod
    def restored(state: Mapping[str, Any]) -> "VectorTable":
        table = VectorTable(len(state["total"]))
        table._rows, table._scales, table.total = state["rows"], state["scales"], state["total"].values
        return table

    def discount(self, rows: Rows) -> None:
        self.total -= self.take(rows).sum(axis=0, dtype=np.float64)

    def extend(self, vectors: Floats) -> None:
        if self._scales is None and len(self) + len(vectors) > MOST_IN_FLOAT32:
            held = self._rows.values
            self._rows = GrowableArray(np.int8, self.width)
            self._scales = GrowableArray(np.float32)
            self.total = np.zeros(self.width)
            self.extend(held)
        if self._scales is None:
            self._rows.extend(vectors)
            self.total += vectors.sum(axis=0, dtype=np.float64)
            return
        for start in range(0, len(vectors), size := max(1, _NUMBERS_PER_STEP // self.width)):
            some = vectors[start : start + size]
            scales = np.maximum(np.abs(some).max(axis=1), 1e-20) / 127
            self._scales.extend(scales)
            self._rows.extend(rounded := np.rint(some / scales[:, None]))
            self.total += (rounded * scales[:, None]).sum(axis=0, dtype=np.float64)

    def take(self, rows: Rows) -> Floats:
        vectors: Floats = self._rows.values.take(rows, axis=0).astype(np.float32, copy=False)
        if self._scales is not None:
            vectors *= self._scales.values.take(rows)[:, None]
        return vectors

    def compare(self, query: Floats, rows: Rows, others: Rows) -> tuple[Floats, Floats, Floats]:
        """The query's products with two lists of rows, and each row's product with the other list's."""
        both = np.concatenate([rows, others])
        vectors = self._rows.values.take(both, axis=0).astype(np.float32, copy=False)
        scales = np.ones(len(both), np.float32) if self._scales is None else self._scales.values.take(both)
        products, half = (vectors @ query) * scales, len(rows)
        between = np.vecdot(vectors[:half], vectors[half:]) * scales[:half] * scales[half:]
        return products[:half], products[half:], between

    def dot(self, query: Floats, rows: Rows | None = None) -> Floats:
        """The query's product with the given rows, or with all."""
        matrix = self._rows.values if rows is None else self._rows.values.take(rows, axis=0)
        products = np.empty(len(matrix), np.float32)
        for start in range(0, len(matrix), size := max(1, _NUMBERS_PER_STEP // self.width)):
            step = slice(start, start + size)
            np.matmul(matrix[step].astype(np.float32, copy=False), query, out=products[step])
        if self._scales is not None:
            products *= self._scales.values if rows is None else self._scales.values[rows]
        return products
