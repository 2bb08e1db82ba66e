"""Tell what is new in a chat history that is seen only now and then, and whose messages have no ids."""

from dataclasses import dataclass, field

from graphpalace import Message
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.using.log import Step


@dataclass
class Progress:
    """One chat's history as it was last seen. If that does not show what is new, the palace compares the text."""

    _seen: list[int] = field(default_factory=list)
    _all_stored: bool = True

    async def read(self, session: Session, history: list[Step]) -> None:
        """Store what is new in the whole of the active history."""
        hashes, seen = _hashes(history), self._seen
        if len(history) == 1 and _is_question(history[0]) and hashes != seen:
            self._seen, self._all_stored = hashes, True  # it has restarted, so even the same words are a new message
            await self._append(session, history)
            return
        if hashes != seen[: len(hashes)]:
            self._seen = hashes
        added = history[len(seen) :]
        # A whole turn that this block never saw may have been stored by another process.
        missed_a_turn = any(map(_is_question, added[:-1]))
        if seen and hashes[: len(seen)] == seen and self._all_stored and not missed_a_turn:
            await self._append(session, added)
        else:
            await session.arecord_history(history)

    def drop(self, oldest: list[Step]) -> bool:
        """Note that these have left the history, and say whether they are known to be stored."""
        known = self._seen[: len(oldest)] == _hashes(oldest)
        self._seen = self._seen[len(oldest) :] if known else []
        return known and self._all_stored

    async def _append(self, session: Session, messages: list[Step]) -> None:
        if any(not isinstance(step, Message) or step.content.strip() for step in messages):
            self._all_stored = False  # if capture fails, later reads offer the whole history again
            self._all_stored = bool(await session.arecord_messages(messages))


def _hashes(messages: list[Step]) -> list[int]:
    return [hash((step.role, step.content) if isinstance(step, Message) else ascii(step)) for step in messages]


def _is_question(step: Step) -> bool:
    return isinstance(step, Message) and step.role == "user"
