"""Store what a coding agent's session has said.

The transcript is the record, but it lags: a prompt is not in it yet when it is submitted, nor often a reply at Stop.
Those are stored at once from the event, without ids, and are known in the transcript by their text and order.
"""

import logging
import re
from collections.abc import Iterable

from graphpalace import Drawer, InputError, Message, Palace
from graphpalace_plugins.agents.cursor import Cursor, is_new_compaction, lines_from
from graphpalace_plugins.agents.events import Event
from graphpalace_plugins.agents.rewinds import mark_rewound
from graphpalace_plugins.agents.turns import lacks, records_after, resting_places, turns_of, with_reply
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.importers import Conversation, Skip, Source
from graphpalace_plugins.importers.chats import is_by_lines
from graphpalace_plugins.importers.logs import Log
from graphpalace_plugins.importers.matching import as_stored, without_spaces
from graphpalace_plugins.importers.sessions import READERS, fitted, is_rewound, shared_out

logger = logging.getLogger("graphpalace.hook")

# The transcript words a command in another way, and only it can tell whether unknown tags are a notice. Those wait.
_REWORDED = re.compile(r"\A\s*(?:!|/[\w:-]+(?!\S))|</[a-z]+[-_][\w-]+>")
_NO_REPLY = "[no response text]"


def typed_words(event: Event) -> str:
    """What the user typed of a prompt, to recall for. It is "" for a notice."""
    return READERS[event.agent].typed(event.said)


def keep_prompt(event: Event, session: Session, latest: list[Drawer]) -> None:
    """`latest` has the conversation's last messages, the newest first."""
    if (typed := typed_words(event)).strip() and not _REWORDED.search(typed):
        _append(session, Message("user", typed), latest)


def catch_up(event: Event, session: Session, wing: str, *, tool_use: bool = False) -> bool:
    """Store all that the transcript has and the palace lacks, which also mends what an earlier hook missed.

    Returns whether Gemini CLI has compacted the chat since the last call. A failure to store is raised, and the next
    call tries again.
    """
    palace, name = session.palace, event.conversation
    reply = Message("assistant", event.said if event.kind == "stop" and event.said != _NO_REPLY else "")
    log, cursor = _read(event, palace, tool_use)
    turns = turns_of(log.entries if log else [])
    chats = _by_conversation(log.chats() if cursor else shared_out(log, palace), palace) if log else {}
    said, records = chats.pop(name, []), records_after(turns, session.redact)
    is_lagging = lacks(turns[-1], reply.content)
    for other, messages in chats.items():  # what a resumed session replays
        _store(palace, other, wing, tool_use, _with_records(messages, records), 0)
    history = [*records.get(None, ()), *_with_records(with_reply(said, reply) if is_lagging else said, records)]
    has_news = not cursor or len(history) > 1 or any(map(is_rewound, said))
    if not said and is_lagging:
        _append(session, reply, palace.list(conversation=name, limit=1))
    elif said and has_news:
        _store(palace, name, wing, tool_use, history, cursor.position if cursor else 0)
        drawers = _drawers_of([*said, reply] if is_lagging else said, session, cursor)
        mark_rewound(palace, said, drawers)
        places = resting_places(turns, is_finished=bool(reply.content) and not is_lagging)
        # What an import added is at the end of the conversation, and may have been said before what precedes it there.
        in_order = {id: drawer for id, drawer in drawers.items() if id and "imported_from" not in drawer.metadata}
        moved = next((Cursor(offset, in_order[id]) for id, offset in places if id in in_order), None)
        if event.transcript and moved and moved != cursor:
            moved.save(palace, event.transcript)
    return bool(log and log.compacted_at is not None and is_new_compaction(palace, name, log.compacted_at))


def _append(session: Session, message: Message, latest: list[Drawer]) -> None:
    """Add a message, unless it is the newest already, as when an event comes twice."""
    said = without_spaces(session.redact(message.content))
    if not any(drawer.role == message.role and without_spaces(drawer.content) == said for drawer in latest[:1]):
        session.record_messages([message])


def _read(event: Event, palace: Palace, tool_use: bool) -> tuple[Log | None, Cursor | None]:
    """The transcript from its cursor on, or else all of it."""
    if not (path := event.transcript):
        return None, None
    reader, source = READERS[event.agent], Source(path, encoding="utf-8")
    try:
        if cursor := Cursor.load(palace, event.conversation, path):
            session = event.conversation.partition(":")[2]
            log = reader(source, session, tool_use=tool_use).read(lines_from(path, cursor.offset))
            if not (log.needs_start or _replays(log, session)):
                return log, cursor
        is_plain = path.suffix == ".jsonl" and is_by_lines(source)
        return reader(source, tool_use=tool_use).read(lines_from(path, 0) if is_plain else None), None
    except (InputError, OSError) as error:
        if path.exists():  # a new session has none yet
            logger.warning("The transcript cannot be read, so only the event's text is stored. %s", error)
        return None, None


def _replays(log: Log, session: str) -> bool:
    """Whether the new lines repeat some from before the cursor."""
    said = [(entry, entry.what) for entry in log.entries if isinstance(entry.what, Message)]
    prompted = [str(message.at) for entry, message in said if message.at and (entry.opens_turn or entry is said[0][0])]
    is_in_order = prompted == sorted(prompted) and len({message.id for _, message in said}) == len(said)
    return not is_in_order or any(entry.session != session for entry, _ in said)


def _by_conversation(chats: Iterable[Conversation | Skip], palace: Palace) -> dict[str, list[Message]]:
    said: dict[str, list[Message]] = {}
    for chat in chats:
        if isinstance(chat, Conversation):
            said.setdefault(chat.id, []).extend(line for line in fitted(chat, palace) if isinstance(line, Message))
    return said


def _with_records(messages: list[Message], records: dict[str | None, list[Message]]) -> list[Message]:
    return [each for message in messages for each in (message, *records.get(message.id or "", ()))]


def _store(palace: Palace, conversation: str, wing: str, tool_use: bool, messages: list[Message], start: int) -> None:
    """It is strict, since the cursor must not pass what was not stored."""
    session = Session(palace, conversation=conversation, wing=wing, tool_use=tool_use, strict=True)
    try:
        session.record_history([message.from_position(start) for message in messages])
    except InputError as error:  # the others are stored, and no later try would store this one
        logger.error("One message is left out. %s", error)


def _drawers_of(messages: list[Message], session: Session, cursor: Cursor | None) -> dict[str | None, Drawer]:
    """The drawer of each message whose id is stored, or whose text is stored as often as it was said."""
    since, start = (cursor.message.at, cursor.position) if cursor else (None, 0)
    listed = session.palace.list(conversation=session.conversation, since=since)
    drawers = sorted((each for each in listed if (each.position or 0) >= start), key=lambda each: each.position or 0)
    found = {drawer.message_id: drawer for drawer in drawers if drawer.message_id}
    alike: dict[tuple[str | None, str], tuple[list[str | None], list[Drawer]]] = {}
    for id, message in {message.id: as_stored(message) for message in messages if message.id not in found}.items():
        alike.setdefault((message.role, without_spaces(session.redact(message.content))), ([], []))[0].append(id)
    for drawer in drawers:
        if drawer.message_id is None and (same := alike.get((drawer.role, without_spaces(drawer.content)))):
            same[1].append(drawer)
    pairs = (zip(ids, stored, strict=True) for ids, stored in alike.values() if len(ids) == len(stored))
    return {id: drawer for same in (found.items(), *pairs) for id, drawer in same}
