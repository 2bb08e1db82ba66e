"""Importing this does once what each worker would do at its start: imports, patterns and the profile's classifier."""

import gc
import tempfile
from pathlib import Path

import duckdb
import hnswlib  # noqa: F401

import graphpalace.store.postgres.database  # noqa: F401
from benchmarks.faults import processes  # noqa: F401
from benchmarks.faults.journal import Journal
from benchmarks.faults.worker import CheapEmbedder, Failures, Worker
from graphpalace import Palace
from graphpalace.profile import fitting

# DuckDB 1 starts a thread on import, for a connection that no palace uses. A forked worker would abort at its exit.
duckdb.default_connection().close()
fitting._EVERY = 16  # an eighth of the usual examples, which are fitted in a moment

with tempfile.TemporaryDirectory() as folder:
    journal = Journal(Path(folder), "preload")
    with Palace(":memory:", embedder=CheapEmbedder(journal)) as palace:
        worker = Worker(palace, journal, Failures(journal), 0, 0, 0)
        for step in (worker.record, worker.talk, worker.context, worker.prepare, worker.export, worker.purge):
            step()
        worker.start_job()
        palace.jobs.wait()
gc.freeze()  # or each worker's first collection would copy all that it inherits
