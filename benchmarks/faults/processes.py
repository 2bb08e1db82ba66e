"""What the harness's processes run: workers, and an auditor at the end."""

import ctypes
import faulthandler
import logging
import signal
import time
from collections.abc import MutableSequence
from contextlib import suppress
from multiprocessing.synchronize import Semaphore
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.faults.ctrl_c import repeat_until_ctrl_c
from benchmarks.faults.journal import Journal, Operation, Violation
from benchmarks.faults.worker import TENANTS, CheapEmbedder, Failures, Worker
from graphpalace import Palace, StorageError
from graphpalace.index import nearest
from graphpalace.index.hnsw import Hnsw
from graphpalace.store.postgres import locks


class Setting(NamedTuple):
    location: str
    journals: Path
    seed: int
    lock_timeout: float
    steps: MutableSequence[int]
    """Each worker's count, by which the harness paces its faults."""
    ready: Semaphore


def work(setting: Setting, number: int, life: int) -> None:
    faulthandler.register(signal.SIGTERM, chain=True)  # one that will not exit shows why
    journal = Journal(setting.journals, f"{number}-{life}")
    logging.root.addHandler(failures := Failures(journal))
    _use_graphs_early(journal)
    patch.object(locks, "_SECONDS_UNTIL_STOPPED", 1.5 * setting.lock_timeout).start()
    # One worker has no cache, which on PostgreSQL has it search in the database.
    config = {"storage": {"cache_megabytes": 1024 if number else 0, "lock_timeout_seconds": setting.lock_timeout}}
    config["context"] = {"turn_seconds": 600}  # or a turn after a stop could be refused outside any outage
    palace = worker = None

    def step() -> None:
        nonlocal palace, worker
        with suppress(StorageError):
            if worker is None:
                with journal.recording(Operation("open")):
                    palace = Palace(setting.location, embedder=CheapEmbedder(journal), config=config)
                worker = Worker(palace, journal, failures, setting.seed, number, life)
            worker.step()
            setting.steps[number] += 1
            return
        time.sleep(0.02)

    repeat_until_ctrl_c(step, journal, setting.ready.release)
    if palace:
        palace.close()
    ctypes.pythonapi.Py_Exit(0)  # as a program does, where multiprocessing would skip Python's shutdown


def audit(location: str, journals: Path) -> None:
    """Take up the jobs as any new process would, and read everything."""
    journal = Journal(journals, "audit")
    with Palace(location, embedder=CheapEmbedder(journal), config={"embedding": {"wait_seconds": 60}}) as palace:
        for tenant in map(palace.for_tenant, TENANTS):
            worker = Worker(tenant, journal, Failures(journal), 0, 0, 0)
            for step in (worker.search, worker.start_job, tenant.jobs.wait, worker.profile, worker.export):
                step()
            with journal.recording(Operation("user's messages", tenant.tenant)) as read:
                read.seen = [drawer.content for drawer in tenant.list(limit=None) if drawer.role == "user"]
        checkup = palace.archive.check()  # a drawer with no vectors is one of its problems
    if checkup.problems or checkup.tenants > len(TENANTS):
        journal.report(Violation("unsound", str(checkup)))


def _use_graphs_early(journal: Journal) -> None:
    """Have a tenant of a hundred drawers save and load an hnsw graph, as one of 32,768 does."""
    load = Hnsw.load

    def counted_load(stem: Path) -> Hnsw | None:
        graph = load(stem)
        if any(stem.parent.glob(f"{stem.name}.*")):
            journal.count("damaged graphs refused" if graph is None else "saved graphs loaded")
        return graph

    patch.multiple(nearest, LARGEST_EXACT_SEARCH=32, _SMALLEST_GRAPH=64, _LONGEST_TAIL=8).start()
    patch.object(Hnsw, "load", counted_load).start()
