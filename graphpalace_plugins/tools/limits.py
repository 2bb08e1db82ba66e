"""Keep what a tool returns small, and fit for any client."""

import json
import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Annotated, Any, TypeVar

from graphpalace.prompt import count_tokens
from graphpalace_plugins.hooks.adapting import whole_number

T = TypeVar("T")
Offset = Annotated[int, "How many to skip: the last page's next_offset."]

most_tokens: ContextVar[int | None] = ContextVar("graphpalace_most_tokens", default=None)
"""Where a page ends early, for a client that limits a result's size."""


def page(limit: int, offset: int, most: int) -> slice:
    whole_number(offset, "offset")
    return slice(offset, offset + whole_number(limit, "limit", 1, most))


def paged(offset: int, count: int, total: int, show: Callable[[int], dict[str, Any]]) -> dict[str, Any]:
    """`show(count)` with where the next page starts, or `show` of fewer if that is over `most_tokens`."""
    while True:
        result = show(count) | ({"next_offset": offset + count} if offset + count < total else {})
        most = most_tokens.get()
        if most is None or count <= 1 or (tokens := count_tokens(json.dumps(result, ensure_ascii=False))) <= most:
            return result
        count = max(count * most // tokens, 1)


def rest(name: str, shown: Sequence[object], offset: int, /, **fields: object) -> dict[str, Any]:
    """The items from `offset` on, under `name`. They are one page unless they are over `most_tokens`."""
    left = list(shown[whole_number(offset, "offset") :])
    return paged(offset, len(left), len(shown), lambda count: {**fields, name: left[:count]})


def listing(name: str, wanted: slice, items: Sequence[T], show: Callable[[T], object]) -> dict[str, Any]:
    """One page of the items under `name`, with their total and where the next page starts."""
    shown = list(map(show, items[wanted]))
    return paged(wanted.start, len(shown), len(items), lambda count: {"total": len(items), name: shown[:count]})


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
