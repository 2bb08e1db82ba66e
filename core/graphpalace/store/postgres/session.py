"""Begin a transaction that relies on nothing left in its server session, and leaves nothing there.

A pooler may run each transaction of one connection in another session, which it shares with other clients.
"""

import selectors
import time
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGconn, PGresult

from graphpalace import waits
from graphpalace.config import StorageConfig

Raw = psycopg.Connection[tuple[Any, ...]]

READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
WRITE = (
    # Each statement then sees what was committed while the lock was awaited.
    "BEGIN ISOLATION LEVEL READ COMMITTED; "
    # A write that has returned must be durable, even on a server that is set up otherwise.
    "SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)"
)
# Or a host that vanishes would hold its locks for hours.
_KEEPALIVES = "SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4"
_LONGEST_WAIT = 2_000_000  # seconds; the server counts milliseconds in 31 bits
_SECONDS_TO_REPORT_A_TIMEOUT = 1.0


class NoAnswerError(Exception):
    pass


@dataclass(frozen=True)
class Deadline:
    """All the waits of one transaction count from one start, and have what its call has left."""

    start: float
    for_locks: float
    for_server: float

    @classmethod
    def from_now(cls, config: StorageConfig) -> "Deadline":
        now, for_locks = time.monotonic(), waits.seconds_left(min(config.lock_timeout_seconds, _LONGEST_WAIT))
        return cls(now, now + for_locks, now + min(config.connect_timeout_seconds, waits.seconds_left()))

    @property
    def for_answer(self) -> float:
        return max(self.for_server, self.for_locks + _SECONDS_TO_REPORT_A_TIMEOUT)

    def seconds_left(self) -> float:
        return max(self.for_locks - time.monotonic(), 0)


def milliseconds(seconds: float) -> int:
    return max(round(seconds * 1000), 1)  # to the server, 0 is for ever


def settings(search_path: str, lock_seconds: float, scope: str = "LOCAL") -> str:
    values = {"search_path": search_path, "lock_timeout": milliseconds(lock_seconds), "jit": "off"}
    return "; ".join(f"SET {scope} {name} = {value}" for name, value in values.items())


def set_up(raw: Raw, search_path: str, deadline: Deadline) -> None:
    """Only a connection that has a session to itself prepares statements, and can query without a transaction."""
    if has_own_session(raw, deadline):
        ask(raw, f"{settings(search_path, deadline.for_locks - deadline.start, 'SESSION')}; {_KEEPALIVES}", deadline)
    else:
        raw.prepare_threshold = None


def has_own_session(raw: Raw, deadline: Deadline) -> bool:
    """A pooler makes up the process id that it announces."""
    return ask(raw, "SELECT pg_backend_pid()", deadline) == [str(raw.info.backend_pid)]


def is_pooled(raw: Raw) -> bool:
    return raw.prepare_threshold is None


def ask(raw: Raw, statements: str, deadline: Deadline) -> list[str]:
    """Run statements in one round trip, and return the first row of the last, as text.

    No setting of the server bounds the wait in a pooler's queue, and psycopg's queries have no timeout.
    """
    raw.pgconn.send_query(statements.encode())
    try:
        last = _results(raw.pgconn, deadline.for_answer)[-1]
    except psycopg.Error:
        raise
    except BaseException:
        raw.close()  # the answer may yet come
        raise
    if last.status == ExecStatus.FATAL_ERROR:
        raise psycopg.errors.error_from_result(last)
    return [(last.get_value(0, column) or b"").decode() for column in range(last.nfields)] if last.ntuples else []


def _results(pgconn: PGconn, until: float) -> list[PGresult]:
    results: list[PGresult] = []
    with selectors.DefaultSelector() as selector:
        selector.register(pgconn.socket, selectors.EVENT_READ)
        while True:
            while pgconn.is_busy():
                # The least wait is for a process that was itself held up until after its deadline.
                if not selector.select(max(until - time.monotonic(), _SECONDS_TO_REPORT_A_TIMEOUT)):
                    raise NoAnswerError
                pgconn.consume_input()
            if (result := pgconn.get_result()) is None:
                return results
            results.append(result)
