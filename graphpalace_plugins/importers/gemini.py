"""Gemini CLI's sessions: one JSON document, or JSON Lines that add messages, repeat them and take them back."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

from graphpalace import Message, Palace
from graphpalace_plugins.importers.chats import TOOL_TRAFFIC, id_of, joined, project, time_of, word
from graphpalace_plugins.importers.contract import Skip
from graphpalace_plugins.importers.logs import INJECTED, REPEAT, SUMMARY, Entry, Log, within
from graphpalace_plugins.importers.matching import known_positions
from graphpalace_plugins.importers.reading import Fields, as_dict, as_list, as_text
from graphpalace_plugins.importers.source import Source

_ROLES = {"user": "user", "gemini": "assistant"}
_UNIQUE_ID_LENGTH = 20
_ADDED = re.compile(
    r"<hook_context>(?:(?!<hook_context>).)*?</hook_context>|\n--- Content from referenced \w+ ---.*"
    r"|\n?\[System: You [^\n]*\]\Z",
    re.DOTALL,
)
_NOT_THE_USERS = re.compile(
    r"\s*(?:<session_context>|(?:<scratchpad>.*?</scratchpad>\s*|```xml\s*)?<state_snapshot>"
    r"|This is the Gemini CLI\. We are|System: (?:Please continue|Potential loop)"
    r"|Here is (?:the|a summary of changes in the) user's editor context"
    r"|I ran the following shell command:\n```|Background execution update:\n<)",
    re.DOTALL,
)
_HINT = re.compile(r"User (?:steering update|hints):\n<user_input>\n(.*?)\n</user_input>", re.DOTALL)
_AFTER_A_SUMMARY = "Got it. Thanks for the additional context!"
_PLACEHOLDERS = (
    _AFTER_A_SUMMARY,
    "Got it. Thanks for the context!",
    "[The previous response was interrupted before it completed.]",
)
_WORKSPACE = re.compile(r"(?:\*\*Workspace Directories:\*\*\s+- |currently working in the directory: )([^\n]+)")
_PLAN_REFUSED = re.compile(r"Plan rejected\. User feedback: (.*?)(?:\s+The plan is stored at: .*)?", re.DOTALL)
_HASH = re.compile(r"[\da-f]{64}")


@dataclass
class _Record:
    start: int
    """The number of its first entry."""
    entry: Entry
    content: object


class GeminiLog(Log):
    agent = "gemini"

    def __init__(self, source: Source, session: str | None = None, *, tool_use: bool = False) -> None:
        super().__init__(source, session, tool_use=tool_use)
        self._records: dict[str, _Record] = {}
        self._since_reply: list[_Record] = []
        self._ended_calls: set[tuple[str, str | None]] = set()
        self._is_subagent = False

    @staticmethod
    def typed(text: str) -> str:
        if hint := _HINT.match(text):
            return hint[1]
        typed = _ADDED.sub("", text)
        return "" if _NOT_THE_USERS.match(typed) else text if typed == text else typed.strip()

    @staticmethod
    def is_own(line: Fields) -> bool:
        is_list = any("role" in as_dict(message) for message in as_list(line.get("messages")))
        return (
            "sessionId" in line and ("projectHash" in line or {"startTime", "messages"} <= line.keys()) and not is_list
        )

    @staticmethod
    def root(source: Source) -> Source:
        return within(source, "tmp") if source.name == ".gemini" else source

    @staticmethod
    def files(root: Source) -> Iterator[Source]:
        for file in root.files():
            is_session = file.name.startswith("session") or PurePath(str(file)).parent.name == "chats"
            if file is root or file.suffix == ".jsonl" or (is_session and file.suffix == ".json"):
                yield file

    def leave_out_known(self, palace: Palace) -> None:
        """The first release read a JSON session as a list of the user's messages."""
        listed = [
            (record.entry, Message("user", record.content))
            for record in self._records.values()
            if isinstance(record.content, str) and record.content.strip() and record.entry.opens_turn
        ]
        for position in known_positions(palace, f"list:{self._session}", [message for _, message in listed]):
            listed[position][0].what = Skip("message that was imported before, as part of a list")

    def _take(self, line: Fields) -> None:
        changes = as_dict(line.get("$set"))
        if "$rewindTo" in line:
            if record := self._records.get(as_text(line["$rewindTo"])):
                self._rewind(record.start)
            self.needs_start |= self._is_partial and not record
        elif "$patch" in line:
            self._replace(list(map(as_text, as_list(as_dict(line["$patch"]).get("removeIds")))))
        elif "messages" in changes:
            self.needs_start |= self._is_partial
            self._take_all(changes)
            kept = {id_of(as_dict(message).get("id")) for message in as_list(changes["messages"])}
            self._replace([id for id in self._records if id not in kept])
        elif "sessionId" in line and "type" not in line:
            self._session = id_of(line["sessionId"]) or self._session
            self._is_subagent = line.get("kind") == "subagent"
            self._take_all(line)
        else:
            self._take_message(line)

    def _finish(self) -> None:
        if self._is_subagent:
            self.entries = [Entry(Skip("subagent's transcript", where=str(self.source)), self._session, None)]
        self.wing = self.wing or (None if self._is_partial else _project_of(self.source))

    def _take_all(self, holder: Fields) -> None:
        self._offset = None  # reading cannot go on from the middle of a line
        for message in as_list(holder.get("messages")):
            self._take_message(as_dict(message))

    def _take_message(self, message: Fields) -> None:
        role, content = _ROLES.get(word(message.get("type"))), message.get("content")
        key = id_of(message.get("id")) or f"line {len(self.entries)}"
        id = key if len(key) >= _UNIQUE_ID_LENGTH else f"{self._session}:{key}"
        what, text = self._said(message, role, id), "".join(_texts(content))
        if not self.wing and what is INJECTED and (workspace := _WORKSPACE.search(text)):
            self.wing = project(workspace[1])
        if record := self._records.get(key):  # it comes again with each change
            if isinstance(what, Message) and record.entry.what not in (REPEAT, SUMMARY):
                record.entry.what = what
        else:
            if role == "assistant" and text == _AFTER_A_SUMMARY:
                self.compacted_at = self._offset or len(self.entries)
                for summary in self._since_reply[-1:]:
                    summary.entry.what, summary.entry.opens_turn = SUMMARY, False
            entry = self._add(what, opens_turn=role == "user" and isinstance(what, Message))
            self._records[key] = record = _Record(len(self.entries) - 1, entry, content)
            self._since_reply.append(record)
            if role == "assistant" and isinstance(content, str):  # one that the model wrote, and no copy
                self._since_reply = []
        for call in map(as_dict, as_list(message.get("toolCalls"))):
            self._take_call(call, id)

    def _said(self, message: Fields, role: str | None, id: str) -> Message | Skip:
        if role is None:
            return Skip("notice")
        parts = message.get("content")
        if not (texts := _texts(parts)) or any("functionResponse" in as_dict(part) for part in as_list(parts)):
            texts = [text for text in texts if _HINT.match(text)]
        if not (text := "".join(texts)).strip():
            return TOOL_TRAFFIC
        if role == "user":
            is_nudge = text == "Please continue." and message.get("displayContent")
            text = "" if is_nudge else self.typed(text)
        if not text.strip() or text in _PLACEHOLDERS:
            return INJECTED
        return self._trimmed(Message(role, text, id=id, at=time_of(message.get("timestamp"))), texts, parts)

    def _take_call(self, call: Fields, message: str) -> None:
        id, status, at = id_of(call.get("id")), word(call.get("status")), time_of(call.get("timestamp"))
        if status not in ("success", "error") or (message, id) in self._ended_calls:
            return
        self._ended_calls.add((message, id))
        responses = (
            as_dict(as_dict(as_dict(part).get("functionResponse")).get("response"))
            for part in as_list(call.get("result"))
        )
        output = joined([as_text(response.get("output") or response.get("error")) for response in responses])
        self._call(id, name := as_text(call.get("name")), call.get("args"), at)
        self._result(id, output, True if status == "error" else None)  # a command that fails is a success too
        if name == "ask_user":
            self._add_answers(_answers(as_dict(call.get("args")), output), f"{message}:{id}", at)
        elif name == "exit_plan_mode" and (refusal := _PLAN_REFUSED.fullmatch(_unwrapped(output))):
            self._add_answers([("", refusal[1])], f"{message}:{id}", at)

    def _replace(self, ids: list[str]) -> None:
        """Compression removes messages, which were said all the same, after adding copies of the last under new ids."""
        removed = [self._records[id] for id in ids if id in self._records]
        last = max((record.start for record in removed), default=-1)
        added = [record for record in self._since_reply if record.start > last and _words(record)]
        self.needs_start |= self._is_partial and bool(added) and len(removed) < len(ids)
        originals: dict[object, list[_Record]] = {}
        for record in sorted(removed, key=lambda record: record.start):
            originals.setdefault(_words(record), []).append(record)
        for copy in reversed(added):
            if same := originals.get(_words(copy)):
                original = same.pop()
                copy.entry.what, copy.entry.opens_turn = REPEAT, False
                copy.start, copy.entry = original.start, original.entry


