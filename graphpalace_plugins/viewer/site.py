"""What a served palace answers at each path, and the changes that it takes."""

from collections.abc import Callable
from functools import partial

from graphpalace import InputError, Palace
from graphpalace_plugins.tools import SERVER_TOOLS
from graphpalace_plugins.viewer import about, conversations, memories, review, rooms
from graphpalace_plugins.viewer.fields import Fields, Json
from graphpalace_plugins.viewer.overview import graph, summary
from graphpalace_plugins.viewer.page import page
from graphpalace_plugins.viewer.server import Site

_READINGS: dict[str, Callable[[Palace, Fields], object]] = {
    "/summary": lambda palace, _: summary(palace),
    "/graph": lambda palace, _: graph(palace, text=True),
    "/room": rooms.of_room,
    "/search": memories.search,
    "/recent": memories.recent,
    "/memories": memories.with_ids,
    "/memory": memories.one,
    "/dependents": memories.dependents,
    "/conversations": conversations.listed,
    "/transcript": conversations.transcript,
    "/profile": about.profile,
    "/facts": about.facts,
    "/diaries": about.diaries,
    "/diary": about.diary,
    "/withheld": about.withheld,
    "/preview": about.preview,
    "/conflicts": review.conflicts,
    "/proposals": review.proposals,
}
_CHANGES = {
    "update_drawer",
    "delete_drawer",
    "remove_from_profile",
    "restore_to_profile",
    "undo_withheld",
    "kg_invalidate",
    "dream",
    "apply_proposal",
    "dismiss_proposal",
}
_TOOLS = {tool.name: tool for tool in SERVER_TOOLS if tool.name in _CHANGES}


def site_of(palace: Palace, *, edit: bool) -> Site:
    return Site(
        page=lambda: page(summary(palace) | {"editable": edit}, served=True),
        readings={path: partial(read, palace) for path, read in _READINGS.items()},
        change=partial(_change, palace) if edit else None,
    )


def _change(palace: Palace, request: object) -> Json:
    match request:
        case {"tool": str(name), "arguments": dict(arguments)} if name in _TOOLS:
            return _TOOLS[name].call(palace, arguments)
    raise InputError(f'A change is {{"tool": NAME, "arguments": {{...}}}}, with one of {", ".join(_TOOLS)}.')
