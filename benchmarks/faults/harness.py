"""Run the workers, do them harm, and judge their journals."""

import itertools
import multiprocessing
import os
import random
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.faults import model, processes, sites
from benchmarks.faults.journal import Journals, Operation, Violation, mark_of_work
from benchmarks.faults.model import Outage
from benchmarks.faults.worker import WORKERS

_KILLS_PER_OUTAGE = 25
_SECONDS_TO_RECOVER = 1.0
_SECONDS_TO_EXIT = 30
_MOST_STEPS = 5
_TRIES_TO_STOP_A_HOLDER = 100
_LONGEST_WAIT = 120


class Plan(NamedTuple):
    kills: int
    ctrl_c: int
    stops: int
    seed: int = 0
    full_disk: bool = False
    lock_timeout: float = 3.0
    stop_seconds: tuple[float, float] = (3.5, 7.0)


@dataclass
class Report:
    counts: Counter[str] = field(default_factory=Counter)
    violations: list[Violation] = field(default_factory=list)


def run(store: str, plan: Plan) -> Report:
    chance = random.Random(plan.seed)
    with (
        tempfile.TemporaryDirectory(prefix="graphpalace-journals-") as journals,
        sites.disk(small=plan.full_disk) as folder,
        sites.site(store, folder, chance) as site,
    ):

        def fill_disk() -> str:
            sites.fill(folder, chance.uniform(0.3, 0.8))
            return "full disks"

        harness = Harness(site, Path(journals), plan, chance)
        harness.harm([*site.outages, fill_disk] if plan.full_disk else site.outages)
        return harness.judge()


