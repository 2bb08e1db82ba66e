"""Check what callers pass in, before anything is embedded or written."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

from graphpalace.errors import InputError, shown

T = TypeVar("T")

MAX_TEXT_BYTES = 10_000_000
MAX_NAME_CHARACTERS = 1024
MAX_NESTING = 64
# A tenant, a collection and a name must fit in one entry of a PostgreSQL index.
_MAX_NAME_BYTES, _MAX_SHORT_NAME_BYTES = 2048, 256

# PostgreSQL cannot hold NUL in a text column, and no database can hold half a surrogate pair.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def encode(text: str) -> bytes:
    """UTF-8 that keeps even a lone surrogate, so that any string comes back as it went in."""
    return text.encode("utf-8", "surrogatepass")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def text(value: object, what: str, *, blank_ok: bool = False) -> bytes:
    if not isinstance(value, str):
        raise InputError(f"{what} must be a string, not {shown(value)}.")
    data = encode(value[: MAX_TEXT_BYTES + 1])
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"{what} has {len(value):,} characters, over the limit of 10 MB. Split it into parts.")
    if not blank_ok and (not value or value.isspace()):
        raise InputError(f"{what} is blank: {shown(value)}. Pass some text.")
    return data


def name(value: object, what: str) -> str:
    if not isinstance(value, str) or not value or value.isspace():
        raise InputError(f"{what} must be a string that is not blank, not {shown(value)}.")
    if len(value) > MAX_NAME_CHARACTERS:
        raise InputError(f"{what} {shown(value)} is over {MAX_NAME_CHARACTERS} characters. Use a shorter one.")
    if UNSTORABLE.search(value):
        raise InputError(f"{what} {shown(value)} holds a NUL or half a surrogate pair. Remove it.")
    return value if value.isascii() else _within_bytes(value, what, _MAX_NAME_BYTES)


def short_name(value: object, what: str) -> str:
    """The name of a tenant or a collection, which leads every key."""
    return _within_bytes(name(value, what), what, _MAX_SHORT_NAME_BYTES)


def _within_bytes(value: str, what: str, most: int) -> str:
    if len(value.encode()) > most:
        raise InputError(f"{what} {shown(value)} is over {most} bytes in UTF-8. Use a shorter one.")
    return value


def optional_name(value: object, what: str) -> str | None:
    return None if value is None else name(value, what)


def whole_number(value: object, what: str, *, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} must be a whole number, {least} or more, not {shown(value)}.")
    return min(int(value), 2**62)


def fraction(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{what} must be a number from 0 to 1, not {shown(value)}.")
    return float(value)


def above_zero(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) > 0:
        raise InputError(f"{what} must be a number above 0, not {shown(value)}.")
    return float(value)


def flag(value: object, what: str) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{what} must be True or False, not {shown(value)}.")
    return value


def optional_function(value: T, what: str) -> T:
    if not (value is None or callable(value)):
        raise InputError(f"{what} must be a function or None, not {shown(value)}.")
    return value


def choice(value: T, what: str, choices: tuple[str, ...]) -> T:
    if value not in choices:
        raise InputError(f"{what} must be one of {', '.join(choices)}, not {shown(value)}.")
    return value


def many(values: Iterable[T], what: str) -> list[T]:
    """A list of the values. One string is refused, since it would be read letter by letter."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be a list, not {shown(values)}. Put a single one in [ ].")
    return list(values)


def metadata(value: object) -> str:
    """The metadata as JSON. Whatever JSON would drop or change is refused."""
    if value is None:
        return "{}"
    if not isinstance(value, Mapping):
        raise InputError(f"metadata must be a dict, not {shown(value)}.")
    checked = json_value(value, "metadata")
    try:
        encoded = json.dumps(checked, separators=(",", ":"))
    except ValueError as error:
        raise InputError("metadata holds a number with too many digits for JSON. Store it as a string.") from error
    if len(encoded) > MAX_TEXT_BYTES:
        raise InputError(f"metadata takes {len(encoded):,} bytes as JSON, over the limit of 10 MB. Store less.")
    return encoded


def json_value(value: object, path: str, depth: int = 0) -> Any:
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if depth >= MAX_NESTING:
        raise InputError(f"{shown(path)} is nested more than {MAX_NESTING} deep. Flatten it.")
    if isinstance(value, list | tuple):
        return [json_value(item, path, depth + 1) for item in value]
    if not isinstance(value, Mapping):
        raise InputError(
            f"{shown(path)} holds {shown(value)}, which JSON cannot. "
            "Use strings, finite numbers, booleans, None, lists and dicts; write a time with .isoformat()."
        )
    for key in value:
        if not isinstance(key, str):
            raise InputError(f"{shown(path)} has the key {shown(key)}. Keys must be strings.")
    return {key: json_value(item, f"{path}.{key}", depth + 1) for key, item in value.items()}
