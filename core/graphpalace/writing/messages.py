"""Add the messages of a conversation, each of them once."""

import logging
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from graphpalace import checks, waits
from graphpalace.engine import Engine
from graphpalace.errors import BusyError, InputError, shown
from graphpalace.filing.filing import FilingError
from graphpalace.hashes import digest, message_fingerprint
from graphpalace.index.entries import with_vectors, word_entry
from graphpalace.model import GENERAL, MEMORIES, Message
from graphpalace.store.reader import Reader
from graphpalace.store.redirects import Placing
from graphpalace.store.rows import Record, Row
from graphpalace.store.writer import Writer
from graphpalace.telemetry import count_failure
from graphpalace.times import to_micros
from graphpalace.writing.erasing import forget_texts
from graphpalace.writing.naming import rename_after_change, rename_grown
from graphpalace.writing.queries import forget_queries
from graphpalace.writing.reconcile import Incoming, Plan, Reconciler
from graphpalace.writing.tombstones import Tombstones, has_unique_id

logger = logging.getLogger(__name__)

Screen = Callable[[Message], Message | None]


@dataclass
class MessageBatch:
    """One call of `add_messages`."""

    engine: Engine
    tenant: str
    collection: str
    conversation: str | None
    wing: str
    room: str | None
    transcript: bool | Literal["any"]
    screen: Screen | None
    wait: bool

    _messages: list[Message] = field(default_factory=list)
    _records: list[Record] = field(default_factory=list)
    _prepared: dict[int, Row | None] = field(default_factory=dict)
    """The row for each message that has been screened and embedded, or None if the screen turned it away."""

    def __post_init__(self) -> None:
        self._now = self.engine.now()
        self._chat = self.conversation or uuid.uuid4().hex
        self._filing = self.room is None and self.collection == MEMORIES and self.engine.config.rooms.file_messages

    def add(self, messages: Iterable[Message]) -> list[Record]:
        self._check(checks.many(messages, "The messages"))
        if not self._records:
            return []
        try:
            self.engine.backlog.wait(self.tenant)
            return self._store()
        except BusyError as error:
            if waits.in_turn() and self.engine.backlog.add(self.tenant, self._store, error):
                raise BusyError(f"The messages will be stored once the palace is free. {error}") from None
            raise

    def _store(self) -> list[Record]:
        with self.engine.store.read(self.tenant) as reader:
            plan, version = self._plan(reader), reader.version()
        # The screen and the embedder may be slow, so they run outside the lock, and the plan is then checked.
        while plan.new or plan.edited:
            self._prepare(plan)
            try:
                with self.engine.write(self.tenant) as writer:
                    if writer.start != version:
                        plan, version = self._plan(writer), writer.start
                    if not self._unprepared(plan):
                        written = self._write(writer, plan)
                        break
            except FilingError as error:
                count_failure("Filing", error)
                logger.warning("The messages could not be filed, so they go in the room %r.", GENERAL, exc_info=True)
                self._filing = False
        else:
            return []
        if written and not self.wait:
            self.engine.backfill.request((self.tenant, self.collection))
        if self.collection == MEMORIES and any(record.role == "user" for record in written):
            self.engine.profiling.request((self.tenant, MEMORIES))
        return written

    def preview(self, messages: Iterable[Message]) -> list[Record]:
        self._check(checks.many(messages, "The messages"))
        with self.engine.store.read(self.tenant) as reader:
            plan = self._plan(reader)
        ordinals = plan.new | {number: old.ordinal for number, old in plan.edited.items()}
        return [self._records[number]._replace(ordinal=ordinals[number]) for number in sorted(ordinals)]

    def _check(self, messages: list[Message]) -> None:
        latest: dict[str, tuple[Message, Record]] = {}
        for number, message in enumerate(messages, 1):
            try:
                record = self._record(message)
            except InputError as error:
                raise InputError(f"Message {number} of {len(messages)}: {error} None was stored.") from None
            if message.content.strip():
                fingerprint = message_fingerprint(message.role, message.speaker, message.content)
                drawer_id = self._drawer_id(message, fingerprint)
                latest[drawer_id] = (message, record._replace(id=drawer_id, fingerprint=fingerprint))
        self._messages = [message for message, _ in latest.values()]
        self._records = [record for _, record in latest.values()]

    def _drawer_id(self, message: Message, fingerprint: str) -> str:
        if message.id is None:
            return uuid.uuid4().hex
        # With no conversation to set it apart, another run's "m1" is the same message only if it says the same.
        return digest(self.conversation, message.id, None if self.conversation else fingerprint)

    def _record(self, message: Message) -> Record:
        if not isinstance(message, Message):
            raise InputError(f'{shown(message)} is not a Message. Pass Message(role="user", content="...").')
        if message._start is not None:
            checks.whole_number(message._start, "position", least=0)
        return Record(
            id="",
            kind="message",
            content=checks.text(message.content, "The text", blank_ok=True),
            wing=self.wing,
            room=self.room or GENERAL,
            happened_at=self._now if message.at is None else to_micros(message.at, "at"),
            created_at=self._now,
            updated_at=self._now,
            metadata=checks.metadata(message.metadata),
            conversation=self._chat,
            message_id=checks.optional_name(message.id, "id"),
            role=checks.name(message.role, "role"),
            speaker=checks.optional_name(message.speaker, "speaker"),
        )

    def _plan(self, reader: Reader) -> Plan:
        sent = list(map(self._incoming, self._messages, self._records))
        reconciler = Reconciler(reader, self.collection, self._chat, Tombstones(reader, self.collection))
        if not self.transcript:
            return reconciler.append(sent)
        if not self.conversation or self.transcript == "any":
            return reconciler.merge_any(sent)
        starts = (message._start for message in self._messages if message._start is not None)
        return reconciler.merge(sent, min(starts, default=None))

    def _incoming(self, message: Message, record: Record) -> Incoming:
        said_at = record.happened_at if message.at is not None and has_unique_id(record) else None
        incoming = Incoming(record.id, record.fingerprint or "", record.message_id is not None, said_at=said_at)
        if message._former is None or message._former == record.fingerprint:
            return incoming
        return incoming._replace(former=(self._drawer_id(message, message._former), message._former))

    def _unprepared(self, plan: Plan) -> list[int]:
        return sorted((plan.new.keys() | plan.edited.keys()) - self._prepared.keys())

    def _prepare(self, plan: Plan) -> None:
        rows, numbers = {}, self._unprepared(plan)
        for number in numbers:
            if record := self._screened(number):
                rows[number] = Row(record, word_entry(record))
        ready = list(rows.values())
        if ready and self.wait:
            ready = with_vectors(ready, self.engine.encoder.load())
        elif ready:
            self.engine.encoder.claim()
        self._prepared |= dict.fromkeys(numbers) | dict(zip(rows, ready, strict=True))

    def _screened(self, number: int) -> Record | None:
        sent = self._records[number]
        if self.screen is None:
            return sent
        message = self.screen(self._messages[number])
        if message is None:
            return None
        # It keeps the identity of what was sent, so that the same message is known when it comes again.
        record = self._record(message)._replace(id=sent.id, fingerprint=sent.fingerprint, message_id=sent.message_id)
        return record if message.content.strip() else None

    def _write(self, writer: Writer, plan: Plan) -> list[Record]:
        rows: dict[int, Row] = {}
        turned_away = []
        for number, ordinal in plan.new.items():
            if row := self._prepared[number]:
                rows[number] = Row(row.record._replace(ordinal=ordinal), row.entry)
            else:
                turned_away.append(self._records[number]._replace(ordinal=ordinal))
        filed = self._filing and bool(rows)
        if filed:
            numbers = sorted(rows)
            rename = partial(rename_grown, self.engine, writer)
            in_rooms = self.engine.filing.file(writer, [rows[number] for number in numbers], rename)
            rows = dict(zip(numbers, in_rooms, strict=True))
        else:
            placing = Placing(writer, self.collection, {record.room for record, _ in rows.values()})
            rows = {number: Row(placing.placed(record), entry) for number, (record, entry) in rows.items()}
        touched = [*plan.moved, *(old.id for old in plan.edited.values())]
        others = {
            record.id: Row(record._replace(ordinal=plan.moved.get(record.id, record.ordinal)), entry)
            for record, entry in writer.rows(self.collection, "id", touched)
        }
        unedited = [others[old.id].record for old in plan.edited.values()]
        for number, old in plan.edited.items():
            kept, entry = others.pop(old.id)
            kept = kept._replace(fingerprint=self._records[number].fingerprint)
            if row := self._prepared[number]:
                rows[number] = Row(kept._replace(content=row.record.content, updated_at=self._now), row.entry)
            else:
                others[old.id] = Row(kept, entry)
        written = [rows[number] for number in sorted(rows)]
        writer.move_tombstones(plan.moved_tombstones)
        tombstones = Tombstones(writer, self.collection)
        writer.add_tombstones([tombstones.tombstone(record, any_text=False) for record in turned_away])
        writer.put(self.collection, [*others.values(), *written])
        forget_texts(writer, self.collection, unedited)
        forget_queries(writer, self.collection, turned_away)
        if plan.edited and self.collection == MEMORIES:
            self.engine.filing.forget(self.tenant)
        elif filed:
            self.engine.filing.follow(writer)
        renamed = rename_after_change(self.engine, writer, self.collection, unedited)
        return [renamed.placed(row.record) for row in written]
