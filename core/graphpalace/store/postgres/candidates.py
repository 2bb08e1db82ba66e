"""Have PostgreSQL propose the drawers that a search should look at. Each is given as its `seq`."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from numpy.typing import ArrayLike, NDArray

from graphpalace.filters import Page
from graphpalace.model import DEFAULT_IMPORTANCE
from graphpalace.selection import Priority, Selection
from graphpalace.store.postgres.hnsw import Hnsw, scanning
from graphpalace.store.postgres.passages import salted
from graphpalace.store.postgres.statistics import OWN, SEARCHABLE, WITH_TERMS
from graphpalace.store.reader import Condition, Reader, condition_of

Fading = tuple[int, int, float, float, float]
"""A period's start, end and weight, and the times over which nearness fades before and after it."""

_LONGEST_PAGE = 32_768
_CHECKED_AT_ONCE = 1024
_FARTHEST = 6
_MOST_HALF_LIVES = 1000  # PostgreSQL takes an underflow for an error


class TermScoring(NamedTuple):
    """BM25 as a sum over the terms of weight * tf / (tf + min(base + per_term * length, most))."""

    terms: ArrayLike
    weights: NDArray[Any]
    base: float
    per_term: float
    most: float


class CandidateQueries:
    """The best drawers among those that pass the caller's filters, and with `speakers`, are in their conversations."""

    def __init__(self, reader: Reader, collection: str, selection: Selection, speakers: Sequence[str] = ()) -> None:
        self._execute, self._own = reader.connection.execute, (reader.tenant, collection)
        self._reader, self._tenant, self._selection = reader, reader.tenant, selection
        self._filter, self._values = condition_of(selection)
        if speakers:
            self._filter += (
                f" AND (conversation IN (SELECT conversation FROM {SEARCHABLE} AND speaker = ANY(?))) IS TRUE"
            )
            self._values += [*self._own, list(speakers)]
        self._passes: dict[int, bool] = {}

    def count(self) -> int:
        """Without regard to `where`."""
        sql = f"SELECT count(*) FROM {SEARCHABLE} AND {self._filter}"
        return int(self._execute(sql, [*self._own, *self._values])[0][0])

    def by_vector(self, vector: NDArray[Any], generation: int, count: int, index: Hnsw | None = None) -> list[int]:
        """If the index leads to too few that pass the filters, every vector is scanned."""
        own, values = f"SELECT seq FROM passages WHERE {OWN} AND {self._filter}", [*self._own, *self._values]
        asked = str(vector.tolist())
        if (conversation := self._selection.conversation) is not None:
            own += f" AND seq = ANY(ARRAY(SELECT seq FROM {SEARCHABLE} AND conversation = ?))"
            values += [*self._own, conversation]
        elif index:
            with scanning(self._reader):
                near = f"{own} AND {index.covers()} ORDER BY {index.key()} <#> ?::halfvec"
                found = self._first(near, [*values, asked], count)
            if len(found) == count:
                return found
        exact = f"{own} AND generation = ? ORDER BY embedding <#> ?::halfvec, seq DESC"
        return self._first(exact, [*values, generation, asked], count)

    def by_terms(
        self, scoring: TermScoring, groups: Iterable[Sequence[int]], periods: Sequence[Fading], count: int
    ) -> list[int]:
        """By BM25 and date, among the passages that have all the terms of some group."""
        terms, weights, *damping = scoring
        near, times = _nearness(periods)
        arrays = ["{" + ",".join(map(str, salted(*self._own, group).tolist())) + "}" for group in groups]
        return self._first(
            "SELECT seq FROM (SELECT DISTINCT ON (seq, place) found.* FROM unnest(?::text[]) AS wanted, LATERAL ("
            f"SELECT seq, place, happened_at, terms FROM {WITH_TERMS} wanted::int[] AND {self._filter} OFFSET 0"
            ") AS found) AS once ORDER BY (SELECT sum(weight * (1 - damping / (damping + "
            "cardinality(array_positions(terms, term))))) FROM unnest(?::int[], ?::float8[]) AS asked (term, weight), "
            "(SELECT least(?::float8 + ?::float8 * cardinality(terms), ?::float8) AS damping) AS its "
            f"WHERE term = ANY(terms)) + {near} DESC, seq DESC",
            [arrays, *self._own, *self._values, salted(*self._own, terms).tolist(), weights.tolist(), *damping, *times],
            count,
        )

    def by_date(self, periods: Sequence[Fading], count: int) -> list[int]:
        near, times = _nearness(periods)
        earliest = min(start - _FARTHEST * before for start, _, _, before, _ in periods)
        latest = max(end + _FARTHEST * after for _, end, _, _, after in periods)
        return self._first(
            f"SELECT seq FROM {SEARCHABLE} AND {self._filter} AND happened_at BETWEEN ?::int8 AND ?::int8 "
            f"AND {near} > 0 ORDER BY {near} DESC, seq DESC",
            [*self._own, *self._values, int(earliest), int(latest), *times, *times],
            count,
        )

    def by_wording(self, words: Sequence[bytes], count: int) -> list[int]:
        """The latest that have these words in a row. No index helps here."""
        pattern = r"\s+".join("".join(map(_as_escaped, word)) for word in words)
        return self._first(
            f"SELECT seq FROM {SEARCHABLE} AND {self._filter} AND encode(content, 'escape') ~* ? ORDER BY seq DESC",
            [*self._own, *self._values, pattern],
            count,
        )

    def around(self, seqs: Sequence[int], before: int, after: int) -> list[int]:
        """The neighbouring messages, which no filter applies to."""
        sides = [
            f"(SELECT seq FROM {SEARCHABLE} AND conversation = seed.conversation AND ordinal {side} LIMIT {reach:d})"
            for side, reach in (
                ("< seed.ordinal ORDER BY ordinal DESC", before),
                ("> seed.ordinal ORDER BY ordinal", after),
            )
        ]
        rows = self._execute(
            "SELECT DISTINCT near.seq FROM (SELECT conversation, ordinal FROM drawers WHERE tenant = ? "
            f"AND seq = ANY(?) OFFSET 0) AS seed, LATERAL ({' UNION ALL '.join(sides)}) AS near",
            [self._tenant, list(seqs), *self._own, *self._own],
        )
        return [seq for (seq,) in rows]

    def by_priority(self, priority: Priority, outdated: Sequence[str]) -> list[str]:
        """Unlike the rest, these are given by id, which outlasts this transaction."""
        rows = self._execute(
            f"SELECT id FROM {SEARCHABLE} AND {self._filter} AND kind IN ('note', 'message') AND superseded_by IS NULL "
            "AND (coalesce(role, 'user') = 'user' OR pinned OR importance > ?) "
            "ORDER BY ?::float8 * pinned::int + importance + ?::float8 * (kind = 'note')::int "
            "+ ?::float8 * (id = ANY(?::text[]))::int + ?::float8 * power(0.5::float8, "
            f"least(greatest(? - happened_at, 0) / ?::float8, {_MOST_HALF_LIVES})) DESC, happened_at DESC, seq DESC "
            f"LIMIT {priority.limit:d}",
            [
                *(*self._own, *self._values, DEFAULT_IMPORTANCE, priority.pinned, priority.note),
                *(priority.outdated, outdated, priority.recency, self._selection.clock, priority.half_life),
            ],
        )
        return [id for (id,) in rows]

    def _first(self, ordered: str, parameters: Sequence[Any], count: int) -> list[int]:
        """Read ever longer pages until enough drawers pass. One may have many passages, and `where` is not SQL."""
        found: dict[int, None] = {}
        offset, size = 0, min(4 * count, _LONGEST_PAGE)
        while True:
            page = [seq for (seq,) in self._execute(f"{ordered} LIMIT {size:d} OFFSET {offset:d}", parameters)]
            for first in range(0, len(page), _CHECKED_AT_ONCE):
                found |= dict.fromkeys(self._passing(page[first : first + _CHECKED_AT_ONCE]))
                if len(found) >= count:
                    return list(found)[:count]
            if len(page) < size:
                return list(found)
            offset, size = offset + size, min(32 * size, _LONGEST_PAGE)

    def _passing(self, seqs: list[int]) -> list[int]:
        if self._selection.where is None:
            return seqs
        if new := [seq for seq in seqs if seq not in self._passes]:
            rows = self._execute(
                "SELECT seq, metadata FROM drawers WHERE tenant = ? AND seq = ANY(?)", [self._tenant, new]
            )
            verdicts = self._selection.where(Page([metadata for _, metadata in rows])).tolist()
            self._passes.update(zip((seq for seq, _ in rows), verdicts, strict=True))
        return [seq for seq in seqs if self._passes[seq]]


def _nearness(periods: Sequence[Fading]) -> Condition:
    distance = "greatest((?::int8 - happened_at) / ?::float8, (happened_at - ?::int8) / ?::float8, 0)"
    each = f", CASE WHEN {distance} < {_FARTHEST} THEN ?::float8 * exp(-{distance}) END"
    values = (
        (start, before, end, after, weight, start, before, end, after) for start, end, weight, before, after in periods
    )
    return f"greatest(0{each * len(periods)})", list(chain(*values))


def _as_escaped(byte: int) -> str:
    """A pattern for one byte, as `encode(..., 'escape')` writes it."""
    written = f"\\{byte:03o}" if not 0 < byte < 128 else chr(byte).replace("\\", "\\\\")
    return "".join(f"\\u{ord(character):04x}" for character in written)
