"""The command that a coding agent runs. Whatever happens, it ends in time and with 0, so that the agent goes on."""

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
from graphpalace_plugins.agents.client import LONGEST_TIMEOUT, RESIDENT_SECONDS, TIMEOUT_SECONDS, give_up, output
from graphpalace_plugins.agents.events import EVENTS, Event
from graphpalace_plugins.cli.common import Target, open_palace, text_or_standard_input
from graphpalace_plugins.cli.exits import complain, warn_from_hook

_SECONDS_TO_START = 5


@click.command()
@click.option("--agent", type=click.Choice(list(EVENTS)), default="claude-code", show_default=True, help="Who runs it.")
@click.option("--settings", is_flag=True, help="Print the block for Claude Code's settings.json, with these options.")
@click.option("--wing", help="Where to file the chat. Default: the name of the git repository.")
@click.option("--only-wing", is_flag=True, help="Recall nothing from other wings.")
@click.option(
    "--tool-use",
    is_flag=True,
    envvar="GRAPHPALACE_TOOL_USE",
    show_envvar=True,
    help="Keep a short record of commands, files and errors.",
)
@click.option(
    "--timeout-seconds",
    type=click.IntRange(1, LONGEST_TIMEOUT),
    default=TIMEOUT_SECONDS,
    show_default=True,
    help="When to give up.",
)
@click.option(
    "--resident-seconds",
    type=click.IntRange(0),
    default=RESIDENT_SECONDS,
    envvar="GRAPHPALACE_RESIDENT_SECONDS",
    show_default=True,
    show_envvar=True,
    help="How long the resident process stays idle. 0 uses none.",
)
@click.pass_obj
def hook(
    target: Target,
    agent: str,
    settings: bool,
    wing: str | None,
    only_wing: bool,
    tool_use: bool,
    timeout_seconds: int,
    resident_seconds: int,
) -> None:
    """Answer a coding agent's event. To install it, run: setup AGENT

    The agent runs this with an event as JSON on standard input. It always exits with 0, and tells of any failure in a
    warning for the user and on standard error.
    """
    if settings:
        click.echo(json.dumps(_settings(target, wing, only_wing, timeout_seconds), indent=2))
        return
    with _deadline(timeout_seconds):
        try:
            event = _read_event(agent)
        except InputError as error:  # it may be no agent's, or an event whose output the agent would misread
            complain(f"graphpalace hook: {error}")
            return
        try:
            _serve(event, wing or event.wing(os.environ.get("CLAUDE_PROJECT_DIR")), only_wing, tool_use)
        except Exception as error:
            warn_from_hook(error)


def _read_event(agent: str) -> Event:
    if sys.stdin and sys.stdin.isatty():
        raise InputError(f"This command is for a coding agent to run. To set it up, run: graphpalace setup {agent}")
    return Event.parse(text_or_standard_input("-"), agent)


def _serve(event: Event, wing: str, only_wing: bool, tool_use: bool) -> None:
    """The launcher has left the event to this process, since there is to be no resident or it has failed."""
    from graphpalace_plugins.agents.answering import answer
    from graphpalace_plugins.agents.failures import Failures

    # Closing waits for the model. That is within the deadline, and before the output, since there may be only one.
    with open_palace(create=True) as palace, Failures() as failures:
        context = answer(event, palace, wing, only_wing=only_wing, tool_use=tool_use)
    click.echo(output(event.name, context, failures.for_the_user()), nl=False)


@contextmanager
def _deadline(seconds: int) -> Iterator[None]:
    timer = threading.Timer(seconds, give_up, [seconds])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _settings(target: Target, wing: str | None, only_wing: bool, seconds: int) -> dict[str, object]:
    """Paths are made whole, since the hook runs in another folder and perhaps without this shell's variables."""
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
        *_option("--timeout-seconds", None if seconds == TIMEOUT_SECONDS else str(seconds)),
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
