import pytest

from benchmarks.faults import harness, model, sites
from benchmarks.faults.journal import WHOLE_TENANT, Journal, Operation, operations_in

NOTE, EDITED, MESSAGE, FEEDBACK = "ana shelf.1 first", "ana shelf.1 second", "ana chat.0 hello", "ana shelf.1+7 why"


def write(verb, text, **outcome):
    return {"kind": verb, "changes": [(verb, model.key_of(text), text)], **outcome}


def read(*seen, covers=WHOLE_TENANT, **times):
    return {"kind": "read", "seen": list(seen), "covers": covers, **times}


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
    ],
)
def test_the_model_catches_what_is_planted_and_allows_what_is_in_doubt(steps, expected):
    operations = [Operation(tenant="ana", started=n, **{"ended": n + 0.5, **step}) for n, step in enumerate(steps)]
    assert [violation.kind for violation in model.violations(operations)] == expected


def test_an_acknowledgement_that_a_kill_tore_does_not_count(tmp_path):
    for kind in ("add", "delete"):
        with Journal(tmp_path, "worker").recording(Operation(kind)):
            pass
    file = tmp_path / "worker.jsonl"
    file.write_text(file.read_text()[:-5])
    assert [(each.kind, each.acknowledged) for each in operations_in(tmp_path)] == [("add", True), ("delete", False)]


def test_a_folder_on_an_ordinary_disk_is_never_filled(tmp_path):
    with pytest.raises(ValueError, match="not a small disk"):
        sites.fill(tmp_path, seconds=0)


def survives_a_few_kills(store):
    report = harness.run(store, kills=12, seed=0, full_disk=False)
    assert report.violations == []
    assert report.counts["kills"] == 12 and report.counts["texts read and checked"]
    return report


@pytest.mark.duckdb
def test_a_file_survives_a_few_kills():
    assert survives_a_few_kills("duckdb").counts["stamps damaged"]


def test_postgres_survives_a_few_kills_and_a_restart(postgres_programs):
    assert survives_a_few_kills("postgres").counts["server restarts"] == 1
