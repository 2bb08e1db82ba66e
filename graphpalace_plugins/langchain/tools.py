"""The memory tools, for LangChain agents and chains."""

import asyncio
import json
from typing import Any

from langchain_core.tools import BaseTool, ToolException

from graphpalace import InputError, Palace, PalaceError
from graphpalace_plugins.langchain import checks
from graphpalace_plugins.langchain.messages import PAUSED
from graphpalace_plugins.langchain.tool_run import palace_of_run, settings
from graphpalace_plugins.tools import MEMORY_TOOLS, Tool


def palace_tools(palace: Palace, *, tenant_key: str | None = None, read_only: bool = False) -> list[BaseTool]:
    """Tools to search, save, browse, forget and give feedback, or with `read_only` those that change nothing.

    `tenant_key` names the value in a run's context or config that says whose memory they use.
    """
    if tenant_key is not None and not (isinstance(tenant_key, str) and tenant_key.strip()):
        raise InputError(f'tenant_key must be the name of a key, such as "user_id", not {tenant_key!r}.')
    return [
        _PalaceTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.schema,
            handle_tool_error=True,
            tool=tool,
            palace=checks.a_palace(palace),
            tenant_key=tenant_key,
        )
        for tool in MEMORY_TOOLS
        if not (read_only and tool.writes)
    ]


class _PalaceTool(BaseTool):
    tool: Tool
    palace: Palace
    tenant_key: str | None

    def _run(self, /, **arguments: Any) -> str:
        # A run with no tenant is the program's mistake, which the model cannot mend, so that error ends the run.
        palace = palace_of_run(self.palace, self.tenant_key)
        if self.tool.writes and any(settings(PAUSED)):
            raise ToolException("This turn is private, so memory cannot be changed in it.")
        try:
            return json.dumps(self.tool.call(palace, arguments), ensure_ascii=False)
        except PalaceError as error:
            raise ToolException(str(error)) from error

    async def _arun(self, /, **arguments: Any) -> str:
        return await asyncio.to_thread(self._run, **arguments)
