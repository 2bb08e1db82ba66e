"""What the readers of memory stores, lists and documents share."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from graphpalace import InputError, Note
from graphpalace_plugins.hooks.redaction import as_first_redacted
from graphpalace_plugins.importers.contract import FactRecord, Skip
from graphpalace_plugins.importers.databases import Database
from graphpalace_plugins.importers.job import digest
from graphpalace_plugins.importers.limits import MAX_RECORD_CHARACTERS
from graphpalace_plugins.importers.reading import as_text
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.times import read_time

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(\d\d))?")
_COPY = re.compile(r"(?: ?\(\d+\)|(?: -)? copy(?: \d+)?)+$")
_FOLDERS_TO_DESCEND = 4


def fingerprint(text: str, *context: object) -> str:
    """A name for a text in its context, which lasts when an editor changes its spacing or how accents are coded.

    The credentials that the first release found play no part. Later rules do not count, as they would change the name.
    """
    named = json.dumps([as_first_redacted(text).split(), *context], default=str, ensure_ascii=False)
    return digest(unicodedata.normalize("NFC", named))


def note(origin: str, key: object, text: str, **fields: Any) -> Note:
    """A note whose id depends on its key and text, so that a reused key or an edit never replaces a stored note."""
    return Note(text, id=f"{origin}:{fingerprint(text, key)}", **fields)


def original_name(name: str) -> str:
    """A file's or folder's name without the "(1)" or "copy" that a second download gives it."""
    return _COPY.sub("", name)


def name_of(value: object) -> str | None:
    return as_text(value).strip() or None


def fraction(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        return None if math.isnan(number := float(value)) else min(max(number, 0.0), 1.0)
    return None


def present(fields: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    """Those of the fields that hold a plain value, for metadata."""
    return {key: fields[key] for key in keys if _is_plain(fields.get(key))}


def _is_plain(value: object) -> bool:
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, str | int) and value != ""


def found_in(source: Source, fits: Callable[[Source], bool], *ways: str) -> Source | None:
    """The folder that fits: this one, or one below it by way of these names or, as in a ZIP, of an only child."""
    folders = [source] if source.is_folder else []
    for _ in range(_FOLDERS_TO_DESCEND + 1):
        if found := next(filter(fits, folders), None):
            return found
        folders = [
            child
            for children in (folder.children() for folder in folders)
            for child in children
            if child.is_folder and (len(children) == 1 or child.name in ways)
        ]
    return None


def lines(source: Source) -> Iterator[str]:
    with source.text() as text:
        while line := text.readline(MAX_RECORD_CHARACTERS + 1):
            if len(line) > MAX_RECORD_CHARACTERS:
                raise InputError(
                    f"{source} has a line over the limit of {MAX_RECORD_CHARACTERS:,} characters. Split it."
                )
            yield line


def identity(folder: Source | None, origin: str) -> Iterator[Note]:
    """The text that both MemPalaces put at the top of every wake-up."""
    file = folder.child("identity.txt") if folder else None
    if file and (text := "".join(lines(file)).strip()):
        yield note(origin, "identity", text, room="identity", pinned=True)


def triples(database: Database) -> Iterator[FactRecord | Skip]:
    """The knowledge graph of either MemPalace."""
    if database.has("triples"):
        yield from map(
            fact,
            database.rows(
                "SELECT coalesce(s.name, t.subject) AS subject, predicate, coalesce(o.name, t.object) AS object,"
                " valid_from, valid_to, confidence FROM triples t"
                " LEFT JOIN entities s ON s.id = t.subject LEFT JOIN entities o ON o.id = t.object ORDER BY t.rowid"
            ),
        )


def fact(triple: Mapping[str, Any]) -> FactRecord | Skip:
    """A triple whose end cannot be read is skipped, since it would pass for one that still holds."""
    subject, predicate, object = (name_of(triple.get(key)) for key in ("subject", "predicate", "object"))
    where = f"{subject} {predicate} {object}"
    if not (subject and predicate and object):
        return Skip("fact that lacks a name", where=where)
    try:
        start, end = _bound(triple.get("valid_from"), is_end=False), _bound(triple.get("valid_to"), is_end=True)
    except InputError:
        return Skip("fact with a date that cannot be read", where=where)
    if start and end and end <= start:
        return Skip("fact that ends before it starts", where=where)
    confidence = fraction(triple.get("confidence"))
    return FactRecord(
        subject, predicate, object, valid_from=start, valid_to=end, confidence=1.0 if confidence is None else confidence
    )


def _bound(value: object, *, is_end: bool) -> datetime | None:
    """A day, month or year that ends an interval is part of it."""
    text = str(value or "").strip()
    if period := _YEAR_OR_MONTH.fullmatch(text):
        months = int(period[1]) * 12 + int(period[2] or 1) - 1 + is_end * (1 if period[2] else 12)
        return read_time(f"{months // 12:04}-{months % 12 + 1:02}-01")
    moment = read_time(text)
    with suppress(OverflowError):  # 9999-12-31 stands for no end
        return moment + timedelta(days=1) if moment and is_end and _DAY.fullmatch(text) else moment
    return None
