"""A large collection's table, saved beside the palace so that the next process need not build it."""

import logging
import marshal
import os
import secrets
import zlib
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path

from graphpalace import waits
from graphpalace.errors import PalaceError
from graphpalace.index import array_file
from graphpalace.index.array_file import State
from graphpalace.index.interface import CollectionRef
from graphpalace.index.table import DrawerTable
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record, Version
from graphpalace.store.store import Store, embedder_in
from graphpalace.telemetry import count_failure

logger = logging.getLogger(__name__)

LAYOUT = 2
"""Raise it with any change to what a table holds, or to how that is worked out."""
_SECONDS_TO_WAIT = 1.0


def load(ref: CollectionRef, version: Version, reader: Reader) -> State | None:
    """The saved `table` and its `seq`, if they are whole and can catch up with that version."""
    if (path := _path(ref)) is None:
        return None
    try:
        with FileIO(path) as file:
            state = array_file.read(file, _label(ref, version, reader))
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        logger.info("The saved index %s is not used: %s", path, error)
        return None
    return state if state["seq"] <= version.seq else None


def save(ref: CollectionRef, version: Version, table: DrawerTable) -> None:
    """It holds up no writer. Nor is it synced, since what a crash leaves half written fails its checksums."""
    if (path := _path(ref)) is None:
        return
    draft = path.with_suffix(f".{secrets.token_hex(8)}.draft")
    try:
        with ExitStack() as stack:
            # A purge that came before this has changed the lineage, and one that comes after removes the draft.
            with waits.briefly(_SECONDS_TO_WAIT), ref.store.read(ref.tenant) as reader:
                if reader.version().lineage != version.lineage:
                    return
                label = _label(ref, version, reader)
                path.parent.mkdir(mode=0o700, exist_ok=True)
                _remove(path.parent.glob(f"{path.stem}.*.draft"))
                stack.callback(_remove, [draft])
                file = stack.enter_context(FileIO(draft, "x", opener=lambda name, flags: os.open(name, flags, 0o600)))
            array_file.write(file, label, {"seq": version.seq, "table": table.state()})
            file.close()
            with suppress(FileNotFoundError):  # a purge took the draft, or another process is saving
                draft.replace(path)
    except (PalaceError, OSError) as error:
        count_failure("Saving an index", error)
        logger.info("An index could not be saved, so the next process will open more slowly: %s", error)


def discard(ref: CollectionRef) -> None:
    if path := _path(ref):
        _remove([path])


def discard_tenant(store: Store, tenant: str) -> None:
    if folder := store.database.cache_folder:
        _remove(folder.glob(f"{store.keyed_hash(tenant)}-*"))


def _path(ref: CollectionRef) -> Path | None:
    folder, hashed = ref.store.database.cache_folder, ref.store.keyed_hash
    if folder is None or not _is_ours(folder.parent):
        return None
    return folder / f"{hashed(ref.tenant)}-{hashed(ref.tenant, ref.collection)}.index"


def _is_ours(folder: Path) -> bool:
    """Root should neither trust another user's file, nor leave one that they could not purge."""
    try:
        return os.name != "posix" or folder.stat().st_uid == os.geteuid()
    except OSError:
        return False


def _label(ref: CollectionRef, version: Version, reader: Reader) -> object:
    """A backup that is put back counts its generations again, so the embedder itself is named too."""
    layout = LAYOUT, ref.store.format_version, marshal.version, Record._fields
    embedder = zlib.crc32(embedder_in(reader.connection).probes or b"")
    return layout, ref.store.keyed_hash(ref.tenant, ref.collection), version.lineage, embedder


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()
