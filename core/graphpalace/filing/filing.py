"""Keep each wing's model of rooms in step with the store, and file new messages by it."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from graphpalace.checks import decode
from graphpalace.filing.topics import MOST_ROOMS, RECENT_MESSAGES, Thread, Topics
from graphpalace.forks import ForkAware
from graphpalace.model import MEMORIES, Address
from graphpalace.store import redirects, rooms
from graphpalace.store.rows import Record, Row, Version
from graphpalace.store.writer import Writer
from graphpalace.text.markup import readable_bytes

_MOST_WINGS = 64
_MOST_THREADS = 256
_EXAMPLES_PER_ROOM = 6
_SIZES_TO_NAME_AT = (6, 12, 24, 48, 96, 192, 384, 768)

Rename = Callable[[Address, Sequence[Record]], str]
"""Gives a room that has grown its name, from the messages about to be written."""


class FilingError(Exception):
    """The messages could not be filed. The transaction may be spoilt, so store them unfiled in another."""


@dataclass
class _Wing:
    version: Version
    topics: Topics = field(default_factory=Topics)
    threads: dict[str, Thread] = field(default_factory=dict)
    sizes: Counter[str] = field(default_factory=Counter)
    old_names: set[str] = field(default_factory=set)
    """Those that may lead elsewhere. Knowing them spares the usual write a look at the redirects."""

    def rename(self, old: str, new: str) -> None:
        self.topics.rename(old, new)
        self.old_names.add(old)
        self.sizes[new] = self.sizes.pop(old)
        for thread in self.threads.values():
            thread.rooms = deque((new if room == old else room for room in thread.rooms), RECENT_MESSAGES)


class Filing(ForkAware):
    """The models of the wings last written to. One is used only inside its tenant's transaction, so by one thread."""

    def __init__(self) -> None:
        self.after_fork_in_child()
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        self._lock = threading.Lock()
        self._wings: dict[tuple[str, str], _Wing] = {}

    def file(self, writer: Writer, rows: list[Row], rename: Rename) -> list[Row]:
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
            filed = _renamed([_filed(row, wing, thread, writer) for row in rows], wing, rename)
            placing = redirects.Placing(writer, MEMORIES, {record.room for record, _ in filed} & wing.old_names)
            filed = [Row(placing.placed(record), entry) for record, entry in filed]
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
        for wing in current:
            wing.version = writer.start._replace(seq=writer.last_seq)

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
    examples = rooms.examples(
        writer, message.wing, message.created_at, after=after, rooms=MOST_ROOMS, each=_EXAMPLES_PER_ROOM
    )
    # An old drawer in a strange room tells of a rename, and the old name may hold a word that was erased.
    if any(example.first_seq <= after and example.room not in wing.topics for example in examples):
        return _caught_up(None, writer, message)
    for example in examples:
        wing.topics.meet(example.speaker)
        wing.topics.learn(example.room, example.terms)
    wing.sizes.update({example.room: example.added for example in examples})
    wing.old_names = redirects.old_names(writer, message.wing)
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


def _filed(row: Row, wing: _Wing, thread: Thread, writer: Writer) -> Row:
    record, entry = row
    room = wing.topics.file(
        decode(readable_bytes(record.content)),
        entry.terms,
        thread,
        lambda name: name in wing.old_names and redirects.is_outgrown(writer, (record.wing, name)),
        is_reply=record.role != "user",
    )
    thread.next_ordinal = (record.ordinal or 0) + 1
    return Row(record._replace(room=room, room_inferred=True), entry)


def _renamed(rows: list[Row], wing: _Wing, rename: Rename) -> list[Row]:
    """A name is looked at again only if it fits badly as its room doubles, so the usual write pays nothing."""
    for room, added in Counter(record.room for record, _ in rows).items():
        before = wing.sizes[room]
        wing.sizes[room] += added
        has_doubled = any(before < size <= before + added for size in _SIZES_TO_NAME_AT)
        if not has_doubled or not wing.topics.is_misnamed(room):
            continue
        name = rename((rows[0].record.wing, room), [record for record, _ in rows])
        if name != room:
            wing.rename(room, name)
            rows = [Row(row.record._replace(room=name), row.entry) if row.record.room == room else row for row in rows]
    return rows
