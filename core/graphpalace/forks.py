"""Keep a palace whole across os.fork(), which copies locks and open files but not the threads that hold them."""

import os
import threading
import time
import weakref


class ForkAware:
    """An object that is told about each fork once it has called `watch_forks`."""

    def watch_forks(self) -> None:
        with _forking:
            _watching.add(self)

    def before_fork(self) -> bool:
        """False means that it is in use, and is to be asked again."""
        return True

    def after_fork_in_parent(self) -> None:
        pass

    def after_fork_in_child(self) -> None:
        pass


_SECONDS_BEFORE_RETRY = 0.002

_watching: weakref.WeakSet[ForkAware] = weakref.WeakSet()
_told: list[ForkAware] = []
_forking = threading.RLock()


def _before() -> None:
    # Another thread may need two palaces, in either order, so holding one and waiting for the other could deadlock.
    while not _tell_all():
        _after_in_parent()
        time.sleep(_SECONDS_BEFORE_RETRY)


def _tell_all() -> bool:
    _forking.acquire()
    for watcher in list(_watching):
        if not watcher.before_fork():
            return False
        _told.append(watcher)
    return True


def _after_in_parent() -> None:
    while _told:
        _told.pop().after_fork_in_parent()
    _forking.release()


def _after_in_child() -> None:
    global _forking
    _forking = threading.RLock()
    while _told:
        _told.pop().after_fork_in_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after_in_parent, after_in_child=_after_in_child)
