import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner
from filelock import FileLock

from graphpalace import Palace
from graphpalace_plugins.agents.events import Event
from graphpalace_plugins.cli import main
from tests.agents.playing import Claude, run_hook, stored
from tests.support import bytes_on_disk


def test_one_session_is_remembered_in_the_next(tmp_path):
    Claude(tmp_path / "shop").turn("We chose Postgres, at postgres://app:Plum-Otter-77@db.invalid/shop", "Noted.")
    assert b"Plum-Otter" not in bytes_on_disk(tmp_path / "default")
    later, elsewhere = Claude(tmp_path / "shop", "s2"), Claude(tmp_path / "blog", "s3")
    assert "We chose Postgres" in run_hook(later.event("SessionStart", source="startup"))
    assert run_hook(elsewhere.event("SessionStart", source="startup")) == ""
    question = elsewhere.event("UserPromptSubmit", prompt="Which database did we choose?")
    assert run_hook(question, "--only-wing") == ""
    recalled = run_hook(question)
    assert "We chose Postgres" in recalled and "From earlier chats" not in recalled
    assert stored("claude-code:s3") == [("user", "Which database did we choose?")]


def test_the_wing_is_the_repository(tmp_path, monkeypatch):
    def git(folder, *words):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.invalid", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", "-C", tmp_path / folder, *identity, *words], check=True, capture_output=True)

    def wing(folder):
        return Event.parse(Claude(tmp_path / folder).event("Stop")).wing(os.environ.get("CLAUDE_PROJECT_DIR"))

    monkeypatch.setenv("HOME", str(tmp_path))
    git(".", "init")
    git(".", "init", "shop")
    git("shop", "commit", "--allow-empty", "-m", "Start")
    git("shop", "worktree", "add", "../feature")
    git(".", "clone", "--bare", "shop", "bare/shop.git")
    git("bare/shop.git", "worktree", "add", "../../fix")
    assert {wing(folder) for folder in ("shop", "shop/src/deep", "feature", "feature/src", "fix")} == {"shop"}
    assert (wing("notes"), wing(".")) == ("notes", "general")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path / "notes"))
    assert wing("notes/drafts") == "notes"
    git("shop", "init", "vendor/libfoo")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path / "shop"))
    assert wing("shop/vendor/libfoo") == "shop"


GOOD = '{"hook_event_name": "UserPromptSubmit", "session_id": "s1", "prompt": "The ferry is late"}'


@pytest.mark.parametrize(
    ("words", "event", "why"),
    [
        (["hook"], "", "not an event"),
        (["hook"], b"\xff\x00", "not UTF-8"),
        (["hook"], "[]", "hook_event_name"),
        (["hook"], '{"hook_event_name": "PreToolUse"}', "not served"),
        (["hook"], '{"hook_event_name": "Stop"}', "session_id"),
        (["hook"], GOOD.replace('"The ferry is late"', "3"), "prompt"),
        (["hook", "--wnig", "x"], GOOD, "--wnig"),
        (["hook", "--timeout-seconds", "soon"], GOOD, "soon"),
        (["--palce", "x", "hook"], GOOD, "--palce"),
        (["--palace", "hook"], GOOD, "Missing command"),
        (["--palace", "my", "notes.duckdb", "hook"], GOOD, "notes.duckdb"),
        (["--tenant", "", "hook"], GOOD, "tenant"),
        (["--config", __file__, "hook"], GOOD, "TOML"),
        (["--palace", "damaged.duckdb", "hook"], GOOD, "not a palace"),
    ],
)
def test_a_failure_is_told_and_blocks_nothing(words, event, why, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "damaged.duckdb").write_bytes(b"damage" * 5000)
    result = CliRunner().invoke(main, words, input=event)
    assert result.exit_code == 0
    assert result.stderr.startswith("graphpalace hook: ") and why in result.stderr
    if event == GOOD:
        assert list(shown := json.loads(result.stdout)) == ["systemMessage"] and why in shown["systemMessage"]
    else:
        assert result.stdout == ""


def test_other_commands_still_fail_when_a_word_is_hook(cli):
    cli("--tenant", "hook", "--typo", "search", "hook", code=2)
    cli("search", "hook", "--typo", code=2)


def test_a_missing_model_loses_nothing(tmp_path, caplog):
    (config := tmp_path / "settings.toml").write_text(f"[embedding]\nmodel = 'onnx:{tmp_path / 'gone'}'")
    assert CliRunner().invoke(main, ["--config", str(config), "hook"], input=GOOD).exit_code == 0
    assert "is missing" in caplog.text and stored() == [("user", "The ferry is late")]


def test_a_model_that_never_loads_meets_the_deadline_and_loses_nothing():
    program = """
import threading
from graphpalace.embedding import encoder
from graphpalace_plugins.launcher import run
encoder.probe = lambda model: threading.Event().wait()
run()
"""
    Palace().close()
    words = [sys.executable, "-c", program, "hook", "--timeout-seconds", "3"]
    done = subprocess.run(words, input=GOOD, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0 and "Gave up" in json.loads(done.stdout)["systemMessage"]
    assert stored() == [("user", "The ferry is late")]


def test_a_locked_palace_meets_the_deadline(installed, path):
    Palace(path).close()
    with FileLock(next(path.parent.rglob("owner.lock"))):
        words = [installed, "--palace", path, "hook", "--timeout-seconds", "1"]
        done = subprocess.run(words, input=GOOD, capture_output=True, text=True, timeout=50)
    assert done.returncode == 0 and "Gave up" in json.loads(done.stdout)["systemMessage"]


def test_the_printed_settings_work_from_any_folder(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = cli("--palace", "Ana's $palace.duckdb", "--tenant", "ana", "hook", "--settings", "--wing", "a b")
    hooks = json.loads(printed)["hooks"]
    assert list(hooks) == ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"]
    (elsewhere := tmp_path / "elsewhere").mkdir()
    command = hooks["UserPromptSubmit"][0]["hooks"][0]["command"]
    subprocess.run(command, shell=True, cwd=elsewhere, input=GOOD, text=True, check=True)
    with Palace("Ana's $palace.duckdb", tenant="ana") as palace:
        assert [(drawer.wing, drawer.content) for drawer in palace.list()] == [("a b", "The ferry is late")]
