"""A DuckDB engine, set up to stay off the network and to survive a fork."""

import json
import signal
import sys
import threading
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from types import FrameType
from typing import Any

import duckdb

_IS_VERSION_1 = duckdb.__version__.startswith("1.")
_ROWS_PER_INSERT = 1024
_BYTES_PER_INSERT = 16_000_000
# On macOS, a standard sync stops at the drive's cache.
_FROM_VERSION_2: dict[str, Any] = {"async_threads": 0, "fsync_mode": "FULL" if sys.platform == "darwin" else "STANDARD"}


class DuckConnection:
    def __init__(self, spill_folder: str) -> None:
        self._engine = duckdb.connect(
            config={
                # Worker threads would be missing in a forked child, and they only slow small statements down.
                "threads": 1,
                **({} if _IS_VERSION_1 else _FROM_VERSION_2),
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "temp_directory": spill_folder,
            }
        )
        self._engine.execute("SET python_enable_replacements = false; SET enable_progress_bar = false")
        self._parse = lru_cache(maxsize=128)(self._engine.extract_statements)
        self._cached: dict[tuple[Any, ...], list[tuple[Any, ...]]] = {}

    def execute_cached(self, sql: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
        # No other connection can write while this one has the file attached.
        if (key := (sql, *parameters)) not in self._cached:
            self._cached = {key: self.execute(sql, parameters)}
        return self._cached[key]

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        if sql != "BEGIN" and not (sql.startswith("SELECT ") and ";" not in sql):
            self._cached = {}
        try:
            with _heeding_ctrl_c():
                return self._engine.execute(self._parse(sql)[0] if parameters else sql, parameters).fetchall()
        except RuntimeError as error:
            _raise_interruption(error)
            raise

    def pages(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[list[tuple[Any, ...]]]:
        try:
            with _heeding_ctrl_c():
                result = self._engine.execute(sql, parameters)
            while rows := result.fetchmany(_ROWS_PER_INSERT):
                yield rows
        except RuntimeError as error:
            _raise_interruption(error)
            raise

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        into = f"INSERT INTO {table} ({', '.join(columns)})"
        if len(rows) <= 2:
            for row in rows:
                self.execute(f"{into} VALUES ({', '.join('?' * len(row))})", row)
            return
        for start in range(0, len(rows), _ROWS_PER_INSERT):
            self._insert_columns(into, list(zip(*rows[start : start + _ROWS_PER_INSERT], strict=True)))

    def _insert_columns(self, into: str, columns: list[tuple[Any, ...]]) -> None:
        """Binding values one by one is 20 times slower than sending each column as one string."""
        count = len(columns[0])
        size = sum(sum(map(len, filter(None, column))) for column in columns if isinstance(column[0], str | bytes))
        if count > 1 and size > _BYTES_PER_INSERT:
            for half in (slice(count // 2), slice(count // 2, None)):
                self._insert_columns(into, [column[half] for column in columns])
            return
        values, parameters = zip(*map(_packed, columns), strict=True)
        repeats = count if set(values) == {"?"} else 1
        self.execute(f"{into} SELECT {', '.join(values)} FROM range(?)", [*parameters, repeats])

    def create(self, table: str, columns: str, *keys: str) -> None:
        self.execute(f"CREATE TABLE {table} ({columns})")

    def index(self, table: str, key: str) -> None:
        """It would slow every checkpoint."""

    def plan_for_whole_tables(self) -> None:
        """It always does."""

    def tables(self) -> set[str]:
        rows = self.execute("SELECT table_name FROM duckdb_tables() WHERE database_name = current_database()")
        return {name for (name,) in rows}

    def columns(self, table: str) -> list[str]:
        return [name for name, *_ in self.execute(f"DESCRIBE {table}")]

    def close(self) -> None:
        self._engine.close()


@contextmanager
def _heeding_ctrl_c() -> Iterator[None]:
    """DuckDB 1 tries to import pandas for each parameter, and drops whatever that raises, even a Ctrl-C."""
    is_at_risk = _IS_VERSION_1 and threading.current_thread() is threading.main_thread()
    if not is_at_risk or not callable(handler := signal.getsignal(signal.SIGINT)):
        yield
        return
    raised: list[BaseException] = []

    def noting(number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except BaseException as error:
            raised.append(error)
            raise

    try:
        signal.signal(signal.SIGINT, noting)
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if raised:
            raise raised[0]


def _raise_interruption(error: RuntimeError) -> None:
    """DuckDB turns Ctrl-C into an error that callers would catch."""
    if str(error) == "Query interrupted":
        raise error.__cause__ or KeyboardInterrupt from None


def _packed(column: tuple[Any, ...]) -> tuple[str, Any]:
    """An expression that gives a column's values, and its one parameter."""
    if column.count(column[0]) == len(column):
        return "?", column[0]
    if isinstance(next(value for value in column if value is not None), bytes):
        encoded = b",".join([b"-" if blob is None else b64encode(blob) for blob in column])
        return "from_base64(nullif(unnest(string_split(?, ',')), '-'))", encoded.decode()
    return """unnest(from_json(?, '["VARCHAR"]'))""", json.dumps(column)
