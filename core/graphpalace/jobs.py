"""`palace.jobs`: go through the user's messages in the background, once, across processes and restarts."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from graphpalace import checks
from graphpalace.engine import Engine, Namespace
from graphpalace.errors import InputError, PalaceError, StorageError, shown
from graphpalace.forgetting.requests import withheld
from graphpalace.model import MEMORIES, Drawer
from graphpalace.store import cursors
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record
from graphpalace.telemetry import count_failure
from graphpalace.times import DAY
from graphpalace.writing.borrowed import MESSAGES_BEFORE

logger = logging.getLogger(__name__)

Work = Callable[[list[list[Drawer]]], object]

_BATCH_MESSAGES = 16
_BATCH_BYTES = 16_000
_OUTAGE = 3
"""After so many messages have failed in a row, the rest are left for later."""
_STRIKES = 3
_STRIKES_LAST = DAY // 24
_NEWEST = 2**62


class Jobs(Namespace):
    """Each job has a name, and for each tenant a stored cursor. A palace's jobs take turns on one thread."""

    def start(self, name: str, work: Work) -> None:
        """Have `work` called in the background with the tenant's user messages that this job has not done, and return.

        It gets batches of up to 16 messages, the newest batch first. Each message is a list of drawers: up to three
        turns before it, and then itself. If `work` raises, that is logged and the messages come again alone, and then
        at a later `start` or `wait`. They also come again after a close or a kill, and two processes may get the same
        ones.

        Raises `InputError` if `name` is not a short name, or `work` is not a function.
        """
        key = self._tenant, f"plugin:{checks.short_name(name, 'name')}"
        if not callable(work):
            raise InputError(f"work must be a function, not {shown(work)}.")
        earlier = self._engine.worker.unfinished(key)
        strikes, suspects = (earlier.strikes, earlier.suspects) if isinstance(earlier, _Pass) else ({}, set())
        self._engine.worker.start(key, _Pass(self._engine, *key, work, strikes, suspects))

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for the tenant's jobs that were started on this palace, and return whether they have done everything.

        What has failed is tried once more. `timeout` is in seconds, and after it the jobs go on in the background.

        Raises `InputError` if `timeout` is neither None nor a number, 0 or more.
        """
        if timeout is not None and not (type(timeout) in (int, float) and 0 <= timeout <= threading.TIMEOUT_MAX):
            raise InputError(f"timeout must be a number of seconds or None, not {shown(timeout)}.")
        return self._engine.worker.wait(self._tenant, timeout)


@dataclass
class _Pass:
    """One walk through what a job has not done, from the newest message back. Each step calls `work` at most once."""

    engine: Engine
    tenant: str
    job: str
    work: Work
    strikes: dict[int, list[int]]
    """When each message failed although others did not. After a few such times it rests, unless someone waits."""
    suspects: set[int]
    """The messages of the batches that have just failed. Each is tried alone, so that one cannot hold up the rest."""
    is_awaited: bool = False
    upto: int = _NEWEST
    failures_in_a_row: int = 0
    has_succeeded: bool = False
    failed: bool = False

    def again(self) -> "_Pass":
        return _Pass(self.engine, self.tenant, self.job, self.work, self.strikes, self.suspects, is_awaited=True)

    def step(self) -> bool:
        try:
            self._try_next()
        except BaseException as error:
            self.upto, self.failed = 0, True
            level = logging.INFO if isinstance(error, StorageError) else logging.ERROR  # closing is no fault
            logger.log(level, "The job %s stops, and its work is left for later: %r", self.job, error)
        has_more = self.upto > 0 and self.failures_in_a_row < (_BATCH_MESSAGES if self.is_awaited else _OUTAGE)
        if not has_more:
            self.suspects.clear()  # after an outage, they go in batches again
        return has_more

    def _try_next(self) -> None:
        forgotten = withheld(self.engine, self.tenant)
        with self.engine.store.read(self.tenant) as reader:
            step = self._next(reader)
            batch = _excerpts(reader, step.records, forgotten, self.engine.now())
        seqs = [record.first_seq for record in step.records]
        if not seqs:
            pass
        elif self._rests(seqs[0]):
            self.failed = True
        elif self._succeeds(batch):
            self.failures_in_a_row, self.has_succeeded = 0, True
            with self.engine.write(self.tenant) as writer:
                cursors.advance(writer, step)
        elif len(seqs) > 1:
            self.suspects.update(seqs)
            return
        else:
            self._note_failure(seqs[0])
        self.upto = step.covers[0]

    def _next(self, reader: Reader) -> cursors.Step:
        """The newest messages that fit in a batch, or one that has to go alone."""
        wanted = ("role = 'user' AND first_seq <= ?", [self.upto])
        step = cursors.next_step(reader, self.job, wanted, _BATCH_MESSAGES, by="first_seq")
        records, after = step.records, step.covers[0]
        while len(records) > 1 and not self._go_together(records):
            after, records = records[0].first_seq, records[1:]
        return step._replace(records=records, covers=(after, min(self.upto, step.covers[1])))

    def _go_together(self, records: Sequence[Record]) -> bool:
        has_suspect = any(record.first_seq in self.suspects or record.first_seq in self.strikes for record in records)
        return not has_suspect and sum(len(record.content) for record in records) <= _BATCH_BYTES

    def _succeeds(self, batch: list[list[Drawer]]) -> bool:
        try:
            if batch:
                self.work(batch)
        except StorageError:
            raise
        except Exception as error:
            count_failure("A background job", error)
            message = "The job %s failed on %d of the messages, and will try again: %s"
            logger.warning(message, self.job, len(batch), error, exc_info=not isinstance(error, PalaceError))
            return False
        return True

    def _note_failure(self, seq: int) -> None:
        self.failed = True
        self.failures_in_a_row += 1
        if self.has_succeeded:  # an outage is not the message's fault
            self.strikes[seq] = [*self.strikes.get(seq, ()), self.engine.now()][-_STRIKES:]

    def _rests(self, seq: int) -> bool:
        since = self.engine.now() - _STRIKES_LAST
        return not self.is_awaited and sum(at > since for at in self.strikes.get(seq, ())) >= _STRIKES


def _excerpts(reader: Reader, messages: Sequence[Record], forgotten: frozenset[str], now: int) -> list[list[Drawer]]:
    """Each message after the turns before it, as they are now. What has gone or is to be forgotten is left out."""
    chats = {
        chat: {ordinal: id for ordinal, _, id in reader.transcript(MEMORIES, chat)}
        for chat in {message.conversation or "" for message in messages}
    }
    excerpts = []
    for message in messages:
        chat, place = chats[message.conversation or ""], message.ordinal or 0
        excerpts.append([*(chat[at] for at in range(place - MESSAGES_BEFORE, place) if at in chat), message.id])
    ids = {id for excerpt in excerpts for id in excerpt} - forgotten
    records = reader.records(MEMORIES, "id", list(ids))
    drawers = {record.id: record.drawer(MEMORIES) for record in records if not record.expired(now)}
    return [[drawers[id] for id in excerpt if id in drawers] for excerpt in excerpts if excerpt[-1] in drawers]
