"""Each room's nearest rooms by content. After a change, only the rooms that it can have touched are compared again."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Floats, Rows
from graphpalace.graph import members
from graphpalace.index.table import DrawerTable

_NEAREST = 3
_ALIKE = 0.5
_PER_STEP = 512
_NONE = -1


class Likeness(NamedTuple):
    """A row for each room."""

    signatures: members.Signatures
    means: Floats
    nearest: Rows
    """The nearest within its wing, and then the nearest outside it. A free place has -1."""
    cosines: Floats

    def mutual(self) -> list[tuple[int, int, float]]:
        """The pairs that are among each other's nearest, the lower number first, with their cosines."""
        rooms, slots = (self.nearest > np.arange(len(self.nearest))[:, None]).nonzero()
        others = self.nearest[rooms, slots]
        both = (self.nearest[others] == rooms[:, None]).any(axis=1)
        cosines = np.minimum(self.cosines[rooms, slots], 1)
        return list(zip(rooms[both].tolist(), others[both].tolist(), cosines[both].tolist(), strict=True))


def likeness(
    table: DrawerTable, rows: Rows, rooms: Rows, wings: Rows, baseline: float, last: Likeness | None
) -> Likeness:
    """`rooms` has the room of each of the `rows`, and `wings` the wing of each room.

    All of a model's vectors share a part, which is most of what is left in the mean of a large room. So it is taken
    out of each product, and one threshold then serves for any model and any size of room.
    """
    assert table.vectors is not None
    count = len(wings)
    found = Likeness(
        members.signatures(rooms, rows, count),
        np.zeros((count, table.vectors.width), np.float32),
        np.full((count, 2 * _NEAREST), _NONE),
        np.zeros((count, 2 * _NEAREST), np.float32),
    )
    changed = np.ones(count, bool)
    stale = changed.copy()
    if last is not None:
        before = members.places(found.signatures, last.signatures)
        changed = before < 0
        renumbered = np.append(members.places(last.signatures, found.signatures), _NONE)
        found.means[:], found.cosines[:] = last.means[before], last.cosines[before]
        found.nearest[:] = renumbered[last.nearest[before]]
        stale = changed | ((found.nearest == _NONE) & (last.nearest[before] != _NONE)).any(axis=1)
    again = changed[rooms] & table.embedded.values[rows]
    found.means[changed] = 0
    _add_means(found.means, table, rows[again], rooms[again])
    lengths = np.sqrt(np.maximum((found.means * found.means).sum(axis=1) - baseline, 0.05 * (1 - baseline)))

    def compare(some: Rows) -> NDArray[np.bool_]:
        """Find their nearest, and return which rooms are near any of them."""
        near = np.zeros(count, bool)
        for step in np.split(some, range(_PER_STEP, len(some), _PER_STEP)):
            cosines = (found.means[step] @ found.means.T - baseline) / lengths[step, None] / lengths
            for room, row in zip(step.tolist(), cosines, strict=True):
                near[_note_nearest(found, room, row, wings)] = True
        return near

    near_a_change = compare(np.flatnonzero(changed))
    compare(np.flatnonzero((stale | near_a_change) & ~changed))
    return found


def _note_nearest(found: Likeness, room: int, cosines: Floats, wings: Rows) -> Rows:
    cosines[room] = 0
    near = np.flatnonzero(cosines >= _ALIKE)
    found.nearest[room] = _NONE
    for start, side in ((0, near[wings[near] == wings[room]]), (_NEAREST, near[wings[near] != wings[room]])):
        best = side[np.argsort(-cosines[side], kind="stable")[:_NEAREST]]
        found.nearest[room, start : start + len(best)] = best
        found.cosines[room, start : start + len(best)] = cosines[best]
    return near


def _add_means(means: Floats, table: DrawerTable, rows: Rows, rooms: Rows) -> None:
    assert table.vectors is not None
    order = np.argsort(rooms, kind="stable")
    passages = table.passages_of(rows[order])
    numbers, starts = np.unique(np.repeat(rooms[order], table.passage_count.values[rows[order]]), return_index=True)
    for room, some in zip(numbers.tolist(), np.split(passages, starts)[1:], strict=True):
        for start in range(0, len(some), _PER_STEP):
            means[room] += table.vectors.take(some[start : start + _PER_STEP]).sum(axis=0) / len(some)
