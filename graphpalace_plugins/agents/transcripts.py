"""Store what a coding agent's session has said.

The transcript is the record, but it lags: a prompt is not in it yet when it is submitted, nor often a reply at Stop.
Those are stored at once from the event, without ids, and are known in the transcript by their text and order.
"""

import logging
import re
from itertools import takewhile
from pathlib import Path

from graphpalace import Drawer, InputError, Message, Palace
from graphpalace.prompt import strip_blocks
from graphpalace_plugins.agents.events import Event
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.importers import Conversation, Source
from graphpalace_plugins.importers.claude_code import read_chats
from graphpalace_plugins.importers.matching import without_spaces

logger = logging.getLogger("graphpalace.hook")

# The transcript words a command, or a prompt with Claude Code's own tags, in another way. Those wait for it.
_REWORDED = re.compile(r"\A\s*(?:!|/[\w:-]+(?!\S))|</[a-z]+[-_][\w-]+>")


def typed_words(event: Event) -> str:
    """What the user typed of a prompt, to recall for. It is "" for a notice."""
    return event.said


def keep_prompt(event: Event, session: Session, latest: list[Drawer]) -> None:
    """`latest` has the conversation's last messages, the newest first."""
    if not _REWORDED.search(strip_blocks(event.said)):
        _append(session, Message("user", event.said), latest)


def _append(session: Session, message: Message, latest: list[Drawer]) -> None:
    """Add a message, unless it is the newest already, as when an event comes twice."""
    said = without_spaces(session.redact(message.content))
    if not any(drawer.role == message.role and without_spaces(drawer.content) == said for drawer in latest[:1]):
        session.record_messages([message])


def catch_up(event: Event, session: Session, wing: str, *, tool_use: bool = False) -> None:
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
