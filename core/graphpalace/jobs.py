"""`palace.jobs`: go through the user's messages in the background, once, across processes and restarts."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from graphpalace import checks
from graphpalace.engine import Engine, Namespace
from graphpalace.errors import InputError, PalaceError, StorageError, shown
from graphpalace.model import MEMORIES, Drawer
from graphpalace.store import cursors, forgotten
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record
from graphpalace.times import DAY
from graphpalace.writing.borrowed import MESSAGES_BEFORE

logger = logging.getLogger(__name__)

Work = Callable[[list[list[Drawer]]], object]

_BATCH_MESSAGES = 16
_BATCH_BYTES = 16_000
_FAILURES_OF_AN_OUTAGE = 3
_STRIKES = 3
_STRIKES_LAST = DAY // 24
_NEWEST = 2**62


class Jobs(Namespace):
    """Each job has a name, and for each tenant a stored cursor. A palace's jobs take turns on one thread."""

    def start(self, name: str, work: Work) -> None:
        """Have `work` called in the background with the tenant's user messages that this job has not done, and return.

        It gets batches of up to 16, the newest batch first. Each is a list of drawers, in which up to three turns come
        before the message itself. If it raises, that is logged and the messages come again alone, and then at a later
        `start` or `wait`. They also come again after a close or a kill, and two processes may get the same ones.
        """
        key = self._tenant, f"plugin:{checks.short_name(name, 'name')}"
        if not callable(work):
            raise InputError(f"work must be a function, not {shown(work)}.")
        earlier = self._engine.worker.unfinished(key)
        task = _Pass(self._engine, *key, work)
        if isinstance(earlier, _Pass):
            task.strikes, task.is_awaited = earlier.strikes, earlier.is_awaited and earlier.upto > 0
        self._engine.worker.start(key, task)

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for the tenant's jobs that were started on this palace, and return whether they have done everything.

        What has failed is tried once more. `timeout` is in seconds, and after it the jobs go on in the background.
        """
        if timeout is not None and not (type(timeout) in (int, float) and 0 <= timeout <= threading.TIMEOUT_MAX):
            raise InputError(f"timeout must be a number of seconds or None, not {shown(timeout)}.")
        return self._engine.worker.wait(self._tenant, timeout)


@dataclass
class _Pass:
    """One walk through what a job has not done, from the newest message back."""

    engine: Engine
    tenant: str
    job: str
    work: Work
    strikes: dict[int, list[int]] = field(default_factory=dict)
    """When each message failed although others did not. After a few such times it rests, unless someone waits."""
    is_awaited: bool = False
    upto: int = _NEWEST
    failed: bool = False

    def again(self) -> "_Pass":
        return replace(self, is_awaited=True, upto=_NEWEST, failed=False)

    def step(self) -> bool:
        try:
            self.upto = self._step()
        except BaseException as error:
            self.upto, self.failed = 0, True
            level = logging.INFO if isinstance(error, StorageError) else logging.ERROR  # closing is no fault
            logger.log(level, "The job %s stops, and its work is left for later: %r", self.job, error)
        return self.upto > 0

    def _step(self) -> int:
        """Work through one batch, and return where the next begins, or 0 to stop."""
        wanted = ("role = 'user' AND first_seq <= ?", [self.upto])
        with self.engine.store.read(self.tenant) as reader:
            step = cursors.next_step(reader, self.job, wanted, _BATCH_MESSAGES, by="first_seq")
        sizes = accumulate(len(record.content) for record in reversed(step.records))
        seqs = [record.first_seq for record in step.records][-max(1, sum(size <= _BATCH_BYTES for size in sizes)) :]
        after = step.covers[0] if len(seqs) == len(step.records) else seqs[0] - 1
        due = [record for record in step.records if record.first_seq in seqs and not self._rests(record)]
        done = self._done_of(due)
        left = [seq for seq in seqs if seq not in done]
        self.failed |= bool(left)
        if done:
            edges = [after, *(edge for seq in left for edge in (seq - 1, seq)), min(self.upto, step.covers[1])]
            with self.engine.write(self.tenant) as writer:
                for covers in zip(edges[::2], edges[1::2], strict=True):
                    cursors.advance(writer, step._replace(covers=covers))
        return 0 if len(due) >= _FAILURES_OF_AN_OUTAGE and not done else after

    def _rests(self, record: Record) -> bool:
        since = self.engine.now() - _STRIKES_LAST
        return not self.is_awaited and sum(at > since for at in self.strikes.get(record.first_seq, ())) >= _STRIKES

    def _done_of(self, records: Sequence[Record]) -> set[int]:
        """Try them together, and then each alone, unless it seems that nothing will succeed."""
        if not records or self._succeeds(records):
            return {record.first_seq for record in records}
        done: set[int] = set()
        for failures, record in enumerate(reversed(records) if len(records) > 1 else ()):
            if failures == _FAILURES_OF_AN_OUTAGE and not (done or self.is_awaited):
                break
            if self._succeeds([record]):
                done.add(record.first_seq)
        for seq in {record.first_seq for record in records} - done if done else ():
            self.strikes[seq] = [*self.strikes.get(seq, ()), self.engine.now()][-_STRIKES:]
        return done

    def _succeeds(self, records: Sequence[Record]) -> bool:
        with self.engine.store.read(self.tenant) as reader:
            batch = _excerpts(reader, records, self.engine.now())
        try:
            if batch:
                self.work(batch)
        except StorageError:
            raise
        except Exception as error:
            message = "The job %s failed on %d of the messages, and will try again: %s"
            logger.warning(message, self.job, len(batch), error, exc_info=not isinstance(error, PalaceError))
            return False
        return True


def _excerpts(reader: Reader, messages: Sequence[Record], now: int) -> list[list[Drawer]]:
    """Each message after the turns before it, as they are now. What has gone or is to be forgotten is left out."""
    chats = {
        chat: {ordinal: id for ordinal, _, id in reader.transcript(MEMORIES, chat)}
        for chat in {message.conversation or "" for message in messages}
    }
    excerpts = []
    for message in messages:
        chat, place = chats[message.conversation or ""], message.ordinal or 0
        excerpts.append([*(chat[at] for at in range(place - MESSAGES_BEFORE, place) if at in chat), message.id])
    ids = {id for excerpt in excerpts for id in excerpt} - forgotten.ids(reader)
    records = reader.records(MEMORIES, "id", list(ids))
    drawers = {record.id: record.drawer(MEMORIES) for record in records if not record.expired(now)}
    return [[drawers[id] for id in excerpt if id in drawers] for excerpt in excerpts if excerpt[-1] in drawers]
