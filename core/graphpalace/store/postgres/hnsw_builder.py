"""Build and drop the HNSW indexes, while reads and writes go on."""

import logging
import math
import threading
import time
from collections.abc import Callable

import psycopg

from graphpalace.config import StorageConfig
from graphpalace.forks import ForkAware
from graphpalace.store.postgres.hnsw import PREFIX, Hnsw
from graphpalace.store.postgres.locks import try_for_session
from graphpalace.store.postgres.session import Deadline, NoAnswerError, Raw, has_own_session

logger = logging.getLogger(__name__)

_SECONDS_BEFORE_RETRY = 60.0
_CREATE = "CREATE INDEX CONCURRENTLY IF NOT EXISTS "
_INDEXES = f"pg_index JOIN pg_class ON oid = indexrelid WHERE starts_with(relname, '{PREFIX}') AND indrelid"
_USELESS = (
    f"SELECT relname FROM {_INDEXES} = %s::regclass "
    f"AND (NOT indisvalid OR substring(relname FROM '^{PREFIX}([0-9]+)_')::int < %s)"
)
# Autovacuum takes the same lock, but has no user, and gives way.
_BUILDERS = (
    "pg_locks JOIN pg_stat_activity USING (pid) WHERE database = datid AND datname = current_database() "
    "AND mode = 'ShareUpdateExclusiveLock' AND usesysid IS NOT NULL AND relation"
)
# A graph that outgrows this memory is finished many times more slowly. Workers would need it as shared memory.
_SETTINGS = (
    "SET statement_timeout = 0; SET lock_timeout = 0; SET client_min_messages = error; "
    "SET max_parallel_maintenance_workers = 0; "
    "SELECT set_config(name, greatest(setting::int, 512 * 1024)::text, false) "
    "FROM pg_settings WHERE name = 'maintenance_work_mem'"
)

STOP_BUILDING = (
    f"SELECT pg_cancel_backend(pid) FROM {_BUILDERS} = 'passages'::regclass AND starts_with(query, '{_CREATE}{PREFIX}')"
)
DROP_ALL = (
    f"{STOP_BUILDING}; LOCK passages; DO $$ DECLARE found regclass; BEGIN "
    f"FOR found IN SELECT oid FROM {_INDEXES} = 'passages'::regclass "
    "LOOP EXECUTE 'DROP INDEX ' || found; END LOOP; END $$"
)


class HnswBuilder(ForkAware):
    """It has a connection of its own, outside any transaction, so it spells out the schemas."""

    def __init__(
        self, connect: Callable[[], Raw], config: StorageConfig, location: str, schema: str, vector_schema: str
    ) -> None:
        self._connect, self._config, self._location = connect, config, location
        self._schema, self._vector_schema = f'"{schema}".', f"{vector_schema}."
        self._has_told = False
        self.after_fork_in_child()
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        self._busy = threading.Lock()
        self._retry_at: dict[Hnsw, float] = {}

    def request(self, index: Hnsw) -> None:
        """Start it in the background, unless another is under way or it was tried just now."""
        if time.monotonic() > self._retry_at.get(index, -math.inf) and not self._busy.locked():
            self._retry_at[index] = math.inf
            threading.Thread(target=self.build, args=[index], name="graphpalace-hnsw", daemon=True).start()

    def build(self, index: Hnsw) -> None:
        """A failure is only logged, since a search can do without the index."""
        with self._busy:
            try:
                with self._connect() as raw:
                    if self._may_build(raw):
                        self._build(raw, index)
            except psycopg.errors.QueryCanceled:
                logger.info("A purge or a timeout stopped the building of an HNSW index at %s.", self._location)
            except (psycopg.Error, NoAnswerError) as error:
                cause = (isinstance(error, psycopg.Error) and error.diag.message_primary) or "no answer"
                logger.warning(
                    "An HNSW index could not be built at %s, and will be tried again: %s", self._location, cause
                )
            finally:
                self._retry_at[index] = time.monotonic() + _SECONDS_BEFORE_RETRY

    def _may_build(self, raw: Raw) -> bool:
        """A second build would wait for the first, which at its end would wait for the second."""
        ((is_allowed, is_taken),) = raw.execute(
            "SELECT pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE') "
            f"AND NOT current_setting('transaction_read_only')::bool, EXISTS (SELECT FROM {_BUILDERS} = pg_class.oid) "
            "FROM pg_class WHERE oid = %s::regclass",
            [f"{self._schema}passages"],
        )
        if not (is_allowed or self._has_told):
            self._has_told = True
            logger.warning(
                "A large collection at %s has no HNSW index, so its searches are slow. "
                "Run `graphpalace doctor` on the primary, as the tables' owner.",
                self._location,
            )
        return bool(is_allowed and not is_taken)

    def _build(self, raw: Raw, index: Hnsw) -> None:
        table, vectors = f"{self._schema}passages", self._vector_schema
        if has_own_session(raw, Deadline.from_now(self._config)):
            # Two workers may both have found nobody building. A pooler's connection could not keep this lock.
            if not try_for_session(raw, self._schema, "hnsw"):
                return
            raw.execute(_SETTINGS)
        for (name,) in raw.execute(_USELESS, [table, index.generation]).fetchall():
            raw.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {self._schema}{name}")
        raw.execute(
            f"{_CREATE}{index.name} ON {table} USING hnsw ({index.key(vectors)} {vectors}halfvec_ip_ops) "
            f"WHERE {index.covers(vectors)}"
        )
        # Or the planner's statistics would keep samples of the vectors.
        raw.execute(f"ALTER INDEX {self._schema}{index.name} ALTER 1 SET STATISTICS 0")
