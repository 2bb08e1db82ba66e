"""The parts of BM25 that ranking shares with the SQL that proposes candidates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Counts, Floats
from graphpalace.text.query import Query

K1, B = 0.6, 0.4
LONGEST = 2.0
"""The most that a relative length counts. A passage's size is bounded, so beyond this the others are just short."""
PRIOR_PASSAGES = 20
"""Unrelated passages that every collection is taken to have, which steady the statistics of a tiny one."""


def bm25_tf(tf: NDArray[Any], relative_length: NDArray[Any], k1: float = K1, b: float = B) -> Floats:
    result: Floats = tf * np.float32(k1 + 1) / (tf + (k1 * (1 - b) + k1 * b * relative_length))
    return result


def idf_of(query: Query, df: Counts, passages: int) -> Floats:
    idf: Floats = query.emphasis * np.log((passages + PRIOR_PASSAGES + 1) / (df + 0.5))
    idf[query.guessed & (df == 0)] = 0
    return idf
