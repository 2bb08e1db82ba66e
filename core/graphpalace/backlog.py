"""Keep the messages that a turn could not wait to store, and store them in order once the palace is free."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from graphpalace import waits
from graphpalace.errors import BusyError, PalaceError
from graphpalace.forks import ForkAware
from graphpalace.telemetry import count_failure

logger = logging.getLogger(__name__)

_THREAD = "graphpalace-backlog"
_MOST_FOR_A_TENANT = 1000
_SECONDS_PER_TRY = 1.0
_SECONDS_BEFORE_RETRY = 0.1


class Backlog(ForkAware):
    """Each tenant that has one has a thread, since on PostgreSQL only that tenant may be held."""

    def __init__(self, lock_timeout: float) -> None:
        self._timeout = lock_timeout
        self.after_fork_in_child()
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        self._changed = threading.Condition()
        self._writes: dict[str, deque[Callable[[], object]]] = {}
        self._causes: dict[str, str] = {}

    def add(self, tenant: str, write: Callable[[], object], cause: BusyError) -> bool:
        """Returns whether there was room."""
        with self._changed:
            if tenant not in self._writes:
                waits.start_thread(partial(self._work, tenant), _THREAD)
                self._writes[tenant], self._causes[tenant] = deque(), str(cause)
            if has_room := len(self._writes[tenant]) < _MOST_FOR_A_TENANT:
                self._writes[tenant].append(write)
            return has_room

    def wait(self, tenant: str) -> None:
        """Let earlier messages go first, so that none is stored out of order, or after its erasure."""
        if tenant in self._writes and threading.current_thread().name != _THREAD:  # a plugin there may write too
            with self._changed, waits.counted():
                if not self._changed.wait_for(lambda: tenant not in self._writes, waits.seconds_left(self._timeout)):
                    waits.give_up()
                    raise BusyError(self._causes[tenant])

    def close(self) -> None:
        """What is still left after the lock timeout fails on the closed palace."""
        with self._changed:
            if not self._changed.wait_for(lambda: not self._writes, waits.seconds_left(self._timeout)):
                lost = sum(map(len, self._writes.values()))
                logger.error("Captures that are lost, since the palace was busy until it was closed: %d.", lost)

    def _work(self, tenant: str) -> None:
        with self._changed:
            writes = self._writes[tenant]
        while True:
            try:
                with waits.briefly(_SECONDS_PER_TRY):  # a fork waits for each try
                    writes[0]()
            except BusyError as error:
                self._causes[tenant] = str(error)
                time.sleep(_SECONDS_BEFORE_RETRY)
                continue
            except Exception as error:
                count_failure("Capture in the background", error)
                logger.error(
                    "A capture that had to wait failed: %s", error, exc_info=not isinstance(error, PalaceError)
                )
            with self._changed:
                writes.popleft()
                if not writes:
                    del self._writes[tenant], self._causes[tenant]
                    self._changed.notify_all()
                    return
