"""The memory tools, for LangChain agents and chains."""

import asyncio
from collections.abc import Iterable
from typing import Any

from langchain_core.tools import BaseTool, ToolException

from graphpalace import Palace, PalaceError
from graphpalace_plugins.hooks.adapting import require_palace
from graphpalace_plugins.kit.tenants import check_tenant_key
from graphpalace_plugins.kit.tools import called
from graphpalace_plugins.langchain.caller import is_paused, palace_of_caller, running_context
from graphpalace_plugins.tools import MEMORY_TOOLS, Tool
from graphpalace_plugins.tools.tool import nullable_schema, offered


def palace_tools(
    palace: Palace, *, tools: Iterable[Tool] = MEMORY_TOOLS, tenant_key: str | None = None, read_only: bool = False
) -> list[BaseTool]:
    """Return the definitions in `tools` as LangChain tools, or with `read_only` those that change nothing.

    `tenant_key` names the value in a run's context or config that says whose memory they use, and with None it is the
    palace's tenant. Each tool returns JSON, and a `PalaceError` goes back to the model as its result.

    Raises `InputError` if `tools` holds anything but a `Tool`, or for a `tenant_key` on a palace that is not the
    default tenant's. A run that lacks the key's value raises it too.
    """
    check_tenant_key(tenant_key, require_palace(palace))
    return [
        _PalaceTool(
            name=tool.name,
            description=tool.description,
            args_schema=nullable_schema(tool),
            handle_tool_error=True,
            tool=tool,
            palace=palace,
            tenant_key=tenant_key,
        )
        for tool in offered(tools, read_only=read_only)
    ]


class _PalaceTool(BaseTool):
    tool: Tool
    palace: Palace
    tenant_key: str | None

    def _run(self, /, **arguments: Any) -> str:
        # A run with no tenant is the program's mistake, which the model cannot mend, so that error ends the run.
        palace = palace_of_caller(self.palace, self.tenant_key, context := running_context())
        private = is_paused(context)
        try:
            return called(self.tool, palace, arguments, private=private)
        except PalaceError as error:
            raise ToolException(str(error)) from error

    async def _arun(self, /, **arguments: Any) -> str:
        return await asyncio.to_thread(self._run, **arguments)
