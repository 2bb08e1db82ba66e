"""Make what an importer read fit to store: without credentials or private parts, and within what a palace takes."""

import json
import math
import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from functools import lru_cache
from typing import Any

from graphpalace import InputError
from graphpalace.prompt import strip_blocks
from graphpalace_plugins import _MOST_BYTES
from graphpalace_plugins.hooks import Redaction
from graphpalace_plugins.hooks.redaction import PRIVATE, as_first_redacted, redaction_of
from graphpalace_plugins.importers.times import read_time

LONGEST_NAME = 1024
_DEEPEST_METADATA = 60
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class UnfitError(Exception):
    """A record cannot be stored. The message is the reason under which it is counted."""


class Cleaner:
    """`found` gains the kind of each credential that is taken out of a text or of metadata."""

    def __init__(self, redact: Callable[..., object]) -> None:
        self._redact = redact
        self.found: list[str] = []
        self.name = lru_cache(maxsize=1024)(self._name)

    def text(self, text: str) -> str:
        text = _within_limit(self._redacted(strip_blocks(_within_limit(text))))
        if not text.strip():
            raise UnfitError(PRIVATE if PRIVATE in self.found else "no text")
        return text

    def former_text(self, text: str) -> str:
        """What the first release made of a text. Ids are made of it, so that no later rule changes them."""
        return as_first_redacted(strip_blocks(text), self._redact)

    def metadata(self, metadata: Mapping[str, Any] | None) -> dict[str, Any]:
        cleaned: dict[str, Any] = self._value(metadata or {}, 0)
        if len(json.dumps(cleaned)) > _MOST_BYTES - 100_000:  # the importer's name and a title join it
            raise UnfitError("metadata over 10 MB")
        return cleaned

    def labelled(self, label: str, value: str) -> str:
        """A value may be a credential only by its label, as in {"password": "tulip"}."""
        value = self._redacted(value)
        probe = Redaction(text=f'{label}="{value}"')
        self._redact(event=probe)
        if probe.text.startswith(start := f'{label}="') and probe.text.endswith('"'):
            self.found += probe.found
            return probe.text[len(start) : -1]
        return value

    def _name(self, name: str | None) -> str | None:
        return storable(redaction_of((name or "")[: LONGEST_NAME * 32], self._redact).text)

    def _redacted(self, text: str) -> str:
        event = redaction_of(text, self._redact)
        self.found += event.found
        return event.text

    def _value(self, value: Any, depth: int, label: str = "") -> Any:
        if depth > _DEEPEST_METADATA:
            raise UnfitError(f"metadata nested more than {_DEEPEST_METADATA} deep")
        if isinstance(value, Mapping):
            return {self._redacted(str(key)): self._value(item, depth + 1, str(key)) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._value(item, depth + 1, label) for item in value]
        if value is None or isinstance(value, int | float):
            return None if isinstance(value, float) and not math.isfinite(value) else value
        return self.labelled(label, value.isoformat() if isinstance(value, date) else str(value))


def redacted(text: str) -> str:
    """By the built-in rules alone. It is for comparing, not for storing, so a wholly private text stays."""
    return redaction_of(text).text or text


def storable(name: str | None) -> str | None:
    """A name as a palace takes it, or None if it is blank."""
    name = _UNSTORABLE.sub("\ufffd", (name or "")[:LONGEST_NAME])
    return name if name.strip() else None


def checked_id(id: str | None) -> str | None:
    """An id is never shortened, since two could then become one."""
    if id is not None and storable(id) != id:
        raise UnfitError("id that is blank, too long or not text")
    return id


def checked_time(value: object) -> datetime | None:
    try:
        return read_time(value)
    except InputError:
        raise UnfitError("time that cannot be read") from None


def checked_fraction(value: float | None, what: str) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise UnfitError(f"{what} that is not from 0 to 1")
    return None if value is None else float(value)


def _within_limit(text: str) -> str:
    if len(text) > _MOST_BYTES or len(text.encode("utf-8", "surrogatepass")) > _MOST_BYTES:
        raise UnfitError("text over 10 MB")
    return text
