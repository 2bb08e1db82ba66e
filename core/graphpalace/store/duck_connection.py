"""A DuckDB engine, set up to stay off the network and to survive a fork."""

import json
from base64 import b64encode
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import duckdb

_ROWS_PER_INSERT = 1024
_BYTES_PER_INSERT = 8_000_000


class DuckConnection:
    def __init__(self, spill_folder: str) -> None:
        self._engine = duckdb.connect(
            config={
                # Worker threads would be missing in a forked child, and they only slow small statements down.
                "threads": 1,
                **({} if duckdb.__version__.startswith("1.") else {"async_threads": 0}),
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "temp_directory": spill_folder,
            }
        )
        self._engine.execute("SET python_enable_replacements = false; SET enable_progress_bar = false")
        self._parse = lru_cache(maxsize=128)(self._engine.extract_statements)

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        return self._engine.execute(self._parse(sql)[0] if parameters else sql, parameters).fetchall()

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        into = f"INSERT INTO {table} ({', '.join(columns)})"
        if len(rows) <= 2:
            for row in rows:
                self.execute(f"{into} VALUES ({', '.join('?' * len(row))})", row)
            return
        # Binding values one by one is 20 times slower than unpacking one JSON document.
        blobs = [any(isinstance(value, bytes) for value in column) for column in zip(*rows, strict=True)]
        values = ", ".join(f"from_base64(r[{n}])" if blob else f"r[{n}]" for n, blob in enumerate(blobs, 1))
        sql = f"""{into} SELECT {values} FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS r)"""
        batch: list[str] = []
        size = 0
        for number, row in enumerate(rows, 1):
            batch.append(_to_json(row))
            size += len(batch[-1])
            if number == len(rows) or len(batch) == _ROWS_PER_INSERT or size > _BYTES_PER_INSERT:
                self.execute(sql, [f"[{','.join(batch)}]"])
                batch, size = [], 0

    def tables(self) -> set[str]:
        rows = self.execute("SELECT table_name FROM duckdb_tables() WHERE database_name = current_database()")
        return {name for (name,) in rows}

    def close(self) -> None:
        self._engine.close()


_to_json = json.JSONEncoder(default=lambda blob: b64encode(blob).decode(), check_circular=False).encode