def _words(record: _Record) -> tuple[str, str] | None:
    said = record.entry.what
    return (said.role, said.content.strip()) if isinstance(said, Message) else None


def _texts(content: object) -> list[str]:
    parts = content if isinstance(content, list) else [content]
    texts = (
        part if isinstance(part, str) else as_dict(part).get("text")
        for part in parts
        if not as_dict(part).get("thought")
    )
    return [text for text in texts if isinstance(text, str)]


def _unwrapped(output: str) -> str:
    return output.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()


def _answers(arguments: Fields, output: str) -> Iterator[tuple[str, str]]:
    with suppress(ValueError, RecursionError):
        answers = as_dict(as_dict(json.loads(_unwrapped(output))).get("answers"))
        for number, question in enumerate(as_list(arguments.get("questions"))):
            yield as_text(as_dict(question).get("question")), as_text(answers.get(str(number)))


def _project_of(log: Source) -> str | None:
    """Sessions are kept in NAME/chats. NAME/.project_root holds the project's path, and an older NAME is a hash."""
    chats = log.path.absolute().parent if log.path else PurePath(str(log)).parent
    if chats.name != "chats":
        return None
    marker = (
        Source(log.path.absolute().parent.with_name(".project_root"), encoding="utf-8").head.strip() if log.path else ""
    )
    return project(marker) or (None if _HASH.fullmatch(chats.parent.name) else chats.parent.name or None)
