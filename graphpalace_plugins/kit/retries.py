"""What became of a question that is met again: after a failure, or when its turn is resumed."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from graphpalace import Message
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.session import guarded

T = TypeVar("T")

_RECENT, _RECORDS_OF_A_TURN = 200, 20


def without_retries(messages: Iterable[T], said: Callable[[T], object] = lambda step: step) -> list[T]:
    """A framework's history may keep each try. `said` gives a `Message` for one that the user or the model wrote."""
    kept, last = [], None
    for message in messages:
        if isinstance(words := said(message), Message) and (words.role == "user" or words.content.strip()):
            same = words.role, words.content, words.speaker, words.metadata
            if words.role == "user" and same == last:
                continue
            last = last if words.role == "tool" else same
        kept.append(message)
    return kept


def unanswered_in(session: Session, question: str) -> str | None:
    """The conversation that ends with this question, if the session's does. One with no name may go on with any."""

    def find() -> str | None:
        conversation = session.conversation if session._is_named else None
        latest = session.palace.list(conversation=conversation, limit=_RECORDS_OF_A_TURN if session._tool_use else 1)
        for last in [drawer for drawer in latest if drawer.role != "tool"][:1]:
            if last.role == "user" and last.content == session.redact(question):
                return last.conversation
        return None

    return guarded(session, "Looking for the question", find)


def was_kept_out(session: Session, question: str) -> bool:
    """Whether a question that has been recorded is not the last that is stored, as when it was private."""

    def is_missing() -> bool:
        recent = session.palace.list(conversation=session.conversation if session._is_named else None, limit=_RECENT)
        asked = [drawer.content for drawer in recent if drawer.role == "user"]
        return session.redact(question) not in (asked[:1] if session._is_named else asked)

    return bool(question.strip() and guarded(session, "Looking for the question", is_missing))
