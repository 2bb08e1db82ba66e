"""Tunnels. To these clients they are what a user has made, and the room names that several wings have."""

import hashlib
from collections import Counter
from typing import Annotated

from graphpalace import NotFoundError, Palace, Tunnel
from graphpalace_plugins.hooks.adapting import whole_number
from graphpalace_plugins.hooks.runner import HookRunner
from graphpalace_plugins.server.mempalace.adapting import Data, counted, each_adapted
from graphpalace_plugins.tools.drawers import OnlyWing

_MOST_ROOMS = 50
_MOST_IN_STATS = 10

_Wing = Annotated[str, "The wing."]
_Room = Annotated[str, "A room in it that holds a drawer."]
_NotKept = Annotated[str | None, "It is not stored, since a tunnel joins whole rooms."]


def traverse(
    palace: Palace,
    *,
    start_room: Annotated[str, "The name of a room."],
    max_hops: Annotated[int, "How many steps, from 1 to 10."] = 2,
) -> Data:
    """List the rooms near one. A step leads to every room with which a room's name shares a wing."""
    rooms = _rooms(palace)
    if start_room not in rooms:
        raise NotFoundError("No wing has that room. Take a name from mempalace_list_rooms.")
    found: list[Data] = [rooms.pop(start_room) | {"hop": 0}]
    for hop in range(1, whole_number(max_hops, "max_hops", 1, 10) + 1):
        wings = {wing for room in found for wing in room["wings"]}
        near = {name: via for name, room in rooms.items() if (via := sorted(wings.intersection(room["wings"])))}
        found += [rooms.pop(name) | {"hop": hop, "connected_via": via} for name, via in near.items()]
    return {"start_room": start_room, "max_hops": max_hops} | counted("results", found[:_MOST_ROOMS])


def find_tunnels(palace: Palace, *, wing_a: OnlyWing = None, wing_b: OnlyWing = None) -> Data:
    """List the room names that several wings have, fullest first."""
    wanted = {wing_a, wing_b} - {None}
    shared = [room for room in _rooms(palace).values() if len(room["wings"]) > 1 and wanted <= set(room["wings"])]
    return counted("tunnels", shared[:_MOST_ROOMS])


def graph_stats(palace: Palace) -> Data:
    """Count the room names, and those that several wings have."""
    rooms = _rooms(palace).values()
    shared = sorted((room for room in rooms if len(room["wings"]) > 1), key=lambda room: -len(room["wings"]))
    return {
        "total_rooms": len(rooms),
        "tunnel_rooms": len(shared),
        "total_edges": sum(len(room["wings"]) * (len(room["wings"]) - 1) // 2 for room in shared),
        "rooms_per_wing": Counter(wing for room in rooms for wing in room["wings"]),
        "top_tunnels": shared[:_MOST_IN_STATS],
    }


def create_tunnel(
    palace: Palace,
    *,
    source_wing: _Wing,
    source_room: _Room,
    target_wing: _Wing,
    target_room: _Room,
    label: Annotated[str | None, "What connects them."] = None,
    source_drawer_id: _NotKept = None,
    target_drawer_id: _NotKept = None,
) -> Data:
    """Join two rooms, both ways. Returns the tunnel with its id."""
    label = HookRunner(palace).redact(label) if label else ""
    return _shown(palace.tunnels.add(source_wing, source_room, target_wing, target_room, label=label))


def list_tunnels(palace: Palace, *, wing: OnlyWing = None) -> Data:
    """List the tunnels that somebody has made."""
    return counted("tunnels", _made(palace, wing))


def delete_tunnel(palace: Palace, *, tunnel_id: Annotated[str, "From mempalace_list_tunnels."]) -> Data:
    """Part the two rooms of a tunnel."""
    found = [one for one in _made(palace) if one["id"] == tunnel_id]
    for one in found:
        palace.tunnels.remove(*one["source"].values(), *one["target"].values())
    return {"deleted": tunnel_id, "found": bool(found)}


def follow_tunnels(palace: Palace, *, wing: _Wing, room: _Room) -> Data:
    """List the rooms to which somebody has joined a room."""
    here, connections = palace.structure.resolve(wing, room), []
    for one in _made(palace, wing, room):
        direction, far = ("outgoing", "target") if tuple(one["source"].values()) == here else ("incoming", "source")
        there = {f"connected_{part}": name for part, name in one[far].items()}
        connections.append({"direction": direction, **there, "label": one["label"], "tunnel_id": one["id"]})
    return counted("connections", connections)


def _rooms(palace: Palace) -> dict[str, Data]:
    """Each name with its wings, fullest first."""
    rooms: dict[str, Data] = {}
    for room in palace.rooms():
        named = rooms.setdefault(room.name, {"room": room.name, "wings": [], "halls": [], "count": 0})
        named["wings"].append(room.wing)
        named["count"] += room.drawers
    return dict(sorted(rooms.items(), key=lambda item: -item[1]["count"]))


def _made(palace: Palace, wing: str | None = None, room: str | None = None) -> list[Data]:
    links = (*palace.tunnels.list(wing, room=room), *palace.tunnels.halls(wing, room=room))
    return [_shown(link) for link in links if link.reason == "user"]


def _shown(link: Tunnel) -> Data:
    ends = [(link.source_wing, link.source_room), (link.target_wing, link.target_room)]
    source, target = ({"wing": wing, "room": room} for wing, room in ends)
    id = hashlib.sha256(ascii(sorted(ends)).encode()).hexdigest()[:16]
    return {"id": id, "source": source, "target": target, "label": link.label}


TOOLS = (
    *each_adapted(traverse, find_tunnels, list_tunnels, follow_tunnels, adapts="find_tunnels"),
    *each_adapted(graph_stats, create_tunnel, delete_tunnel),
)
