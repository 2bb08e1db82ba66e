"""What the readers of chats share."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import PureWindowsPath
from typing import Any

from graphpalace import InputError
from graphpalace_plugins.importers.contract import Record, Skip
from graphpalace_plugins.importers.reading import as_dict, as_list, as_text, json_lines
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.times import read_time

_LINES_TO_RECOGNISE = 50
_FILES_TO_RECOGNISE = 20


def time_of(*values: object) -> datetime | None:
    """The first of the values that is a time. A message is worth keeping even if its own time is damaged."""
    for value in values:
        with suppress(InputError):
            if value and (moment := read_time(value)):
                return moment
    return None


def id_of(*values: object) -> str | None:
    return next((str(value) for value in values if type(value) in (str, int) and str(value).strip()), None)


def text_blocks(content: object) -> list[str]:
    """The texts in content that is a string or a list of typed blocks."""
    if isinstance(content, str):
        return [content]
    blocks = map(as_dict, as_list(content))
    return [as_text(block.get("text")) for block in blocks if as_text(block.get("type")).lower().endswith("text")]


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
    """The name of the folder that a coding agent ran in, on any system."""
    return PureWindowsPath(as_text(folder)).name.strip() or None


def has_line(source: Source, fits: Callable[[dict[str, Any]], bool]) -> bool:
    """Whether a log, or one of the first logs in a folder, has such a line near its start."""
    for log in islice(_logs(source), _FILES_TO_RECOGNISE):
        with suppress(InputError):
            if log.head.lstrip().startswith("{") and any(
                fits(as_dict(line)) for line in islice(json_lines(log), _LINES_TO_RECOGNISE)
            ):
                return True
    return False


def each_log(source: Source, read: Callable[[Source], Iterator[Record]]) -> Iterator[Record]:
    """Read a log, or every log in a folder."""
    for log in _logs(source):
        if source.is_folder and not log.head.strip():
            yield Skip("file that is empty or cannot be read", where=str(log))
        else:
            yield from read(log)


def _logs(source: Source) -> Iterator[Source]:
    return (file for file in source.files() if file is source or file.suffix == ".jsonl")
