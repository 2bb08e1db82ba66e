"""Tools that help an agent to decide where a memory goes, and whether it is new."""

from typing import Annotated, Any

from graphpalace import Palace
from graphpalace_plugins.hooks.runner import HookRunner
from graphpalace_plugins.hooks.withholding import allowed
from graphpalace_plugins.tools.limits import Offset, page, paged, sendable
from graphpalace_plugins.tools.tool import Tool

_MOST_ROOMS = 200


def get_taxonomy(
    palace: Palace,
    *,
    limit: Annotated[int, f"How many rooms to return, from 1 to {_MOST_ROOMS}."] = _MOST_ROOMS,
    offset: Offset = 0,
) -> dict[str, Any]:
    """List the wings of long-term memory with their rooms and how many memories each has, fullest first."""
    wanted, tree = page(limit, offset, _MOST_ROOMS), palace.taxonomy()
    # A wing with no rooms takes the place of one.
    entries = [(wing, part) for wing, rooms in tree.items() for part in [{r: n} for r, n in rooms.items()] or [{}]]
    fullest = sorted(entries, key=lambda entry: -sum(entry[1].values()))[wanted]

    def show(count: int) -> dict[str, Any]:
        wings: dict[str, dict[str, int]] = {}
        for wing, part in fullest[:count]:
            wings.setdefault(wing, {}).update(part)
        return {"total_rooms": sum(map(len, tree.values())), "wings": wings}

    return paged(offset, len(fullest), len(entries), show)


def check_duplicate(
    palace: Palace,
    *,
    content: Annotated[str, "The text that you mean to save."],
    threshold: Annotated[float, "How alike a memory must be, from 0 to 1."] = 0.9,
) -> dict[str, Any]:
    """Find the memories that nearly repeat a text. Read them before you skip it: a correction looks alike too."""
    hits = palace.duplicates(HookRunner(palace).redact(content), threshold=threshold)
    allows = allowed(palace)
    return {
        "duplicates": [
            {
                "id": hit.drawer.id,
                "text": sendable(hit.excerpt),
                "similarity": round(hit.similarity, 2),
            }
            for hit in hits
            if allows(hit.drawer)
        ]
    }


TAXONOMY = Tool(get_taxonomy, writes=False)
TOOLS = (TAXONOMY, Tool(check_duplicate, writes=False))
