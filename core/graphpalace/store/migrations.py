"""The steps that make a palace's tables. Its format version is the number of steps that it has had.

A released step never changes: add a new one.
"""

import secrets
from collections.abc import Callable
from contextlib import suppress

from graphpalace.errors import StorageError
from graphpalace.store.database import Connection, Database
from graphpalace.store.integrity import collections
from graphpalace.store.rows import Entry, Row
from graphpalace.store.schema import FORMAT_1, FORMAT_2
from graphpalace.store.writer import Writer

SETTINGS_TABLE = "graphpalace"

Reindex = Callable[[Row], Entry]
"""Gives the entry that a row of format 1 should have now. The store knows nothing of words, so it is passed in."""


def _1_tables(connection: Connection) -> None:
    for table, definition in FORMAT_1.items():
        connection.create(table, *definition)
    connection.execute("INSERT INTO graphpalace VALUES (1, ?, NULL, NULL, 1)", [secrets.token_bytes(32)])


def _2_given(connection: Connection) -> None:
    for table, definition in FORMAT_2.items():
        connection.create(table, *definition)
    # The chat that a piece of feedback came from, if it did. Its query goes when that chat's words do.
    # It has the collation that `create` gives text on PostgreSQL, which DuckDB takes for its usual one.
    connection.execute('ALTER TABLE lessons ADD COLUMN conversation TEXT COLLATE "C"')
    connection.index("drawers", "(tenant, collection, happened_at, first_seq)")


MIGRATIONS: list[Callable[[Connection], None]] = [_1_tables, _2_given]


def migrate(database: Database, reindex: Reindex) -> set[tuple[str, str]]:
    """Bring the palace to the current format, all steps or none. Returns the tenants and collections to embed."""
    unembedded = set()
    with database.read() as connection:
        current = _version(connection, database.location) == len(MIGRATIONS)
    if not current:  # the version is read again under the lock, since another process may be at it too
        with database.write(None) as connection:
            version = _version(connection, database.location)
            for step in MIGRATIONS[version:]:
                step(connection)
            if version == 1:  # last, since the writer needs the tables as they are now
                unembedded = {key for key in collections(connection) if _reindex(connection, *key, reindex)}
            connection.execute("UPDATE graphpalace SET format_version = ?", [len(MIGRATIONS)])
    return unembedded


def _reindex(connection: Connection, tenant: str, collection: str, reindex: Reindex) -> bool:
    """Returns whether any drawer has lost its vectors."""
    writer = Writer(connection, tenant, connection.execute("SELECT hash_key FROM graphpalace")[0][0])
    lost_vectors = False
    for page in writer.written(collection, 0, writer.start.seq):
        changed = []
        for row in page:
            with suppress(ValueError):  # a damaged drawer must not keep the palace shut
                if (entry := reindex(row)) != row.entry:
                    changed.append(Row(row.record, entry))
                    lost_vectors |= entry.vectors != row.entry.vectors
        writer.put(collection, changed)
    writer.finish()
    return lost_vectors


def current_version() -> int:
    return len(MIGRATIONS)


def _version(connection: Connection, location: str) -> int:
    if SETTINGS_TABLE not in connection.tables():
        return 0
    version: int = connection.execute("SELECT format_version FROM graphpalace")[0][0]
    if version > len(MIGRATIONS):
        raise StorageError(
            f"The palace at {location} has format version {version}, and this GraphPalace reads up to "
            f"{len(MIGRATIONS)}. Upgrade it: pull your clone of GraphPalace, and there run: pip install ."
        )
    return version
