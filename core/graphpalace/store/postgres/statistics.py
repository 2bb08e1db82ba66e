"""Count and look up a collection's searchable drawers without reading them all. This SQL is PostgreSQL's own."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphpalace.model import DEFAULT_IMPORTANCE
from graphpalace.selection import Selection
from graphpalace.store.reader import Reader, condition_of
from graphpalace.store.rows import Record

OWN = "tenant = ? AND collection = ?"
SEARCHABLE = f"drawers WHERE {OWN} AND passages IS NOT NULL"

_RECORDS_PER_PAGE = 100
_MOST_HALF_LIVES = 1000  # PostgreSQL takes an underflow for an error


class Size(NamedTuple):
    drawers: int
    passages: int
    terms: int
    text_bytes: int
    vector_numbers: int


class Priority(NamedTuple):
    """What a drawer gains or loses in a story, besides its importance."""

    pinned: float
    note: float
    outdated: float
    recency: float
    half_life: int


class CollectionStats:
    """Where a method takes `after`, it is about the rows that later changes wrote."""

    def __init__(self, reader: Reader, collection: str) -> None:
        self._reader, self._collection = reader, collection
        self._execute, self._own = reader.connection.execute, [reader.tenant, collection]

    def size(self, after: int = 0) -> Size:
        sizes = ("passages) / 16", "terms) / 4", "content) + octet_length(metadata)", "vectors) / 2")
        sums = ", ".join(f"coalesce(sum(octet_length({size}), 0)" for size in sizes)
        return Size(*self._execute(f"SELECT count(*), {sums} FROM {SEARCHABLE} AND seq > ?", [*self._own, after])[0])

    def names(self, after: int) -> list[tuple[str, str | None]]:
        """Each pair of a wing and a speaker, in the order in which they came."""
        sql = f"SELECT wing, speaker FROM {SEARCHABLE} AND seq > ? GROUP BY wing, speaker ORDER BY min(seq)"
        return self._execute(sql, [*self._own, after])

    def conversations(self, after: int) -> tuple[int, int]:
        """How many conversations are new, and how many terms all have gained."""
        ((count, terms),) = self._execute(
            "SELECT count(*) FILTER (WHERE ? = 0 OR NOT EXISTS ("
            f"SELECT FROM {SEARCHABLE} AND conversation = later.conversation AND seq + 0 <= ? OFFSET 0)), sum(length) "
            f"FROM (SELECT conversation, sum(octet_length(terms) / 4) AS length FROM {SEARCHABLE} AND seq > ? "
            "GROUP BY conversation) AS later WHERE conversation IS NOT NULL AND length > 0",
            [after, *self._own, after, *self._own, after],
        )
        return count, int(terms or 0)

    def vector_sum(self, after: int, generation: int) -> NDArray[np.float64] | None:
        sql = f"SELECT sum(embedding::vector)::real[] FROM passages WHERE {OWN} AND seq > ? AND generation = ?"
        ((total,),) = self._execute(sql, [*self._own, after, generation])
        return None if total is None else np.array(total)

    def awaits_vectors(self, generation: int) -> bool:
        ((oldest,),) = self._execute(f"SELECT min(generation) FROM {SEARCHABLE}", self._own)
        return oldest is not None and oldest < generation

    def count_removed(self, after: int) -> int:
        """How many of the rows that there were at that change have gone."""
        sql = f"SELECT count(*) FROM removals WHERE {OWN} AND seq > ? AND removed_seq <= ?"
        return int(self._execute(sql, [*self._own, after, after])[0][0])

    def expired_ids(self, clock: int) -> frozenset[str]:
        rows = self._execute(f"SELECT id FROM {SEARCHABLE} AND expires_at <= ?", [*self._own, clock])
        return frozenset(id for (id,) in rows)

    def fullest_rooms(self, selection: Selection, limit: int) -> list[tuple[Any, ...]]:
        sql, parameters = condition_of(selection)
        return self._execute(
            f"SELECT wing, room, count(*) FROM {SEARCHABLE} AND {sql} "
            f"GROUP BY wing, room ORDER BY count(*) DESC, min(seq) LIMIT {limit:d}",
            [*self._own, *parameters],
        )

    def story(self, selection: Selection, priority: Priority, outdated: Sequence[str], limit: int) -> Iterator[Record]:
        """The notes and the user's messages, and whatever was marked as important, by priority."""
        sql, parameters = condition_of(selection)
        ordered = self._execute(
            f"SELECT seq FROM {SEARCHABLE} AND {sql} AND kind IN ('note', 'message') AND superseded_by IS NULL "
            "AND (coalesce(role, 'user') = 'user' OR pinned OR importance > ?) "
            "ORDER BY ?::float8 * pinned::int + importance + ?::float8 * (kind = 'note')::int "
            "+ ?::float8 * (id = ANY(?::text[]))::int + ?::float8 * power(0.5::float8, "
            f"least(greatest(? - happened_at, 0) / ?::float8, {_MOST_HALF_LIVES})) DESC, happened_at DESC, seq DESC "
            f"LIMIT {limit:d}",
            [
                *(*self._own, *parameters, DEFAULT_IMPORTANCE, priority.pinned, priority.note),
                *(priority.outdated, list(outdated), priority.recency, selection.clock, priority.half_life),
            ],
        )
        for first in range(0, len(ordered), _RECORDS_PER_PAGE):
            seqs = [seq for (seq,) in ordered[first : first + _RECORDS_PER_PAGE]]
            by_seq = {record.seq: record for record in self._reader.records(self._collection, "seq", seqs)}
            yield from map(by_seq.__getitem__, seqs)
