import logging
import multiprocessing
import signal
import sys
from contextlib import suppress

import pytest

from benchmarks.faults import harness, model, processes, sites
from benchmarks.faults.ctrl_c import repeat_until_ctrl_c
from benchmarks.faults.journal import WHOLE_TENANT, Journal, Journals, Operation
from benchmarks.faults.model import Outage
from benchmarks.faults.worker import CheapEmbedder, Failures, Worker
from graphpalace import Palace, StorageError
from graphpalace.profile import fitting

NOTE, EDITED, MESSAGE, FEEDBACK = "ana shelf.1 first", "ana shelf.1 second", "ana chat.0 hello", "ana shelf.1+7 why"
LASTING = f"ana chat.2 {model.LASTING}"
TIMEOUT = "Let it finish or stop it, or raise storage.lock_timeout_seconds."


def write(verb, text, **outcome):
    return {"kind": verb, "changes": [(verb, model.key_of(text), text)], **outcome}


def read(*seen, covers=WHOLE_TENANT, **times):
    return {"kind": "read", "seen": list(seen), "covers": covers, **times}


def quote(*seen, **fields):
    return read(*seen, covers=None, quotes=True, **fields)


def in_order(steps):
    return [Operation(tenant="ana", started=n, **{"ended": n + 0.5, **step}) for n, step in enumerate(steps)]


def kinds(violations):
    return [violation.kind for violation in violations]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([write("put", NOTE), write("put", FEEDBACK), read(NOTE, FEEDBACK)], []),
        ([write("put", NOTE), read()], ["lost"]),
        ([write("put", NOTE), read(covers="shelf")], ["lost"]),
        ([write("put", NOTE), read(covers="chat")], []),
        ([write("put", NOTE), write("put", EDITED), read(NOTE)], ["lost"]),
        ([write("put", NOTE), write("put", FEEDBACK), read(NOTE)], ["lost"]),
        ([write("put", NOTE), write("delete", NOTE), read(NOTE, covers=None)], ["revived"]),
        ([write("put", NOTE), write("put", FEEDBACK), write("delete", NOTE), read(FEEDBACK)], ["revived"]),
        ([write("send", MESSAGE), write("delete", MESSAGE), write("send", MESSAGE), read(MESSAGE)], ["revived"]),
        ([write("put", NOTE), read(NOTE, "ben shelf.1 first")], ["leaked"]),
        ([write("send", MESSAGE), read(MESSAGE, MESSAGE)], ["doubled"]),
        ([write("put", NOTE), write("put", EDITED, ended=None), read(NOTE)], []),
        ([write("put", NOTE), write("put", EDITED, ended=None), read(EDITED)], []),
        ([write("put", NOTE), write("put", EDITED, error="full"), read()], ["lost"]),
        ([write("put", NOTE, ended=None), write("delete", NOTE), read(NOTE)], ["revived"]),
        ([write("put", NOTE, ended=9), read()], []),
        ([read(NOTE, ended=9), write("put", NOTE)], []),
        ([write("put", NOTE), quote(NOTE, NOTE)], []),
        ([write("put", NOTE), write("delete", NOTE), quote(NOTE)], ["revived"]),
        ([write("put", NOTE), write("put", EDITED), quote(NOTE, EDITED)], ["revived"]),
        ([quote("ben shelf.1 first")], ["leaked"]),
    ],
)
def test_the_model_catches_what_is_planted_and_allows_what_is_in_doubt(steps, expected):
    assert kinds(model.violations(in_order(steps))) == expected


@pytest.mark.parametrize(
    ("outage", "error", "expected"),
    [
        (Outage(0, 1), "full", []),
        (Outage(0, 1, stopped=8), TIMEOUT, []),
        (Outage(0, 1, stopped=7), "rolled back", []),
        (Outage(0, 1, stopped=8), "rolled back", ["refused"]),
        (Outage(1, 2, stopped=8), TIMEOUT, ["refused"]),
        (Outage(-2, -1, stopped=8), TIMEOUT, ["refused"]),
    ],
)
def test_a_stop_excuses_only_timeouts_in_others_and_only_while_it_lasts(outage, error, expected):
    assert kinds(model.refusals(in_order([write("put", NOTE, error=error, process=7)]), [outage])) == expected


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([quote(LASTING, kind="job"), quote(LASTING, kind="profile")], []),
        ([quote(LASTING, kind="job", ended=None), quote(LASTING, kind="profile")], ["unfinished"]),
        ([quote(LASTING, kind="job"), quote(LASTING, kind="profile"), quote(kind="profile")], ["unfinished"]),
    ],
)
def test_a_job_that_was_cut_off_or_an_entry_that_went_counts_as_unfinished(steps, expected):
    assert kinds(model.unfinished(in_order([*steps, read(LASTING, kind="user's messages")]))) == expected


