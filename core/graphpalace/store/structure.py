"""The wings and rooms that one tenant has declared. The rest are derived from the drawers."""

from typing import NamedTuple

from graphpalace.model import Address
from graphpalace.store.reader import Reader
from graphpalace.store.redirects import Redirects
from graphpalace.store.writer import Writer

WHOLE_WING = ""
"""The `room` of a wing's own declaration."""


class Declaration(NamedTuple):
    kind: str
    description: bytes


def declarations(reader: Reader) -> dict[Address, Declaration]:
    """By wing and room. A room with none of its own has that of a room that was merged into it."""
    stored, redirects = _stored(reader), Redirects(reader)
    inherited = {redirects.resolve(address): stored[address] for address in stored if address in redirects.targets}
    return inherited | {address: stored[address] for address in stored if address not in redirects.targets}


def _stored(reader: Reader) -> dict[Address, Declaration]:
    sql = "SELECT wing, room, kind, description FROM places WHERE tenant = ? ORDER BY seq"
    return {(wing, room): Declaration(*rest) for wing, room, *rest in reader.connection.execute(sql, [reader.tenant])}


def declare(writer: Writer, wing: str, room: str, declaration: Declaration) -> None:
    undeclare(writer, wing, room)
    row = (writer.tenant, wing, room, *declaration, writer.next_seq())
    writer.connection.insert("places", ("tenant", "wing", "room", *Declaration._fields, "seq"), [row])


def undeclare(writer: Writer, wing: str, room: str) -> None:
    writer.next_seq()
    sql = "DELETE FROM places WHERE tenant = ? AND wing = ? AND room = ?"
    writer.connection.execute(sql, [writer.tenant, wing, room])


def repoint(writer: Writer, old: Address, new: Address) -> None:
    stored = _stored(writer)
    if old in stored and new not in stored:
        declare(writer, *new, stored[old])
    undeclare(writer, *old)
