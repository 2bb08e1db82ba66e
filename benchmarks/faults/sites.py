"""Where the palace is kept, and what can go wrong there."""

import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg

from tests.fixtures.postgres_server import PostgresServer

_DISK_MEGABYTES = 256
_LONGEST_RECOVERY_SECONDS = 60
_HOLDERS = (
    "SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid) "
    "WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND granted"
)


@contextmanager
def disk(*, small: bool) -> Iterator[Path]:
    """A temporary folder. A small one is a tmpfs of its own, which is safe to fill."""
    with tempfile.TemporaryDirectory(prefix="graphpalace-faults-") as folder:
        Path(folder).chmod(0o711)  # the server may run as another user
        if not small:
            yield Path(folder)
            return
        mount = ["mount", "-t", "tmpfs", "-o", f"size={_DISK_MEGABYTES}m,mode=711", "tmpfs", folder]
        if subprocess.run(mount, check=False).returncode:
            raise SystemExit("No tmpfs could be mounted. Run as root on Linux, or pass --no-full-disk.")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder: Path, seconds: float) -> None:
    """Take all the room on a small disk, and whatever is freed meanwhile."""
    if not folder.is_mount() or shutil.disk_usage(folder).total > _DISK_MEGABYTES * 2**20:
        raise ValueError(f"{folder} is not a small disk of its own, so it is not filled.")
    with tempfile.TemporaryFile(dir=folder) as ballast:
        descriptor, deadline = ballast.fileno(), time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(OSError):
                os.posix_fallocate(descriptor, os.fstat(descriptor).st_size, shutil.disk_usage(folder).free)
            time.sleep(0.02)


class FileSite:
    """Each fault returns what it did, or None if there was nothing to do it to."""

    def __init__(self, folder: Path, chance: random.Random) -> None:
        self.location = str(folder / "memory.duckdb")
        self._aux, self._chance = Path(f"{self.location}.aux"), chance
        self.faults, self.outages = [self.damage_stamp, self.damage_graphs], []

    def holders(self) -> set[int]:
        """The process that has the file, where Linux tells."""
        with suppress(OSError):
            lock = (self._aux / "owner.lock").stat()
            name = f"{os.major(lock.st_dev):02x}:{os.minor(lock.st_dev):02x}:{lock.st_ino}"
            for *_, process, file, _, _ in map(str.split, Path("/proc/locks").read_text().splitlines()):
                if file == name:
                    return {int(process)}
        return set()

    def damage_stamp(self) -> str | None:
        return "stamps damaged" if self._damage(self._aux / "stamp") else None

    def damage_graphs(self) -> str | None:
        """One of the three files of each saved graph."""
        graphs = list(self._aux.glob("cache/*.hnsw"))
        damaged = [self._damage(path.with_suffix(self._chance.choice([".hnsw", ".npy", ".json"]))) for path in graphs]
        return "rounds of damage to saved graphs" if any(damaged) else None

    def recover(self) -> None:
        """A file needs no help."""

    def _damage(self, path: Path) -> bool:
        try:
            with path.open("r+b") as file:
                file.seek(self._chance.randrange(max(path.stat().st_size - 8, 1)))
                match self._chance.choice(["overwrite", "truncate", "delete"]):
                    case "overwrite":
                        file.write(self._chance.randbytes(8))
                    case "truncate":
                        file.truncate()
                    case "delete":
                        path.unlink()
        except FileNotFoundError:
            return False
        return True


class ServerSite:
    """A palace in PostgreSQL has no cache outside its workers' memory, so there is none to damage."""

    def __init__(self, server: PostgresServer) -> None:
        self.location, self._server = server.url, server
        self.faults, self.outages = [], [self.restart, self.crash]
        self._connection: psycopg.Connection | None = None

    def holders(self) -> set[int]:
        """The processes that have a tenant's lock, or the whole palace's."""
        with suppress(psycopg.OperationalError):
            if self._connection is None or self._connection.closed:
                self._connection = psycopg.connect(self.location, autocommit=True)
            return {int(re.search(r"pid (\d+)", name)[1]) for (name,) in self._connection.execute(_HOLDERS)}
        return set()

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def restart(self) -> str:
        self._server.stop("fast")
        return "server restarts"

    def crash(self) -> str:
        self._server.stop("immediate")
        return "server crashes"

    def recover(self) -> None:
        """Wait for the server, and start it if it is down. It stops by itself if it has no room for its log."""
        deadline = time.monotonic() + _LONGEST_RECOVERY_SECONDS
        ready = ["pg_isready", "--quiet", "--host=127.0.0.1", f"--port={self._server.port}"]
        while subprocess.run(ready, check=False).returncode:
            if time.monotonic() > deadline:
                raise TimeoutError("The server did not come back.")
            if not (self._server.data / "postmaster.pid").exists():
                self._server.start()
            time.sleep(0.05)


@contextmanager
def site(store: str, folder: Path, chance: random.Random) -> Iterator[FileSite | ServerSite]:
    if store == "duckdb":
        yield FileSite(folder, chance)
        return
    with (
        PostgresServer(parent=folder, min_wal_size="32MB", max_wal_size="64MB") as server,
        closing(ServerSite(server)) as site,
    ):
        yield site
