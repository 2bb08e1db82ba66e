"""Read a time as exports and people write it."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from dateutil import parser

from graphpalace import InputError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"-?\d{9,19}(?:\.\d+)?")
_YEAR_FIRST = re.compile(r"\D*\d{4}")
_DOTTED = re.compile(r"\d\d?\.\d\d?\.\d{4}")
_LONGEST = 100
_HOURS = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2, "JST": 9}
_ZONES = {name: hours * 3600 for name, hours in _HOURS.items()}


def read_time(value: object, *, day_first: bool | None = None) -> datetime | None:
    """Return a time in UTC from text, or from seconds (or milli-, micro- or nanoseconds) since 1970.

    None or a blank gives None. A time with no zone is taken as UTC. `day_first` says how to read 01/02/2024.

    Raises `InputError` if the value is not a time with a whole date, or if it could be read both ways and `day_first`
    is None.
    """
    if value is None or not (text := str(value).strip()):
        return None
    with suppress(ValueError, OverflowError, parser.UnknownTimezoneWarning):
        if type(value) in (int, float) or _NUMBER.fullmatch(text):
            seconds = float(text)
            while 1e11 <= abs(seconds) < 1e20:
                seconds /= 1000
            return _EPOCH + timedelta(seconds=seconds)
        with suppress(ValueError):
            return _aware(datetime.fromisoformat(text))
        if len(text) <= _LONGEST and len(readings := _readings(text, day_first)) == 1:
            return readings.pop()
    if day_first is None and _is_ambiguous(text):
        raise InputError(f"The date {text!r} may have the day or the month first. Write it as year-month-day.")
    raise InputError(f"{text[:_LONGEST]!r} is not a time. Write it like 2025-03-01 or 2025-03-01T09:30:00+01:00.")


def in_its_day(moment: datetime | None, timezone: str) -> datetime | None:
    """A bare date is read as UTC's midnight, which further west is the day before."""
    if moment and moment.time() == time.min:
        return max(moment, local_time(moment.replace(tzinfo=None), timezone) or moment)
    return moment


def local_time(moment: datetime, timezone: str) -> datetime | None:
    """A time on the user's own clock, in UTC. "" means this machine's zone."""
    with suppress(OverflowError, OSError, ValueError):  # a year that the system has no zone for
        return moment.replace(tzinfo=moment.tzinfo or (ZoneInfo(timezone) if timezone else None)).astimezone(UTC)
    return None


def minute_of(moment: datetime | None) -> str:
    """A time as it goes into an id. A spreadsheet that saves a file again drops the seconds."""
    return str(moment and moment.replace(second=0, microsecond=0))


def _readings(text: str, day_first: bool | None) -> set[datetime]:
    if _YEAR_FIRST.match(text):
        day_first = False
    elif _DOTTED.match(text):
        day_first = True
    with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
        # Two defaults give two readings if the text leaves out part of the date.
        return {
            _aware(parser.parse(text, default=default, dayfirst=order, tzinfos=_ZONES))
            for order in ((False, True) if day_first is None else (day_first,))
            for default in (_EPOCH, datetime(1972, 3, 2, tzinfo=UTC))
        }


def _is_ambiguous(text: str) -> bool:
    with suppress(InputError):
        return read_time(text, day_first=True) != read_time(text, day_first=False)
    return False


def _aware(moment: datetime) -> datetime:
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)
