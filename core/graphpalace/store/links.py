"""What is stored of one tenant's entities and tunnels. The rest is derived from the drawers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from graphpalace.model import Address
from graphpalace.store.database import among
from graphpalace.store.reader import Reader
from graphpalace.store.redirects import Redirects
from graphpalace.store.writer import Writer


class Mention(NamedTuple):
    drawer: str
    name: str
    quoted: bool
    """Whether the name was in the text. If so, the mention lapses when an edit takes the name out."""
    seq: int = 0


class Alias(NamedTuple):
    alias: str
    entity: str
    seq: int = 0


class LinkOverride(NamedTuple):
    """A user's decision that two rooms are joined, or that they are not."""

    source_wing: str
    source_room: str
    target_wing: str
    target_room: str
    joined: bool
    label: bytes
    seq: int = 0

    @property
    def ends(self) -> tuple[Address, Address]:
        return (self.source_wing, self.source_room), (self.target_wing, self.target_room)

    def between(self, source: Address, target: Address) -> "LinkOverride":
        return LinkOverride(*source, *target, self.joined, self.label, self.seq)


_TABLES = {Mention: "mentions", Alias: "aliases", LinkOverride: "tunnels"}


def _select(reader: Reader, kind: Any, condition: str = "TRUE", *parameters: object) -> list[Any]:
    sql = f"SELECT {', '.join(kind._fields)} FROM {_TABLES[kind]} WHERE tenant = ? AND {condition} ORDER BY seq"
    return list(map(kind._make, reader.connection.execute(sql, [reader.tenant, *parameters])))


def aliases(reader: Reader) -> list[Alias]:
    return _select(reader, Alias)


def overrides(reader: Reader) -> list[LinkOverride]:
    """With the rooms as they are now called. After a merge, several may join the same two rooms, or one to itself."""
    stored, resolve = _select(reader, LinkOverride), Redirects(reader).resolve
    return [row.between(*map(resolve, row.ends)) for row in stored]


def repoint(writer: Writer, old: Address, new: Address) -> None:
    """Have the tunnels of one room lead to another. Of two overrides of one pair, the latest that joins them stays."""
    stored = _select(writer, LinkOverride)
    by_ends = {}
    for row in sorted(stored, key=lambda row: row.joined):
        first, second = (new if end == old else end for end in row.ends)
        if first != second:
            by_ends[frozenset((first, second))] = row.between(first, second)
    unchanged = set(stored) & set(by_ends.values())
    remove(writer, [row for row in stored if row not in unchanged])
    put(writer, [row for row in by_ends.values() if row not in unchanged])


def mentions(reader: Reader, after: int = 0) -> list[Mention]:
    return _select(reader, Mention, "seq > ?", after)


def mentions_in(reader: Reader, drawer: str) -> list[Mention]:
    return _select(reader, Mention, "drawer = ?", drawer)


def count_mentions(reader: Reader) -> int:
    return int(reader.connection.execute("SELECT count(*) FROM mentions WHERE tenant = ?", [reader.tenant])[0][0])


def put(writer: Writer, rows: Sequence[Mention] | Sequence[Alias] | Sequence[LinkOverride]) -> None:
    if rows:
        values = [(writer.tenant, *row._replace(seq=writer.next_seq())) for row in rows]
        writer.connection.insert(_TABLES[type(rows[0])], ("tenant", *rows[0]._fields), values)


def remove(writer: Writer, rows: Sequence[Mention] | Sequence[Alias] | Sequence[LinkOverride]) -> None:
    if rows:
        _delete(writer, _TABLES[type(rows[0])], "seq", [row.seq for row in rows])


def forget_drawers(writer: Writer, ids: Sequence[str]) -> None:
    _delete(writer, "mentions", "drawer", ids)


def _delete(writer: Writer, table: str, column: str, values: Sequence[object]) -> None:
    writer.next_seq()
    sql, parameters = among(column, values)
    writer.connection.execute(f"DELETE FROM {table} WHERE tenant = ? AND {sql}", [writer.tenant, *parameters])
