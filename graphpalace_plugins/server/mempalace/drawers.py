"""Drawers, wings and rooms, for REST and MCP alike."""

from collections import Counter
from contextlib import suppress
from typing import Annotated

from graphpalace import InputError, NotFoundError, Palace
from graphpalace_plugins.server.mempalace.adapting import OUR_TOOLS, Data, call, each_adapted, every
from graphpalace_plugins.tools.drawers import DrawerId, OnlyRoom, OnlyWing, Query

_PREVIEW_CHARACTERS = 200
_LONGEST_DRAWER = 10_000_000


def status(palace: Palace) -> Data:
    """Count the drawers. Returns total_drawers, and the count for each name in wings and in rooms."""
    tree = _tree(palace)
    rooms: Counter[str] = Counter()
    for counts in tree.values():
        rooms.update(counts)
    wings = {wing: sum(counts.values()) for wing, counts in tree.items()}
    return call("palace_status", palace) | {"total_drawers": rooms.total(), "wings": wings, "rooms": rooms}


def list_wings(palace: Palace) -> Data:
    """List the wings. Returns wings, each with wing and drawers."""
    wings = every("list_wings", "wings", palace)
    return {"wings": [{"wing": wing["name"], "drawers": wing["drawers"]} for wing in wings]}


def list_rooms(palace: Palace, *, wing: OnlyWing = None) -> Data:
    """List the rooms. Returns rooms, each with wing, room and drawers."""
    rooms = every("list_rooms", "rooms", palace, wing_id=wing)
    return {"rooms": [{"wing": room["wing"], "room": room["name"], "drawers": room["drawers"]} for room in rooms]}


def get_taxonomy(palace: Palace) -> Data:
    """Count the drawers in each room of each wing. Returns total and taxonomy."""
    tree = _tree(palace)
    return {"total": sum(sum(counts.values()) for counts in tree.values()), "taxonomy": tree}


def search(
    palace: Palace,
    *,
    query: Query,
    limit: Annotated[int, OUR_TOOLS["search"].schema["properties"]["k"]["description"]] = 5,
    wing: OnlyWing = None,
    room: OnlyRoom = None,
    max_distance: Annotated[float, "Leave out what is further than this. Distance is 1 - similarity. 0 is off."] = 1.5,
    context: Annotated[str | None, "Text to put before the query."] = None,
) -> Data:
    """Search by words and meaning. Returns count, and results: whole drawers with similarity and distance."""
    if max_distance < 0:
        raise InputError(f"max_distance must be 0 or more, not {max_distance}.")
    query = f"{context}\n{query}" if context else query
    try:
        hits = call("search", palace, query=query, k=limit, wing=wing, room=room)["drawers"]
    except InputError as error:
        raise InputError(str(error).replace("k must", "limit must", 1)) from None
    results = []
    for hit in hits:
        distance = round(1 - hit["similarity"], 4)
        if not 0 < max_distance < distance:
            with suppress(NotFoundError):  # it has just been deleted
                drawer = _whole(palace, hit["id"]) if "partial" in hit or "metadata_omitted" in hit else hit
                results.append(_shown(drawer) | {"similarity": hit["similarity"], "distance": distance})
    return {"results": results, "count": len(results)}


def list_drawers(
    palace: Palace,
    *,
    wing: OnlyWing = None,
    room: OnlyRoom = None,
    limit: Annotated[int, OUR_TOOLS["list_drawers"].schema["properties"]["limit"]["description"]] = 20,
    offset: Annotated[int, "How many to skip."] = 0,
) -> Data:
    """List drawers, newest first. Returns count, offset, total, and drawers, each with a content_preview."""
    page = {"limit": limit, "offset": offset, "max_characters": _PREVIEW_CHARACTERS}
    listed = call("list_drawers", palace, wing=wing, room=room, **page)
    drawers = [
        _heading(drawer) | {"content_preview": drawer["content"] + ("..." if "partial" in drawer else "")}
        for drawer in listed["drawers"]
    ]
    return {"drawers": drawers, "count": len(drawers), "offset": offset, "total": listed["total"]}


