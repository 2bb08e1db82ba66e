"""Do, in the background, what stored drawers still need, such as their vectors."""

import logging
import threading
import time
from collections.abc import Callable, Iterator

from graphpalace.errors import PalaceError
from graphpalace.forks import ForkAware

logger = logging.getLogger(__name__)

Key = tuple[str, str]

_SECONDS_BEFORE_RETRY = 30.0


class Backfill(ForkAware):
    """Runs `fill(tenant, collection)` on one thread. Nobody waits longer than `patience` after a request.

    Work starts after `delay` seconds, so that it takes many writes at once, or as soon as somebody waits for it.
    `warning` says what a failure means.
    """

    def __init__(
        self, fill: Callable[[str, str], Iterator[int]], patience: float, warning: str, delay: float = 0
    ) -> None:
        self._fill, self._patience, self._warning, self._delay = fill, patience, warning, delay
        self._closed = False
        self._retry_at: dict[Key, float] = {}
        self.after_fork_in_child()
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        self._changed = threading.Condition()
        self._deadlines: dict[Key, float] = {}
        self._queue: dict[Key, None] = {}
        self._worker: threading.Thread | None = None
        self._is_awaited = False

    @property
    def busy(self) -> bool:
        return self._worker is not None

    def request(self, key: Key) -> None:
        with self._changed:
            self._queue[key] = None
            self._deadlines.setdefault(key, time.monotonic() + self._delay + self._patience)
            if self._worker is None and not self._closed:
                self._worker = threading.Thread(target=self._work, name="graphpalace-backfill", daemon=True)
                self._worker.start()

    def resume(self, key: Key) -> None:
        """Take up what another process or an earlier failure left undone, unless it failed just now."""
        if key not in self._deadlines and time.monotonic() > self._retry_at.get(key, 0):
            self.request(key)

    def wait(self, key: Key) -> None:
        if (deadline := self._deadlines.get(key)) is not None:
            with self._changed:
                self._is_awaited = True
                self._changed.notify_all()
                seconds = min(deadline - time.monotonic(), self._patience)
                self._changed.wait_for(lambda: key not in self._deadlines, seconds)

    def close(self) -> None:
        for key in list(self._deadlines):
            self.wait(key)
        self._closed = True
        if (worker := self._worker) is not None:
            worker.join(self._patience)  # native code that is cut off as Python exits can abort the process

    def _work(self) -> None:
        while key := self._next():
            try:
                for _ in self._fill(*key):
                    if self._closed:
                        break
                self._retry_at.pop(key, None)
            except Exception as error:
                now = time.monotonic()
                still_waiting = {other: at for other, at in self._retry_at.items() if at > now}
                self._retry_at = still_waiting | {key: now + _SECONDS_BEFORE_RETRY}
                if not self._closed:
                    logger.warning("%s %s", self._warning, error, exc_info=not isinstance(error, PalaceError))
            with self._changed:
                if key not in self._queue:
                    del self._deadlines[key]
                    self._changed.notify_all()

    def _next(self) -> Key | None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_awaited or not self._queue, self._delay)
            self._is_awaited = self._is_awaited and bool(self._queue)
            key = None if self._closed else next(iter(self._queue), None)
            if key is None:
                self._worker = None
            else:
                del self._queue[key]
            return key
