"""The tools that an agent can call, defined once for every framework and server."""

from graphpalace_plugins.tools import (
    archive,
    drawers,
    filing,
    findings,
    graph,
    links,
    orientation,
    proposals,
    structure,
)
from graphpalace_plugins.tools.diary import DIARY_TOOLS
from graphpalace_plugins.tools.facts import FACT_TOOLS
from graphpalace_plugins.tools.forgetting import FORGETTING_TOOLS
from graphpalace_plugins.tools.memory import MEMORY_TOOLS
from graphpalace_plugins.tools.profile import PROFILE_TOOLS
from graphpalace_plugins.tools.tool import Tool

GRAPH_TOOLS = (*graph.TOOLS, *findings.TOOLS, *links.TOOLS, *filing.TOOLS)
ALL_TOOLS = (*MEMORY_TOOLS, *FACT_TOOLS, *DIARY_TOOLS, *GRAPH_TOOLS, *PROFILE_TOOLS, *FORGETTING_TOOLS)

SERVER_TOOLS = (
    *orientation.TOOLS,
    *drawers.TOOLS,
    *structure.TOOLS,
    *FACT_TOOLS,
    *DIARY_TOOLS,
    *GRAPH_TOOLS,
    *proposals.TOOLS,
    *archive.TOOLS,
    *PROFILE_TOOLS,
    *FORGETTING_TOOLS,
)
CORE_TOOLS = (*orientation.TOOLS, *drawers.TOOLS, filing.TAXONOMY)

__all__ = [
    "ALL_TOOLS",
    "CORE_TOOLS",
    "DIARY_TOOLS",
    "FACT_TOOLS",
    "FORGETTING_TOOLS",
    "GRAPH_TOOLS",
    "MEMORY_TOOLS",
    "PROFILE_TOOLS",
    "SERVER_TOOLS",
    "Tool",
]
