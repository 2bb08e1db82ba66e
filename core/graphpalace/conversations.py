"""`palace.conversations`: the tenant's messages, by the chat that they were said in."""

import builtins
from dataclasses import dataclass
from datetime import datetime

from graphpalace import checks
from graphpalace.engine import Namespace
from graphpalace.model import MEMORIES, Drawer
from graphpalace.selection import Selection
from graphpalace.store import conversations as table
from graphpalace.times import to_datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class ConversationSummary:
    """What is stored of one conversation."""

    name: str
    messages: int
    last_at: datetime
    opening: Drawer
    """The user's first message, or the first of all if the user has none."""


class Conversations(Namespace):
    """A conversation is there for as long as one of its messages is."""

    def list(self, *, limit: int | None = None, offset: int = 0) -> builtins.list[ConversationSummary]:
        """Return the conversations, the one with the latest message first. `limit=None` is all."""
        limit = None if limit is None else checks.whole_number(limit, "limit", least=0)
        offset = checks.whole_number(offset, "offset", least=0)
        selection = Selection(self._engine.now())
        with self._engine.store.read(self._tenant) as reader:
            rows = table.summaries(reader, selection, limit, offset)
            openings = table.at(reader, selection, {(name, first) for name, _, _, first in rows}) if rows else []
        drawers = {record.conversation: record.drawer(MEMORIES) for record in openings}
        return [
            ConversationSummary(name=name, messages=count, last_at=to_datetime(last), opening=drawers[name])
            for name, count, last, _ in rows
        ]

    def ids(self, conversation: str) -> builtins.list[str]:
        """Return the ids of a conversation's messages in the order in which they were said, or [] if it has none."""
        selection = Selection(self._engine.now(), conversation=checks.name(conversation, "conversation"))
        with self._engine.store.read(self._tenant) as reader:
            return table.ids(reader, selection)

    def speakers(self) -> dict[str, int]:
        """Return each speaker with their number of messages, most first. A message with none counts for its role."""
        with self._engine.store.read(self._tenant) as reader:
            counts = table.speakers(reader, Selection(self._engine.now()))
        return dict(sorted(counts, key=lambda pair: (-pair[1], pair[0])))
