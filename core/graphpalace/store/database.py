"""The contract that a database meets. Outside `postgres/`, the store's SQL is in what both databases share."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol


class Connection(Protocol):
    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        """Run one statement, with `?` for each parameter."""

    def execute_cached(self, sql: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
        """As `execute`, for a query that is often repeated. Its last result serves if nothing can have changed."""

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """Append rows, by the fastest way that the database has."""

    def pages(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[list[tuple[Any, ...]]]:
        """A query's rows, a few at a time. The connection can run nothing else until the last is read."""

    def create(self, table: str, columns: str, *keys: str) -> None:
        """Make a table, as `schema.py` describes one."""

    def index(self, table: str, key: str) -> None:
        """Add a plain index to a table, if this database keeps any."""

    def plan_for_whole_tables(self) -> None:
        """Say that the rest of the transaction joins whole tables, whatever the database's statistics suggest."""

    def tables(self) -> set[str]: ...

    def columns(self, table: str) -> list[str]: ...


class Database(Protocol):
    location: str
    """Where it is, without any password."""

    cache_folder: Path | None
    """A private folder for saved indexes, which `purge` empties."""

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view of the data."""

    def write(self, tenant: str | None) -> AbstractContextManager[Connection]:
        """A transaction that is durable when it ends. A tenant's transactions run one at a time; None is all."""

    def stamp(self, tenant: str) -> Hashable | None:
        """A value, cheap to get, that changes with any write to the tenant. None means that the caller must ask."""

    def held_up(self) -> str | None:
        """Words for the other process that a read in this one is waiting for, if there is one."""

    def purge(self) -> None:
        """Leave no byte of a deleted row in any file."""

    def close(self) -> None: ...


def among(column: str, values: Sequence[Any]) -> tuple[str, list[Any]]:
    """A condition that a column has one of the values. Only a short, spelt-out list is pushed into the scan."""
    if 0 < len(values) <= 16:
        return f"{column} IN ({', '.join('?' * len(values))})", list(values)
    return (f"{column} = ANY(?)", [list(values)]) if values else ("FALSE", [])
