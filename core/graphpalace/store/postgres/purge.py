"""Rewrite a palace's tables in PostgreSQL, so that their files hold no deleted row."""

import logging
import time

import psycopg

from graphpalace.errors import StorageError
from graphpalace.store.postgres import passages
from graphpalace.store.postgres.connection import PostgresConnection
from graphpalace.store.postgres.hnsw_builder import DROP_ALL, STOP_BUILDING
from graphpalace.store.postgres.session import Deadline, settings

logger = logging.getLogger(__name__)

_TABLES = "relnamespace = current_schema()::regnamespace AND relkind = 'r'"
_NOT_OWNED = f"SELECT relname FROM pg_class WHERE {_TABLES} AND NOT pg_has_role(relowner, 'USAGE')"
# Every table has a key, but for the one row of settings, which holds nothing of a tenant's.
_KEYS = (
    "SELECT DISTINCT ON (relname) relname, indexrelid::regclass::text FROM pg_class JOIN pg_index ON indrelid = oid "
    f"WHERE {_TABLES} AND indisvalid AND indpred IS NULL AND pg_index_has_property(indexrelid, 'clusterable') "
    "ORDER BY relname, indisprimary DESC, indexrelid"
)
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


def rewrite_tables(connection: PostgresConnection, location: str, search_path: str, deadline: Deadline) -> None:
    """The connection comes in a transaction, which this ends. Only waiting counts towards the deadline."""
    if connection.execute(_NOT_OWNED):
        raise StorageError(f"Only its tables' owner can purge {location}. Connect as that role.")
    keys = connection.execute(_KEYS)
    connection.execute(STOP_BUILDING)  # a build is a long transaction too
    connection.raw.commit()
    if not _older_transactions_end(connection, min(deadline.seconds_left(), _SECONDS_FOR_OLDER_TRANSACTIONS)):
        logger.warning("A transaction that is open at %s keeps deleted rows. Purge again when it has ended.", location)
    patience = deadline.seconds_left()
    for table, key in keys:
        # This is VACUUM FULL, except that it can run in a transaction, and so with settings of its own.
        rewrite = f"CLUSTER {table} USING {key}; ALTER TABLE {table} SET WITHOUT CLUSTER; ANALYZE {table}"
        if table == passages.TABLE:  # CLUSTER would build each HNSW index anew, while it holds the table
            rewrite = f"{DROP_ALL}; {rewrite}"
        patience -= _when_free(connection, rewrite, search_path, patience)
    with connection.raw.transaction():
        connection.raw.execute(settings(search_path, patience))
        sampled = connection.execute(_SAMPLED_BUT_EMPTY)
    # ANALYZE keeps the old samples of a table that is now empty. Restating a column's type drops them.
    for table, column in sampled:
        restate = f'ALTER TABLE {table} ALTER {column} TYPE TEXT COLLATE "C"'
        patience -= _when_free(connection, restate, search_path, patience)


def _older_transactions_end(connection: PostgresConnection, seconds: float) -> bool:
    ((now,),) = connection.execute("SELECT pg_snapshot_xmax(pg_current_snapshot())::text")
    deadline = time.monotonic() + seconds
    while connection.execute(_OLDER_TRANSACTIONS, [now]):
        if time.monotonic() > deadline:
            return False
        time.sleep(_PAUSE_SECONDS / 10)
    return True


def _when_free(connection: PostgresConnection, statements: str, search_path: str, patience: float) -> float:
    """Returns the seconds waited. Every other query queues behind a wait for a whole table, so each wait is short."""
    start = time.monotonic()
    while True:
        waited = time.monotonic() - start
        try:
            # One message is one transaction, which ends even if this process stops.
            connection.raw.execute(f"{settings(search_path, _PAUSE_SECONDS)}; {statements}", prepare=False)
            return waited
        except psycopg.errors.LockNotAvailable:
            if (left := start + patience - time.monotonic()) < 0:
                raise
            time.sleep(min(5 * _PAUSE_SECONDS, left))
