"""The steps that make a palace's tables. Its format version is the number of steps that it has had.

A released step never changes: add a new one.
"""

import secrets
from collections.abc import Callable

from graphpalace.errors import StorageError
from graphpalace.store.database import Connection, Database
from graphpalace.store.schema import FORMAT_1, FORMAT_2

SETTINGS_TABLE = "graphpalace"


def _1_tables(connection: Connection) -> None:
    for table, definition in FORMAT_1.items():
        connection.create(table, *definition)
    connection.execute("INSERT INTO graphpalace VALUES (1, ?, NULL, NULL, 1)", [secrets.token_bytes(32)])


def _2_given(connection: Connection) -> None:
    for table, definition in FORMAT_2.items():
        connection.create(table, *definition)


MIGRATIONS: list[Callable[[Connection], None]] = [_1_tables, _2_given]


def migrate(database: Database) -> int:
    """Bring the palace to the current format, all steps or none, and return its version."""
    with database.read() as connection:
        current = _version(connection, database.location) == len(MIGRATIONS)
    if not current:  # the version is read again under the lock, since another process may be at it too
        with database.write(None) as connection:
            for step in MIGRATIONS[_version(connection, database.location) :]:
                step(connection)
            connection.execute("UPDATE graphpalace SET format_version = ?", [len(MIGRATIONS)])
    return len(MIGRATIONS)


def _version(connection: Connection, location: str) -> int:
    if SETTINGS_TABLE not in connection.tables():
        return 0
    version: int = connection.execute("SELECT format_version FROM graphpalace")[0][0]
    if version > len(MIGRATIONS):
        raise StorageError(
            f"The palace at {location} has format version {version}, and this GraphPalace reads up to "
            f"{len(MIGRATIONS)}. Upgrade it with: pip install --upgrade graphpalace"
        )
    return version
