"""Long-term memory for the SDK's agents."""

import asyncio
import json
from collections.abc import Iterable
from typing import Any

import agents
from agents.tool_context import ToolContext

from graphpalace_plugins.kit import Adapter, BoundTool
from graphpalace_plugins.kit.tenants import PAUSED
from graphpalace_plugins.openai_agents.items import ItemForm
from graphpalace_plugins.openai_agents.runner import PalaceRunner
from graphpalace_plugins.openai_agents.turn import current
from graphpalace_plugins.tools import MEMORY_TOOLS, Tool


class PalaceMemory(Adapter):
    """Keeps each turn that `runner` runs, and sends each of the user's messages to the model with a block of memory.

    The user is the `user_id` of the run's `context`. The conversation is the session's id, or else the
    `conversation_id`, or else the run config's `group_id`. The arguments and errors are `Adapter`'s.
    """

    form = ItemForm()
    user_advice = "Pass it in the run's context=, as a key or an attribute."

    @property
    def runner(self) -> PalaceRunner:
        """Use it in place of `Runner`. It has `run`, `run_sync` and `run_streamed`, with the same arguments."""
        return PalaceRunner(self)

    def tools(self, tools: Iterable[Tool] = MEMORY_TOOLS, *, read_only: bool = False) -> list[agents.Tool]:
        """Return the tools for `Agent(tools=...)`, in strict mode. The arguments and errors are those of `bind`."""
        return [_function_tool(tool) for tool in self.bind(tools, read_only=read_only)]


def _function_tool(tool: BoundTool) -> agents.FunctionTool:
    async def invoke(context: ToolContext[Any], text: str) -> str:
        try:
            arguments = json.loads(text or "{}")
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict):
            return json.dumps({"error": f"The arguments of {tool.name} must be a JSON object."})
        turn = current.get()
        privacy = {PAUSED: bool(turn and turn.is_private)}
        return await asyncio.to_thread(tool.call, arguments, context.context, privacy)

    return agents.FunctionTool(tool.name, tool.description, tool.schema, invoke)
