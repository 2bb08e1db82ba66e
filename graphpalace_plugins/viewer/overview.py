"""What the page draws: wings, rooms, links, heat and findings, as JSON values."""

import math
from typing import Any

from graphpalace import Findings, Palace, Tunnel

Json = dict[str, Any]
RoomKey = tuple[str, str]

_ALL = 10**9


def overview(palace: Palace, *, text: bool) -> Json:
    """Without `text`, the only stored words in it are the names of the tenant, the wings and the rooms."""
    rooms, wings, spots = palace.rooms(), palace.wings(), palace.trails.rooms()
    numbers = {(room.wing, room.name): number for number, room in enumerate(rooms)}
    room_of = {spot.node: room for room, spot in spots.items()}
    link_heat = {
        frozenset((room_of.get(trail.source), room_of.get(trail.target))): trail.strength
        for trail in palace.trails.hot_paths(_ALL)
    }
    # One use leaves 0.2, which should already show.
    heat = {room: math.sqrt(min(spot.exploitation, 1)) for room, spot in spots.items()}
    return {
        "tenant": palace.tenant,
        "at": palace.now().isoformat(),
        "wings": [{"name": wing.name, "description": wing.description if text else ""} for wing in wings],
        "rooms": [
            {
                "wing": room.wing,
                "name": room.name,
                "drawers": room.drawers,
                "description": room.description if text else "",
                "heat": round(heat.get((room.wing, room.name), 0), 2),
            }
            for room in rooms
        ],
        "links": [
            {
                "ends": [numbers[end] for end in _ends(link)],
                "kind": link.kind,
                "reason": link.reason,
                "label": link.label if text else "",
                "strength": link.strength,
                "heat": round(link_heat.get(frozenset(_ends(link)), 0), 2),
            }
            for link in (*palace.tunnels.list(), *palace.tunnels.halls())
            if all(end in numbers for end in _ends(link))  # a writer may have added a room since they were listed
        ],
        "findings": _findings(palace.graph.findings(), text),
    }


def _ends(link: Tunnel) -> tuple[RoomKey, RoomKey]:
    return (link.source_wing, link.source_room), (link.target_wing, link.target_room)


def _findings(found: Findings, text: bool) -> Json:
    return {
        "isolatedWings": found.isolated_wings,
        "weakLinks": [{"places": _ends(weak.tunnel), "holds": weak.holds} for weak in found.weak_links],
        "totalWeakLinks": found.total_weak_links,
        "conflicts": [
            {
                "facts": [str(pair.first), str(pair.second)] if text else [],
                "places": sorted({(each.wing, each.room) for each in (*pair.first_sources, *pair.second_sources)}),
            }
            for pair in found.conflicts
        ],
        "totalConflicts": found.total_conflicts,
        "themes": [
            {"label": theme.label if text else "", "drawers": theme.drawers, "places": theme.rooms}
            for theme in found.themes
        ],
    }
