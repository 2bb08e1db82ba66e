"""What the readers of chats share."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any

from graphpalace import InputError
from graphpalace_plugins.importers.contract import Conversation, Importer, ImportRecord, Skip
from graphpalace_plugins.importers.reading import as_dict, as_list, as_text, json_lines, json_records
from graphpalace_plugins.importers.repositories import repository_name
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.times import read_time

MEDIA = "image or other file"
NOTICE = "join, leave or other notice"
TOOL_TRAFFIC = Skip("tool call, tool result or reasoning")

_OF_TOOLS = re.compile(r"tool|function|think|thought|reasoning|code|search|token_budget")
_OF_MEDIA = re.compile(r"image|audio|video|file|document|asset|data|skill|mention")
_RECORDS_TO_RECOGNISE = 50
_FILES_TO_RECOGNISE = 20
_NOT_BY_LINES = re.compile(r"\s*(?:\[|\{\s*\n)")
_SHARD = re.compile(r"conversations(?:-\d+)?\.json(?:\.gz)?", re.IGNORECASE)


def time_of(*values: object) -> datetime | None:
    """The first of the values that is a time. A message is worth keeping even if its own time is damaged."""
    for value in values:
        with suppress(InputError):
            if value and (moment := read_time(value)):
                return moment
    return None


def id_of(*values: object) -> str | None:
    return next((str(value) for value in values if type(value) in (str, int) and str(value).strip()), None)


def word(value: object) -> str:
    """A role or a type, as it is compared."""
    return as_text(value).strip().lower()


def text_blocks(content: object) -> list[str]:
    """The texts in content that is a string or a list of typed blocks."""
    if isinstance(content, str):
        return [content]
    blocks = map(as_dict, as_list(content))
    return [as_text(block.get("text")) for block in blocks if word(block.get("type")).endswith("text")]


def other_parts(content: object, where: str | None) -> Iterator[Skip]:
    """A skip for each block of the content that is not text. One with no type is known by its fields."""
    for block in filter(None, map(as_dict, as_list(content))):
        kind = word(block.get("type") or block.get("content_type")) or " ".join(block).lower()
        if _OF_TOOLS.search(kind):
            yield Skip(TOOL_TRAFFIC.reason, where=where)
        elif _OF_MEDIA.search(kind) and not block.get("text"):
            yield Skip(MEDIA, where=where)
        elif not kind.endswith("text"):
            yield Skip("part of a message that is of an unknown type", where=f"{where}, {kind:.40}")


def joined(texts: list[str]) -> str:
    return "\n\n".join(text for text in texts if text.strip())


def branch(parents: Mapping[str, str | None], leaf: str | None) -> list[str]:
    """The ids from the root of a tree to one of its leaves."""
    path: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def project(folder: object) -> str | None:
    """The repository that a coding agent ran in, or else the name of its folder."""
    path = Path(as_text(folder))
    return (path.is_absolute() and repository_name(path)) or PureWindowsPath(path).name.strip() or None


def unwrapped(folder: Source) -> Source:
    """Zipping or unpacking an export often puts it inside one more folder."""
    while len(inside := [child for child in folder.children() if child.name[0] != "."]) == 1 and inside[0].is_folder:
        folder = inside[0]
    return folder


def account_export(name: str, key: str, read: Callable[[dict[str, Any], str], Conversation | Skip]) -> Importer:
    """The importer of a conversations.json, or its shards, in which each conversation has `key`."""

    def recognises(source: Source) -> bool:
        for file in _shards(source)[:1]:
            if f'"{key}"' in file.head and file.head.lstrip().startswith(("[", "{")):
                try:
                    return any(key in as_dict(chat) for chat in islice(_chats(file), _RECORDS_TO_RECOGNISE))
                except InputError:  # reading it will name the damage or the limit
                    return file.head.lstrip().startswith("[")
        return False

    def read_all(source: Source) -> Iterator[ImportRecord]:
        shards = _shards(source)
        for skip in unread(source, shards, "other file of the export"):
            is_copy = PureWindowsPath(skip.where or "").name.lower().startswith("conversations")
            yield Skip("other conversations file, to import by its own path", where=skip.where) if is_copy else skip
        for file in shards:
            for number, chat in enumerate(_chats(file), 1):
                yield read(as_dict(chat), f"{file}, conversation {number}")

    return Importer(name, recognises=recognises, read=read_all)


def logs(source: Source) -> Iterator[Source]:
    """The file itself, or the JSON Lines files below a folder."""
    return (file for file in source.files() if file is source or file.suffix == ".jsonl")


def unread(source: Source, read: Iterable[Source], reason: str) -> Iterator[Skip]:
    """A skip for each file in a source that is not among those that are read."""
    names = set(map(str, read))
    return (Skip(reason, where=str(file)) for file in source.files() if str(file) not in names)


def log_lines(log: Source) -> Iterator[Any]:
    """Also when the lines have been gathered into an array, or indented."""
    return json_lines(log) if is_by_lines(log) else json_records(log)


def is_by_lines(log: Source) -> bool:
    return not _NOT_BY_LINES.match(log.head)


def has_line(files: Iterable[Source], fits: Callable[[dict[str, Any]], bool]) -> bool:
    """Whether one of the first files has such a line near its start."""
    for log in islice(files, _FILES_TO_RECOGNISE):
        with suppress(InputError):
            lines = log_lines(log) if log.head.lstrip().startswith(("[", "{")) else ()
            if any(fits(as_dict(line)) for line in islice(lines, _RECORDS_TO_RECOGNISE)):
                return True
    return False


def _shards(source: Source) -> list[Source]:
    if not source.is_folder:
        return [source]
    return [file for file in unwrapped(source).children() if _SHARD.fullmatch(file.name)]


def _chats(file: Source) -> Iterator[Any]:
    return json_records(file, within=("conversations",))
