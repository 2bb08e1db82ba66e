"""One tenant's record of what the model was given."""

from collections.abc import Sequence
from typing import NamedTuple

from graphpalace.model import IDENTITY_COLLECTION, MEMORIES
from graphpalace.store.database import among
from graphpalace.store.reader import Reader
from graphpalace.store.writer import Writer


class TurnRow(NamedTuple):
    id: str
    chat: str
    conversation: str
    channel: str
    turn: str
    question: str
    prefix: str
    title: str
    opens: bool
    given_at: int
    seq: int = 0


class ItemRow(NamedTuple):
    given: str
    number: int
    section: str
    heading: bytes
    line: bytes
    collection: str | None
    source: str | None
    checksum: int
    hit: bytes | None
    shared_by: str | None = None


def turns(reader: Reader, column: str, values: Sequence[str]) -> list[TurnRow]:
    """Those that have one of the values in a column, oldest first."""
    return reader.load(TurnRow, "given", among(column, values))


def items(reader: Reader, ids: Sequence[str] | None) -> list[ItemRow]:
    """The items of some turns, or with None of all."""
    return reader.load(ItemRow, "given_items", ("TRUE", []) if ids is None else among("given", ids), "given, number")


def put(writer: Writer, turn: TurnRow, its_items: Sequence[ItemRow]) -> None:
    writer.append("given", [turn])
    writer.connection.insert("given_items", ("tenant", *ItemRow._fields), [(writer.tenant, *row) for row in its_items])


def rekey(writer: Writer, turn: TurnRow) -> None:
    """Store a turn's new `turn` and `prefix`."""
    sql = "UPDATE given SET turn = ?, prefix = ? WHERE tenant = ? AND id = ?"
    writer.connection.execute(sql, [turn.turn, turn.prefix, writer.tenant, turn.id])


def stored_since(reader: Reader, turn: TurnRow) -> bool:
    """Whether a memory or a fact has come since a turn, apart from the user's own messages in its conversation."""
    return bool(
        reader.connection.execute(
            "SELECT 1 FROM drawers WHERE tenant = ? AND collection = ? AND seq > ? AND first_seq > ? "
            "AND (conversation = ? AND role = 'user') IS NOT TRUE "
            "UNION ALL SELECT 1 FROM claims WHERE tenant = ? AND seq > ? LIMIT 1",
            [reader.tenant, MEMORIES, turn.seq, turn.seq, turn.conversation, reader.tenant, turn.seq],
        )
    )


def forget_sources(writer: Writer, collection: str | None, ids: Sequence[str]) -> None:
    """Remove what quoted some drawers, or a fact that is gone. A plugin's text may quote anything, so it goes too."""
    execute, tenant = writer.connection.execute, writer.tenant
    if not ids or not execute("SELECT 1 FROM given_items WHERE tenant = ? LIMIT 1", [tenant]):
        return
    named, values = among("source", ids)
    own = "tenant = ? AND collection = ? AND shared_by IS NULL"
    execute(f"DELETE FROM given_items WHERE {own} AND {named}", [tenant, collection, *values])
    if collection in (MEMORIES, IDENTITY_COLLECTION, None):
        untraced = "FROM given_items WHERE tenant = ? AND source IS NULL"
        execute(
            f"UPDATE given SET opens = FALSE WHERE tenant = ? AND id IN (SELECT given {untraced})", [tenant, tenant]
        )
        lost_fact = "section = 'fact' AND source NOT IN (SELECT id FROM claims WHERE tenant = ?)"
        execute(f"DELETE FROM given_items WHERE tenant = ? AND (source IS NULL OR {lost_fact})", [tenant, tenant])


def remove_items(writer: Writer, rows: Sequence[ItemRow]) -> None:
    for row in rows:
        sql = "DELETE FROM given_items WHERE tenant = ? AND given = ? AND number = ?"
        writer.connection.execute(sql, [writer.tenant, row.given, row.number])


def forget_conversations(writer: Writer, names: Sequence[str] | None) -> None:
    """With None, all of them."""
    rows = writer.load(TurnRow, "given") if names is None else turns(writer, "conversation", names)
    _remove_turns(writer, [turn.id for turn in rows])


def forget_chats_before(writer: Writer, time: int) -> None:
    old = "chat IN (SELECT chat FROM given WHERE tenant = ? GROUP BY chat HAVING max(given_at) < ?)"
    _remove_turns(writer, [turn.id for turn in writer.load(TurnRow, "given", (old, [writer.tenant, time]))])


def _remove_turns(writer: Writer, ids: Sequence[str]) -> None:
    writer.delete("given_items", "given", ids)
    writer.delete("given", "id", ids)
