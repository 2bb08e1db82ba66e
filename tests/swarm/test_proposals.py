"""What happens to findings. They are given here, so that these tests do not depend on how the agents look."""

import io
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from graphpalace import InputError, Message, NotFoundError, Palace, StorageError
from graphpalace.rooms.structure import Structure
from graphpalace.swarm.proposals import Finding, known, record
from tests.archive.test_export import exported
from tests.fixtures.proposing import propose
from tests.support import REPOSITORY, WordEmbedder, stored_bytes

pytestmark = pytest.mark.contract

DB, DATABASE, JOBS = ("shop", "db"), ("shop", "database"), ("home", "jobs")
TUNNEL = Finding("tunnel", DB, JOBS, 0.6, ("vacuum", "boiler"), {"content_similarity": 0.61234})
MERGE = Finding("merge", DB, DATABASE, 0.8, ("vacuum", "old"))
DUPLICATE = Finding("duplicate", "old", "new", 0.9)


def furnish(palace):
    palace.add("We chose Postgres", id="old", wing="shop", room="database", at="2025-01-01")
    palace.add("We chose  Postgres", id="new", wing="shop", room="database", at="2025-02-01")
    palace.add("Vacuum on Sundays", id="vacuum", wing="shop", room="db")
    palace.add("Fix the boiler", id="boiler", wing="home", room="jobs")
    palace.add("Ana lives in Oslo", id="oslo", wing="home", room="people")
    return [TUNNEL, MERGE, DUPLICATE, conflict(palace, {"source": "oslo"})]


def conflict(palace, oslo={}, rome={}, subject="Ana"):  # noqa: B006
    first = palace.facts.add(subject, "lives_in", "Oslo", exclusive=True, **oslo)
    second = palace.facts.add(subject, "lives_in", "Rome", exclusive=True, **rome)
    return Finding("conflict", first.id, second.id, 1)


def side_with(proposal, word):
    return "first" if word in proposal.first.label else "second"


@pytest.fixture
def findings(palace):
    return furnish(palace)


@pytest.fixture
def ids(palace, findings):
    return {proposal.kind: proposal.id for proposal in propose(palace, *findings)}


def listed(palace, **options):
    return [proposal.kind for proposal in palace.swarm.proposals(**options)]


def is_new(palace, finding):
    unknown = finding.key not in known(palace._engine, palace.tenant)
    recorded = bool(record(palace._engine, palace.tenant, [finding]))
    assert unknown or not recorded
    return recorded


def test_a_pair_is_recorded_once_in_either_order(palace, findings):
    mirrored = [Finding(each.kind, each.second, each.first, 0.1) for each in findings]
    assert record(palace._engine, palace.tenant, findings + mirrored) == findings
    assert not any(is_new(palace, each) for each in mirrored)
    assert known(palace._engine, palace.tenant) == {each.key for each in findings}
    assert listed(palace) == ["conflict", "duplicate", "merge", "tunnel"]
    assert listed(palace, limit=2, offset=1) == ["duplicate", "merge"] and listed(palace, kind="merge") == ["merge"]
    stranger = palace.for_tenant("ben")
    assert not listed(stranger)
    with pytest.raises(NotFoundError):
        stranger.swarm.dismiss(TUNNEL.key)


def test_the_reason_and_the_evidence_are_made_when_listed(palace, ids):
    conflict, duplicate, merge, tunnel = palace.swarm.proposals()
    assert tunnel.reason.endswith("content similarity 0.612.")
    assert [drawer.content for drawer in tunnel.first.evidence] == ["Fix the boiler"]
    assert (merge.first.label, duplicate.first.id) == ("shop/database", "new")
    assert getattr(conflict, side_with(conflict, "Oslo")).evidence == (palace.get("oslo"),)
    rows = [line for line in exported(palace).splitlines() if b'"proposal"' in line]
    assert len(rows) == 4 and not any(word in row for row in rows for word in (b"Postgres", b"Oslo", b"Sundays"))


