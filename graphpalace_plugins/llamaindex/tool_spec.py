"""The palace's agent tools, for LlamaIndex."""

import inspect
import json
from collections.abc import Callable, Iterable
from typing import Any, get_args

from llama_index.core.tools import ToolMetadata
from llama_index.core.tools.tool_spec.base import SPEC_FUNCTION_TYPE, BaseToolSpec
from pydantic import BaseModel, Field, create_model

from graphpalace import Palace
from graphpalace_plugins.hooks.adapting import require_palace
from graphpalace_plugins.tools import MEMORY_TOOLS, Tool
from graphpalace_plugins.tools.tool import offered


class PalaceToolSpec(BaseToolSpec):
    """Tools over one tenant's memories. The tenant is the palace's, and no argument of a tool can name another.

    Each tool returns JSON. `read_only` leaves out those that write. Raises `InputError` if `tools` holds anything but a
    `Tool`.
    """

    def __init__(self, palace: Palace, *, tools: Iterable[Tool] = MEMORY_TOOLS, read_only: bool = False) -> None:
        self._palace = require_palace(palace)
        self._tools = {tool.name: tool for tool in offered(tools, read_only=read_only)}
        for name, tool in self._tools.items():
            setattr(self, name, self._bound(tool))  # where the base class looks for it
        self.spec_functions = list(self._tools)

    def get_metadata_from_fn_name(
        self, fn_name: str, spec_functions: list[SPEC_FUNCTION_TYPE] | None = None
    ) -> ToolMetadata:
        """Return a tool's name, description and schema. Raises `KeyError` if it is not offered."""
        tool = self._tools[fn_name]
        return ToolMetadata(name=tool.name, description=tool.description, fn_schema=_arguments(tool))

    def _bound(self, tool: Tool) -> Callable[..., str]:
        def call(*values: Any, **named: Any) -> str:
            # LlamaIndex passes a lone argument by position.
            arguments = dict(zip(tool.schema["properties"], values, strict=False)) | named
            return json.dumps(tool.call(self._palace, arguments), ensure_ascii=False)

        call.__name__, call.__doc__ = tool.name, tool.description
        return call


def _arguments(tool: Tool) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for parameter in list(inspect.signature(tool.function).parameters.values())[1:]:
        kind, meaning = get_args(parameter.annotation)
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[parameter.name] = (kind, Field(default, description=meaning))
    return create_model(tool.name, **fields)
