"""The command that installs the palace into a coding agent."""

import sys
from typing import TYPE_CHECKING, Any

import click

from graphpalace import EmbedderError, InputError, MissingExtraError
from graphpalace_plugins.agents.client import LONGEST_TIMEOUT, TIMEOUT_SECONDS
from graphpalace_plugins.agents.events import EVENTS
from graphpalace_plugins.cli.common import Target, open_palace
from graphpalace_plugins.cli.output import printable

if TYPE_CHECKING:
    from graphpalace_plugins.agents.setup.plans import Plan


@click.command()
@click.argument("agent", type=click.Choice(list(EVENTS)))
@click.option("--remove", is_flag=True, help="Take it out again. The palace stays.")
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--wing", help="Where to file every chat. Default: the name of its git repository.")
@click.option("--only-wing", is_flag=True, help="Recall nothing from other wings.")
@click.option("--tool-use", is_flag=True, help="Keep a short record of commands, files and errors.")
@click.option(
    "--timeout-seconds", type=click.IntRange(1, LONGEST_TIMEOUT), default=TIMEOUT_SECONDS, help="When a hook gives up."
)
@click.option("--resident-seconds", type=click.IntRange(0), help="How long the resident stays idle. 0 uses none.")
@click.pass_obj
def setup(target: Target, /, agent: str, remove: bool, dry_run: bool, yes: bool, **hook_options: Any) -> None:
    """Give a coding agent a memory: install the hooks, the tools and the skill.

    It shows each change first, keeps your other settings, and can be run again. It makes the palace, as init does.
    """
    from graphpalace_plugins.agents.setup.command import Command
    from graphpalace_plugins.agents.setup.files import apply
    from graphpalace_plugins.agents.setup.plans import plan_for

    command = None if remove else Command.of(target.location, target.tenant, target.config, **hook_options)
    if command and ":memory:" in command.start[:3]:
        raise InputError("A palace in memory would forget each event. Give --palace a file or a URL.")
    steps_left = [] if remove else _steps_to_the_tools()
    tools = not steps_left
    plan = plan_for(agent, command, tools=tools)
    _show(plan)
    if dry_run:
        _say("This was a dry run. Nothing was changed.", *plan.notes, *steps_left)
        return
    if plan.changes and not yes and _has_terminal():
        click.confirm("Go ahead?", default=True, abort=True, err=True)
    if command:
        steps_left += _make_the_palace(hook_options["wing"])
    plan = plan_for(agent, command, tools=tools)  # a running agent may have written to its files by now
    apply(plan.changes, plan.folder)
    if plan.changes:
        _say(
            "Removed. Your memories stay in the palace." if remove else f"Installed. Restart {agent} if it is running."
        )
    _say(*plan.notes, *steps_left)


def _show(plan: "Plan") -> None:
    for change in plan.changes:
        _say(str(change.path), *(f"  {line}" for line in change.shown))
    if not plan.changes:
        _say(f"There is nothing to change in {plan.folder}.")


def _say(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line))


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _steps_to_the_tools() -> list[str]:
    try:
        import graphpalace_plugins.server  # noqa: F401
    except MissingExtraError as error:
        return [f"The tools and the skill are left out. {error}", "Then run this again."]
    return []


def _make_the_palace(wing: str | None) -> list[str]:
    """The steps that are left. A hook has no time to fetch the model, but it works without one."""
    palace = open_palace(create=True)
    palace.rooms(wing)  # refuses a name that every hook would fail on
    try:
        palace.reembed()
    except EmbedderError as error:
        return [f"Recall is by words only for now. {error} Then run: graphpalace init"]
    _say(f"The palace at {palace.status().location} is ready.")
    return []


COMMANDS: list[click.Command] = [setup]
