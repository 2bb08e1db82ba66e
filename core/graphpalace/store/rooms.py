"""What filing reads of a tenant's memories."""

from typing import NamedTuple

from graphpalace.model import GENERAL, MEMORIES
from graphpalace.store.database import among
from graphpalace.store.reader import Reader

_MEMORIES = "FROM drawers WHERE tenant = ? AND collection = ?"


class Example(NamedTuple):
    room: str
    speaker: str | None
    terms: bytes | None


def examples(reader: Reader, wing: str, clock: int, *, after: int, rooms: int, each: int) -> list[Example]:
    """The last few drawers of a wing's latest rooms, among those written after a change. The oldest is first."""
    # The wide columns are read only for the rows that are chosen.
    chosen = reader.connection.execute(
        "SELECT seq FROM (SELECT seq, place, dense_rank() OVER (ORDER BY latest DESC) AS recency FROM ("
        "SELECT seq, row_number() OVER (PARTITION BY room ORDER BY first_seq DESC) AS place, "
        f"max(first_seq) OVER (PARTITION BY room) AS latest {_MEMORIES} AND seq > ? AND wing = ? AND room <> ? "
        "AND (expires_at IS NULL OR expires_at > ?)) AS placed WHERE place <= ?) AS ranked WHERE recency <= ?",
        [reader.tenant, MEMORIES, after, wing, GENERAL, clock, each, rooms],
    )
    if not chosen:
        return []
    seqs = [seq for (seq,) in chosen]
    sql, parameters = among("seq", seqs)
    rows = reader.connection.execute(
        f"SELECT room, speaker, terms {_MEMORIES} AND seq >= ? AND {sql} ORDER BY first_seq",
        [reader.tenant, MEMORIES, min(seqs), *parameters],
    )
    return list(map(Example._make, rows))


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


def inferred_rooms(reader: Reader) -> dict[tuple[str, str], list[tuple[int, bytes]]]:
    """By wing and room, the `seq` and text of the drawers in each room that no caller has declared or filled."""
    rows = reader.connection.execute(
        f"SELECT wing, room, seq, content {_MEMORIES} AND room <> ? AND (wing, room) IN ("
        f"SELECT wing, room {_MEMORIES} GROUP BY wing, room HAVING bool_and(room_inferred) "
        "EXCEPT SELECT wing, room FROM places WHERE tenant = ?) ORDER BY first_seq",
        [reader.tenant, MEMORIES, GENERAL, reader.tenant, MEMORIES, reader.tenant],
    )
    found: dict[tuple[str, str], list[tuple[int, bytes]]] = {}
    for wing, room, seq, content in rows:
        found.setdefault((wing, room), []).append((seq, content))
    return found
