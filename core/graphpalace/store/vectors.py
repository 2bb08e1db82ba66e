"""Find the drawers that lack vectors, and keep the vectors that a long one has so far."""

from graphpalace.store.reader import Reader
from graphpalace.store.writer import Writer

_PARTS = "FROM partial_vectors WHERE tenant = ? AND drawer_seq = ? AND generation = ?"


def awaiting(reader: Reader, collection: str, generation: int, after: int = 0) -> list[tuple[int, int]]:
    """The `seq` and the text's size of each row that a later change wrote without current vectors.

    The most wanted are last: what is not a reply, and of that, what happened most recently.
    """
    return reader.connection.execute(
        "SELECT seq, octet_length(content) FROM drawers "
        "WHERE tenant = ? AND collection = ? AND passages IS NOT NULL AND generation < ? AND seq > ? "
        "ORDER BY coalesce(role, 'user') = 'user', happened_at, seq",
        [reader.tenant, collection, generation, after],
    )


def is_stored(reader: Reader, seq: int) -> bool:
    return bool(reader.connection.execute("SELECT 1 FROM drawers WHERE tenant = ? AND seq = ?", [reader.tenant, seq]))


def passages_done(reader: Reader, seq: int, generation: int) -> int:
    sql = f"SELECT coalesce(max(upto), 0) {_PARTS}"
    return int(reader.connection.execute(sql, [reader.tenant, seq, generation])[0][0])


def so_far(reader: Reader, seq: int, generation: int) -> bytes:
    parts = reader.connection.execute(f"SELECT vectors {_PARTS} ORDER BY upto", [reader.tenant, seq, generation])
    return b"".join(part for (part,) in parts)


def add_part(writer: Writer, seq: int, generation: int, upto: int, vectors: bytes) -> None:
    columns = ("tenant", "drawer_seq", "generation", "upto", "vectors")
    writer.connection.insert("partial_vectors", columns, [(writer.tenant, seq, generation, upto, vectors)])
