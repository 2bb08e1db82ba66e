"""`palace.archive`: export, restore, back up, migrate and check."""

import errno
import gzip
import io
import logging
import os
import pickle
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from itertools import groupby
from pathlib import Path
from typing import IO, BinaryIO, get_args

from graphpalace import checks
from graphpalace.archive import checkup, exporting
from graphpalace.archive.conversations import Transcripts
from graphpalace.archive.files import drafted, path_of
from graphpalace.archive.reading import Export, RecordGroup
from graphpalace.archive.restoring import Mode, Outcomes, Restoration, Restored
from graphpalace.engine import Namespace
from graphpalace.errors import EmbedderError, InputError, NotFoundError, StorageError, shown
from graphpalace.index.entries import from_format_1
from graphpalace.store import transfer
from graphpalace.store.database import Connection
from graphpalace.store.location import Location, locate
from graphpalace.store.store import Store

logger = logging.getLogger(__name__)

FilePath = str | os.PathLike[str]

_MOST_BYTES_IN_MEMORY = 32_000_000


class _DryRun(Exception):
    """Rolls the transaction back."""


class Archive(Namespace, is_slow=True):
    """A path may start with ~. A file that is written appears whole or not at all, and only its owner can read it."""

    def export(
        self,
        target: FilePath | BinaryIO,
        *,
        vectors: bool = True,
        all_tenants: bool = False,
        overwrite: bool = False,
        complete: bool = False,
    ) -> dict[str, int]:
        """Write all that the tenant has as JSON Lines, and return the number of records of each type.

        `target` is a binary file or a path, which is gzipped if it ends in .gz. Without `vectors` it is smaller,
        and a restore must embed it. `complete` adds what a restore does not need: the profile's sentences, what the
        model was given, the tenant's logs in a shared chat store, and what has expired but is not yet purged.

        Raises `InputError` if the path exists and `overwrite` is False, and `StorageError` if it cannot be written.
        """
        tenant = None if checks.flag(all_tenants, "all_tenants") else self._tenant
        vectors, complete = checks.flag(vectors, "vectors"), checks.flag(complete, "complete")
        with self._writing(target, checks.flag(overwrite, "overwrite")) as file, _spool() as spool:
            counts = exporting.export(self._engine, tenant, spool, vectors=vectors, complete=complete)
            spool.seek(0)
            shutil.copyfileobj(spool, file)
        return counts

    def restore(
        self, source: FilePath | BinaryIO, *, mode: Mode = "merge", all_tenants: bool = False, dry_run: bool = False
    ) -> Restored:
        """Bring an export into this tenant, all of it or none, and return what became of its records.

        Where both have a record, "merge" keeps the palace's and "overlay" takes the export's. "replace" first empties
        the tenant. With `all_tenants`, each tenant in the export is restored under its own name. `dry_run` only counts.

        Raises `NotFoundError` if there is no such file. Raises `InputError` if it is damaged or from a later release,
        or has every tenant and `all_tenants` is False.
        """
        checks.choice(mode, "mode", get_args(Mode))
        tenant = None if checks.flag(all_tenants, "all_tenants") else self._tenant
        outcomes, transcripts = Outcomes(Counter), defaultdict[str, Transcripts](Transcripts)
        with _reading(source) as file, _spool() as spool:
            export = Export(file, self._engine.encoder)
            if export.all_tenants and tenant:
                raise InputError("This export has every tenant of its palace. Ask to restore all tenants.")
            for group in export.groups():
                pickle.dump(group := group._replace(tenant=tenant or group.tenant), spool)
                transcripts[group.tenant].note(group)
            with suppress(_DryRun):
                with self._engine.store.database.write(tenant) as connection:
                    filled = self._restore(connection, _unpickled(spool), transcripts, mode, outcomes)
                    if checks.flag(dry_run, "dry_run"):
                        raise _DryRun
                self._embed(filled)
        return Restored(**{outcome: dict(+counts) for outcome, counts in outcomes.items()})

    def backup(self, path: FilePath, *, overwrite: bool = False) -> int:
        """Copy the whole palace, as it is at one moment, to a file that opens as one, and return how many drawers.

        Raises `InputError` if the path is a palace that has been opened, or exists and `overwrite` is False.
        """
        with drafted(path, overwrite=checks.flag(overwrite, "overwrite")) as draft:
            return self._copy_to(draft)

    def migrate(self, target: FilePath) -> int:
        """Copy the whole palace to a new file or a postgresql:// URL, check the copy, and return how many drawers.

        Nothing is embedded, and this palace stays as it is. Stop its writers first: what they write later stays here.

        Raises `InputError` if the target is not empty, and `StorageError` if the copy differs.
        """
        location = locate(target, create=True) if target is not None else None
        if location is None:
            raise InputError("A palace migrates to a file or to a postgresql:// URL. Name one.")
        return self._copy_to(location)

    def _copy_to(self, location: Location) -> int:
        source, config = self._engine.store.database, self._engine.config.storage
        with closing(Store(location, config, from_format_1).database) as target:
            if target.location == source.location:
                raise InputError(f"The palace is at {source.location} already. Name another place.")
            with target.write(None) as copy:
                if not transfer.is_empty(copy):
                    raise InputError(
                        f"The palace at {target.location} is not empty. Name a new one, or merge by export and import."
                    )
                with source.read() as original:
                    tallies = transfer.copy(original, copy)
                _verify(copy, tallies)
        if isinstance(location, Path):  # now as it is on the disk
            with closing(Store(location, config, from_format_1).database) as target, target.read() as copy:
                _verify(copy, tallies)
        return tallies["drawers"].rows

    def check(self, *, repair: bool = False) -> checkup.Checkup:
        """Read the whole palace, and return what is wrong. `repair` also makes indexes, vectors and caches anew."""
        return checkup.check(self._engine, repair=checks.flag(repair, "repair"))

    def _restore(
        self,
        connection: Connection,
        groups: Iterator[RecordGroup],
        transcripts: dict[str, Transcripts],
        mode: Mode,
        outcomes: Outcomes,
    ) -> list[tuple[str, str]]:
        """Returns the tenants and collections that it has written to."""
        filled = []
        for tenant, own in groupby(groups, lambda group: group.tenant):
            writer = self._engine.store.writer(connection, tenant)
            restoration = Restoration(writer, transcripts[tenant], mode, self._engine.now(), outcomes)
            for group in own:
                if group.rows:
                    restoration.take(group)
            restoration.finish()
            filled += [(tenant, collection) for collection in sorted(restoration.collections)]
        return filled

    def _embed(self, collections: list[tuple[str, str]]) -> None:
        waiting = self._engine.store.awaiting_vectors(self._engine.store.embedder().generation)
        try:
            for key in filter(waiting.get, collections):
                list(self._engine.fill_vectors(*key))
        except EmbedderError as error:
            logger.warning("Everything is restored, but until it is embedded only its words find it. %s", error)

    @contextmanager
    def _writing(self, target: FilePath | BinaryIO, overwrite: bool) -> Iterator[IO[bytes] | gzip.GzipFile]:
        if not isinstance(target, str | os.PathLike):
            yield _binary(target, "write")
            return
        with drafted(target, overwrite=overwrite) as draft:
            zipped = os.fspath(target).lower().endswith(".gz")
            with draft.open("wb") as file, gzip.GzipFile("", "wb", 6, file) if zipped else nullcontext(file) as stream:
                yield stream


