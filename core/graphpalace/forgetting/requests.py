"""Find the requests to forget in the user's messages, and tell which memories they keep out of prompts."""

import logging
import math
import weakref
from collections.abc import Sequence
from typing import NamedTuple

from graphpalace.checks import decode
from graphpalace.embedding.encoder import LoadedEmbedder
from graphpalace.engine import Engine
from graphpalace.errors import EmbedderError, StorageError
from graphpalace.forgetting.finding import Finder, chat_of, states_an_allergy
from graphpalace.forgetting.traces import Secrets, answered_by, replies
from graphpalace.hashes import digest
from graphpalace.model import MEMORIES
from graphpalace.store import cursors, forgotten, given
from graphpalace.store.forgotten import ForgottenRow
from graphpalace.store.retention import overdue
from graphpalace.store.rows import Record, Version
from graphpalace.telemetry import count_failure
from graphpalace.text.promises import LONGEST_PROMISE, promises_to_forget
from graphpalace.text.wishes import Wish, promised, wishes
from graphpalace.times import DAY, days_before
from graphpalace.writing.naming import rename_rooms_of

logger = logging.getLogger(__name__)

_JOB = "forgetting"
_MOST_READ_TWICE = 256
"""The cursor is stored only with a request, or once a new process would have this many messages to read again."""
_MOST_TENANTS = 4096
_MINUTE = DAY // 1440


class _Known(NamedTuple):
    """What this process has found out about a tenant."""

    version: Version = Version(0, 0, -1)
    read: int = 0
    """The change up to which all that was found is stored."""
    unnoted: int = 0
    """How many of the messages up to there the stored cursor lacks."""
    rows: Sequence[ForgottenRow] = ()
    ids: frozenset[str] = frozenset()
    stamp: object = None
    cutoff: int | None = None
    with_overdue: frozenset[str] = frozenset()
    """`ids`, and the messages from before the `cutoff` of retention."""


_known: weakref.WeakKeyDictionary[Engine, dict[str, _Known]] = weakref.WeakKeyDictionary()


def withheld(engine: Engine, tenant: str) -> frozenset[str]:
    """The ids of the memories that no prompt may have. The caller must hold no index and no transaction."""
    known, days = _caught_up(engine, tenant), engine.config.retention.message_days
    if days == math.inf:
        return known.ids
    cutoff = days_before(engine.now(), days) // _MINUTE * _MINUTE  # so that a turn's many calls need one query
    if cutoff != known.cutoff:
        with engine.store.read(tenant) as reader:
            known = known._replace(cutoff=cutoff, with_overdue=known.ids.union(overdue(reader, MEMORIES, cutoff)))
        _known[engine][tenant] = known
    return known.with_overdue


def rows(engine: Engine, tenant: str) -> Sequence[ForgottenRow]:
    """Every request's rows, those too that could not be stored."""
    return _caught_up(engine, tenant).rows


def before_deleting(engine: Engine, tenant: str, column: str, values: Sequence[str]) -> None:
    """A request holds even if its message is deleted before any prompt was made."""
    with engine.store.read(tenant) as reader:
        records = reader.records(MEMORIES, column, values)
    if any(map(_shows_a_request, records)):
        _caught_up(engine, tenant)


