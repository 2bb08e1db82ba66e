"""One thread on which a palace's jobs take turns, a step at a time. A step that hangs keeps no process alive."""

import threading
import time
from typing import Protocol

from graphpalace.forks import ForkAware

Key = tuple[str, str]
"""A tenant, and the name of a job."""


class Task(Protocol):
    failed: bool

    def step(self) -> bool:
        """Do some of the work, and return whether there is more. It never raises."""

    def again(self) -> "Task":
        """The same work from its start, with all that has failed."""


class Worker(ForkAware):
    def __init__(self, patience: float) -> None:
        self._patience = patience
        self.after_fork_in_child()
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        self._changed = threading.Condition()
        self._queue: dict[Key, Task] = {}
        self._unfinished: dict[Key, Task] = {}
        self._deadlines: dict[Key, float] = {}
        self._thread: threading.Thread | None = None

    def unfinished(self, key: Key) -> Task | None:
        return self._unfinished.get(key)

    def start(self, key: Key, task: Task) -> None:
        """The task takes the place of the one that has its key, once that one's step is over."""
        with self._changed:
            self._queue[key] = self._unfinished[key] = task
            self._deadlines.setdefault(key, time.monotonic() + self._patience)
            if self._thread is None:
                thread = threading.Thread(target=self._work, name="graphpalace-jobs", daemon=True)
                thread.start()
                self._thread = thread

    def settle(self, tenant: str | None = None) -> None:
        """Wait for a tenant's tasks, or for all, but no longer than `patience` after they were started."""
        with self._changed:
            deadlines = {key: at for key, at in self._deadlines.items() if tenant in (None, key[0])}
            if deadlines and threading.current_thread() is not self._thread:
                timeout = max(deadlines.values()) - time.monotonic()
                self._changed.wait_for(lambda: self._queue.keys().isdisjoint(deadlines), timeout)

    def wait(self, tenant: str, timeout: float | None) -> bool:
        with self._changed:
            for key, task in list(self._unfinished.items()):
                if key[0] == tenant:
                    self.start(key, task.again())
            self._changed.wait_for(lambda: all(key[0] != tenant for key in self._queue), timeout)
            return all(key[0] != tenant for key in self._unfinished)

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._queue:
                    self._thread = None
                    return
                key, task = next(iter(self._queue.items()))
            has_more = task.step()
            with self._changed:
                latest = self._queue.pop(key)
                if has_more or latest is not task:
                    self._queue[key] = latest
                else:
                    del self._deadlines[key]
                    if not task.failed:
                        del self._unfinished[key]
                self._changed.notify_all()
