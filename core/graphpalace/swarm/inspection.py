"""Inspect one shelf: compare its drawers with the rest of their room, and with the shelves that they are nearest to."""

from collections.abc import Callable, Iterator

import numpy as np

from graphpalace.arrays import Floats, Rows
from graphpalace.model import GENERAL
from graphpalace.swarm import wording
from graphpalace.swarm.proposals import Finding
from graphpalace.swarm.snapshot import Survey

_EARLIER_SHELVES = 16
_NEAREST_SHELVES = 2
_WORTH_A_LOOK = 0.3
_NEAR_COPY = 0.8
_RELATED = 0.55
_LEAST_BRIDGES = 2
_LEAST_BYTES_OF_A_BRIDGE = 40
_MOST_TUNNELS = 2
_SAME_TOPIC, _SAME_TOPIC_IF_NAMED_ALIKE, _NAMED_ALIKE = 0.8, 0.5, 0.8
_LEAST_DRAWERS_OF_A_TOPIC = 3
_QUOTED_PAIRS = 2


def likely_cost(survey: Survey) -> Rows:
    """For each shelf. Only which shelves its drawers are nearest to is unknown."""
    shelves = len(survey.shelves)
    earlier = np.array([len(_earlier(survey, number)) for number in range(shelves)], int)
    typical = survey.sizes @ survey.sizes // max(survey.sizes.sum(), 1)
    cost: Rows = survey.sizes * (shelves + survey.sizes + (earlier + min(_NEAREST_SHELVES, shelves - 1)) * typical)
    return cost


def greatest_cost(survey: Survey) -> Rows:
    """For each shelf, what its inspection cannot exceed."""
    shelves = len(survey.shelves)
    earlier = np.array([len(_earlier(survey, number)) for number in range(shelves)], int)
    others = earlier + min(_NEAREST_SHELVES, shelves - 1)
    # On each visit a drawer may also be compared by its text, and its room by its contents and its name.
    cost: Rows = survey.sizes * (shelves + survey.sizes + 1 + others * (survey.sizes.max(initial=0) + 3))
    return cost


def _earlier(survey: Survey, shelf: int) -> range:
    return range(max(survey.shelves[shelf].room.start, shelf - _EARLIER_SHELVES), shelf)


class Inspection:
    def __init__(self, survey: Survey, shelf: int, spend: Callable[[int], None]) -> None:
        self._survey, self._shelf, self._spend = survey, shelf, spend
        self._vectors = survey.vectors(shelf)
        self.met: list[int] = []
        """The shelves of other rooms that proved close to it."""

    def findings(self) -> Iterator[Finding]:
        shelves, tunnels = self._survey.shelves, []
        here = shelves[self._shelf]
        for other, drawers in self._visits().items():
            there = shelves[other]
            self._spend(len(drawers) * len(there.rows))
            alike = self._survey.likeness(self._vectors[drawers], self._survey.vectors(other))
            if other == self._shelf:
                alike = np.tril(alike, -1)
            # Each drawer, with the one there that is most like it.
            pairs = zip(alike.max(axis=1).tolist(), here.rows[drawers], there.rows[alike.argmax(axis=1)], strict=True)
            related = sorted((pair for pair in pairs if pair[0] >= _RELATED), reverse=True)
            yield from self._duplicates(related)
            if there.place != here.place:
                bridges = self._bridges(related)
                if len(bridges) >= _LEAST_BRIDGES:
                    self.met.append(other)
                if there.place[0] == here.place[0]:
                    yield from self._merge(other, bridges)
                elif len(bridges) >= _LEAST_BRIDGES:
                    tunnels.append(self._tunnel(other, bridges))
        yield from sorted(tunnels, key=lambda tunnel: -tunnel.score)[:_MOST_TUNNELS]

    def _visits(self) -> dict[int, Rows]:
        """The shelves to look at, each with the drawers to take there."""
        centres = self._survey.centres
        self._spend(len(self._vectors) * len(centres))
        near: Floats = self._survey.likeness(self._vectors, centres)
        own = [*_earlier(self._survey, self._shelf), self._shelf]
        near[:, own] = 0
        count = min(_NEAREST_SHELVES, len(centres))
        nearest = np.argpartition(-near, count - 1, axis=1)[:, :count]
        nearest[np.take_along_axis(near, nearest, axis=1) < _WORTH_A_LOOK] = -1
        visits = dict.fromkeys(own, np.arange(len(near)))
        return visits | {int(to): np.flatnonzero((nearest == to).any(axis=1)) for to in np.unique(nearest) if to >= 0}

    def _duplicates(self, related: list[tuple[float, int, int]]) -> Iterator[Finding]:
        for likeness, *rows in related:
            first, second = (self._survey.records[row] for row in rows)
            # Copies with the same words were paired by the opening checks, so that n of them make n - 1 proposals.
            if likeness >= _NEAR_COPY and wording.outline(first.content) != wording.outline(second.content):
                self._spend(1)
                if shared := wording.overlap(first, second):
                    numbers = {"similarity": min(likeness, 1), "shared_words": shared}
                    yield Finding("duplicate", first.id, second.id, min(likeness, shared), numbers=numbers)

    def _bridges(self, related: list[tuple[float, int, int]]) -> list[tuple[float, str, str]]:
        """The best pairs that share no drawer. Greetings are alike everywhere, so short texts do not count."""
        bridges: dict[int, tuple[float, str, str]] = {}
        for likeness, ours, theirs in related:
            first, second = self._survey.records[ours], self._survey.records[theirs]
            if min(len(first.content), len(second.content)) >= _LEAST_BYTES_OF_A_BRIDGE:
                bridges.setdefault(theirs, (min(likeness, 1), first.id, second.id))
        return list(bridges.values())

    def _tunnel(self, other: int, bridges: list[tuple[float, str, str]]) -> Finding:
        similarity = float(np.mean([likeness for likeness, _, _ in bridges]))
        numbers = {"similarity": similarity, "related_pairs": len(bridges)}
        ends = self._survey.shelves[self._shelf].place, self._survey.shelves[other].place
        return Finding("tunnel", *ends, 1 - (1 - similarity) ** (len(bridges) / 2), _quoted(bridges), numbers)

    def _merge(self, other: int, bridges: list[tuple[float, str, str]]) -> Iterator[Finding]:
        here, there = self._survey.shelves[self._shelf], self._survey.shelves[other]
        if GENERAL in (here.place[1], there.place[1]):
            return
        self._spend(1)
        content = self._survey.room_likeness(self._shelf, other)
        if content < _SAME_TOPIC_IF_NAMED_ALIKE:
            return
        self._spend(1)
        name = wording.name_likeness(here.place[1], there.place[1])
        enough = min(self._survey.sizes[each.room].sum() for each in (here, there)) >= _LEAST_DRAWERS_OF_A_TOPIC
        if name is not None and (name >= _NAMED_ALIKE or (enough and content >= _SAME_TOPIC)):
            numbers = {"similarity": content, "name_similarity": name}
            yield Finding(
                "merge", here.place, there.place, max(content, (content + name) / 2), _quoted(bridges), numbers
            )


def _quoted(bridges: list[tuple[float, str, str]]) -> tuple[str, ...]:
    return tuple(id for _, *ids in bridges[:_QUOTED_PAIRS] for id in ids)