def _caught_up(engine: Engine, tenant: str) -> _Known:
    tenants = _known.setdefault(engine, {})
    known = tenants.get(tenant, _Known())
    stamp = engine.store.database.stamp(tenant)
    if stamp is not None and stamp == known.stamp:
        return known
    with engine.store.read(tenant) as reader:
        stamp, version = engine.store.database.stamp(tenant), reader.version()
        if version == known.version:
            tenants[tenant] = known._replace(stamp=stamp)
            return known
        if version.epoch != known.version.epoch or version.seq < known.read:
            known = _Known()
        stored = forgotten.rows(reader)
        since = min((row.seq for row in stored if row.hidden), default=None)
        new: list[Record] = []
        unnoted = known.unnoted
        for step in forgotten.unread(reader, _JOB, known.read, LONGEST_PROMISE, since):
            unnoted += len(step.records)
            new += [one for one in step.records if (since is not None and one.seq > since) or _shows_a_request(one)]
        named = reader.records(MEMORIES, "id", list({row.drawer for row in stored})) if new else []
    resolver = _Resolver(engine, tenant, stored, named)
    found = resolver.resolve(new)
    read = version.seq if resolver.is_final else known.read
    if resolver.is_final and (found or resolver.has_searched or unnoted > _MOST_READ_TWICE):
        if _store(engine, tenant, found, step._replace(covers=(0, version.seq))):
            unnoted = 0
        elif found:
            read = known.read
    every = [*stored, *found]
    if len(tenants) >= _MOST_TENANTS:
        tenants.clear()
    tenants[tenant] = known = _Known(
        version, read, unnoted, every, frozenset(row.drawer for row in every if row.hidden), stamp
    )
    return known


def _store(engine: Engine, tenant: str, found: Sequence[ForgottenRow], step: cursors.Step) -> bool:
    try:
        with engine.write(tenant) as writer:
            if not cursors.advance(writer, step):
                return False
            hidden = [row.drawer for row in forgotten.add(writer, found) if row.hidden]
            given.forget_sources(writer, None, hidden)
            rename_rooms_of(engine, writer, hidden)
            engine.filing.follow(writer)
    except StorageError as error:
        if found:
            count_failure("Storing what is withheld", error)
            logger.warning("Only this process knows what is withheld, since it cannot be stored: %s", error)
        return False
    return True


