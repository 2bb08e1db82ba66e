"""Keep each wing's model of rooms in step with the store, and file new messages by it."""

import threading
from dataclasses import dataclass, field

from graphpalace.checks import decode
from graphpalace.filing.topics import MOST_ROOMS, RECENT_MESSAGES, Thread, Topics
from graphpalace.forks import ForkAware
from graphpalace.model import GENERAL, MEMORIES
from graphpalace.store import rooms
from graphpalace.store.rows import Record, Row, Version
from graphpalace.store.writer import Writer
from graphpalace.text.keywords import is_drawn_from, name_for
from graphpalace.text.markup import readable_bytes

_MOST_WINGS = 64
_MOST_THREADS = 256
_EXAMPLES_PER_ROOM = 6
_TEXTS_TO_NAME_BY = 20


class FilingError(Exception):
    """The messages could not be filed. The transaction may be spoilt, so store them unfiled in another."""


@dataclass
class _Wing:
    version: Version
    topics: Topics = field(default_factory=Topics)
    threads: dict[str, Thread] = field(default_factory=dict)


class Filing(ForkAware):
    """The models of the wings last written to. One is used only inside its tenant's transaction, so by one thread."""

    def __init__(self) -> None:
        self.after_fork_in_child()
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        self._lock = threading.Lock()
        self._wings: dict[tuple[str, str], _Wing] = {}

    def file(self, writer: Writer, rows: list[Row]) -> list[Row]:
        """Give rooms to new messages of one wing and conversation. Write them, and then call `follow`."""
        first = rows[0].record
        key = (writer.tenant, first.wing)
        with self._lock:
            known = self._wings.pop(key, None)  # so a failure leaves no half-taught model behind
        try:
            wing = _caught_up(known, writer, first)
            thread = _thread(wing, writer, first)
            for speaker in {record.speaker for record, _ in rows}:
                wing.topics.meet(speaker)
            filed = [_filed(row, wing.topics, thread) for row in rows]
        except Exception as error:
            raise FilingError from error
        with self._lock:
            self._wings[key] = wing
            if len(self._wings) > _MOST_WINGS:
                del self._wings[next(iter(self._wings))]
        return filed

    def follow(self, writer: Writer) -> None:
        """As a transaction's last step, note that it holds nothing more to learn, so that no model reads it back."""
        with self._lock:
            current = [
                wing
                for (tenant, _), wing in self._wings.items()
                if tenant == writer.tenant and wing.version == writer.start
            ]
        if current:
            end = writer.start._replace(seq=writer.next_seq())
            for wing in current:
                wing.version = end

    def forget(self, tenant: str | None = None) -> None:
        with self._lock:
            self._wings = {key: wing for key, wing in self._wings.items() if tenant not in (None, key[0])}


def _caught_up(wing: _Wing | None, writer: Writer, message: Record) -> _Wing:
    now = writer.start
    if wing and wing.version == now:
        return wing
    after = wing.version.seq if wing and wing.version.epoch == now.epoch else 0
    if wing is None or not 0 < after <= now.seq or rooms.any_deleted(writer, after):
        wing, after = _Wing(now), 0
    for room, speaker, terms in rooms.examples(
        writer, message.wing, message.created_at, after=after, rooms=MOST_ROOMS, each=_EXAMPLES_PER_ROOM
    ):
        wing.topics.meet(speaker)
        wing.topics.learn(room, terms)
    wing.version = now
    return wing


def _thread(wing: _Wing, writer: Writer, message: Record) -> Thread:
    assert message.conversation is not None and message.ordinal is not None
    thread = wing.threads.pop(message.conversation, None) or Thread()
    if thread.next_ordinal != message.ordinal:
        thread = Thread()
        thread.rooms += rooms.rooms_before(writer, message.wing, message.conversation, message.ordinal, RECENT_MESSAGES)
    wing.threads[message.conversation] = thread
    if len(wing.threads) > _MOST_THREADS:
        del wing.threads[next(iter(wing.threads))]
    return thread


def _filed(row: Row, topics: Topics, thread: Thread) -> Row:
    record, entry = row
    room = topics.file(decode(readable_bytes(record.content)), entry.terms, thread, is_reply=record.role != "user")
    thread.next_ordinal = (record.ordinal or 0) + 1
    return Row(record._replace(room=room, room_inferred=True), entry)


def rename_outlived_rooms(writer: Writer) -> None:
    """Rename each inferred room whose name has a word that none of its drawers has any longer."""
    renamed: dict[int, str] = {}
    for (_, room), drawers in rooms.inferred_rooms(writer).items():
        if not is_drawn_from(room, (decode(content) for _, content in drawers)):
            name = name_for(decode(readable_bytes(content)) for _, content in drawers[:_TEXTS_TO_NAME_BY]) or GENERAL
            renamed |= {seq: name for seq, _ in drawers}
    rows = sorted(writer.rows(MEMORIES, "seq", list(renamed)), key=lambda row: row.record.seq)
    writer.put(MEMORIES, [Row(record._replace(room=renamed[record.seq]), entry) for record, entry in rows])
