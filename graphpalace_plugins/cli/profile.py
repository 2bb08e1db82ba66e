"""Commands over the profile: the user's lasting statements."""

from typing import Any, get_args

import click

from graphpalace import ProfileEntry, ProfileKind
from graphpalace_plugins.cli.common import combined, json_option, open_palace
from graphpalace_plugins.cli.output import one_line, report

_KINDS = click.Choice(get_args(ProfileKind))
_list_options = combined(
    click.option("--kind", type=_KINDS, help="Only this kind."),
    click.option("--wing", help="Only what was said in this wing."),
    click.option("--all", is_flag=True, help="Outdated, removed and withheld entries too."),
    json_option,
)


def _line(entry: ProfileEntry) -> str:
    status = "" if entry.status == "current" else f" ({entry.status})"
    return one_line(f"{entry.id}  {entry.at:%Y-%m-%d}  {entry.kind}{status}: {entry.text}")


@click.group(invoke_without_command=True)
@_list_options
@click.pass_context
def profile(context: click.Context, /, **options: Any) -> None:
    """List or correct the user's lasting statements. Alone, it lists them."""
    if context.invoked_subcommand is None:
        context.invoke(list_entries, **options)


@profile.command("list")
@_list_options
def list_entries(as_json: bool, **options: Any) -> None:
    """List the entries, by kind and then oldest first."""
    entries = open_palace().profile.list(**options)
    report(as_json, entries, list(map(_line, entries)) or "The profile has no such entries.")


@profile.command()
@click.argument("text")
@click.option("--kind", type=_KINDS, help="Default: the one that fits best.")
@click.option("--wing", help="The project whose chats a project entry opens.")
@json_option
def add(as_json: bool, **fields: Any) -> None:
    """Put TEXT in the profile, word for word."""
    entry = open_palace(create=True).profile.add(**fields)
    report(as_json, entry, f"Added {_line(entry)}")


@profile.command()
@click.argument("id")
@json_option
def remove(id: str, as_json: bool) -> None:
    """Take the entry with this ID out of the profile. Its memory stays."""
    entry = open_palace().profile.remove(id)
    report(as_json, entry, f"Removed {entry.id}. To delete its memory too, run: forget {one_line(entry.source)}")


@profile.command()
@click.argument("id")
@json_option
def restore(id: str, as_json: bool) -> None:
    """Make the removed or outdated entry with this ID current."""
    entry = open_palace().profile.restore(id)
    report(as_json, entry, _line(entry))


COMMANDS = [profile]
