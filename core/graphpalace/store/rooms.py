"""What filing and naming read of a tenant's memories."""

from collections.abc import Sequence
from typing import NamedTuple

from graphpalace.model import GENERAL, MEMORIES, Address
from graphpalace.store.database import among
from graphpalace.store.reader import Reader

_MEMORIES = "FROM drawers WHERE tenant = ? AND collection = ?"


class Example(NamedTuple):
    room: str
    speaker: str | None
    terms: bytes | None
    first_seq: int
    added: int
    """How many drawers its room has gained since the change."""


def examples(reader: Reader, wing: str, clock: int, *, after: int, rooms: int, each: int) -> list[Example]:
    """The last few drawers of a wing's latest rooms, among those written after a change. The oldest is first."""
    # The wide columns are read only for the rows that are chosen.
    chosen = reader.connection.execute(
        "SELECT seq, added FROM (SELECT *, dense_rank() OVER (ORDER BY latest DESC) AS recency FROM ("
        "SELECT seq, row_number() OVER (PARTITION BY room ORDER BY first_seq DESC) AS place, "
        "count(*) FILTER (WHERE first_seq > ?) OVER (PARTITION BY room) AS added, "
        f"max(first_seq) OVER (PARTITION BY room) AS latest {_MEMORIES} AND seq > ? AND wing = ? "
        "AND (expires_at IS NULL OR expires_at > ?)) AS placed WHERE place <= ?) AS ranked WHERE recency <= ?",
        [after, reader.tenant, MEMORIES, after, wing, clock, each, rooms],
    )
    if not chosen:
        return []
    added = dict(chosen)
    sql, parameters = among("seq", list(added))
    rows = reader.connection.execute(
        f"SELECT seq, room, speaker, terms, first_seq {_MEMORIES} AND seq >= ? AND {sql} ORDER BY first_seq",
        [reader.tenant, MEMORIES, min(added), *parameters],
    )
    return [Example._make([*row, added[seq]]) for seq, *row in rows]


def any_deleted(reader: Reader, after: int) -> bool:
    """Whether a drawer that existed at a change has gone since. One that was only written again has not."""
    ((lost,),) = reader.connection.execute(
        "SELECT (SELECT count(*) FROM removals WHERE tenant = ? AND collection = ? AND seq > ? AND removed_seq <= ?) "
        f"- (SELECT count(*) {_MEMORIES} AND seq > ? AND first_seq <= ?)",
        [reader.tenant, MEMORIES, after, after] * 2,
    )
    return bool(lost)


def rooms_before(reader: Reader, wing: str, conversation: str, ordinal: int, count: int) -> list[str]:
    """The rooms of the messages that lead up to a position in a conversation, in order."""
    rows = reader.connection.execute(
        f"SELECT room {_MEMORIES} AND conversation = ? AND wing = ? AND ordinal < ? "
        f"ORDER BY ordinal DESC LIMIT {count:d}",
        [reader.tenant, MEMORIES, conversation, wing, ordinal],
    )
    return [room for (room,) in reversed(rows)]


def inferred_rooms(reader: Reader) -> list[Address]:
    """The rooms in which the palace filed every drawer."""
    sql = f"SELECT wing, room {_MEMORIES} GROUP BY wing, room HAVING bool_and(room_inferred)"
    return sorted(reader.connection.execute(sql, [reader.tenant, MEMORIES]))


def named_by_palace(reader: Reader) -> list[Address]:
    """The rooms in which the palace has filed any drawer, and that nobody has declared."""
    sql = (
        f"SELECT wing, room {_MEMORIES} AND room <> ? GROUP BY wing, room "
        "HAVING bool_or(room_inferred) "
        "EXCEPT SELECT wing, room FROM places WHERE tenant = ?"
    )
    return sorted(reader.connection.execute(sql, [reader.tenant, MEMORIES, GENERAL, reader.tenant]))


def oldest_if_inferred(reader: Reader, names: Sequence[str]) -> dict[Address, int]:
    """The `first_seq` of the oldest drawer in each room with one of the names, if the palace filed it there."""
    sql, parameters = among("room", names)
    rows = reader.connection.execute(
        f"SELECT wing, room, min(first_seq) {_MEMORIES} AND {sql} GROUP BY wing, room "
        "HAVING min(first_seq) = min(first_seq) FILTER (WHERE room_inferred)",
        [reader.tenant, MEMORIES, *parameters],
    )
    return {(wing, room): first_seq for wing, room, first_seq in rows}


def is_declared(reader: Reader, room: Address) -> bool:
    sql = "SELECT 1 FROM places WHERE tenant = ? AND wing = ? AND room = ?"
    return bool(reader.connection.execute(sql, [reader.tenant, *room]))


def taken(reader: Reader, wing: str, names: Sequence[str]) -> set[str]:
    """Those of the names that a room of the wing has, or had."""
    sql, parameters = among("room", names)
    tables = ("drawers", "places", "redirects")
    each = (f"SELECT room FROM {table} WHERE tenant = ? AND wing = ? AND {sql}" for table in tables)
    rows = reader.connection.execute(" UNION ALL ".join(each), [reader.tenant, wing, *parameters] * len(tables))
    return {room for (room,) in rows}
