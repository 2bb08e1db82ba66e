"""The rows of a MemPalace collection, from either backend, without its libraries."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from graphpalace_plugins.importers.databases import Database
from graphpalace_plugins.importers.reading import as_dict

TEXT = "chroma:document"
ADD, UPDATE, UPSERT, DELETE = range(4)  # as Chroma's queue numbers them

Change = tuple[int, str, dict[str, Any]]
"""What to do, to which id, with which fields. The text is the field `TEXT`."""


def changes(database: Database, collection: str) -> Iterator[Change]:
    if database.has("documents"):
        yield from _exact(database, collection)
        return
    for segment in database.rows(
        "SELECT s.id, s.collection FROM segments s JOIN collections c ON c.id = s.collection"
        " WHERE c.name = ? AND s.scope = 'METADATA'",
        collection,
    ):
        yield from _indexed(database, segment["id"])
        yield from _queued(database, segment["id"], segment["collection"])


def _exact(database: Database, collection: str) -> Iterator[Change]:
    for row in database.rows(
        "SELECT d.id, document, metadata_json FROM documents d JOIN collections c ON c.id = d.collection_id"
        " WHERE c.name = ? ORDER BY d.rowid",
        collection,
    ):
        yield ADD, str(row["id"]), _fields(row["metadata_json"]) | {TEXT: row["document"]}


def _indexed(database: Database, segment: str) -> Iterator[Change]:
    rows = database.rows(
        "SELECT embedding_id, key, coalesce(string_value, int_value, float_value) AS value"
        " FROM embeddings e LEFT JOIN embedding_metadata m ON m.id = e.id WHERE segment_id = ? ORDER BY e.id",
        segment,
    )
    for id, fields in groupby(rows, key=lambda row: str(row["embedding_id"])):
        yield ADD, id, {field["key"]: field["value"] for field in fields}


def _queued(database: Database, segment: str, collection_id: str) -> Iterator[Change]:
    """Writes that Chroma acknowledged and never applied. Older releases hold the last applied one as bytes."""
    if not (database.has("embeddings_queue") and database.has("max_seq_id")):
        return
    marks = [row["seq_id"] for row in database.rows("SELECT seq_id FROM max_seq_id WHERE segment_id = ?", segment)]
    applied = max((int.from_bytes(mark) if isinstance(mark, bytes) else mark or 0 for mark in marks), default=0)
    for row in database.rows(
        "SELECT operation, id, metadata FROM embeddings_queue WHERE topic LIKE ? AND seq_id > ? ORDER BY seq_id",
        f"%/{collection_id}",
        min(applied, 2**63 - 1),
    ):
        yield row["operation"], str(row["id"]), _fields(row["metadata"])


def _fields(text: Any) -> dict[str, Any]:
    with suppress(TypeError, ValueError, RecursionError):
        return as_dict(json.loads(text))
    return {}
