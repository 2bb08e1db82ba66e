"""`palace.jobs`: let a plugin's work go through the user's messages once, across processes and restarts."""

from collections.abc import Iterator
from contextlib import contextmanager

from graphpalace import checks
from graphpalace.engine import Namespace
from graphpalace.model import MEMORIES, Drawer
from graphpalace.store import cursors


class Jobs(Namespace):
    """Each job has a name, and a stored cursor that goes with the tenant."""

    @contextmanager
    def batch(self, name: str, limit: int = 32) -> Iterator[list[Drawer]]:
        """Give the newest user messages that this job has not had, oldest first, or none if it is up to date.

        They count as done when the block ends without an error, so a failure or a kill has them come again. Two
        processes may be given the same batch.
        """
        job, limit = f"plugin:{checks.short_name(name, 'name')}", checks.whole_number(limit, "limit", least=1)
        unexpired = ("role = 'user' AND (expires_at IS NULL OR expires_at > ?)", [self._engine.now()])
        with self._engine.store.read(self._tenant) as reader:
            step = cursors.next_step(reader, job, unexpired, limit, by="first_seq")
        yield [record.drawer(MEMORIES) for record in step.records]
        if step.records:
            with self._engine.write(self._tenant) as writer:
                cursors.advance(writer, step)
