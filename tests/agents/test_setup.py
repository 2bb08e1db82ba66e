"""`setup` in a scratch home. tests/agents/real/ shows that the agents accept what it writes."""

import json
import os
import shlex
import stat
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import click
import pytest

from graphpalace import Palace
from graphpalace_plugins.agents.events import EVENTS
from graphpalace_plugins.agents.setup import json_text, plans
from graphpalace_plugins.agents.setup.command import Command
from graphpalace_plugins.cli import setup as setup_command
from tests.fixtures.static_model import build_static_model
from tests.support import REPOSITORY

SECRET = "sk-made-up-1234"
SKILL = "skills/using-the-palace/SKILL.md"
HOOKS = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}
SERVERS = {"claude-code": ".claude.json", "codex": ".codex/config.toml", "gemini": ".gemini/settings.json"}
VARIABLES = {
    "claude-code": "CLAUDE_CONFIG_DIR",
    "codex": "CODEX_HOME",
    "gemini": "GEMINI_CLI_HOME",
    "pi": "PI_CODING_AGENT_DIR",
}
THEIR_HOOK = {"type": "command", "command": f"notify --key {SECRET}"}
THEIRS = {
    ".claude/settings.json": json.dumps({"hooks": {"Stop": [{"hooks": [THEIR_HOOK]}]}, "env": {"KEY": SECRET}}),
    ".claude.json": json.dumps({"name": "Zoë", "mcpServers": {"x": {"env": {"KEY": SECRET}}}}, indent=4) + "\n",
    ".codex/hooks.json": json.dumps({"hooks": {"Stop": [{"hooks": [THEIR_HOOK]}]}}, indent="\t"),
    ".codex/config.toml": f"# mine\nmodel = 'm'\n\n[mcp_servers.x]\nkey = '{SECRET}' # why\n\n# hues\n[tui]\na = 1\n",
    ".gemini/settings.json": f'// mine\n{{\n  "url": "http://x/*", /* a */\n  "key": "{SECRET}" // why\n}}\n',
    ".pi/agent/extensions/other.ts": "export default () => {};\n",
}

every_agent = pytest.mark.parametrize("agent", EVENTS)
with_hooks = pytest.mark.parametrize("agent", HOOKS)


@pytest.fixture(scope="module")
def quick_model(tmp_path_factory):
    """One in a folder, which needs no cache in the home."""
    build_static_model(folder := tmp_path_factory.mktemp("model"), ["ferry"])
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, quick_model):
    """Every way to an agent's folder leads here, and a plan that names a file elsewhere fails before it is applied."""
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    for name in (*VARIABLES.values(), "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    (config := tmp_path / "quick.toml").write_text(f"[embedding]\nmodel = 'model2vec:{quick_model}'")
    monkeypatch.setenv("GRAPHPALACE_CONFIG", str(config))
    plan_for = plans.plan_for

    def guarded(*arguments, **options):
        plan = plan_for(*arguments, **options)
        assert all(path.resolve().is_relative_to(tmp_path) for path in [plan.folder, *(c.path for c in plan.changes)])
        return plan

    monkeypatch.setattr(plans, "plan_for", guarded)
    return home


def write(home, files):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def data(path):
    text = path.read_text(encoding="utf-8-sig")
    return tomllib.loads(text) if path.suffix == ".toml" else json_text.loads(text, comments=True)


def handlers(home, agent):
    hooks = data(home / HOOKS[agent])["hooks"]
    return {event: [each for group in groups for each in group["hooks"]] for event, groups in hooks.items()}


def server(home, agent):
    return data(home / SERVERS[agent])["mcp_servers" if agent == "codex" else "mcpServers"]["graphpalace"]


def test_the_guard_stops_a_plan_outside_the_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path.parent / "elsewhere"))
    with pytest.raises(AssertionError):
        plans.plan_for("codex", None, tools=True)


