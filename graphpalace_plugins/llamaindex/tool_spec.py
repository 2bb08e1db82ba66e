"""The palace's agent tools, for LlamaIndex."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, get_args

from llama_index.core.tools import ToolMetadata
from llama_index.core.tools.tool_spec.base import SPEC_FUNCTION_TYPE, BaseToolSpec
from pydantic import BaseModel, ConfigDict, Field, create_model

from graphpalace import Palace
from graphpalace_plugins.hooks.adapting import require_palace
from graphpalace_plugins.kit.tools import called
from graphpalace_plugins.tools import MEMORY_TOOLS, Tool
from graphpalace_plugins.tools.tool import nullable_schema, offered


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
        return _Metadata(name=tool.name, description=tool.description, fn_schema=_arguments(tool))

    def _bound(self, tool: Tool) -> Callable[..., str]:
        def call(*values: Any, **named: Any) -> str:
            # LlamaIndex passes a lone argument by position.
            arguments = dict(zip(tool.schema["properties"], values, strict=False)) | named
            return called(tool, self._palace, arguments)

        call.__name__, call.__doc__ = tool.name, tool.description
        return call


class _Metadata(ToolMetadata):
    def to_openai_tool(self, skip_length_check: bool = False) -> dict[str, Any]:
        """Strict mode requires every argument. LlamaIndex's client leaves that to the tool, and never says it is on."""
        tool = super().to_openai_tool(skip_length_check)
        parameters = tool["function"]["parameters"]
        parameters["required"] = list(parameters["properties"])
        return tool


def _arguments(tool: Tool) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for parameter in list(inspect.signature(tool.function).parameters.values())[1:]:
        kind, meaning = get_args(parameter.annotation)
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[parameter.name] = (kind if default is ... else kind | None, Field(default, description=meaning))
    config = ConfigDict(json_schema_extra=lambda schema: schema.update(nullable_schema(tool)))
    return create_model(tool.name, __config__=config, **fields)
