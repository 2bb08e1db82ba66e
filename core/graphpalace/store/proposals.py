"""One tenant's proposals: what the swarm found, and what the user made of it. They hold no text of a drawer."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from graphpalace.hashes import digest
from graphpalace.model import MEMORIES
from graphpalace.store.reader import Reader
from graphpalace.store.writer import Writer

Kind = Literal["tunnel", "merge", "duplicate", "conflict"]
Status = Literal["pending", "applied", "dismissed"]
Side = Literal["first", "second"]
End = tuple[str, str]
"""A wing and a room, or an empty string and the id of a drawer or a fact."""

OF_ROOMS = ("tunnel", "merge")


def id_of(kind: str, ends: Iterable[End]) -> str:
    """The same for either order of the ends."""
    return digest(kind, *(name for end in sorted(ends) for name in end))[:16]


def as_json(numbers: Mapping[str, float]) -> str:
    return json.dumps(numbers, separators=(",", ":"))


class Stored(NamedTuple):
    id: str
    kind: Kind
    first_wing: str
    first_name: str
    second_wing: str
    second_name: str
    score: float
    drawers: str
    numbers: str
    found_at: int
    status: Status = "pending"
    kept: Side | None = None
    decided_at: int | None = None

    @property
    def ends(self) -> tuple[End, End]:
        return (self.first_wing, self.first_name), (self.second_wing, self.second_name)

    @property
    def checksums(self) -> dict[str, int]:
        """Of the text of each drawer that it rests on, as it was found."""
        checksums: dict[str, int] = json.loads(self.drawers)
        return checksums

    def between(self, first: End, second: End) -> "Stored":
        moved = self._replace(first_wing=first[0], first_name=first[1], second_wing=second[0], second_name=second[1])
        return moved._replace(id=id_of(self.kind, moved.ends))

    def decided(self, status: Status, kept: Side | None, now: int) -> "Stored":
        """A decision lets go of the evidence, so that it stands when that is deleted."""
        drawers = as_json(dict.fromkeys(self.checksums if self.kind == "duplicate" else (), 0))
        return self._replace(status=status, kept=kept, decided_at=now, drawers=drawers, numbers="{}")


def every(reader: Reader) -> list[Stored]:
    return reader.load(Stored, "proposals")


def put(writer: Writer, rows: Sequence[Stored]) -> None:
    """Write the rows, in place of any that have their ids."""
    if rows:
        writer.delete("proposals", "id", [row.id for row in rows])
        values = [(writer.tenant, *row, writer.next_seq()) for row in rows]
        writer.connection.insert("proposals", ("tenant", *Stored._fields, "seq"), values)


def forget_drawers(writer: Writer, ids: Sequence[str]) -> None:
    """Call it after the drawers' facts are removed."""
    forget_lost_facts(writer)
    gone = set(ids)
    with_evidence = writer.load(Stored, "proposals", ("drawers <> ?", ["{}"]))
    writer.delete("proposals", "id", [row.id for row in with_evidence if not gone.isdisjoint(row.checksums)])


def forget_lost_facts(writer: Writer) -> None:
    stated = "IN (SELECT id FROM claims WHERE tenant = ?)"
    lost = f"kind = ? AND NOT (first_name {stated} AND second_name {stated})"
    rows = writer.load(Stored, "proposals", (lost, ["conflict", writer.tenant, writer.tenant]))
    writer.delete("proposals", "id", [row.id for row in rows])


def a_drawer_of_each_room(reader: Reader) -> dict[End, str]:
    sql = "SELECT wing, room, min(id) FROM drawers WHERE tenant = ? AND collection = ? GROUP BY wing, room"
    return {(wing, room): id for wing, room, id in reader.connection.execute(sql, [reader.tenant, MEMORIES])}


def repoint(writer: Writer, source: End, target: End) -> None:
    """Before a redirect is removed, have its proposals name the room that it led to."""
    rows = every(writer)
    moved = (row.between(*(target if end == source else end for end in row.ends)) for row in rows)
    replace(writer, rows, [row for row in moved if len(set(row.ends)) == 2])


def replace(writer: Writer, old: Sequence[Stored], new: Iterable[Stored]) -> None:
    """Write only what differs. Of two new rows with one id, a decision stays."""
    rows = {row.id: row for row in sorted(new, key=lambda row: row.status != "pending")}.values()
    unchanged = set(old) & set(rows)
    writer.delete("proposals", "id", [row.id for row in old if row not in unchanged])
    put(writer, [row for row in rows if row not in unchanged])
