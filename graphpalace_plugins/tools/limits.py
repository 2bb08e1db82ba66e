"""Keep what a tool returns small, and fit for any client."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from graphpalace_plugins.hooks.adapting import whole_number

T = TypeVar("T")
Offset = Annotated[int, "How many to skip: the last page's next_offset."]


def page(limit: int, offset: int, most: int) -> slice:
    whole_number(offset, "offset")
    return slice(offset, offset + whole_number(limit, "limit", 1, most))


def more(end: int, total: int) -> dict[str, int]:
    """Where the next page starts, if there is one."""
    return {"next_offset": end} if end < total else {}


def listing(name: str, wanted: slice, items: Sequence[T], show: Callable[[T], object]) -> dict[str, Any]:
    """One page of the items under `name`, with their total and where the next page starts."""
    return {"total": len(items), name: list(map(show, items[wanted])), **more(wanted.stop, len(items))}


def sendable(text: str) -> str:
    """No provider takes half a surrogate pair."""
    return text.encode(errors="replace").decode()


def json_safe(value: Any, digits: int | None = None) -> Any:
    """The same data, with whatever JSON lacks, such as a decimal, a date or infinity, written as text."""
    if isinstance(value, dict):
        return {sendable(str(key)): json_safe(item, digits) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_safe(item, digits) for item in value]
    if isinstance(value, float) and math.isfinite(value):
        return value if digits is None else round(value, digits)
    return value if value is None or isinstance(value, int) else sendable(str(value))
