"""Do, in the background, what stored drawers still need, such as their vectors."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from itertools import chain

from graphpalace import waits
from graphpalace.errors import PalaceError
from graphpalace.forks import ForkAware
from graphpalace.telemetry import count_failure

logger = logging.getLogger(__name__)

Key = tuple[str, str]
Steps = Iterator[int | None]
"""Each is durable. None says that nobody need wait for the rest."""

_SECONDS_BEFORE_RETRY = 30.0
_SECONDS_PER_TURN = 0.5
_SECONDS_FOR_THE_REST = 0.5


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
        self._deadlines: dict[Key, float] = {}
        self._queue: dict[Key, None] = {}
        self._running: dict[Key, Steps] = {}
        self._just_requested: set[Key] = set()
        self._worker: threading.Thread | None = None
        self._is_awaited = False

    @property
    def busy(self) -> bool:
        return self._worker is not None

    def request(self, key: Key) -> None:
        with self._changed:
            self._queue[key] = None
            self._just_requested.add(key)
            self._deadlines.setdefault(key, time.monotonic() + self._delay + self._patience)
            if self._worker is None and not self._closed:
                self._worker = threading.Thread(target=self._work, name="graphpalace-backfill", daemon=True)
                self._worker.start()

    def resume(self, key: Key) -> None:
        """Take up what another process or an earlier failure left undone, unless it failed just now."""
        if key not in self._deadlines and key not in self._running and time.monotonic() > self._retry_at.get(key, 0):
            self.request(key)

    def wait(self, key: Key) -> None:
        if (deadline := self._deadlines.get(key)) is not None and waits.awaits_jobs():
            with self._changed:
                self._is_awaited = True
                self._changed.notify_all()
                seconds = min(deadline - time.monotonic(), self._patience)
                self._changed.wait_for(lambda: key not in self._deadlines, seconds)

    def close(self) -> None:
        if self._closed:
            return
        for key in list(self._deadlines):
            self.wait(key)
        if (worker := self._worker) and not self._deadlines:
            worker.join(min(self._patience, _SECONDS_FOR_THE_REST))  # or brief processes would never finish it
        self._closed = True
        if worker:
            worker.join(self._patience)

    def _work(self) -> None:
        while turn := self._next():
            key, steps = turn
            is_over = self._advance(key, steps)
            with self._changed:
                del self._running[key]
                if not is_over:
                    self._running[key] = steps
                elif key not in self._queue:
                    self._release(key)

    def _advance(self, key: Key, steps: Steps) -> bool:
        """Take steps for a moment, and return whether they are over."""
        until = time.monotonic() + _SECONDS_PER_TURN
        try:
            while not self._closed:
                self._just_requested.discard(key)
                if next(steps) is None:
                    with self._changed:
                        if key not in self._just_requested:
                            self._release(key)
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

    def _release(self, key: Key) -> None:
        self._deadlines.pop(key, None)
        self._changed.notify_all()

    def _next(self) -> tuple[Key, Steps] | None:
        """What has not begun goes first. A key that was requested while it ran begins again when it is over."""
        with self._changed:
            self._changed.wait_for(lambda: self._is_awaited or self._running or not self._queue, self._delay)
            self._is_awaited = self._is_awaited and bool(self._queue)
            key = next(chain((key for key in self._queue if key not in self._running), self._running), None)
            if key is None or self._closed:
                self._worker = None
                return None
            if key not in self._running:
                del self._queue[key]
                self._running[key] = self._fill(*key)
            return key, self._running[key]
