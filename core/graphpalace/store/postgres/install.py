"""Check that a database can hold a palace, and make its schema and pgvector if need be."""

import psycopg

from graphpalace.errors import StorageError
from graphpalace.store.location import no_palace
from graphpalace.store.migrations import SETTINGS_TABLE
from graphpalace.store.postgres import locks
from graphpalace.store.postgres.connection import PostgresConnection
from graphpalace.store.postgres.session import READ, Deadline, Raw, ask, settings
from graphpalace.store.postgres.url import Url

_OLDEST_PGVECTOR = (0, 8)
_PGVECTOR = "SELECT extnamespace::regnamespace::text, extversion FROM pg_extension WHERE extname = 'vector'"


def install(raw: Raw, url: Url, deadline: Deadline, *, create: bool) -> str:
    """Returns the schema that pgvector is in."""
    connection = PostgresConnection(raw, url.schema)
    if raw.info.parameter_status("server_encoding") != "UTF8":
        raise StorageError(f"The database of {url.location} is not in UTF8. Create it with ENCODING 'UTF8'.")
    ask(raw, f"{READ}; {settings('pg_catalog', deadline.seconds_left())}", deadline)
    tables = connection.tables()
    if tables and SETTINGS_TABLE not in tables:
        raise StorageError(f"{url.location} holds other tables. Add ?schema=NAME to the URL, with a new name.")
    if not (tables or create):
        raise no_palace(url.location)
    if not (tables and connection.execute(_PGVECTOR)):
        raw.commit()
        locks.begin_write(raw, locks.exclusive(), "pg_catalog", deadline)
        if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = ?", [url.schema]):
            raw.execute(f'CREATE SCHEMA "{url.schema}"')
        if not connection.execute(_PGVECTOR):
            _install_pgvector(raw, url.location)
    ((schema, version),) = connection.execute(_PGVECTOR)
    raw.commit()
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
        raise StorageError(f"{url.location} has pgvector {version}. Upgrade it to 0.8 or later.")
    return str(schema)


def _install_pgvector(raw: Raw, location: str) -> None:
    try:
        raw.execute("CREATE EXTENSION vector SCHEMA public")
    except psycopg.errors.ReadOnlySqlTransaction:
        raise
    except psycopg.Error as error:
        raise StorageError(
            f"{location} lacks pgvector: {error.diag.message_primary}. Install it on the server, "
            "and have a superuser run this in the database: CREATE EXTENSION vector"
        ) from None
