"""Commands that declare wings and rooms."""

from typing import Any

import click

from graphpalace import NotFoundError
from graphpalace_plugins.cli.common import json_option, open_palace
from graphpalace_plugins.cli.output import one_line, report

_description_option = click.option("--description", help="A sentence on what belongs there.")


@click.group()
def structure() -> None:
    """Declare wings and rooms, with what they are for."""


@structure.command("add-wing")
@click.argument("name")
@click.option("--kind", type=click.Choice(["person", "project", "domain", "topic"]), help="Default: topic.")
@_description_option
@json_option
def add_wing(name: str, kind: Any, description: str | None, as_json: bool) -> None:
    """Declare the wing NAME, or change its kind or description."""
    wing = open_palace(create=True).structure.add_wing(name, kind=kind, description=description)
    report(as_json, wing, one_line(f"Declared the wing {wing.name} ({wing.kind})."))


@structure.command("add-room")
@click.argument("wing")
@click.argument("name")
@click.option(
    "--kind", type=click.Choice(["facts", "events", "discoveries", "preferences", "advice"]), help="Default: facts."
)
@_description_option
@json_option
def add_room(wing: str, name: str, kind: Any, description: str | None, as_json: bool) -> None:
    """Declare the room NAME in WING, or change its kind or description."""
    room = open_palace(create=True).structure.add_room(wing, name, kind=kind, description=description)
    report(as_json, room, one_line(f"Declared the room {room.wing}/{room.name} ({room.kind})."))


@structure.command()
@click.argument("wing")
@click.argument("room", required=False)
@json_option
def undeclare(wing: str, room: str | None, as_json: bool) -> None:
    """Remove the declaration of ROOM, or that of WING itself. Every drawer stays."""
    if not open_palace().structure.undeclare(wing, room):
        place = f"The wing {wing!r}" if room is None else f"The room {room!r} of {wing!r}"
        raise NotFoundError(f"{place} was never declared. Check its name with: graphpalace taxonomy")
    report(as_json, {"undeclared": 1}, "Removed the declaration.")


COMMANDS = [structure]
