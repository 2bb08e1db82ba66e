"""Take the lock that a write needs, and find out who is in its way.

A tenant's writes take turns on an advisory lock, which is held until the commit. So they commit in the order of their
change numbers, and a reader that has seen one number has seen all before it.
"""

import hashlib
import logging
import time
from contextlib import suppress
from typing import NamedTuple

import psycopg

from graphpalace.store.postgres.session import WRITE, Deadline, NoAnswerError, Raw, ask, milliseconds, settings

logger = logging.getLogger(__name__)

_SHORTEST_TRY = 1.0
_SECONDS_UNTIL_STOPPED = 60.0
_SECONDS_TO_END = 0.2
_LOCKS = (
    "pg_locks JOIN pg_stat_activity USING (pid) "
    "WHERE database = datid AND datname = current_database() AND pid <> pg_backend_pid()"
)
# The server's own timeout for idle transactions misses a client that stops in a COPY, or while it is sent rows.
_SILENCE = "CASE WHEN wait_event_type = 'Client' THEN extract(epoch FROM clock_timestamp() - state_change) END"
_KEY = "locktype = 'advisory' AND objsubid = 1 AND (classid::int8 << 32 | objid::int8)"


class HeldError(Exception):
    """Its argument names the holder."""


class Lock(NamedTuple):
    calls: tuple[str, ...]
    """The SQL functions that take it."""
    rivals: str
    """A condition for the rows of pg_locks that stand in its way."""


def exclusive(*names: str) -> Lock:
    return Lock((f"pg_advisory_xact_lock({_key(*names)})",), f"{_KEY} = {_key(*names)}")


def try_for_session(raw: Raw, *names: str) -> bool:
    """Take a lock until the connection closes, if nobody has it."""
    ((is_taken,),) = raw.execute(f"SELECT pg_try_advisory_lock({_key(*names)})")
    return bool(is_taken)


def for_write(schema: str, tenant: str | None) -> Lock:
    whole = exclusive(schema)
    if tenant is None:
        return whole
    own = exclusive(schema, tenant)
    return Lock(
        (f"pg_advisory_xact_lock_shared({_key(schema)})", *own.calls),
        f"{own.rivals} AND granted OR {whole.rivals} AND mode = 'ExclusiveLock'",
    )


def on_tables(schema: str) -> str:
    return f"granted AND relation IN (SELECT oid FROM pg_class WHERE relnamespace = to_regnamespace('\"{schema}\"'))"


def begin_write(raw: Raw, lock: Lock, search_path: str, deadline: Deadline) -> None:
    """It waits in ever longer tries. Between them, those who queued behind it get by."""
    while True:
        left = deadline.seconds_left()
        this_try = min(max(time.monotonic() - deadline.start, _SHORTEST_TRY), left)
        calls = f", {_timeout_at(this_try)}, ".join(lock.calls)
        try:
            ask(raw, f"{WRITE}; {settings(search_path, this_try)}; SELECT {calls}, {_timeout_at(left)}", deadline)
            return
        except psycopg.errors.LockNotAvailable:
            raw.rollback()
        ended = _end_stopped(raw, lock.rivals, deadline)
        if not deadline.seconds_left() and not (ended and left):  # one that was just ended is worth a last try
            raise HeldError(holder(raw, lock.rivals, deadline))


def holder(raw: Raw, rivals: str, deadline: Deadline) -> str:
    """Words for the likeliest one."""
    with suppress(psycopg.Error, NoAnswerError):
        if row := ask(
            raw,
            f"SELECT application_name, pid, floor({_SILENCE}) FROM {_LOCKS} AND ({rivals}) "
            "ORDER BY granted DESC, mode = 'AccessExclusiveLock' DESC, xact_start LIMIT 1",
            deadline,
        ):
            name, pid, silence = row
            silent = f", silent for {silence} s" if silence not in ("", "0") else ""
            return f"{name or 'a client with no name'} (server process {pid}{silent})"
    return "another process"


def _end_stopped(raw: Raw, rivals: str, deadline: Deadline) -> bool:
    """Have the server roll back a write whose client has stopped, and which would otherwise never end."""
    seconds = max(_SECONDS_UNTIL_STOPPED, deadline.for_locks - deadline.start)
    with suppress(psycopg.errors.InsufficientPrivilege):
        if row := ask(
            raw,
            f"SELECT application_name, pg_terminate_backend(pid) FROM {_LOCKS} AND ({rivals}) "
            f"AND granted AND {_SILENCE} > {seconds} LIMIT 1",
            deadline,
        ):
            logger.warning("Rolled back a write by %s, which had been silent for over %.0f s.", row[0], seconds)
            time.sleep(_SECONDS_TO_END)
            return True
    return False


def _timeout_at(seconds: float) -> str:
    """The server times each lock afresh. This leaves the next what remains of that long since the BEGIN."""
    left = f"{milliseconds(seconds)} - 1000 * date_part('epoch', clock_timestamp() - now())"
    return f"set_config('lock_timeout', greatest({left}, 1)::int::text, true)"


def _key(*names: str) -> int:
    return int.from_bytes(hashlib.sha256(ascii(("graphpalace", *names)).encode()).digest()[:8]) >> 1
