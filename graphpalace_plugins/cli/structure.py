"""Commands that declare, rename and merge wings and rooms."""

from typing import TYPE_CHECKING, Any

import click

from graphpalace import NotFoundError
from graphpalace_plugins.cli.common import json_option, open_palace
from graphpalace_plugins.cli.output import counted, one_line, report

if TYPE_CHECKING:
    from graphpalace import Redirect

_description_option = click.option("--description", help="A sentence on what belongs there.")


@click.group()
def structure() -> None:
    """Declare wings and rooms, and rename or merge rooms."""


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


@structure.command()
@click.argument("wing")
@click.argument("room")
@click.argument("name")
@click.option("--new-wing", help="Move it to this wing as well.")
@json_option
def rename(wing: str, room: str, name: str, new_wing: str | None, as_json: bool) -> None:
    """Rename ROOM of WING to NAME. The old name goes on leading to it."""
    redirect = open_palace().structure.rename_room(wing, room, name, new_wing=new_wing)
    report(as_json, redirect, _described(redirect))


@structure.command()
@click.argument("wing")
@click.argument("room")
@click.argument("target_wing")
@click.argument("target_room")
@json_option
def merge(wing: str, room: str, target_wing: str, target_room: str, as_json: bool) -> None:
    """Move all that ROOM of WING has into TARGET_ROOM of TARGET_WING. It can be undone."""
    redirect = open_palace().structure.merge_rooms(wing, room, target_wing, target_room)
    report(as_json, redirect, _described(redirect))


@structure.command("undo-merge")
@click.argument("wing")
@click.argument("room")
@json_option
def undo_merge(wing: str, room: str, as_json: bool) -> None:
    """Bring back ROOM of WING, which was merged or renamed."""
    moved = open_palace().structure.undo_merge(wing, room)
    report(as_json, {"drawers": moved}, f"Moved {counted(moved, 'drawer')} back.")


@structure.command()
@json_option
def redirects(as_json: bool) -> None:
    """List the old names of rooms, and where they lead."""
    found = open_palace().structure.redirects()
    report(as_json, found, list(map(_described, found)) or "No room has been renamed or merged.")


@structure.command("remove-redirect")
@click.argument("wing")
@click.argument("room")
@json_option
def remove_redirect(wing: str, room: str, as_json: bool) -> None:
    """Free the old name ROOM of WING. Its merge can then no longer be undone."""
    open_palace().structure.remove_redirect(wing, room)
    report(as_json, {"removed": 1}, "The name is free.")


def _described(redirect: "Redirect") -> str:
    route = f"{redirect.wing}/{redirect.room} -> {redirect.target_wing}/{redirect.target_room}"
    return one_line(f"{route} ({counted(redirect.drawers, 'drawer')} moved on {redirect.at.date()})")


COMMANDS = [structure]
