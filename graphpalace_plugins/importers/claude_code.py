"""Claude Code's transcripts. The hook reads them through `read_chats` too, so the two never double a message."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import PurePath
from typing import Any

from graphpalace import Message, Palace
from graphpalace.prompt import strip_blocks
from graphpalace_plugins.importers.chats import (
    has_line,
    id_of,
    joined,
    log_lines,
    logs,
    project,
    text_blocks,
    time_of,
    word,
)
from graphpalace_plugins.importers.contract import Conversation, Importer, Skip
from graphpalace_plugins.importers.matching import known_positions
from graphpalace_plugins.importers.reading import as_dict
from graphpalace_plugins.importers.replays import read_logs
from graphpalace_plugins.importers.source import Source

_INJECTED = re.compile(
    r"<(system-reminder|command-(?:name|message)|local-command-(?:stdout|stderr|caveat)|bash-(?:input|stdout|stderr)"
    r"|task-notification|user-prompt-submit-hook|ide_opened_file|ide_selection)>(?:(?!<\1>).)*?</\1>",
    re.DOTALL,
)
_ARGUMENTS = re.compile(r"</?command-args>")
_INTERRUPTED = re.compile(r"\[Request interrupted by user[\w ]*\]")
_MOST_LINES_IN_A_REPLY = 20
_FLAGS = {
    "isSidechain": "subagent's message",
    "isMeta": "text that the agent injected",
    "isCompactSummary": "summary",
    "isApiErrorMessage": "error notice",
}


def conversation_id(session: str) -> str:
    return f"claude-code:{session}"


def _transcript(source: Source) -> Iterator[Conversation]:
    """One file's messages, each with its line's uuid as its id. Read each conversation before taking the next."""
    for (session, wing), entries in groupby(_entries(source), key=lambda entry: entry[0]):
        yield Conversation(conversation_id(session), (message for _, message in entries), wing=wing, live=True)


def _entries(source: Source) -> Iterator[tuple[tuple[str, str | None], Message | Skip]]:
    """A resumed session replays lines of the one before, and each goes to the session that it names."""
    session, wing = source.name.partition(".")[0], None
    for line in log_lines(source):
        entry = as_dict(line)
        session = id_of(entry.get("sessionId")) or session
        wing = wing or project(entry.get("cwd"))
        yield (session, wing), line if isinstance(line, Skip) else _message(entry)


def _message(entry: dict[str, Any]) -> Message | Skip:
    role, content = word(entry.get("type")), as_dict(entry.get("message")).get("content")
    attachment = as_dict(entry.get("attachment"))
    if attachment.get("type") == "queued_command":
        role, content = "user", attachment.get("prompt")
    if role not in ("user", "assistant"):
        return Skip("bookkeeping line")
    if reason := next((reason for flag, reason in _FLAGS.items() if entry.get(flag)), None):
        return Skip(reason)
    origin = as_dict(attachment.get("origin") or entry.get("origin")).get("kind", "human")
    if origin != "human" or as_dict(entry.get("message")).get("model") == "<synthetic>":
        return Skip("text that the agent injected")
    if not (texts := text_blocks(content)):
        return Skip("tool call, tool result or reasoning")
    if not (text := joined(list(map(_as_typed, texts)) if role == "user" else texts)):
        return Skip("text that the agent injected" if joined(texts) else "no text")
    return Message(role, text, id=id_of(entry.get("uuid")), at=time_of(entry.get("timestamp")))


def _as_typed(text: str) -> str:
    typed = _ARGUMENTS.sub("", _INJECTED.sub("", strip_blocks(text)))
    return "" if _INTERRUPTED.fullmatch(text) else text if typed == text else typed.strip()


def _is_entry(line: dict[str, Any]) -> bool:
    return {"sessionId", "uuid", "type"} <= line.keys()


def _root(source: Source) -> Source:
    is_home = source.name == ".claude" or source.child("history.jsonl")
    return (is_home and source.child("projects")) or source


def read_chats(palace: Palace, source: Source) -> Iterator[Conversation | Skip]:
    """A transcript or a folder of them, with each message in the one conversation that is to keep it."""
    root = _root(source)

    def read(log: Source) -> Iterable[Conversation]:
        if root.is_folder and "subagents" in PurePath(str(log)).relative_to(str(root)).parts:
            return [Conversation(log.name, [Skip("subagent's transcript", where=str(log))])]
        return _transcript(log)

    for chat in read_logs(root, read, palace):
        yield chat if isinstance(chat, Skip) else replace(chat, messages=_rejoined(chat.messages, palace))


def _rejoined(messages: Iterable[Message | Skip], palace: Palace) -> Iterator[Message | Skip]:
    """A reply that the hook stored whole may be spread over the last few of adjacent lines."""
    for is_reply, run in groupby(messages, key=lambda line: isinstance(line, Message) and line.role == "assistant"):
        if not is_reply:
            yield from run
            continue
        lines = [line for line in run if isinstance(line, Message)]
        starts = range(len(lines) - 1)[-_MOST_LINES_IN_A_REPLY:]
        wholes = [_whole(lines[start:]) for start in starts]
        if wholes and (known := known_positions(palace, None, wholes)):
            lines[starts[min(known)] :] = [wholes[min(known)]]
        yield from lines


def _whole(lines: list[Message]) -> Message:
    last = lines[-1]
    return replace(last, content=joined([line.content for line in lines]), id=last.id and f"{last.id}:whole")


def importer(palace: Palace) -> Importer:
    return Importer(
        "claude-code",
        recognises=lambda source: has_line(logs(_root(source)), _is_entry),
        read=partial(read_chats, palace),
    )
