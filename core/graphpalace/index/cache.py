"""Keep the indexes that are in use up to date, and all of them together within a memory budget."""

import logging
import math
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from weakref import WeakSet, WeakValueDictionary

from graphpalace import waits
from graphpalace.forks import ForkAware
from graphpalace.index import saved
from graphpalace.index.interface import CollectionRef, Index
from graphpalace.index.memory import MemoryIndex
from graphpalace.index.postgres import PostgresIndex
from graphpalace.store.reader import Reader
from graphpalace.store.store import Store

logger = logging.getLogger(__name__)

Key = tuple[str, str]
"""A tenant and a collection."""

_BYTES_PER_INDEX = 16_000


@dataclass
class _Slot:
    lock: threading.RLock = field(default_factory=threading.RLock)
    index: Index | None = None
    stamp: Hashable | None = None
    nbytes: int = 0


class IndexCache(ForkAware):
    """It alone chooses which kind of index a collection has."""

    def __init__(self, store: Store, budget_bytes: int) -> None:
        self._store, self._budget = store, budget_bytes
        self._slots: OrderedDict[Key, _Slot] = OrderedDict()
        self.after_fork_in_child()
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        self._lock = threading.Lock()
        # An index that another thread held may be halfway through a change.
        self._slots = OrderedDict(
            (key, slot) for key, slot in self._slots.items() if slot.index and slot.index.is_idle()
        )
        self.nbytes = sum(slot.nbytes for slot in self._slots.values())
        self._open: WeakSet[Index] = WeakSet(slot.index for slot in self._slots.values() if slot.index)
        self._beyond_budget: WeakValueDictionary[Key, MemoryIndex] = WeakValueDictionary()

    @contextmanager
    def get(self, tenant: str, collection: str) -> Iterator[Index]:
        """The index, locked, with every committed write in it."""
        key = (tenant, collection)
        with self._lock:
            slot = self._slots.get(key) or self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
        with waits.holding(slot.lock, self._store.lock_timeout, self._store.database.held_up):
            index = known = slot.index
            if index is None or slot.stamp is None or slot.stamp != self._store.database.stamp(tenant):
                slot.index = None  # an update that is cut short must not be used
                with self._store.read(tenant) as reader:
                    slot.stamp = self._store.database.stamp(tenant)
                    slot.index = index = self._caught_up(index, reader, CollectionRef(self._store, *key, slot.lock))
                if index is not known:
                    index.save()
            try:
                yield index
            finally:
                self._keep_to_budget(key, slot, index)

    @contextmanager
    def load_all(self, tenant: str, collection: str) -> Iterator[MemoryIndex]:
        """As `get`, with every drawer in memory. One that is too large to cache lasts while some caller holds it."""
        with self.get(tenant, collection) as index:
            if isinstance(index, MemoryIndex):
                yield index
                return
            loaded = self._beyond_budget.pop((tenant, collection), None)
            with index.read() as reader:
                version = reader.version()
                if loaded is None or loaded.lock is not index.lock or not loaded.can_reach(version):
                    loaded = MemoryIndex(index.ref, version, math.inf)
                loaded.catch_up(reader, version)
            self._beyond_budget[tenant, collection] = loaded
            yield loaded

    def close(self) -> None:
        with self._lock:
            indexes, slots = list(self._open), list(self._slots.values())
        for index in indexes:
            index.close()
        for slot in slots:
            if slot.lock.acquire(blocking=False):
                try:
                    if slot.index:
                        slot.index.save()
                finally:
                    slot.lock.release()
        self.forget()

    def forget(self, tenant: str | None = None) -> None:
        """Drop every index from memory, or one tenant's from the disk as well."""
        if tenant is not None:
            saved.discard_tenant(self._store, tenant)
        with self._lock:
            for key in [key for key in self._slots if tenant in (None, key[0])]:
                self.nbytes -= self._slots.pop(key).nbytes

    def _caught_up(self, index: Index | None, reader: Reader, ref: CollectionRef) -> Index:
        version = reader.version()
        if index is None or not index.can_reach(version):
            # A file can only be searched in memory.
            most_bytes = self._budget if self._store.can_search else math.inf
            index = MemoryIndex.from_saved(ref, reader, version) or MemoryIndex(ref, version, most_bytes)
            with self._lock:
                self._open.add(index)
        if not index.catch_up(reader, version):
            # With room to spare, so that a collection near the limit is not loaded again and again.
            index = PostgresIndex(ref, version, fewest_bytes=self._budget / 2)
            index.catch_up(reader, version)
        return index

    def _keep_to_budget(self, key: Key, slot: _Slot, index: Index) -> None:
        """An index that is over the budget on its own keeps what is derived from it, since dropping it cannot help."""
        own = _BYTES_PER_INDEX + index.nbytes
        if own <= self._budget < own + index.derived.nbytes:
            index.derived.shrink_to(self._budget - own)
            logger.info("A tenant's graph or facts must be made again for each call. Raise storage.cache_megabytes.")
        nbytes = own + index.derived.nbytes
        with self._lock:
            if self._slots.get(key) is slot:
                self.nbytes += nbytes - slot.nbytes
                slot.nbytes = nbytes
                self._slots.move_to_end(key)
            while self.nbytes > self._budget and len(self._slots) > 1:
                self.nbytes -= self._slots.popitem(last=False)[1].nbytes
