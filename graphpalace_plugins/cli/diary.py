"""Commands over agents' diaries."""

import click

from graphpalace import NotFoundError
from graphpalace_plugins.cli.common import json_option, open_palace
from graphpalace_plugins.cli.output import one_line, report


@click.group()
def diary() -> None:
    """Write and read agents' diaries."""


@diary.command()
@click.argument("agent")
@click.argument("text")
@click.option("--at", metavar="TIME", help="When it happened, in ISO 8601. Default: now.")
@json_option
def write(agent: str, text: str, at: str | None, as_json: bool) -> None:
    """Add TEXT to the diary of AGENT."""
    entry = open_palace(create=True).diary.write(agent, text, at=at)
    report(as_json, entry, f"Wrote {entry.id}.")


@diary.command()
@click.argument("agent")
@click.option("-n", "--last", default=10, show_default=True, help="How many entries.")
@json_option
def read(agent: str, last: int, as_json: bool) -> None:
    """Print the latest entries of AGENT, oldest first."""
    entries = open_palace().diary.read(agent, last)
    lines = [
        "\n    ".join([f"{entry.at:%Y-%m-%d %H:%M}  {entry.id}", *entry.content.splitlines()]) for entry in entries
    ]
    report(as_json, entries, lines or "This agent has no diary.")


@diary.command()
@json_option
def agents(as_json: bool) -> None:
    """List the agents that have a diary, with their numbers of entries."""
    counts = open_palace().diary.agents()
    report(as_json, counts, [f"{one_line(agent)}: {count:,}" for agent, count in counts.items()] or "There are none.")


@diary.command()
@click.argument("id")
@json_option
def delete(id: str, as_json: bool) -> None:
    """Delete the entry with this ID."""
    if not open_palace().diary.delete(id):
        raise NotFoundError(f"No diary entry has the id {id!r}. Take one from: diary read")
    report(as_json, {"deleted": 1}, "Deleted 1 entry.")


COMMANDS = [diary]
