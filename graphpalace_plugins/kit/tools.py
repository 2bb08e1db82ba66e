"""The memory tools, in the form that a framework needs."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from graphpalace import Palace, PalaceError
from graphpalace_plugins.hooks.adapting import private_turn, setting
from graphpalace_plugins.kit.tenants import is_paused
from graphpalace_plugins.tools import Tool
from graphpalace_plugins.tools.tool import nullable_schema


class BoundTool:
    """A tool that works on the memory of whichever user a run is for. `Adapter.bind` makes it.

    `schema` is the JSON Schema of its arguments. An optional one may be null, as providers' strict modes need.
    """

    def __init__(self, tool: Tool, palace_for: Callable[[Sequence[object]], Palace]) -> None:
        self.name, self.description, self.schema = tool.name, tool.description, nullable_schema(tool)
        self._tool, self._palace_for = tool, palace_for

    def call(self, arguments: Mapping[str, Any], *contexts: object) -> str:
        """Return the result as JSON. A `PalaceError` is the model's to mend, so it becomes {"error": message}.

        `contexts` are as in `Adapter.run`, and it raises as that does.
        """
        palace, private = self._palace_for(contexts), is_paused(contexts)
        try:
            return called(self._tool, palace, arguments, private=private)
        except PalaceError as error:
            return json.dumps({"error": str(error)}, ensure_ascii=False)


def called(tool: Tool, palace: Palace, arguments: Mapping[str, Any], *, private: bool = False) -> str:
    with setting(private_turn, private or private_turn.get()):
        return json.dumps(tool.call(palace, arguments), ensure_ascii=False)
