"""Codex's session logs. Most messages are in one twice: as an event, and as an item of what the model was sent."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from graphpalace import InputError, Message
from graphpalace_plugins.importers.chats import id_of, joined, log_lines, logs, project, text_blocks, time_of
from graphpalace_plugins.importers.contract import Skip
from graphpalace_plugins.importers.logs import INJECTED, REPEAT, SUMMARY, Entry, Log
from graphpalace_plugins.importers.matching import without_spaces
from graphpalace_plugins.importers.reading import Fields, as_dict, as_list, as_text
from graphpalace_plugins.importers.source import Source

_ROLES = {"user_message": "user", "agent_message": "assistant", "UserMessage": "user", "AgentMessage": "assistant"}
_LINES = ("session_meta", "event_msg", "response_item", "turn_context")
_TURN_BOUNDARIES = ("task_started", "task_complete", "turn_aborted")
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_SEQUEL = re.compile(rf"({_UUID.pattern})_({_UUID.pattern})")
_PREAMBLE = re.compile(
    r"\s*# (?:Context from my IDE setup|Files \w+ by the user|Selected text|In app browser|\w+ comments"
    r"|Review findings).*\n#+ My request(?: for Codex)?:",
    re.DOTALL,
)
_CONTEXT = re.compile(
    r"<(environment_context|user_(?:instructions|shell_command|action)|turn_aborted|subagent_notification|hook_prompt"
    r"|(?:goal|codex_internal)_context|recommended_plugins|external_\w+|skill|INSTRUCTIONS)\b.*</\1>",
    re.DOTALL,
)
_CONTEXT_ITEM = re.compile(
    r"<([a-z]+[_ ]\w+)\b.*</\1[\w ]*>\Z|</?image\b[^>]*>\Z|# AGENTS\.md instructions"
    r"|Warning: (?:apply_patch was|The maximum number|Your account was)|Another language model started to solve",
    re.DOTALL,
)
_REPLIES = re.compile(r"<(send_user_message_question_reply)>(.*)</\1>", re.DOTALL)
_CITATIONS = re.compile(r"<oai-mem-citation>.*", re.DOTALL)


class _Event(NamedTuple):
    role: str
    text: str
    type: str


class CodexLog(Log):
    agent = "codex"

    def __init__(self, source: Source, session: str | None = None, *, tool_use: bool = False) -> None:
        super().__init__(source, session, tool_use=tool_use)
        self._session = session or id_of(*_UUID.findall(source.name)) or source.name
        self._is_subagent = False
        self._has_chat = False
        """Whether there is an event or a reply. Otherwise the user's items may all be context."""
        self._last: _Event | None = None
        self._stamp: object = None
        self._repeats, self._repeated_items = Counter[str](), Counter[str]()
        self._events: list[_Event] = []
        self._items: list[tuple[Message, Entry]] = []
        """The turn's events and items that have not met their twin."""
        self._ordinals: list[tuple[int, int]] = []

    @staticmethod
    def typed(text: str) -> str:
        if _CONTEXT.fullmatch(text.strip()) or _REPLIES.fullmatch(text.strip()):
            return ""
        return text[preamble.end() :].strip() if (preamble := _PREAMBLE.match(text)) else text

    @staticmethod
    def is_own(line: Fields) -> bool:
        return line.get("type") in _LINES and "payload" in line

    @staticmethod
    def files(root: Source) -> Iterator[Source]:
        """A thread that was reverted goes on in a new file, and the earlier ones are read with that."""
        files = list(logs(root))
        continued = {path for file in files for path in _earlier_files(file)}
        return (file for file in files if not (continued and file.path and file.path.resolve() in continued))

    def _take(self, line: Fields) -> None:
        kind, payload = line.get("type"), as_dict(line.get("payload"))
        if kind == "session_meta":
            self._take_session(payload)
        elif self._is_subagent:
            return
        elif kind == "response_item":
            self._take_item(payload, line)
        elif kind == "compacted":
            for message, entry in self._items[-1:]:
                if message.role == "assistant" and message.content in as_text(payload.get("message")):
                    entry.what = SUMMARY
        elif kind == "turn_context" or payload.get("type") in _TURN_BOUNDARIES:
            self._events, self._items = [], []
        elif payload.get("type") == "thread_rolled_back":
            self._roll_back(payload.get("num_turns"))
        else:
            self._take_event(as_dict(payload.get("item")) if payload.get("type") == "item_completed" else payload, line)
        if isinstance(ordinal := line.get("ordinal"), int):
            self._ordinals.append((ordinal, len(self.entries)))

    def _finish(self) -> None:
        if self._is_subagent:
            self.entries = [Entry(Skip("subagent's transcript", where=str(self.source)), self._session, None)]
        elif not self._is_partial and not self._has_chat:
            unknown = Skip("transcript in which no message was recognised", where=str(self.source))
            self.entries = [entry for entry in self.entries if isinstance(entry.what, Skip)]
            self._add(unknown)

    def _take_session(self, session: Fields) -> None:
        if self.entries:  # a fork repeats its parent's
            return
        self._session = id_of(session.get("id")) or self._session
        self.wing = project(session.get("cwd"))
        self._is_subagent = "subagent" in as_dict(session.get("source"))
        if earlier := _earlier_files(self.source):
            offset = self._offset
            for path in earlier:
                with suppress(InputError):
                    self._take_earlier(Source(path, encoding="utf-8"))
            self._offset = offset
            self._revert(session)

    def _take_earlier(self, file: Source) -> None:
        self._offset = None
        for line in map(as_dict, log_lines(file)):
            if line.get("type") == "session_meta":
                self._revert(as_dict(line.get("payload")))
            else:
                self._take(line)

    def _revert(self, session: Fields) -> None:
        """A file names how much of the thread's history it goes on from."""
        end = as_dict(session.get("history_base")).get("end_ordinal_exclusive")
        self._ordinals = [(ordinal, size) for ordinal, size in self._ordinals if isinstance(end, int) and ordinal < end]
        self._rewind(self._ordinals[-1][1] if self._ordinals else 0)

    def _roll_back(self, turns: object) -> None:
        starts = [number for number, entry in enumerate(self.entries) if entry.opens_turn and not entry.rewound]
        if isinstance(turns, int) and turns > 0:
            self.needs_start |= self._is_partial and turns > len(starts)
            self._rewind(starts[-turns:][0] if starts else len(self.entries))
        self._events, self._items, self._last = [], [], None

    def _take_event(self, fields: Fields, line: Fields) -> None:
        if not (role := _ROLES.get(shape := as_text(fields.get("type")))):
            return
        text = joined(text_blocks(fields.get("message") or fields.get("content") or fields.get("text")))
        if self._last and self._last[:2] == (role, text) and self._last.type != shape:
            self._add(REPEAT)
            return
        self._last, self._has_chat = _Event(role, text, shape), True
        # Whatever else came as the user's just before their own message is context.
        twins = [item for item in self._items[-1:] if item[0].role == role == "user"]
        twins = twins or [item for item in self._items if _are_twins(self._last, item[0])][:1]
        for twin in twins:
            twin[1].what, twin[1].opens_turn = REPEAT, False
            self._items.remove(twin)
        if role == "user":
            self._events, self._items = [], []
        self._events += [] if twins else [self._last]
        if line.get("timestamp") != self._stamp:
            self._stamp, self._repeats = line.get("timestamp"), Counter()
        self._add_message(role, text, self._id(role, text, line, self._repeats), line)

    def _take_item(self, item: Fields, line: Fields) -> None:
        kind, id = as_text(item.get("type")), id_of(item.get("call_id"))
        if kind == "message" and item.get("role") in ("user", "assistant"):
            self._take_said_item(item, line)
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            given = item.get("arguments") or item.get("input") or item.get("action")
            name, at = as_text(item.get("name")) or "shell", time_of(line.get("timestamp"))
            self._call(id, name, as_dict(_json(given)) or given, at)
        elif kind.endswith("_call_output"):
            output = item.get("output")
            text = joined(text_blocks(as_dict(output).get("content", output)))
            call = self._result(id, text, None)
            if call and call.name == "request_user_input":
                answers = _answers(as_dict(call.arguments), as_dict(_json(text)))
                self._add_answers(answers, f"{line.get('timestamp')}:{id}", time_of(line.get("timestamp")))

    def _take_said_item(self, item: Fields, line: Fields) -> None:
        role = item["role"]
        self._has_chat |= role == "assistant"
        text = joined(_own_texts(item)) if role == "user" else joined(text_blocks(item.get("content")))
        message = Message(role, text := _CITATIONS.sub("", text))
        if as_dict(line.get("metadata")).get("compaction_output"):
            self._add(SUMMARY)
        elif twin := next((event for event in self._events if _are_twins(event, message)), None):
            self._events.remove(twin)
            self._add(REPEAT)
        elif (self.typed(text) if role == "user" else text).strip():
            if role == "user":
                self._events = []
            id = f"{self._id(role, text, line, self._repeated_items)}:item"
            self._items.append((message, self._add_message(role, text, id, line)))
        else:
            self._add(INJECTED)

    def _id(self, role: str, text: str, line: Fields, repeats: Counter[str]) -> str:
        """Messages have no id of their own. The checksum is too short to give away a credential in the text."""
        stamp = line.get("timestamp") or f"codex:{self._session}"
        name = f"{stamp}:{role}:{zlib.crc32(ascii(text).encode()) & 0xFFFF:04x}"
        repeats[name] += 1
        return f"{name}:{repeats[name]}"

    def _add_message(self, role: str, text: str, id: str, line: Fields) -> Entry:
        at, is_users = time_of(line.get("timestamp")), role == "user"
        said = self.typed(text) if is_users else text
        payload = as_dict(line.get("payload"))
        content = (as_dict(payload.get("item")) or payload).get("content")
        message = self._trimmed(Message(role, said, id=id, at=at), text_blocks(content) or [text], content)
        entry = self._add(message if said or not text else INJECTED, opens_turn=is_users)
        if is_users and (replies := _REPLIES.fullmatch(text.strip())):
            pairs = map(as_dict, as_list(_json(replies[2])))
            self._add_answers(((as_text(each.get("question")), as_text(each.get("answer"))) for each in pairs), id, at)
        return entry


