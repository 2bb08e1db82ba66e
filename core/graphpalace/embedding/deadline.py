"""Keep a slow or failing endpoint from holding up searches."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from graphpalace.embedding.endpoint import OutageError
from graphpalace.errors import EmbedderError

T = TypeVar("T")

_SECONDS_LEFT_ALONE = 30.0


class Deadline:
    """Waits for a call for so many seconds. After one that is late or finds an outage, it makes none for a while.

    A client's own timeout would not do: it starts again at each byte, and hanging up stops a server that is loading
    its model. So a late call runs on, and ends the pause if it succeeds.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._pause = (0.0, "")

    def call(self, function: Callable[[], T]) -> T:
        until, reason = self._pause
        if time.monotonic() < until:
            raise EmbedderError(reason)
        future: Future[T] = Future()
        threading.Thread(target=self._run, args=(function, future), name="graphpalace-query", daemon=True).start()
        if wait([future], self._seconds).done:
            return future.result()
        reason = f"The endpoint gave no vector in {self._seconds:g} s. Check it, or raise embedding.query_seconds."
        self._begin_pause(reason)
        future.add_done_callback(self._end_pause)
        raise EmbedderError(reason)

    def _run(self, function: Callable[[], T], future: Future[T]) -> None:
        try:
            future.set_result(function())
        except Exception as error:
            if isinstance(error, OutageError):
                self._begin_pause(str(error))
            future.set_exception(error)

    def _begin_pause(self, reason: str) -> None:
        self._pause = (time.monotonic() + _SECONDS_LEFT_ALONE, reason)

    def _end_pause(self, late: Future[T]) -> None:
        if late.exception() is None:
            self._pause = (0.0, "")
