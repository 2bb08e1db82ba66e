"""Tell cheaply whether a cache has the drawers that the store has."""

from graphpalace.store.reader import Reader

MODULUS = 2**31 - 1


def digest(reader: Reader, collection: str) -> tuple[int, ...]:
    """The number of searchable drawers, and the sums of their change numbers and of their times of change."""
    (row,) = reader.connection.execute(
        f"SELECT count(*), sum(seq), sum(abs(updated_at) % {MODULUS}) FROM drawers "
        "WHERE tenant = ? AND collection = ? AND passages IS NOT NULL",
        [reader.tenant, collection],
    )
    return tuple(int(number or 0) for number in row)
