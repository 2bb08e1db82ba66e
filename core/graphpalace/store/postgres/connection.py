"""One connection to PostgreSQL, inside a transaction."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from graphpalace.store.postgres import passages
from graphpalace.store.postgres.session import Raw

_ROWS_PER_PAGE = 1024
_FEWEST_COPIED = 4
_IN_SCHEMA = "relnamespace = to_regnamespace(?) AND relkind = 'r'"


@lru_cache(maxsize=1024)
def _translated(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")


class PostgresConnection:
    def __init__(self, raw: Raw, schema: str) -> None:
        self.raw, self._schema = raw, f'"{schema}"'

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        cursor = self.raw.execute(_translated(sql), parameters, binary=True)
        return cursor.fetchall() if cursor.rownumber is not None else []

    def execute_cached(self, sql: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
        return self.execute(sql, parameters)  # others write meanwhile

    def pages(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[list[tuple[Any, ...]]]:
        # No clean-up on exit: a generator that is dropped may be finalised when another thread has the connection.
        self.raw.execute(f"DECLARE pages CURSOR FOR {_translated(sql)}", parameters, prepare=False)
        while rows := self.raw.execute(f"FETCH {_ROWS_PER_PAGE} FROM pages", prepare=False, binary=True).fetchall():
            yield rows
        self.raw.execute("CLOSE pages", prepare=False)

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        # A statement that went on taking rows for long would look like a client that has stopped.
        for first in range(0, len(rows), _ROWS_PER_PAGE):
            self._insert(table, columns, rows[first : first + _ROWS_PER_PAGE])

    def _insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        into = f"{table} ({', '.join(columns)})"
        if len(rows) >= _FEWEST_COPIED:
            with self.raw.cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            for row in rows:
                self.execute(f"INSERT INTO {into} VALUES ({', '.join('?' * len(row))})", row)
        if table == "drawers":
            with self.raw.cursor() as cursor, cursor.copy(f"COPY {passages.TABLE} FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types(passages.COPIED_AS)
                for row in rows:
                    for passage in passages.rows_of(dict(zip(columns, row, strict=True))):
                        copy.write_row(passage)

    def create(self, table: str, columns: str, *keys: str) -> None:
        columns = re.sub(r"--.*", "", columns)
        # Names then sort as they do in DuckDB and in Python, whatever the server's locale.
        collated = re.sub(r"\bTEXT\b", 'TEXT COLLATE "C"', columns)
        constraints = [key for key in keys if not key.startswith("(")]
        self.raw.execute(f"CREATE TABLE {table} ({', '.join([collated, *constraints])})")
        for index in (key for key in keys if key.startswith("(")):
            self.index(table, index)
        # The planner's statistics would keep samples of these, where every reader of the catalogue sees them.
        for column in re.findall(r"(\w+) BYTEA|(metadata) TEXT", columns):
            self.raw.execute(f"ALTER TABLE {table} ALTER {''.join(column)} SET STATISTICS 0")
        if table == "drawers":
            self.create(passages.TABLE, *passages.DEFINITION)
            self.raw.execute("; ".join(passages.SET_UP))

    def index(self, table: str, key: str) -> None:
        self.raw.execute(f"CREATE INDEX ON {table} {key}")

    def plan_for_whole_tables(self) -> None:
        """Only a hash join is sure to use every column. The others may match rows by their tenant alone."""
        self.execute("SELECT set_config('enable_nestloop', 'off', true), set_config('enable_mergejoin', 'off', true)")

    def tables(self) -> set[str]:
        """Without the derived one, which looks after itself."""
        rows = self.execute(f"SELECT relname FROM pg_class WHERE {_IN_SCHEMA}", [self._schema])
        return {name for (name,) in rows} - {passages.TABLE}

    def columns(self, table: str) -> list[str]:
        return [column.name for column in self.raw.execute(f"SELECT * FROM {table} LIMIT 0").description or ()]
