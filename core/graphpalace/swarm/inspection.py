"""Inspect one batch: compare its drawers with the rest of their room, and with the batches that they are nearest to."""

from collections.abc import Callable, Iterator

import numpy as np

from graphpalace.arrays import Floats, Rows
from graphpalace.model import GENERAL
from graphpalace.swarm import wording
from graphpalace.swarm.proposals import Finding
from graphpalace.swarm.snapshot import Snapshot

_EARLIER_BATCHES = 16
_NEAREST_BATCHES = 2
_WORTH_A_LOOK = 0.3
_NEAR_COPY = 0.8
_RELATED = 0.55
_LEAST_BRIDGES = 2
_LEAST_BYTES_OF_A_BRIDGE = 40
_MOST_TUNNELS = 2
_SAME_TOPIC, _SAME_TOPIC_IF_NAMED_ALIKE, _NAMED_ALIKE = 0.8, 0.5, 0.8
_LEAST_DRAWERS_OF_A_TOPIC = 3
_QUOTED_PAIRS = 2


def likely_cost(snapshot: Snapshot) -> Rows:
    """For each batch. Only which batches its drawers are nearest to is unknown."""
    batches = len(snapshot.batches)
    earlier = np.array([len(_earlier(snapshot, number)) for number in range(batches)], int)
    typical = snapshot.sizes @ snapshot.sizes // max(snapshot.sizes.sum(), 1)
    cost: Rows = snapshot.sizes * (batches + snapshot.sizes + (earlier + min(_NEAREST_BATCHES, batches - 1)) * typical)
    return cost


def greatest_cost(snapshot: Snapshot) -> Rows:
    """For each batch, what its inspection cannot exceed."""
    batches = len(snapshot.batches)
    earlier = np.array([len(_earlier(snapshot, number)) for number in range(batches)], int)
    others = earlier + min(_NEAREST_BATCHES, batches - 1)
    # On each visit a drawer may also be compared by its text, and its room by its contents and its name.
    cost: Rows = snapshot.sizes * (batches + snapshot.sizes + 1 + others * (snapshot.sizes.max(initial=0) + 3))
    return cost


def _earlier(snapshot: Snapshot, batch: int) -> range:
    return range(max(snapshot.batches[batch].room.start, batch - _EARLIER_BATCHES), batch)


class Inspection:
    def __init__(self, snapshot: Snapshot, batch: int, spend: Callable[[int], None]) -> None:
        self._snapshot, self._batch, self._spend = snapshot, batch, spend
        self._vectors = snapshot.vectors(batch)
        self.met: list[int] = []
        """The batches of other rooms that proved close to it."""

    def findings(self) -> Iterator[Finding]:
        batches, tunnels = self._snapshot.batches, []
        here = batches[self._batch]
        for other, drawers in self._visits().items():
            there = batches[other]
            self._spend(len(drawers) * len(there.rows))
            alike = self._snapshot.likeness(self._vectors[drawers], self._snapshot.vectors(other))
            if other == self._batch:
                alike = np.tril(alike, -1)
            # Each drawer, with the one there that is most like it.
            pairs = zip(alike.max(axis=1).tolist(), here.rows[drawers], there.rows[alike.argmax(axis=1)], strict=True)
            related = sorted((pair for pair in pairs if pair[0] >= _RELATED), reverse=True)
            yield from self._duplicates(related)
            if there.address != here.address:
                bridges = self._bridges(related)
                if len(bridges) >= _LEAST_BRIDGES:
                    self.met.append(other)
                if there.address[0] == here.address[0]:
                    yield from self._merge(other, bridges)
                elif len(bridges) >= _LEAST_BRIDGES:
                    tunnels.append(self._tunnel(other, bridges))
        yield from sorted(tunnels, key=lambda tunnel: -tunnel.score)[:_MOST_TUNNELS]

    def _visits(self) -> dict[int, Rows]:
        """The batches to look at, each with the drawers to take there."""
        centres = self._snapshot.centres
        self._spend(len(self._vectors) * len(centres))
        near: Floats = self._snapshot.likeness(self._vectors, centres)
        own = [*_earlier(self._snapshot, self._batch), self._batch]
        near[:, own] = 0
        count = min(_NEAREST_BATCHES, len(centres))
        nearest = np.argpartition(-near, count - 1, axis=1)[:, :count]
        nearest[np.take_along_axis(near, nearest, axis=1) < _WORTH_A_LOOK] = -1
        visits = dict.fromkeys(own, np.arange(len(near)))
        return visits | {int(to): np.flatnonzero((nearest == to).any(axis=1)) for to in np.unique(nearest) if to >= 0}

    def _duplicates(self, related: list[tuple[float, int, int]]) -> Iterator[Finding]:
        for likeness, *rows in related:
            first, second = (self._snapshot.records[row] for row in rows)
            # Copies with the same words were paired by the prechecks, so that n of them make n - 1 proposals.
            if likeness >= _NEAR_COPY and wording.word_hash(first.content) != wording.word_hash(second.content):
                self._spend(1)
                if shared := wording.overlap(first, second):
                    numbers = {"similarity": min(likeness, 1), "shared_words": shared}
                    yield Finding("duplicate", first.id, second.id, min(likeness, shared), numbers=numbers)

    def _bridges(self, related: list[tuple[float, int, int]]) -> list[tuple[float, str, str]]:
        """The best pairs that share no drawer. Greetings are alike everywhere, so short texts do not count."""
        bridges: dict[int, tuple[float, str, str]] = {}
        for likeness, ours, theirs in related:
            first, second = self._snapshot.records[ours], self._snapshot.records[theirs]
            if min(len(first.content), len(second.content)) >= _LEAST_BYTES_OF_A_BRIDGE:
                bridges.setdefault(theirs, (min(likeness, 1), first.id, second.id))
        return list(bridges.values())

    def _tunnel(self, other: int, bridges: list[tuple[float, str, str]]) -> Finding:
        similarity = float(np.mean([likeness for likeness, _, _ in bridges]))
        numbers = {"similarity": similarity, "related_pairs": len(bridges)}
        ends = self._snapshot.batches[self._batch].address, self._snapshot.batches[other].address
        return Finding("tunnel", *ends, 1 - (1 - similarity) ** (len(bridges) / 2), _quoted(bridges), numbers)

    def _merge(self, other: int, bridges: list[tuple[float, str, str]]) -> Iterator[Finding]:
        here, there = self._snapshot.batches[self._batch], self._snapshot.batches[other]
        if GENERAL in (here.address[1], there.address[1]):
            return
        self._spend(1)
        content = self._snapshot.room_likeness(self._batch, other)
        if content < _SAME_TOPIC_IF_NAMED_ALIKE:
            return
        self._spend(1)
        name = wording.name_likeness(here.address[1], there.address[1])
        enough = min(self._snapshot.sizes[each.room].sum() for each in (here, there)) >= _LEAST_DRAWERS_OF_A_TOPIC
        if name is not None and (name >= _NAMED_ALIKE or (enough and content >= _SAME_TOPIC)):
            numbers = {"similarity": content, "name_similarity": name}
            yield Finding(
                "merge", here.address, there.address, max(content, (content + name) / 2), _quoted(bridges), numbers
            )


def _quoted(bridges: list[tuple[float, str, str]]) -> tuple[str, ...]:
    return tuple(id for _, *ids in bridges[:_QUOTED_PAIRS] for id in ids)
