"""A palace in one DuckDB file, or in memory.

Beside `name` are DuckDB's `name.wal` and the folder `name.aux`, which holds locks and caches but no record.
"""

import logging
import os
import shutil
import sys
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb

from graphpalace.errors import StorageError
from graphpalace.store.duck_connection import DuckConnection
from graphpalace.store.lease import Lease
from graphpalace.store.migrations import SETTINGS_TABLE
from graphpalace.store.reader import OTHER_PALACE
from graphpalace.store.writer import new_epoch
from graphpalace.telemetry import count_failure

logger = logging.getLogger(__name__)

# The pinned version keeps the file readable by DuckDB 1.4. A checkpoint rewrites the last row group, so it is small.
_FILE_OPTIONS = "TYPE duckdb, STORAGE_VERSION 'v1.4.0', ROW_GROUP_SIZE 2048"
_DETACH = "USE memory; DETACH DATABASE IF EXISTS draft; DETACH DATABASE IF EXISTS palace"


class DuckDatabase:
    """The palace in memory. `DuckFile` adds what a file needs."""

    location = ":memory:"
    cache_folder: Path | None = None

    def __init__(self, aux: Path | None = None, lock_timeout: float = 0) -> None:
        self._spill_folder = str(aux / "spill") if aux else ""
        self._lease = Lease(aux, self._attach, self._detach, lock_timeout)
        self._engine: DuckConnection | None = None
        self._writes = 0
        self._closed = False

    @contextmanager
    def read(self) -> Iterator[DuckConnection]:
        self._refuse_if_closed()
        try:
            with self._lease.held():
                self._refuse_if_closed()
                self._refuse_if_replaced()
                try:
                    yield self._connection()
                except (duckdb.FatalException, duckdb.IOException, duckdb.TransactionException):
                    self._lease.release()  # after a failed write, only a fresh attach can be trusted
                    raise
        except (duckdb.Error, OSError) as error:
            raise StorageError(
                f"The palace at {self.location} could not be read or written: {error}\n"
                "Check that the disk has room, that the file is yours and that no other program has it open."
            ) from error

    @contextmanager
    def write(self, tenant: str | None) -> Iterator[DuckConnection]:
        with self.read() as connection:
            self._before_write()
            try:
                connection.execute("BEGIN")
                yield connection
                connection.execute("COMMIT")
            except BaseException:
                with suppress(duckdb.Error):
                    connection.execute("ROLLBACK")
                raise
            self._after_write()

    def stamp(self, tenant: str) -> Hashable | None:
        self._refuse_if_closed()
        return self._writes

    def held_up(self) -> str | None:
        return self._lease.held_up()

    def purge(self) -> None:
        """There is no file to clean."""

    def close(self) -> None:
        self._closed = True
        self._lease.close(then=self._stop_engine)

    def _connection(self) -> DuckConnection:
        if self._engine is None:
            self._engine = DuckConnection(self._spill_folder)
        return self._engine

    def _stop_engine(self) -> None:
        engine, self._engine = self._engine, None
        if engine is not None:
            engine.close()

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise StorageError(f"The palace at {self.location} is closed. Open it again with Palace(...).")

    def _refuse_if_replaced(self) -> None:
        pass

    def _before_write(self) -> None:
        self._writes += 1

    def _after_write(self) -> None:
        pass

    def _attach(self) -> None:
        pass

    def _detach(self) -> None:
        pass