@with_hooks
def test_the_installed_hook_works_from_any_folder_without_variables(cli, home, tmp_path, agent):
    options = ["--wing", "a b", "--only-wing", "--tool-use", "--resident-seconds", "0"]
    cli("--palace", "Ana's $ palace.duckdb", "--tenant", "ana", "setup", agent, *options)
    installed = handlers(home, agent)
    assert list(installed) == list(EVENTS[agent])
    (name,) = (name for name, kind in EVENTS[agent].items() if kind == "prompt")
    (handler,) = installed[name]
    assert shlex.split(handler["command"])[-len(options) :] == options
    assert handler["timeout"] == (15_000 if agent == "gemini" else 15)
    event = json.dumps({"hook_event_name": name, "session_id": "s", "prompt": "The ferry is late"})
    bare = {"HOME": str(home), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    subprocess.run(handler["command"], shell=True, cwd=home, env=bare, input=event, text=True, check=True)
    with Palace(tmp_path / "Ana's $ palace.duckdb", tenant="ana") as palace:
        assert [(d.wing, d.conversation, d.content) for d in palace.list()] == [
            ("a b", f"{agent}:s", "The ferry is late")
        ]
    words = [server(home, agent)["command"], *server(home, agent)["args"]]
    assert words == [*shlex.split(handler["command"])[:7], "serve", "--tools", "core"]


def test_the_default_palace_is_made_and_named(cli, home, monkeypatch):
    monkeypatch.delenv("GRAPHPALACE_PATH")
    cli("setup", "codex")
    assert server(home, "codex")["args"][:2] == ["--palace", cli("status", "--json")["location"]]


@every_agent
def test_the_agents_own_variable_moves_everything(cli, home, tmp_path, monkeypatch, agent):
    monkeypatch.setenv(VARIABLES[agent], "moved")
    cli("setup", agent)
    expected = {
        "claude-code": {"settings.json", ".claude.json", SKILL},
        "codex": {"hooks.json", "config.toml", SKILL},
        "gemini": {".gemini/settings.json", f".gemini/{SKILL}"},
        "pi": {"extensions/graphpalace.ts", SKILL},
    }
    assert files_in(tmp_path / "moved").keys() == expected[agent] and not files_in(home)


@every_agent
@pytest.mark.parametrize(
    "files",
    [{}, THEIRS, {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in THEIRS.items()}],
    ids=["new", "theirs", "from Windows"],
)
def test_it_can_be_repeated_and_removed_and_shows_no_secret(cli, home, agent, files):
    write(home, files)
    before = files_in(home)
    printed = cli("setup", agent)
    once = files_in(home)
    assert {name for name in once if once[name] != before.get(name)} == {
        Path(line).relative_to(home).as_posix() for line in printed.splitlines() if line.startswith(str(home))
    }
    assert "nothing to change" in cli("setup", agent) and files_in(home) == once
    printed += cli("--tenant", "ana", "setup", agent, "--tool-use")
    assert files_in(home) != once
    printed += cli("setup", agent)
    assert files_in(home) == once
    printed += cli("setup", agent, "--remove")
    assert files_in(home) == before and not list(home.rglob("skills"))
    assert SECRET not in printed and "nothing to change" in cli("setup", agent, "--remove")


@pytest.mark.parametrize(
    "old",
    [
        {"command": "graphpalace hook"},
        {"command": "'/old place/bin/graphpalace' --palace '/a;b/hook' --tenant=ana hook --wing 'Ana'\"'\"'s'"},
        {"command": "C:\\old\\graphpalace.EXE", "args": ["--tenant", "ana", "hook"]},
        {"command": "& 'C:\\old\\graphpalace.exe' 'hook'"},
    ],
)
def test_an_earlier_hook_is_replaced_where_it_stands(cli, home, old):
    old, theirs = {"type": "command", **old}, {"hooks": [THEIR_HOOK]}
    hooks = {
        "Stop": [{"hooks": [old, THEIR_HOOK]}, {"hooks": [old]}, theirs],
        "SessionStart": [{"matcher": "startup", "hooks": [old]}],
        "PreCompact": [{"hooks": [old]}],
    }
    write(home, {HOOKS["claude-code"]: json.dumps({"hooks": hooks})})
    cli("setup", "claude-code")
    (new,) = handlers(home, "claude-code")["UserPromptSubmit"]
    assert data(home / HOOKS["claude-code"])["hooks"] == {
        event: [{"hooks": [new]}] for event in EVENTS["claude-code"]
    } | {"Stop": [{"hooks": [new, THEIR_HOOK]}, theirs]}
    cli("setup", "claude-code", "--remove")
    assert data(home / HOOKS["claude-code"]) == {"hooks": {"Stop": [theirs, theirs]}}


@pytest.mark.parametrize(
    ("line", "is_told"),
    [
        ("graphpalace hook && say done", True),
        ("KEY=1 uv run graphpalace hook", True),
        ("graphpalace add hook", None),
        ("graphpalace --tenant hook dream", None),
        ("my-graphpalace hook", None),
        ("graphpalace 'hook", None),
        ("say done", False),
    ],
)
def test_a_command_of_the_users_own_stays(cli, home, line, is_told):
    theirs = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": line}]}, "odd"], "disabled": ["x"], "on": 1}}
    write(home, {HOOKS["gemini"]: json.dumps(theirs)})
    assert is_told in (None, "runs the hook too" in cli("setup", "gemini"))
    cli("setup", "gemini", "--remove")
    assert data(home / HOOKS["gemini"]) == theirs


def test_hooks_that_would_run_twice_or_never_are_told_of(cli, home, tmp_path):
    write(tmp_path, {".claude/settings.local.json": cli("hook", "--settings"), ".claude/settings.json": "{"})
    write(home, {HOOKS["claude-code"]: '{"disableAllHooks": true}'})
    printed = cli("setup", "claude-code")
    assert "settings.local.json runs the hook too" in printed and "take disableAllHooks out" in printed
    inline = "features.hooks = false\n[[hooks.Stop]]\nhooks = [{command = 'graphpalace hook'}]\n"
    write(home, {SERVERS["codex"]: inline, HOOKS["gemini"]: '{"hooksConfig": {"enabled": false}}'})
    printed = cli("setup", "codex")
    assert "config.toml runs the hook too" in printed and "features.hooks" in printed and "trust" in printed
    assert "hooksConfig.enabled" in cli("setup", "gemini")


def test_it_does_not_double_the_plugin(cli, home):
    write(home, {HOOKS["claude-code"]: '{"enabledPlugins": {"graphpalace@graphpalace": true}}'})
    assert "claude plugin uninstall" in cli("setup", "claude-code", code=2)
    cli("setup", "claude-code", "--remove")


def test_what_the_user_added_to_our_server_stays(cli, home):
    mine = f"[mcp_servers.graphpalace]\ncommand='graphpalace'\nargs=['serve']\nenv_vars=['A']\nenv.KEY='{SECRET}'\n"
    write(home, {SERVERS["codex"]: mine})
    assert SECRET not in cli("setup", "codex")
    entry = server(home, "codex")
    assert (entry["args"][-1], entry["env_vars"], entry["env"]) == ("core", ["A"], {"KEY": SECRET})
    assert SECRET not in cli("setup", "codex", "--remove") and not files_in(home)


def test_the_users_own_server_and_skill_of_our_name_stay(cli, home):
    theirs = {".claude.json": b'{"mcpServers": {"graphpalace": {"url": "https://x/mcp"}}}', f".claude/{SKILL}": b"Mine"}
    write(home, theirs)
    assert cli("setup", "claude-code").count("left as it is") == 2
    assert theirs.items() <= files_in(home).items()
    cli("setup", "claude-code", "--remove")
    assert files_in(home) == theirs


@pytest.mark.skipif(sys.platform == "win32", reason="It has no modes, and links need a privilege.")
def test_links_modes_and_owners_stay(cli, home, tmp_path):
    write(tmp_path, {"dotfiles/claude.json": "{}\n"})
    (real := tmp_path / "dotfiles/claude.json").chmod(0o640)
    if os.geteuid() == 0:
        os.chown(real, 1234, 1234)
    owner = real.stat().st_uid
    (link := home / ".claude.json").symlink_to(real)
    cli("setup", "claude-code")
    assert "graphpalace" in data(real)["mcpServers"]
    assert stat.S_IMODE((home / HOOKS["claude-code"]).stat().st_mode) == 0o600
    cli("setup", "claude-code", "--remove")
    assert link.is_symlink() and files_in(real.parent) == {"claude.json": b"{}\n"}
    assert (stat.S_IMODE(real.stat().st_mode), real.stat().st_uid) == (0o640, owner)


@pytest.mark.parametrize(
    ("agent", "name", "text", "cause"),
    [
        ("claude-code", ".claude.json", '{"a": 1,\n}', "is not JSON"),
        ("claude-code", ".claude/settings.json", "{} // only Gemini CLI reads this", "line 1 column 4"),
        ("claude-code", ".claude/settings.json", "[]", "a JSON object"),
        ("claude-code", ".claude/settings.json", '{"hooks": []}', "needs {} around the value of 'hooks'"),
        ("claude-code", ".claude/settings.json", '{"hooks": {"Stop": {}}}', "needs [] around"),
        ("claude-code", ".claude.json", '{"mcpServers": 1}', "'mcpServers'"),
        ("gemini", ".gemini/settings.json", "{} /* open", "is not JSON"),
        ("gemini", ".gemini/settings.json", "{}".encode("utf-16"), "is not UTF-8"),
        ("gemini", ".gemini/settings.json/inside", "", "cannot be read"),
        ("codex", ".codex/config.toml", f"key = {SECRET}", "is not TOML"),
        pytest.param("codex", ".codex/hooks.json", "[" * 100_000, "is not JSON", id="deep"),
        ("pi", ".pi", "", "cannot be read"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_changes(cli, home, agent, name, text, cause):
    write(home, {name: text})
    before = files_in(home)
    printed = cli("setup", agent, code=2)
    assert cause in printed and "run this again" in printed and SECRET not in printed
    assert files_in(home) == before and not Path(os.environ["GRAPHPALACE_PATH"]).exists()


def test_a_full_disk_leaves_every_file_as_it_was(cli, home, monkeypatch):
    write(home, THEIRS)
    before, sync = files_in(home), os.fsync

    def until_the_last_draft(descriptor):
        if list(home.glob(".claude/skills/*/.graphpalace-*")):
            raise OSError(28, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", until_the_last_draft)
    assert "No space left" in cli("setup", "claude-code", code=2) and files_in(home) == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--palace", f"postgresql://ana:{SECRET}@host/db", "setup", "pi"], ".pgpass"),
        (["--palace", f"host=x password={SECRET}", "setup", "pi"], ".pgpass"),
        (["--palace", ":memory:", "setup", "pi"], "would forget"),
        (["--palace", "", "setup", "pi"], "blank"),
        (["--palace", "$HOME.duckdb", "setup", "gemini"], "as a variable"),
        (["--tenant", "${USER}", "setup", "claude-code"], "as a variable"),
        (["--config", "gone.toml", "setup", "pi"], "gone.toml"),
        (["setup", "pi", "--wing", " "], "wing"),
        (["setup", "cursor"], "claude-code"),
    ],
)
def test_options_that_no_hook_could_use_are_refused(cli, home, words, cause):
    printed = cli(*words, code=2)
    assert cause in printed and SECRET not in printed and not files_in(home)


@every_agent
def test_a_dry_run_shows_the_same_and_makes_nothing(cli, home, agent):
    shown = cli("setup", agent, "--dry-run").partition("This was a dry run")[0]
    assert not list(home.iterdir()) and not Path(os.environ["GRAPHPALACE_PATH"]).exists()
    assert os.environ["GRAPHPALACE_PATH"] in shown and cli("setup", agent).startswith(shown)


def test_on_a_terminal_it_asks(cli, home, monkeypatch):
    monkeypatch.setattr(setup_command, "_has_terminal", lambda: True)
    assert "Go ahead?" in cli("setup", "pi", input="n\n", code=1) and not files_in(home)
    assert "Go ahead?" not in cli("setup", "pi", "--yes") and files_in(home)
    cli("setup", "pi", "--remove", input="y\n")
    assert not files_in(home)


def test_what_the_agent_writes_while_the_user_decides_stays(cli, home, monkeypatch):
    monkeypatch.setattr(setup_command, "_has_terminal", lambda: True)
    monkeypatch.setattr(click, "confirm", lambda *_, **__: write(home, {".claude.json": '{"starts": 2}'}))
    cli("setup", "claude-code")
    assert data(home / ".claude.json").keys() == {"starts", "mcpServers"}


def test_without_the_model_it_installs_and_says_what_is_left(cli, home, tmp_path):
    (tmp_path / "quick.toml").write_text(f"[embedding]\nmodel = 'onnx:{tmp_path / 'gone'}'")
    assert "graphpalace init" in cli("setup", "codex") and handlers(home, "codex")


def test_without_the_server_extra_it_installs_the_hooks_alone(cli, home, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp.server.context", None)
    monkeypatch.delitem(sys.modules, "graphpalace_plugins.server", raising=False)
    assert 'pip install ".[server]"' in cli("setup", "claude-code")
    assert list(files_in(home)) == [HOOKS["claude-code"]]


def test_on_windows_no_shell_rewrites_a_word(monkeypatch):
    command = Command(("C:\\A B\\graphpalace.exe",), ("--wing", "Ana's $x"), 15)
    monkeypatch.setattr(sys, "platform", "win32")
    assert command.handler("claude-code", "Stop")["args"] == ["hook", "--wing", "Ana's $x"]
    line = "& 'C:\\A B\\graphpalace.exe' 'hook' '--agent' 'gemini' '--wing' 'Ana''s $x'"
    assert command.handler("gemini", "AfterAgent")["command"] == line


def test_the_plugin_and_the_pi_package_keep_up_with_setup():
    (listed,) = data(REPOSITORY / ".claude-plugin/marketplace.json")["plugins"]
    plugin = data(REPOSITORY / listed["source"] / ".claude-plugin/plugin.json")
    plain = Command(("graphpalace",), (), Command.of("p", "default", None).seconds)
    if sys.platform != "win32":
        assert plugin["hooks"] == plain.settings("claude-code")["hooks"]
    assert plugin["mcpServers"] == {"graphpalace": plain.server()}
    package = data(REPOSITORY / "graphpalace_plugins/agents/pi/package.json")
    assert plugin["version"] == package["version"] == version("graphpalace")
