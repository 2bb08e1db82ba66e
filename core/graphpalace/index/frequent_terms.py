"""Spare a search in the database from reading every passage that has one of its frequent terms."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Counts

_FEWEST_KEPT = 128
_MOST_GROWTH = 0.25
_BYTES_PER_TERM = 200
_PASSAGES_READ = 1500
_MOST_PAIRED = 6

Frequencies = tuple[int, int]
"""How many passages have a term, and how many conversations."""


class FrequentTerms:
    """Keeps a frequent term's counts until so many passages have come that they could be out by a quarter."""

    def __init__(self) -> None:
        self._counted: dict[int, tuple[Frequencies, float]] = {}

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_TERM * len(self._counted)

    def frequencies(
        self, terms: list[int], passages: int, count: Callable[[list[int]], list[Frequencies]]
    ) -> list[Frequencies]:
        """`passages` is how many the collection has had in all."""
        known = {term: kept[0] for term in terms if (kept := self._counted.get(term)) and passages <= kept[1]}
        if missing := [term for term in terms if term not in known]:
            for term, found in zip(missing, count(missing), strict=True):
                known[term] = found
                if found[0] >= _FEWEST_KEPT:
                    self._counted[term] = found, passages + _MOST_GROWTH * found[0]
        return [known[term] for term in terms]


def likeliest_groups(terms: NDArray[np.uint32], df: Counts, passages: int) -> list[list[int]]:
    """The best passages nearly always have all of one of these groups: a rare term, or two frequent ones."""
    rarest_first = sorted((count, term) for count, term in zip(df.tolist(), terms.tolist(), strict=True) if count)
    rare = int(np.searchsorted(np.cumsum([count for count, _ in rarest_first]), _PASSAGES_READ))
    frequent = rarest_first[rare : rare + _MOST_PAIRED]
    pairs = sorted((a * b / passages, [one, other]) for (a, one), (b, other) in combinations(frequent, 2))
    paired = 1 + int(np.searchsorted(np.cumsum([expected for expected, _ in pairs]), _PASSAGES_READ / 2))
    return [[term] for _, term in rarest_first[:rare]] + [pair for _, pair in pairs[:paired]]
