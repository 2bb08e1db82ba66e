import json
import os
import subprocess
import sys
from pathlib import Path

import click
import pytest

from graphpalace import Message, Palace
from graphpalace_plugins.cli import main
from tests.support import stored_bytes


@pytest.mark.contract
def test_from_init_to_forget(cli, path):
    def palace(*arguments, **options):
        return cli("--palace", path, *arguments, **options)

    assert palace("init", "--identity", "Ana, an engineer", "--json")["embedder"] == "minilm"
    drawer = palace("add", "We chose Postgres", "--wing", "shop", "--pin", "--metadata", '{"n": 3}', "--json")
    palace("add", "The boiler is zqvornik", "--at", "2024-01-01", "--id", "boiler")
    assert palace("search", "which database?", "-k", 1, "--json")[0]["drawer"] == drawer
    assert palace("search", "database", "--where", '{"n": {"$gt": 3}}', "--json") == []
    assert "Postgres" not in palace("search", "database", "--until", "2025-01-01")
    assert "meaning +" in palace("search", "database", "--why")
    assert "Ana, an engineer" in palace("wake-up") and palace("wake-up", "--max-tokens", 5, "--json") == {"text": ""}
    assert "2 drawers, 2 wings" in palace("status")
    assert palace("forget", "boiler", "--purge", "--json") == {"deleted": 1, "purged": True}
    assert b"zqvornik" not in stored_bytes(path)


@pytest.mark.contract
def test_forget_a_conversation_or_a_tenant(cli):
    with Palace() as palace:
        for tenant in ("default", "ana"):
            palace.for_tenant(tenant).add_messages([Message("user", "hello")], conversation="c")
    cli("--tenant", "ana", "forget", "--all", input="n\n", code=1)
    assert cli("--tenant", "ana", "forget", "--all", "--yes", "--json")["deleted"] == 1
    assert cli("forget", "--conversation", "c", "--json")["deleted"] == 1


def test_an_empty_tenant_variable_is_not_the_default_tenant(cli, monkeypatch):
    cli("add", "kept")
    monkeypatch.setenv("GRAPHPALACE_TENANT", "")
    assert "tenant" in cli("forget", "--all", "--yes", code=2)


def test_a_mistyped_embedder_is_not_recorded(cli):
    cli("init", "--embedder", "onnx:/no/such/folder", code=5)
    assert cli("init", "--json")["embedder"] == "minilm"


def test_reembed_changes_the_embedder(cli):
    other = "onnx:Xenova/all-MiniLM-L6-v2"
    cli("add", "I play the violin")
    assert f"graphpalace reembed {other}" in cli("init", "--embedder", other, code=5)
    assert cli("reembed", other, "--json") == {"embedder": other, "embedded": 1}
    assert "violin" in cli("search", "music", "--mode", "vectors")


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["add", " "], 2, "blank"),
        (["add", "x", "--at", "soon"], 2, "ISO 8601"),
        (["add", "x", "--metadata", "{"], 2, "not JSON"),
        (["forget"], 2, "Give one of"),
        (["forget", "kept", "typo"], 3, "none was deleted"),
        (["forget", "--conversation", "typo"], 3, "no conversation"),
        (["--tenant", "", "forget", "--all", "--yes"], 2, "tenant"),
        (["--palace", "no/such.duckdb", "search", "x"], 3, "no palace"),
        (["--palace", __file__, "status"], 4, "not a palace"),
    ],
)
def test_errors_have_a_message_and_an_exit_code(cli, arguments, code, message):
    cli("add", "kept", "--id", "kept")
    assert message in cli(*arguments, code=code)
    assert cli("status", "--json")["drawers"] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_standard_input(cli, encoding):
    assert cli("add", "-", "--json", input="Đặng ở Łódź 🐝\n".encode(encoding))["content"] == "Đặng ở Łódź 🐝\n"


def test_stored_text_reaches_no_terminal_as_control_codes(cli):
    text = "ferry \x1b]0;title\x07 \x9b2J \r over \u202e"
    output = cli("add", text, "--wing", "\x1b[31m") + cli("search", "ferry") + cli("wake-up")
    assert not set(output) & set("\x1b\x07\x9b\r\u202e")
    assert cli("search", "ferry", "--json")[0]["drawer"]["content"] == text


def commands(group):
    context = click.Context(group)
    for command in (group.get_command(context, name) for name in group.list_commands(context)):
        yield from commands(command) if isinstance(command, click.Group) else [command]


def test_every_command_that_reports_offers_json():
    without = {command.name for command in commands(main) if "as_json" not in [p.name for p in command.params]}
    assert without <= {"completion", "hook", "serve", "setup", "stop"}


def test_context_shows_the_block_and_why_in_the_machines_zone(tmp_path):
    def run(*words):
        command = [Path(sys.executable).with_name("graphpalace"), *words]
        return subprocess.check_output(command, text=True, env=os.environ | {"TZ": "America/Denver"})

    run("add", "I signed the lease this evening.", "--at", "2025-04-02T02:00Z", "--id", "lease")
    block, why = run("context", "When did I sign the lease?").split("Why:")
    assert "- 2025-04-01: I signed the lease" in block and "lease: hit 1, score" in why
    found = json.loads(run("context", "thanks", "--timezone", "Asia/Tokyo", "--json"))
    assert "2025-04-02" in found["text"] and [item["section"] for item in found["items"]] == ["recent"]


def test_the_installed_demo_shows_what_memory_gave_the_model(tmp_path):
    output = subprocess.check_output([Path(sys.executable).with_name("graphpalace"), "demo"], cwd=tmp_path, text=True)
    told, memory = output.split("Memory gave its model this:")
    assert "scripted" in told
    assert "Postgres copes well" in memory and "Oslo" in memory and "Plum-Otter" not in memory
    assert list(tmp_path.iterdir()) == []


def test_search_says_when_nothing_matches_well(cli):
    cli("add", "We deploy on Tuesdays")
    assert "only the nearest" in cli("search", "Oslo")
    assert "only the nearest" not in cli("search", "When do we deploy?")
