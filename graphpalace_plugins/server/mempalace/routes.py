"""The REST routes."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from graphpalace_plugins.server.mempalace import drawers
from graphpalace_plugins.server.mempalace.adapting import Data, adapted
from graphpalace_plugins.tools import Tool

BASE = "/mp/api/v1"
HEALTH_PATHS = ("/health", "/mp/mcp/health", f"{BASE}/health")


class Operation(NamedTuple):
    """`tool` is what the route runs, and `adapts` names the MCP tool that it stands for."""

    method: str
    path: str
    tool: Tool
    adapts: str


def _route(method: str, path: str, function: Callable[..., Data], adapts: str | None = None) -> Operation:
    tool, ours = adapted(function, adapts)
    return Operation(method, BASE + path, replace(tool, name=function.__name__), ours)


OPERATIONS = (
    _route("GET", "/status", drawers.status, "palace_status"),
    _route("GET", "/wings", drawers.list_wings),
    _route("GET", "/rooms", drawers.list_rooms),
    _route("GET", "/taxonomy", drawers.get_taxonomy),
    _route("POST", "/search", drawers.search),
    _route("GET", "/drawers", drawers.list_drawers),
    _route("POST", "/drawers", drawers.add_drawer),
    _route("GET", "/drawers/{drawer_id}", drawers.get_drawer),
    _route("PATCH", "/drawers/{drawer_id}", drawers.update_drawer),
    _route("DELETE", "/drawers/{drawer_id}", drawers.delete_drawer),
)
