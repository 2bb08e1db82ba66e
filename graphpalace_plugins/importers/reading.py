"""Read JSON a record at a time, within the limits."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, TextIO

from graphpalace import InputError
from graphpalace_plugins.importers.contract import Skip
from graphpalace_plugins.importers.limits import MAX_NESTING, MAX_RECORD_CHARACTERS, MAX_RECORD_VALUES
from graphpalace_plugins.importers.source import Source

Fields = dict[str, Any]
"""A JSON object, or a row of CSV by column."""
Keys = tuple[str | int, ...]

_STEP = 1 << 20
_LONGEST_TOKEN = 16
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')
_DECODER = json.JSONDecoder(strict=False)


def json_records(source: Source, *, within: Collection[str] = ()) -> Iterator[Any]:
    """Yield each item of the file's array, or else each value in the file, as in JSON Lines.

    An object that has an array under a key in `within` gives that array's items instead. Write those keys in lower
    case; the file's may be in any. Only one record is held at a time.

    Raises `InputError`, which names the line, on reaching what is not JSON or a record too large or too deep.
    """
    with source.text() as text:
        scanner = _Scanner(text, source)
        while start := scanner.peek():
            if start == "[":
                yield from scanner.items()
            elif start == "{" and within:
                yield from scanner.unwrapped(within)
            else:
                yield scanner.value()


def json_members(source: Source, depth: int) -> Iterator[tuple[Keys, Any]]:
    """Each value that lies `depth` deep, and each plain one above, with the keys and positions that lead to it."""
    with source.text() as text:
        scanner = _Scanner(text, source)
        yield from scanner.descend(depth, ())
        if scanner.peek():
            raise scanner.invalid("more follows its end")


def first_record(source: Source, *, within: Collection[str] = ()) -> dict[str, Any]:
    """For recognising a file: the first of `json_records` if that is an object, or else an empty one."""
    if source.head.lstrip().startswith(("[", "{")):
        with suppress(InputError):
            return as_dict(next(json_records(source, within=within), None))
    return {}


def json_lines(source: Source) -> Iterator[Any]:
    """Yield the value on each line that is not blank, or a `Skip` if it is not JSON, as when it is half written.

    Raises `InputError` if the file cannot be read, or on reaching a line too large or too deep.
    """
    with source.text() as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD_CHARACTERS + 1), ""), 1):
            yield from json_line(line, f"{source}, line {number}")


def json_line(line: str, where: str) -> Iterator[Any]:
    """What `json_lines` gives for one line."""
    _check_size(line, where)
    if start := _NOT_SPACE.search(line):
        try:
            value = _DECODER.decode(line[start.start() :])
        except RecursionError:
            raise _too_deep(where) from None
        except ValueError:
            value = Skip("line that is not valid JSON", where=where, understood=False)
        if _is_too_deep(value):
            raise _too_deep(where)
        yield value


def as_dict(value: object) -> dict[str, Any]:
    """The value if it is an object, or else an empty one. Exports hold null, or worse, in any field."""
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


class _Scanner:
    """Hands `json` one value at a time, from a window that grows only until it holds that value."""

    def __init__(self, text: TextIO, source: Source) -> None:
        self._text, self._source = text, source
        self._window, self._at, self._lines_before, self._characters_before = "", 0, 0, 0

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while not (found := _NOT_SPACE.search(self._window, self._at)):
            self._at = len(self._window)
            if not self._grow():
                return ""
        self._at = found.start()
        return found[0]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._window, self._at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos >= len(self._window) - _LONGEST_TOKEN
                if not cut:
                    self._at = error.pos
                    raise self.invalid(error.msg.lower()) from None
                if not self._grow():
                    raise self.invalid("it is cut short") from None
            except RecursionError:
                raise _too_deep(self._where()) from None
            except ValueError:
                raise self.invalid("a number is too long") from None
            else:
                length, near_end = end - self._at, end > len(self._window) - _LONGEST_TOKEN
                if not (isinstance(value, int | float) and near_end and self._grow()):  # a number may go on
                    break
        if length > MAX_NESTING and _is_too_deep(value):
            raise _too_deep(self._where())
        self._at += length
        return value

    def items(self) -> Iterator[Any]:
        for _ in self._members("]"):
            yield self.value()

    def unwrapped(self, keys: Collection[str]) -> Iterator[Any]:
        rest: dict[str, Any] | None = {}
        start = self._characters_before + self._at
        for key in self._keys():
            if key.lower() in keys and self.peek() == "[":
                rest = None
                yield from self.items()
            elif rest is None:
                self.value()
            else:
                rest[key] = self.value()
                if self._characters_before + self._at - start > MAX_RECORD_CHARACTERS:
                    raise _too_big(self._where())
        if rest is not None:
            yield rest

    def descend(self, depth: int, keys: Keys) -> Iterator[tuple[Keys, Any]]:
        if len(keys) == depth or self.peek() not in ("[", "{"):
            yield keys, self.value()
            return
        for key in self._keys() if self.peek() == "{" else (n for n, _ in enumerate(self._members("]"))):
            yield from self.descend(depth, (*keys, key))

    def invalid(self, cause: str) -> InputError:
        return InputError(f"{self._where()} is not valid JSON: {cause}. Mend the file, or export it again.")

    def _keys(self) -> Iterator[str]:
        """Each key of an object. The caller reads its value."""
        for _ in self._members("}"):
            if not isinstance(key := self.value(), str) or not self._take(":"):
                raise self.invalid("expecting a key and a colon")
            yield key

    def _members(self, closing: str) -> Iterator[None]:
        """Stop before each member of an array or object, for the caller to read it."""
        self._at += 1
        while not self._take(closing):
            yield
            if not self._take(",") and self.peek() != closing:
                raise self.invalid(f"expecting ',' or '{closing}'" if self.peek() else "it is cut short")

    def _take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def _grow(self) -> bool:
        self._lines_before += self._window.count("\n", 0, self._at)
        self._characters_before += self._at
        self._window, self._at = self._window[self._at :], 0
        _check_size(self._window, self._where())
        held = len(self._window)
        self._window += self._text.read(min(max(_STEP, held // 2), MAX_RECORD_CHARACTERS + 1 - held))
        return len(self._window) > held

    def _where(self) -> str:
        line = self._lines_before + self._window.count("\n", 0, self._at) + 1
        return f"{self._source}, line {line}"


def _check_size(text: str, where: str) -> None:
    """Tiny values take twenty times their size once they are read, so they have a limit of their own."""
    if len(text) > MAX_RECORD_CHARACTERS or (
        text.count(",") > MAX_RECORD_VALUES and _STRING.sub("", text).count(",") > MAX_RECORD_VALUES
    ):
        raise _too_big(where)


def _is_too_deep(value: object) -> bool:
    level: list[Any] = [value]
    for _ in range(MAX_NESTING + 1):
        if not (level := [item for item in level if isinstance(item, dict | list)]):
            return False
        level = [item for holder in level for item in (holder.values() if isinstance(holder, dict) else holder)]
    return True


def _too_big(where: str) -> InputError:
    return InputError(
        f"{where} has a record over the limit of {MAX_RECORD_CHARACTERS:,} characters "
        f"or {MAX_RECORD_VALUES:,} values. Split it or take it out."
    )


def _too_deep(where: str) -> InputError:
    return InputError(f"{where} is nested more than {MAX_NESTING} deep, which is the limit. Take that record out.")
