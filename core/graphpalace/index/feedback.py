"""One collection's feedback, held in memory for ranking.

Each piece keeps the query that earned it, and counts only for queries like that one. A reward that ignores the query
makes search worse, because a few popular drawers then crowd every result.
"""

from collections.abc import Callable, Sequence

import numpy as np

from graphpalace.arrays import Floats, GrowableArray, Rows
from graphpalace.pheromones import EXPLOITATION, LOSS_PER_CYCLE, decayed
from graphpalace.store.rows import Feedback
from graphpalace.store.trails import TrailTables

_UNLIKE = 0.7
_MOST_CONSULTED = 200


def weights_now(weights: Sequence[float], times: Sequence[int], now: int, cycle: float) -> list[float]:
    left: list[float] = decayed(
        np.array(weights), (now - np.array(times)) / cycle, LOSS_PER_CYCLE[EXPLOITATION]
    ).tolist()
    return left


class FeedbackIndex:
    def __init__(self, generation: int) -> None:
        self._generation = generation
        self._items: list[Feedback] = []
        self._positions: dict[tuple[str, str], int] = {}
        self._vectors: GrowableArray | None = None
        self.stale = 0
        """How many have no vector from the present embedder."""
        self._latest = self._text_bytes = 0

    def __len__(self) -> int:
        return len(self._items) + self.stale

    @property
    def nbytes(self) -> int:
        return 0 if self._vectors is None else self._vectors.nbytes + self._text_bytes

    def caught_up(self, tables: TrailTables, collection: str) -> "FeedbackIndex":
        count, latest = tables.count_and_latest(collection)
        if latest > self._latest:
            self._add(tables.feedback(collection, after=self._latest))
        if count == len(self):
            return self
        anew = FeedbackIndex(self._generation)  # some were removed
        anew._add(tables.feedback(collection, after=0))
        return anew

    def _add(self, feedback: Sequence[Feedback]) -> None:
        for item in feedback:
            self._latest = max(self._latest, item.seq)
            if item.generation != self._generation:
                self.stale += 1
                continue
            position = self._positions.setdefault((item.drawer, item.query_hash), len(self._items))
            if position == len(self._items):
                vector = np.frombuffer(item.vector, "<f2")
                if self._vectors is None:
                    self._vectors = GrowableArray(np.float32, len(vector))
                self._vectors.extend(vector[None])
                self._text_bytes += 600 + len(item.query)
            self._items[position : position + 1] = [item._replace(vector=b"")]

    def _most_alike(self, vector: Floats, baseline: float) -> tuple[Rows, Floats]:
        cosines = np.empty(0, np.float32) if self._vectors is None else self._vectors.values @ vector
        likeness = ((cosines - baseline) / (1 - baseline) - _UNLIKE) / (1 - _UNLIKE)
        (positions,) = (likeness > 0).nonzero()
        positions = positions[np.argsort(-likeness[positions])[:_MOST_CONSULTED]]
        return positions, likeness[positions].astype(np.float32)

    def drawers_for(self, vector: Floats, baseline: float) -> list[str]:
        """The drawers that `for_query` may ask about."""
        return [self._items[position].drawer for position in self._most_alike(vector, baseline)[0].tolist()]

    def for_query(
        self, vector: Floats, baseline: float, applies: Callable[[Feedback], bool], now: int, cycle: float
    ) -> dict[str, float]:
        """From -1 to 1 for each drawer that had feedback for a similar query, of the pieces that `applies` to."""
        positions, likeness = self._most_alike(vector, baseline)
        feedback = [self._items[position] for position in positions.tolist()]
        weights = weights_now([item.weight for item in feedback], [item.given_at for item in feedback], now, cycle)
        totals: dict[str, float] = {}
        for item, weight, like in zip(feedback, weights, likeness.tolist(), strict=True):
            if weight and applies(item):
                totals[item.drawer] = totals.get(item.drawer, 0) + weight * like
        return {drawer: min(max(total, -1.0), 1.0) for drawer, total in totals.items()}
