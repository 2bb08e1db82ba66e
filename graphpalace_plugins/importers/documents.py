"""Markdown and text, as files or folders. Each section is a drawer, so a changed file adds only what has changed."""

import csv
import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from graphpalace import InputError, Note, Palace, readable
from graphpalace_plugins.importers import whatsapp
from graphpalace_plugins.importers.chats import time_of, unwrapped
from graphpalace_plugins.importers.contract import Importer, ImportRecord, Skip
from graphpalace_plugins.importers.job import KeyCounter
from graphpalace_plugins.importers.sections import DOCUMENTS, Unread
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.stores import fingerprint, lines, note, original_name
from graphpalace_plugins.importers.tables import MARKDOWN, PLAIN_TEXT

_NOT_WRITTEN_HERE = {"node_modules", "site-packages", "__pycache__"}
_LONG_SECTION, _LONGEST_SECTION = 8_000, 100_000
_LONGEST_KEY = 20_000
_LONGEST_HEADING = 200
_KEY_EDGE = re.compile(r"-----(BEGIN|END) [A-Z ]*PRIVATE KEY")
_HEADING = re.compile(r"#{1,6}[ \t]")
_CLOSING_HASHES = re.compile(r" #+$")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_ONE_FENCE = re.compile(r"\A\s*```\w*\n([^`]*)```\s*\Z")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[\w\"'-]+[ \t]*:)(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_DATE_FIELD = re.compile(r"^(?:date|created(?:_at)?)[ \t]*:[ \t]*(\S.*)", re.IGNORECASE | re.MULTILINE)
_DAY = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")
_BINARY = re.compile(r"[\x00-\x06\x0e-\x19]")
_MARKUP = re.compile(r"\s*(?:<\?xml|<!doctype|<html|\{\\rtf)", re.IGNORECASE)
_JSON = re.compile(r"""^[ \t]*(?:(?:\[\s*)*\{\s*(?:"[^"\n]*"|'[^'\n]*')\s*:|(?:\[\s*)+"[^"\n]*"\s*,)""", re.MULTILINE)
_TITLE_LINES = 3


class _Section(NamedTuple):
    text: str
    headings: list[str]
    """Those that it is under, the outermost first and its own last."""


def importer(palace: Palace) -> Importer:
    read = partial(_read, palace.config.context.timezone)
    return Importer(DOCUMENTS, recognises=_recognises, read=read, priority=-100)


def _read(timezone: str, source: Source) -> Iterator[ImportRecord]:
    with KeyCounter() as seen:
        yield from _documents(source, seen, timezone)


def _documents(source: Source, seen: KeyCounter, timezone: str) -> Iterator[ImportRecord]:
    if not source.is_folder:
        folder = source.path.resolve().parent.name if source.path else ""
        if shape := _data_shape(source):
            raise InputError(f"{source} holds {shape} of no known shape, and not prose. See the list of formats.")
        yield from _document(source, PurePath(folder, source.name), None, None, seen)
        return
    source = unwrapped(source) if source.path is None else source
    wing = source.name.removesuffix(".zip")
    for file in source.files():
        path = PurePath(str(file)).relative_to(str(source))
        named = wing / path
        if _NOT_WRITTEN_HERE.intersection(path.parts):
            yield Skip("file of an installed package", where=str(file))
        elif file.suffix not in (*MARKDOWN, *PLAIN_TEXT):
            yield Skip("file that is not Markdown or text", where=str(file))
        elif shape := _data_shape(file):
            yield Unread(f"file that holds {shape}, and not prose", where=str(file), source_file=named.as_posix())
        else:
            try:
                if whatsapp.is_chat(file):
                    yield whatsapp.conversation(file, timezone)
                else:
                    yield from _document(file, named, wing, path.parts[0] if len(path.parts) > 1 else None, seen)
            except InputError as error:
                yield Unread("file that cannot be read", where=str(error), source_file=named.as_posix())


def _data_shape(file: Source) -> str | None:
    """What a file holds, if that is data and not writing."""
    head = file.head
    if head.startswith("%PDF-") or len(_BINARY.findall(head)) > 1 + len(head) // 1000:
        return "binary data"
    if _MARKUP.match(head):
        return "XML, HTML or RTF"
    if _is_json(head if file.suffix in MARKDOWN else _ONE_FENCE.sub(r"\1", head)):
        return "JSON"
    return "a table" if file.suffix not in MARKDOWN and _is_table(head) else None


def _is_json(head: str) -> bool:
    """Also when it is damaged, or has a title above it. Prose may start with a [link], or quote JSON and go on."""
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(head), dict | list)
    above = head[: start.start()] if (start := _JSON.search(head[:2000])) else None
    if above is None or "```" in above or len([line for line in above.splitlines() if line.strip()]) > _TITLE_LINES:
        return bool(re.match(r"\s*\[[\[\s\d,.-]{100}", head))
    return not above.strip() or head.rstrip().endswith(("]", "}")) or head.count('":') > len(head) // 200 > 100


