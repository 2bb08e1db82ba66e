"""Stream a JSON file that is a few large tables, each an object or an array of small records."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TextIO

import ijson

from graphpalace import InputError
from graphpalace_plugins.importers.limits import MAX_NESTING, MAX_RECORD_CHARACTERS, MAX_RECORD_VALUES
from graphpalace_plugins.importers.source import Source


@dataclass
class _Feed:
    """Text as the bytes that ijson wants, counted since the last record."""

    text: TextIO
    source: Source
    characters: int = 0
    values: int = 0

    def read(self, size: int) -> bytes:
        text = self.text.read(size)
        self.characters += len(text)
        if self.characters > MAX_RECORD_CHARACTERS or self.values > MAX_RECORD_VALUES:
            raise InputError(
                f"{self.source} has a record over the limit of {MAX_RECORD_CHARACTERS:,} characters "
                f"or {MAX_RECORD_VALUES:,} values. Take it out."
            )
        return text.encode()


def json_members(source: Source, depth: int) -> Iterator[tuple[list[str | None], Any]]:
    """Each value that lies `depth` deep, and each plain one above, with the keys that lead to it (None in an array)."""
    keys: list[str | None] = []
    builder = ijson.ObjectBuilder()
    with source.text() as text:
        feed = _Feed(text, source)
        for event, value in _events(feed):
            feed.values += 1
            if event in ("end_map", "end_array"):
                keys.pop()
            level = len(keys) - (event == "map_key")
            if event == "map_key":
                keys[-1] = value
            elif event in ("start_map", "start_array"):
                keys.append(None)
                if len(keys) > MAX_NESTING:
                    raise InputError(f"{source} is nested more than {MAX_NESTING} deep, which is the limit.")
            if level >= depth or event in ("string", "number", "boolean", "null"):
                builder.event(event, value)
                if len(keys) <= depth:
                    yield list(keys), builder.value
                    builder, feed.characters, feed.values = ijson.ObjectBuilder(), 0, 0


def _events(feed: _Feed) -> Iterator[tuple[str, Any]]:
    try:
        yield from ijson.basic_parse(feed, use_float=True, buf_size=1 << 18)
    except ijson.JSONError as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{feed.source} is not valid JSON: {cause}. Mend the file, or export it again.") from None
