"""What feedback has taught one scope, held in memory for ranking.

A lesson keeps the query that earned it, and counts only for queries like that one. A reward that ignores the query
makes search worse, because a few popular drawers then crowd every result.
"""

from collections.abc import Callable, Sequence

import numpy as np

from graphpalace.arrays import Floats, Growing, Rows
from graphpalace.pheromones import EXPLOITATION, LOSS_PER_CYCLE, decayed
from graphpalace.store.rows import Lesson

_UNLIKE = 0.7
_MOST_CONSULTED = 200


def weights_now(weights: Sequence[float], times: Sequence[int], now: int, cycle: float) -> list[float]:
    left: list[float] = decayed(
        np.array(weights), (now - np.array(times)) / cycle, LOSS_PER_CYCLE[EXPLOITATION]
    ).tolist()
    return left


class Lessons:
    def __init__(self, generation: int) -> None:
        self._generation = generation
        self._lessons: list[Lesson] = []
        self._places: dict[tuple[str, str], int] = {}
        self._vectors: Growing | None = None
        self.stale = 0
        """How many have no vector from the present embedder."""
        self.latest = 0

    def __len__(self) -> int:
        return len(self._lessons) + self.stale

    @property
    def nbytes(self) -> int:
        return 0 if self._vectors is None else self._vectors.values.nbytes + 500 * len(self._lessons)

    def learn(self, lessons: Sequence[Lesson]) -> None:
        for lesson in lessons:
            self.latest = max(self.latest, lesson.seq)
            if lesson.generation != self._generation:
                self.stale += 1
                continue
            place = self._places.setdefault((lesson.drawer, lesson.query_hash), len(self._lessons))
            if place == len(self._lessons):
                vector = np.frombuffer(lesson.vector, "<f2")
                if self._vectors is None:
                    self._vectors = Growing(np.float32, len(vector))
                self._vectors.extend(vector[None])
            self._lessons[place : place + 1] = [lesson._replace(vector=b"")]

    def _likest(self, vector: Floats, unrelated: float) -> tuple[Rows, Floats]:
        cosines = np.empty(0, np.float32) if self._vectors is None else self._vectors.values @ vector
        likeness = ((cosines - unrelated) / (1 - unrelated) - _UNLIKE) / (1 - _UNLIKE)
        (places,) = (likeness > 0).nonzero()
        places = places[np.argsort(-likeness[places])[:_MOST_CONSULTED]]
        return places, likeness[places].astype(np.float32)

    def drawers_for(self, vector: Floats, unrelated: float) -> list[str]:
        """The drawers that `for_query` may ask about."""
        return [self._lessons[place].drawer for place in self._likest(vector, unrelated)[0].tolist()]

    def for_query(
        self, vector: Floats, unrelated: float, applies: Callable[[Lesson], bool], now: int, cycle: float
    ) -> dict[str, float]:
        """From -1 to 1 for each drawer that had feedback for a like query. `applies` may rule a lesson out."""
        places, likeness = self._likest(vector, unrelated)
        lessons = [self._lessons[place] for place in places.tolist()]
        weights = weights_now(
            [lesson.weight for lesson in lessons], [lesson.given_at for lesson in lessons], now, cycle
        )
        totals: dict[str, float] = {}
        for lesson, weight, like in zip(lessons, weights, likeness.tolist(), strict=True):
            if weight and applies(lesson):
                totals[lesson.drawer] = totals.get(lesson.drawer, 0) + weight * like
        return {drawer: min(max(total, -1.0), 1.0) for drawer, total in totals.items()}
