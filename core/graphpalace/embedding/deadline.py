"""Keep a slow or failing embedder from holding up searches and chats."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import TypeVar

from graphpalace import waits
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
        seconds = min(self._seconds, _share_of_turn())
        future = _awaited(partial(self._run, function), seconds)
        if future.done():
            return future.result()
        reason = f"The endpoint gave no vector in {seconds:.3g} s. Check it, or raise embedding.query_seconds."
        self._begin_pause(reason)
        future.add_done_callback(self._end_pause)
        raise EmbedderError(reason)

    def _run(self, function: Callable[[], T]) -> T:
        try:
            return function()
        except OutageError as error:
            self._begin_pause(str(error))
            raise

    def _begin_pause(self, reason: str) -> None:
        self._pause = (time.monotonic() + _SECONDS_LEFT_ALONE, reason)

    def _end_pause(self, late: Future[T]) -> None:
        if late.exception() is None:
            self._pause = (0.0, "")


def within_turn(function: Callable[[], T]) -> T:
    """Call an embedder. In a chat's turn it may be given up on, and then runs on alone."""
    if not waits.in_turn():
        return function()
    future = _awaited(function, _share_of_turn())
    if not future.done():
        waits.give_up()
        raise EmbedderError("The embedder is too slow for this turn. Check it, or raise context.turn_seconds.")
    return future.result()


def _share_of_turn() -> float:
    """The other half is for going on without the embedder."""
    return waits.seconds_left() / 2


def _awaited(function: Callable[[], T], seconds: float) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    waits.start_thread(run, "graphpalace-query")
    with waits.counted(for_a_lock=False):
        wait([future], seconds)
    return future
