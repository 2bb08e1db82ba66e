"""Read another program's SQLite file. Even a read-only connection writes beside it, so a copy is opened."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from graphpalace import InputError
from graphpalace_plugins.importers.source import Source

_MAGIC = b"SQLite format 3\0"
_PARTS = ("", "-wal", "-journal")
_TRIES = 3


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.row_factory = sqlite3.Row
        connection.text_factory = lambda data: data.decode(errors="replace")

    def has(self, table: str) -> bool:
        return any(self.rows("SELECT name FROM sqlite_master WHERE type = 'table' AND name = ?", table))

    def rows(self, query: str, *parameters: object) -> Iterator[dict[str, Any]]:
        return map(dict, self._connection.execute(query, parameters))


def is_database(file: Source) -> bool:
    with suppress(InputError), file.open() as stream:
        return stream.read(len(_MAGIC)) == _MAGIC
    return False


def folder_of(file: Source) -> Source | None:
    """The folder on disk that holds a file or folder, if it can be listed."""
    with suppress(InputError):
        if file.path and (folder := Source(file.path.resolve().parent)).children():
            return folder
    return None


@contextmanager
def copied(file: Source, folder: Source | None) -> Iterator[Database]:
    """The database as it was last committed, with what is still in its write-ahead log. `folder` holds the file."""
    with tempfile.TemporaryDirectory(prefix="graphpalace-") as scratch:
        for attempt in range(_TRIES):
            if _copy(file, folder, copy := Path(scratch, str(attempt))):
                break
        else:
            raise InputError(f"{file} keeps changing. Stop the program that writes to it, and import again.")
        try:
            with closing(sqlite3.connect(copy)) as connection:
                yield Database(connection)
        except sqlite3.DatabaseError as error:
            raise InputError(f"{file} is damaged, or of an unknown version: {error}. Try a backup of it.") from error


def _copy(file: Source, folder: Source | None, copy: Path) -> bool:
    """False if the database changed meanwhile, which may have torn the copy."""
    before = _state(file)
    try:
        for ending in _PARTS:
            if part := _part(file, folder, ending):
                with part.open() as stream, Path(f"{copy}{ending}").open("wb") as target:
                    shutil.copyfileobj(stream, target)
    except InputError:
        if _state(file) == before:
            raise
    return _state(file) == before


def _part(file: Source, folder: Source | None, ending: str) -> Source | None:
    if not ending:
        return file
    if file.path:
        return Source(path) if (path := Path(f"{file.path.resolve()}{ending}")).is_file() else None
    return folder.child(file.name + ending) if folder else None


def _state(file: Source) -> list[tuple[str, int, int]]:
    state = []
    for ending in _PARTS:
        with suppress(OSError):
            if file.path:
                status = Path(f"{file.path.resolve()}{ending}").stat()
                state.append((ending, status.st_size, status.st_mtime_ns))
    return state
