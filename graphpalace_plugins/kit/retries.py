"""What became of a question that is met again: after a failure, or when its turn is resumed."""

from collections.abc import Iterable

from graphpalace import Message
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.session import guarded
from graphpalace_plugins.hooks.using.log import Step

_RECENT = 200


def without_retries(steps: Iterable[Step]) -> list[Step]:
    """A framework's history may keep each try."""
    kept: list[Step] = []
    for step in steps:
        if not (isinstance(step, Message) and step.role == "user" and kept[-1:] == [step]):
            kept.append(step)
    return kept


def unanswered_in(session: Session, question: str) -> str | None:
    """The conversation that ends with this question, if the session's does. One with no name may go on with any."""

    def find() -> str | None:
        for last in session.palace.list(conversation=session.conversation if session._is_named else None, limit=1):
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
