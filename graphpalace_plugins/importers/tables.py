"""Read rows from CSV or JSON as people save them, and times as people write them."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from graphpalace import InputError
from graphpalace_plugins.importers.limits import MAX_RECORD_CHARACTERS
from graphpalace_plugins.importers.reading import Fields, as_dict, first_record, json_lines, json_records
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.stores import lines
from graphpalace_plugins.importers.times import read_time

MARKDOWN = (".md", ".markdown", ".mdx")
PLAIN_TEXT = (".txt", ".text", ".rst")

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 20
_OPENS_AN_OBJECT = re.compile(r"[\s\[]*\{")
_NOT_IN_A_KEY = re.compile(r"[\W_]+")
_SPREADSHEET_DAY = re.compile(r"\d{5}(?:[.,]\d+)?")
_TOO_SMALL_FOR_A_TIME = re.compile(r"-?\d{1,7}(?:\.\d+)?")
_SPREADSHEET_EPOCH = datetime.fromisoformat("1899-12-30T00:00Z")


def key_of(name: str) -> str:
    """A field's name, whatever its letter case and punctuation."""
    return _NOT_IN_A_KEY.sub("", name.casefold())


def keyed(record: object) -> Fields:
    return {key_of(name): value for name, value in as_dict(record).items()}


def is_json(source: Source) -> bool:
    return bool(_OPENS_AN_OBJECT.match(source.head))


def records(source: Source, lists: Collection[str]) -> Iterator[Any]:
    """A JSON file's records. A wrapper that is too large to hold gives the items of its `lists`, and nothing else."""
    if not first_record(source):
        return json_records(source, within=lists)
    first_line = source.head.lstrip().partition("\n")[0].rstrip()
    return json_lines(source) if first_line[0] + first_line[-1] == "{}" else json_records(source)


def header_of(source: Source, fits: Callable[[set[str]], bool]) -> tuple[int, str] | None:
    """How many lines lie above the first header whose keys fit, and its delimiter."""
    head = "" if source.suffix in MARKDOWN else source.head
    for above, line in enumerate(islice(io.StringIO(head), _LINES_ABOVE_HEADER)):
        for delimiter in _DELIMITERS:
            if source.suffix in PLAIN_TEXT and f"{delimiter} " in line:  # as in prose
                continue
            with suppress(csv.Error):
                if fits(set(map(key_of, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))))):
                    return above, delimiter
    return None


def csv_rows(source: Source, above: int, delimiter: str) -> Iterator[tuple[str, Fields]]:
    """Each row that is neither empty nor the header again, by column, with where it is."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    rest = islice(lines(source), above, None)
    line = next(rest, "")
    header = [name.strip() for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    _check_distinct(header, source)
    rows = csv.reader(rest, delimiter=delimiter, skipinitialspace=f"{delimiter} " in line, strict=True)
    where = f"{source}, line {above + 2}"
    try:
        for cells in rows:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{where} has more cells than the header. Put text that holds {delimiter!r} in quotes."
                )
            if any(map(str.strip, cells)) and [cell.strip() for cell in cells] != header:
                yield where, {name: cell for name, cell in zip(header, cells, strict=False) if name}
            where = f"{source}, line {above + rows.line_num + 2}"
    except csv.Error as error:
        raise InputError(f'{where} is not valid CSV: {error}. Close each quote, and write " in text as "".') from None


def _check_distinct(header: list[str], source: Source) -> None:
    seen = set()
    for key in filter(None, map(key_of, header)):
        if key in seen:
            raise InputError(f"{source} has two columns named {key!r}. Rename one.")
        seen.add(key)


def day_first(times: Iterable[tuple[str, object]]) -> bool | None:
    """Check a file's times, each with where it is, and say if they put the day first. None if it does not matter."""
    proofs: dict[bool, str] = {}
    doubt = None
    for where, value in times:
        try:
            cell_time(value, None)
        except InputError as error:
            try:
                cell_time(value, True)
            except InputError:
                raise InputError(f"{where}: {error}") from None
            doubt = doubt or f"{where}: {error}"
        else:
            if (order := _order_proved_by(str(value))) is not None:
                proofs.setdefault(order, f"{value!r} ({where})")
    if doubt and len(proofs) == 2:
        raise InputError(f"{doubt} The file has both orders: {proofs[True]} and {proofs[False]}.")
    if doubt and not proofs:
        raise InputError(doubt)
    return next(iter(proofs)) if doubt else None


def _order_proved_by(text: str) -> bool | None:
    numbers = re.search(r"(?<![\d:/.-])(\d\d?)([/.-])(\d\d?)\2\d{2,4}", text)
    first, second = (int(numbers[1]), int(numbers[3])) if numbers else (0, 0)
    return first > 12 if max(first, second) > 12 else None


def cell_time(value: object, day_first: bool | None) -> datetime | None:
    """A cell that has lost its format holds days since 1900, where JSON would hold seconds since 1970."""
    text = str(value).strip()
    if _SPREADSHEET_DAY.fullmatch(text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    if _TOO_SMALL_FOR_A_TIME.fullmatch(text):
        raise InputError(f"{text} is too small for seconds since 1970. Write a date, or rename the field.")
    return read_time(value, day_first=day_first)
