"""Check a whole palace, and make again what is derived from its record. No text is ever changed or removed."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from graphpalace.embedding.encoder import recorded_width
from graphpalace.engine import Engine
from graphpalace.errors import EmbedderError, shown
from graphpalace.index.entries import vector_bytes, word_entry
from graphpalace.store import integrity, transfer
from graphpalace.store.rows import EmbedderIdentity, Row

_DRAWERS_PER_STEP = 1024
_FROM_A_BACKUP = "Delete it, or bring it back from a backup."


@dataclass(frozen=True, slots=True, kw_only=True)
class Checkup:
    """What a check found, in all tenants. The palace is sound if there are no `problems`."""

    tenants: int
    drawers: int
    problems: tuple[str, ...]
    """What is wrong now, each with its fix."""
    repaired: tuple[str, ...]


def check(engine: Engine, *, repair: bool) -> Checkup:
    store = engine.store
    with suppress(EmbedderError):  # it is reported below, as drawers that have no vectors
        for key in store.unembedded:  # what the migration has left to the background is no fault
            list(engine.fill_vectors(*key))
    with store.database.read() as connection:
        drawers = transfer.tally(connection)["drawers"].rows  # the database checks each block as it is read
        collections, behind = integrity.collections(connection), integrity.counters_behind(connection)
        problems = [
            f"{_named(*drawer)} is stored twice. {_FROM_A_BACKUP}" for drawer in integrity.repeated_ids(connection)
        ]
    faults = [f"Search could not see the latest drawers of the tenant {shown(tenant)}." for tenant, _ in behind]
    if repair and behind:
        with store.database.write(None) as connection:
            for tenant, seq in integrity.counters_behind(connection):
                integrity.set_counter(connection, tenant, seq)
    for tenant, collection in collections:
        if damaged := _check_drawers(engine, tenant, collection, problems, repair=repair):
            faults.append(f"The tenant {shown(tenant)} had drawers whose index was damaged: {damaged:,}.")
    if waiting := sum(store.awaiting_vectors(store.embedder().generation).values()):
        faults.append(f"Drawers had no vectors: {waiting:,}.")
    if repair:
        try:
            if waiting:
                engine.reembed(None, None)
        except EmbedderError as error:
            problems.append(f"{faults.pop()} {error}")
        _rebuild_caches(engine, [] if problems else collections)
    else:
        problems += [f"{fault} Run: graphpalace doctor" for fault in faults]
    repaired = tuple(faults) if repair else ()
    return Checkup(tenants=len(store.tenants()), drawers=drawers, problems=tuple(problems), repaired=repaired)


def _check_drawers(engine: Engine, tenant: str, collection: str, problems: list[str], *, repair: bool) -> int:
    """Note each drawer that cannot be read, and count those whose entry is wrong."""
    with engine.store.database.read() as connection:
        seqs = integrity.seqs(connection, tenant, collection)
        lacking = integrity.lacking_passages(connection, tenant, collection) if engine.store.can_search else set()
    count = 0
    for first in range(0, len(seqs), _DRAWERS_PER_STEP):
        with engine.store.read(tenant) as reader:
            rows = reader.rows(collection, "seq", seqs[first : first + _DRAWERS_PER_STEP])
        embedder, damaged = engine.store.embedder(), []
        for row in rows:
            try:
                row.record.drawer(collection)
            except (ValueError, OverflowError):
                problems.append(f"{_named(tenant, collection, row.record.id)} cannot be read. {_FROM_A_BACKUP}")
                continue
            if row.record.seq in lacking or not _has_a_sound_entry(row, embedder):
                damaged.append(row.record)
        count += len(damaged)
        if repair and damaged:
            with engine.write(tenant) as writer:
                unchanged = writer.records(collection, "seq", [record.seq for record in damaged])
                writer.put(collection, [Row(record, word_entry(record)) for record in unchanged])
    return count


def _has_a_sound_entry(row: Row, embedder: EmbedderIdentity) -> bool:
    record, entry = row
    if entry.passages is None:
        return True
    if entry._replace(vectors=None, generation=0) != word_entry(record):
        return False
    if entry.generation != embedder.generation:
        return True
    vectors = entry.vectors or b""
    whole = len(vectors) == vector_bytes(entry, recorded_width(embedder))
    return whole and bool(np.isfinite(np.frombuffer(vectors, "<f2")).all())


def _rebuild_caches(engine: Engine, collections: list[tuple[str, str]]) -> None:
    engine.store.drop_caches()
    engine.indexes.forget()
    for tenant, collection in collections:
        with engine.indexes.get(tenant, collection) as index:
            pass
        index.complete()


def _named(tenant: str, collection: str, drawer_id: str) -> str:
    return f"The drawer {shown(drawer_id)} (tenant {shown(tenant)}, collection {shown(collection)})"
