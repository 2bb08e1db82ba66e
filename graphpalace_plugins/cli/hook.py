"""The command that a coding agent runs. Whatever happens, it ends in time and with 0, so that the agent goes on."""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from graphpalace import InputError
from graphpalace_plugins.agents.client import LONGEST_TIMEOUT, RESIDENT_SECONDS, TIMEOUT_SECONDS, give_up, output
from graphpalace_plugins.agents.events import EVENTS, Event
from graphpalace_plugins.agents.setup.command import Command
from graphpalace_plugins.cli.common import Target, open_palace, text_or_standard_input
from graphpalace_plugins.cli.exits import complain, warn_from_hook


@click.command()
@click.option("--agent", type=click.Choice(list(EVENTS)), default="claude-code", show_default=True, help="Who runs it.")
@click.option("--settings", is_flag=True, help="Print the agent's block of hooks, with these options.")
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
        command = Command.of(
            target.location,
            target.tenant,
            target.config,
            wing=wing,
            only_wing=only_wing,
            tool_use=tool_use,
            timeout_seconds=timeout_seconds,
            resident_seconds=None if resident_seconds == RESIDENT_SECONDS else resident_seconds,
        )
        click.echo(json.dumps(command.settings(agent), indent=2))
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


COMMANDS = [hook]