def _earlier_files(file: Source) -> list[Path]:
    if not (file.path and (sequel := _SEQUEL.search(file.name))):
        return []
    folder, name = file.path.parent, f"rollout-*{sequel[1]}*.jsonl*"
    paths = folder.glob(f"../../../*/*/*/{name}" if folder.name.isdigit() else name)
    return sorted((path.resolve() for path in paths if _age(path) < _age(file.path)), key=_age)


def _age(path: Path) -> str:
    """A sequel's own id grows with time."""
    return sequel[2] if (sequel := _SEQUEL.search(path.name)) else ""


def _are_twins(event: _Event, item: Message) -> bool:
    """An item may have markup that its event lacks."""
    said = without_spaces(event.text)
    return event.role == item.role and bool(said) and said in without_spaces(item.content)


def _own_texts(item: Fields) -> list[str]:
    blocks = as_list(item.get("content")) or [item.get("content")]
    kinds = dict(
        enumerate(as_list(as_dict(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")))
    )
    return [
        text
        for number, block in enumerate(blocks)
        for text in text_blocks(block if isinstance(block, str) else [block])
        if as_text(kinds.get(number, "unknown")).startswith(("user.", "unknown"))
        and not (_CONTEXT.fullmatch(text.strip()) or _CONTEXT_ITEM.match(text.strip()))
    ]


def _answers(arguments: Fields, result: Fields) -> Iterator[tuple[str, str]]:
    for question in map(as_dict, as_list(arguments.get("questions"))):
        answers = as_list(as_dict(as_dict(result.get("answers")).get(as_text(question.get("id")))).get("answers"))
        if not (question.get("isSecret") or question.get("is_secret")):
            yield (
                as_text(question.get("question")),
                joined([as_text(each).removeprefix("user_note: ") for each in answers]),
            )


def _json(text: object) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(as_text(text))
    return None
