"""Commands for entities, and for the halls and tunnels between rooms."""

from typing import Any

import click

from graphpalace import Entity, NotFoundError, Tunnel
from graphpalace_plugins.cli.common import combined, json_option, open_palace, room_option
from graphpalace_plugins.cli.output import counted, describe, one_line, report

_EXCERPT_CHARACTERS = 400
_two_rooms = combined(*map(click.argument, ("source_wing", "source_room", "target_wing", "target_room")))


@click.group()
def entities() -> None:
    """The people, places and things that the memories mention."""


@entities.command("list")
@click.option("--containing", metavar="TEXT", help="Only those with this in a name or alias.")
@click.option("--limit", default=50, show_default=True, help="How many entities.")
@json_option
def list_entities(containing: str | None, limit: int, as_json: bool) -> None:
    """List the entities, most mentioned first."""
    found = open_palace().entities.list(containing=containing, limit=limit)
    report(as_json, found, list(map(_entity_line, found)) or "No entity was found.")


@entities.command()
@click.argument("name")
@click.option("--limit", type=click.IntRange(min=0), default=10, show_default=True, help="How many drawers.")
@json_option
def show(name: str, limit: int, as_json: bool) -> None:
    """Show an entity, and the newest drawers that mention it."""
    palace = open_palace()
    if (entity := palace.entities.get(name)) is None:
        raise NotFoundError(f"No entity is called {name!r}. Find it with: entities list --containing")
    drawers = palace.get_many(entity.drawer_ids[:limit])
    lines = [describe(drawer, drawer.content[:_EXCERPT_CHARACTERS]) for drawer in drawers]
    report(as_json, {"entity": entity, "drawers": drawers}, [_entity_line(entity), *lines])


@entities.command()
@click.argument("drawer_id")
@click.argument("names", nargs=-1, required=True)
@json_option
def link(drawer_id: str, names: tuple[str, ...], as_json: bool) -> None:
    """Record that a drawer mentions the entities with these NAMES."""
    open_palace().entities.link(drawer_id, names)
    report(as_json, {"drawer": drawer_id, "entities": names}, f"Linked {drawer_id} to {', '.join(names)}.")


@entities.command("alias")
@click.argument("alias")
@click.argument("entity")
@json_option
def add_alias(alias: str, entity: str, as_json: bool) -> None:
    """Make ALIAS another name of ENTITY."""
    open_palace().entities.alias(alias, entity)
    report(as_json, {"alias": alias, "entity": entity}, f"{alias} now stands for {entity}.")


@entities.command("remove-alias")
@click.argument("alias")
@json_option
def remove_alias(alias: str, as_json: bool) -> None:
    """Part ALIAS from its entity."""
    if not open_palace().entities.remove_alias(alias):
        raise NotFoundError(f"{alias!r} is not an alias. See the aliases with: entities list")
    report(as_json, {"removed": alias}, f"{alias} is no longer an alias.")


def _entity_line(entity: Entity) -> str:
    also = f" (also {', '.join(entity.aliases)})" if entity.aliases else ""
    return one_line(f"{entity.name}{also}: {counted(len(entity.drawer_ids), 'drawer')}")


@click.group()
def tunnels() -> None:
    """The links between rooms: tunnels across wings, and halls within one."""


@tunnels.command("list")
@click.argument("wing", required=False)
@click.argument("other_wing", required=False)
@room_option
@json_option
def list_tunnels(wing: str | None, other_wing: str | None, room: str | None, as_json: bool) -> None:
    """List the tunnels, strongest first: all, those of WING, or those between two wings."""
    found = open_palace().tunnels.list(wing, other_wing, room=room)
    report(as_json, found, list(map(_tunnel_line, found)) or "No tunnel was found.")


@tunnels.command()
@click.argument("wing", required=False)
@room_option
@json_option
def halls(wing: str | None, room: str | None, as_json: bool) -> None:
    """List the halls, strongest first: all, or those of WING."""
    found = open_palace().tunnels.halls(wing, room=room)
    report(as_json, found, list(map(_tunnel_line, found)) or "No hall was found.")


@tunnels.command()
@_two_rooms
@click.option("--label", default="", help="Why the rooms belong together.")
@json_option
def add(as_json: bool, **fields: Any) -> None:
    """Join two rooms."""
    tunnel = open_palace().tunnels.add(**fields)
    report(as_json, tunnel, _tunnel_line(tunnel))


@tunnels.command()
@_two_rooms
@json_option
def remove(as_json: bool, **ends: str) -> None:
    """Part two rooms, whether you or the palace joined them."""
    if not open_palace().tunnels.remove(**ends):
        raise NotFoundError("Nothing joins these rooms. See what does with: tunnels list, or tunnels halls")
    report(as_json, {"removed": ends}, "The rooms are no longer joined.")


def _tunnel_line(tunnel: Tunnel) -> str:
    ends = f"{tunnel.source_wing}/{tunnel.source_room} <-> {tunnel.target_wing}/{tunnel.target_room}"
    return one_line(f"{tunnel.strength:.2f} {ends} ({tunnel.reason}) {tunnel.label}")


COMMANDS = [entities, tunnels]
