"""Which rooms belong together, and why. Each room gets a bounded number of links, so they grow with the rooms."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from graphpalace.arrays import Floats, Rows
from graphpalace.facts.entity_index import EntityIndex
from graphpalace.index.table import DrawerTable
from graphpalace.model import GENERAL, Address
from graphpalace.text.proper_names import key_of
from graphpalace.text.terms import words

_MOST_HALLS, _MOST_TUNNELS = 4, 8
_SAME_NAME_EACH_WAY = 3
_SAME_NAME = 0.9
_MOST_ROOMS_OF_A_RARE_ENTITY = 4
_SHARED_BY_TWO = 0.6
_NEAREST = 3
_ALIKE = 0.5
_PER_STEP = 512


class RoomLink(NamedTuple):
    """Two rooms, by their numbers in `Rooms.addresses`, the lower first."""

    first: int
    second: int
    strength: float
    reason: str
    label: str = ""


class Rooms:
    def __init__(self, entities: EntityIndex) -> None:
        self.rows = np.flatnonzero(entities.live)
        of_rows = [record.address for record in map(entities.records.__getitem__, self.rows.tolist())]
        self.addresses: list[Address] = sorted(set(of_rows))
        self.numbers = {address: number for number, address in enumerate(self.addresses)}
        self.of_row = np.full(len(entities.live), -1)
        self.of_row[self.rows] = [self.numbers[address] for address in of_rows]


def link_rooms(table: DrawerTable, entities: EntityIndex, rooms: Rooms, baseline: float | None) -> list[RoomLink]:
    """The strongest reason for each pair, strongest pairs first, for as long as both rooms have space."""
    candidates = [*_same_name(rooms), *_sharing_entities(table, entities, rooms)]
    if baseline is not None:
        candidates += _alike(table, rooms, baseline)
    chosen: dict[tuple[int, int], RoomLink] = {}
    taken: Counter[tuple[int, bool]] = Counter()
    for candidate in sorted(candidates, key=lambda each: (-each.strength, each)):
        pair = candidate.first, candidate.second
        hall = rooms.addresses[pair[0]][0] == rooms.addresses[pair[1]][0]
        if pair not in chosen and all(taken[room, hall] < (_MOST_HALLS if hall else _MOST_TUNNELS) for room in pair):
            chosen[pair] = candidate
            taken.update((room, hall) for room in pair)
    return list(chosen.values())


def _same_name(rooms: Rooms) -> Iterator[RoomLink]:
    """Rooms of one name form a ring, so that all are connected without a link for every pair."""
    by_name: dict[str, list[int]] = {}
    for number, (_, name) in enumerate(rooms.addresses):
        plain = key_of("".join(letter if letter.isalnum() or letter in "+#" else " " for letter in name))
        if plain != GENERAL:
            stems = (next(words(word), word) if word.isascii() and word.isalpha() else word for word in plain.split())
            by_name.setdefault(" ".join(stems) or name, []).append(number)
    for ring in by_name.values():
        for position, room in enumerate(ring):
            for step in range(1, min(_SAME_NAME_EACH_WAY + 1, len(ring))):
                other = ring[(position + step) % len(ring)]
                yield RoomLink(min(room, other), max(room, other), _SAME_NAME, "name")


def _sharing_entities(table: DrawerTable, entities: EntityIndex, rooms: Rooms) -> Iterator[RoomLink]:
    # Whoever speaks turns up in rooms of every topic.
    codes = set(table.speaker.values[rooms.rows].tolist())
    speakers = {entities.aliases(str(name)) for name, code in table.speaker.codes.items() if code in codes}
    room_of = rooms.of_row.tolist()
    shared: dict[tuple[int, int], list[tuple[float, str]]] = {}
    for key, rows in entities.rows_of_all.items():
        where = {room_of[row] for row in rows}
        if len(where) <= _MOST_ROOMS_OF_A_RARE_ENTITY and key not in speakers:
            for pair in combinations(sorted(where), 2):
                shared.setdefault(pair, []).append((_SHARED_BY_TWO / (len(where) - 1), key))
    for pair, evidence in shared.items():
        doubt = float(np.prod([1 - weight for weight, _ in evidence]))
        names = [entities.name(key) or key for _, key in sorted(evidence, key=lambda each: -each[0])[:3]]
        yield RoomLink(*pair, min(1 - doubt, _SAME_NAME - 0.01), "entity", ", ".join(names))


def _alike(table: DrawerTable, rooms: Rooms, baseline: float) -> Iterator[RoomLink]:
    """Rooms that are among each other's nearest, within their wing or outside it.

    All of a model's vectors share a part, which is most of what is left in the mean of a large room. So it is taken
    out of each product, and one threshold then serves for any model and any size of room.
    """
    means = _mean_vectors(table, rooms)
    lengths = np.sqrt(np.maximum((means * means).sum(axis=1) - baseline, 0.05 * (1 - baseline)))
    wing = np.unique([wing for wing, _ in rooms.addresses], return_inverse=True)[1]
    nearest: dict[tuple[int, int], float] = {}
    for start in range(0, len(means), _PER_STEP):
        step = slice(start, start + _PER_STEP)
        cosines = (means[step] @ means.T - baseline) / lengths[step, None] / lengths
        for room, row in enumerate(cosines, start):
            row[room] = 0
            near = np.flatnonzero(row >= _ALIKE)
            for side in (near[wing[near] == wing[room]], near[wing[near] != wing[room]]):
                for other in side[np.argsort(-row[side], kind="stable")[:_NEAREST]].tolist():
                    nearest[room, other] = min(float(row[other]), 1.0)
    for (room, other), cosine in nearest.items():
        if room < other and (other, room) in nearest:
            yield RoomLink(room, other, cosine, "content")


def _mean_vectors(table: DrawerTable, rooms: Rooms) -> Floats:
    vectors = table.vectors
    if vectors is None:
        return np.zeros((0, 0), np.float32)
    passages = table.passages_of(rooms.rows[table.embedded.values[rooms.rows]])
    room_of: Rows = rooms.of_row[table.owner.values[passages]]
    counts = np.bincount(room_of, minlength=len(rooms.addresses))
    means = np.zeros((len(rooms.addresses), vectors.width), np.float32)
    for mean, some in zip(means, np.split(passages[np.argsort(room_of)], np.cumsum(counts)[:-1]), strict=True):
        for start in range(0, len(some), 8 * _PER_STEP):
            mean += vectors.take(some[start : start + 8 * _PER_STEP]).sum(axis=0) / len(some)
    return means
