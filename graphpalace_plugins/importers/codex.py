"""Codex's session logs."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from graphpalace import Message, Palace
from graphpalace_plugins.importers.chats import has_line, id_of, joined, log_lines, logs, project, text_blocks, time_of
from graphpalace_plugins.importers.contract import Conversation, Importer, Skip
from graphpalace_plugins.importers.reading import as_dict, as_text
from graphpalace_plugins.importers.replays import read_logs
from graphpalace_plugins.importers.source import Source

_ROLES = {"user_message": "user", "agent_message": "assistant", "UserMessage": "user", "AgentMessage": "assistant"}
_LINES = ("session_meta", "event_msg", "response_item", "turn_context")
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")


class _Event(NamedTuple):
    role: str
    text: str
    type: str


def _rollout(log: Source) -> Iterator[Conversation]:
    lines = log_lines(log)
    first = next(lines, None)
    session = as_dict(as_dict(first).get("payload")) if as_dict(first).get("type") == "session_meta" else {}
    name = f"codex:{id_of(session.get('id'), *_UUID.findall(log.name), log.name)}"
    if "subagent" in as_dict(session.get("source")):
        yield Conversation(name, [Skip("subagent's transcript", where=str(log))])
    else:
        messages = _messages(chain([first] if first else [], lines), name, str(log))
        yield Conversation(name, messages, wing=project(session.get("cwd")))


def _messages(lines: Iterator[Any], session: str, where: str) -> Iterator[Message | Skip]:
    last: _Event | None = None
    stamp, repeats = None, Counter[str]()
    for line in lines:
        if not (event := _event(as_dict(line))):
            yield line if isinstance(line, Skip) else Skip("bookkeeping line")
            continue
        if last and (last.role, last.text) == (event.role, event.text) and last.type != event.type:
            yield Skip("message that is logged twice")
            continue
        if line.get("timestamp") != stamp:
            stamp, repeats = line.get("timestamp"), Counter()
        # Events have no id of their own. The checksum is too short to give away a credential in the text.
        name = f"{stamp or session}:{event.role}:{zlib.crc32(ascii(event.text).encode()) & 0xFFFF:04x}"
        repeats[name] += 1
        last = event
        yield Message(event.role, event.text, id=f"{name}:{repeats[name]}", at=time_of(stamp))
    if last is None:
        yield Skip("transcript in which no message was recognised", where=where)


def _event(line: dict[str, Any]) -> _Event | None:
    """The message in a line, if it has one. A `response_item` only repeats it, among injected instructions."""
    event = as_dict(line.get("payload"))
    if event.get("type") == "item_completed":
        event = as_dict(event.get("item"))
    if not (role := _ROLES.get(shape := as_text(event.get("type")))) or line.get("type") == "response_item":
        return None
    return _Event(role, joined(text_blocks(event.get("message") or event.get("content") or event.get("text"))), shape)


def _recognises(source: Source) -> bool:
    return has_line(logs(source), lambda line: line.get("type") in _LINES and "payload" in line)


def importer(palace: Palace) -> Importer:
    return Importer("codex", recognises=_recognises, read=lambda source: read_logs(source, _rollout, palace))
