"""The thin hook and its resident, as real processes."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from graphpalace import Palace
from graphpalace_plugins.agents import address
from graphpalace_plugins.agents.address import Address
from graphpalace_plugins.cli.resident import stop_resident
from tests.agents.playing import Claude, stored

pytestmark = pytest.mark.skipif(not address.SUPPORTED, reason="There is no resident on Windows")

DECISION = "We decided to store the invoices in CockroachDB."
QUESTION = "Where did we decide to store the invoices?"


@pytest.fixture(autouse=True)
def _resident(monkeypatch, installed):
    monkeypatch.setenv("GRAPHPALACE_RESIDENT_SECONDS", "120")
    yield
    stop_resident(None)
    assert resident() is None


def resident():
    return Address(None).holder()


def run(event, *options):
    words = ["graphpalace", "hook", "--timeout-seconds", "120", *options]
    done = subprocess.run(words, input=event, capture_output=True, text=True, check=True)
    return json.loads(done.stdout or "{}")


def send(event, *options):
    output = run(event, *options)
    assert "systemMessage" not in output
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def claude(tmp_path):
    return lambda session="s1": Claude(tmp_path / "shop", session, send)


def test_one_resident_serves_every_session_and_can_be_seen_and_stopped(claude, cli):
    assert cli("resident", "status", "--json") == {"state": "stopped"}
    claude().turn(DECISION, "Noted.")
    assert "CockroachDB" in claude("s2").prompt(QUESTION)
    status = cli("resident", "status", "--json")
    assert (status["state"], status["process"], status["events"]) == ("running", resident(), 3)
    assert Path(Address(None).socket).parent.stat().st_mode & 0o077 == 0
    assert "Stopped" in cli("resident", "stop") and "No resident" in cli("resident", "stop")


def test_a_warm_hook_imports_only_the_standard_library(claude):
    claude().prompt(DECISION)
    program = """
import sys
before = set(sys.modules)
from graphpalace_plugins.agents.client import relay
assert relay(["hook"]) is None
print(sorted({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names), file=sys.stderr)
"""
    event = claude("s2").event("UserPromptSubmit", prompt=QUESTION)
    done = subprocess.run([sys.executable, "-c", program], input=event, capture_output=True, text=True, check=True)
    assert "CockroachDB" in done.stdout and done.stderr.strip() == "['graphpalace_plugins']"


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP, "no socket", "other settings", "other zone"])
def test_a_killed_stuck_unreachable_or_stale_resident_is_replaced_and_loses_nothing(
    fault, claude, tmp_path, monkeypatch
):
    (config := tmp_path / "settings.toml").touch()
    monkeypatch.setenv("GRAPHPALACE_CONFIG", str(config))
    (agent := claude()).turn(DECISION, "Noted.")
    first = resident()
    if fault == "no socket":
        Path(Address(None).socket).unlink()
    elif fault == "other settings":
        config.write_text("[context]\nmax_tokens = 1500")
    elif fault == "other zone":
        monkeypatch.setenv("TZ", "Pacific/Chatham")
    else:
        os.kill(first, fault)
    agent.turn("And the receipts?", "In S3.")
    assert resident() not in (first, None) and stored() == agent.spoken


def test_an_event_outlives_a_resident_that_is_killed_while_it_has_it(claude):
    agent = claude()
    with ThreadPoolExecutor() as pool:
        prompting = pool.submit(agent.prompt, DECISION)
        wait_until(resident)
        time.sleep(0.2)  # it is still loading
        os.kill(resident(), signal.SIGKILL)
        prompting.result()
    assert stored() == [("user", DECISION)]


def test_an_event_that_hangs_does_not_hold_up_its_session(claude, tmp_path):
    (agent := claude()).turn(DECISION, "Noted.")
    os.mkfifo(hangs := tmp_path / "hangs.jsonl")
    assert "Gave up" in str(run(agent.event("SessionEnd", transcript_path=str(hangs)), "--timeout-seconds", "1"))
    agent.turn("And the receipts?", "In S3.")
    assert stored() == agent.spoken
    os.kill(resident(), signal.SIGKILL)


def test_hooks_that_start_together_share_one_resident(claude, cli):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda number: claude(f"s{number}").prompt(f"Ticket {number} is mine"), range(4)))
    assert cli("resident", "status", "--json")["events"] == 4
    assert [stored(f"claude-code:s{n}") for n in range(4)] == [[("user", f"Ticket {n} is mine")] for n in range(4)]


def test_erasure_reaches_the_resident(claude):
    claude().turn(DECISION, "Noted.")
    assert "CockroachDB" in claude("s2").prompt(QUESTION)
    with Palace() as palace:
        palace.delete_many([drawer.id for drawer in palace.list(conversation="claude-code:s1")])
        assert "CockroachDB" not in claude("s3").prompt(QUESTION)
        first = resident()
        palace.purge()
    wait_until(lambda: resident() != first)


def test_it_carries_on_the_background_jobs(claude):
    paste = " ".join(f"Line {number} of the log says that worker {number * 7} has started." for number in range(300))
    claude().prompt(paste)

    with Palace() as palace:  # which only counts, and so starts no job
        wait_until(lambda: palace.status().awaiting_vectors == 0)


def test_it_leaves_when_idle_and_can_be_turned_off(claude):
    send(claude().event("UserPromptSubmit", prompt=DECISION), "--resident-seconds", "1")
    wait_until(lambda: resident() is None)
    assert "CockroachDB" in send(claude("s2").event("UserPromptSubmit", prompt=QUESTION), "--resident-seconds", "0")
    assert resident() is None


def test_a_broken_palace_warns_the_user_and_leaves_no_resident(claude):
    (path := Path(os.environ["GRAPHPALACE_PATH"])).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"damage" * 5000)
    assert "not a palace" in run(claude().event("UserPromptSubmit", prompt=DECISION))["systemMessage"]
    wait_until(lambda: resident() is None)


def test_a_missing_model_warns_the_user_and_recall_goes_by_words(claude, tmp_path, monkeypatch):
    (config := tmp_path / "settings.toml").write_text(f"[embedding]\nmodel = 'onnx:{tmp_path / 'gone'}'")
    monkeypatch.setenv("GRAPHPALACE_CONFIG", str(config))
    assert "is missing" in run(claude().event("SessionStart", source="startup"))["systemMessage"]
    run(claude().event("UserPromptSubmit", prompt=DECISION))
    assert "CockroachDB" in str(run(claude("s2").event("UserPromptSubmit", prompt=QUESTION)))


def test_the_hook_and_the_core_agree_on_the_default_palace(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.delenv("GRAPHPALACE_PATH")
        patch.setenv("HOME", str(tmp_path))
        for data in ("", str(tmp_path / "data")):
            patch.setenv("XDG_DATA_HOME", data)
            Palace().close()
            assert Path(Address(None).file).is_file()
