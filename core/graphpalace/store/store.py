"""Open a store, and do what concerns the whole palace."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphpalace.config import StorageConfig
from graphpalace.errors import InputError, NotFoundError, shown
from graphpalace.hashes import keyed
from graphpalace.store.database import Connection, Database
from graphpalace.store.migrations import migrate
from graphpalace.store.reader import Reader
from graphpalace.store.rows import EmbedderIdentity
from graphpalace.store.writer import Writer


def locate(location: str | os.PathLike[str] | None, *, create: bool) -> Path | None:
    """The palace's file, or None for a palace in memory."""
    if location is None:
        location = os.environ.get("GRAPHPALACE_PATH") or _default_path()
    if location == ":memory:":
        return None
    if not isinstance(location, str | os.PathLike) or not (path := os.fspath(location)).strip() or "\0" in path:
        raise InputError(f'A palace needs a file path or ":memory:", not {shown(location)}.')
    if url := re.match(r"(\w[\w+]+)://", path):  # the rest may hold a password
        raise InputError(f'A palace cannot be opened at a {url[1]}:// address. Pass a file path or ":memory:".')
    # Every spelling of the path must lead to the same lock files.
    file = Path(os.path.realpath(Path(path).expanduser()))
    if not create and not os.access(file, os.F_OK):
        raise NotFoundError(f"There is no palace at {file}. Check the path, or make one with: graphpalace init")
    return file


def _default_path() -> Path:
    import platformdirs

    return platformdirs.user_data_path("graphpalace", appauthor=False) / "palace.duckdb"


class Store:
    def __init__(self, path: Path | None, config: StorageConfig) -> None:
        from graphpalace.store.duck import DuckDatabase, DuckFile

        self.database: Database = DuckFile(path, config.lock_timeout_seconds) if path else DuckDatabase()
        try:
            self.format_version = migrate(self.database)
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

    def reader(self, connection: Connection, tenant: str) -> Reader:
        return Reader(connection, tenant, self.keyed_hash(tenant))

    def writer(self, connection: Connection, tenant: str) -> Writer:
        """One tenant's part in a transaction of the whole palace. Call its `finish` last."""
        return Writer(connection, tenant, self.keyed_hash(tenant))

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
                "SELECT tenant, collection, count(*) FROM drawers WHERE passages IS NOT NULL AND generation <> ? "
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

    def drop_caches(self) -> None:
        """Have every process build its caches anew, so that none can save a deleted vector again."""
        with self.database.write(None) as connection:
            connection.execute("DELETE FROM removals")
            connection.execute("UPDATE tenants SET epoch = epoch + 1")
            if folder := self.database.cache_folder:
                shutil.rmtree(folder, ignore_errors=True)

    def purge(self) -> None:
        self.drop_caches()
        self.database.purge()


def tenants_in(connection: Connection) -> list[str]:
    return sorted(tenant for (tenant,) in connection.execute("SELECT tenant FROM tenants"))


def embedder_in(connection: Connection) -> EmbedderIdentity:
    return EmbedderIdentity(*connection.execute("SELECT embedder, probes, generation FROM graphpalace")[0])
