"""Read a file of questions. A mistake in it is an error, since it would otherwise pass for a result."""

import difflib
import re
import reprlib
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from graphpalace import InputError
from graphpalace_plugins.importers import Source

_MOST_CHARACTERS = 5_000_000
_EXAMPLE = 'Start each question with the line [[case]], then question = "..." and find = "...".'
_HEADER = re.compile(r"""\s*\[\[\s*["']?case["']?\s*\]\]""")


@dataclass(frozen=True)
class Case:
    line: int
    question: str
    tenant: str
    find: tuple[str, ...] = ()
    find_ids: tuple[str, ...] = ()
    never: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    wing: str | None = None
    only_wing: bool = False

    @property
    def tenants(self) -> list[str]:
        return list(dict.fromkeys([self.tenant, *self.shared]))


_DEFAULTS = {field.name: field.default for field in fields(Case) if field.name != "line"}


def read_cases(path: Path, tenant: str) -> list[Case]:
    """`tenant` is that of a case which names none."""
    with Source(path).text() as file:
        text = file.read(_MOST_CHARACTERS + 1)
    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"{path} is over the limit of {_MOST_CHARACTERS:,} characters. Split it.")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. {_EXAMPLE}") from None
    lines, tables = text.split("\n"), document.pop("case", [])
    if document:
        key = next(iter(document))
        raise InputError(f"{path}, line {_line_of(key, lines, 1, len(lines))}: {key!r} is not in a case. {_EXAMPLE}")
    starts = [number for number, line in enumerate(lines, 1) if _HEADER.match(line)]
    if not starts or not isinstance(tables, list):
        raise InputError(f"{path} has no case. {_EXAMPLE}")
    if len(starts) != len(tables):
        raise InputError(f"{path} has a line that starts with [[case]] within a text. Write that text on one line.")
    cases = []
    for table, start, end in zip(tables, starts, [*starts[1:], len(lines)], strict=True):
        values: dict[str, Any] = {"tenant": tenant}
        for key, value in table.items():
            try:
                values[key] = _checked(key, value)
            except InputError as error:
                raise InputError(f"{path}, line {_line_of(key, lines, start, end)}: {error}") from None
        if lack := _lack(values):
            raise InputError(f"{path}, line {start}: {lack}")
        cases.append(Case(start, **values))
    return cases


def _checked(key: str, value: Any) -> Any:
    if key not in _DEFAULTS:
        close = difflib.get_close_matches(key.lower(), _DEFAULTS, n=1)
        fix = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(_DEFAULTS)}."
        raise InputError(f"unknown key {reprlib.repr(key)}. {fix}")
    if isinstance(_DEFAULTS[key], bool):
        wanted, is_fit = "true or false", isinstance(value, bool)
    elif isinstance(_DEFAULTS[key], tuple):
        texts = tuple(value) if isinstance(value, list) else (value,)
        if all(map(_is_text, texts)):
            return texts
        wanted, is_fit = "a text in quotes that is not blank, or a list of them", False
    else:
        wanted, is_fit = "a text in quotes that is not blank", _is_text(value)
    if not is_fit:
        raise InputError(f"{key} must be {wanted}, not {reprlib.repr(value)}.")
    return value


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _lack(values: dict[str, Any]) -> str | None:
    if "question" not in values:
        return 'this case has no question. Add question = "...".'
    if not any(map(values.get, ("find", "find_ids", "never"))):
        return "this case checks nothing. Add find, find_ids or never."
    if values.get("only_wing") and "wing" not in values:
        return 'only_wing needs a wing. Add wing = "...".'
    return None


def _line_of(key: str, lines: list[str], start: int, end: int) -> int:
    """tomllib keeps no positions."""
    named = re.compile(rf"""[\s\["']*(case\.)?{re.escape(key)}["'\s]*[=.\]]""")
    return next((number for number, line in enumerate(lines[start - 1 : end], start) if named.match(line)), start)
