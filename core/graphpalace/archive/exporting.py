"""Write tenants out as JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from graphpalace.archive.derived import derived_records
from graphpalace.archive.shapes import BINARY, MARKER, SHAPES, VERSION
from graphpalace.engine import Engine
from graphpalace.model import MEMORIES
from graphpalace.store import node_ids
from graphpalace.store.reader import Reader
from graphpalace.store.store import embedder_in, tenants_in
from graphpalace.store.transfer import Cells, TenantTable
from graphpalace.times import BEFORE_ALL, to_datetime

_SEARCH_COLUMNS = {"drawer": ("passages", "vectors", "generation"), "lesson": ("vector", "generation")}


def export(engine: Engine, tenant: str | None, file: IO[bytes], *, vectors: bool, complete: bool) -> dict[str, int]:
    """Write one tenant, or with None all of them, as they are at one moment."""
    counts, now = Counter[str](), engine.now()

    def write(record: dict[str, Any]) -> None:
        file.write(json.dumps(record, separators=(",", ":")).encode() + b"\n")

    with engine.store.database.read() as connection:
        embedder = embedder_in(connection)
        header = {MARKER: VERSION, "exported_at": to_datetime(now).isoformat(), "all_tenants": tenant is None}
        if vectors and embedder.probes:
            header |= {"embedder": embedder.name, "probes": BINARY.dump(embedder.probes)}
        write(header)
        for name in tenants_in(connection) if tenant is None else [tenant]:
            write({"type": "tenant", "name": name})
            reader = engine.store.reader(connection, name)
            records = _records(reader, BEFORE_ALL if complete else now, embedder.generation if vectors else -1)
            for record in chain(records, derived_records(reader) if complete else ()):
                counts[record["type"]] += 1
                write(record)
    write({"type": "end", "records": counts.total()})
    return dict(counts)


def _records(reader: Reader, now: int, generation: int) -> Iterator[dict[str, Any]]:
    """What has expired counts as gone, with all that rests on it."""
    expired: set[tuple[str, str]] = set()
    for kind, shape in SHAPES.items():
        lost_nodes = {node_ids.drawer(id) for collection, id in expired if collection == MEMORIES}
        for row in TenantTable(reader, shape.table).rows([*shape.fields, *_SEARCH_COLUMNS.get(kind, ())]):
            if kind == "drawer" and row["expires_at"] is not None and row["expires_at"] <= now:
                expired.add((row["collection"], row["id"]))
            elif shape.drawer and (row.get("collection", MEMORIES), row[shape.drawer]) in expired:
                continue
            elif kind != "mark" or lost_nodes.isdisjoint((row["source"], row["target"])):
                fields = {name: field.dump(row[name]) for name, field in shape.fields.items() if row[name] is not None}
                yield {"type": kind, **fields, **_search_fields(row, generation)}


def _search_fields(row: Cells, generation: int) -> dict[str, Any]:
    fields: dict[str, Any] = {"searchable": row["passages"] is not None} if "passages" in row else {}
    if row.get("generation") == generation and (vectors := row.get("vectors") or row.get("vector")):
        fields["vectors"] = BINARY.dump(vectors)
    return fields
