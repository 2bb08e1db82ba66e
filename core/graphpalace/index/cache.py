"""Keep the scopes that are in use up to date, and all of them together within a memory budget."""

import math
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary, WeakValueDictionary

from graphpalace.forks import ForkAware
from graphpalace.index.feedback import FeedbackIndex
from graphpalace.index.nearest import VectorIndex
from graphpalace.index.postgres import Outline, bytes_to_cache
from graphpalace.index.table import Scope
from graphpalace.selection import Selection
from graphpalace.store.postgres.statistics import CollectionStats
from graphpalace.store.reader import Reader
from graphpalace.store.redirects import Redirects
from graphpalace.store.rows import Version
from graphpalace.store.store import Store
from graphpalace.store.trails import TrailTables


@dataclass
class _Slot:
    lock: threading.RLock = field(default_factory=threading.RLock)
    scope: Scope | None = None
    nbytes: int = 0


class Scopes(ForkAware):
    def __init__(self, store: Store, budget_bytes: int) -> None:
        self._store, self._budget = store, budget_bytes
        self.after_fork_in_child()
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        # Another thread may have been halfway through changing a scope.
        self._lock = threading.Lock()
        self._slots: OrderedDict[tuple[str, str], _Slot] = OrderedDict()
        self._nbytes = 0
        self._indexes: WeakKeyDictionary[Scope, VectorIndex] = WeakKeyDictionary()
        self._lent: WeakValueDictionary[tuple[str, str], Scope] = WeakValueDictionary()
        """Scopes beyond the budget, for as long as some caller holds them."""

    @contextmanager
    def current(self, tenant: str, collection: str) -> Iterator[Scope]:
        """The scope with every committed write in it, for this thread alone, however large it is."""
        with self.cached(tenant, collection) as scope:
            if not isinstance(scope, Outline):
                yield scope
                return
            lent = self._lent.pop((tenant, collection), None)
            with self._store.read(tenant) as reader:
                version = reader.version()
                if lent is None or lent.lock is not scope.lock or not _can_reach(lent, version):
                    lent = Scope(tenant, collection, version._replace(seq=0), scope.lock)
                _catch_up(lent, reader, version)
            self._lent[tenant, collection] = lent
            yield lent

    @contextmanager
    def cached(self, tenant: str, collection: str) -> Iterator[Scope]:
        """As `current`, but of a collection that is too large to cache, only its `Outline`."""
        key = (tenant, collection)
        with self._lock:
            slot = self._slots.get(key) or self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
        with slot.lock:
            scope = slot.scope
            if scope is None or scope.stamp is None or scope.stamp != self._store.database.stamp(tenant):
                slot.scope = None  # an update that is cut short must not be used
                slot.scope = scope = self._caught_up(scope, tenant, collection, slot.lock)
                self._account(key, slot, scope.nbytes + self.vector_index(scope).nbytes)
            yield scope

    def followed(self, scope: Scope, selection: Selection) -> Selection:
        """The selection, with its room as it is now called."""
        if selection.room is not None and scope.redirects is None:
            with self._store.read(scope.tenant) as reader:
                scope.redirects = Redirects(reader, scope.collection)
        return scope.redirects.follow(selection) if scope.redirects else selection

    def vector_index(self, scope: Scope) -> VectorIndex:
        with self._lock:
            if scope not in self._indexes:
                self._indexes[scope] = VectorIndex(scope, self._store)
            return self._indexes[scope]

    def close(self) -> None:
        with self._lock:
            indexes = list(self._indexes.values())
        for index in indexes:
            index.stop()
        self.forget()

    def forget(self, tenant: str | None = None) -> None:
        with self._lock:
            for key in [key for key in self._slots if tenant in (None, key[0])]:
                self._nbytes -= self._slots.pop(key).nbytes

    def _caught_up(self, scope: Scope | None, tenant: str, collection: str, lock: threading.RLock) -> Scope:
        with self._store.read(tenant) as reader:
            stamp, version = self._store.database.stamp(tenant), reader.version()
            start, limit = version._replace(seq=0), self._budget if self._store.can_search else math.inf
            if scope is None or not _can_reach(scope, version) or self._fits_again(scope):
                scope = Scope(tenant, collection, start, lock)
            if self._too_large_to_load(scope, reader, version) or not _catch_up(scope, reader, version, limit):
                scope = Outline(self._store, tenant, collection, start, lock)
                _catch_up(scope, reader, version)
        scope.stamp = stamp
        return scope

    def _too_large_to_load(self, scope: Scope, reader: Reader, version: Version) -> bool:
        if not self._store.can_search or scope.version.seq or not version.seq:
            return False
        return not self._budget or bytes_to_cache(CollectionStats(reader, scope.collection).size()) > self._budget

    def _fits_again(self, scope: Scope) -> bool:
        """With room to spare, so that a collection near the limit is not loaded again and again."""
        return isinstance(scope, Outline) and 2 * (bytes_to_cache(scope.statistics.size) + scope.nbytes) < self._budget

    def _account(self, key: tuple[str, str], slot: _Slot, nbytes: int) -> None:
        with self._lock:
            if self._slots.get(key) is slot:
                self._nbytes += nbytes - slot.nbytes
                slot.nbytes = nbytes
                self._slots.move_to_end(key)
            while self._nbytes > self._budget and len(self._slots) > 1:
                self._nbytes -= self._slots.popitem(last=False)[1].nbytes


def _can_reach(scope: Scope, version: Version) -> bool:
    return scope.version[:2] == version[:2] and scope.version <= version and not scope.mostly_removed


def _catch_up(scope: Scope, reader: Reader, version: Version, most_bytes: float = math.inf) -> bool:
    """Say whether it got there. A scope that outgrows `most_bytes` on the way is of no more use."""
    if version.seq > scope.version.seq:
        if isinstance(scope, Outline):
            scope.catch_up(CollectionStats(reader, scope.collection))
        else:
            if scope.records:
                scope.remove(reader.removed(scope.collection, scope.version.seq))
            for rows in reader.written(scope.collection, scope.version.seq, version.seq):
                scope.add(rows)
                if scope.nbytes > most_bytes:
                    return False
        _catch_up_lessons(scope, TrailTables(reader))
        scope.redirects = scope.redirects and Redirects(reader, scope.collection)
    scope.version = version
    return True


def _catch_up_lessons(scope: Scope, tables: TrailTables) -> None:
    count, latest = tables.summary(scope.collection)
    if latest > scope.feedback.latest:
        scope.feedback.learn(tables.feedback(scope.collection, after=scope.feedback.latest))
    if count != len(scope.feedback):  # some were removed
        scope.feedback = FeedbackIndex(scope.version.generation)
        scope.feedback.learn(tables.feedback(scope.collection, after=0))
