"""Count and look up a collection's searchable drawers without reading them all. This SQL is PostgreSQL's own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from graphpalace.selection import Selection
from graphpalace.store.postgres.passages import salted
from graphpalace.store.reader import Reader, condition_of

OWN = "tenant = ? AND collection = ?"
SEARCHABLE = f"drawers WHERE {OWN} AND passages IS NOT NULL"
# The planner has no statistics on terms. Hiding the key from it leaves the index of terms as its only way in.
WITH_TERMS = "passages WHERE tenant || '' = ? AND collection = ? AND terms @>"


class Totals(NamedTuple):
    drawers: int = 0
    passages: int = 0
    terms: int = 0
    text_bytes: int = 0
    vector_numbers: int = 0
    conversations: int = 0
    conversation_terms: int = 0


class CollectionStats:
    """Where a method takes `after`, it is about the rows that later changes wrote."""

    def __init__(self, reader: Reader, collection: str) -> None:
        self._execute, self._own = reader.connection.execute, (reader.tenant, collection)

    def size(self, after: int = 0) -> Totals:
        """The totals without those of conversations, which take longer."""
        sizes = ("passages) / 16", "terms) / 4", "content) + octet_length(metadata)", "vectors) / 2")
        sums = ", ".join(f"coalesce(sum(octet_length({size}), 0)" for size in sizes)
        return Totals(*self._execute(f"SELECT count(*), {sums} FROM {SEARCHABLE} AND seq > ?", [*self._own, after])[0])

    def names(self, after: int) -> list[tuple[str, str | None]]:
        """Each pair of a wing and a speaker, in the order in which they came."""
        sql = f"SELECT wing, speaker FROM {SEARCHABLE} AND seq > ? GROUP BY wing, speaker ORDER BY min(seq)"
        return self._execute(sql, [*self._own, after])

    def totals(self, after: int) -> Totals:
        """Only a conversation that is new counts as one, but all count with the terms that they have gained."""
        ((count, terms),) = self._execute(
            "SELECT count(*) FILTER (WHERE ? = 0 OR NOT EXISTS ("
            f"SELECT FROM {SEARCHABLE} AND conversation = later.conversation AND seq + 0 <= ? OFFSET 0)), sum(length) "
            f"FROM (SELECT conversation, sum(octet_length(terms) / 4) AS length FROM {SEARCHABLE} AND seq > ? "
            "GROUP BY conversation) AS later WHERE conversation IS NOT NULL AND length > 0",
            [after, *self._own, after, *self._own, after],
        )
        return self.size(after)._replace(conversations=count, conversation_terms=int(terms or 0))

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

    def fullest_rooms(self, selection: Selection, limit: int) -> list[tuple[str, str, int]]:
        sql, parameters = condition_of(selection)
        return self._execute(
            f"SELECT wing, room, count(*) FROM {SEARCHABLE} AND {sql} "
            f"GROUP BY wing, room ORDER BY count(*) DESC, min(seq) LIMIT {limit:d}",
            [*self._own, *parameters],
        )

    def document_frequencies(self, terms: ArrayLike) -> list[tuple[int, int]]:
        """For each term, how many passages and how many conversations of the whole collection have it."""
        return self._execute(
            "SELECT found.* FROM unnest(?::int[]) WITH ORDINALITY AS asked (term, number), "
            f"LATERAL (SELECT count(*), count(DISTINCT conversation) FROM {WITH_TERMS} ARRAY[term]) AS found "
            "ORDER BY number",
            [salted(*self._own, terms).tolist(), *self._own],
        )

    def terms_by_speaker(self, conversations: Sequence[str]) -> list[tuple[str, str | None, bytes]]:
        """A conversation, a speaker, and all the terms that they have said in it."""
        return self._execute(
            "SELECT asked, found.* FROM unnest(?::text[]) AS asked, "
            "LATERAL (SELECT speaker, coalesce(string_agg(terms, ''), '') "
            f"FROM {SEARCHABLE} AND conversation = asked GROUP BY 1) AS found",
            [list(conversations), *self._own],
        )
