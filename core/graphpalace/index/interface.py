"""What every index of a collection can do, wherever it keeps the drawers."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from graphpalace.arrays import Floats, Rows
from graphpalace.index.candidates import Candidates
from graphpalace.index.derived import Derived
from graphpalace.index.feedback import FeedbackIndex
from graphpalace.index.table import DrawerTable
from graphpalace.selection import Priority, Selection
from graphpalace.store import conversations
from graphpalace.store.reader import Reader
from graphpalace.store.redirects import Redirects
from graphpalace.store.rows import Record, Version
from graphpalace.store.store import Store
from graphpalace.store.trails import TrailTables
from graphpalace.text.query import Query


class CollectionRef(NamedTuple):
    """A collection, and the lock that its indexes share."""

    store: Store
    tenant: str
    collection: str
    lock: threading.RLock


class Summary(NamedTuple):
    empty: bool = True
    has_vectors: bool = False
    awaits_vectors: bool = False
    wings: int = 0
    speakers: tuple[str, ...] = ()


class Index(ABC):
    """One collection of one tenant. It is a cache, fed only by the store's changes, and used under its `lock`.

    `candidates` and `nearest` may let go of the lock while they wait for the database.
    """

    def __init__(self, ref: CollectionRef, version: Version) -> None:
        self.ref = ref
        self.store, self.tenant, self.collection, self.lock = ref
        self.version = version._replace(seq=0)
        self.summary = Summary()
        self.feedback = FeedbackIndex(version.generation)
        self.derived = Derived()
        self._redirects: Redirects | None = None

    def read(self) -> AbstractContextManager[Reader]:
        return self.store.read(self.tenant)

    def can_reach(self, version: Version) -> bool:
        """Whether it should catch up with that version, rather than be built anew."""
        return self.version.lineage == version.lineage and 0 < self.version.seq <= version.seq

    def catch_up(self, reader: Reader, version: Version) -> bool:
        """Take in the changes up to that version. False means that it grew too large, and is of no more use."""
        if version.seq > self.version.seq and not self._take_changes(reader, version):
            return False
        self.version = version
        return True

    def _take_feedback_and_redirects(self, reader: Reader) -> None:
        self.feedback = self.feedback.caught_up(TrailTables(reader), self.collection)
        self._redirects = self._redirects and Redirects(reader, self.collection)

    def follow_redirects(self, selection: Selection) -> Selection:
        """The selection, with its room as it is now called. The redirects are read when one is first named."""
        if selection.room is not None and self._redirects is None:
            with self.read() as reader:
                self._redirects = Redirects(reader, self.collection)
        return self._redirects.follow(selection) if self._redirects else selection

    def records(self, ids: Sequence[str]) -> list[Record]:
        with self.read() as reader:
            by_id = {record.id: record for record in reader.records(self.collection, "id", ids)}
        return [by_id[id] for id in ids if id in by_id]

    def messages_at(self, selection: Selection, positions: Collection[tuple[str | None, int | None]]) -> list[Record]:
        """The messages at some positions of some conversations."""
        with self.read() as reader:
            return conversations.at(reader, selection, positions)

    def is_idle(self) -> bool:
        """Whether no other thread holds any of it."""
        if is_free := self.lock.acquire(blocking=False):
            self.lock.release()
        return is_free

    def close(self) -> None:  # noqa: B027
        """Stop any work in the background."""

    def save(self) -> None:  # noqa: B027
        """Save what it holds, if that would spare the next process much. The caller must be in no transaction."""

    def complete(self) -> None:  # noqa: B027
        """Build and save now whatever it would build in the background. The caller must not hold the lock."""

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """Its estimated size, without what is derived from it."""

    @abstractmethod
    def _take_changes(self, reader: Reader, version: Version) -> bool:
        """This also sets `summary`."""

    @abstractmethod
    def table_with(self, ids: Sequence[str]) -> DrawerTable:
        """A table that has at least those of these drawers that are searchable."""

    @abstractmethod
    def expired_ids(self, clock: int) -> frozenset[str]: ...

    @abstractmethod
    def candidates(self, query: Query, selection: Selection, k: int) -> Candidates: ...

    @abstractmethod
    def nearest(self, vector: Floats, selection: Selection, k: int) -> tuple[DrawerTable, Rows]:
        """A table, and those of its passages that are nearest to the vector, from `k` drawers or more."""

    @abstractmethod
    def by_priority(self, selection: Selection, priority: Priority, outdated: Collection[str]) -> Iterator[Record]:
        """The notes, the user's messages and whatever is marked as important, highest first."""

    @abstractmethod
    def fullest_rooms(self, selection: Selection, limit: int) -> list[tuple[str, str, int]]:
        """Wings and rooms, each with its number of drawers."""
