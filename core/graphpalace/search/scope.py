"""One collection of one tenant, indexed in memory. It is a cache: the store's changes are all that feed it."""

import sys
from bisect import bisect_left
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from graphpalace.filters import Column
from graphpalace.search.arrays import Coded, Growing, Mask, Rows, ranges
from graphpalace.search.postings import Postings
from graphpalace.search.terms import unpack
from graphpalace.search.vectors import VectorTable
from graphpalace.selection import Selection
from graphpalace.store.rows import Record, Row, Version

T = TypeVar("T")

_NEVER = np.iinfo(np.int64).max
_BYTES_PER_RECORD = 700
_MOST_COLUMNS = 32
_REPEATED_FIELDS = [Record._fields.index(name) for name in ("kind", "wing", "room", "conversation", "role", "speaker")]


class Scope:
    """Arrays with an element for each drawer, or for each passage. A removed drawer stays, marked as not alive."""

    def __init__(self, version: Version) -> None:
        self.version = version
        self.stamp: Hashable | None = None

        self.records: list[Record] = []
        self.row_of: dict[str, int] = {}
        self.seq = Growing(np.int64)
        self.alive = Growing(bool)
        self.embedded = Growing(bool)
        self.at = Growing(np.int64)
        self.expires_at = Growing(np.int64)
        self.wing, self.room, self.conversation, self.speaker = Coded(), Coded(), Coded(), Coded()
        self.before, self.after = Growing(np.int32), Growing(np.int32)
        """The neighbouring messages in the same conversation, or -1."""
        self.first_passage, self.passage_count = Growing(np.int32), Growing(np.int32)

        self.owner = Growing(np.int32)
        self.passages = Growing(np.int32, 3)
        """Each passage's start, end and number of terms."""
        self.postings = Postings()
        self.vectors: VectorTable | None = None

        self.awaiting_vectors = 0
        self._expiring = False
        self._threads: dict[int, list[tuple[int, int]]] = {}
        self._columns: dict[str, Column] = {}
        self._derived: dict[Callable[..., Any], Any] = {}
        self._bytes = 0

    def __len__(self) -> int:
        return len(self.records)

    @property
    def nbytes(self) -> int:
        return 10_000 + self._bytes + (self.vectors.nbytes if self.vectors else 0)

    @property
    def mostly_removed(self) -> bool:
        return len(self.records) > 2 * len(self.row_of) + 256

    def derived(self, compute: Callable[["Scope"], T]) -> T:
        """What a function makes of the scope, kept until the scope changes."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        result: T = self._derived[compute]
        return result

    def add(self, rows: Sequence[Row]) -> None:
        first = len(self.records)
        records = [_sharing_names(row.record) for row in rows]
        self.records += records
        self.row_of.update((record.id, number) for number, record in enumerate(records, first))
        self.seq.extend([record.seq for record in records])
        self.alive.extend(np.ones(len(records), bool))
        self.at.extend([record.happened_at for record in records])
        self.expires_at.extend([_NEVER if record.expires_at is None else record.expires_at for record in records])
        self._expiring |= bool((self.expires_at.values[first:] != _NEVER).any())
        self.wing.add(record.wing for record in records)
        self.room.add(record.room for record in records)
        self.conversation.add(record.conversation for record in records)
        self.speaker.add(record.speaker for record in records)
        self._add_to_threads(first)
        self._add_passages(rows, first)
        self._bytes += sum(len(record.content) + len(record.metadata) + _BYTES_PER_RECORD for record in records)
        self._derived.clear()

    def _add_to_threads(self, first: int) -> None:
        self.before.extend(np.full(len(self) - first, -1))
        self.after.extend(np.full(len(self) - first, -1))
        for row, conversation in enumerate(self.conversation.values[first:].tolist(), first):
            if conversation >= 0:
                thread = self._threads.setdefault(conversation, [])
                link = (self.records[row].ordinal or 0, row)
                place = bisect_left(thread, link)
                thread.insert(place, link)
                self._join(thread, place)
                self._join(thread, place + 1)

    def _join(self, thread: list[tuple[int, int]], place: int) -> None:
        """Make neighbours of the messages on both sides of a gap in a conversation."""
        earlier = thread[place - 1][1] if place else -1
        later = thread[place][1] if place < len(thread) else -1
        if earlier >= 0:
            self.after.values[earlier] = later
        if later >= 0:
            self.before.values[later] = earlier

    def _add_passages(self, rows: Sequence[Row], first: int) -> None:
        tables = [row.entry.passages or b"" for row in rows]
        counts = np.array([len(table) // 12 for table in tables])
        passages = np.frombuffer(b"".join(tables), "<i4").reshape(-1, 3)
        start = len(self.owner)
        self.first_passage.extend(start + np.cumsum(counts) - counts)
        self.passage_count.extend(counts)
        self.owner.extend(np.repeat(np.arange(first, len(self)), counts))
        self.passages.extend(passages)
        terms = unpack(b"".join([row.entry.terms or b"" for row in rows]))
        self.postings.add(terms, np.repeat(np.arange(start, len(self.owner)), passages[:, 2]))
        self._bytes += 5 * len(terms)

        embedded = np.array([row.entry.generation == self.version.generation for row in rows])
        self.embedded.extend(embedded)
        self.awaiting_vectors += int((~embedded).sum())
        current = b"".join([row.entry.vectors or b"" for row, has in zip(rows, embedded, strict=True) if has])
        if current and self.vectors is None:
            self.vectors = VectorTable(len(current) // 2 // int(counts[embedded].sum()))
            self.vectors.extend(np.zeros((start, self.vectors.width), np.float16))
        if self.vectors is not None:
            vectors = np.zeros((len(passages), self.vectors.width), np.float16)
            vectors[np.repeat(embedded, counts)] = np.frombuffer(current, "<f2").reshape(-1, self.vectors.width)
            self.vectors.extend(vectors)

    def remove(self, seqs: Sequence[int]) -> None:
        for seq, row in zip(seqs, self.seq.values.searchsorted(seqs).tolist(), strict=True):
            if row == len(self) or self.records[row].seq != seq:
                continue  # it came and went between two looks
            record = self.records[row]
            self.alive.values[row] = False
            self.awaiting_vectors -= not self.embedded.values[row]
            del self.row_of[record.id]
            if record.ordinal is not None:
                thread = self._threads[int(self.conversation.values[row])]
                place = bisect_left(thread, (record.ordinal, row))
                del thread[place]
                self._join(thread, place)
            self.records[row] = record._replace(content=b"", metadata="{}")
            self._derived.clear()

    def column(self, field: str) -> Column:
        column = self._columns.pop(field, None) or Column(field)
        if len(self._columns) >= _MOST_COLUMNS:
            del self._columns[next(iter(self._columns))]
        self._columns[field] = column
        return column.extend(record.metadata for record in self.records[len(column) :])

    def allowed(self, selection: Selection) -> Mask:
        """The drawers that pass the caller's filters."""
        mask: Mask = self.alive.values.copy()
        for names, name in (
            (self.wing, selection.wing),
            (self.room, selection.room),
            (self.conversation, selection.conversation),
        ):
            if name is not None:
                mask &= names.equals(name)
        if selection.since is not None:
            mask &= self.at.values >= selection.since
        if selection.until is not None:
            mask &= self.at.values < selection.until
        if self._expiring:
            mask &= self.expires_at.values > selection.clock
        if selection.where is not None:
            mask &= selection.where(self)
        return mask

    def passages_of(self, rows: Rows) -> Rows:
        return ranges(self.first_passage.values[rows], self.passage_count.values[rows])


def _sharing_names(record: Record) -> Record:
    """The same record, holding one copy of each name that many records repeat."""
    fields: list[Any] = list(record)
    for place in _REPEATED_FIELDS:
        if fields[place] is not None:
            fields[place] = sys.intern(fields[place])
    return Record._make(fields)