def test_a_finding_on_a_drawer_that_changed_during_the_run_is_left_out(palace, findings):
    with palace._engine.store.read(palace.tenant) as reader:
        seen = reader.version().seq
    palace.update("new", content="We dropped Postgres")
    palace.delete("boiler")
    assert record(palace._engine, palace.tenant, findings, seen=seen) == [MERGE, findings[3]]


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("duplicate", lambda palace: palace.update("new", content="We dropped Postgres")),
        ("duplicate", lambda palace: palace.update("new", superseded_by="boiler")),
        ("duplicate", lambda palace: palace.update("new", expires_at="2025-01-01")),
        ("duplicate", lambda palace: palace.delete("new")),
        ("tunnel", lambda palace: palace.tunnels.add(*JOBS, *DB)),
        ("tunnel", lambda palace: palace.update("boiler", room="people")),
        ("merge", lambda palace: palace.structure.merge_rooms(*DATABASE, *DB)),
        ("conflict", lambda palace: palace.facts.end("Ana", "lives_in", "Rome")),
        ("conflict", lambda palace: palace.facts.retract("Ana", "lives_in", "Rome")),
        ("conflict", lambda palace: palace.delete("oslo")),
    ],
)
def test_changed_evidence_is_neither_listed_nor_applied(palace, ids, kind, change):
    change(palace)
    before = exported(palace)
    assert sorted(listed(palace)) == sorted(ids.keys() - {kind})
    with pytest.raises(NotFoundError):
        palace.swarm.apply(ids[kind], keep=None if kind == "tunnel" else "first")
    assert exported(palace) == before


def test_a_pair_that_is_found_anew_keeps_its_id_and_its_sides(palace, ids):
    palace.update("old", content="We chose Postgres!", pinned=True)
    assert is_new(palace, DUPLICATE)
    (again,) = palace.swarm.proposals(kind="duplicate")
    assert (again.id, again.first.id) == (ids["duplicate"], "new")


def test_a_tunnel_is_added_and_stays_away_once_removed(palace, ids):
    assert palace.swarm.apply(ids["tunnel"]).status == "applied"
    assert [tunnel.reason for tunnel in palace.tunnels.list("shop", "home", room="db")] == ["user"]
    palace.tunnels.remove(*DB, *JOBS)
    palace.swarm.apply(ids["tunnel"])
    assert not palace.tunnels.list("shop", "home", room="db") and not is_new(palace, TUNNEL)


@pytest.mark.parametrize(("keep", "kept", "gone"), [(None, DATABASE, DB), ("second", DB, DATABASE)])
def test_an_undone_merge_is_not_proposed_again(palace, ids, keep, kept, gone):
    applied = palace.swarm.apply(ids["merge"], keep=keep)
    assert palace.taxonomy()["shop"] == {kept[1]: 3} and getattr(applied, applied.kept).room == kept[1]
    assert sorted(listed(palace)) == ["conflict", "duplicate", "tunnel"]
    palace.purge()
    palace.structure.undo_merge(*gone)
    assert palace.swarm.apply(ids["merge"]) == applied
    assert palace.taxonomy()["shop"] == {"db": 1, "database": 2} and not is_new(palace, MERGE)


@pytest.mark.parametrize(("keep", "successors"), [(None, ["new", None]), ("second", [None, "old"])])
def test_a_duplicate_is_superseded_and_not_deleted(palace, ids, keep, successors):
    palace.swarm.apply(ids["duplicate"], keep=keep)
    assert [drawer.superseded_by for drawer in palace.get_many(["old", "new"])] == successors


@pytest.mark.parametrize(
    ("id", "change", "why"),
    [
        ("old", {"pinned": True}, "is pinned"),
        ("old", {"wing": "blog"}, "is in another wing"),
        ("new", {"expires_at": "2999-01-01"}, "outlives the first"),
    ],
)
def test_a_duplicate_that_has_gained_a_reason_to_stay_needs_a_choice(palace, ids, id, change, why):
    palace.update(id, **change)
    before = exported(palace)
    with pytest.raises(InputError, match=f"second drawer {why}. Say which"):
        palace.swarm.apply(ids["duplicate"])
    assert exported(palace) == before
    palace.swarm.apply(ids["duplicate"], keep="first")
    assert palace.get("old").superseded_by == "new"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("No nuts or fish", "No nuts"),
        ("Take 5 mg", "Take .5 mg"),
        ("branch -d", "branch -D"),
        ("100 Mb", "100 MB"),
        ("every day", "every other day"),
        ("signed off", "almost signed off"),
    ],
)
def test_a_duplicate_whose_texts_differ_needs_a_choice(palace, old, new):
    palace.add(old, id="old", at="2025-01-01")
    palace.add(new, id="new", at="2025-02-01")
    (proposal,) = propose(palace, DUPLICATE)
    with pytest.raises(InputError, match="more than white space"):
        palace.swarm.apply(proposal.id)
    assert palace.swarm.apply(proposal.id, keep="second").kept == "second"


