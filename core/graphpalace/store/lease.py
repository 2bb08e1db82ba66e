"""Let many processes and threads take turns on a file that admits only one.

There are two lock files. To get in, take the turnstile, wait for the owner lock and let the turnstile go. The owner
stays in between operations, because leaving costs a checkpoint. A held turnstile tells it that someone is waiting.
The system drops a dead process's locks, so none goes stale.
"""

import atexit
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from graphpalace import waits
from graphpalace.forks import ForkAware

_TURN_SECONDS = 0.05
_UNUSED_SECONDS = 1.0
_WATCH_SECONDS = 0.005
_RETRY_SECONDS = 0.001
_OWNER = "owner.lock"


class Lease(ForkAware):
    """Calls `enter` on becoming the owner and `leave` before giving way. With no folder it is only a mutex."""

    def __init__(
        self, folder: Path | None, enter: Callable[[], None], leave: Callable[[], None], timeout: float
    ) -> None:
        self._folder, self._enter, self._leave, self._timeout = folder, enter, leave, timeout
        self._mutex = threading.RLock()
        self._ownership: ExitStack | None = None
        self._owned_at = self._used_at = 0.0
        self._depth = 0
        self._is_waiting = self._is_closed = False
        self.watch_forks()
        _leases.add(self)

    @contextmanager
    def held(self) -> Iterator[None]:
        deadline = time.monotonic() + waits.seconds_left(self._timeout)  # it runs while other threads have their try
        with waits.holding(self._mutex, self._timeout, self.held_up):
            if self._folder is not None and not self._depth:
                self._take_turn(self._folder, deadline)
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
                self._used_at = time.monotonic()

    def release(self, then: Callable[[], None] = lambda: None) -> None:
        """Give way now, and call `then` before any other thread can come in."""
        with self._mutex:
            ownership, self._ownership = self._ownership, None
            if ownership is not None:
                ownership.close()
            then()

    def close(self, then: Callable[[], None]) -> None:
        """As `release`, without waiting for a thread that is itself waiting for another process."""
        self._is_closed = True
        self.release(then)

    def held_up(self) -> str | None:
        return _held(self._folder) if self._folder and self._is_waiting else None

    def _take_turn(self, folder: Path, deadline: float) -> None:
        if self._ownership is not None and time.monotonic() - self._owned_at > _TURN_SECONDS and _awaited(folder):
            self.release()
        if self._ownership is not None:
            return
        folder.mkdir(mode=0o700, exist_ok=True)
        with ExitStack() as ownership:
            descriptor = self._wait(folder, deadline, ownership)
            with suppress(OSError):  # a full disk can still be read
                os.write(descriptor, f"{os.getpid():<20}".encode())
            ownership.callback(self._leave)
            self._enter()
            self._ownership = ownership.pop_all()
        self._owned_at = time.monotonic()
        watcher = threading.Thread(target=self._watch, args=(folder, self._ownership), name="graphpalace-lease")
        watcher.daemon = True
        with suppress(RuntimeError):  # no thread can start while Python exits, and exiting releases the locks
            watcher.start()

    def _wait(self, folder: Path, deadline: float, ownership: ExitStack) -> int:
        def is_over() -> bool:
            return self._is_closed or time.monotonic() > deadline

        try:
            self._is_waiting = True
            with waits.counted(), _locked(folder / "turnstile.lock", is_over):
                return ownership.enter_context(_locked(folder / _OWNER, is_over))
        except TimeoutError:
            raise waits.busy(_held(folder)) from None
        finally:
            self._is_waiting = False

    def _watch(self, folder: Path, ownership: ExitStack) -> None:
        while self._ownership is ownership:
            time.sleep(_WATCH_SECONDS)
            with self._mutex:
                unused = time.monotonic() - self._used_at
                if self._ownership is ownership and (unused > _UNUSED_SECONDS or _awaited(folder)):
                    self.release()

    def before_fork(self) -> bool:
        # A child that inherits the open database deletes its parent's write-ahead log when it exits.
        if is_free := self._mutex.acquire(timeout=_TURN_SECONDS):
            self.release()
        return is_free

    def after_fork_in_parent(self) -> None:
        self._mutex.release()

    def after_fork_in_child(self) -> None:
        self._mutex = threading.RLock()


_leases: weakref.WeakSet[Lease] = weakref.WeakSet()


@atexit.register
def _release_all() -> None:
    """Left to its watcher, a checkpoint could be cut off as Python exits, which aborts the process."""
    for lease in list(_leases):
        lease.release()


def _awaited(folder: Path) -> bool:
    try:
        with _locked(folder / "turnstile.lock", is_over=lambda: True):
            return False
    except OSError:  # a timeout is one
        return True


def _held(folder: Path) -> str:
    try:
        holder = f"Process {int((folder / _OWNER).read_text())}"
    except (OSError, ValueError):
        holder = "Another process"
    return f"{holder} has held {folder / _OWNER} for too long"


@contextmanager
def _locked(path: Path, is_over: Callable[[], bool]) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        while not lock_descriptor(descriptor, blocking=False):
            if is_over():
                raise TimeoutError
            time.sleep(_RETRY_SECONDS)
        try:
            yield descriptor
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)
