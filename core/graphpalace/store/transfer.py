"""Read and write tables row by row, whatever they hold, for export and for copies of a whole palace."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from graphpalace.store.database import Connection
from graphpalace.store.reader import Reader
from graphpalace.store.writer import Writer

Cells = dict[str, Any]
"""One row, by column."""

_NUMBERING = ("first_seq", "seq")


class TenantTable:
    """One tenant's rows of a table. The methods that change anything need a `Writer`."""

    def __init__(self, reader: Reader, table: str) -> None:
        self._reader, self._connection, self._table = reader, reader.connection, table
        self._tenant = reader.hashed_tenant if table == "tombstones" else reader.tenant
        self._columns = self._connection.columns(table)
        self._numbering = [column for column in _NUMBERING if column in self._columns]

    def rows(self, columns: Sequence[str]) -> Iterator[Cells]:
        """In the order in which they were first stored, where the table keeps one."""
        order = ", ".join(self._numbering or columns)
        sql = f"SELECT {', '.join(columns)} FROM {self._table} WHERE tenant = ? ORDER BY {order}"
        for page in self._connection.pages(sql, [self._tenant]):
            yield from (dict(zip(columns, row, strict=True)) for row in page)

    def count(self) -> int:
        sql = f"SELECT count(*) FROM {self._table} WHERE tenant = ?"
        return int(self._connection.execute(sql, [self._tenant])[0][0])

    def add(self, rows: Sequence[Cells]) -> None:
        assert isinstance(self._reader, Writer)
        numbered = [dict.fromkeys(_NUMBERING, self._reader.next_seq()) | row | {"tenant": self._tenant} for row in rows]
        values = [[row[column] for column in self._columns] for row in numbered]
        self._connection.insert(self._table, self._columns, values)

    def remove(self, key: Mapping[str, Any]) -> None:
        assert isinstance(self._reader, Writer)
        self._reader.next_seq()
        condition = " AND ".join(f"{column} = ?" for column in ("tenant", *key))
        self._connection.execute(f"DELETE FROM {self._table} WHERE {condition}", [self._tenant, *key.values()])


class Tally(NamedTuple):
    """What a table holds, in whatever order."""

    rows: int = 0
    checksum: int = 0

    def plus(self, page: Sequence[tuple[Any, ...]]) -> "Tally":
        return Tally(self.rows + len(page), self.checksum + sum(map(_checksum, page)))


def _checksum(row: tuple[Any, ...]) -> int:
    hashed = hashlib.sha256(ascii([len(cell) if isinstance(cell, bytes) else cell for cell in row]).encode())
    hashed.update(b"".join([cell for cell in row if isinstance(cell, bytes)]))
    return int.from_bytes(hashed.digest()[:16])


def tally(connection: Connection) -> dict[str, Tally]:
    """Read every row of the palace."""
    tallies = dict.fromkeys(sorted(connection.tables()), Tally())
    for table in tallies:
        for page in connection.pages(f"SELECT * FROM {table}"):
            tallies[table] = tallies[table].plus(page)
    return tallies


def is_empty(connection: Connection) -> bool:
    return not any(connection.execute(f"SELECT 1 FROM {table} LIMIT 1") for table in ("tenants", "tombstones"))


def copy(source: Connection, target: Connection) -> dict[str, Tally]:
    """Make every table of the target the same as the source's, and return what was read."""
    tallies = dict.fromkeys(sorted(source.tables()), Tally())
    for table in tallies:
        columns = source.columns(table)
        target.execute(f"DELETE FROM {table}")
        for page in source.pages(f"SELECT * FROM {table}"):
            target.insert(table, columns, page)
            tallies[table] = tallies[table].plus(page)
    return tallies


def copy_tenant(source: Reader, target: Reader) -> None:
    """Copy a tenant's rows into another palace that has none of them, under the same change numbers."""
    for table in sorted(target.connection.tables() - {"graphpalace"}):
        old, new = (its.hashed_tenant if table == "tombstones" else its.tenant for its in (source, target))
        columns = [column for column in target.connection.columns(table) if column != "tenant"]
        for page in source.connection.pages(f"SELECT {', '.join(columns)} FROM {table} WHERE tenant = ?", [old]):
            target.connection.insert(table, ["tenant", *columns], [(new, *row) for row in page])
