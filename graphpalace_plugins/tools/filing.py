"""Tools that help an agent to decide where a memory goes, and whether it is new."""

from typing import Annotated, Any

from graphpalace import Palace
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.tools.tool import Tool

_MOST_ROOMS = 200


def get_taxonomy(palace: Palace) -> dict[str, Any]:
    """List the wings of long-term memory with their rooms and how many memories each has, fullest first."""
    rooms = sorted(palace.rooms(), key=lambda room: -room.drawers)
    wings: dict[str, dict[str, int]] = {}
    for room in rooms[:_MOST_ROOMS]:
        wings.setdefault(room.wing, {})[room.name] = room.drawers
    return {"total_rooms": len(rooms), "wings": wings}


def check_duplicate(
    palace: Palace,
    *,
    content: Annotated[str, "The text that you mean to save."],
    threshold: Annotated[float, "How alike a memory must be, from 0 to 1."] = 0.9,
) -> dict[str, Any]:
    """Find the memories that nearly repeat a text. Read them before you skip it: a correction looks alike too."""
    hits = palace.duplicates(Session(palace).redact(content), threshold=threshold)
    return {
        "duplicates": [
            {
                "id": hit.drawer.id,
                "text": hit.excerpt.encode(errors="replace").decode(),
                "similarity": round(hit.similarity, 2),
            }
            for hit in hits
        ]
    }


TOOLS = (Tool(get_taxonomy, writes=False), Tool(check_duplicate, writes=False))
