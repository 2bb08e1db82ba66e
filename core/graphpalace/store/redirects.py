"""Where one tenant's renamed and merged rooms lead, and which drawers went along."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import NamedTuple

from graphpalace.model import MEMORIES, Address
from graphpalace.selection import Selection
from graphpalace.store.database import among
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record
from graphpalace.store.writer import Writer

_COLUMNS = ("wing", "room", "target_wing", "target_room", "made_at", "inferred", "renamed")
_OF_ROOM = "WHERE tenant = ? AND wing = ? AND room = ?"


class Origin(NamedTuple):
    made_at: int
    inferred: bool
    renamed: bool


class Redirects:
    def __init__(self, reader: Reader, collection: str | None = MEMORIES) -> None:
        """Only the memories have any."""
        sql = f"SELECT {', '.join(_COLUMNS)} FROM redirects WHERE tenant = ? ORDER BY seq"
        rows = reader.connection.execute(sql, [reader.tenant]) if collection == MEMORIES else []
        self.targets: dict[Address, Address] = {}
        self.origins: dict[Address, Origin] = {}
        for wing, room, target_wing, target_room, *origin in rows:
            self.targets[wing, room] = target_wing, target_room
            self.origins[wing, room] = Origin(*origin)

    def resolve(self, room: Address) -> Address:
        while room in self.targets:
            room = self.targets[room]
        return room

    def names_of(self, room: Address) -> list[Address]:
        """Every name that leads where this one does."""
        return [room := self.resolve(room), *self._former_names.get(room, ())]

    @cached_property
    def _former_names(self) -> dict[Address, list[Address]]:
        names: dict[Address, list[Address]] = {}
        for source in self.targets:
            names.setdefault(self.resolve(source), []).append(source)
        return names

    def follow(self, selection: Selection) -> Selection:
        if selection.room is None:
            return selection
        if selection.wing is not None:
            wing, room = self.resolve((selection.wing, selection.room))
            return replace(selection, wing=wing, room=room)
        return replace(selection, also=tuple(self.resolve(old) for old in self.targets if old[1] == selection.room))


class Placing(Redirects):
    """Where drawers that are written to some rooms end up.

    A palace that names its own rooms gathers many redirects, so they are read only if one starts at these rooms or,
    with `as_targets`, ends there.
    """

    def __init__(self, reader: Reader, collection: str, rooms: Collection[str], *, as_targets: bool = False) -> None:
        tests = [among(column, list(rooms)) for column in (["room", "target_room"] if as_targets else ["room"])]
        sql = f"SELECT 1 FROM redirects WHERE tenant = ? AND ({' OR '.join(test for test, _ in tests)})"
        parameters = [reader.tenant, *(value for _, values in tests for value in values)]
        needed = collection == MEMORIES and rooms and reader.connection.execute(sql, parameters)
        super().__init__(reader, collection if needed else None)
        self._was_inferred = cache(partial(was_inferred, reader))

    def placed(self, record: Record) -> Record:
        if record.address not in self.targets:
            return record
        wing, room = self.resolve(record.address)
        # To use an old name is not to choose the one that the palace drew from a message.
        return record._replace(
            wing=wing, room=room, room_inferred=record.room_inferred or self._was_inferred((wing, room))
        )


def old_names(reader: Reader, wing: str) -> set[str]:
    sql = "SELECT room FROM redirects WHERE tenant = ? AND wing = ?"
    return {room for (room,) in reader.connection.execute(sql, [reader.tenant, wing])}


def is_outgrown(reader: Reader, room: Address) -> bool:
    """Whether the palace gave a room this name, and then another."""
    known = Placing(reader, MEMORIES, [room[1]])
    return room in known.targets and known.origins[room].renamed and was_inferred(reader, known.resolve(room))


def followed(reader: Reader, collection: str, selection: Selection) -> Selection:
    return selection if selection.room is None else Redirects(reader, collection).follow(selection)


def put(writer: Writer, source: Address, target: Address, origin: Origin) -> None:
    writer.connection.execute(f"DELETE FROM redirects {_OF_ROOM}", [writer.tenant, *source])
    row = (writer.tenant, *source, *target, *origin, writer.next_seq())
    writer.connection.insert("redirects", ("tenant", *_COLUMNS, "seq"), [row])


def remove(writer: Writer, source: Address) -> None:
    writer.next_seq()
    for table in ("redirects", "moves"):
        writer.connection.execute(f"DELETE FROM {table} {_OF_ROOM}", [writer.tenant, *source])


def seqs_in(reader: Reader, room: Address) -> list[int]:
    sql = f"SELECT seq FROM drawers {_OF_ROOM} AND collection = ? ORDER BY seq"
    return [seq for (seq,) in reader.connection.execute(sql, [reader.tenant, *room, MEMORIES])]


def was_inferred(reader: Reader, room: Address) -> bool:
    """Whether the palace filed every drawer of a room there by itself."""
    sql = f"SELECT bool_and(room_inferred) FROM drawers {_OF_ROOM} AND collection = ?"
    return bool(reader.connection.execute(sql, [reader.tenant, *room, MEMORIES])[0][0])


def moves(reader: Reader, source: Address) -> dict[str, bool]:
    """The drawers that left a room, and whether the palace had filed each there by itself."""
    return dict(reader.connection.execute(f"SELECT drawer, inferred FROM moves {_OF_ROOM}", [reader.tenant, *source]))


def count_moves(reader: Reader) -> dict[Address, int]:
    sql = "SELECT wing, room, count(*) FROM moves WHERE tenant = ? GROUP BY wing, room"
    return {(wing, room): count for wing, room, count in reader.connection.execute(sql, [reader.tenant])}


def note_moves(writer: Writer, source: Address, records: Sequence[Record]) -> None:
    rows = [(writer.tenant, *source, record.id, record.room_inferred) for record in records]
    writer.connection.insert("moves", ("tenant", "wing", "room", "drawer", "inferred"), rows)
