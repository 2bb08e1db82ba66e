"""`palace.diary`: each agent's own notes, kept word for word, outside search and wake-up."""

import uuid
from dataclasses import dataclass
from datetime import datetime

from graphpalace import checks
from graphpalace.engine import Namespace
from graphpalace.model import Note, When
from graphpalace.selection import Selection
from graphpalace.store.rows import Record
from graphpalace.times import to_datetime
from graphpalace.writing import erasing
from graphpalace.writing.notes import add_notes

_COLLECTION = "graphpalace.diary"


@dataclass(frozen=True, slots=True, kw_only=True)
class DiaryEntry:
    """One entry of an agent's diary, word for word."""

    id: str
    agent: str
    content: str
    at: datetime


class Diary(Namespace):
    """An entry is an unsearchable item, in a wing that has its agent's name."""

    def write(self, agent: str, content: str, *, at: When | None = None) -> DiaryEntry:
        """Append an entry to an agent's diary, dated now or `at`, and return it. The same text twice is two entries."""
        checks.text(content, "The entry")
        note = Note(content, id=uuid.uuid4().hex, wing=checks.name(agent, "agent"), at=at, searchable=False)
        return _entry(add_notes(self._engine, self._tenant, _COLLECTION, [note], Note("", kind="item"))[0])

    def read(self, agent: str, last_n: int = 10) -> list[DiaryEntry]:
        """Return an agent's `last_n` latest entries, oldest first, or [] if it has none."""
        selection = Selection(self._engine.now(), checks.name(agent, "agent"))
        with self._engine.store.read(self._tenant) as reader:
            records = reader.select(_COLLECTION, selection, "newest", checks.whole_number(last_n, "last_n", least=1))
        return list(map(_entry, reversed(records)))

    def agents(self) -> dict[str, int]:
        """Return each agent that has a diary, with its number of entries."""
        with self._engine.store.read(self._tenant) as reader:
            rooms = reader.rooms(_COLLECTION, Selection(self._engine.now()))
        return {agent: count for (agent, _), count in rooms.items()}

    def delete(self, id: str) -> bool:
        """Delete an entry, and return whether there was one. Its bytes stay in the file until `purge`."""
        return bool(erasing.delete(self._engine, self._tenant, _COLLECTION, "id", [checks.name(id, "id")]))


def _entry(record: Record) -> DiaryEntry:
    content = checks.decode(record.content)
    return DiaryEntry(id=record.id, agent=record.wing, content=content, at=to_datetime(record.happened_at))
