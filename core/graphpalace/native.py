"""Let background threads run native code although the process may exit or fork at any moment."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from weakref import WeakSet

from graphpalace.errors import PalaceError
from graphpalace.forks import ForkAware

_SECONDS_AT_EXIT, _SECONDS_TO_END = 30.0, 2.0


class _Calls(ForkAware):
    def __init__(self) -> None:
        self.is_exiting = False
        self.limit = ExitStack()
        self.after_fork_in_child()
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        self.changed, self.blas = threading.Condition(), threading.RLock()
        self.threads: list[threading.Thread] = []
        self.ours: WeakSet[threading.Thread] = WeakSet()
        """The palace's own threads that have run native code."""
        self.limit.close()


_calls = _Calls()


@contextmanager
def running() -> Iterator[None]:
    """Python's exit waits for this, since a daemon thread that it cuts off in native code aborts the process."""
    thread = threading.current_thread()
    if not thread.daemon:
        yield
        return
    with _calls.changed:
        if _calls.is_exiting:
            raise PalaceError("Python is exiting. The next process does the rest.")
        _calls.threads.append(thread)
        if thread.name.startswith("graphpalace"):
            _calls.ours.add(thread)
    try:
        yield
    finally:
        with _calls.changed:
            _calls.threads.remove(thread)
            _calls.changed.notify_all()


@contextmanager
def linear_algebra() -> Iterator[None]:
    """Keep it on this thread. A fork, even by `subprocess`, deadlocks while OpenBLAS's own threads are at work."""
    from threadpoolctl import threadpool_limits

    with running(), _calls.blas, _calls.limit:
        _calls.limit.enter_context(threadpool_limits(1, "blas"))
        yield


def finish() -> None:
    """As Python exits, wait for what is running, and let no more begin."""
    with _calls.changed:
        _calls.is_exiting = True
        _calls.changed.wait_for(lambda: not _calls.threads, _SECONDS_AT_EXIT)
    # What a thread does with the result, and freeing the model, are native too.
    for thread in list(_calls.ours):
        thread.join(_SECONDS_TO_END)
