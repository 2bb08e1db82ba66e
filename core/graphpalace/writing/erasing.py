"""Delete drawers. A message leaves a tombstone, so that capturing its chat again does not bring it back."""

from collections.abc import Sequence

from graphpalace.engine import Engine
from graphpalace.model import MEMORIES
from graphpalace.store import given, node_ids, proposals
from graphpalace.store.rows import Record, Row
from graphpalace.store.trails import TrailTables
from graphpalace.store.writer import Writer
from graphpalace.writing.borrowed import remove_borrowers
from graphpalace.writing.naming import rename_after_change
from graphpalace.writing.queries import forget_queries
from graphpalace.writing.tombstones import Tombstones

_DERIVED_FROM_MEMORIES = {"claims": "source"} | dict.fromkeys(
    ("mentions", "moves", "statements", "profile_choices", "forgotten"), "drawer"
)
"""The tables whose rows go with a memory, each with the column that names it."""


def delete(engine: Engine, tenant: str, collection: str, column: str, values: list[str]) -> int:
    """Delete the drawers that have one of the values in a column, and count those that had not expired."""
    engine.backlog.wait(tenant)
    with engine.write(tenant) as writer:
        records = writer.records(collection, column, values)
        remove(writer, collection, records, any_text=column == "id")
        rename_after_change(engine, writer, collection, records)
        if collection == MEMORIES and column != "id":
            given.forget_conversations(writer, values if column == "conversation" else None)
            forget_queries(writer, collection, [], values if column == "conversation" else ())
    now = engine.now()
    return sum(not record.expired(now) for record in records)


def remove(writer: Writer, collection: str, records: list[Record], *, any_text: bool) -> None:
    """Remove drawers with all that was derived from them."""
    if not records:
        return
    _add_tombstones(writer, collection, records, any_text=any_text)
    writer.remove(collection, [record.seq for record in records])
    _pass_on_succession(writer, collection, records)
    ids = [record.id for record in records] if collection == MEMORIES else []
    for table, column in _DERIVED_FROM_MEMORIES.items():
        writer.delete(table, column, ids)
    if ids:
        remove_borrowers(writer, records)
        proposals.forget_drawers(writer, ids)
    forget_texts(writer, collection, records)
    TrailTables(writer).forget(collection, records, list(map(node_ids.drawer, ids)))


def forget_texts(writer: Writer, collection: str, old: Sequence[Record]) -> None:
    """Remove what repeats the texts that some drawers had, once they are deleted or replaced."""
    given.forget_sources(writer, collection, [record.id for record in old])
    forget_queries(writer, collection, old)


def erase_tenant(engine: Engine, tenant: str) -> int:
    engine.backlog.wait(tenant)
    with engine.write(tenant) as writer:
        counts = writer.collections(engine.now())
        for collection in counts:
            _add_tombstones(writer, collection, writer.records(collection, "kind", ["message"]), any_text=False)
        writer.erase_tenant()
        engine.filing.forget(tenant)
    engine.indexes.forget(tenant)
    return sum(counts.values())


def _add_tombstones(writer: Writer, collection: str, records: list[Record], *, any_text: bool) -> None:
    tombstones = Tombstones(writer, collection)
    messages = [record for record in records if record.conversation is not None]
    writer.add_tombstones([tombstones.tombstone(record, any_text=any_text) for record in messages])


def _pass_on_succession(writer: Writer, collection: str, deleted: list[Record]) -> None:
    """What a deleted drawer superseded is now superseded by that drawer's successor, or is current again."""
    successors = {record.id: record.superseded_by for record in deleted}
    rows = []
    for record, entry in writer.rows(collection, "superseded_by", list(successors)):
        successor = record.superseded_by
        while successor in successors:
            successor = successors[successor]
        rows.append(Row(record._replace(superseded_by=successor), entry))
    writer.put(collection, rows)
