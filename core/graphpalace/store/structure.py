"""The wings and rooms that one tenant has declared. The rest are derived from the drawers."""

from typing import NamedTuple

from graphpalace.store.reader import Reader
from graphpalace.store.writer import Writer

WHOLE_WING = ""
"""The `room` of a wing's own declaration."""


class Declaration(NamedTuple):
    kind: str
    description: bytes


def declarations(reader: Reader) -> dict[tuple[str, str], Declaration]:
    """By wing and room."""
    sql = "SELECT wing, room, kind, description FROM places WHERE tenant = ?"
    return {(wing, room): Declaration(*rest) for wing, room, *rest in reader.connection.execute(sql, [reader.tenant])}


def declare(writer: Writer, wing: str, room: str, declaration: Declaration) -> None:
    undeclare(writer, wing, room)
    row = (writer.tenant, wing, room, *declaration, writer.next_seq())
    writer.connection.insert("places", ("tenant", "wing", "room", *Declaration._fields, "seq"), [row])


def undeclare(writer: Writer, wing: str, room: str) -> None:
    writer.next_seq()
    sql = "DELETE FROM places WHERE tenant = ? AND wing = ? AND room = ?"
    writer.connection.execute(sql, [writer.tenant, wing, room])
