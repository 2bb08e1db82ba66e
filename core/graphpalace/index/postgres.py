"""What is kept in memory of a collection that is too large to cache: its statistics, names and lessons."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Categorical
from graphpalace.index.table import BYTES_PER_RECORD, BYTES_PER_TERM, Scope
from graphpalace.index.vectors import MOST_IN_FLOAT32
from graphpalace.store.postgres.statistics import CollectionStats, Size
from graphpalace.store.rows import Record, Version
from graphpalace.store.store import Store

# What a removed row had cannot be subtracted, so it stays in the statistics until this share has gone.
_MOST_DRIFT = 0.01
_BYTES_PER_NAME = 200


def bytes_to_cache(size: Size) -> int:
    vectors = size.vector_numbers * (1 if size.passages > MOST_IN_FLOAT32 else 4)
    return size.text_bytes + BYTES_PER_RECORD * size.drawers + BYTES_PER_TERM * size.terms + vectors


class Statistics(NamedTuple):
    size: Size = Size(0, 0, 0, 0, 0)
    conversations: int = 0
    terms_in_conversations: int = 0
    vector_sum: NDArray[np.float64] | float = 0.0
    removed: int = 0


class Outline(Scope):
    """A scope with no rows. It asks the database for what it lacks."""

    def __init__(self, store: Store, tenant: str, collection: str, version: Version, lock: threading.RLock) -> None:
        super().__init__(tenant, collection, version, lock)
        self.store = store
        self.statistics = Statistics()

    @property
    def nbytes(self) -> int:
        return super().nbytes + _BYTES_PER_NAME * (len(self.speaker.codes) + len(self.wing.codes))

    @property
    def empty(self) -> bool:
        return not self.statistics.size.drawers

    def record(self, id: str) -> Record | None:
        with self.store.read(self.tenant) as reader:
            return next(iter(reader.records(self.collection, "id", [id])), None)

    def expired_ids(self, clock: int) -> frozenset[str]:
        with self.store.read(self.tenant) as reader:
            return CollectionStats(reader, self.collection).expired_ids(clock)

    def catch_up(self, stats: CollectionStats) -> None:
        after, old = self.version.seq, self.statistics
        removed = old.removed + stats.count_removed(after)
        if removed > _MOST_DRIFT * old.size.drawers:
            after, old, removed = 0, Statistics(), 0
            self.wing, self.speaker = Categorical(), Categorical()
        for wing, speaker in stats.names(after):
            self.wing.codes.setdefault(wing, len(self.wing.codes))
            if speaker is not None:
                self.speaker.codes.setdefault(speaker, len(self.speaker.codes))
        conversations, terms = stats.conversations(after)
        vector_sum = stats.vector_sum(after, self.version.generation)
        self.statistics = Statistics(
            Size(*map(sum, zip(old.size, stats.size(after), strict=True))),
            old.conversations + conversations,
            old.terms_in_conversations + terms,
            old.vector_sum if vector_sum is None else old.vector_sum + vector_sum,
            removed,
        )
        self.awaiting_vectors = stats.awaits_vectors(self.version.generation)
