"""Add up a call's waits, so that one limit covers them all. Its own work does not count, however long that takes."""

import inspect
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar

from graphpalace.errors import BusyError

T = TypeVar("T")

# A turn that is out of time can still take what is all but free.
_LEAST_SECONDS = 0.05
_SHARE_WHEN_LATE = 0.1
_SECONDS_LATE = 30.0


@dataclass
class Call:
    left: float = math.inf
    """The seconds that a chat's turn has left for waits of any kind."""
    waited: float = 0.0
    """The seconds that count towards the lock timeout."""
    most: float = math.inf
    """A shorter lock timeout than the palace's."""
    is_late: bool = False
    """Whether a turn has given up on something."""
    awaits_jobs: bool = True


_current: ContextVar[Call | None] = ContextVar("graphpalace_call", default=None)


class Turns:
    """Gives each turn its time. What has held up one turn would hold up the next, so for a while those get little."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._late_until: dict[str, float] = {}

    @contextmanager
    def turn(self, tenant: str, *, awaits_jobs: bool = True) -> Iterator[None]:
        """Within another turn, it shares that one's time."""
        if in_turn():
            yield
            return
        was_late = time.monotonic() < self._late_until.get(tenant, 0)
        seconds = self._seconds * (_SHARE_WHEN_LATE if was_late else 1)
        outer, call = _current.get(), Call(seconds, awaits_jobs=awaits_jobs)
        try:
            _current.set(call)
            yield
        finally:
            _current.set(outer)
            if call.is_late and not was_late:
                now = time.monotonic()
                others = {other: until for other, until in self._late_until.items() if until > now}
                self._late_until = others | {tenant: now + _SECONDS_LATE}


@contextmanager
def briefly(lock_timeout: float) -> Iterator[None]:
    token = _current.set(Call(most=lock_timeout))
    try:
        yield
    finally:
        _current.reset(token)


def in_turn() -> bool:
    return (call := _current.get()) is not None and call.left < math.inf


def awaits_jobs() -> bool:
    return (call := _current.get()) is None or call.awaits_jobs


def add_up(cls: type[T]) -> type[T]:
    """Make each public method of a class one call."""
    for name, method in list(vars(cls).items()):
        if inspect.isfunction(method) and (name == "__init__" or not name.startswith("_")):
            setattr(cls, name, _as_one_call(method))
    return cls


def _as_one_call(method: Callable[..., T]) -> Callable[..., T]:
    @wraps(method)
    def call(*arguments: Any, **keywords: Any) -> T:
        if _current.get():
            return method(*arguments, **keywords)
        try:
            _current.set(Call())
            return method(*arguments, **keywords)
        finally:
            _current.set(None)

    return call


def progressed() -> None:
    """A call that works in durable steps has the whole lock timeout for each."""
    if call := _current.get():
        call.waited = 0.0


def seconds_left(lock_timeout: float = math.inf) -> float:
    call = _current.get() or Call()
    return max(
        min(min(lock_timeout, call.most) - call.waited, max(call.left, _LEAST_SECONDS), threading.TIMEOUT_MAX), 0
    )


@contextmanager
def counted(*, for_a_lock: bool = True) -> Iterator[None]:
    call, start = _current.get() or Call(), time.monotonic()
    try:
        yield
    finally:
        seconds = time.monotonic() - start
        call.left -= seconds
        call.waited += seconds if for_a_lock else 0


@contextmanager
def holding(lock: "threading.RLock", lock_timeout: float, held_up: Callable[[], str | None]) -> Iterator[None]:
    """Hold a lock that threads share. Only a turn gives up on a thread that is at work.

    `held_up` says which other process that thread is waiting for, if any. Then the lock timeout applies.
    """
    try:
        if not lock.acquire(blocking=False):
            with counted():
                _acquire(lock, lock_timeout, held_up)
        yield
    finally:
        with suppress(RuntimeError):  # it was not taken; at Ctrl-C, a flag could miss that it was
            lock.release()


def _acquire(lock: "threading.RLock", lock_timeout: float, held_up: Callable[[], str | None]) -> None:
    start, for_a_process, for_a_thread = time.monotonic(), seconds_left(lock_timeout), seconds_left()
    while not lock.acquire(timeout=_LEAST_SECONDS):
        cause = held_up()
        if time.monotonic() - start >= (for_a_process if cause else for_a_thread):
            raise busy(cause or "Another thread of this process has held the palace for too long")


def busy(cause: str, fix: str = "") -> BusyError:
    give_up()
    limits = "context.turn_seconds and storage.lock_timeout_seconds" if in_turn() else "storage.lock_timeout_seconds"
    return BusyError(f"{cause}. {fix or f'Let it finish or stop it, or raise {limits}.'}")


def give_up() -> None:
    if call := _current.get():
        call.is_late = True


def start_thread(work: Callable[[], object], name: str) -> None:
    """It has the caller's context, as tracers expect, but not the caller's limits."""
    context = copy_context()
    context.run(_current.set, None)
    threading.Thread(target=context.run, args=(work,), name=name, daemon=True).start()
