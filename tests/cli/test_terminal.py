"""What holds for every command: its help, its completion, its exit codes, and what it sends to a terminal."""

import os
import re
import shutil
import signal
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from graphpalace import Message, Palace
from graphpalace.swarm.proposals import Finding
from graphpalace_plugins.cli import main
from tests.fixtures.proposing import propose
from tests.support import WordEmbedder

CODES = "\x1b\x07\x9b\r\x08\u202e"
NASTY = "Ferry\x1b[2J\x07\x9b\r\x08\u202e[red]"
# These download, wait for a client, or read no palace.
LEFT_OUT = {"serve", "explore", "install-pgq", "demo"}


def command_lines(value, group=main, words=()):
    """Each command, with the words that call it with the value for every argument."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from command_lines(value, command, (*words, name))
        elif name not in LEFT_OUT:
            arguments = [value for parameter in command.params if isinstance(parameter, click.Argument)]
            yield command, [*words, name], arguments


def run(*words):
    return CliRunner().invoke(main, words, color=True, catch_exceptions=False)  # or click would strip some codes


def test_stored_text_is_escaped_by_every_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Palace("full/palace.duckdb", tenant=NASTY) as palace:
        palace.set_identity(NASTY)
        palace.add(NASTY, id=NASTY, wing=NASTY, room=NASTY, metadata={NASTY: NASTY})
        palace.add(NASTY, wing="other", collection=NASTY)
        palace.add_messages([Message(NASTY, NASTY, id=NASTY)], conversation=NASTY, wing=NASTY, room="talk")
        palace.add(NASTY, wing="other", room=NASTY)
        palace.tunnels.add(NASTY, NASTY, "other", NASTY, label=NASTY)
        palace.tunnels.add(NASTY, NASTY, NASTY, "talk", label=NASTY)
        palace.entities.link(NASTY, [NASTY])
        palace.facts.add(NASTY, NASTY, NASTY, source=NASTY)
        palace.diary.write(NASTY, NASTY)
        propose(palace, Finding("merge", (NASTY, NASTY), (NASTY, "talk"), 1, (NASTY,), {NASTY: 1}))
        palace.feedback(NASTY, useful=[NASTY])
    lines = [(name, arguments) for _, name, arguments in command_lines(NASTY)]
    lines += [(["graph", "query"], ["SELECT * FROM nodes"]), (["tunnels", "list"], []), (["stats"], ["--wing", NASTY])]
    quoted = set()
    for number, (name, arguments) in enumerate(lines):
        copy = shutil.copytree("full", f"copy{number}")
        result = run("--palace", f"{copy}/palace.duckdb", "--tenant", NASTY, *name, *arguments)
        assert not set(result.output) & set(CODES), name
        if "\\x1b[2j" in result.stdout.lower():
            quoted.add(" ".join(name))
    assert quoted >= {
        *("search", "status", "stats", "wings", "rooms", "closets", "list", "show", "conversation", "taxonomy"),
        *("duplicates", "facts query", "facts timeline", "diary read", "diary agents", "entities show"),
        "proposals list",
        *("tunnels list", "tunnels halls", "graph query", "navigate", "trails cold", "findings"),
    }


def test_logs_and_usage_errors_are_escaped():
    program = """
import logging, sys
from graphpalace_plugins.cli import main
@main.command()
def noisy():
    logging.getLogger("graphpalace").error("%s", sys.argv[1], exc_info=ValueError("why"))
main(["noisy"])
"""
    logged = subprocess.run([sys.executable, "-c", program, NASTY], capture_output=True, check=True).stderr.decode()
    assert "\\x1b[2J" in logged and "why" in logged and logged.count("\n") == 1
    assert not set(logged + run("status", NASTY).output + run(f"--{NASTY}").output) & set(CODES)


@pytest.mark.parametrize("value", ["-1", "9" * 30, "caf\udce9"], ids=ascii)
def test_no_bad_value_is_taken_for_a_fault(value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faults = []
    # While this handle keeps the file open, each command is spared opening it.
    with Palace(embedder=WordEmbedder()) as palace:
        palace.add("x", id="x")
        for command, name, arguments in command_lines("x"):
            options = [each for each in command.params if isinstance(each, click.Option) and not each.is_flag]
            tails = [[*arguments, f"{option.opts[-1]}={value}"] for option in options]
            for tail in [*tails, ["--", *[value] * len(arguments)]]:
                if (result := run(*name, *tail)).exit_code > 5:
                    faults.append((name, tail, result.output))
    assert faults == []


def test_a_fault_has_a_code_of_its_own(cli, monkeypatch):
    cli("init")
    monkeypatch.setattr(Palace, "wings", lambda *_, **__: 1 / 0)
    assert "ZeroDivisionError" in cli("wings", code=70)


@pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX signals and /dev/full")
def test_a_closed_pipe_a_full_disk_and_ctrl_c(installed):
    with Palace(embedder=WordEmbedder()) as palace:
        palace.add("kept")
    reading, closed = os.pipe()
    os.close(reading)
    full = os.open("/dev/full", os.O_WRONLY)
    no_space = b"Error: [Errno 28] No space left on device\n"
    for word, output, ending in [
        ("list", closed, (141, b"")),
        ("-h", closed, (141, b"")),
        ("list", full, (1, no_space)),
    ]:
        done = subprocess.run([installed, word], stdout=output, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr) == ending
    os.close(closed)
    os.close(full)
    with subprocess.Popen(
        [installed, "forget", "--all"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    ) as asking:
        assert asking.stderr.read(6) == b"Forget"
        asking.send_signal(signal.SIGINT)
        asking.stdin.close()  # Python sees a signal that lands just before a read only when the read ends
        assert asking.wait(60) == 130 and b"Traceback" not in asking.stderr.read()


def test_help_lists_each_command_once_under_a_heading(cli):
    body = cli("--help").split("Remember and recall:\n")[1].split("First steps:")[0]
    listed = re.findall(r"^  (\S+)", body, re.MULTILINE)
    assert sorted(listed) == main.list_commands(click.Context(main))
    assert "\nBrowse and edit:\n  wings " in body


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_completion_in_bash(installed, path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        for wing in ("shop", "ship", "sh$(date)", "sh\x1b[2J", "home"):
            palace.add("x", wing=wing)
    script = """
        eval "$(graphpalace completion bash)"
        function=$(complete -p graphpalace | sed 's/.*-F //; s/ .*//')
        tab() { COMP_WORDS=(graphpalace "$@") COMP_CWORD=$# COMPREPLY=(); $function graphpalace; echo ${COMPREPLY[*]}; }
        tab clo; tab facts tim; tab search --mode v; tab --palace "$0" list --wing sh; tab list --wing sh
    """
    done = subprocess.run(["bash", "-c", script, path], capture_output=True, text=True, check=True)
    assert (done.stdout.splitlines(), done.stderr) == (["closets", "timeline", "vectors", "ship shop", ""], "")


@pytest.mark.parametrize(("shell", "line"), [("zsh", "#compdef graphpalace"), ("fish", "--command graphpalace")])
def test_other_shells_get_their_own_script(cli, shell, line):
    assert line in cli("completion", shell)
