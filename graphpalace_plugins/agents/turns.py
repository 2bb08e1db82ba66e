"""What the turns of a log tell the hook: the records of their tools, how the last one ends, and where to go on from."""

from collections.abc import Callable, Iterator
from itertools import takewhile

from graphpalace import Message
from graphpalace_plugins.hooks.tool_use import ToolUse, tool_records
from graphpalace_plugins.importers.chats import TOOL_TRAFFIC
from graphpalace_plugins.importers.logs import PRIVATE, Entry
from graphpalace_plugins.importers.matching import without_spaces


def turns_of(entries: list[Entry]) -> list[list[Entry]]:
    """There is at least one. Each has its opening entry, and those with messages or tools."""
    turns: list[list[Entry]] = [[]]
    for entry in entries:
        if entry.opens_turn:
            turns.append([entry])
        elif isinstance(entry.what, Message | ToolUse) or entry.what in (TOOL_TRAFFIC, PRIVATE):
            turns[-1].append(entry)
    return turns


def records_after(turns: list[list[Entry]], redact: Callable[[str], str]) -> dict[str | None, list[Message]]:
    """Each turn's records, by the id of the last message before its last call. None is the start of the log."""
    records: dict[str | None, list[Message]] = {}
    last = place = None
    for turn in turns:
        uses = []
        for entry in (entry for entry in turn if not entry.rewound):
            if isinstance(entry.what, Message):
                last = entry.what.id
            elif isinstance(entry.what, ToolUse):
                uses.append(entry.what)
                place = last
        if uses:
            records.setdefault(place, []).extend(tool_records(uses, redact))
    return records


def lacks(turn: list[Entry], reply: str) -> bool:
    """Whether a reply is yet to be written. Gemini CLI's event joins all that the turn said, so its end tells."""
    if not (said := without_spaces(reply)) or not turn:
        return bool(said)
    last = turn[-1]
    if last.rewound or last.what is PRIVATE:
        return False
    return not ((written := without_spaces(_reply_in(last))) and said.endswith(written))


def with_reply(history: list[Message], reply: Message) -> list[Message]:
    """The history, ending with the whole reply. The transcript may have all, the first few or none of its lines."""
    lines = takewhile(lambda message: message.role == "assistant", reversed(history))
    tail, said, written = "", without_spaces(reply.content), 0
    for count, line in enumerate(lines, 1):
        if said.startswith(tail := without_spaces(line.content) + tail):
            written = count
    return history if tail.endswith(said) else [*history[: len(history) - written], reply]


def resting_places(turns: list[list[Entry]], *, is_finished: bool) -> Iterator[tuple[str | None, int]]:
    """The ids and offsets of the messages from which reading can go on without splitting a turn, the last first."""
    for turn in reversed(turns):
        ends = [entry for entry in turn[-1:] if _reply_in(entry) and (is_finished or turn is not turns[-1])]
        for entry in (*ends, *(entry for entry in turn[:1] if entry.opens_turn)):
            if isinstance(entry.what, Message) and entry.offset is not None and not entry.rewound:
                yield entry.what.id, entry.offset


def _reply_in(entry: Entry) -> str:
    return entry.what.content if isinstance(entry.what, Message) and entry.what.role == "assistant" else ""
