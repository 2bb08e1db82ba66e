"""The periods of time that a query names."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, time, timedelta
from functools import partial

from dateutil.relativedelta import relativedelta

Period = tuple[datetime, datetime]
_Reader = Callable[[re.Match[str], datetime], list[Period]]

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # northern
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()
_COUNTS = {word: n for n, word in enumerate(_NUMBERS, 1)} | {"a": 1, "couple": 2, "few": 3}
_UNITS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
_ONE_DAY = timedelta(days=1)

_FULL = "january|february|march|april|may|june|july|august|september|october|november|december"
_MONTH = rf"(?P<month>{_FULL}|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.?)"
_SEASON = rf"(?P<season>{'|'.join(_SEASONS)})"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"(?P<day>\d\d?)(?P<th>st|nd|rd|th)?"
_COUNT = rf"(?:a )?(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})(?: of)?"
_UNIT = r"(?P<unit>day|week|month|year)"
# "The last week of May" and "my last day" do not count back from now.
_WHICH = r"(?P<which>(?<!the )(?<!my )last|this past|this|next)"
_LEAD = r"(?:in|during|since|of|from|until|before|after|around|early|late|mid)"
_CUE = re.compile(
    rf"\d[./-]\d|\d{{4}}|\b(?:{'|'.join([*_MONTHS, *_SEASONS])})|{'|'.join(_UNITS)}|night|morning|evening|noon"
)
_LABELLED = re.compile(r"\b(?:version|v|build|ticket|issue|bug|pr|port|number|no\.):? $")
_DATE_LEAD = re.compile(rf"\b(?:on|by|the|between|and|to|{_LEAD}) $")


def periods(query: str, now: datetime) -> list[Period]:
    """Return the half-open UTC ranges that `query` names, earliest first. Days are those of `now`'s time zone.

    A date with no year is its latest occurrence, since memories lie in the past.
    """
    text = " ".join(query.lower().split())
    if not _CUE.search(text):
        return []
    # The readers count on the wall clock, where every day has 24 hours. Only their results are placed in the zone.
    today = datetime.combine(now, time.min, UTC)
    found: set[Period] = set()

    def placed(wall: datetime) -> datetime:
        return wall.replace(tzinfo=now.tzinfo).astimezone(UTC)

    def consume(read: _Reader, match: re.Match[str]) -> str:
        try:
            if not _LABELLED.search(_before(match)):
                found.update((placed(start), placed(end)) for start, end in read(match, today))
        except (ValueError, OverflowError):
            pass  # "31 February" names nothing
        return "|"  # so that "8 May 2023" is not read again as "May 2023"

    for pattern, read in _RULES:
        # The guards keep out parts of "v1.2.2024", "#2023" and "ABC-2024-01-03".
        text = re.sub(rf"(?<![\w#$])(?<!\w[./-])(?:{pattern})(?!\w|[./-]\d)", partial(consume, read), text)
    return sorted(found)


def _before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - 12) : match.start()]


def _day(year: int, month: int, day: int) -> Period:
    start = datetime(year, month, day, tzinfo=UTC)
    return start, start + _ONE_DAY


def _month_number(name: str) -> int:
    return int(name) if name.isdigit() else _MONTHS.index(name[:3]) + 1


def _count(word: str) -> int:
    return _COUNTS.get(word) or int(word)


def _calendar(unit: str, today: datetime, back: int) -> Period:
    """Return the calendar day, week, month or year `back` units before this one."""
    start = {
        "day": today,
        "week": today - today.weekday() * _ONE_DAY,
        "month": today.replace(day=1),
        "year": today.replace(month=1, day=1),
    }[unit] - _UNITS[unit] * back
    return start, start + _UNITS[unit]


def _full_date(match: re.Match[str], today: datetime) -> list[Period]:
    return [_day(int(match["year"]), _month_number(match["month"]), int(match["day"]))]


def _slashed(match: re.Match[str], today: datetime) -> list[Period]:
    a, b = int(match["a"]), int(match["b"])
    return [_day(int(match["year"]), month, day) for month, day in {(a, b), (b, a)} if month <= 12]


def _yearless(match: re.Match[str], today: datetime) -> list[Period]:
    verb = match["month"] in ("may", "march")  # "option 2 may fail", "we march 5 miles"
    alone = match.string[match.end() : match.end() + 1] != " "
    if verb and not (match["th"] or alone or _DATE_LEAD.search(_before(match))):
        return []
    month, day = _month_number(match["month"]), int(match["day"])
    year = today.year - ((month, day) > (today.month, today.day))
    if (month, day) == (2, 29):
        year -= year % 4
    return [_day(year, month, day)]


def _month_or_season(match: re.Match[str], today: datetime) -> list[Period]:
    parts = match.groupdict()
    season, which = parts.get("season"), parts.get("which")
    month = _SEASONS[season] if season else _month_number(parts["month"])
    length = relativedelta(months=3 if season else 1)
    if parts.get("year"):
        years = [int(parts["year"])]
        if season == "winter":  # either end of that year
            years.append(years[0] - 1)
    else:
        year = today.year - (month > today.month)
        running = datetime(year, month, 1, tzinfo=UTC) + length > today
        if which == "next":
            year += 1
        elif which == "this":
            year = year if running else today.year
        elif which and running:
            year -= 1
        years = [year]
    starts = [datetime(year, month, 1, tzinfo=UTC) for year in years]
    return [(start, start + length) for start in starts]


def _year(match: re.Match[str], today: datetime) -> list[Period]:
    return [_calendar("year", today, today.year - int(match["year"]))]


def _ago(match: re.Match[str], today: datetime) -> list[Period]:
    unit, count = match["unit"], _count(match["count"])
    # People round: "two weeks ago" is give or take half a week.
    slack = {"day": 0, "week": 3, "month": 15, "year": 182}[unit] * _ONE_DAY
    if match["count"] in ("few", "couple"):
        slack = 2 * slack + _ONE_DAY
    centre = today - _UNITS[unit] * count
    return [(centre - slack, centre + slack + _ONE_DAY)]


def _past(match: re.Match[str], today: datetime) -> list[Period]:
    return [(today - _UNITS[match["unit"]] * _count(match["count"] or "a"), today + _ONE_DAY)]


def _relative_unit(match: re.Match[str], today: datetime) -> list[Period]:
    return [_calendar(match["unit"], today, {"this": 0, "next": -1}.get(match["which"], 1))]


def _weekday(match: re.Match[str], today: datetime) -> list[Period]:
    name, which = match["name"], match["which"]
    weekday, days = (5, 2) if name == "weekend" else (_WEEKDAYS.index(name), 1)
    start = today + (weekday - today.weekday()) * _ONE_DAY
    if which == "next":
        start += timedelta(weeks=start <= today)
    elif which != "this":
        start -= timedelta(weeks=start + days * _ONE_DAY > today)
    return [(start, start + days * _ONE_DAY)]


def _days_back(days: int) -> _Reader:
    return lambda match, today: [_calendar("day", today, days)]


# Most specific first. They are compiled on first use, which a query with no date never comes to.
_RULES: list[tuple[str, _Reader]] = [
    (rf"{_YEAR}[/-](?P<month>\d\d?)[/-](?P<day>\d\d?)(?:t\d[\d:.+z-]*)?", _full_date),
    (rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}", _full_date),
    (rf"(?P<a>\d\d?)[/-](?P<b>\d\d?)[/-]{_YEAR}", _slashed),
    (rf"{_DAY}(?: of |[ -])?{_MONTH}(?:, ?|[ -]){_YEAR}", _full_date),
    (rf"{_MONTH} (?:the )?{_DAY}(?:, ?| ){_YEAR}", _full_date),
    (rf"(?:{_MONTH}|{_SEASON})(?:, ?| of | ){_YEAR}", _month_or_season),
    (rf"{_DAY} (?:of )?{_MONTH}", _yearless),
    (rf"{_MONTH} (?:the )?{_DAY}", _yearless),
    (rf"{_COUNT} {_UNIT}s? ago", _ago),
    (rf"(?:past|the last|last(?= \w+ (?:of )?\w+s\b)) (?:{_COUNT} )?{_UNIT}s?(?! of)", _past),
    (rf"{_WHICH} {_UNIT}", _relative_unit),
    (rf"(?:{_WHICH}|on) (?P<name>weekend|{'|'.join(_WEEKDAYS)})", _weekday),
    (
        rf"(?!this may \w)(?:{_WHICH}|{_LEAD})[ -](?:{_MONTH}|(?:the )?{_SEASON})(?!')",
        _month_or_season,
    ),
    (rf"(?:{_LEAD}|year)[ -]{_YEAR}(?! (?:ms|bytes|rows|tokens|words|items)\b)", _year),
    (r"day before yesterday", _days_back(2)),
    (r"yesterday|last night", _days_back(1)),
    (r"today|tonight|this (?:morning|afternoon|evening)", _days_back(0)),
]
