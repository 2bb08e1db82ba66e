"""What is stored of one tenant's entities and tunnels. The rest is derived from the drawers."""

from collections.abc import Sequence
from typing import NamedTuple

from graphpalace.model import Address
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


def aliases(reader: Reader) -> list[Alias]:
    return reader.load(Alias, "aliases")


def overrides(reader: Reader) -> list[LinkOverride]:
    """With the rooms as they are now called. After a merge, several may join the same two rooms, or one to itself."""
    stored, resolve = reader.load(LinkOverride, "tunnels"), Redirects(reader).resolve
    return [row.between(*map(resolve, row.ends)) for row in stored]


def repoint(writer: Writer, old: Address, new: Address) -> None:
    """Have the tunnels of one room lead to another. Of two overrides of one pair, the latest that joins them stays."""
    stored = writer.load(LinkOverride, "tunnels")
    by_ends = {}
    for row in sorted(stored, key=lambda row: row.joined):
        first, second = (new if end == old else end for end in row.ends)
        if first != second:
            by_ends[frozenset((first, second))] = row.between(first, second)
    unchanged = set(stored) & set(by_ends.values())
    remove(writer, [row for row in stored if row not in unchanged])
    put(writer, [row for row in by_ends.values() if row not in unchanged])


def mentions(reader: Reader, after: int = 0) -> list[Mention]:
    return reader.load(Mention, "mentions", ("seq > ?", [after]))


def mentions_in(reader: Reader, drawer: str) -> list[Mention]:
    return reader.load(Mention, "mentions", ("drawer = ?", [drawer]))


def put(writer: Writer, rows: Sequence[Mention] | Sequence[Alias] | Sequence[LinkOverride]) -> None:
    if rows:
        writer.append(_TABLES[type(rows[0])], rows)


def remove(writer: Writer, rows: Sequence[Mention] | Sequence[Alias] | Sequence[LinkOverride]) -> None:
    if rows:
        writer.delete(_TABLES[type(rows[0])], "seq", [row.seq for row in rows])