class DuckFile(DuckDatabase):
    cache_folder: Path

    def __init__(self, path: Path, lock_timeout: float) -> None:
        self._path = path
        self._log = Path(f"{path}.wal")
        self._aux = Path(f"{path}.aux")
        self._stamp = str(self._aux / "stamp")
        self._recognised = False
        self._inode: int | None = None
        self._hash_key: bytes | None = None
        self.location = str(path)
        self.cache_folder = self._aux / "cache"
        super().__init__(self._aux, lock_timeout)
        self._open()

    def _open(self) -> None:
        try:
            if self._path.is_dir():
                raise StorageError(f"{self._path} is a folder. Name a file, such as {self._path / 'memory.duckdb'}.")
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot make a palace at {self._path}: {error}. Choose another place.") from error
        had_aux = os.access(self._aux, os.F_OK)
        try:
            with self.read():
                pass
        except StorageError:
            self.close()
            if not had_aux and not self._recognised:
                shutil.rmtree(self._aux, ignore_errors=True)
            raise

    def stamp(self, tenant: str) -> Hashable | None:
        self._refuse_if_closed()
        try:
            file = self._path.stat()
            stamp = os.open(self._stamp, os.O_RDONLY)
        except OSError:
            return None
        try:
            # A write through a hard link changes the stamp beside that name, and not this one.
            return (mark, file.st_ino) if file.st_nlink == 1 and (mark := os.read(stamp, 16)) else None
        finally:
            os.close(stamp)

    def purge(self) -> None:
        # DELETE, VACUUM and CHECKPOINT all leave old bytes in the file. Only a copy is free of them.
        with self.read() as connection:
            connection.execute("CHECKPOINT palace")
            with self._draft() as draft:
                connection.execute("COPY FROM DATABASE palace TO draft")
                connection.execute("CHECKPOINT draft; DETACH draft; USE memory; DETACH palace")
                _copy_access(self._path, draft)
                self._install(draft)
            self._attach()
            if self.cache_folder.exists():
                shutil.rmtree(self.cache_folder)

    def _refuse_if_replaced(self) -> None:
        """DuckDB would go on with the file that it has open, which nobody can reach any more."""
        if _inode(self._path) != self._inode:
            self._lease.release()
            raise StorageError(
                f"The palace at {self._path} was moved, deleted or replaced while it was in use, so this call did not "
                "reach it. Put it back, or call again to use the file that is there now."
            )

    def _before_write(self) -> None:
        # DuckDB would create the log readable by everyone, but it keeps the mode of one that is there.
        if not self._log.exists():  # on Windows, nobody else can open it while DuckDB has it
            os.close(os.open(self._log, os.O_WRONLY | os.O_CREAT, 0o600))
        self._change_stamp()

    def _change_stamp(self) -> None:
        stamp = os.open(self._stamp, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.write(stamp, os.urandom(8).hex().encode())
        finally:
            os.close(stamp)

    def _after_write(self) -> None:
        self._refuse_if_replaced()
        self._hash_key = self._hash_key or self._read_hash_key()

    def _attach(self) -> None:
        if not self._recognised:
            if not self._path.exists() or not self._path.stat().st_size:
                with self._draft() as draft:
                    self._connection().execute("DETACH draft")
                    self._install(draft)
            _attach_to_read(self._connection(), self._path)  # without writing, since it may be someone else's
            self._connection().execute(_DETACH)
            self._recognised = True
        elif not self._path.exists():
            raise StorageError(f"The palace at {self._path} was moved or deleted while it was open. Put it back.")
        inode = _inode(self._path)
        self._connection().execute(f"ATTACH {_quoted(self._path)} AS palace ({_FILE_OPTIONS}); USE palace")
        if inode != self._inode:
            self._follow_replacement(inode)
        self._inode = inode

    def _follow_replacement(self, inode: int | None) -> None:
        """An older copy in the file's place would use change numbers twice, so no cache may catch up with it."""
        connection, noted = self._connection(), self._aux / "inode"
        if key := self._read_hash_key():
            if self._hash_key not in (None, key):
                raise StorageError(OTHER_PALACE)
            self._hash_key = key
        last = noted.read_text() if noted.exists() else None
        if key and last not in (None, str(inode)):
            self._before_write()
            connection.execute("UPDATE tenants SET epoch = ?", [new_epoch()])
            shutil.rmtree(self.cache_folder, ignore_errors=True)
        if last != str(inode):
            noted.touch(mode=0o600)
            noted.write_text(str(inode))
            self._change_stamp()  # a copy has none yet, and without one every search must ask the database

    def _read_hash_key(self) -> bytes | None:
        """It tells one palace from another. A new file has none until its first migration."""
        connection = self._connection()
        if SETTINGS_TABLE not in connection.tables():
            return None
        return next((key for (key,) in connection.execute(f"SELECT hash_key FROM {SETTINGS_TABLE}")), None)

    def _detach(self) -> None:
        if self._engine is None:
            return
        try:
            self._engine.execute(_DETACH)
        except duckdb.Error as error:
            count_failure("A checkpoint", error)
            logger.warning("No checkpoint was made of %s, so its log keeps the latest writes: %s", self._path, error)
            self._stop_engine()

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        """A new database attached as `draft`, in a folder that nobody else can read."""
        folder = self._aux / "draft"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700)
        try:
            self._connection().execute(f"ATTACH {_quoted(folder / 'draft')} AS draft ({_FILE_OPTIONS})")
            (folder / "draft").chmod(0o600)
            yield folder / "draft"
        except BaseException:
            self._lease.release()
            raise
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _install(self, draft: Path) -> None:
        """Make the draft the palace in one step that a crash cannot split."""
        sync(draft)
        self._log.unlink(missing_ok=True)
        draft.replace(self._path)
        sync(self._path.parent)


class ReadOnlyFile(DuckDatabase):
    """It can make no lock file to take turns with, so it has the file open only during a read."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path, self.location = path, str(path)
        self._reading = False

    @contextmanager
    def read(self) -> Iterator[DuckConnection]:
        with super().read() as connection, ExitStack() as outermost:
            if not self._reading:
                outermost.callback(self._end_read)
                self._reading = True
                _attach_to_read(connection, self._path)
            yield connection

    def stamp(self, tenant: str) -> Hashable | None:
        self._refuse_if_closed()
        try:  # a write in progress, or one that a crash has left, is in the log alone
            file = self._path.stat()
            return None if Path(f"{self._path}.wal").exists() else (file.st_ino, file.st_mtime_ns, file.st_size)
        except OSError:
            return None

    def _end_read(self) -> None:
        self._reading = False
        self._connection().execute(_DETACH)

    def _before_write(self) -> None:
        raise StorageError(
            f"The palace at {self._path} cannot be changed or upgraded, because the file or its folder is read-only. "
            "Make both writable and open it again, or use a copy."
        )


def open_file(path: Path, lock_timeout: float) -> DuckDatabase:
    writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    read_only = not writable and os.access(path, os.R_OK) and path.is_file()
    return ReadOnlyFile(path) if read_only else DuckFile(path, lock_timeout)


def _attach_to_read(connection: DuckConnection, path: Path) -> None:
    refusal = f"{path} is not a palace. Name a palace's file, or a new path to start one."
    with path.open("rb") as file:
        if file.read(12)[8:] != b"DUCK":
            raise StorageError(refusal)
    connection.execute(f"ATTACH {_quoted(path)} AS palace (TYPE duckdb, READ_ONLY); USE palace")
    if (tables := connection.tables()) and SETTINGS_TABLE not in tables:
        raise StorageError(refusal)


def sync(path: Path) -> None:
    if path.is_dir() and os.name != "posix":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        if sys.platform == "darwin":  # its fsync stops at the drive's cache
            import fcntl

            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        else:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None


def _copy_access(source: Path, target: Path) -> None:
    """Root may purge another user's palace."""
    shutil.copymode(source, target)
    if sys.platform != "win32":
        with suppress(PermissionError):
            os.chown(target, (status := source.stat()).st_uid, status.st_gid)


def _quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"
