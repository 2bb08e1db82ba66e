"""The five archetypes, which differ in how boldly they choose and in what they are drawn to."""

from dataclasses import dataclass
from itertools import cycle, islice
from typing import Literal, NamedTuple

import numpy as np

from graphpalace.arrays import Rows
from graphpalace.swarm.inference import Belief


class Archetype(NamedTuple):
    name: str
    temperature: float
    goal: Literal["none", "best wing", "own find", "one wing", "each wing in turn"]


# A swarm takes them in this order, so one agent alone is balanced.
ARCHETYPES = (
    Archetype("balanced", 0.5, "own find"),
    Archetype("explorer", 1.0, "none"),
    Archetype("exploiter", 0.1, "best wing"),
    Archetype("specialist", 0.3, "one wing"),
    Archetype("generalist", 0.7, "each wing in turn"),
)


@dataclass
class Agent:
    archetype: Archetype
    evidence: Belief
    """What it has itself seen of each wing's yield."""
    last_find: int | None = None
    """The batch where it last found something."""
    home: int | None = None
    turns: int = 0

    def goal(self, belief: Belief, wings: Rows) -> tuple[int | None, int | None]:
        """The wing that draws it, or the batch. `wings` are those of the batches that it may choose."""
        self.turns += 1
        best = int(wings[np.argmax(belief.mean[wings])])
        match self.archetype.goal:
            case "own find":
                return None, self.last_find
            case "best wing":
                return best, None
            case "one wing":
                self.home = self.home if self.home is not None and self.home in wings else best
                return self.home, None
            case "each wing in turn":
                distinct = np.unique(wings)
                return int(distinct[self.turns % len(distinct)]), None
        return None, None


def make_agents(count: int, wings: int) -> list[Agent]:
    return [Agent(archetype, Belief.flat(wings)) for archetype in islice(cycle(ARCHETYPES), count)]