def add_drawer(
    palace: Palace,
    *,
    wing: Annotated[str, "The project, person or domain."],
    room: Annotated[str, "The topic."],
    content: Annotated[str, "The text, which is kept word for word."],
    source_file: Annotated[str | None, "A label for where it came from. No file is read."] = None,
    added_by: Annotated[str | None, "Who is storing it."] = None,
) -> Data:
    """Store a text, once for each room. Returns success, drawer_id, wing and room."""
    origin = {"source": source_file, "metadata": added_by and {"added_by": added_by}}
    added = call("add_drawer", palace, content=content, wing=wing, room=room, **origin)
    return {"success": True} | _heading(added["drawer"])


def get_drawer(palace: Palace, *, drawer_id: DrawerId) -> Data:
    """Read a drawer whole. Returns drawer_id, content, wing, room and metadata."""
    return _shown(_whole(palace, drawer_id))


def update_drawer(
    palace: Palace,
    *,
    drawer_id: DrawerId,
    content: Annotated[str | None, "The new text."] = None,
    wing: Annotated[str | None, "The new wing."] = None,
    room: Annotated[str | None, "The new room."] = None,
) -> Data:
    """Edit or move a drawer. Returns success, drawer_id, wing and room."""
    if not (content or wing or room):
        raise InputError("There is nothing to change. Pass content, wing or room.")
    updated = call("update_drawer", palace, drawer_id=drawer_id, content=content, wing=wing, room=room)
    return {"success": True} | _heading(updated["drawer"])


def delete_drawer(palace: Palace, *, drawer_id: DrawerId) -> Data:
    """Delete a drawer for good. Returns success and drawer_id."""
    return {"success": True, "drawer_id": call("delete_drawer", palace, drawer_id=drawer_id)["deleted"]}


def check_duplicate(
    palace: Palace,
    *,
    content: Annotated[str, "The text that you mean to store."],
    threshold: Annotated[float, "How alike a drawer must be, from 0 to 1."] = 0.9,
) -> Data:
    """Find the drawers that nearly repeat a text. Returns is_duplicate and duplicates."""
    alike = call("check_duplicate", palace, content=content, threshold=threshold)["duplicates"]
    found = {one["id"]: one for one in alike}
    duplicates = [
        {"drawer_id": drawer.id, "wing": drawer.wing, "room": drawer.room}
        | {"similarity": found[drawer.id]["similarity"], "content": found[drawer.id]["text"][:_PREVIEW_CHARACTERS]}
        for drawer in palace.get_many(list(found))
    ]
    return {"is_duplicate": bool(duplicates), "duplicates": duplicates}


def _tree(palace: Palace) -> dict[str, dict[str, int]]:
    tree: dict[str, dict[str, int]] = {}
    for room in every("list_rooms", "rooms", palace):
        tree.setdefault(room["wing"], {})[room["name"]] = room["drawers"]
    return tree


def _whole(palace: Palace, id: str) -> Data:
    drawer: Data = call("get_drawer", palace, drawer_id=id, max_characters=_LONGEST_DRAWER)["drawer"]
    return drawer


def _heading(drawer: Data) -> Data:
    return {"drawer_id": drawer["id"], "wing": drawer["wing"], "room": drawer["room"], "filed_at": drawer["at"]}


def _shown(drawer: Data) -> Data:
    stored = drawer.get("metadata", {})
    source = {"source_file": stored["source"]} if "source" in stored else {}
    metadata = {"wing": drawer["wing"], "room": drawer["room"], "filed_at": drawer["at"]} | source | stored
    outdated = {"superseded_by": drawer["superseded_by"]} if "superseded_by" in drawer else {}
    return _heading(drawer) | source | outdated | {"content": drawer["content"], "metadata": metadata}


TOOLS = (
    *each_adapted(list_wings, list_rooms, get_taxonomy, search, check_duplicate, list_drawers),
    *each_adapted(add_drawer, get_drawer, update_drawer, delete_drawer),
)
