"""Callers see aware UTC datetimes. The store and the indexes hold whole microseconds since 1970."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from graphpalace.errors import InputError, shown

BEFORE_ALL = -(2**62)
"""A time at which nothing has expired."""

Clock = Callable[[], datetime]

DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def system_clock() -> datetime:
    return datetime.now(UTC)


def zone_of(value: object) -> tzinfo:
    """Read a time zone, given as one or by its IANA name."""
    if isinstance(value, tzinfo):
        return value
    try:
        return ZoneInfo(value)  # type: ignore[arg-type]
    except (LookupError, OSError, TypeError, ValueError):
        raise InputError(f'{shown(value)} is not a time zone. Use a name such as "Europe/Oslo".') from None


def own_zone(value: object) -> tzinfo | None:
    """The zone or offset that a datetime or ISO 8601 text states, if any."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
        if isinstance(moment, datetime) and moment.utcoffset() is not None:
            return moment.tzinfo
    return None


def to_micros(value: object, what: str = "the time") -> int:
    """Read a datetime, a date or an ISO 8601 string. One with no time zone is taken as UTC."""
    try:
        moment = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
        if isinstance(moment, datetime):
            aware = moment.replace(tzinfo=UTC) if moment.utcoffset() is None else moment.astimezone(UTC)
            return (aware - _EPOCH) // _MICROSECOND
        if isinstance(moment, date):
            return (moment - _EPOCH.date()) // _MICROSECOND
    except (ValueError, OverflowError):
        pass
    raise InputError(
        f"{what} is not a time: {shown(value)}. "
        "Pass a datetime, or ISO 8601 text such as 2025-03-01 or 2025-03-01T09:30:00+01:00."
    )


def optional_micros(value: object, what: str) -> int | None:
    return None if value is None else to_micros(value, what)


def now_in(value: object, zone: tzinfo) -> int:
    """Read a caller's `now`. A bare date is that day in `zone`: west of Greenwich, UTC's midnight is the day before."""
    micros = to_micros(value, "now")
    bare = len(value.strip()) <= len("2025-03-01") if isinstance(value, str) else not isinstance(value, datetime)
    return to_micros(to_datetime(micros).replace(tzinfo=zone), "now") if bare else micros


@lru_cache(maxsize=1024)
def to_datetime(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def to_local(micros: int, zone: tzinfo) -> datetime:
    try:
        return to_datetime(micros).astimezone(zone)
    except OverflowError:  # the first or last day of the calendar
        return to_datetime(micros)


def end_of_day(moment: datetime) -> int:
    """When the day of `moment` ends in its zone. If the clocks go back at midnight, that is the second time."""
    last = datetime.combine(moment, time.max, moment.tzinfo).replace(fold=1)
    return (last - _EPOCH) // _MICROSECOND + 1


def days_before(time: int, days: float) -> int:
    """No earlier than a database's integers can hold."""
    return time - round(min(days * DAY, time - BEFORE_ALL))
