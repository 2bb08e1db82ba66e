import json
import random
import subprocess
import sys
import uuid

import pytest
from click.testing import CliRunner
from filelock import FileLock

from graphpalace import Palace
from graphpalace_plugins.cli import main
from graphpalace_plugins.cli.claude_code import Event, answer
from graphpalace_plugins.importers import import_path
from tests.support import bytes_on_disk, said


@pytest.fixture(autouse=True)
def _not_under_claude_code(monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)


class Claude:
    """Plays Claude Code: it sends events, and writes a transcript that may lag behind them."""

    def __init__(self, folder, session="s1", send=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.session, self.send = folder, session, send or run_hook
        self.transcript = folder / f"{session}.jsonl"
        self.spoken, self._unwritten = [], []

    def event(self, name, **fields):
        place = {"session_id": self.session, "cwd": str(self.folder), "transcript_path": str(self.transcript)}
        return json.dumps({"hook_event_name": name, **place, **fields})

    def say(self, role, text, **fields):
        content = text if role == "user" else [{"type": "text", "text": text}]
        line = {"type": role, "uuid": str(uuid.uuid4()), "sessionId": self.session, "cwd": str(self.folder), **fields}
        self._unwritten.append(json.dumps({**line, "message": {"role": role, "content": content}}) + "\n")
        self.spoken.append((role, text))

    def flush(self):
        with self.transcript.open("a") as file:
            file.writelines(self._unwritten)
        self._unwritten = []

    def prompt(self, text):
        context = self.send(self.event("UserPromptSubmit", prompt=text))
        self.say("user", text)
        return context

    def stop(self):
        assert not self.send(self.event("Stop", last_assistant_message=self.spoken[-1][1], stop_hook_active=False))

    def turn(self, prompt, reply):
        """The reply reaches the transcript only after Stop, as it often does."""
        context = self.prompt(prompt)
        self.flush()
        self.say("assistant", reply)
        self.stop()
        self.flush()
        return context


def run_hook(event, *options):
    result = CliRunner().invoke(main, ["hook", *options], input=event)
    assert (result.exit_code, result.stderr) == (0, "")
    if not result.stdout:
        return ""
    output = json.loads(result.stdout)["hookSpecificOutput"]
    assert output["hookEventName"] == json.loads(event)["hook_event_name"]
    return output["additionalContext"]


def straight_to(palace):
    return lambda event: answer(Event.parse(event), palace, "shop", only_wing=False)


def stored(conversation="claude-code:s1"):
    with Palace() as palace:
        return said(palace, conversation)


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


@pytest.mark.parametrize("seed", range(4))
def test_each_message_is_stored_once_however_the_events_fall(seed, palace, tmp_path):
    chance, claude = random.Random(seed), Claude(tmp_path, send=straight_to(palace))
    for turn in range(12):
        prompt = chance.choice(["yes", f"Now do step {turn}"])
        if chance.random() < 0.2:  # the hook failed
            claude.say("user", prompt)
        else:
            claude.prompt(prompt)
        for step in range(chance.randrange(3)):
            claude.say("assistant", chance.choice(["Looking.", f"Reading file {turn}.{step}"]))
        claude.flush()
        claude.say("assistant", chance.choice(["Done.", f"Finished {turn}"]))
        for act in chance.choices([claude.stop, claude.stop, claude.flush], k=chance.randrange(4)):
            act()
        claude.flush()
    claude.stop()
    assert said(palace, "claude-code:s1") == claude.spoken


@pytest.mark.parametrize("replayed_as", ['"s1"', '"s2"'])
def test_a_resumed_session_doubles_nothing_and_revives_nothing(palace, tmp_path, replayed_as):
    first, resumed = (Claude(tmp_path, name, straight_to(palace)) for name in ("s1", "s2"))
    first.turn("My locker code is in the red book", "Noted.")
    first.turn("Thanks", "Welcome.")
    palace.delete(palace.list(order="stored")[0].id)
    resumed.transcript.write_text(first.transcript.read_text().replace('"s1"', replayed_as) * 2)
    resumed.turn("Go on", "Going.")
    first.turn("And here too", "Here too.")
    assert (said(palace, "claude-code:s1"), said(palace, "claude-code:s2")) == (first.spoken[1:], resumed.spoken)


def test_an_import_agrees_with_the_hook_about_a_fork(palace, tmp_path):
    first, fork = (Claude(tmp_path / "logs", name, straight_to(palace)) for name in ("s2", "s1"))
    first.turn("One", "First.")
    fork.transcript.write_text(first.transcript.read_text().replace('"s2"', '"s1"'))
    fork.turn("Two", "Second.")
    first.turn("Three", "Third.")
    assert not import_path(palace, tmp_path / "logs").added
    assert (said(palace, "claude-code:s2"), said(palace, "claude-code:s1")) == (first.spoken, fork.spoken)


@pytest.mark.parametrize(("written", "deleted"), [(0, False), (1, False), (0, True)])
def test_a_reply_over_several_lines_is_stored_once(palace, tmp_path, written, deleted):
    claude, parts = Claude(tmp_path, send=straight_to(palace)), ["Part one", "Part two"]
    claude.prompt("Go")
    for text in ("Let me look", *parts[:written]):
        claude.say("assistant", text)
    claude.flush()
    claude.send(claude.event("Stop", last_assistant_message="\n".join(parts)))
    if deleted:
        palace.delete(palace.list(order="stored")[-1].id)
    for text in parts[written:]:
        claude.say("assistant", text)
    claude.turn("Next", "Done.")
    import_path(palace, claude.transcript)
    reply = [] if deleted else ["Part one\nPart two"]
    assert [text for _, text in said(palace)] == ["Go", "Let me look", *reply, "Next", "Done."]


def test_with_no_transcript_the_events_are_enough(palace, tmp_path):
    claude = Claude(tmp_path, send=straight_to(palace))
    for _ in range(2):
        claude.prompt("yes")
        claude.say("assistant", "Done.")
        claude.stop()
        claude.stop()
    assert said(palace) == claude.spoken


def test_what_was_injected_is_not_captured(palace, tmp_path):
    palace.add("Noor cycles to work", wing="shop")
    claude = Claude(tmp_path, send=straight_to(palace))
    context = claude.prompt("How does Noor get to work?")
    assert "Noor cycles" in context
    claude.say("user", context, isMeta=True)
    claude.say("user", f"<system-reminder>UserPromptSubmit hook additional context: {context}</system-reminder>")
    claude.prompt(f"{context}\nMy ferry leaves at 06:40.")
    claude.prompt("<task-notification>The build ended.</task-notification>")
    claude.send(claude.event("UserPromptSubmit", prompt="/clear"))
    claude.say("assistant", "By bike.")
    claude.flush()
    claude.stop()
    assert [text for _, text in said(palace)] == ["How does Noor get to work?", "My ferry leaves at 06:40.", "By bike."]


@pytest.mark.parametrize("import_first", [False, True])
def test_hook_and_import_share_their_messages(cli, tmp_path, import_first):
    claude = Claude(tmp_path / "shop")
    if import_first:
        claude.say("user", "yes")
        claude.say("assistant", "Done.")
        claude.flush()
        cli("import", claude.transcript)
        claude.stop()
    claude.turn("yes", "Done.")
    claude.turn("Use postgres://app:Plum-Otter-77@db.invalid/shop", "Using it.")
    before = stored()
    assert len(before) == len(claude.spoken)
    cli("import", claude.transcript)
    claude.stop()
    assert stored(None) == before


def test_the_wing_is_the_repository(tmp_path, monkeypatch):
    def git(folder, *words):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.invalid", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", "-C", tmp_path / folder, *identity, *words], check=True, capture_output=True)

    def wing(folder):
        return Event.parse(Claude(tmp_path / folder).event("Stop")).wing()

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
    assert (result.exit_code, result.stdout) == (0, "")
    assert result.stderr.startswith("graphpalace hook: ") and why in result.stderr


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
    assert (done.returncode, done.stdout) == (0, "") and "Gave up" in done.stderr
    assert stored() == [("user", "The ferry is late")]


def test_a_locked_palace_meets_the_deadline(installed, path):
    Palace(path).close()
    with FileLock(next(path.parent.rglob("owner.lock"))):
        words = [installed, "--palace", path, "hook", "--timeout-seconds", "1"]
        done = subprocess.run(words, input=GOOD, capture_output=True, text=True, timeout=50)
    assert (done.returncode, done.stdout) == (0, "") and "Gave up" in done.stderr


def test_the_printed_settings_work_from_any_folder(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = cli("--palace", "Ana's $palace.duckdb", "--tenant", "ana", "hook", "--settings", "--wing", "a b")
    hooks = json.loads(printed)["hooks"]
    assert list(hooks) == ["SessionStart", "UserPromptSubmit", "Stop"]
    (elsewhere := tmp_path / "elsewhere").mkdir()
    command = hooks["UserPromptSubmit"][0]["hooks"][0]["command"]
    subprocess.run(command, shell=True, cwd=elsewhere, input=GOOD, text=True, check=True)
    with Palace("Ana's $palace.duckdb", tenant="ana") as palace:
        assert [(drawer.wing, drawer.content) for drawer in palace.list()] == [("a b", "The ferry is late")]
