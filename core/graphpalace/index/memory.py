"""The index that holds a whole collection in memory."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Floats, Mask, Rows, top
from graphpalace.index import saved
from graphpalace.index.candidates import Candidates, ConversationStatistics, TermStatistics, is_crowded_out
from graphpalace.index.interface import CollectionRef, Index, Summary
from graphpalace.index.nearest import VectorIndex
from graphpalace.index.postings import Matches
from graphpalace.index.table import DrawerTable, estimated_bytes
from graphpalace.selection import Priority, Selection
from graphpalace.store.digest import digest
from graphpalace.store.postgres.statistics import CollectionStats
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record, Version
from graphpalace.store.trails import TrailTables
from graphpalace.text.query import Query

FEWEST_SAVED = 4096
# Saving a row takes about as long as this share of reading one from the store.
_UNSAVED_SHARE = 1 / 64
_FEWEST_UNSAVED = 512


class MemoryIndex(Index):
    def __init__(self, ref: CollectionRef, version: Version, most_bytes: float) -> None:
        super().__init__(ref, version)
        self.table = DrawerTable(version.generation, self.derived)
        self.vector_index = VectorIndex(self, self.table)
        self._most_bytes = most_bytes
        self._saved_rows = 0

    @staticmethod
    def from_saved(ref: CollectionRef, reader: Reader, version: Version) -> "MemoryIndex | None":
        """The saved index, caught up with that version, if there is one that agrees with the store."""
        if (state := saved.load(ref, version, reader)) is None:
            return None
        index = MemoryIndex(ref, version, math.inf)
        index.table.restore(state["table"])
        index.version, index._saved_rows = version._replace(seq=state["seq"]), len(index.table)
        index.catch_up(reader, version)
        index.feedback = index.feedback.caught_up(TrailTables(reader), ref.collection)
        index._summarise()
        # An older palace that was copied over the file has the same lineage, and uses its change numbers again.
        if index.can_reach(version) and index.table.digest() == digest(reader, ref.collection):
            return index
        saved.discard(ref)
        return None

    @property
    def nbytes(self) -> int:
        return self.table.nbytes + self.vector_index.nbytes + self.feedback.nbytes

    def can_reach(self, version: Version) -> bool:
        mostly_removed = len(self.table) > 2 * self.table.live_drawers + 256
        return super().can_reach(version) and not mostly_removed

    def _take_changes(self, reader: Reader, version: Version) -> bool:
        table = self.table
        if not len(table) and self._is_too_large_to_load(reader):
            return False
        pages = reader.written(self.collection, self.version.seq, version.seq)
        first = next(pages, [])
        # Every change takes a number. If new rows took them all, there is nothing else to ask for.
        if len(first) < version.seq - self.version.seq:
            self._take_feedback_and_redirects(reader)
            if len(table):
                table.remove(reader.removed(self.collection, self.version.seq))
        for rows in chain([first] if first else [], pages):
            table.add(rows)
            if table.nbytes > self._most_bytes:
                return False
        self._summarise()
        return True

    def _summarise(self) -> None:
        table, wings = self.table, len(self.table.wing.codes)
        self.summary = Summary(table.empty, bool(table.vectors), table.awaiting_vectors > 0, wings, table.speakers())

    def _is_too_large_to_load(self, reader: Reader) -> bool:
        if self.version.seq or self._most_bytes == math.inf:
            return False
        size = estimated_bytes(CollectionStats(reader, self.collection).size()) if self._most_bytes else math.inf
        return size > self._most_bytes

    def is_idle(self) -> bool:
        return super().is_idle() and self.vector_index.is_idle()

    def close(self) -> None:
        self.vector_index.stop()

    def save(self) -> None:
        rows = len(self.table)
        is_behind = rows - self._saved_rows > max(_FEWEST_UNSAVED, _UNSAVED_SHARE * rows)
        if is_behind and self.table.live_drawers >= FEWEST_SAVED:
            saved.save(self.ref, self.version, self.table)
            self._saved_rows = rows

    def complete(self) -> None:
        self.vector_index.complete()

    def records(self, ids: Sequence[str]) -> list[Record]:
        return [self.table.records[row] for row in map(self.table.row_of.get, ids) if row is not None]

    def messages_at(self, selection: Selection, positions: Collection[tuple[str | None, int | None]]) -> list[Record]:
        table = self.table
        in_chats = np.zeros(len(table.conversation.codes) + 1, bool)  # the last is for no conversation
        in_chats[[table.conversation.codes[chat] for chat, _ in positions if chat in table.conversation.codes]] = True
        rows = np.flatnonzero(in_chats.take(table.conversation.values) & table.allowed(selection))
        records = map(table.records.__getitem__, rows.tolist())
        return [record for record in records if (record.conversation, record.ordinal) in positions]

    def table_with(self, ids: Sequence[str]) -> DrawerTable:
        return self.table

    def expired_ids(self, clock: int) -> frozenset[str]:
        rows = np.flatnonzero(self.table.alive.values & (self.table.expires_at.values <= clock))
        return frozenset(self.table.records[row].id for row in rows.tolist())

    def candidates(self, query: Query, selection: Selection, k: int) -> Candidates:
        table = self.table
        allowed, matches = table.allowed(selection), table.matches(query.terms)
        df = np.bincount(matches.term, minlength=len(query.terms))
        terms = TermStatistics(table.live_passages, table.live_length / max(table.live_passages, 1), df)
        conversations = _conversation_statistics(table, query, allowed, matches)
        vector_sum = table.vectors.total if table.vectors else None
        return Candidates(table, allowed, matches, self.vector_index.nearest, terms, conversations, vector_sum)

    def nearest(self, vector: Floats, selection: Selection, k: int) -> tuple[DrawerTable, Rows]:
        return self.table, self.vector_index.nearest(vector, self.table.allowed(selection), k)

    def by_priority(self, selection: Selection, priority: Priority, outdated: Collection[str]) -> Iterator[Record]:
        table = self.table
        weights = priority.pinned * table.pinned.values + table.importance.values + priority.note * table.is_note.values
        weights[[table.row_of[id] for id in outdated if id in table.row_of]] += priority.outdated
        rows = np.flatnonzero(table.allowed(selection) & (weights > -np.inf))
        times = table.at.values[rows]
        recency = 0.5 ** (np.maximum(selection.clock - times, 0) / priority.half_life)
        scores = weights[rows] + priority.recency * recency
        (best,) = (scores >= scores[top(scores, priority.limit)].min(initial=np.inf)).nonzero()
        order = best[np.lexsort((rows[best], times[best], scores[best]))[::-1]]
        return (table.records[row] for row in rows[order[: priority.limit]].tolist())

    def fullest_rooms(self, selection: Selection, limit: int) -> list[tuple[str, str, int]]:
        table, allowed = self.table, self.table.allowed(selection)
        wings, rooms = list(table.wing.codes), list(table.room.codes)
        pairs = table.wing.values[allowed].astype(np.int64) * len(rooms) + table.room.values[allowed]
        pairs, counts = np.unique(pairs, return_counts=True)
        fullest = [(*divmod(pairs[n], len(rooms)), counts[n]) for n in np.argsort(-counts, kind="stable")[:limit]]
        return [(str(wings[wing]), str(rooms[room]), count) for wing, room, count in fullest]


def _conversation_statistics(table: DrawerTable, query: Query, allowed: Mask, found: Matches) -> ConversationStatistics:
    lengths = table.conversation_length.values
    tf: NDArray[Any] = np.zeros((len(query.terms), len(lengths) + 1))
    if len(lengths):
        conversations = table.conversation.values.take(table.owner.values.take(found.passage))
        cells = found.term * (len(lengths) + 1) + (conversations + 1)
        tf = np.bincount(cells, found.tf, tf.size).reshape(tf.shape)
        tf[:, 0] = 0
    with_speaker = table.conversations_with(query.speakers)
    crowded_out = False
    if query.speakers:
        theirs = allowed & with_speaker.take(table.conversation.values)
        crowded_out = is_crowded_out(int(np.count_nonzero(theirs)), int(np.count_nonzero(allowed)))
    count, df = table.live_conversations, (tf > 0).sum(axis=1)
    return ConversationStatistics(count, lengths.sum() / count, df, tf, lengths, with_speaker, crowded_out)
