"""pi's sessions. Their entries form a tree, and the last entry is on the branch that counts."""

import re

from graphpalace import Message
from graphpalace.prompt import strip_blocks
from graphpalace_plugins.importers.chats import TOOL_TRAFFIC, branch, id_of, joined, project, text_blocks, time_of
from graphpalace_plugins.importers.logs import INJECTED, PRIVATE, SUMMARY, Entry, Log, within
from graphpalace_plugins.importers.reading import Fields, as_dict, as_list, as_text
from graphpalace_plugins.importers.source import Source

_EXPANDED = re.compile(
    r'(?:\s*(?:<skill name="[^"\n]+" location="[^"\n]+">\n.*?\n</skill>|<file name="(?:/|\w:\\)[^"\n]+">.*?</file>))+',
    re.DOTALL,
)
_NOT_SAID = {"compaction": SUMMARY, "branch_summary": SUMMARY, "custom_message": INJECTED}


class PiLog(Log):
    agent = "pi"

    def __init__(self, source: Source, session: str | None = None, *, tool_use: bool = False) -> None:
        super().__init__(source, session, tool_use=tool_use)
        self._parents: dict[str, str | None] = {}
        self._nodes: list[tuple[str, list[Entry]]] = []
        self._is_on = True  # also further on, since reading goes on from a message that was stored

    @staticmethod
    def typed(text: str) -> str:
        rest = strip_blocks(text)
        return rest[expanded.end() :].strip() if (expanded := _EXPANDED.match(rest)) else rest

    @staticmethod
    def is_own(line: Fields) -> bool:
        return line.get("type") == "session" and {"id", "cwd", "timestamp"} <= line.keys()

    @staticmethod
    def root(source: Source) -> Source:
        return within(source, "agent", "sessions") if source.name in (".pi", "agent") else source

    def _take(self, line: Fields) -> None:
        kind, first = as_text(line.get("type")), len(self.entries)
        if kind == "session":
            self._session, self.wing = id_of(line.get("id")) or self._session, project(line.get("cwd"))
            return
        if kind == "custom" and line.get("customType") == "graphpalace":
            self._is_on = bool(as_dict(line.get("data")).get("enabled", self._is_on))
        elif kind == "message" and self._is_on:
            self._take_message(as_dict(line.get("message")), line)
        elif kind == "message" or kind in _NOT_SAID:
            self._add(_NOT_SAID.get(kind, PRIVATE))
        if "parentId" in line and (id := id_of(line.get("id"))):
            self._link(id, id_of(line["parentId"]))
            self._nodes.append((id, self.entries[first:]))

    def _link(self, id: str, parent: str | None) -> None:
        if self._nodes and parent not in self._parents:
            self.needs_start |= self._is_partial
            parent = parent and self._nodes[-1][0]  # a damaged line must not cut off all that came before it
        self._parents.setdefault(id, parent)

    def _finish(self) -> None:
        live = set(branch(self._parents, self._nodes[-1][0] if self._nodes else None))
        for id, entries in self._nodes:
            for entry in entries:
                entry.rewound = id not in live

    def _take_message(self, message: Fields, line: Fields) -> None:
        role, content = message.get("role"), message.get("content")
        texts, at = text_blocks(content), time_of(line.get("timestamp"), message.get("timestamp"))
        if role == "toolResult":
            self._result(id_of(message.get("toolCallId")), joined(texts), bool(message.get("isError")))
        elif role not in ("user", "assistant"):
            self._add(INJECTED)
        elif text := joined(list(map(self.typed, texts)) if role == "user" else texts):
            # An entry's id is too short to be unique among sessions. A fork keeps both it and the time.
            id = f"{line.get('timestamp') or self._session}:{id_of(line.get('id')) or len(self.entries)}"
            self._add(self._trimmed(Message(role, text, id=id, at=at), texts, content), opens_turn=role == "user")
        else:
            self._add(INJECTED if role == "user" else TOOL_TRAFFIC, opens_turn=role == "user")
        for call in (block for block in map(as_dict, as_list(content)) if block.get("type") == "toolCall"):
            self._call(id_of(call.get("id")), as_text(call.get("name")), call.get("arguments"), at)
