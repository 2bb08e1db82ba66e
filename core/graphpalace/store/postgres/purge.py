"""Rewrite a palace's tables in PostgreSQL, so that their files hold no deleted row."""

import logging
import time

import psycopg

from graphpalace.errors import StorageError
from graphpalace.store.postgres.connection import PostgresConnection

logger = logging.getLogger(__name__)

_TABLES = "relnamespace = current_schema()::regnamespace AND relkind = 'r'"
_NOT_OWNED = f"SELECT relname FROM pg_class WHERE {_TABLES} AND NOT pg_has_role(relowner, 'USAGE')"
_SAMPLED_BUT_EMPTY = (
    "SELECT relname, attname FROM pg_class JOIN pg_attribute ON attrelid = oid "
    f"WHERE {_TABLES} AND reltuples = 0 AND atttypid = 'text'::regtype "
    "AND (relname, attname) IN (SELECT tablename, attname FROM pg_stats WHERE schemaname = current_schema())"
)
_OLDER_TRANSACTIONS = (
    "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
    "AND pid <> pg_backend_pid() AND age(backend_xmin) > age(xid(?::xid8))"
)
_PAUSE_SECONDS = 0.2
_SECONDS_FOR_OLDER_TRANSACTIONS = 2.0


def rewrite_tables(connection: PostgresConnection, location: str, patience: float) -> None:
    if connection.execute(_NOT_OWNED):  # VACUUM would skip them with no more than a warning
        raise StorageError(f"Only its tables' owner can purge {location}. Connect as that role.")
    if not _older_transactions_end(connection, min(patience, _SECONDS_FOR_OLDER_TRANSACTIONS)):
        logger.warning("A transaction that is open at %s keeps deleted rows. Purge again when it has ended.", location)
    ((usual,),) = connection.execute("SELECT current_setting('lock_timeout')")
    # Every other query queues behind a wait for a whole table, so each wait is short.
    connection.execute("SELECT set_config('lock_timeout', ?, false)", [str(round(_PAUSE_SECONDS * 1000))])
    try:
        for table in sorted(connection.all_tables()):
            _when_free(connection, f"VACUUM (FULL, ANALYZE) {table}", patience)
        # ANALYZE keeps the old samples of a table that is now empty. Restating a column's type drops them.
        for table, column in connection.execute(_SAMPLED_BUT_EMPTY):
            _when_free(connection, f'ALTER TABLE {table} ALTER {column} TYPE TEXT COLLATE "C"', patience)
    finally:
        if not connection.raw.closed:
            connection.execute("SELECT set_config('lock_timeout', ?, false)", [usual])


def _older_transactions_end(connection: PostgresConnection, seconds: float) -> bool:
    ((now,),) = connection.execute("SELECT pg_snapshot_xmax(pg_current_snapshot())::text")
    deadline = time.monotonic() + seconds
    while connection.execute(_OLDER_TRANSACTIONS, [now]):
        if time.monotonic() > deadline:
            return False
        time.sleep(_PAUSE_SECONDS / 10)
    return True


def _when_free(connection: PostgresConnection, statement: str, patience: float) -> None:
    deadline = time.monotonic() + patience
    while True:
        try:
            connection.raw.execute(statement)
            return
        except psycopg.errors.LockNotAvailable:
            if time.monotonic() > deadline:
                raise
            time.sleep(5 * _PAUSE_SECONDS)
