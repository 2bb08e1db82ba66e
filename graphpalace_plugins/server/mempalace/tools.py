"""The MCP tools."""

from graphpalace_plugins.server.mempalace import activity, drawers, entities, facts, redirects, tunnels

MEMPALACE_TOOLS = (*activity.TOOLS, *drawers.TOOLS, *facts.TOOLS, *entities.TOOLS, *tunnels.TOOLS, *redirects.TOOLS)
