"""Run the workers, do them harm, and judge their journals."""

import itertools
import multiprocessing
import random
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.faults import model, sites, worker
from benchmarks.faults.journal import Operation, events_in, operations_in
from benchmarks.faults.model import Violation

_KILLS_PER_OUTAGE = 8
_SECONDS_TO_RECOVER = 1.0
_MOST_STEPS = 20
_LONGEST_WAIT = 120
# Workers are forked from a process that has imported these and has no threads, so that they start at once.
_PRELOADED = ["benchmarks.faults.worker", "hnswlib", "graphpalace.archive.archive", "graphpalace.purge"]
_PRELOADED += ["graphpalace.store.duck", "graphpalace.store.postgres.database"]


@dataclass
class Report:
    counts: Counter[str] = field(default_factory=Counter)
    violations: list[Violation] = field(default_factory=list)


def run(store: str, *, kills: int, seed: int, full_disk: bool) -> Report:
    chance = random.Random(seed)
    with (
        tempfile.TemporaryDirectory(prefix="graphpalace-journals-") as journals,
        sites.disk(small=full_disk) as folder,
        sites.site(store, folder, chance) as site,
    ):

        def fill_disk() -> str:
            sites.fill(folder, chance.uniform(0.5, 1.5))
            return "full disks"

        harness = Harness(site, Path(journals), seed, chance)
        harness.harm(kills, [*site.outages, fill_disk] if full_disk else site.outages)
        return harness.judge()


class Harness:
    def __init__(self, site: sites.FileSite | sites.ServerSite, journals: Path, seed: int, chance: random.Random):
        self._site, self._journals, self._seed, self._chance = site, journals, seed, chance
        self._processes = multiprocessing.get_context("forkserver")
        self._processes.set_forkserver_preload(_PRELOADED)
        self._workers: dict[int, multiprocessing.Process] = {}
        self._steps = self._processes.RawArray("q", worker.WORKERS)
        self._outages: list[tuple[float, float]] = []
        self._report = Report()

    def harm(self, kills: int, outages: list[Callable[[], str]]) -> None:
        """The last kills are of all the workers at once, so nobody closes the palace."""
        in_turn = itertools.cycle(outages)
        try:
            for number in range(worker.WORKERS):
                self._start(number, 0)
            for life in range(1, kills - worker.WORKERS + 1):
                self._pause()
                if outages and life % _KILLS_PER_OUTAGE == 0:
                    self._suffer(next(in_turn))
                if self._site.faults and (done := self._chance.choice(self._site.faults)()):
                    self._report.counts[done] += 1
                self._pause()
                self._kill(number := self._victim())
                self._start(number, life)
            self._pause()
        finally:
            for number in list(self._workers):
                self._kill(number)

    def judge(self) -> Report:
        auditor = self._processes.Process(target=worker.audit, args=(self._site.location, self._journals), daemon=True)
        auditor.start()
        auditor.join(_LONGEST_WAIT)
        report = self._report
        if auditor.exitcode != 0:
            auditor.kill()
            report.violations.append(Violation("unsound", "the last check failed, as printed above"))
        operations = operations_in(self._journals)
        report.violations += model.violations(operations)
        report.counts += events_in(self._journals) + Counter(map(_outcome, operations))
        report.counts["texts read and checked"] = sum(len(operation.seen) for operation in operations)
        for failed in (operation for operation in operations if operation.error):
            if not any(start < failed.ended and failed.started < end for start, end in self._outages):
                report.violations.append(Violation("refused", f"{failed.kind} failed in no outage: {failed.error}"))
        return report

    def _pause(self) -> None:
        """Let some work be done, however slow the machine, and then a moment more so as to land inside a call."""
        goal, deadline = sum(self._steps) + self._chance.randint(1, _MOST_STEPS), time.monotonic() + _LONGEST_WAIT
        while sum(self._steps) < goal:
            if time.monotonic() > deadline:
                raise TimeoutError(f"The workers have stalled for {_LONGEST_WAIT} s.")
            time.sleep(0.005)
        time.sleep(self._chance.uniform(0, 0.02))

    def _suffer(self, outage: Callable[[], str]) -> None:
        start = time.monotonic()
        self._report.counts[outage()] += 1
        self._site.recover()
        self._outages.append((start, time.monotonic() + _SECONDS_TO_RECOVER))

    def _victim(self) -> int:
        number, aimed = self._chance.randrange(worker.WORKERS), self._chance.random() < 0.5
        writer = self._site.writer() if aimed else None
        return next((each for each, process in self._workers.items() if process.pid == writer), number)

    def _start(self, number: int, life: int) -> None:
        arguments = (self._site.location, self._journals, self._seed, number, life, self._steps)
        process = self._processes.Process(target=worker.work, args=arguments, daemon=True)
        process.start()
        self._workers[number] = process

    def _kill(self, number: int) -> None:
        process = self._workers.pop(number)
        if process.pid == self._site.writer():
            self._report.counts["kills of the worker that had the file"] += 1
        process.kill()
        process.join()
        if process.exitcode == -signal.SIGKILL:
            self._report.counts["kills"] += 1
        else:
            self._report.violations.append(Violation("crashed", f"a worker ended by itself, with {process.exitcode}"))


def _outcome(operation: Operation) -> str:
    if operation.acknowledged:
        return f"acknowledged: {operation.kind}"
    what = "write" if operation.changes else operation.kind if operation.kind in ("open", "purge") else "read"
    if operation.error is None:
        return f"kills during: {what}"
    return f"{'refused for a full disk' if 'No space left' in operation.error else 'failed in an outage'}: {what}"
