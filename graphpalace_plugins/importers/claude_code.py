"""Claude Code's transcripts. The hook reads them through `read_transcript` too, so the two never double a message."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from pathlib import PurePath
from typing import Any

from graphpalace import Message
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
from graphpalace_plugins.importers.job import Seen
from graphpalace_plugins.importers.reading import as_dict, as_text
from graphpalace_plugins.importers.source import Source

_INJECTED = re.compile(
    r"<(system-reminder|command-(?:name|message)|local-command-(?:stdout|stderr|caveat)|bash-(?:input|stdout|stderr)"
    r"|task-notification|user-prompt-submit-hook|ide_opened_file|ide_selection)>(?:(?!<\1>).)*?</\1>",
    re.DOTALL,
)
_ARGUMENTS = re.compile(r"</?command-args>")
_INTERRUPTED = re.compile(r"\[Request interrupted by user[\w ]*\]")
_FLAGS = {
    "isSidechain": "subagent's message",
    "isMeta": "text that the agent injected",
    "isCompactSummary": "summary",
    "isApiErrorMessage": "error notice",
}


def conversation_id(session: str) -> str:
    return f"claude-code:{session}"


def read_transcript(source: Source) -> Iterator[Conversation]:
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
    if not (text := joined(list(map(_typed, texts)) if role == "user" else texts)):
        return Skip("text that the agent injected" if joined(texts) else "no text")
    return Message(role, text, id=id_of(entry.get("uuid")), at=time_of(entry.get("timestamp")))


def _typed(text: str) -> str:
    typed = _ARGUMENTS.sub("", _INJECTED.sub("", strip_blocks(text)))
    return "" if _INTERRUPTED.fullmatch(text) else text if typed == text else typed.strip()


def _is_entry(line: dict[str, Any]) -> bool:
    return {"sessionId", "uuid", "type"} <= line.keys()


def _transcripts(source: Source) -> Iterator[Source]:
    is_home = source.name == ".claude" or source.child("history.jsonl")
    return logs((is_home and source.child("projects")) or source)


def _read(source: Source) -> Iterator[Conversation | Skip]:
    """A resumed session may replay older lines under its own name. They stay with the session that ended first."""
    if not source.is_folder:
        yield from read_transcript(source)
        return
    with closing(Seen()) as seen:
        for log in sorted(_transcripts(source), key=_last_time):
            if "subagents" in PurePath(str(log)).relative_to(str(source)).parts:
                yield Skip("subagent's transcript", where=str(log))
                continue
            for chat in read_transcript(log):
                yield replace(chat, messages=(_unless_replayed(message, seen) for message in chat.messages))


def _last_time(log: Source) -> str:
    return max((as_text(as_dict(line).get("timestamp")) for line in log_lines(log)), default="")


def _unless_replayed(message: Message | Skip, seen: Seen) -> Message | Skip:
    if isinstance(message, Message) and message.id and seen.meet(message.id, message.content):
        return Skip("message that a resumed session replays")
    return message


IMPORTER = Importer("claude-code", recognises=lambda source: has_line(_transcripts(source), _is_entry), read=_read)
