"""Answer Claude Code's events.

The transcript is the record, but it lags: a prompt is not in it yet when it is submitted, nor often a reply at Stop.
Those are stored at once from the event, without ids, and are known in the transcript by their text and order.
"""

import json
import logging
import math
import os
import re
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Self

from graphpalace import Drawer, InputError, Message, Palace
from graphpalace.prompt import count_tokens, strip_blocks
from graphpalace_plugins import _GENERAL
from graphpalace_plugins.hooks import Session, WakeUp, hookimpl
from graphpalace_plugins.importers import Conversation, Source
from graphpalace_plugins.importers.claude_code import conversation_id, read_chats
from graphpalace_plugins.importers.matching import without_spaces
from graphpalace_plugins.importers.repositories import repository_name

logger = logging.getLogger("graphpalace.hook")

EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")

_MOST_CHARACTERS = 9900  # Claude Code puts context of over 10,000 in a file
_MESSAGES_IN_VIEW = 20
# The transcript words a command, or a prompt with Claude Code's own tags, in another way. Those wait for it.
_REWORDED = re.compile(r"\A\s*(?:!|/[\w:-]+(?!\S))|</[a-z]+[-_][\w-]+>")


@dataclass(frozen=True)
class Event:
    name: str
    conversation: str
    folder: Path
    transcript: Path | None
    said: str
    """The prompt, or the reply."""

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"Standard input is not an event in JSON ({error}). See: hook --help") from error

        def field(key: str, *, required: bool = False) -> str:
            value = fields.get(key) if isinstance(fields, dict) else None
            if (required and not value) or not isinstance(value, str | None):
                raise InputError(f"The event needs a string as its {key}. See: hook --help")
            return value or ""

        if (name := field("hook_event_name", required=True)) not in EVENTS:
            raise InputError(f"The event {name[:80]!r} is not served. Keep the hook to {', '.join(EVENTS)}.")
        transcript = field("transcript_path")
        return cls(
            name,
            conversation_id(field("session_id", required=True)),
            Path(field("cwd")),
            Path(transcript).expanduser() if transcript else None,
            field("last_assistant_message" if name == "Stop" else "prompt"),
        )

    def wing(self) -> str:
        """The repository, or else the folder that Claude Code was started in."""
        project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or self.folder).absolute()
        plain = "" if project == Path.home() else project.name.strip()
        return repository_name(self.folder) or repository_name(project) or plain or _GENERAL


def answer(event: Event, palace: Palace, wing: str, *, only_wing: bool) -> str:
    """Store what the event tells, and return the context to add to the chat."""
    count = partial(_share_of_budget, palace.config.context.max_tokens)
    if event.name == "SessionStart":
        return Session(palace, wing=wing, only_wing=True, count_tokens=count).context()
    session = Session(
        palace,
        conversation=event.conversation,
        wing=wing,
        only_wing=only_wing,
        plugins=[_NoWakeUp()],
        count_tokens=count,
    )
    if event.name == "Stop":
        _catch_up(event, session, wing)
        return ""
    latest = palace.list(conversation=event.conversation, limit=_MESSAGES_IN_VIEW)
    if not _REWORDED.search(strip_blocks(event.said)):
        _append(session, Message("user", event.said), latest)
    return session.context(event.said, prompt=[drawer.content for drawer in reversed(latest)])


def _share_of_budget(budget: int, text: str) -> int:
    """A text's tokens, or more if the characters that Claude Code allows would run out first."""
    return max(count_tokens(text), math.ceil(budget * len(text) / _MOST_CHARACTERS))


class _NoWakeUp:
    """Turns wake-up off. SessionStart has given it, and Claude Code keeps it in the chat."""

    @hookimpl
    def graphpalace_wake_up(self, event: WakeUp) -> str:
        return ""


def _append(session: Session, message: Message, latest: list[Drawer]) -> None:
    """Add a message, unless it is the newest already, as when an event comes twice."""
    said = without_spaces(session.redact(message.content))
    if not any(drawer.role == message.role and without_spaces(drawer.content) == said for drawer in latest[:1]):
        session.record_messages([message])


def _catch_up(event: Event, session: Session, wing: str) -> None:
    """Store all that the transcript has and the palace lacks, which also mends what an earlier hook missed."""
    chats, reply = _read(event.transcript, session.palace), Message("assistant", event.said)
    history = chats.pop(event.conversation, [])
    if history:
        session.record_history(_with_reply(history, reply))
    else:
        _append(session, reply, session.palace.list(conversation=event.conversation, limit=1))
    for name, messages in chats.items():  # what a resumed session replays
        Session(session.palace, conversation=name, wing=wing).record_history(messages)


def _read(transcript: Path | None, palace: Palace) -> dict[str, list[Message]]:
    chats: dict[str, list[Message]] = {}
    try:
        for chat in read_chats(palace, Source(transcript)) if transcript else ():
            if isinstance(chat, Conversation):
                chats.setdefault(chat.id, []).extend(line for line in chat.messages if isinstance(line, Message))
    except InputError as error:
        logger.warning("Only the reply is stored. %s", error)
        return {}
    return chats


def _with_reply(history: list[Message], reply: Message) -> list[Message]:
    """The history, ending with the whole reply. The transcript may have all, the first few or none of its lines."""
    lines = takewhile(lambda message: message.role == "assistant", reversed(history))
    tail, said, written = "", without_spaces(reply.content), 0
    for count, line in enumerate(lines, 1):
        if said.startswith(tail := without_spaces(line.content) + tail):
            written = count
    return history if tail.endswith(said) else [*history[: len(history) - written], reply]
