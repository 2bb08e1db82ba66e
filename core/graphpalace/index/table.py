"""Drawers and their passages in arrays, with an inverted index and the vectors."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Categorical, GrowableArray, Mask, Rows, ranges
from graphpalace.filters import Column
from graphpalace.index import traits
from graphpalace.index.derived import Derived
from graphpalace.index.entries import PASSAGE
from graphpalace.index.postings import Matches, Postings
from graphpalace.index.records import BYTES_PER_RECORD, LiveRows, Records
from graphpalace.index.vectors import MOST_IN_FLOAT32, VectorTable
from graphpalace.model import DEFAULT_IMPORTANCE
from graphpalace.selection import Selection
from graphpalace.store.digest import MODULUS, Digest
from graphpalace.store.postgres.statistics import Totals
from graphpalace.store.rows import Record, Row
from graphpalace.text.terms import Terms, unpack

_NEVER = np.iinfo(np.int64).max
_BYTES_PER_ROW, _BYTES_PER_TERM = 120, 5
_TOTALS = ("live_drawers", "live_passages", "live_length", "live_conversations", "awaiting_vectors", "_expiring")


def estimated_bytes(totals: Totals) -> int:
    """What a table of a whole collection would take."""
    vectors = totals.vector_numbers * (1 if totals.passages > MOST_IN_FLOAT32 else 4)
    drawers = (BYTES_PER_RECORD + _BYTES_PER_ROW) * totals.drawers
    return totals.text_bytes + drawers + _BYTES_PER_TERM * totals.terms + vectors


class DrawerTable:
    """Arrays with an element for each drawer, or for each passage. A removed drawer stays, marked as not alive."""

    def __init__(self, generation: int, derived: Derived) -> None:
        """Only the vectors of that generation of the embedder count."""
        self._generation = generation
        self._derived = derived

        self.records = Records()
        self.seq = GrowableArray(np.int64)
        self.alive = GrowableArray(bool)
        self.row_of = LiveRows(self.records, self.alive)
        self.embedded = GrowableArray(bool)
        self.by_model = GrowableArray(bool)
        self.at = GrowableArray(np.int64)
        self.expires_at = GrowableArray(np.int64)
        self.wing = Categorical()
        self.room = Categorical()
        self.conversation = Categorical()
        self.speaker = Categorical()
        self.role = Categorical()
        self.first_passage = GrowableArray(np.int32)
        self.passage_count = GrowableArray(np.int32)
        self.pinned = GrowableArray(bool)
        self.is_note = GrowableArray(bool)
        self.importance = GrowableArray(np.float64)
        """Minus infinity for a drawer that is never listed by priority."""
        self._ordinal = GrowableArray(np.int32)
        self._updated_at = GrowableArray(np.int64)

        self.owner = GrowableArray(np.int32)
        """The row of each passage's drawer."""
        self.spans = GrowableArray(np.int32, 2)
        self.length = GrowableArray(np.float32)
        self.asks = GrowableArray(bool)
        self.substance = GrowableArray(np.float32)
        self.before = GrowableArray(np.int32)
        self.after = GrowableArray(np.int32)
        """The neighbouring passages in the same conversation. A passage with none there is its own neighbour."""
        self.vectors: VectorTable | None = None
        self._postings = Postings()

        self.live_drawers = 0
        self.live_passages = 0
        self.live_length = 0.0
        self.live_conversations = 1
        self.conversation_length = GrowableArray(np.float32)
        self.awaiting_vectors = 0
        self._expiring = False

    def __len__(self) -> int:
        return len(self.seq)

    @property
    def nbytes(self) -> int:
        vectors = self.vectors.nbytes if self.vectors else 0
        return _BYTES_PER_ROW * len(self) + self.records.nbytes + self._postings.nbytes + vectors

    @property
    def empty(self) -> bool:
        return not self.live_drawers

    def state(self) -> dict[str, Any]:
        """All that it holds, as arrays and plain values."""
        own = vars(self).items()
        return {
            "columns": {name: column.values for name, column in own if isinstance(column, GrowableArray)},
            "names": {name: list(column.codes) for name, column in own if isinstance(column, Categorical)},
            "totals": {name: getattr(self, name) for name in _TOTALS},
            "records": self.records.state(),
            "postings": self._postings.state(),
            "vectors": None if self.vectors is None else self.vectors.state(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        """Fill an empty table from a saved state."""
        for name, column in state["columns"].items():
            getattr(self, name).take_over(column)
        for name, names in state["names"].items():
            getattr(self, name).codes = dict(zip(names, range(len(names)), strict=True))
        vars(self).update(state["totals"])
        self.records.restore(state["records"])
        self._postings.restore(state["postings"])
        self.vectors = state["vectors"] and VectorTable.restored(state["vectors"])

    def digest(self) -> Digest:
        """What the store's `digest` gives for the same drawers."""
        alive = self.alive.values
        times = np.abs(self._updated_at.values[alive]) % MODULUS
        wings, rooms = (
            Counter[object](dict(zip(names.codes, np.bincount(names.values[alive]).tolist(), strict=False)))
            for names in (self.wing, self.room)
        )
        return int(self.seq.values[alive].sum()), int(times.sum()), wings, rooms

    def matches(self, terms: Terms) -> Matches:
        """Where the terms are, in the drawers that are alive."""
        matches = self._postings.find(terms)
        if self.live_drawers == len(self):
            return matches
        live = self.alive.values.take(self.owner.values.take(matches.passage))
        return Matches(*(column[live] for column in matches))

    def add(self, rows: Sequence[Row]) -> None:
        first = len(self)
        records = [row.record for row in rows]
        field = dict(zip(Record._fields, zip(*records, strict=True), strict=True))
        self.records.extend(records)
        self.live_drawers += len(records)
        self.seq.extend(field["seq"])
        self.alive.extend(np.ones(len(records), bool))
        self.at.extend(field["happened_at"])
        self.expires_at.extend([_NEVER if time is None else time for time in field["expires_at"]])
        self._expiring |= bool((self.expires_at.values[first:] != _NEVER).any())
        self._ordinal.extend([ordinal or 0 for ordinal in field["ordinal"]])
        self._updated_at.extend(field["updated_at"])
        self.pinned.extend(field["pinned"])
        self.is_note.extend([kind == "note" for kind in field["kind"]])
        self.importance.extend([record.importance if _has_priority(record) else -np.inf for record in records])
        for name in ("wing", "room", "conversation", "speaker", "role"):
            getattr(self, name).add(field[name])
        self.by_model.extend(list(map(traits.by_a_model, records)))
        self._add_passages(rows, first)
        self._add_vectors(rows, first)
        self._link(self.conversation.values[first:])

    def _add_passages(self, rows: Sequence[Row], first: int) -> None:
        tables = [row.entry.passages or b"" for row in rows]
        counts = np.array([len(table) // PASSAGE.itemsize for table in tables])
        table = np.frombuffer(b"".join(tables), PASSAGE)
        numbers = np.arange(len(self.owner), len(self.owner) + len(table))
        owners = np.repeat(np.arange(len(rows)), counts)
        self.first_passage.extend(len(self.owner) + np.cumsum(counts) - counts)
        self.passage_count.extend(counts)
        self.owner.extend(first + owners)
        self.spans.extend(table["span"])
        self.length.extend(table["length"])
        self.asks.extend(traits.asks(table["traits"]))
        lone = self.conversation.values[first + owners] < 0
        self.substance.extend(traits.substance(table["traits"], lone, self.by_model.values[first + owners]))
        self.before.extend(numbers)
        self.after.extend(numbers)
        terms = unpack(b"".join([row.entry.terms or b"" for row in rows]))
        self._postings.add(terms, np.repeat(numbers, table["length"]))
        self.live_passages += len(table)
        self.live_length += len(terms)

    def _add_vectors(self, rows: Sequence[Row], first: int) -> None:
        embedded = np.array([row.entry.generation == self._generation for row in rows])
        self.embedded.extend(embedded)
        self.awaiting_vectors += int((~embedded).sum())
        present = np.repeat(embedded, self.passage_count.values[first:])
        data = b"".join([row.entry.vectors or b"" for row, has in zip(rows, embedded, strict=True) if has])
        if data and self.vectors is None:
            self.vectors = VectorTable(len(data) // 2 // int(present.sum()))
            self.vectors.extend(np.zeros((self.first_passage.values[first], self.vectors.width), np.float32))
        if self.vectors is not None:
            vectors = np.zeros((len(present), self.vectors.width), np.float32)
            stored = np.frombuffer(data, "<f2").reshape(-1, self.vectors.width)
            vectors[slice(None) if embedded.all() else present] = stored
            self.vectors.extend(vectors)

    def _link(self, conversations: NDArray[np.int32]) -> None:
        """Work out the neighbours and the length of some conversations again."""
        self.conversation_length.extend(np.zeros(len(self.conversation.codes) - len(self.conversation_length)))
        changed = np.zeros(len(self.conversation_length) + 1, bool)
        changed[conversations[conversations >= 0]] = True
        if not changed.any():
            return
        (rows,) = (changed.take(self.conversation.values) & self.alive.values).nonzero()
        passages = self.passages_of(rows[np.lexsort((self._ordinal.values[rows], self.conversation.values[rows]))])
        within = self.conversation.values[self.owner.values[passages]]
        goes_on = within[1:] == within[:-1]
        self.before.values[passages] = self.after.values[passages] = passages
        self.before.values[passages[1:][goes_on]] = passages[:-1][goes_on]
        self.after.values[passages[:-1][goes_on]] = passages[1:][goes_on]
        self.conversation_length.values[changed[:-1]] = 0
        np.add.at(self.conversation_length.values, within, self.length.values[passages])
        self.live_conversations = max(int(np.count_nonzero(self.conversation_length.values)), 1)

    def remove(self, seqs: Sequence[int]) -> None:
        if not seqs:
            return
        rows = self.rows_with(np.array(seqs, np.int64))
        rows = rows[rows >= 0]  # the others came and went between two looks
        passages = self.passages_of(rows)
        self.alive.values[rows] = False
        self.awaiting_vectors -= int((~self.embedded.values[rows]).sum())
        self.live_drawers -= len(rows)
        self.live_passages -= len(passages)
        self.live_length -= float(self.length.values[passages].sum())
        if self.vectors is not None:
            self.vectors.discount(passages)
        self._link(self.conversation.values[rows])

    def rows_with(self, seqs: NDArray[np.int64]) -> Rows:
        """The row that each change wrote, or -1."""
        rows = np.minimum(self.seq.values.searchsorted(seqs), len(self) - 1)
        return np.where(self.seq.values[rows] == seqs, rows, -1)

    def column(self, field: str) -> Column:
        column = self._derived.named(("column", field), None, lambda: Column(field))
        return column.extend(self.records[row].metadata for row in range(len(column), len(self)))

    def allowed(self, selection: Selection) -> Mask:
        """The drawers that pass the caller's filters."""
        mask: Mask = self.alive.values.copy()
        for names, name in ((self.wing, selection.wing), (self.conversation, selection.conversation)):
            if name is not None:
                mask &= names.equals(name)
        if selection.room is not None:
            in_room = self.room.equals(selection.room)
            for wing, room in selection.also:
                in_room = in_room | self.wing.equals(wing) & self.room.equals(room)
            mask &= in_room
        if selection.speaker is not None:
            by_role = (self.speaker.values < 0) & self.role.equals(selection.speaker)
            mask &= self.speaker.equals(selection.speaker) | by_role
        if selection.since is not None:
            mask &= self.at.values >= selection.since
        if selection.until is not None:
            mask &= self.at.values < selection.until
        if self._expiring:
            mask &= self.expires_at.values > selection.clock
        if selection.where is not None:
            mask &= selection.where(self)
        return mask

    def speakers(self) -> tuple[str, ...]:
        """Those of whom something is still stored."""
        if not self.speaker.codes or self.live_drawers == len(self):
            return tuple(map(str, self.speaker.codes))
        present = np.zeros(len(self.speaker.codes) + 1, bool)  # the last is for no speaker
        present[self.speaker.values[self.alive.values]] = True
        return tuple(str(name) for name, code in self.speaker.codes.items() if present[code])

    def conversations_with(self, speakers: Sequence[str]) -> Mask:
        """Whether one of them has spoken in each conversation. The last element, for no conversation, is False."""
        spoken_in = np.zeros(len(self.conversation_length) + 1, bool)
        for speaker in speakers:
            spoken_in[self.conversation.values[self.speaker.equals(speaker) & self.alive.values]] = True
        return spoken_in

    def passages_of(self, rows: Rows) -> Rows:
        return ranges(self.first_passage.values[rows], self.passage_count.values[rows])


def _has_priority(record: Record) -> bool:
    if record.kind not in ("note", "message") or record.superseded_by:
        return False
    return record.role in (None, "user") or record.pinned or record.importance > DEFAULT_IMPORTANCE
