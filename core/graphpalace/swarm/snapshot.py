"""A tenant's memories at one moment, laid out in batches: runs of a room's drawers, small enough to inspect at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphpalace.arrays import Floats, Rows, unit
from graphpalace.embedding.encoder import baseline_cosine
from graphpalace.engine import Engine
from graphpalace.model import MEMORIES, Address
from graphpalace.selection import select

_DRAWERS_PER_BATCH = 32


class Batch(NamedTuple):
    address: Address
    rows: Rows
    room: range
    """The numbers of all its room's batches."""


class Snapshot:
    """It holds the index's lock only to copy a list or to fetch one batch, since a row never changes once added."""

    def __init__(self, engine: Engine, tenant: str) -> None:
        with engine.indexes.load_all(tenant, MEMORIES) as index:
            self._index = index
            self.version, self.records = index.version, list(index.table.records)
            live = np.flatnonzero(index.table.allowed(select(engine.now()))).tolist()
            self._vectors = index.table.vectors
        rooms: dict[Address, list[int]] = {}
        for row in sorted(live, key=lambda row: self.records[row].first_seq):
            if (record := self.records[row]).superseded_by is None:
                rooms.setdefault(record.address, []).append(row)
        self.batches: list[Batch] = []
        for address, rows in sorted(rooms.items()):
            runs = np.split(np.array(rows), range(_DRAWERS_PER_BATCH, len(rows), _DRAWERS_PER_BATCH))
            room = range(len(self.batches), len(self.batches) + len(runs))
            self.batches += [Batch(address, run, room) for run in runs]
        self.sizes = np.array([len(batch.rows) for batch in self.batches], int)
        self.centres = np.zeros((len(self.batches), self._vectors.width if self._vectors else 1), np.float32)
        """Each batch's direction, once `find_centres` has run."""
        self._sums = self.centres.copy()
        self._baseline = baseline_cosine(engine.store.embedder()) if self._vectors else 0.0

    def find_centres(self, spend: Callable[[int], None]) -> None:
        for number, batch in enumerate(self.batches):
            spend(len(batch.rows))
            self._sums[number] = self.vectors(number).sum(axis=0)
        self.centres = unit(self._sums)

    def vectors(self, batch: int) -> Floats:
        """A row for each drawer, which is zero if the drawer has no vector yet."""
        rows = self.batches[batch].rows
        if self._vectors is None:
            return np.zeros((len(rows), 1), np.float32)
        with self._index.lock:
            passages = self._vectors.take(self._index.table.passages_of(rows))
            counts = self._index.table.passage_count.values[rows]
        return passages if len(passages) == len(rows) else unit(np.add.reduceat(passages, np.cumsum(counts) - counts))

    def likeness(self, first: Floats, second: Floats) -> Floats:
        """Cosines, moved so that 0 is what the model gives unrelated texts. One threshold then suits any model."""
        return np.asarray((first @ second.T - self._baseline) / (1 - self._baseline), np.float32)

    def room_likeness(self, first: int, second: int) -> float:
        """The same for the rooms of two batches, by their mean vectors."""
        rooms = self.batches[first].room, self.batches[second].room
        means = np.array([self._sums[room].sum(axis=0) / self.sizes[room].sum() for room in rooms])
        products = means @ means.T - self._baseline
        lengths = np.maximum(products.diagonal(), 0.05 * (1 - self._baseline))
        return float(np.clip(products[0, 1] / np.sqrt(lengths.prod()), 0, 1))
