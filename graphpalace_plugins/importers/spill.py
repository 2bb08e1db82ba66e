"""Look records up and sort them on disk, so that a large source needs little memory."""

import json
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import Any, Self

from graphpalace import StorageError


class SpillStore:
    """JSON values by key, in a temporary file that goes when the `with` block ends."""

    def __init__(self) -> None:
        self._file = sqlite3.connect("")
        self._file.execute("CREATE TABLE spill (key TEXT UNIQUE, group_key TEXT, position INTEGER, value TEXT)")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._file.close()
        if getattr(error, "sqlite_errorname", None) == "SQLITE_FULL":
            raise StorageError("The temporary folder is full. Free some space, or set TMPDIR.") from error

    def put(self, key: object, value: object, *, group: object = None, position: int = 0) -> None:
        """Keep a value, in place of any with that key. One with None as its key is only found in its group."""
        row = (None if key is None else json.dumps(key), json.dumps(group), position, json.dumps(value))
        self._file.execute("INSERT OR REPLACE INTO spill VALUES (?, ?, ?, ?)", row)

    def get(self, key: object) -> Any:
        row = self._file.execute("SELECT value FROM spill WHERE key = ?", [json.dumps(key)]).fetchone()
        return json.loads(row[0]) if row else None

    def remove(self, key: object) -> None:
        self._file.execute("DELETE FROM spill WHERE key = ?", [json.dumps(key)])

    def values(self) -> Iterator[Any]:
        return (json.loads(value) for (value,) in self._file.execute("SELECT value FROM spill"))

    def groups(self) -> Iterator[tuple[Any, Iterator[Any]]]:
        """Each group in order of arrival, with its values by position. Read each before taking the next."""
        rows = self._file.execute(
            "SELECT group_key, value FROM spill ORDER BY min(rowid) OVER (PARTITION BY group_key), position, rowid"
        )
        for group, members in groupby(rows, key=lambda row: row[0]):
            yield json.loads(group), (json.loads(value) for _, value in members)
