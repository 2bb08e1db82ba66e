"""A palace in a schema of a PostgreSQL database, shared by any number of hosts."""

import math
import os
import socket
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import psycopg
from psycopg.pq import TransactionStatus
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from graphpalace import waits
from graphpalace.config import StorageConfig
from graphpalace.errors import StorageError
from graphpalace.forks import ForkAware
from graphpalace.store.location import Server
from graphpalace.store.postgres import locks, session
from graphpalace.store.postgres.connection import PostgresConnection
from graphpalace.store.postgres.failures import CANNOT_CONNECT, held, out_of_reach, translated
from graphpalace.store.postgres.hnsw_builder import HnswBuilder
from graphpalace.store.postgres.install import install
from graphpalace.store.postgres.purge import rewrite_tables
from graphpalace.store.postgres.session import Deadline, Raw
from graphpalace.store.postgres.url import parse
from graphpalace.store.reader import VERSION

T = TypeVar("T")

_SECONDS_BETWEEN_TRIES = 0.5


class PostgresDatabase(ForkAware):
    cache_folder: Path | None = None

    def __init__(self, server: Server, config: StorageConfig) -> None:
        url = parse(server.url)
        self.location, self._schema, self._config = url.location, url.schema, config
        self._parameters = url.parameters
        self._closed = False
        self._inherited: list[ConnectionPool[Raw]] = []
        self._pool: ConnectionPool[Raw] | None = None
        deadline = Deadline.from_now(config)
        # The pool would go on trying. A first connection of our own tells a wrong password at once.
        with translated(self.location, connecting=True):
            raw = self._connect()
        with translated(self.location), raw:
            vector_schema = install(raw, url, deadline, create=server.create)
        # Unless it is named, the schema of temporary tables comes first, and a pooler's other clients may leave some.
        self._search_path = f'"{self._schema}", {vector_schema}, pg_temp'
        self.hnsw = HnswBuilder(self._connect, config, self.location, self._schema, vector_schema)
        self.after_fork_in_child()
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        if self._pool is not None:
            self._inherited.append(self._pool)  # its sockets are the parent's, so it is neither used nor closed
        self._pool, self._pool_lock, self._thread = None, threading.Lock(), threading.local()
        self._turns: WeakValueDictionary[str | None, threading.Semaphore] = WeakValueDictionary()

    def read(self) -> AbstractContextManager[PostgresConnection]:
        deadline = Deadline.from_now(self._config)
        return self._transaction(lambda raw: self._begin_read(raw, deadline), deadline)

    @contextmanager
    def write(self, tenant: str | None) -> Iterator[PostgresConnection]:
        assert self._current() is None, "a write cannot join another transaction"
        deadline, lock = Deadline.from_now(self._config), locks.for_write(self._schema, tenant)
        with (
            self._turn(tenant, lock, deadline),
            self._transaction(lambda raw: locks.begin_write(raw, lock, self._search_path, deadline), deadline) as own,
        ):
            yield own

    def stamp(self, tenant: str) -> Hashable:
        if connection := self._current():
            return connection.execute(VERSION, [tenant])[0]
        deadline = Deadline.from_now(self._config)

        def version(raw: Raw) -> Hashable:
            if session.is_pooled(raw) or waits.in_turn():  # only a beginning gives up on a server that has stopped
                self._begin_read(raw, deadline)
            return PostgresConnection(raw, self._schema).execute(VERSION, [tenant])[0]

        with self._borrowed(version, deadline) as (_, stamp):
            return stamp

    def held_up(self) -> None:
        """Reads wait for no writer."""

    def purge(self) -> None:
        deadline = Deadline.from_now(self._config)
        with self._borrowed(lambda raw: self._begin_read(raw, deadline), deadline) as (raw, _):
            rewrite_tables(PostgresConnection(raw, self._schema), self.location, self._search_path, deadline)

    def close(self) -> None:
        with self._pool_lock:
            self._closed = True
        if self._pool is not None:
            self._pool.close()

    def _begin_read(self, raw: Raw, deadline: Deadline) -> None:
        session.ask(raw, f"{session.READ}; {session.settings(self._search_path, deadline.seconds_left())}", deadline)

    @contextmanager
    def _turn(self, tenant: str | None, lock: locks.Lock, deadline: Deadline) -> Iterator[None]:
        """Threads queue here for a tenant, since waiting in the database would hold connections that others need."""
        with self._pool_lock:
            turn = self._turns.setdefault(tenant, threading.Semaphore())
        with waits.counted():
            if not turn.acquire(timeout=deadline.seconds_left()):
                raise held(self.location, self._holder(lock, deadline))
        try:
            yield
        finally:
            turn.release()

    def _holder(self, lock: locks.Lock, passed: Deadline) -> str:
        """The thread whose turn it is may itself be waiting, so the server is asked, but only briefly."""
        brief = replace(passed, for_server=passed.for_locks)
        try:
            with self._borrowed(lambda raw: locks.holder(raw, lock.rivals, brief), brief) as (_, holder):
                return holder
        except StorageError:
            return "another thread of this process"

    def _current(self) -> PostgresConnection | None:
        return getattr(self._thread, "connection", None)

    @contextmanager
    def _transaction(self, begin: Callable[[Raw], None], deadline: Deadline) -> Iterator[PostgresConnection]:
        """A read inside another transaction joins it. Taking a second connection could exhaust the pool."""
        if joined := self._current():
            yield joined
            return
        with self._borrowed(begin, deadline) as (raw, _):
            self._thread.connection = connection = PostgresConnection(raw, self._schema)
            try:
                yield connection
            except ValueError:
                if not raw.broken:
                    raise
                # psycopg trips over a COPY that ends in two errors, the server's and a pooler's.
                raise psycopg.OperationalError("the connection was lost") from None
            finally:
                self._thread.connection = None
            if raw.pgconn.transaction_status != TransactionStatus.INTRANS:
                raise StorageError(f"A transaction at {self.location} failed, and nothing of it was stored. Try again.")
            raw.commit()

    @contextmanager
    def _borrowed(self, first: Callable[[Raw], T], deadline: Deadline) -> Iterator[tuple[Raw, T]]:
        """A connection on which `first` has worked. That changes nothing, so after a restart it is tried again."""
        with translated(self.location):
            while True:
                pool = self._open_pool()
                with waits.counted():
                    raw = self._take(pool, deadline)
                try:
                    try:
                        with waits.counted():
                            result = first(raw)
                    except psycopg.OperationalError:
                        if raw.broken and time.monotonic() < deadline.for_server:
                            self._reachable = False
                            continue
                        raise
                    yield raw, result
                    return
                except psycopg.errors.LockNotAvailable:
                    raw.rollback()
                    raise locks.HeldError(locks.holder(raw, locks.on_tables(self._schema), deadline)) from None
                finally:
                    with suppress(psycopg.Error):
                        raw.rollback()
                    pool.putconn(raw)

    def _take(self, pool: ConnectionPool[Raw], deadline: Deadline) -> Raw:
        """A full pool is only busy, which is worth as long a wait as a lock."""
        while True:
            try:
                return pool.getconn(_SECONDS_BETWEEN_TRIES)
            except PoolTimeout:
                busy = pool.get_stats()["pool_size"] >= pool.max_size > 0 and self._reachable
                if time.monotonic() > (deadline.for_locks if busy else deadline.for_server):
                    cause = "all its connections stayed busy" if busy else "its server does not answer"
                    fix = "Raise pool_size." if busy else CANNOT_CONNECT
                    raise out_of_reach(self.location, cause, fix) from None

    def _open_pool(self) -> ConnectionPool[Raw]:
        with self._pool_lock:
            if self._closed:
                raise PoolClosed
            if self._pool is None:
                self._reachable = False
                self._pool = ConnectionPool(
                    kwargs=self._options(),
                    min_size=0,
                    max_size=self._config.pool_size,
                    configure=self._configure,
                    num_workers=1,
                    # Giving up soon lets the next caller try at once, where a pool would back off for minutes.
                    reconnect_timeout=_SECONDS_BETWEEN_TRIES,
                    reconnect_failed=lambda pool: setattr(self, "_reachable", False),
                    name="graphpalace",
                    open=True,
                )
            return self._pool

    def _connect(self) -> Raw:
        return psycopg.connect(**self._options(), prepare_threshold=None)

    def _options(self) -> dict[str, Any]:
        return {
            # Those who wait for this process name it so. Behind a pooler, the server knows nothing else of it.
            "fallback_application_name": f"graphpalace pid {os.getpid()} on {socket.gethostname()}",
            "connect_timeout": math.ceil(self._config.connect_timeout_seconds),
            "keepalives_idle": 30,
            "tcp_user_timeout": 60_000,
            **self._parameters,
            "client_encoding": "UTF8",
            "autocommit": True,
        }

    def _configure(self, raw: Raw) -> None:
        session.set_up(raw, self._search_path, Deadline.from_now(self._config))
        self._reachable = True
