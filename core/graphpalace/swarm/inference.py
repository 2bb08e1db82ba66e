"""Active Inference, as pure functions: Gaussian beliefs, expected free energy, softmax choice and annealing."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Annealing = Literal["linear", "exponential", "cosine"]

_HOT, _COLD = 1.0, 0.1


class Belief(NamedTuple):
    """A Gaussian for each of some places. An observation is one too, with no precision where nothing was seen."""

    mean: Values
    precision: Values

    @classmethod
    def flat(cls, places: int, mean: float = 0, precision: float = 0) -> "Belief":
        return cls(np.full(places, float(mean)), np.full(places, float(precision)))

    def observe(self, place: int, value: float, precision: float) -> "Belief":
        seen = Belief.flat(len(self.mean))
        seen.mean[place], seen.precision[place] = value, precision
        return merge([self, seen])


def merge(beliefs: Iterable[Belief]) -> Belief:
    """Pool independent evidence: precisions add, and weight the means."""
    means, precisions = map(np.array, zip(*beliefs, strict=True))
    total = precisions.sum(axis=0)
    return Belief((means * precisions).sum(axis=0) / np.where(total > 0, total, 1), total)


def free_energy(*, novelty: Values, reward: Values, goal: Values, exploitation: Values, exploration: Values) -> Values:
    """Lower is better. Each term is held within 0 to 1, so that none can swamp the rest."""
    terms = np.clip([novelty, reward, goal, exploitation, exploration], 0, 1)
    energy: Values = -np.array([1.0, 1.0, 1.0, 0.5, -0.3]) @ terms
    return energy


def softmax(energy: Values, temperature: float) -> Values:
    """The probability of choosing each."""
    weights = np.exp((energy.min() - energy) / temperature)
    chances: Values = weights / weights.sum()
    return chances


def annealed(schedule: Annealing, progress: float) -> float:
    """What a temperature is multiplied by, as a run's progress goes from 0 to 1."""
    progress = min(max(progress, 0), 1)
    if schedule == "exponential":
        return _HOT * math.exp(-3 * progress)
    left = 1 - progress if schedule == "linear" else (1 + math.cos(math.pi * progress)) / 2
    return _COLD + (_HOT - _COLD) * left
