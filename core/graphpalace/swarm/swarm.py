"""`palace.swarm`: let agents look for what needs tidying, and decide on what they propose."""

from collections.abc import Callable
from typing import get_args

from graphpalace import checks
from graphpalace.engine import Engine
from graphpalace.store.proposals import Kind, Side, Status
from graphpalace.swarm import decisions, dreaming
from graphpalace.swarm.dreaming import Dream, Strategy
from graphpalace.swarm.inference import Annealing
from graphpalace.swarm.render import Proposal, rendered
from graphpalace.swarm.view import ProposalView, facts_by_id


class Swarm:
    def __init__(self, engine: Engine, tenant: str) -> None:
        self._engine, self._tenant = engine, tenant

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
        """Inspect the palace within a budget of comparisons, and record new proposals. It changes no memory.

        It ends early after `max_seconds`, or when `stop` returns True, and keeps what it has found.
        `progress` is called with the work done and the budget.
        """
        return dreaming.dream(
            self._engine,
            self._tenant,
            budget=budget,
            seed=seed,
            agents=agents,
            strategy=strategy,
            annealing=annealing,
            max_cycles=max_cycles,
            max_seconds=max_seconds,
            stop=stop,
            progress=progress,
        )

    def proposals(
        self, *, kind: Kind | None = None, status: Status | None = "pending", limit: int | None = None, offset: int = 0
    ) -> list[Proposal]:
        """The proposals, surest first. `status=None` gives all. One whose evidence has changed is not pending."""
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
        """Add the tunnel, merge the rooms, supersede the duplicate or settle the conflict. Twice is the same as once.

        `keep` is the side that stays, and a conflict needs it. The other fact ends where the kept one begins.
        It is retracted instead, as never true, with `retract` or if it did not begin earlier.
        Where the usual choice would hide something that is still true, it asks for `keep` or `retract`.
        """
        if keep is not None:
            checks.choice(keep, "keep", get_args(Side))
        retract = checks.flag(retract, "retract")
        return decisions.apply(self._engine, self._tenant, checks.name(id, "id"), keep, retract=retract)

    def dismiss(self, id: str) -> Proposal:
        """Turn a proposal down, so that no run makes it again."""
        return decisions.dismiss(self._engine, self._tenant, checks.name(id, "id"))
