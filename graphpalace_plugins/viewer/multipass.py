"""Read a graph in Multipass's JSON as what the page draws.

Its rooms are known by name alone, and each edge joins the room of one name in two wings.
"""

import math
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from unicodedata import normalize

from graphpalace import InputError
from graphpalace_plugins.importers import Source, json_records
from graphpalace_plugins.viewer.fields import Json
from graphpalace_plugins.viewer.overview import RoomKey

_MOST = {"wings": 500, "rooms": 10_000, "edges": 100_000}
_SHAPE = (
    'Multipass\'s JSON is {"nodes": {ROOM: {"wings": [...], "count": N}}, '
    '"edges": [{"room": ..., "wing_a": ..., "wing_b": ...}]}.'
)


def read_multipass(path: Path, *, text: bool = True) -> Json:
    """Without `text`, it has no halls or dates. Raises `InputError` if it is not such a graph, or is too large."""
    records = json_records(Source(path))
    match next(records, None), next(records, None):
        case {"nodes": dict(nodes), **rest}, None if isinstance(edges := rest.get("edges") or [], list):
            try:
                return _graph(nodes, edges, text) | {"from": path.name if text else "a file"}
            except InputError as error:
                raise InputError(f"{path} cannot be shown: {error}") from None
    raise InputError(f"{path} is not a graph. {_SHAPE}")


def _graph(nodes: Json, edges: list[Any], text: bool) -> Json:
    found = (room for name in sorted(nodes) for room in _rooms(name, nodes[name], text))
    rooms = {(room["wing"], room["name"]): room for room in found}
    wings = list(dict.fromkeys(wing for wing, _ in rooms))
    for kind, size in {"wings": len(wings), "rooms": len(rooms), "edges": len(edges)}.items():
        if size > _MOST[kind]:
            raise InputError(f"it has {size:,} {kind}, and the limit is {_MOST[kind]:,}. Show a part of it.")
    numbers = {room: number for number, room in enumerate(rooms)}
    links = _links(edges, numbers, text)
    reached = {wing for link in links for wing in link.pop("wings")}
    return {
        "memories": sum(_count(node, name) for name, node in nodes.items()),
        "wings": [{"name": wing, "description": ""} for wing in wings],
        "rooms": list(rooms.values()),
        "links": links,
        "findings": {
            "isolatedWings": [wing for wing in wings if wing not in reached and len(wings) > 1],
            "weakLinks": [],
            "conflicts": [],
            "themes": [],
        },
    }


def _rooms(name: str, node: object, text: bool) -> list[Json]:
    """One in each of its wings. The file has only their sum of drawers."""
    if not isinstance(node, dict) or not (wings := _texts(node, "wings", name)):
        raise InputError(f"the room {name!r:.80} has no wings. {_SHAPE}")
    halls, dates = _texts(node, "halls", name), sorted(_texts(node, "dates", name))
    notes = [
        len(wings) > 1 and f"The count is for all the {len(wings)} wings that have this room.",
        text and halls and f"Halls: {', '.join(halls)}.",
        text and dates and f"Dates: {' to '.join(dict.fromkeys([dates[0], dates[-1]]))}.",
    ]
    about = {"drawers": _count(node, name), "description": " ".join(note for note in notes if note), "heat": 0}
    return [{"wing": _name(wing), "name": _name(name), **about} for wing in wings]


def _links(edges: list[Any], numbers: dict[RoomKey, int], text: bool) -> list[Json]:
    """The file has an edge for each hall, and these make one tunnel."""
    counts: Counter[tuple[str, str, str]] = Counter()
    halls: defaultdict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    for number, edge in enumerate(edges, 1):
        match edge:
            case {"room": str(room), "wing_a": str(a), "wing_b": str(b)} if all(
                (_name(wing), _name(room)) in numbers for wing in (a, b)
            ):
                room, a, b = map(_name, (room, a, b))
                key = (room, min(a, b), max(a, b))
                counts[key] = max(counts[key], _count(edge, room), 1)
                halls[key] |= {edge["hall"]: None} if text and isinstance(edge.get("hall"), str) else {}
            case _:
                raise InputError(f"edge {number} does not name a room of the nodes, and two of its wings. {_SHAPE}")
    most = max(counts.values(), default=1)
    return [
        {
            "ends": [numbers[a, room], numbers[b, room]],
            "wings": (a, b),
            "kind": "tunnel",
            "reason": "name",
            "label": ", ".join(halls[room, a, b]),
            "strength": round(math.sqrt(count / most), 3),
            "heat": 0,
        }
        for (room, a, b), count in counts.most_common()
        if a != b
    ]


def _name(given: str) -> str:
    """An accent may be written in two ways."""
    return normalize("NFC", given)


def _texts(node: Json, key: str, room: str) -> list[str]:
    given = node.get(key) or []
    if not isinstance(given, list) or not all(isinstance(each, str) for each in given):
        raise InputError(f"the {key} of the room {room!r:.80} must be a list of texts, not {given!r:.80}.")
    return list(dict.fromkeys(given))


def _count(holder: Json, room: str) -> int:
    given = holder.get("count") or 0
    if isinstance(given, bool) or not isinstance(given, int | float) or not 0 <= given < 1e15 or given % 1:
        raise InputError(f"a count of the room {room!r:.80} must be a whole number, 0 or more, not {given!r:.80}.")
    return int(given)