def test_a_fact_that_outlasts_the_kept_one_is_only_retracted_on_request(palace):
    since = {"valid_from": "2010-01-01"}
    (proposal,) = propose(palace, conflict(palace, since, since | {"valid_to": "2011-01-01"}))
    before = exported(palace)
    with pytest.raises(InputError, match="still holds after"):
        palace.swarm.apply(proposal.id, keep=side_with(proposal, "Rome"))
    assert exported(palace) == before
    palace.swarm.apply(proposal.id, keep=side_with(proposal, "Rome"), retract=True)
    assert [fact.object for fact in palace.facts.timeline()] == ["Rome"]


SAME_DAY = {"valid_from": "2024-01-01"}
UNTIL_2025 = {"valid_from": "2020-01-01", "valid_to": "2025-01-01"}


@pytest.mark.parametrize(
    ("oslo", "rome", "keep", "retract", "fate"),
    [
        ({}, {}, "Rome", False, "until 2025-06-15"),
        ({}, {}, "Oslo", True, "retracted"),
        (SAME_DAY, SAME_DAY, "Oslo", False, "retracted"),
        (UNTIL_2025, SAME_DAY, "Rome", False, "until 2024-01-01"),
        (UNTIL_2025, SAME_DAY, "Oslo", True, "retracted"),
    ],
)
def test_a_conflict_is_settled_for_the_fact_that_is_kept(palace, oslo, rome, keep, retract, fate):
    (proposal,) = propose(palace, conflict(palace, oslo, rome))
    assert palace.facts.contradictions()
    before = {fact.object: fact for fact in palace.facts.timeline()}
    palace.swarm.apply(proposal.id, keep=side_with(proposal, keep), retract=retract)
    after = {fact.object: fact for fact in palace.facts.timeline(retracted=True)}
    assert after.pop(keep) == before[keep] and fate in str(after.popitem()[1])
    assert not palace.facts.contradictions()


