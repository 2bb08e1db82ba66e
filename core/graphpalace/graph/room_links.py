"""Which rooms belong together, and why. Each room gets a bounded number of links, so they grow with the rooms."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from graphpalace.arrays import distinct
from graphpalace.facts.entity_index import EntityIndex
from graphpalace.graph.likeness import likeness
from graphpalace.graph.members import References, references_of
from graphpalace.index.memory import MemoryIndex
from graphpalace.index.table import DrawerTable
from graphpalace.model import GENERAL, Address
from graphpalace.text.proper_names import key_of
from graphpalace.text.terms import words

_MOST_HALLS, _MOST_TUNNELS = 4, 8
_SAME_NAME_EACH_WAY = 3
_SAME_NAME = 0.9
_MOST_ROOMS_OF_A_RARE_ENTITY = 4
_SHARED_BY_TWO = 0.6

_Candidate = tuple[int, int, float]
"""Two rooms and a strength."""


class RoomLink(NamedTuple):
    """Two rooms, by their numbers in `Rooms.addresses`, the lower first."""

    first: int
    second: int
    strength: float
    reason: str
    label: str = ""


class Rooms:
    def __init__(self, table: DrawerTable, entities: EntityIndex) -> None:
        self.rows = np.flatnonzero(entities.live)
        wings, rooms = list(map(str, table.wing.codes)), list(map(str, table.room.codes))
        pairs = table.wing.values[self.rows].astype(np.int64) * len(rooms) + table.room.values[self.rows]
        pairs, of_rows = np.unique(pairs, return_inverse=True)
        addresses = [(wings[pair // len(rooms)], rooms[pair % len(rooms)]) for pair in pairs.tolist()]
        self.addresses: list[Address] = sorted(addresses)
        self.numbers = {address: number for number, address in enumerate(self.addresses)}
        self.of_row = np.full(len(entities.live), -1)
        self.of_row[self.rows] = np.array([self.numbers[address] for address in addresses], int)[of_rows]
        self.wings = np.unique([wing for wing, _ in self.addresses], return_inverse=True)[1]


def link_rooms(index: MemoryIndex, entities: EntityIndex, rooms: Rooms, baseline: float | None) -> list[RoomLink]:
    """The strongest reason for each pair, strongest pairs first, for as long as both rooms have space."""
    shared = _SharedEntities(index.table, entities, references_of(index, entities), rooms)
    by_reason: dict[str, Any] = {
        "content": _alike(index, entities, rooms, baseline),
        "entity": shared.links,
        "name": [*_same_name(rooms)],
    }
    candidates = np.concatenate([np.reshape(links, (-1, 3)) for links in by_reason.values()])
    reasons = [reason for reason, links in by_reason.items() for _ in range(len(links))]
    order = np.lexsort((candidates[:, 1], candidates[:, 0], -candidates[:, 2]))
    ends, strengths = candidates[order, :2].astype(int).T.tolist(), candidates[order, 2].tolist()
    chosen: dict[int, RoomLink] = {}
    wings = rooms.wings.tolist()
    halls_left, tunnels_left = [_MOST_HALLS] * len(wings), [_MOST_TUNNELS] * len(wings)
    for number, first, second, strength in zip(order.tolist(), *ends, strengths, strict=True):
        left = halls_left if wings[first] == wings[second] else tunnels_left
        if left[first] and left[second] and (pair := first << 32 | second) not in chosen:
            label = shared.label(pair) if reasons[number] == "entity" else ""
            chosen[pair] = RoomLink(first, second, strength, reasons[number], label)
            left[first] -= 1
            left[second] -= 1
    return list(chosen.values())


def _alike(index: MemoryIndex, entities: EntityIndex, rooms: Rooms, baseline: float | None) -> list[_Candidate]:
    if baseline is None or index.table.vectors is None:
        return []
    arguments = index.table, rooms.rows, rooms.of_row[rooms.rows], rooms.wings, baseline
    return index.derived.get(entities.revision, likeness, *arguments, index.derived.last(likeness)).mutual()


@lru_cache(maxsize=8192)
def _stem(name: str) -> str | None:
    plain = key_of("".join(letter if letter.isalnum() or letter in "+#" else " " for letter in name))
    stems = (next(words(word), word) if word.isascii() and word.isalpha() else word for word in plain.split())
    return None if plain == GENERAL else " ".join(stems) or name


def _same_name(rooms: Rooms) -> Iterator[_Candidate]:
    """Rooms of one name form a ring, so that all are connected without a link for every pair."""
    by_name: dict[str, list[int]] = {}
    for number, (_, name) in enumerate(rooms.addresses):
        if (stem := _stem(name)) is not None:
            by_name.setdefault(stem, []).append(number)
    for ring in by_name.values():
        for position, room in enumerate(ring):
            for step in range(1, min(_SAME_NAME_EACH_WAY + 1, len(ring))):
                other = ring[(position + step) % len(ring)]
                yield min(room, other), max(room, other), _SAME_NAME


class _SharedEntities:
    """The pairs of rooms that mention the same rare entities. A pair is one number, with a room in each half."""

    def __init__(self, table: DrawerTable, entities: EntityIndex, references: References, rooms: Rooms) -> None:
        self._keys, self._names = list(entities.rows_of_all), entities.names
        owners, where = np.divmod(distinct(references.entities << 32 | rooms.of_row[references.rows]), 1 << 32)
        counts = np.bincount(owners, minlength=len(self._keys))
        starts = counts.cumsum() - counts
        # Whoever speaks turns up in rooms of every topic.
        codes = set(distinct(table.speaker.values[rooms.rows]).tolist())
        speakers = {entities.aliases(str(name)) for name, code in table.speaker.codes.items() if code in codes}
        counts[[number for number, key in enumerate(self._keys) if key in speakers]] = 0
        evidence = []
        for count in range(2, _MOST_ROOMS_OF_A_RARE_ENTITY + 1):
            (rare,) = (counts == count).nonzero()
            for one, other in combinations(range(count), 2):
                evidence.append([where[starts[rare] + one] << 32 | where[starts[rare] + other], rare])
        pairs, rare = np.hstack(evidence)
        order = np.lexsort((rare, counts[rare], pairs))
        pairs, firsts = np.unique(pairs[order], return_index=True)
        doubts = np.multiply.reduceat(1 - _SHARED_BY_TWO / (counts[rare[order]] - 1), firsts)
        self.links = np.column_stack([*np.divmod(pairs, 1 << 32), np.minimum(1 - doubts, _SAME_NAME - 0.01)])
        self._numbers = dict(zip(pairs.tolist(), range(len(pairs)), strict=True))
        self._rarest_first, self._bounds = rare[order].tolist(), [*firsts.tolist(), len(order)]

    def label(self, pair: int) -> str:
        number = self._numbers[pair]
        shared = self._rarest_first[self._bounds[number] : self._bounds[number + 1]]
        return ", ".join([self._names[self._keys[entity]] for entity in shared[:3]])
