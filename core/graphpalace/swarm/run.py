"""What every strategy shares during a run: the meter, the prechecks, and the findings so far."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np

from graphpalace.arrays import Mask
from graphpalace.engine import Engine
from graphpalace.graph import tunnels
from graphpalace.model import Address
from graphpalace.store import links
from graphpalace.swarm import prechecks, proposals
from graphpalace.swarm.colony import FRONTIER, Cues, Outcome
from graphpalace.swarm.inspection import Inspection, greatest_cost, likely_cost
from graphpalace.swarm.inspection_log import InspectionLog
from graphpalace.swarm.proposals import Finding
from graphpalace.swarm.snapshot import Snapshot

Reason = Literal["complete", "converged", "budget", "max_cycles", "stopped"]

_LEAST_DEFAULT_BUDGET = 20_000_000
_FINDINGS_PER_WRITE = 500
_ROOM_IN_DRAWERS = 8
"""A batch can hide a fault of its room as well as of its drawers. That is worth up to this many drawers."""


class Halt(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class DreamRun:
    def __init__(
        self,
        engine: Engine,
        tenant: str,
        budget: int | None,
        stop: Callable[[], bool] | None,
        progress: Callable[[int, int], object] | None,
    ) -> None:
        self._engine, self._tenant, self._stop, self._progress = engine, tenant, stop, progress
        self.snapshot = Snapshot(engine, tenant)
        self.log = InspectionLog(engine, tenant, self.snapshot)
        self._costs = likely_cost(self.snapshot)
        self._ceilings = greatest_cost(self.snapshot) + FRONTIER  # an agent may pay that much to choose the batch
        self._opening_cost: int | None = None
        self.full_scan = int(self._costs.sum() + 2 * self.snapshot.sizes.sum())
        self.budget = max(self.full_scan // 5, _LEAST_DEFAULT_BUDGET) if budget is None else budget
        self._limited = True
        self.spent = self.proposed = self.known = 0
        self.inspected: list[int] = []
        self._standing = proposals.known(engine, tenant)
        self._seen: set[str] = set()
        self._unsaved: list[Finding] = []

    def lift_limit(self) -> None:
        """The budget becomes the estimate of a full scan, and grows if that proves too low."""
        self.budget, self._limited = self.full_scan, False

    def spend(self, comparisons: int) -> None:
        """Pay before the work, so that a run never goes over its budget."""
        if self._limited and self.spent + comparisons > self.budget:
            raise Halt("budget")
        self.spent += comparisons
        self.budget = max(self.budget, self.spent)

    def affordable(self) -> Mask:
        """The batches that are sure to fit in the rest of the budget. Half an inspection would be wasted."""
        return self._ceilings <= (self.budget - self.spent if self._limited else np.inf)

    def needed_budget(self, batches: Mask) -> int:
        """For the prechecks and the costliest of these batches. It is a guess if the checks were cut short."""
        checks = self._opening_cost
        if checks is None:
            checks = max(self.spent, 2 * int(self.snapshot.sizes.sum())) + len(batches)
        return checks + int(self._ceilings.max(where=batches, initial=0))

    def precheck(self, due: Mask) -> Cues:
        """Make the prechecks, and gather the cues."""

        def spend(comparisons: int) -> None:
            self._heed_stop()
            self.spend(comparisons)

        snapshot = self.snapshot
        for finding in prechecks.conflicts(self._engine, self._tenant, self.spend):
            self._note(finding)
        faulty = np.zeros(len(snapshot.batches))
        for check in (prechecks.same_names, prechecks.copies):
            for finding, batch in check(snapshot, self.spend):
                self._note(finding)
                faulty[batch] = 1
        snapshot.find_centres(spend)
        self._opening_cost = self.spent
        wing = np.unique([batch.address[0] for batch in snapshot.batches], return_inverse=True)[1]
        yield_per_cost = (snapshot.sizes + np.minimum(2 * (snapshot.sizes - 1), _ROOM_IN_DRAWERS)) / self._costs
        hints = np.bincount(wing, faulty) / np.bincount(wing)
        return Cues(wing, snapshot.centres, yield_per_cost / yield_per_cost.max(initial=1e-9), hints, due)

    def inspect(self, batch: int) -> Outcome:
        self._heed_stop()
        inspection = Inspection(self.snapshot, batch, self.spend)
        finds = sum(map(self._note, inspection.findings()))
        self.inspected.append(batch)
        if self._progress:
            self._progress(self.spent, self.budget)
        return Outcome(finds, inspection.met)

    def save(self) -> None:
        new = proposals.record(self._engine, self._tenant, self._unsaved, seen=self.snapshot.version.seq)
        self.proposed += len(new)
        self._unsaved = []

    def _heed_stop(self) -> None:
        if self._stop and self._stop():
            raise Halt("stopped")

    def _note(self, finding: Finding) -> bool:
        """Keep a finding, and say whether it is new."""
        key, ends = finding.key, frozenset(finding.ends)
        if key in self._seen:
            return False
        self._seen.add(key)
        if key in self._standing:
            self.known += 1
            return False
        if finding.kind in ("tunnel", "merge") and ends in self._parted:
            return False
        if finding.kind == "tunnel" and ends in self._linked:
            return False
        self._unsaved.append(finding)
        if len(self._unsaved) >= _FINDINGS_PER_WRITE:
            self.save()
        return True

    @cached_property
    def _parted(self) -> set[frozenset[Address]]:
        with self._engine.store.read(self._tenant) as reader:
            return {frozenset(each.ends) for each in links.overrides(reader) if not each.joined}

    @cached_property
    def _linked(self) -> set[frozenset[Address]]:
        """Only on need, since deriving the palace's tunnels loads the embedder if it is at hand."""
        return set(map(tunnels.ends_of, tunnels.links(self._engine, self._tenant)))
