"""Have PostgreSQL propose the drawers that a search should look at. Each is given as its `seq`."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from numpy.typing import ArrayLike, NDArray

from graphpalace.filters import Page
from graphpalace.selection import Selection
from graphpalace.store.postgres.passages import salted
from graphpalace.store.postgres.statistics import OWN, SEARCHABLE
from graphpalace.store.reader import Condition, Reader, condition_of

Fading = tuple[int, int, float, float, float]
"""A period's start, end and weight, and the times over which nearness fades before and after it."""

_LONGEST_PAGE = 32_768
_CHECKED_AT_ONCE = 1024
_FARTHEST = 6
# The planner has no statistics on terms. Hiding the key from it leaves the index of terms as its only way in.
_WITH_TERM = "passages WHERE tenant || '' = ? AND collection = ? AND terms @> ARRAY[term]"
_TIMES = "cardinality(array_positions(terms, term))"


class Candidates:
    """The best drawers among those that pass the caller's filters, and with `speakers`, are in their conversations."""

    def __init__(self, reader: Reader, collection: str, selection: Selection, speakers: Sequence[str] = ()) -> None:
        self._execute, self._own = reader.connection.execute, [reader.tenant, collection]
        self._tenant, self._collection, self._where = reader.tenant, collection, selection.where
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

    def by_vector(self, vector: NDArray[Any], generation: int, count: int) -> list[int]:
        return self._first(
            f"SELECT seq FROM passages WHERE {OWN} AND {self._filter} AND generation = ? "
            "ORDER BY embedding <#> ?::halfvec, seq DESC",
            [*self._own, *self._values, generation, str(vector.tolist())],
            count,
        )

    def by_terms(
        self,
        terms: ArrayLike,
        weights: NDArray[Any],
        damping: tuple[float, float, float],
        periods: Sequence[Fading],
        count: int,
        required: Sequence[int] = (),
    ) -> list[int]:
        """By BM25 and date. `damping` is what is added to a term's count: a base, so much a term, and at most."""
        near, times = _nearness(periods)
        holds_all, wanted = ("(terms @> ?::int[])", [self._salted(required)]) if required else ("TRUE", [])
        return self._first(
            "SELECT seq FROM unnest(?::int[], ?::float8[]) AS asked (term, weight), LATERAL ("
            f"SELECT seq, place, happened_at, {_TIMES} AS times, cardinality(terms) AS length "
            f"FROM {_WITH_TERM} AND {holds_all} AND {self._filter} OFFSET 0) AS found GROUP BY seq, place, happened_at "
            "ORDER BY sum(weight * times / (times + least(?::float8 + ?::float8 * length, ?::float8))) "
            f"+ {near} DESC, seq DESC",
            [self._salted(terms), weights.tolist(), *self._own, *wanted, *self._values, *damping, *times],
            count,
        )

    def by_date(self, periods: Sequence[Fading], count: int) -> list[int]:
        near, times = _nearness(periods)
        return self._first(
            f"SELECT seq FROM {SEARCHABLE} AND {self._filter} AND {near} > 0 ORDER BY {near} DESC, seq DESC",
            [*self._own, *self._values, *times, *times],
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

    def holders(self, terms: ArrayLike) -> list[tuple[int, int]]:
        """For each term, how many passages and how many conversations of the whole collection have it."""
        return self._execute(
            "SELECT found.* FROM unnest(?::int[]) WITH ORDINALITY AS asked (term, number), "
            f"LATERAL (SELECT count(*), count(DISTINCT conversation) FROM {_WITH_TERM}) AS found ORDER BY number",
            [self._salted(terms), *self._own],
        )

    def times_in(self, conversations: Sequence[str], terms: ArrayLike) -> list[tuple[int, str, int]]:
        """A term's place in the list, a conversation, and how often the one is in the other."""
        return self._execute(
            "SELECT number - 1, found.* FROM unnest(?::int[]) WITH ORDINALITY AS asked (term, number), LATERAL ("
            f"SELECT conversation, sum({_TIMES}) FROM {_WITH_TERM} AND conversation = ANY(?) GROUP BY 1) AS found",
            [self._salted(terms), *self._own, list(conversations)],
        )

    def shares_of(self, conversations: Sequence[str]) -> list[tuple[str, str | None, int]]:
        """A conversation, a speaker, and how many terms they have said in it."""
        return self._execute(
            "SELECT asked, found.* FROM unnest(?::text[]) AS asked, "
            "LATERAL (SELECT speaker, sum(octet_length(terms) / 4) "
            f"FROM {SEARCHABLE} AND conversation = asked GROUP BY 1) AS found",
            [list(conversations), *self._own],
        )

    def _salted(self, terms: ArrayLike) -> list[int]:
        keys: list[int] = salted(self._tenant, self._collection, terms).tolist()
        return keys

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
        if self._where is None:
            return seqs
        if new := [seq for seq in seqs if seq not in self._passes]:
            rows = self._execute(
                "SELECT seq, metadata FROM drawers WHERE tenant = ? AND seq = ANY(?)", [self._tenant, new]
            )
            verdicts = self._where(Page([metadata for _, metadata in rows])).tolist()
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
