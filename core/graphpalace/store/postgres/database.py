"""A palace in a schema of a PostgreSQL database, shared by any number of hosts.

A tenant's writes take turns on an advisory lock, which is held until the commit. So they commit in the order of their
change numbers, and a reader that has seen one number has seen all before it.
"""

import hashlib
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import psycopg
from psycopg.pq import TransactionStatus
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from graphpalace.config import StorageConfig
from graphpalace.errors import StorageError
from graphpalace.forks import ForkAware
from graphpalace.store.location import Server, no_palace
from graphpalace.store.migrations import SETTINGS_TABLE
from graphpalace.store.postgres.connection import PostgresConnection
from graphpalace.store.postgres.purge import rewrite_tables
from graphpalace.store.postgres.url import parse
from graphpalace.store.reader import VERSION

T = TypeVar("T")
Raw = psycopg.Connection[tuple[Any, ...]]

_OLDEST_PGVECTOR = (0, 8)
_SECONDS_BETWEEN_TRIES = 0.5
_LONGEST_LOCK_WAIT = 2**31 - 1
_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# Each statement then sees what was committed while the lock was awaited.
_WRITE = "BEGIN ISOLATION LEVEL READ COMMITTED"
_ADVICE: dict[type[Exception], str] = {
    psycopg.errors.LockNotAvailable: "Another process has held it for too long. Raise lock_timeout_seconds.",
    psycopg.errors.InsufficientPrivilege: "Grant the role that right, or have the owner open the palace once.",
    psycopg.errors.DiskFull: "Make room on the server's disk.",
}
_USUAL_ADVICE = "Check that the server is up, has room, and accepts the URL's user and password."


