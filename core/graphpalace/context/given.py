"""`palace.given`: the record of what each turn was given, by which every later request resends it unchanged."""

import builtins
import logging
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from graphpalace import checks
from graphpalace.context.history import History
from graphpalace.context.items import Given
from graphpalace.context.records import Sources, item_rows
from graphpalace.engine import Engine, Namespace
from graphpalace.errors import StorageError
from graphpalace.forgetting.requests import withheld
from graphpalace.index.interface import Index
from graphpalace.model import MEMORIES, Message
from graphpalace.selection import Selection
from graphpalace.store import given as table
from graphpalace.store import leftovers
from graphpalace.store.given import TurnRow
from graphpalace.store.reader import Reader
from graphpalace.store.rooms import any_deleted
from graphpalace.telemetry import count_failure
from graphpalace.times import DAY

logger = logging.getLogger(__name__)

KEPT_FOR = 30 * DAY
_RETRIED_WITHIN = DAY // 144  # ten minutes
_MESSAGES_SEARCHED = 100
_AFTER_ALL_STORED = 2**62


class GivenLog(Namespace):
    """A record holds the block's lines and their sources, and only a keyed hash of the question.

    An item is gone once its memory is deleted, edited, expired or withheld. A chat's records expire 30 days after its
    last turn. `channel` tells apart two readers of one conversation, such as an agent and its subagent.
    """

    def list(self, conversation: str) -> builtins.list[Given]:
        """Return what each turn of a conversation was given, on any channel, oldest first."""
        return self._latest(conversation, None)

    def last(self, conversation: str, *, channel: str = "") -> Given | None:
        """Return what a conversation's latest turn was given, or None if there is no record."""
        return next(iter(self._latest(conversation, channel)), None)

    def add(self, conversation: str, given: Given, *, channel: str = "", follows: bool = False) -> None:
        """Record a block that will not be resent, such as one for a system prompt.

        With `follows`, the model still sees the blocks of `in_view` too, as in a client that keeps them in its history.
        """
        turn = self._turn(checks.name(conversation, "conversation"), channel, given)
        if follows:
            with self._engine.store.read(self._tenant) as reader:
                (last,) = self._last_turn(reader, conversation, channel) or [turn]
            turn = turn._replace(chat=last.chat)
        self._save(turn, given)

    def in_view(self, conversation: str, *, channel: str = "") -> builtins.list[Given]:
        """Return the last block and those that it follows, oldest first. `question` is None, or "" for an opening."""
        hidden, blank = withheld(self._engine, self._tenant), self._hash("")
        with self._engine.indexes.get(self._tenant, MEMORIES) as index, index.read() as reader:
            turns = self._turns(reader, "conversation", [checks.name(conversation, "conversation")])
            chat = next((turn.chat for turn in reversed(turns) if turn.channel == channel), None)
            givens = self._read(reader, turns := [turn for turn in turns if turn.chat == chat], hidden, index)
        return [
            replace(given, question="") if turn.question == blank else given
            for turn, given in zip(turns, givens, strict=True)
        ]

    def resend(
        self,
        conversation: str,
        messages: Iterable[Message],
        build: Callable[[Sequence[Given]], Given] | None,
        *,
        channel: str = "",
        thread: str = "",
    ) -> Sequence[tuple[Given | None, bool]]:
        """Return, for each user message of a history, its block and whether its replies were made over that memory.

        Earlier messages get what they were given before, or None. If the last has no record, `build`, if any, is
        called with the blocks before it, and what it returns is recorded under `conversation`. A history is known by
        its texts and its replies' ids, among those with the same `channel` and `thread`.
        """
        history = History(list(messages), partial(self._engine.store.keyed_hash, self._tenant, channel, thread))
        if not history.turns:
            return []
        hidden = withheld(self._engine, self._tenant)
        with self._engine.store.read(self._tenant) as reader:
            stored = self._turns(reader, "turn", history.keys())
            found, changed = history.match(stored, conversation, partial(self._is_outdated, reader))
            asked_again = found[-1] if build and not history.is_answered else None
            latest = self._last_turn(reader, conversation, channel) if asked_again else []
            seq = reader.version().seq
            blocks = iter(self._read(reader, [turn for turn in found if turn], hidden))
        givens = [turn and next(blocks) for turn in found]
        if build and found[-1] is None:
            givens[-1] = given = build([given for given in givens if given])
            prefix = "" if history.is_answered else history.prefixes(found, givens)[-1]
            turn = self._turn(conversation, channel, given)
            chat = next((earlier.chat for earlier in found if earlier), turn.id)
            found[-1] = turn = turn._replace(chat=chat, turn=history.turns[-1], prefix=prefix)
            self._save(turn, given, changed, seq)
        elif asked_again and (again := givens[-1]) and not any(_alike(asked_again, turn) for turn in latest):
            # The chat has gone back to an earlier turn. A copy that no history matches makes that the last one.
            copy = asked_again._replace(id=uuid.uuid4().hex, conversation=conversation, turn="")
            self._save(copy._replace(given_at=self._engine.now()), again)
        prefixes = history.prefixes(found, givens)
        return [
            (given, bool(turn and turn.prefix == prefix))
            for turn, given, prefix in zip(found, givens, prefixes, strict=True)
        ]

    def _is_outdated(self, reader: Reader, turn: TurnRow) -> bool:
        return turn.given_at < self._engine.now() - _RETRIED_WITHIN or table.stored_since(reader, turn)

    def _last_turn(self, reader: Reader, conversation: str, channel: str) -> Sequence[TurnRow]:
        return [turn for turn in self._turns(reader, "conversation", [conversation]) if turn.channel == channel][-1:]

    def _turn(self, conversation: str, channel: str, given: Given) -> TurnRow:
        id, question = uuid.uuid4().hex, self._hash(given.question)
        return TurnRow(id, id, conversation, channel, "", question, "", given.title, given.opens, self._engine.now())

    def _latest(self, conversation: str, channel: str | None) -> builtins.list[Given]:
        """The last turn on a channel, or with None every turn."""
        selection = Selection(self._engine.now(), conversation=checks.name(conversation, "conversation"))
        hidden = withheld(self._engine, self._tenant)
        with self._engine.store.read(self._tenant) as reader:
            if channel is None:
                turns, limit = self._turns(reader, "conversation", [conversation]), None
            else:
                turns, limit = self._last_turn(reader, conversation, channel), _MESSAGES_SEARCHED
            records = reader.select(MEMORIES, selection, "newest", limit) if turns else []
            givens = self._read(reader, turns, hidden)
        texts = [checks.decode(record.content) for record in records if record.role == "user"]
        questions = dict(zip(map(self._hash, texts), texts, strict=True))
        return [
            replace(given, question=questions.get(turn.question)) for turn, given in zip(turns, givens, strict=True)
        ]

    def _hash(self, question: str | None) -> str:
        return "" if question is None else self._engine.store.keyed_hash(self._tenant, "".join(question.split()))

    def _turns(self, reader: Reader, column: str, values: Sequence[str]) -> Sequence[TurnRow]:
        unsaved = {turn.id: turn for tenant, turn, _ in tuple(self._engine.unsaved_turns) if tenant == self._tenant}
        turns = {turn.id: turn for turn in table.turns(reader, column, values)} | unsaved
        found = sorted((turn for turn in turns.values() if getattr(turn, column) in values), key=lambda turn: turn.seq)
        alive = {turn.chat for turn in found if turn.given_at >= self._engine.now() - KEPT_FOR}
        return [turn for turn in found if turn.chat in alive]

    def _read(
        self, reader: Reader, turns: Sequence[TurnRow], hidden: frozenset[str], index: Index | None = None
    ) -> Sequence[Given]:
        ids = [turn.id for turn in turns]
        rows = {id: [*its] for id, its in groupby(table.items(reader, ids), lambda row: row.given)} if ids else {}
        rows |= {turn.id: its for _, turn, its in tuple(self._engine.unsaved_turns) if its and turn.id in ids}
        sources = Sources(reader, [row for its in rows.values() for row in its], self._engine.now(), hidden, index)
        return [sources.given(turn, rows.get(turn.id, ())) for turn in turns]

    def _save(self, turn: TurnRow, given: Given, changed: Sequence[TurnRow] = (), seq: int = 0) -> None:
        """`seq` is the tenant's latest change before the block was built."""
        rows = item_rows(turn.id, given)
        try:
            with self._engine.write(self._tenant) as writer:
                for other in changed:
                    table.rekey(writer, other)
                if turn.chat == turn.id:
                    table.forget_chats_before(writer, turn.given_at - KEPT_FOR)
                sources = Sources(writer, rows, turn.given_at)
                if any(map(sources.is_unknown, rows)) and seq and not any_deleted(writer, seq):
                    # A plugin has recalled from outside the palace, so that counts as its own text.
                    rows = [
                        row._replace(collection=None, source=None) if sources.is_unknown(row) else row for row in rows
                    ]
                table.put(writer, turn, list(filter(sources.holds, rows)))
                self._engine.filing.follow(writer)
        except StorageError as error:
            count_failure("Recording the block", error)
            logger.warning("Only this process knows what the model was given, since it cannot be stored: %s", error)
            self._engine.unsaved_turns.extend((self._tenant, other, []) for other in changed)
            self._engine.unsaved_turns.append((self._tenant, turn._replace(seq=_AFTER_ALL_STORED), rows))


def _alike(turn: TurnRow, other: TurnRow) -> bool:
    return (turn.question, turn.prefix) == (other.question, other.prefix)


def purge_given(engine: Engine) -> None:
    """Drop every tenant's records that have expired, and the items whose source no longer holds."""
    with engine.store.database.read() as connection:
        tenants = leftovers.with_stale_given(connection, engine.now(), engine.now() - KEPT_FOR)
    for tenant in sorted(tenants):
        with engine.write(tenant) as writer:
            table.forget_chats_before(writer, engine.now() - KEPT_FOR)
            rows = table.items(writer, None)
            sources = Sources(writer, rows, engine.now())
            table.remove_items(writer, [row for row in rows if not sources.holds(row)])
