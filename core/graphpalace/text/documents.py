"""What a document is called."""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

from graphpalace.text.markup import readable

_LONGEST_NAME = 80
_HEADINGS_CITED = 3
_MOST_HEADINGS = 6


def title(metadata: Mapping[str, Any]) -> str:
    """A document's file name and all its headings, by which it is found, or "" if its metadata has none."""
    file, headings = _names(metadata)
    return " > ".join(filter(None, [file, *headings]))


def citation(metadata: Mapping[str, Any]) -> str:
    """The title with only the nearest headings, such as "boiler.md > Heating > Valve". It never has a folder."""
    file, headings = _names(metadata)
    return " > ".join(filter(None, [file, *headings[-_HEADINGS_CITED:]]))


def _names(metadata: Mapping[str, Any]) -> tuple[str, list[str]]:
    """A caller may have put anything under these keys."""
    path, headings = metadata.get("source_file"), metadata.get("headings")
    file = PureWindowsPath(readable(path)).name if isinstance(path, str) else ""  # it knows both separators
    named = [heading for heading in headings if isinstance(heading, str)] if isinstance(headings, list) else []
    return _shortened(file), [_shortened(readable(heading)) for heading in named[-_MOST_HEADINGS:]]


def _shortened(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME].rsplit(' ', 1)[0]}…"