@pytest.fixture
def journal(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_EVERY", 16)
    monkeypatch.setattr("benchmarks.faults.journal._SECONDS_OF_WORK", 0)
    return Journal(tmp_path, "worker")


@pytest.fixture
def worker(tmp_path, journal):
    """One that has recorded a turn, and always reads the same chat."""
    logging.root.addHandler(failures := Failures(journal))
    with Palace(tmp_path / "palace", embedder=CheapEmbedder(journal), config={"embedding": {"wait_seconds": 60}}) as it:
        worker = Worker(it.for_tenant("ana"), journal, failures, 0, 0, 0)
        worker.record()
        yield worker
    logging.root.removeHandler(failures)


@pytest.mark.parametrize("reader", ["context", "prepare", "given", "profile"])
def test_each_reader_of_derived_text_catches_a_deletion_that_did_not_reach_it(worker, tmp_path, monkeypatch, reader):
    worker.context()
    ((key, id),) = worker.profile()
    monkeypatch.setattr(Palace, "delete", lambda *_: None)
    worker._delete(key, id)
    getattr(worker, reader)()
    assert set(kinds(model.violations(Journals(tmp_path).operations))) == {"revived"}


@pytest.mark.parametrize(
    ("planted", "expected"),
    [
        (None, None),
        ("graphpalace.jobs.Jobs.start", "the job never had"),
        ("graphpalace.profile.finding._candidates", "the profile lacks"),
        ("benchmarks.faults.worker.Worker.search", "had no vectors"),
    ],
)
def test_the_audit_catches_a_job_that_is_not_taken_up(journal, tmp_path, monkeypatch, planted, expected):
    with monkeypatch.context() as patch, Palace(tmp_path / "palace", embedder=CheapEmbedder(journal)) as palace:
        patch.setattr("graphpalace.embedding.backfill.Backfill.request", lambda *_: None)
        Worker(palace.for_tenant("ana"), journal, Failures(journal), 0, 0, 0).record()
    if planted:
        monkeypatch.setattr(planted, lambda *_: [])
    processes.audit(str(tmp_path / "palace"), tmp_path)
    journals = Journals(tmp_path)
    found = [*journals.violations, *model.unfinished(journals.operations)]
    assert [expected in violation.detail for violation in found] == ([True] if planted else [])


def test_a_failure_that_a_session_only_logs_is_not_acknowledged_and_a_bug_is_a_violation(worker, tmp_path, monkeypatch):
    monkeypatch.setattr("graphpalace_plugins.hooks.capturing.Capturer.capture", lambda *_, **__: 1 / 0)
    with pytest.raises(StorageError):
        worker.record()
    journals = Journals(tmp_path)
    assert [each.acknowledged for each in journals.operations if each.kind == "record"] == [True, False]
    assert kinds(journals.violations) == ["crashed"]


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def swallowed():
    with suppress(KeyboardInterrupt):
        ctrl_c()


def disguised():
    try:
        ctrl_c()
    except KeyboardInterrupt as error:
        raise RuntimeError("Query interrupted") from error


class Finalised:
    def __del__(self):
        ctrl_c()


@pytest.mark.parametrize(
    ("step", "expected"),
    [(ctrl_c, "as KeyboardInterrupt"), (Finalised, "dropped"), (swallowed, "swallowed"), (disguised, "another error")],
)
def test_a_ctrl_c_is_followed_to_where_it_comes_out(journal, tmp_path, step, expected):
    repeat_until_ctrl_c(step, journal, ready=lambda: None)
    journals = Journals(tmp_path)
    (outcome,) = [*journals.events, *(violation.detail for violation in journals.violations)]
    assert expected in outcome
    assert bool(journals.violations) == (step in (swallowed, disguised))


@pytest.mark.parametrize(
    ("target", "arguments", "seconds", "expected"),
    [(sys.exit, [0], 60, []), (sys.exit, [3], 60, ["crashed"]), (signal.pause, [], 0, ["hung"])],
)
def test_a_process_must_exit_cleanly_and_by_itself(target, arguments, seconds, expected):
    process = multiprocessing.get_context("spawn").Process(target=target, args=arguments)
    process.start()
    assert kinds(harness.exits(process, seconds)) == expected
    assert not process.is_alive()


def test_an_acknowledgement_that_a_kill_tore_does_not_count(tmp_path):
    journal = Journal(tmp_path, "worker")
    for kind in ("add", "delete"):
        with journal.recording(Operation(kind)):
            pass
    file = tmp_path / "worker.jsonl"
    file.write_text(file.read_text()[:-5])
    assert [(each.kind, each.acknowledged) for each in Journals(tmp_path).operations] == [
        ("add", True),
        ("delete", False),
    ]


def test_a_folder_on_an_ordinary_disk_is_never_filled(tmp_path):
    with pytest.raises(ValueError, match="not a small disk"):
        sites.fill(tmp_path, seconds=0)


def survives_a_few_kills(store):
    report = harness.run(store, harness.Plan(kills=8, ctrl_c=2, stops=1, lock_timeout=60, stop_seconds=(0, 0.1)))
    assert report.violations == []
    assert [report.counts[fault] for fault in ("kills", "Ctrl-C", "stops")] == [8, 2, 1]
    assert report.counts["texts read and checked"]
    return report


@pytest.mark.duckdb
def test_a_file_survives_a_few_kills():
    assert survives_a_few_kills("duckdb").counts["stamps damaged"]


def test_postgres_survives_a_few_kills_and_a_restart(postgres_programs):
    assert survives_a_few_kills("postgres").counts["server restarts"] == 1