class PostgresDatabase(ForkAware):
    cache_folder: Path | None = None

    def __init__(self, server: Server, config: StorageConfig) -> None:
        url = parse(server.url)
        self.location, self._schema, self._config = url.location, url.schema, config
        self._options: dict[str, Any] = {
            "fallback_application_name": "graphpalace",
            "connect_timeout": math.ceil(config.connect_timeout_seconds),
            "keepalives_idle": 30,
            "tcp_user_timeout": 60_000,
            **url.parameters,
            "client_encoding": "UTF8",
            "autocommit": True,
        }
        self._closed = False
        self._inherited: list[ConnectionPool[Raw]] = []
        self._pool: ConnectionPool[Raw] | None = None
        # The pool would go on trying. A first connection of our own tells a wrong password at once.
        with self._translating_errors(), psycopg.connect(**self._options) as raw:
            self._vector_schema = self._prepare(raw, create=server.create)
        self.after_fork_in_child()
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        if self._pool is not None:
            self._inherited.append(self._pool)  # its sockets are the parent's, so it is neither used nor closed
        self._pool, self._pool_lock, self._thread = None, threading.Lock(), threading.local()
        self._turns: WeakValueDictionary[str | None, threading.Semaphore] = WeakValueDictionary()

    @contextmanager
    def read(self) -> Iterator[PostgresConnection]:
        with self._transaction(_READ) as connection:
            yield connection

    @contextmanager
    def write(self, tenant: str | None) -> Iterator[PostgresConnection]:
        whole = _lock_key(self._schema)
        locks = f"pg_advisory_xact_lock({whole})"
        if tenant is not None:
            locks = f"pg_advisory_xact_lock_shared({whole}), pg_advisory_xact_lock({_lock_key(self._schema, tenant)})"
        assert self._current() is None, "a write cannot join another transaction"
        with self._turn(tenant), self._transaction(f"{_WRITE}; SELECT {locks}") as connection:
            yield connection

    def stamp(self, tenant: str) -> Hashable:
        if connection := self._current():
            return connection.execute(VERSION, [tenant])[0]
        with self._borrowed(lambda connection: connection.execute(VERSION, [tenant])) as (_, rows):
            return rows[0]

    def purge(self) -> None:
        with self._borrowed(lambda connection: connection.execute("SELECT 1")) as (connection, _):
            rewrite_tables(connection, self.location, self._config.lock_timeout_seconds)

    def close(self) -> None:
        with self._pool_lock:
            self._closed = True
        if self._pool is not None:
            self._pool.close()

    @contextmanager
    def _turn(self, tenant: str | None) -> Iterator[None]:
        """Threads queue here for a tenant, since waiting in the database would hold connections that others need."""
        with self._pool_lock:
            turn = self._turns.setdefault(tenant, threading.Semaphore())
        if not turn.acquire(timeout=min(self._config.lock_timeout_seconds, threading.TIMEOUT_MAX)):
            raise StorageError(f"The palace at {self.location} is busy. {_ADVICE[psycopg.errors.LockNotAvailable]}")
        try:
            yield
        finally:
            turn.release()

    def _current(self) -> PostgresConnection | None:
        return getattr(self._thread, "connection", None)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[PostgresConnection]:
        """A read inside another transaction joins it. Taking a second connection could exhaust the pool."""
        if joined := self._current():
            yield joined
            return
        with self._borrowed(lambda connection: connection.raw.execute(begin, prepare=False)) as (connection, _):
            self._thread.connection = connection
            try:
                yield connection
            finally:
                self._thread.connection = None
            if connection.raw.pgconn.transaction_status != TransactionStatus.INTRANS:
                raise StorageError(f"A transaction at {self.location} failed, and nothing of it was stored. Try again.")
            connection.raw.commit()

    @contextmanager
    def _borrowed(self, first: Callable[[PostgresConnection], T]) -> Iterator[tuple[PostgresConnection, T]]:
        """A connection on which `first` has worked. That changes nothing, so after a restart it is tried again."""
        deadline = time.monotonic() + self._config.connect_timeout_seconds
        with self._translating_errors():
            while True:
                pool = self._open_pool()
                connection = PostgresConnection(self._take(pool, deadline), self._schema)
                try:
                    try:
                        result = first(connection)
                    except psycopg.OperationalError:
                        if connection.raw.broken and time.monotonic() < deadline:
                            continue
                        raise
                    yield connection, result
                    return
                finally:
                    with suppress(psycopg.Error):
                        connection.raw.rollback()
                    pool.putconn(connection.raw)

    def _take(self, pool: ConnectionPool[Raw], deadline: float) -> Raw:
        """A full pool is only busy, which is worth as long a wait as a lock."""
        patience = time.monotonic() + self._config.lock_timeout_seconds
        while True:
            try:
                return pool.getconn(_SECONDS_BETWEEN_TRIES)
            except PoolTimeout:
                busy = pool.get_stats()["pool_size"] >= pool.max_size > 0 and self._reachable
                if time.monotonic() > (max(deadline, patience) if busy else deadline):
                    cause = "all its connections stayed busy" if busy else "its server does not answer"
                    fix = "Raise pool_size." if busy else _USUAL_ADVICE
                    raise StorageError(f"The palace at {self.location} is out of reach: {cause}. {fix}") from None

    def _open_pool(self) -> ConnectionPool[Raw]:
        with self._pool_lock:
            if self._closed:
                raise PoolClosed
            if self._pool is None:
                self._reachable = True
                self._pool = ConnectionPool(
                    kwargs=self._options,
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

    def _configure(self, raw: Raw) -> None:
        wait = min(max(round(self._config.lock_timeout_seconds * 1000), 1), _LONGEST_LOCK_WAIT)
        raw.execute(
            "SELECT set_config('search_path', %s, false), set_config('lock_timeout', %s, false), "
            "set_config('jit', 'off', false), "
            # Or a host that vanishes in a write would hold its tenant's lock for hours.
            "set_config('tcp_keepalives_idle', '20', false), set_config('tcp_keepalives_interval', '5', false), "
            "set_config('tcp_keepalives_count', '4', false), "
            # A write that has returned must be durable, even on a server that is set up otherwise.
            "set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)",
            [f'"{self._schema}", {self._vector_schema}', str(wait)],
        )
        self._reachable = True

    def _prepare(self, raw: Raw, *, create: bool) -> str:
        """Make the schema and pgvector if need be, and return the schema that pgvector is in."""
        connection = PostgresConnection(raw, self._schema)
        if raw.info.parameter_status("server_encoding") != "UTF8":
            raise StorageError(f"The database of {self.location} is not in UTF8. Create it with ENCODING 'UTF8'.")
        find = "SELECT extnamespace::regnamespace::text, extversion FROM pg_extension WHERE extname = 'vector'"
        tables = connection.tables()
        if tables and SETTINGS_TABLE not in tables:
            raise StorageError(f"{self.location} holds other tables. Add ?schema=NAME to the URL, with a new name.")
        if not (tables or create):
            raise no_palace(self.location)
        if not (tables and connection.execute(find)):
            with raw.transaction():
                raw.execute(
                    f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_lock_key()})"
                )
                if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = ?", [self._schema]):
                    raw.execute(f'CREATE SCHEMA "{self._schema}"')
                if not connection.execute(find):
                    self._install_pgvector(raw)
        ((schema, version),) = connection.execute(find)
        if tuple(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
            raise StorageError(f"{self.location} has pgvector {version}. Upgrade it to 0.8 or later.")
        return str(schema)

    def _install_pgvector(self, raw: Raw) -> None:
        try:
            raw.execute("CREATE EXTENSION vector SCHEMA public")
        except psycopg.Error as error:
            raise StorageError(
                f"{self.location} lacks pgvector: {error.diag.message_primary}. Install it on the server, "
                "and have a superuser run this in the database: CREATE EXTENSION vector"
            ) from None

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except PoolClosed:
            raise StorageError(f"The palace at {self.location} is closed. Open it again with Palace(...).") from None
        except psycopg.Error as error:
            # The details may quote a row, and a failed connection's error holds the connection and its password.
            cause = " ".join((error.diag.message_primary or str(error)).split())
            advice = _ADVICE.get(type(error), _USUAL_ADVICE)
            raise StorageError(
                f"The palace at {self.location} could not be read or written: {cause}\n{advice}"
            ) from None


def _lock_key(*names: str) -> int:
    return int.from_bytes(hashlib.sha256(ascii(("graphpalace", *names)).encode()).digest()[:8]) >> 1
