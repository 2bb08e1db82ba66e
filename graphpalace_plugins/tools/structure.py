"""Tools over wings and rooms. Their docstrings and annotations are what the model reads."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

from graphpalace import Palace, Redirect, Room, Wing
from graphpalace_plugins.hooks.runner import HookRunner
from graphpalace_plugins.tools.limits import Offset, listing, page, sendable
from graphpalace_plugins.tools.tool import Tool

WingType = Literal["person", "project", "domain", "topic"]
HallType = Literal["facts", "events", "discoveries", "preferences", "advice"]

_MOST_PLACES = 200

_Limit = Annotated[int, f"How many to return, from 1 to {_MOST_PLACES}."]
_Wing = Annotated[str, "The wing that the room is in."]
_Room = Annotated[str, "The room."]
_Description = Annotated[str | None, "A sentence on what belongs there."]


def list_wings(palace: Palace, *, limit: _Limit = 100, offset: Offset = 0) -> dict[str, Any]:
    """List the wings (projects, people and domains) of long-term memory by name. A wing's id is its name."""
    return listing("wings", page(limit, offset, _MOST_PLACES), palace.wings(), _wing)


def list_rooms(
    palace: Palace,
    *,
    wing_id: Annotated[str | None, "The name of a wing. Leave it out for all."] = None,
    limit: _Limit = 100,
    offset: Offset = 0,
) -> dict[str, Any]:
    """List the rooms (topics) of long-term memory by name, with what each is for. A room's id is its name."""
    return listing("rooms", page(limit, offset, _MOST_PLACES), palace.rooms(wing_id), _room)


def add_wing(
    palace: Palace,
    *,
    name: Annotated[str, "The wing's name, which is also its id."],
    wing_type: Annotated[WingType, "What the wing is about."],
    description: _Description = None,
) -> dict[str, Any]:
    """Declare a wing with its type and description, or change them. Storing a memory does not need this."""
    redact = HookRunner(palace).redact
    wing = palace.structure.add_wing(redact(name), kind=wing_type, description=description and redact(description))
    return {"wing": _wing(wing)}


def add_room(
    palace: Palace,
    *,
    wing_id: Annotated[str, "The name of its wing, which may be new."],
    name: Annotated[str, "The room's name, which is also its id."],
    hall_type: Annotated[HallType, "What the room holds."],
    description: _Description = None,
) -> dict[str, Any]:
    """Declare a room with its type and description, or change them. Storing a memory does not need this."""
    redact = HookRunner(palace).redact
    description = description and redact(description)
    room = palace.structure.add_room(redact(wing_id), redact(name), kind=hall_type, description=description)
    return {"room": _room(room)}


def rename_room(
    palace: Palace, *, wing: _Wing, room: _Room, name: Annotated[str, "Its new name, which must be free."]
) -> dict[str, Any]:
    """Rename a room. Its old name goes on working."""
    return {"redirect": _redirect(palace.structure.rename_room(wing, room, HookRunner(palace).redact(name)))}


def merge_rooms(
    palace: Palace,
    *,
    wing: _Wing,
    room: _Room,
    target_wing: Annotated[str, "The wing of the room that stays."],
    target_room: Annotated[str, "The room that stays."],
) -> dict[str, Any]:
    """Move a room's memories and tunnels into another room on the same topic. It can be undone."""
    return {"redirect": _redirect(palace.structure.merge_rooms(wing, room, target_wing, target_room))}


def undo_merge(palace: Palace, *, wing: _Wing, room: Annotated[str, "The room's old name."]) -> dict[str, Any]:
    """Bring back a room that was merged or renamed."""
    return {"moved_back": palace.structure.undo_merge(wing, room)}


def list_redirects(palace: Palace, *, limit: _Limit = 100, offset: Offset = 0) -> dict[str, Any]:
    """List the rooms that were merged or renamed, oldest first, and where their names lead."""
    return listing("redirects", page(limit, offset, _MOST_PLACES), palace.structure.redirects(), _redirect)


def _redirect(redirect: Redirect) -> dict[str, Any]:
    return asdict(redirect) | {"at": redirect.at.isoformat(timespec="seconds")}


def _wing(wing: Wing) -> dict[str, Any]:
    return {"name": wing.name, "rooms": wing.rooms, "drawers": wing.drawers, **_declared(wing, "wing_type")}


def _room(room: Room) -> dict[str, Any]:
    return {"name": room.name, "wing": room.wing, "drawers": room.drawers, **_declared(room, "hall_type")}


def _declared(place: Wing | Room, type_field: str) -> dict[str, str]:
    return {type_field: place.kind, "description": sendable(place.description)} if place.kind else {}


TOOLS = (
    Tool(list_wings, writes=False),
    Tool(list_rooms, writes=False),
    Tool(add_wing, writes=True, destructive=True),
    Tool(add_room, writes=True, destructive=True),
    Tool(rename_room, writes=True, destructive=True),
    Tool(merge_rooms, writes=True, destructive=True),
    Tool(undo_merge, writes=True, destructive=True),
    Tool(list_redirects, writes=False),
)