def test_a_wrong_choice_changes_nothing(palace, ids):
    swarm = palace.swarm
    swarm.apply(ids["duplicate"])
    assert swarm.dismiss(ids["merge"]) == swarm.dismiss(ids["merge"])
    before = exported(palace)
    for call, message in [
        (lambda: swarm.apply(ids["conflict"]), "which fact"),
        (lambda: swarm.apply(ids["conflict"], keep="both"), "first, second"),
        (lambda: swarm.apply(ids["tunnel"], keep="first"), "both rooms"),
        (lambda: swarm.apply(ids["tunnel"], retract=True), "for a conflict"),
        (lambda: swarm.apply(ids["duplicate"], keep="second"), "keeping the first"),
        (lambda: swarm.apply(ids["merge"]), "already dismissed"),
        (lambda: swarm.dismiss(ids["duplicate"]), "already applied"),
        (lambda: swarm.proposals(status="open"), "pending"),
        (lambda: swarm.dream(max_seconds=float("nan")), "above 0"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert exported(palace) == before


def test_a_failed_change_leaves_the_proposal_pending(palace, ids, monkeypatch):
    def fail(*_):
        raise StorageError("The disk is full.")

    before = palace.swarm.proposals()
    monkeypatch.setattr(Structure, "merge_rooms", fail)
    with pytest.raises(StorageError):
        palace.swarm.apply(ids["merge"])
    assert palace.swarm.proposals() == before


def test_a_decision_follows_its_rooms(palace, ids):
    palace.swarm.dismiss(ids["tunnel"])
    palace.add("Indexes are rebuilt", wing="shop", room="db")
    palace.delete("vacuum")
    palace.structure.rename_room(*JOBS, "chores")
    palace.structure.merge_rooms(*DB, *DATABASE)
    palace.purge()
    (dismissed,) = palace.swarm.proposals(status="dismissed")
    assert (dismissed.id, dismissed.first.room, dismissed.second.room) == (ids["tunnel"], "chores", "database")
    assert not is_new(palace, Finding("tunnel", DATABASE, ("home", "chores"), 1))
    palace.structure.undo_merge(*DB)
    assert not is_new(palace, Finding("tunnel", DB, ("home", "chores"), 1))
    assert is_new(palace, Finding("tunnel", DATABASE, ("home", "chores"), 1))


@pytest.mark.parametrize("mode", ["merge", "overlay"])
def test_in_a_restore_a_decision_wins_over_a_pending_proposal(palace, findings, ids, mode):
    copy = palace.for_tenant("copy")
    copy.archive.restore(io.BytesIO(exported(palace)))
    assert copy.swarm.proposals() == palace.swarm.proposals()
    copy.swarm.dismiss(ids["merge"])
    palace.swarm.dismiss(ids["duplicate"])
    copy.archive.restore(io.BytesIO(exported(palace)), mode=mode)
    assert listed(copy, status="dismissed") == ["duplicate", "merge"]
    assert not any(is_new(copy, each) for each in findings)


def test_a_restore_brings_back_no_proposal_on_a_deleted_message(palace):
    first, second = palace.add_messages([Message("user", "Ana is in Oslo")] * 2, conversation="chat")
    propose(palace, Finding("duplicate", first.id, second.id, 1), conflict(palace, {"source": first.id}))
    export = exported(palace)
    palace.delete(first.id)
    assert b'"proposal"' not in exported(palace)
    assert palace.archive.restore(io.BytesIO(export)).refused["proposal"] == 2


@pytest.mark.parametrize("renamed", [False, True])
def test_a_purge_leaves_nothing_of_a_deleted_text_and_keeps_the_decision(path, renamed):
    texts = ["Zqvornik zqvornik treatment starts, the zqvornik clinic said", "The treatment at the clinic is long"]
    with Palace(path, embedder=WordEmbedder()) as palace:
        furnish(palace)
        secret, reply = palace.add_messages(map(Message, ("user", "assistant"), texts), conversation="chat")
        edited = palace.add("A text that is replaced", id="edited")
        room = secret.wing, secret.room
        assert "zqvornik" in secret.room and reply.room == secret.room
        findings = [
            Finding("tunnel", room, JOBS, 1, (secret.id, "boiler")),
            Finding("duplicate", secret.id, "old", 1),
            Finding("duplicate", "edited", "new", 1),
            conflict(palace, {"source": secret.id}, subject="Ben"),
            Finding("merge", room, DB, 1, (secret.id,)),
            Finding("duplicate", "edited", "old", 1),
        ]
        propose(palace, *findings)
        for finding in findings[:4]:
            palace.swarm.dismiss(finding.key)
        checksum = str(zlib.crc32(edited.content.encode()))
        traces = ["zqvornik", secret.id, findings[3].first, findings[0].key, findings[1].key, checksum]

        def remains():
            data = stored_bytes(path).lower() + exported(palace)
            return [trace for trace in traces if trace.encode() in data]

        assert remains() == traces
        if renamed:
            palace.structure.rename_room(*room, "health")
        palace.update("edited", content="Another text")
        palace.delete(secret.id)
        palace.purge()
        assert remains() == []
        assert sorted(listed(palace, status=None)) == ["duplicate", "tunnel"]
        assert not is_new(palace, Finding("tunnel", (reply.wing, palace.get(reply.id).room), JOBS, 1))


def race(path, keep):
    """Record the findings and apply them, at the same time as a rival who wants the other side."""
    with Palace(path, embedder=WordEmbedder()) as palace:
        facts = [fact.id for fact in palace.facts.timeline(retracted=True)]
        findings = [TUNNEL, DUPLICATE, MERGE, Finding("conflict", *facts, 1)]
        print("ready", flush=True)
        input()
        print(len(record(palace._engine, palace.tenant, findings)))
        for finding in findings:
            with suppress(InputError):
                palace.swarm.apply(finding.key, keep=None if finding is TUNNEL else keep)


def test_of_two_processes_only_one_records_and_only_one_applies(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        furnish(palace)
    program = "import sys; from tests.swarm.test_proposals import race; race(*sys.argv[1:])"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": REPOSITORY}
    rivals = [subprocess.Popen([sys.executable, "-c", program, path, keep], **pipes) for keep in ("first", "second")]
    assert [rival.stdout.readline() for rival in rivals] == ["ready\n"] * 2
    with ThreadPoolExecutor() as pool:
        counts = list(pool.map(lambda rival: int(rival.communicate("\n", 120)[0]), rivals))
    assert sorted(counts) == [0, 4] and [rival.returncode for rival in rivals] == [0, 0]
    with Palace(path, embedder=WordEmbedder()) as palace:
        conflict, duplicate, merge, _ = palace.swarm.proposals(status="applied")
        assert [fact.id for fact in palace.facts.query()] == [getattr(conflict, conflict.kept).id]
        current = [drawer.id for drawer in palace.get_many(["old", "new"]) if not drawer.superseded_by]
        assert current == [getattr(duplicate, duplicate.kept).id]
        assert palace.taxonomy()["shop"] == {getattr(merge, merge.kept).room: 3}
