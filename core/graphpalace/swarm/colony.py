"""The swarm's cycle: sense, decide, act, update. It knows batches only as numbers, and inspects through a callback."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from statistics import pvariance
from typing import NamedTuple

import numpy as np

from graphpalace import pheromones
from graphpalace.arrays import Floats, Mask, Rows
from graphpalace.pheromones import EXPLOITATION, EXPLORATION
from graphpalace.swarm.agents import Agent, make_agents
from graphpalace.swarm.inference import Annealing, Belief, Values, annealed, free_energy, merge, softmax

WINDOW = 20
FRONTIER = 10
_STEADY = 0.05
_NOISE = 0.1
_CYCLES_PER_DECAY = 10
_ON_A_FIND, _ON_A_VISIT = 0.1, 0.3
_PRIOR_PRECISION = 3.0
"""A wing's cues weigh as much as this many inspections of it."""


class Cues(NamedTuple):
    """What can be sensed of each batch without inspecting it. Every strategy gets the same."""

    wing: Rows
    centres: Floats
    yield_per_cost: Values
    """From 0 to 1: how much a batch is likely to yield for its cost, by its size alone."""
    hints: Values
    """For each wing, the share of its batches that the prechecks found fault with."""
    due: Mask
    """The batches that have changed, or have not been inspected lately."""


class Outcome(NamedTuple):
    finds: int
    met: Sequence[int]
    """The other batches that it was compared with."""


def promise(cues: Cues, yields: Values) -> Values:
    """What each batch should give for its cost, from 0 to 1, if each wing yields so much."""
    expected = cues.yield_per_cost * (yields[cues.wing] + 0.05)
    scaled: Values = expected / expected.max(where=cues.due, initial=1e-9)
    return scaled


def converged(finds: Sequence[int], levels: Sequence[float], frontier: int) -> bool:
    """Whether two of three hold: finds have dried up, the trails are steady, and few batches are left."""
    watched = len(finds) >= WINDOW
    return sum([watched and not any(finds), watched and pvariance(levels) < _STEADY, frontier < FRONTIER]) >= 2


class Colony:
    def __init__(self, cues: Cues, agents: int, annealing: Annealing, chance: np.random.Generator) -> None:
        self._cues = cues._replace(due=cues.due.copy())
        self._annealing, self._chance = annealing, chance
        self._prior = Belief(cues.hints, np.full(len(cues.hints), _PRIOR_PRECISION))
        self._agents = make_agents(agents, len(cues.hints))
        self.levels = np.zeros((len(cues.wing), len(pheromones.NAMES)))
        self.highest = 0.0

    def cycles(
        self,
        inspect: Callable[[int], Outcome],
        spend: Callable[[int], None],
        progress: Callable[[], float],
        affordable: Callable[[], Mask],
    ) -> Iterator[None]:
        """Yield before each cycle, until no due batch is affordable or the swarm has converged."""
        due, count = self._cues.due, 0
        finds: deque[int] = deque(maxlen=WINDOW)
        levels: deque[float] = deque(maxlen=WINDOW)
        due &= affordable()
        while due.any() and not converged(finds, levels, int(due.sum())):
            yield
            belief = merge([self._prior, *(agent.evidence for agent in self._agents)])
            finds.append(0)
            for agent in self._agents:
                if due.any():
                    batch = self._decide(agent, belief, annealed(self._annealing, progress()), spend)
                    outcome = inspect(batch)
                    self._update(agent, batch, outcome)
                    due &= affordable()
                    finds[-1] += outcome.finds
            if (count := count + 1) % _CYCLES_PER_DECAY == 0:
                self.levels = pheromones.decayed(self.levels, np.array(1))
            levels.append(float(self.levels[:, EXPLOITATION].sum()))

    def _sense(self, reward: Values) -> Rows:
        """The few most interesting batches."""
        due = np.flatnonzero(self._cues.due)
        trails = np.minimum(self.levels[due], 1)
        interest = reward[due] + trails[:, EXPLOITATION] - 0.6 * trails[:, EXPLORATION]
        interest += self._chance.normal(0, _NOISE, len(due))
        return due if len(due) <= FRONTIER else due[np.argpartition(-interest, FRONTIER)[:FRONTIER]]

    def _decide(self, agent: Agent, belief: Belief, heat: float, spend: Callable[[int], None]) -> int:
        reward = promise(self._cues, belief.mean)
        frontier = self._sense(reward)
        wings, centres = self._cues.wing[frontier], self._cues.centres
        wing, batch = agent.goal(belief, wings)
        if batch is not None:
            spend(len(frontier))
        energy = free_energy(
            novelty=_PRIOR_PRECISION / belief.precision[wings],
            reward=reward[frontier],
            goal=(wings == wing if batch is None else centres[frontier] @ centres[batch]).astype(float),
            exploitation=self.levels[frontier, EXPLOITATION],
            exploration=self.levels[frontier, EXPLORATION],
        )
        return int(self._chance.choice(frontier, p=softmax(energy, agent.archetype.temperature * heat)))

    def _update(self, agent: Agent, batch: int, outcome: Outcome) -> None:
        self._cues.due[batch] = False
        wing = int(self._cues.wing[batch])
        agent.evidence = agent.evidence.observe(wing, min(outcome.finds, 1), 1)
        deposit = np.zeros_like(self.levels)
        # What lies between two batches has now been seen from one side, so the other has less to offer.
        deposit[[batch, *outcome.met], EXPLORATION] = _ON_A_VISIT
        if outcome.finds:
            agent.last_find = batch
            deposit[self._cues.wing == wing, EXPLOITATION] = _ON_A_FIND
        self.levels = pheromones.added(self.levels, deposit)
        self.highest = max(self.highest, float(self.levels.max()))
