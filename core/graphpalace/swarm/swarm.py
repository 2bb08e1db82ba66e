"""`palace.swarm`: let agents look for what needs tidying, and decide on what they propose."""

import math
import time
from collections.abc import Callable
from numbers import Real
from typing import get_args

from graphpalace import checks
from graphpalace.engine import Namespace
from graphpalace.errors import InputError, shown
from graphpalace.store.proposals import Kind, Side, Status
from graphpalace.swarm import decisions, dreaming
from graphpalace.swarm.dreaming import Dream, Strategy
from graphpalace.swarm.inference import Annealing
from graphpalace.swarm.render import Proposal, rendered
from graphpalace.swarm.run import DreamRun
from graphpalace.swarm.view import ProposalView, facts_by_id

DEFAULT_STRATEGY: Strategy = "greedy"
"""It finds the most for its cost in benchmarks/swarm.py."""
_MOST_AGENTS = 100


class Swarm(Namespace, is_slow=True):
    """A run only proposes. Nothing changes until a proposal is applied, and no memory is ever deleted."""

    def dream(
        self,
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
        """Inspect the tenant's memories, record new proposals, and return what the run did.

        `budget` is in comparisons, and None picks one from the palace's size. `strategy=None` is "greedy". `agents` is
        the number of inspections in a cycle, up to 100, and `annealing` is how the strategy "swarm" cools. `progress`
        is called with the work done and the budget. The run ends early after `max_cycles` or `max_seconds`, or when
        `stop` returns True. What it has found is kept, even if it is interrupted or a callback raises.
        """
        strategy = checks.choice(DEFAULT_STRATEGY if strategy is None else strategy, "strategy", get_args(Strategy))
        checks.choice(annealing, "annealing", get_args(Annealing))
        budget = None if budget is None else checks.whole_number(budget, "budget", least=1)
        max_cycles = None if max_cycles is None else checks.whole_number(max_cycles, "max_cycles", least=1)
        seed, agents = checks.whole_number(seed, "seed", least=0), checks.whole_number(agents, "agents", least=1)
        if agents > _MOST_AGENTS:
            raise InputError(f"agents must be from 1 to {_MOST_AGENTS}, not {shown(agents)}.")
        checks.optional_function(stop, "stop")
        checks.optional_function(progress, "progress")
        if max_seconds is not None:
            stop = _or_after(max_seconds, stop)
        run = DreamRun(self._engine, self._tenant, budget, stop, progress)
        if strategy == "full" and budget is None:
            run.lift_limit()
        return dreaming.dream(run, strategy, seed, agents, annealing, max_cycles)

    def proposals(
        self, *, kind: Kind | None = None, status: Status | None = "pending", limit: int | None = None, offset: int = 0
    ) -> list[Proposal]:
        """Return the proposals, surest first. `status=None` gives all. One whose evidence changed is not pending."""
        if kind is not None:
            checks.choice(kind, "kind", get_args(Kind))
        if status is not None:
            checks.choice(status, "status", get_args(Status))
        offset = checks.whole_number(offset, "offset", least=0)
        end = None if limit is None else offset + checks.whole_number(limit, "limit", least=0)
        facts = facts_by_id(self._engine, self._tenant)
        with self._engine.store.read(self._tenant) as reader:
            view = ProposalView(reader, facts, self._engine.now())
            rows = [row for row in view.listed() if kind in (None, row.kind) and status in (None, row.status)]
            return rendered(view, sorted(rows, key=lambda row: (-row.score, row.id))[offset:end])

    def apply(self, id: str, *, keep: Side | None = None, retract: bool = False) -> Proposal:
        """Add the tunnel, merge the rooms, supersede the duplicate or settle the conflict, and return the proposal.

        Twice is the same as once. `keep` is the side that stays, and a conflict needs it. The other fact ends where the
        kept one begins. It is retracted instead, as never true, with `retract` or if it did not begin earlier.

        Raises `NotFoundError` if there is no such proposal or its evidence has changed. Raises `InputError` if it was
        dismissed, or asks for `keep` or `retract` where the usual choice would hide something that is still true.
        """
        if keep is not None:
            checks.choice(keep, "keep", get_args(Side))
        retract = checks.flag(retract, "retract")
        return decisions.apply(self._engine, self._tenant, checks.name(id, "id"), keep, retract=retract)

    def dismiss(self, id: str) -> Proposal:
        """Turn a proposal down, so that no run makes it again, and return it.

        Raises `NotFoundError` if there is no such proposal, and `InputError` if it was applied.
        """
        return decisions.dismiss(self._engine, self._tenant, checks.name(id, "id"))


def _or_after(seconds: object, stop: Callable[[], bool] | None) -> Callable[[], bool]:
    if isinstance(seconds, bool) or not isinstance(seconds, Real) or not 0 < float(seconds) < math.inf:
        raise InputError(f"max_seconds must be a number above 0, not {shown(seconds)}.")
    deadline = time.monotonic() + float(seconds)
    return lambda: time.monotonic() >= deadline or bool(stop and stop())
