"""The index that holds a whole collection in memory."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Floats, Mask, Rows
from graphpalace.index.candidates import Candidates, ConversationStatistics, TermStatistics, is_crowded_out
from graphpalace.index.interface import CollectionRef, Index, Summary
from graphpalace.index.nearest import VectorIndex
from graphpalace.index.postings import Matches
from graphpalace.index.table import DrawerTable, estimated_bytes
from graphpalace.model import DEFAULT_IMPORTANCE
from graphpalace.selection import Priority, Selection
from graphpalace.store.postgres.statistics import CollectionStats
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record, Version
from graphpalace.text.query import Query


class MemoryIndex(Index):
    def __init__(self, ref: CollectionRef, version: Version, most_bytes: float) -> None:
        super().__init__(ref, version)
        self.table = DrawerTable(version.generation, self.derived)
        self.vector_index = VectorIndex(self, self.table)
        self._most_bytes = most_bytes

    @property
    def nbytes(self) -> int:
        return self.table.nbytes + self.vector_index.nbytes + self.feedback.nbytes

    def can_reach(self, version: Version) -> bool:
        mostly_removed = len(self.table) > 2 * len(self.table.row_of) + 256
        return super().can_reach(version) and not mostly_removed

    def _take_changes(self, reader: Reader, version: Version) -> bool:
        table = self.table
        if table.records:
            table.remove(reader.removed(self.collection, self.version.seq))
        elif self._is_too_large_to_load(reader):
            return False
        for rows in reader.written(self.collection, self.version.seq, version.seq):
            table.add(rows)
            if table.nbytes > self._most_bytes:
                return False
        wings = len(table.wing.codes)
        self.summary = Summary(table.empty, bool(table.vectors), table.awaiting_vectors > 0, wings, table.speakers())
        return True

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
        self.vector_index.complete()

    def records(self, ids: Sequence[str]) -> list[Record]:
        return [self.table.records[self.table.row_of[id]] for id in ids if id in self.table.row_of]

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
        return frozenset(self.table.records[row].id for row in rows)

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
        weights = self.derived.get((self.version, priority), _weights, table.records, priority).copy()
        weights[[table.row_of[id] for id in outdated if id in table.row_of]] += priority.outdated
        rows = np.flatnonzero(table.allowed(selection) & (weights > -np.inf))
        times = table.at.values[rows]
        recency = 0.5 ** (np.maximum(selection.clock - times, 0) / priority.half_life)
        order = np.lexsort((rows, times, weights[rows] + priority.recency * recency))[::-1]
        return (table.records[row] for row in rows[order[: priority.limit]])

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


def _weights(records: list[Record], priority: Priority) -> NDArray[np.float64]:
    def weight(record: Record) -> float:
        if record.kind not in ("note", "message") or record.superseded_by:
            return -np.inf
        if record.role not in (None, "user") and not record.pinned and record.importance <= DEFAULT_IMPORTANCE:
            return -np.inf
        return priority.pinned * record.pinned + record.importance + priority.note * (record.kind == "note")

    return np.array(list(map(weight, records)), float)