def _is_table(head: str) -> bool:
    """Prose puts a space after its commas, and its lines differ in how many they have."""
    sample = [line for line in head.splitlines()[:20] if line.strip()]
    for delimiter in ",;\t":
        if len(sample) > 2 and f"{delimiter} " not in sample[0] and delimiter in sample[0].strip().rstrip(delimiter):
            with suppress(csv.Error):
                if len({len(row) for row in csv.reader(sample, delimiter=delimiter)}) == 1:
                    return True
    return False


def _document(
    file: Source, path: PurePath, wing: str | None, room: str | None, seen: KeyCounter
) -> Iterator[Note | Skip]:
    front = _FRONT_MATTER.match(file.head)
    stated = _DATE_FIELD.search(front[1]) if front else None
    at = time_of(stated[1].strip(" \t\"'")) if stated else None
    if stated and not at:
        yield Skip("date in front matter that is unclear, so the file's own is used", where=str(file))
    at = at or time_of(*_DAY.findall(file.name)) or _modified(file)
    sections = _sections(lines(file), front[0].count("\n") if front else 0, markdown=file.suffix in MARKDOWN)
    # The end of the path is the same whether the file, its folder or one above was imported.
    origin = [original_name(path.parent.name), path.name]
    number = 0
    for number, (text, headings) in enumerate((section for section in sections if section.text), 1):
        metadata = {"source_file": path.as_posix(), "section": number} | ({"headings": headings} if headings else {})
        repeats = seen.add(fingerprint(text, origin))
        yield note("file", [*origin, repeats], text, wing=wing, room=room, at=at, metadata=metadata, kind="document")
    if not number:
        yield Skip("empty file", where=str(file))


def _modified(file: Source) -> datetime | None:
    with suppress(OSError, ValueError, OverflowError):
        return datetime.fromtimestamp(file.path.stat().st_mtime, UTC) if file.path else None
    return None


def _sections(text: Iterable[str], front_lines: int, *, markdown: bool) -> Iterator[_Section]:
    """Cut before each heading that follows some text, and at a blank line once a section is long.

    A private key is never cut, since redaction would not know its second half.
    """
    section: list[str] = []
    headings: dict[int, str] = {}
    size, has_body, fence, key_left = 0, False, "", 0
    for number, line in enumerate(_short(text)):
        is_heading = markdown and not fence and bool(_HEADING.match(line))
        is_pause = size > _LONG_SECTION and not fence and not line.strip()
        if key_left <= 0 and ((is_heading and has_body) or is_pause or size >= _LONGEST_SECTION):
            yield _section(section, headings)
            section, size, has_body = [], 0, False
        if is_heading and number >= front_lines:
            headings = _with_heading(headings, line)
        section.append(line)
        size, key_left = size + len(line), key_left - len(line)
        if edges := _KEY_EDGE.findall(line):
            key_left = _LONGEST_KEY if edges[-1] == "BEGIN" else 0
        has_body |= number >= front_lines and not is_heading and bool(line.strip())
        if markdown and (mark := _FENCE.match(line)):
            fence = mark[1] if not fence else "" if line.strip() == mark[1] and mark[1].startswith(fence) else fence
    yield _section(section, headings)


def _with_heading(headings: dict[int, str], line: str) -> dict[int, str]:
    """The headings, by level, that the text after this line is under."""
    level = len(line) - len(line.lstrip("#"))
    # Only whole words are dropped, since redaction would not know half a credential.
    words = _CLOSING_HASHES.sub("", " ".join(readable(line[level:]).split()))
    name = textwrap.shorten(words, _LONGEST_HEADING, placeholder="…", break_long_words=False, break_on_hyphens=False)
    return {above: heading for above, heading in headings.items() if above < level} | {level: name}


def _short(text: Iterable[str]) -> Iterator[str]:
    for line in text:
        while len(line) > _LONGEST_SECTION:
            cut = line.rfind(" ", 0, _LONGEST_SECTION) + 1 or _LONGEST_SECTION
            yield line[:cut]
            line = line[cut:]
        yield line


def _section(its_lines: list[str], headings: dict[int, str]) -> _Section:
    return _Section("".join(its_lines).lstrip("\n").rstrip(), list(filter(None, headings.values())))


def _recognises(source: Source) -> bool:
    return any(file.suffix in (*MARKDOWN, *PLAIN_TEXT) for file in source.files())
