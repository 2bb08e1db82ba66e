"""Which drawers belong to each entity, and how to tell that a group of drawers is as it was."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Rows
from graphpalace.facts.entity_index import EntityIndex
from graphpalace.index.memory import MemoryIndex

Signatures = NDArray[np.uint64]


class References(NamedTuple):
    """An element for each mention, in order: the entity's place in `rows_of_all`, and the drawer's row."""

    entities: Rows
    rows: Rows


def references_of(index: MemoryIndex, entities: EntityIndex) -> References:
    return index.derived.get(entities.revision, _references, entities)


def _references(entities: EntityIndex) -> References:
    groups = entities.rows_of_all.values()
    owners = np.repeat(np.arange(len(groups)), np.fromiter(map(len, groups), np.intp))
    rows = np.fromiter(chain.from_iterable(groups), np.intp, len(owners))
    return References(owners, np.sort(owners << 32 | rows) & 0xFFFFFFFF)


def signatures(groups: NDArray[np.integer], rows: Rows, count: int) -> Signatures:
    """For each of `count` groups, the sum of its rows' random numbers. A row never changes, and nor does its number."""
    numbers = np.random.PCG64(0).random_raw(int(rows.max(initial=0)) + 1)
    sums = np.zeros(count, np.uint64)
    np.add.at(sums, groups, numbers[rows])
    return sums


def places(wanted: Signatures, known: Signatures) -> Rows:
    """Where each signature is among the known ones, or -1."""
    found = np.full(len(wanted), -1)
    if len(known):
        order, asked = np.argsort(known), np.argsort(wanted)  # searching in order is several times quicker
        found[asked] = order[np.minimum(known[order].searchsorted(wanted[asked]), len(known) - 1)]
        found[known[found] != wanted] = -1
    return found
