"""Turn coding agents' logs into conversations that fit what a palace holds of them already."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import PurePath

from graphpalace import Message, Palace
from graphpalace_plugins.importers.chats import has_line, joined, logs, unread
from graphpalace_plugins.importers.claude_code import ClaudeCodeLog
from graphpalace_plugins.importers.codex import CodexLog
from graphpalace_plugins.importers.contract import Conversation, Importer, Skip
from graphpalace_plugins.importers.gemini import GeminiLog
from graphpalace_plugins.importers.logs import REWOUND, Log
from graphpalace_plugins.importers.matching import known_positions
from graphpalace_plugins.importers.pi import PiLog
from graphpalace_plugins.importers.replays import forks_beside, read_logs
from graphpalace_plugins.importers.source import Source

READERS: dict[str, type[Log]] = {reader.agent: reader for reader in (ClaudeCodeLog, CodexLog, GeminiLog, PiLog)}

_MOST_LINES_IN_A_REPLY = 20
_DISCARDED = Skip("message on a discarded branch")


def importers(palace: Palace) -> list[Importer]:
    return [
        Importer(agent, recognises=partial(_recognises, reader), read=partial(_read, reader, palace))
        for agent, reader in READERS.items()
    ]


def shared_out(log: Log, palace: Palace) -> Iterator[Conversation | Skip]:
    """The chats of a whole log, with each message in the one conversation that is to keep it."""
    reader = type(log)
    log.leave_out_known(palace)
    forks = forks_beside(log.source, lambda file: reader(file).first_id())

    def read(file: Source) -> Iterable[Conversation]:
        return (log if file is log.source else reader(file).read()).chats()

    return read_logs([log.source], read, palace, beside=forks)


def fitted(chat: Conversation, palace: Palace) -> list[Message | Skip]:
    """A chat's messages in the form that the hook may have stored, and without rewound ones that it never stored."""
    lines = list(_rejoined(chat.messages, palace))
    said = [line for line in lines if isinstance(line, Message)]
    if not any(map(is_rewound, said)):
        return lines
    # One that is stored must stay in the list, or a later message with its text would be taken for it.
    known = {said[position].id for position in known_positions(palace, chat.id, said)}
    unknown = {message.id for message in said if is_rewound(message)} - known
    return [_DISCARDED if isinstance(line, Message) and line.id in unknown else line for line in lines]


def is_rewound(message: Message) -> bool:
    return REWOUND in (message.metadata or {})


def _recognises(reader: type[Log], source: Source) -> bool:
    return has_line(reader.files(reader.root(source)), reader.is_own)


def _read(reader: type[Log], palace: Palace, source: Source) -> Iterator[Conversation | Skip]:
    root = reader.root(source)

    def read(file: Source) -> Iterable[Conversation]:
        if "subagents" in PurePath(str(file)).relative_to(str(root)).parts:
            return [Conversation(file.name, [Skip("subagent's transcript", where=str(file))])]
        log = reader(file).read()
        log.leave_out_known(palace)
        return log.chats()

    if root.is_folder:
        files = list(reader.files(root))
        yield from unread(root, [*files, *logs(root)], "file that is not a transcript")
        chats = read_logs(files, read, palace)
    else:
        chats = shared_out(reader(root).read(), palace)
    for chat in chats:
        yield chat if isinstance(chat, Skip) else replace(chat, messages=fitted(chat, palace))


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
