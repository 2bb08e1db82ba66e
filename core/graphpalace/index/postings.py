"""An inverted index in sorted arrays. New passages form a segment, and segments of like size are merged."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Rows, distinct, ranges
from graphpalace.text.terms import Terms

_MERGE_WITHIN = 8


class Matches(NamedTuple):
    """One element for each pair of a query term and a passage that holds it."""

    term: Rows
    passage: NDArray[np.int32]
    tf: NDArray[np.uint8]


class _Segment(NamedTuple):
    terms: Terms
    starts: NDArray[np.int64]
    passages: NDArray[np.int32]
    tf: NDArray[np.uint8]


class Postings:
    def __init__(self) -> None:
        self._segments: list[_Segment] = []

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for segment in self._segments for array in segment)

    def state(self) -> dict[str, Any]:
        return {str(number): segment._asdict() for number, segment in enumerate(self._segments)}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._segments = [_Segment(*(saved[name].values for name in _Segment._fields)) for saved in state.values()]

    def add(self, terms: Terms, passages: NDArray[np.integer]) -> None:
        """Index each term under the passage at the same place. Passages only ever count up."""
        if not len(terms):
            return
        pairs = np.sort(terms.astype(np.uint64) << np.uint64(32) | passages.astype(np.uint64))
        starts = _run_starts(pairs)
        pairs, tf = pairs[starts[:-1]], np.minimum(np.diff(starts), 255).astype(np.uint8)
        sorted_terms = (pairs >> np.uint64(32)).astype(np.uint32)
        starts = _run_starts(sorted_terms)
        segment = _Segment(sorted_terms[starts[:-1]], starts, pairs.astype(np.int32), tf)
        while self._segments and len(self._segments[-1].passages) <= _MERGE_WITHIN * len(segment.passages):
            segment = _merged(self._segments.pop(), segment)
        self._segments.append(segment)

    def find(self, terms: Terms) -> Matches:
        found = [Matches(np.empty(0, np.intp), np.empty(0, np.int32), np.empty(0, np.uint8))]
        for segment in self._segments:
            starts = segment.starts[segment.terms.searchsorted(terms, "left")]
            lengths = segment.starts[segment.terms.searchsorted(terms, "right")] - starts
            positions = ranges(starts, lengths)
            term = np.repeat(np.arange(len(terms)), lengths)
            found.append(Matches(term, segment.passages[positions], segment.tf[positions]))
        return found[-1] if len(found) <= 2 else Matches(*map(np.concatenate, zip(*found, strict=True)))


def _run_starts(values: NDArray[np.unsignedinteger]) -> NDArray[np.int64]:
    """Where each run of equal values starts, and where the last one ends."""
    return np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True]]))


def _merged(older: _Segment, newer: _Segment) -> _Segment:
    terms = distinct(np.concatenate([older.terms, newer.terms]))
    ends_in_older = older.starts[older.terms.searchsorted(terms, "right")]
    ends_in_newer = newer.starts[newer.terms.searchsorted(terms, "right")]
    # Each new posting goes after its term's older ones.
    positions = np.repeat(older.starts[older.terms.searchsorted(newer.terms, "right")], np.diff(newer.starts))
    return _Segment(
        terms,
        np.concatenate([[0], ends_in_older + ends_in_newer]),
        np.insert(older.passages, positions, newer.passages),
        np.insert(older.tf, positions, newer.tf),
    )
