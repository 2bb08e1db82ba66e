"""Open a store, and do what concerns the whole palace."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from graphpalace import waits
from graphpalace.config import StorageConfig
from graphpalace.errors import MissingExtraError
from graphpalace.hashes import keyed
from graphpalace.store.database import Connection, Database
from graphpalace.store.location import Location, Server
from graphpalace.store.migrations import Reindex, current_version, migrate
from graphpalace.store.reader import Reader
from graphpalace.store.rows import EmbedderIdentity
from graphpalace.store.transfer import copy_tenant
from graphpalace.store.writer import Writer, new_epoch


def _opened(location: Location, config: StorageConfig) -> Database:
    if not isinstance(location, Server):
        from graphpalace.store.duck import DuckDatabase, open_file

        return open_file(location, config.lock_timeout_seconds) if location else DuckDatabase()
    try:
        from graphpalace.store.postgres.database import PostgresDatabase
    except ImportError as error:
        raise MissingExtraError("A palace in PostgreSQL", "postgres") from error
    return PostgresDatabase(location, config)


class Store:
    def __init__(self, location: Location, config: StorageConfig, reindex: Reindex) -> None:
        self.database = _opened(location, config)
        self.lock_timeout = config.lock_timeout_seconds
        self.can_search = isinstance(location, Server)
        """Whether the database has the passages in a form that it can search."""
        try:
            self.unembedded = migrate(self.database, reindex)
            """The tenants and collections in which opening the palace has left drawers without vectors."""
            self.format_version = current_version()
            with self.database.read() as connection:
                self._hash_key: bytes = connection.execute("SELECT hash_key FROM graphpalace")[0][0]
        except BaseException:
            self.database.close()
            raise

    @contextmanager
    def read(self, tenant: str) -> Iterator[Reader]:
        with self.database.read() as connection:
            yield self.reader(connection, tenant)

    @contextmanager
    def write(self, tenant: str) -> Iterator[Writer]:
        with self.database.write(tenant) as connection:
            writer = self.writer(connection, tenant)
            yield writer
            writer.finish()
        waits.progressed()

    def reader(self, connection: Connection, tenant: str) -> Reader:
        return Reader(connection, tenant, self._hash_key)

    def writer(self, connection: Connection, tenant: str) -> Writer:
        """One tenant's part in a transaction of the whole palace. Call its `finish` last."""
        return Writer(connection, tenant, self._hash_key)

    def keyed_hash(self, *parts: str | None) -> str:
        """A hash that means nothing outside this palace."""
        return keyed(self._hash_key, *parts)

    def embedder(self) -> EmbedderIdentity:
        with self.database.read() as connection:
            return embedder_in(connection)

    def replace_embedder(self, expected: EmbedderIdentity, new: EmbedderIdentity) -> EmbedderIdentity:
        """Record `new` unless another process got there first, and return whichever is recorded now."""
        with self.database.write(None) as connection:
            if embedder_in(connection) == expected:
                connection.execute("UPDATE graphpalace SET embedder = ?, probes = ?, generation = ?", new)
            return embedder_in(connection)

    def awaiting_vectors(self, generation: int) -> dict[tuple[str, str], int]:
        """How many drawers lack current vectors, by tenant and collection."""
        with self.database.read() as connection:
            rows = connection.execute(
                "SELECT tenant, collection, count(*) FROM drawers WHERE passages IS NOT NULL AND generation < ? "
                "GROUP BY tenant, collection ORDER BY tenant, collection",
                [generation],
            )
        return {(tenant, collection): count for tenant, collection, count in rows}

    def expired(self, clock: int) -> list[tuple[str, str]]:
        """The tenants and collections that have drawers which have expired."""
        with self.database.read() as connection:
            return connection.execute("SELECT DISTINCT tenant, collection FROM drawers WHERE expires_at <= ?", [clock])

    def tenants(self) -> list[str]:
        with self.database.read() as connection:
            return tenants_in(connection)

    def copy_from(self, other: "Store", tenants: Iterable[str]) -> None:
        """Fill a new store with some tenants of another, as they are at one moment."""
        with self.database.write(None) as target, other.database.read() as source:
            target.execute("UPDATE graphpalace SET embedder = ?, probes = ?, generation = ?", embedder_in(source))
            for tenant in tenants:
                copy_tenant(other.reader(source, tenant), self.reader(target, tenant))

    def drop_caches(self) -> None:
        """Have every process build its caches anew, so that none can save a deleted vector again."""
        with self.database.write(None) as connection:
            connection.execute("DELETE FROM removals")
            connection.execute("DELETE FROM footprints")
            connection.execute("UPDATE tenants SET epoch = ?", [new_epoch()])
            if folder := self.database.cache_folder:
                shutil.rmtree(folder, ignore_errors=True)

    def purge(self) -> None:
        self.drop_caches()
        self.database.purge()


def tenants_in(connection: Connection) -> list[str]:
    return sorted(tenant for (tenant,) in connection.execute("SELECT tenant FROM tenants"))


def embedder_in(connection: Connection) -> EmbedderIdentity:
    return EmbedderIdentity(*connection.execute("SELECT embedder, probes, generation FROM graphpalace")[0])
