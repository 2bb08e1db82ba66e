"""Keep the scopes that are in use up to date, and all of them together within a memory budget."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from graphpalace.forks import ForkAware
from graphpalace.search.nearest import VectorIndex
from graphpalace.search.scope import Scope
from graphpalace.selection import Selection
from graphpalace.store.redirects import Redirects
from graphpalace.store.store import Store
from graphpalace.store.trails import TrailTables
from graphpalace.trails.lessons import Lessons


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

    @contextmanager
    def current(self, tenant: str, collection: str) -> Iterator[Scope]:
        """The scope with every committed write in it, for this thread alone."""
        key = (tenant, collection)
        with self._lock:
            slot = self._slots.get(key) or self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
        with slot.lock:
            scope, stamp = slot.scope, self._store.database.stamp(tenant)
            if scope is None or stamp is None or stamp != scope.stamp:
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
            if scope is None or scope.version[:2] != version[:2] or scope.version > version or scope.mostly_removed:
                scope = Scope(tenant, collection, version._replace(seq=0), lock)
            if version.seq > scope.version.seq:
                if scope.records:
                    scope.remove(reader.removed(collection, scope.version.seq))
                for rows in reader.written(collection, scope.version.seq, version.seq):
                    scope.add(rows)
                _catch_up_lessons(scope, TrailTables(reader))
                scope.redirects = scope.redirects and Redirects(reader, collection)
        scope.version, scope.stamp = version, stamp
        return scope

    def _account(self, key: tuple[str, str], slot: _Slot, nbytes: int) -> None:
        with self._lock:
            if self._slots.get(key) is slot:
                self._nbytes += nbytes - slot.nbytes
                slot.nbytes = nbytes
                self._slots.move_to_end(key)
            while self._nbytes > self._budget and len(self._slots) > 1:
                self._nbytes -= self._slots.popitem(last=False)[1].nbytes


def _catch_up_lessons(scope: Scope, tables: TrailTables) -> None:
    count, latest = tables.summary(scope.collection)
    if latest > scope.lessons.latest:
        scope.lessons.learn(tables.lessons(scope.collection, after=scope.lessons.latest))
    if count != len(scope.lessons):  # some were removed
        scope.lessons = Lessons(scope.version.generation)
        scope.lessons.learn(tables.lessons(scope.collection, after=0))
