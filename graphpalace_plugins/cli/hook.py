"""The command that Claude Code runs. Whatever happens, it ends in time and with 0, so that the agent goes on."""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from graphpalace import InputError
from graphpalace_plugins import _DEFAULT
from graphpalace_plugins.cli.common import Target, open_palace, text_or_standard_input
from graphpalace_plugins.cli.exits import complain, explain

_SECONDS = 10
_SECONDS_TO_START = 5


@click.command()
@click.option("--settings", is_flag=True, help="Print the block for Claude Code's settings.json, with these options.")
@click.option("--agent", type=click.Choice(["claude-code", "codex", "gemini", "pi"]), default="claude-code")
@click.option("--tool-use", is_flag=True, help="Keep a short record of commands, files and errors.")
@click.option("--wing", help="Where to file the chat. Default: the name of the git repository.")
@click.option("--only-wing", is_flag=True, help="Recall nothing from other wings.")
@click.option(
    "--timeout-seconds", type=click.IntRange(1, 600), default=_SECONDS, show_default=True, help="When to give up."
)
@click.pass_obj
def hook(
    target: Target, settings: bool, agent: str, wing: str | None, only_wing: bool, tool_use: bool, timeout_seconds: int
) -> None:
    """Give Claude Code a memory. Start with: hook --settings

    Claude Code runs this with a SessionStart, UserPromptSubmit or Stop event, as JSON on standard input.
    It always exits with 0, and tells of any failure on standard error.
    """
    if settings:
        click.echo(json.dumps(_settings(target, wing, only_wing, timeout_seconds), indent=2))
        return
    with _deadline(timeout_seconds):
        try:
            _serve(agent, wing, only_wing, tool_use)
        except Exception as error:
            complain(f"graphpalace hook: {explain(error)}")


def _serve(agent: str, wing: str | None, only_wing: bool, tool_use: bool) -> None:
    from graphpalace_plugins.agents.answering import answer
    from graphpalace_plugins.agents.events import Event

    if sys.stdin and sys.stdin.isatty():
        raise InputError("This command is for Claude Code to run. To set it up, run: graphpalace hook --settings")
    event = Event.parse(text_or_standard_input("-"), agent)
    with open_palace(create=True) as palace:  # closing waits for the model, so it too is within the deadline
        if context := answer(
            event,
            palace,
            wing or event.wing(os.environ.get("CLAUDE_PROJECT_DIR")),
            only_wing=only_wing,
            tool_use=tool_use,
        ):
            click.echo(json.dumps({"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": context}}))


@contextmanager
def _deadline(seconds: int) -> Iterator[None]:
    """End the process if the work takes too long. The palace survives that at any moment."""

    def give_up() -> None:
        try:
            complain(
                f"graphpalace hook: Gave up after {seconds} s, waiting for input, the palace or its model. "
                "The next Stop stores what was missed. If this goes on, run: graphpalace init"
            )
        finally:
            os._exit(0)

    timer = threading.Timer(seconds, give_up)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _settings(target: Target, wing: str | None, only_wing: bool, seconds: int) -> dict[str, object]:
    """Paths are made whole, since the hook runs in another folder and perhaps without this shell's variables."""
    from graphpalace_plugins.agents.events import EVENTS

    location = target.location or os.environ.get("GRAPHPALACE_PATH")
    if location and re.search(r"://[^/@]*:[^/]*@|[?&]\w*password=", location):
        raise InputError("The settings would show the URL's password. Move it from the URL to ~/.pgpass.")
    program = shutil.which("graphpalace", path=sysconfig.get_path("scripts")) or shutil.which("graphpalace")
    words = [
        program or "graphpalace",
        *_option("--palace", _absolute(location)),
        *_option("--tenant", None if target.tenant == _DEFAULT else target.tenant),
        *_option("--config", _absolute(target.config or os.environ.get("GRAPHPALACE_CONFIG"))),
        "hook",
        *_option("--wing", wing),
        *(["--only-wing"] if only_wing else []),
        *_option("--timeout-seconds", None if seconds == _SECONDS else str(seconds)),
    ]
    # On Windows the shell may be Git Bash or PowerShell, and no quoting suits both. With args, there is no shell.
    command = {"command": words[0], "args": words[1:]} if sys.platform == "win32" else {"command": shlex.join(words)}
    handler = {"type": "command", **command, "timeout": seconds + _SECONDS_TO_START}
    return {"hooks": {event: [{"hooks": [handler]}] for event in EVENTS["claude-code"]}}


def _option(name: str, value: str | None) -> list[str]:
    return [] if value is None else [name, value]


def _absolute(location: str | None) -> str | None:
    if not location or "://" in location or location == ":memory:":
        return location or None
    return str(Path(location).expanduser().absolute())


COMMANDS = [hook]
