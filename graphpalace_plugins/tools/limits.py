"""Keep what a tool returns small, and fit for any client."""

import math
import reprlib
from typing import Annotated, Any

from graphpalace import InputError

Offset = Annotated[int, "How many to skip: the last page's next_offset."]


def within(value: int, name: str, least: int, most: int) -> int:
    if not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {reprlib.repr(value)}.")
    return value


def page(limit: int, offset: int, most: int) -> slice:
    if offset < 0:
        raise InputError(f"offset must be a whole number, 0 or more, not {reprlib.repr(offset)}.")
    return slice(offset, offset + within(limit, "limit", 1, most))


def more(end: int, total: int) -> dict[str, int]:
    """Where the next page starts, if there is one."""
    return {"next_offset": end} if end < total else {}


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
