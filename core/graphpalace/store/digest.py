"""Tell cheaply whether a cache has the drawers that the store has."""

from collections import Counter

from graphpalace.store.reader import Reader

MODULUS = 2**31 - 1

Digest = tuple[int, int, Counter[object], Counter[object]]
"""The sums of the drawers' change numbers and of their times of change, and how many each wing and room has."""


def digest(reader: Reader, collection: str) -> Digest:
    """Of the searchable drawers. A renamed room changes no time."""
    seqs, times, wings, rooms = 0, 0, Counter[object](), Counter[object]()
    for wing, room, count, its_seqs, its_times in reader.connection.execute(
        f"SELECT wing, room, count(*), sum(seq), sum(abs(updated_at) % {MODULUS}) FROM drawers "
        "WHERE tenant = ? AND collection = ? AND passages IS NOT NULL GROUP BY wing, room",
        [reader.tenant, collection],
    ):
        seqs, times = seqs + int(its_seqs), times + int(its_times)
        wings[wing] += count
        rooms[room] += count
    return seqs, times, wings, rooms