class _Resolver:
    """Works out the rows that some new memories call for."""

    def __init__(self, engine: Engine, tenant: str, stored: Sequence[ForgottenRow], named: Sequence[Record]) -> None:
        self._engine, self._tenant, self._stored = engine, tenant, stored
        self._records = {record.id: record for record in named}
        self.has_searched = False
        self.is_final = True
        """False if the embedder failed, so that words alone had to do."""

    def resolve(self, new: Sequence[Record]) -> list[ForgottenRow]:
        asked = {row.drawer for row in self._stored if row.asks}
        messages = (self._answered_by(one) if one.role == "assistant" else one for one in filter(_shows_a_request, new))
        asking = {one.id: one for one in messages if one and one.id not in asked}
        found = [row for record in asking.values() for row in self._new_request(record)]
        by_request: dict[str, list[ForgottenRow]] = {}
        for row in self._stored if new else ():
            by_request.setdefault(row.request, []).append(row)
        for request, its in by_request.items():
            if any(row.hidden for row in its):
                more = self._additions(its, new) - {row.drawer for row in its}
                found += [ForgottenRow(request, id, asks=False) for id in sorted(more)]
        return found

    def _answered_by(self, reply: Record) -> Record | None:
        """None if that message has been deleted, since the one before it asked for nothing."""
        asked = answered_by(reply, chat_of(self._engine, self._tenant, reply.conversation))
        return asked if asked and (asked.ordinal or 0) + 1 == reply.ordinal else None

    def _new_request(self, record: Record) -> list[ForgottenRow]:
        if not (wished := _wishes_of(record)):
            return []
        finder, meant = self._meant(record, wished)
        if not (meant or any(wish.sure for wish in wished)):
            return []
        # A correction says what holds now, which must not be lost with what it replaces.
        hides_itself = not all(wish.corrects for wish in wished)
        told = [*meant, *_announced(record, finder.chat(record)), *[record] * hides_itself]
        ids = finder.with_replies(told)
        ids |= finder.repeating(_secrets(told, wished), ids)
        request = digest(record.id)
        others = [ForgottenRow(request, id, asks=False) for id in sorted(ids - {record.id})]
        return [ForgottenRow(request, record.id, asks=True, hidden=hides_itself), *others]

    def _additions(self, its: Sequence[ForgottenRow], new: Sequence[Record]) -> set[str]:
        """Replies that have come since, and older memories that were imported, edited or embedded since."""
        hidden = {row.drawer for row in its if row.hidden}
        resolved = min(row.seq for row in its)
        fresh = {record.id: record for record in new if record.seq > resolved and record.id not in hidden}
        request = next((self._records.get(row.drawer) for row in its if row.asks), None)
        chats = {self._records[id].conversation for id in hidden if id in self._records}
        more: set[str] = set()
        for conversation in chats & {record.conversation for record in fresh.values()} - {None}:
            chat = chat_of(self._engine, self._tenant, conversation)
            more |= {record.id for record in _announced(request, chat)} if request else set()
            more |= replies(chat, hidden | more)
        wished = _wishes_of(request) if request else []
        finder = Finder(self._engine, self._tenant, None, lambda record: False)
        if request and any(_precedes(record, request) for record in fresh.values()):
            finder, meant = self._meant(request, wished)
            if older := [record for record in meant if record.id in fresh]:
                more |= finder.with_replies(older)
                more |= finder.repeating(_secrets(older, wished), hidden | more)
        secrets = _secrets([self._records[id] for id in sorted(hidden) if id in self._records], wished)
        return more | finder.repeating_among(fresh.values(), secrets, hidden | more)

    def _meant(self, request: Record, wished: Sequence[Wish]) -> tuple[Finder, list[Record]]:
        self.has_searched = True
        try:
            needs_meaning = self.is_final and any(wish.target not in ("chat", "everything") for wish in wished)
            return self._found(request, wished, self._engine.encoder.load() if needs_meaning else None)
        except EmbedderError as error:
            count_failure("Reading a request to forget", error)
            logger.warning("For now, only its words say what a request to forget is about. %s", error)
            self.is_final = False
            return self._found(request, wished, None)

    def _found(
        self, request: Record, wished: Sequence[Wish], embedder: LoadedEmbedder | None
    ) -> tuple[Finder, list[Record]]:
        is_asked = _shows_a_request(request)

        def eligible(record: Record) -> bool:
            # A reply's promise alone is too little to lose an allergy for.
            return _precedes(record, request) and (is_asked or not states_an_allergy(record))

        finder = Finder(self._engine, self._tenant, embedder, eligible)
        return finder, [record for wish in wished for record in finder.meant_by(wish, request)]


def _shows_a_request(record: Record) -> bool:
    if record.role == "assistant":
        return promises_to_forget(decode(record.content))
    return record.role == "user" and bool(wishes(decode(record.content)))


def _wishes_of(request: Record) -> list[Wish]:
    return promised(decode(request.content))


def _secrets(hidden: Sequence[Record], wished: Sequence[Wish]) -> Secrets:
    """None after a correction, since a reply with what holds now has much the same words."""
    if any(wish.corrects for wish in wished):
        return Secrets([], [])
    return Secrets(hidden, [wish.topic for wish in wished if wish.topic])


def _precedes(record: Record, request: Record) -> bool:
    """Whether a request can be about a memory. Nobody can have another speaker's words forgotten."""
    if record.kind not in ("message", "note") or (
        record.role == "user" and record.speaker not in (None, request.speaker)
    ):
        return False
    if record.conversation == request.conversation:
        return (record.ordinal or 0) < (request.ordinal or 0)
    return (record.happened_at, record.first_seq) < (request.happened_at, request.first_seq)


def _announced(request: Record, chat: Sequence[Record]) -> list[Record]:
    """The message that follows "don't remember what I'm about to say"."""
    if not any(wish.target == "next" for wish in _wishes_of(request)):
        return []
    return [one for one in chat if one.role == "user" and (one.ordinal or 0) > (request.ordinal or 0)][:1]
