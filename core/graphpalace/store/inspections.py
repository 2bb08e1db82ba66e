"""When the swarm last inspected each of one tenant's batches. It is a cache, so writing it counts as no change."""

from collections.abc import Mapping

from graphpalace.store.reader import Reader
from graphpalace.store.writer import Writer


def times(reader: Reader) -> dict[str, int]:
    return dict(reader.connection.execute("SELECT shelf, seen_at FROM footprints WHERE tenant = ?", [reader.tenant]))


def replace(writer: Writer, seen: Mapping[str, int]) -> None:
    if writer.start.seq:  # or the tenant has just been erased
        writer.connection.execute("DELETE FROM footprints WHERE tenant = ?", [writer.tenant])
        rows = [(writer.tenant, *inspection) for inspection in seen.items()]
        writer.connection.insert("footprints", ("tenant", "shelf", "seen_at"), rows)
