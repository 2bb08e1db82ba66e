"""Print results. Stored text never reaches a terminal as control codes."""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, is_dataclass
from datetime import date
from typing import Any

import click

from graphpalace import Drawer, Hit

# Control codes but for newline and tab, the marks that reverse the direction of text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(text.split())


def preview(text: str, most: int) -> str:
    text = one_line(text)
    return text if len(text) <= most else text[:most] + "..."


def report(as_json: bool, data: object, lines: str | Iterable[str]) -> None:
    """Print the data as JSON, or the lines for a person."""
    if as_json:
        click.echo(json.dumps(data, indent=2, default=_plain))
        return
    for line in [lines] if isinstance(lines, str) else lines:
        click.echo(printable(line))


def _plain(value: Any) -> object:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} has no JSON form")


def describe(drawer: Drawer, text: str) -> str:
    """A drawer's heading, with some of its text indented below."""
    marks = [drawer.speaker or drawer.role, drawer.pinned and "pinned", drawer.superseded_by and "outdated"]
    parts = [f"{drawer.at.date()}", f"{drawer.wing}/{drawer.room}", *(mark for mark in marks if mark), drawer.id]
    return "\n    ".join(["  ".join(one_line(str(part)) for part in parts), *text.splitlines()])


def shares(hit: Hit) -> str:
    """What a hit's score is made of."""
    parts = ", ".join(f"{name} {share:+.2f}" for name, share in hit.why.items())
    return f"score {hit.score:.2f}, similarity {hit.similarity:.2f}: {parts}"


def indented(heading: str, text: str) -> str:
    """Only the heading starts at the margin, so that no text can pass for another entry."""
    return "\n    ".join([one_line(heading), *text.splitlines()])


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
