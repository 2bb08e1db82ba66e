"""What the readers of coding agents' session logs share. Import and the hook both read through them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import Any, ClassVar, Self

from graphpalace import Message, Palace
from graphpalace_plugins.hooks.tool_use import ToolUse
from graphpalace_plugins.importers.chats import TOOL_TRAFFIC, log_lines, logs, other_parts
from graphpalace_plugins.importers.contract import Conversation, Skip
from graphpalace_plugins.importers.matching import without_spaces
from graphpalace_plugins.importers.reading import Fields, as_dict
from graphpalace_plugins.importers.source import Source

Line = tuple[int | None, Any]
"""Where a line starts in its file, if that is known, and its value."""

REWOUND = "rewound"
"""The key in the metadata of a message that the user took back."""

BOOKKEEPING = Skip("bookkeeping line")
INJECTED = Skip("text that the agent injected")
SUMMARY = Skip("summary")
REPEAT = Skip("message that is logged twice")
_FOREIGN = Skip("line that is not from this agent", understood=False)
_KEY_OF_A_LINE = re.compile(r"type|record_type|id|sessionId|\$\w+")
PRIVATE = Skip("message from while memory was off")


@dataclass(slots=True)
class Entry:
    """One thing that a log tells. A later line may change it."""

    what: Message | ToolUse | Skip
    session: str
    offset: int | None
    opens_turn: bool = False
    rewound: bool = False


class Log:
    """One file of a session, read from its start, or with a `session` from a message further on.

    A subclass for each agent takes the lines one by one. Only what was said is kept, and with `tool_use` the calls.
    """

    agent: ClassVar[str]

    def __init__(self, source: Source, session: str | None = None, *, tool_use: bool = False) -> None:
        self.source = source
        self.entries: list[Entry] = []
        self.wing: str | None = None
        self.needs_start = False
        """Whether a line refers to what came before those that were read."""
        self.compacted_at: int | None = None
        """Where its last compaction is, for an agent that sends no event of that."""
        self._session = session or source.name.partition(".")[0]
        self._is_partial = session is not None
        self._tool_use = tool_use
        self._calls: dict[object, ToolUse] = {}
        self._offset: int | None = None
        self._dropped: dict[str | None, list[Skip]] = {}

    @staticmethod
    def typed(text: str) -> str:
        """What the user typed of a prompt."""
        raise NotImplementedError

    @staticmethod
    def is_own(line: Fields) -> bool:
        """Whether only this agent writes such a line."""
        raise NotImplementedError

    @staticmethod
    def root(source: Source) -> Source:
        """The folder of logs within the agent's own folder, or else the source itself."""
        return source

    @staticmethod
    def files(root: Source) -> Iterator[Source]:
        return logs(root)

    def read(self, lines: Iterable[Line] | None = None) -> Self:
        for _ in self._taking(lines):
            pass
        self._finish()
        return self

    def first_id(self) -> str | None:
        """That of the first message, which a fork shares. It reads no further."""
        return next((entry.what.id for entry in self._taking(None) if isinstance(entry.what, Message)), None)

    def chats(self) -> Iterator[Conversation]:
        """A resumed session may replay lines of the one before, and each goes to the session that it names."""
        for session, entries in groupby(self.entries, key=lambda entry: entry.session):
            told = list(map(_told, entries))
            told += [skip for said in told if isinstance(said, Message) for skip in self._dropped.get(said.id, ())]
            yield Conversation(f"{self.agent}:{session}", told, wing=self.wing, live=True)

    def leave_out_known(self, palace: Palace) -> None:
        """Drop what an earlier release stored under another conversation's name."""

    def _take(self, line: Fields) -> None:
        raise NotImplementedError

    def _finish(self) -> None:
        """Settle what only the whole log tells."""

    def _taking(self, lines: Iterable[Line] | None) -> Iterator[Entry]:
        for offset, line in ((None, line) for line in log_lines(self.source)) if lines is None else lines:
            self._offset, before = offset, len(self.entries)
            if not isinstance(line, Skip) and not any(map(_KEY_OF_A_LINE.fullmatch, as_dict(line))):
                line = replace(_FOREIGN, where=str(self.source))
            if not isinstance(line, Skip):
                self._take(as_dict(line))
            if len(self.entries) == before:
                self._add(line if isinstance(line, Skip) else BOOKKEEPING)
            yield from self.entries[before:]

    def _add(self, what: Message | ToolUse | Skip, *, opens_turn: bool = False) -> Entry:
        self.entries.append(entry := Entry(what, self._session, self._offset, opens_turn))
        return entry

    def _trimmed(self, message: Message, texts: list[str], content: object) -> Message:
        """Note what the message lacks of its line's texts and other parts."""
        dropped = list(other_parts(content, str(self.source)))
        if without_spaces(message.content) != without_spaces("".join(texts)):
            dropped.append(replace(INJECTED, where=str(self.source)))
        self._dropped[message.id] = dropped
        return message

    def _add_answers(self, answers: Iterable[tuple[str, str]], id: str | None, at: datetime | None) -> None:
        """What the user typed at a tool. A question is the assistant's message, so that its answer reads with it."""
        for number, (question, answer) in enumerate(answers):
            for role, text in (("assistant", question), ("user", answer)):
                if text.strip() and answer.strip():
                    self._add(Message(role, text.strip(), id=id and f"{id}:{role}:{number}", at=at))

    def _call(self, id: str | None, name: str, arguments: object, at: datetime | None) -> None:
        self._calls[id] = ToolUse(id, name, arguments if isinstance(arguments, dict | str) else {}, "", at=at)

    def _result(self, id: str | None, output: str, failed: bool | None) -> ToolUse | None:
        """Add a call's result, and return the call if it was seen."""
        call = self._calls.pop(id, None)
        self._add(replace(call, output=output, failed=failed) if call and self._tool_use else TOOL_TRAFFIC)
        return call

    def _rewind(self, start: int) -> None:
        for entry in self.entries[start:]:
            entry.rewound = True


def within(folder: Source, *names: str) -> Source:
    """The folder that the names lead to, of which any may be missing."""
    for name in names:
        folder = child if (child := folder.child(name)) and child.is_folder else folder
    return folder


def _told(entry: Entry) -> Message | Skip:
    if isinstance(entry.what, ToolUse):
        return TOOL_TRAFFIC
    if entry.rewound and isinstance(entry.what, Message):
        return replace(entry.what, metadata={REWOUND: True})
    return entry.what
