"""Call our own tools, so that their checks, redaction and withholding hold under mempalace-server's names too."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from graphpalace import Palace
from graphpalace_plugins.tools import SERVER_TOOLS, Tool

Data = dict[str, Any]

OUR_TOOLS = {tool.name: tool for tool in SERVER_TOOLS}


class Adapted(NamedTuple):
    """`tool` is offered only where the one of ours that it `adapts` is."""

    tool: Tool
    adapts: str


def adapted(function: Callable[..., Data], adapts: str | None = None) -> Adapted:
    ours = OUR_TOOLS[adapts or function.__name__]
    name = f"mempalace_{function.__name__}"
    return Adapted(Tool(function, writes=ours.writes, destructive=ours.destructive, name=name), ours.name)


def each_adapted(*functions: Callable[..., Data], adapts: str | None = None) -> tuple[Adapted, ...]:
    """With no `adapts`, each stands for the tool that has its name."""
    return tuple(adapted(function, adapts) for function in functions)


def call(tool: str, palace: Palace, /, **arguments: Any) -> Data:
    return OUR_TOOLS[tool].call(palace, arguments)


def every(tool: str, field: str, palace: Palace, **arguments: Any) -> list[Data]:
    """All the pages of a listing, since these clients know of none."""
    pages = [call(tool, palace, **arguments)]
    while offset := pages[-1].get("next_offset"):
        pages.append(call(tool, palace, **arguments, offset=offset))
    return [item for page in pages for item in page[field]]


def counted(name: str, items: Sequence[object]) -> Data:
    return {name: items, "count": len(items)}
