"""The tools that an agent can call, defined once for every framework and server."""

from graphpalace_plugins.tools.memory import MEMORY_TOOLS
from graphpalace_plugins.tools.tool import Tool

__all__ = ["MEMORY_TOOLS", "Tool"]
