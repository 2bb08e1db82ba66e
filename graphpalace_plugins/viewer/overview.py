"""A palace as a whole: its name and size, and the wings, rooms, links, heat and findings that are drawn."""

import math

from graphpalace import Findings, Palace, Tunnel
from graphpalace_plugins.viewer.fields import Json

RoomKey = tuple[str, str]

_ALL = 10**9
_MOST_SPEAKERS = 200


def summary(palace: Palace) -> Json:
    """What every view needs. It is quick at any size."""
    status = palace.status()
    return {
        "palace": status.location,
        "tenant": palace.tenant,
        "memories": status.drawers,
        "speakers": list(palace.conversations.speakers())[:_MOST_SPEAKERS],
        "wings": _wings(palace, text=True),
    }


def graph(palace: Palace, *, text: bool) -> Json:
    """Without `text`, the only stored words in it are the names of the wings and the rooms."""
    palace.withheld.ids()  # a request to forget renames rooms only once it has been read
    rooms, spots = palace.rooms(), palace.trails.rooms()
    numbers = {(room.wing, room.name): number for number, room in enumerate(rooms)}
    room_of = {spot.node: room for room, spot in spots.items()}
    link_heat = {
        frozenset((room_of.get(trail.source), room_of.get(trail.target))): trail.strength
        for trail in palace.trails.hot_paths(_ALL)
    }
    # One use leaves 0.2, which should already show.
    heat = {room: math.sqrt(min(spot.exploitation, 1)) for room, spot in spots.items()}
    return {
        "memories": sum(room.drawers for room in rooms),
        "wings": _wings(palace, text=text),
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


def _wings(palace: Palace, *, text: bool) -> list[Json]:
    return [{"name": wing.name, "description": wing.description if text else ""} for wing in palace.wings()]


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
            {"drawers": theme.drawers, "places": theme.rooms}
            | ({"label": theme.label, "ids": theme.drawer_ids} if text else {})
            for theme in found.themes
        ],
    }