def _verify(copy: Connection, tallies: dict[str, transfer.Tally]) -> None:
    if different := [table for table, tally in transfer.tally(copy).items() if tally != tallies[table]]:
        raise StorageError(
            f"The copy differs from the palace in {', '.join(different)}. Check its disk, and try again."
        )


def _reading(source: FilePath | BinaryIO) -> AbstractContextManager[IO[bytes]]:
    if not isinstance(source, str | os.PathLike):
        return nullcontext(_binary(source, "read"))
    path = path_of(source)
    try:
        return path.open("rb")
    except OSError as error:
        kind = NotFoundError if isinstance(error, FileNotFoundError) else InputError
        raise kind(f"Cannot read {path}: {error.strerror}. Name the file of an export.") from error


def _binary(file: BinaryIO, action: str) -> BinaryIO:
    if isinstance(file, io.TextIOBase) or not hasattr(file, action):
        raise InputError(f"An export needs a path or a file that is open in binary mode, not {shown(file)}.")
    return file


@contextmanager
def _spool() -> Iterator[IO[bytes]]:
    """A nameless file between the palace and the caller's, so that a slow disk or pipe never holds the palace."""
    try:
        with tempfile.SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY) as spool:
            yield spool
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EFBIG):
            raise
        raise StorageError(f"The disk is full. Make room for the export, also in {tempfile.gettempdir()}.") from error


def _unpickled(spool: IO[bytes]) -> Iterator[RecordGroup]:
    end = spool.tell()
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool)
