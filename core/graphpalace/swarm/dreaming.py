"""One run of inspections: what `palace.swarm.dream` does."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from graphpalace.arrays import Mask, Rows
from graphpalace.swarm.colony import Colony, Cues, promise
from graphpalace.swarm.inference import Annealing
from graphpalace.swarm.run import DreamRun, Halt, Reason

Strategy = Literal["swarm", "greedy", "random", "full"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Dream:
    """What a run did. Work is counted in comparisons: of two vectors, two names, two texts or two facts."""

    strategy: Strategy
    seed: int
    reason: Reason
    """Why it ended."""
    cycles: int
    inspections: int
    still_due: int
    """How many batches were due and were not inspected."""
    spent: int
    budget: int
    needed_budget: int
    """About the least budget with which further runs reach every batch that is still due."""
    full_scan: int
    """About what inspecting everything would cost."""
    proposed: int
    """How many proposals are new."""
    known: int
    """How many findings had been proposed before."""
    highest_pheromone: float


def dream(
    run: DreamRun, strategy: Strategy, seed: int, agents: int, annealing: Annealing, max_cycles: int | None
) -> Dream:
    chance = np.random.default_rng(seed)
    due = run.log.due() | (strategy == "full")
    colony, cycles = None, 0
    reason: Reason
    try:
        cues = run.precheck(due)
        if strategy == "swarm":
            colony = Colony(cues, agents, annealing, chance)

            def progress_made() -> float:
                return max(run.spent / min(run.budget, run.full_scan), cycles / max_cycles if max_cycles else 0)

            steps = colony.cycles(run.inspect, run.spend, progress_made, run.affordable)
        else:
            steps = _in_order(run, _order(strategy, cues, chance), agents)
        for _ in steps:
            if cycles == max_cycles:
                raise Halt("max_cycles")
            cycles += 1
        reason = _ending(run, due)
    except Halt as halt:
        reason = halt.reason
    finally:
        # In this order, so that no batch counts as inspected unless its findings were kept.
        run.save()
        run.log.record(run.inspected)
    left = _left(run, due)
    return Dream(
        strategy=strategy,
        seed=seed,
        reason=reason,
        cycles=cycles,
        inspections=len(run.inspected),
        still_due=int(left.sum()),
        spent=run.spent,
        budget=run.budget,
        needed_budget=run.needed_budget(left),
        full_scan=run.full_scan,
        proposed=run.proposed,
        known=run.known,
        highest_pheromone=colony.highest if colony else 0.0,
    )


def _left(run: DreamRun, due: Mask) -> Mask:
    left = due.copy()
    left[run.inspected] = False
    return left


def _ending(run: DreamRun, due: Mask) -> Reason:
    """Why a run that nothing halted has ended."""
    if (left := _left(run, due)).any():
        return "converged" if (left & run.affordable()).any() else "budget"
    return "converged" if len(due) and not due.any() else "complete"


def _order(strategy: Strategy, cues: Cues, chance: np.random.Generator) -> Rows:
    batches = np.flatnonzero(cues.due)
    if strategy != "full":
        batches = chance.permutation(batches)
    if strategy == "greedy":
        batches = batches[np.argsort(-promise(cues, cues.hints)[batches], kind="stable")]
    return batches


def _in_order(run: DreamRun, batches: Rows, per_cycle: int) -> Iterator[None]:
    for position, batch in enumerate(batch for batch in batches.tolist() if run.affordable()[batch]):
        if position % per_cycle == 0:
            yield
        run.inspect(batch)
