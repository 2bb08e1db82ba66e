"""Do, in the background, what stored drawers still need, such as their vectors."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain

from graphpalace import waits
from graphpalace.errors import PalaceError
from graphpalace.forks import ForkAware
from graphpalace.telemetry import count_failure

logger = logging.getLogger(__name__)

Key = tuple[str, str]
Steps = Iterator[int | None]
"""Each is durable. None says that nobody need wait for what was requested before the previous step began."""

_SECONDS_BEFORE_RETRY = 30.0
_SECONDS_PER_TURN = 0.5
_SECONDS_FOR_THE_REST = 0.5


@dataclass
class _Awaited:
    """A key's requests that somebody may wait for. All of a backfill's requests are numbered in one sequence."""

    deadline: float
    latest: int = 0
    served: int = 0


@dataclass
class _Run:
    steps: Steps
    seen: int
    """The latest request when its last step began."""


class Backfill(ForkAware):
    """Runs `fill(tenant, collection)` on one thread, by turns. Nobody waits over `patience` after a request.

    Work starts after `delay` seconds, so that it takes many writes at once, or as soon as somebody waits for it.
    `warning` says what a failure means.
    """

    def __init__(self, fill: Callable[[str, str], Steps], patience: float, warning: str, delay: float = 0) -> None:
        self._fill, self._patience, self._warning, self._delay = fill, patience, warning, delay
        self._closed = False
        self._retry_at: dict[Key, float] = {}
        self.after_fork_in_child()
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        self._changed = threading.Condition()
        self._requests = 0
        self._awaited: dict[Key, _Awaited] = {}
        self._queue: dict[Key, None] = {}
        self._running: dict[Key, _Run] = {}
        self._paused: Counter[str] = Counter()
        self._worker: threading.Thread | None = None
        self._is_awaited = False

    @property
    def busy(self) -> bool:
        return self._worker is not None

    def request(self, key: Key) -> None:
        with self._changed:
            self._queue[key] = None
            if not self._paused[key[0]]:
                self._requests += 1
                self._awaited.setdefault(key, _Awaited(self._deadline())).latest = self._requests
                self._start()

    def resume(self, key: Key) -> None:
        """Take up what another process or an earlier failure left undone, unless it failed just now."""
        if key not in self._awaited and key not in self._running and time.monotonic() > self._retry_at.get(key, 0):
            self.request(key)

    def wait(self, key: Key) -> None:
        """Wait for what has been requested so far. While others go on writing, there is always more."""
        if (awaited := self._awaited.get(key)) and waits.awaits_jobs():
            with self._changed:
                self._is_awaited, wanted = True, awaited.latest
                self._changed.notify_all()
                seconds = min(awaited.deadline - time.monotonic(), self._patience)
                self._changed.wait_for(lambda: awaited.served >= wanted, seconds)

    @contextmanager
    def paused(self, tenant: str) -> Iterator[None]:
        """Begin no step for a tenant. Nobody waits for what it requests meanwhile, even afterwards."""
        with self._changed:
            self._paused[tenant] += 1
            for key in [key for key in self._awaited if key[0] == tenant]:
                self._serve(key, self._requests)
        try:
            yield
        finally:
            with self._changed:
                self._paused -= Counter([tenant])
                self._start()

    def close(self) -> None:
        if self._closed:
            return
        for key in list(self._awaited):
            self.wait(key)
        with self._changed:
            self._is_awaited = True
            self._changed.notify_all()
        if (worker := self._worker) and not self._awaited:
            worker.join(min(self._patience, _SECONDS_FOR_THE_REST))  # or brief processes would never finish it
        self._closed = True
        if worker:
            worker.join(self._patience)

    def _deadline(self) -> float:
        return time.monotonic() + self._delay + self._patience

    def _start(self) -> None:
        if self._worker is None and not self._closed and self._due():
            self._worker = threading.Thread(target=self._work, name="graphpalace-backfill", daemon=True)
            self._worker.start()

    def _work(self) -> None:
        while turn := self._next():
            key, run = turn
            is_over = self._advance(key, run)
            with self._changed:
                del self._running[key]
                if not is_over:
                    self._running[key] = run
                elif key not in self._queue:
                    self._serve(key, self._requests)

    def _advance(self, key: Key, run: _Run) -> bool:
        """Take steps for a moment, and return whether they are over."""
        until = time.monotonic() + _SECONDS_PER_TURN
        try:
            while not self._closed and not self._paused[key[0]]:
                before, run.seen = run.seen, self._requests
                if next(run.steps) is None:
                    self._serve(key, before)
                if time.monotonic() >= until:
                    break
            return False
        except StopIteration:
            self._retry_at.pop(key, None)
        except Exception as error:
            now = time.monotonic()
            still_waiting = {other: at for other, at in self._retry_at.items() if at > now}
            self._retry_at = still_waiting | {key: now + _SECONDS_BEFORE_RETRY}
            if not self._closed:
                count_failure("Background work", error)
                logger.warning("%s %s", self._warning, error, exc_info=not isinstance(error, PalaceError))
        return True

    def _serve(self, key: Key, upto: int) -> None:
        with self._changed:
            if (awaited := self._awaited.get(key)) and upto > awaited.served:
                awaited.served, awaited.deadline = upto, self._deadline()
                if upto >= awaited.latest:
                    del self._awaited[key]
                self._changed.notify_all()

    def _due(self) -> Key | None:
        """What has not begun goes first. A key that was requested while it ran begins again when it is over."""
        keys = chain((key for key in self._queue if key not in self._running), self._running)
        return next((key for key in keys if not self._paused[key[0]]), None)

    def _next(self) -> tuple[Key, _Run] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_awaited or self._running or not self._queue, self._delay)
            self._is_awaited = self._is_awaited and bool(self._queue)
            if (key := self._due()) is None or self._closed:
                self._worker = None
                return None
            if key not in self._running:
                del self._queue[key]
                self._running[key] = _Run(self._fill(*key), self._requests)
            return key, self._running[key]
