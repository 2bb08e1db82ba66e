"""One run of inspections: what `palace.swarm.dream` does."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

import numpy as np

from graphpalace import checks
from graphpalace.arrays import Mask, Rows
from graphpalace.engine import Engine
from graphpalace.errors import InputError, shown
from graphpalace.swarm.colony import Colony, Cues, promise
from graphpalace.swarm.inference import Annealing
from graphpalace.swarm.inspection_log import InspectionLog
from graphpalace.swarm.run import DreamRun, Halt, Reason

Strategy = Literal["swarm", "greedy", "random", "full"]

DEFAULT_STRATEGY: Strategy = "greedy"
"""It finds the most for its cost in benchmarks/swarm.py."""
_MOST_AGENTS = 100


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
    engine: Engine,
    tenant: str,
    *,
    budget: int | None = None,
    seed: int = 0,
    agents: int = 5,
    strategy: Strategy | None = None,
    annealing: Annealing = "cosine",
    max_cycles: int | None = None,
    max_seconds: float | None = None,
    stop: Callable[[], bool] | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Dream:
    """Inspect the palace and record new proposals. It checks its own options.

    `budget` is in comparisons; None picks one from the palace's size. `strategy=None` is the default strategy.
    `stop` is asked between inspections, and `progress` gets the work done and the budget.
    What was found is recorded even if the run is stopped or interrupted.
    """
    strategy = checks.choice(DEFAULT_STRATEGY if strategy is None else strategy, "strategy", get_args(Strategy))
    checks.choice(annealing, "annealing", get_args(Annealing))
    budget = None if budget is None else checks.whole_number(budget, "budget", least=1)
    max_cycles = None if max_cycles is None else checks.whole_number(max_cycles, "max_cycles", least=1)
    seed, agents = checks.whole_number(seed, "seed", least=0), checks.whole_number(agents, "agents", least=1)
    if agents > _MOST_AGENTS:
        raise InputError(f"agents must be from 1 to {_MOST_AGENTS}, not {shown(agents)}.")
    for name, callback in (("stop", stop), ("progress", progress)):
        if not (callback is None or callable(callback)):
            raise InputError(f"{name} must be a function or None, not {shown(callback)}.")
    if max_seconds is not None:
        stop = _or_after(max_seconds, stop)

    run, chance = DreamRun(engine, tenant, budget, stop, progress), np.random.default_rng(seed)
    log = InspectionLog(engine, tenant, run.snapshot)
    due = log.due() | (strategy == "full")
    if strategy == "full" and budget is None:
        run.lift_limit()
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
        log.record(run.inspected)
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


def _or_after(seconds: object, stop: Callable[[], bool] | None) -> Callable[[], bool]:
    if isinstance(seconds, bool) or not isinstance(seconds, Real) or not 0 < float(seconds) < math.inf:
        raise InputError(f"max_seconds must be a number above 0, not {shown(seconds)}.")
    deadline = time.monotonic() + float(seconds)
    return lambda: time.monotonic() >= deadline or bool(stop and stop())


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