class Harness:
    def __init__(self, site: sites.FileSite | sites.ServerSite, journals: Path, plan: Plan, chance: random.Random):
        self._site, self._plan, self._chance = site, plan, chance
        self._processes = multiprocessing.get_context("forkserver")
        self._processes.set_forkserver_preload(["benchmarks.faults.preload"])
        self._workers: dict[int, multiprocessing.Process] = {}
        self._lives = itertools.count()
        steps, ready = self._processes.RawArray("q", WORKERS), self._processes.Semaphore(0)
        self._setting = processes.Setting(site.location, journals, plan.seed, plan.lock_timeout, steps, ready)
        self._endings: dict[int | None, str] = {}
        self._outages: list[Outage] = []
        self._report = Report()

    def harm(self, outages: list[Callable[[], str]]) -> None:
        """The last kills are of all the workers at once, so nobody closes the palace."""
        plan = self._plan
        faults = [self._kill] * (plan.kills - WORKERS) + [self._ctrl_c] * plan.ctrl_c + [self._stop] * plan.stops
        in_turn = zip(range(0, plan.kills, _KILLS_PER_OUTAGE), itertools.cycle(outages))
        faults += [partial(self._suffer, outage) for _, outage in in_turn]
        self._chance.shuffle(faults)
        try:
            for fault in faults:
                self._start_the_missing()
                if self._site.faults and (done := self._chance.choice(self._site.faults)()):
                    self._report.counts[done] += 1
                self._pause()
                fault()
            self._start_the_missing()
            self._pause()
        finally:
            while self._workers:
                self._kill()

    def judge(self) -> Report:
        report, folder = self._report, self._setting.journals
        auditor = self._processes.Process(target=processes.audit, args=(self._site.location, folder), daemon=True)
        auditor.start()
        report.violations += exits(auditor, _LONGEST_WAIT)
        journals = Journals(folder)
        operations = journals.operations
        report.violations += [*journals.violations, *model.violations(operations), *model.unfinished(operations)]
        report.violations += model.refusals(operations, self._outages)
        report.counts += journals.events + Counter(map(self._outcome, operations))
        for read in (each for each in operations if each.acknowledged):
            report.counts[f"{'quotations' if read.quotes else 'texts'} read and checked"] += len(read.seen)
        return report

    def _start_the_missing(self) -> None:
        for number in set(range(WORKERS)) - self._workers.keys():
            arguments = (self._setting, number, next(self._lives))
            process = self._processes.Process(target=processes.work, args=arguments, daemon=True)
            process.start()
            self._workers[number] = process
            if not self._setting.ready.acquire(timeout=_LONGEST_WAIT):
                raise TimeoutError("A worker did not start.")

    def _pause(self) -> None:
        """Let some work be done, however slow the machine, and then a moment more so as to land inside a call."""
        steps = self._setting.steps
        goal, deadline = sum(steps) + self._chance.randint(1, _MOST_STEPS), time.monotonic() + _LONGEST_WAIT
        while sum(steps) < goal:
            if time.monotonic() > deadline:
                raise TimeoutError(f"The workers have stalled for {_LONGEST_WAIT} s.")
            time.sleep(0.005)
        time.sleep(self._chance.uniform(0, 0.02))

    def _victim(self, aim: float = 0.5) -> int:
        """A signal does little to a worker that only waits for a lock, so that share is aimed at one that has it."""
        # The last is mostly spared, so that its caches grow old and have to follow the others' writes.
        numbers = sorted(self._workers)[: WORKERS - (self._chance.random() < 0.9)]
        number, is_aimed = self._chance.choice(numbers), self._chance.random() < aim
        holders = self._site.holders() if is_aimed else ()
        return next((each for each in numbers if self._workers[each].pid in holders), number)

    def _kill(self) -> None:
        marks = {number: mark_of_work(self._setting.journals, each.pid) for number, each in self._workers.items()}
        at_work = [number for number, mark in marks.items() if mark.exists()]
        process = self._workers.pop(self._chance.choice(at_work) if at_work else self._victim())
        self._report.counts["kills of a worker that had a lock"] += process.pid in self._site.holders()
        self._end(process, "kills")

    def _ctrl_c(self) -> None:
        process = self._workers[number := self._victim()]
        os.kill(process.pid, signal.SIGINT)
        self._report.violations += exits(process, _SECONDS_TO_EXIT)
        self._note_ending(self._workers.pop(number), "Ctrl-C")

    def _stop(self) -> None:
        start = time.monotonic()
        for tries_left in reversed(range(_TRIES_TO_STOP_A_HOLDER)):
            process = self._workers[number := self._victim(aim=1)]
            os.kill(process.pid, signal.SIGSTOP)
            time.sleep(0.01)  # it may just have sent its commit
            if (has_a_lock := process.pid in self._site.holders()) or not tries_left:
                break
            os.kill(process.pid, signal.SIGCONT)
            time.sleep(0.01)
        self._report.counts.update({"stops": 1, "stops of a worker that had a lock": int(has_a_lock)})
        time.sleep(self._chance.uniform(*self._plan.stop_seconds))
        if self._chance.random() < 0.25:
            self._end(self._workers.pop(number), "stops that ended in a kill")
        else:
            os.kill(process.pid, signal.SIGCONT)
            self._pause()
        self._outages.append(Outage(start, time.monotonic() + _SECONDS_TO_RECOVER, stopped=process.pid))

    def _suffer(self, outage: Callable[[], str]) -> None:
        start = time.monotonic()
        self._report.counts[outage()] += 1
        self._site.recover()
        self._outages.append(Outage(start, time.monotonic() + _SECONDS_TO_RECOVER))

    def _end(self, process: multiprocessing.Process, fault: str) -> None:
        process.kill()
        process.join()
        if process.exitcode != -signal.SIGKILL:
            self._report.violations.append(Violation("crashed", f"a worker ended by itself, with {process.exitcode}"))
        self._note_ending(process, fault)

    def _note_ending(self, process: multiprocessing.Process, fault: str) -> None:
        self._endings[process.pid] = fault
        self._report.counts[fault] += 1

    def _outcome(self, operation: Operation) -> str:
        if operation.acknowledged:
            return f"acknowledged: {operation.kind}"
        what = "write" if operation.changes else "read"
        if operation.error is None:
            return f"{self._endings.get(operation.process, 'the audit ended')} during: {operation.kind}"
        if "No space left" in operation.error:
            return f"refused for a full disk: {what}"
        if any(outage.stopped == operation.process and outage.excuses(operation) for outage in self._outages):
            return f"failed in a stopped worker: {what}"
        return f"{'timed out' if model.timed_out(operation) else 'failed in an outage'}: {what}"


def exits(process: multiprocessing.Process, seconds: float) -> list[Violation]:
    """It must exit cleanly and by itself. If it does not, it is ended."""
    process.join(seconds)
    if process.exitcode is not None:
        return [Violation("crashed", f"a process ended with {process.exitcode}")] if process.exitcode else []
    process.terminate()
    process.join()
    return [Violation("hung", f"a process had not exited after {seconds} s")]
