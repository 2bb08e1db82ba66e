"""Open a store, and do what concerns the whole palace."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphpalace.config import StorageConfig
from graphpalace.errors import InputError, NotFoundError, shown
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
            yield Reader(connection, tenant, self.keyed_hash(tenant))

    @contextmanager
    def write(self, tenant: str) -> Iterator[Writer]:
        with self.database.write(tenant) as connection:
            writer = Writer(connection, tenant, self.keyed_hash(tenant))
            yield writer
            writer.finish()

    def keyed_hash(self, *parts: str | None) -> str:
        """A hash that means nothing outside this palace."""
        return hashlib.blake2b(ascii(parts).encode(), key=self._hash_key, digest_size=16).hexdigest()

    def embedder(self) -> EmbedderIdentity:
        with self.database.read() as connection:
            return _embedder(connection)

    def replace_embedder(self, expected: EmbedderIdentity, new: EmbedderIdentity) -> EmbedderIdentity:
        """Record `new` unless another process got there first, and return whichever is recorded now."""
        with self.database.write(None) as connection:
            if _embedder(connection) == expected:
                connection.execute("UPDATE graphpalace SET embedder = ?, probes = ?, generation = ?", new)
            return _embedder(connection)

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
            return [tenant for (tenant,) in connection.execute("SELECT tenant FROM tenants")]

    def purge(self) -> None:
        with self.database.write(None) as connection:
            connection.execute("DELETE FROM removals")
            # Every process drops its caches, so none can save a deleted vector again.
            connection.execute("UPDATE tenants SET epoch = epoch + 1")
        self.database.purge()


def _embedder(connection: Connection) -> EmbedderIdentity:
    return EmbedderIdentity(*connection.execute("SELECT embedder, probes, generation FROM graphpalace")[0])
