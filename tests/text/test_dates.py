import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from graphpalace.text.dates import periods
from graphpalace.text.query import read
from graphpalace.times import to_micros

NOW = datetime(2024, 6, 12, 15, 30, tzinfo=UTC)  # a Wednesday


def spans(query: str, now: datetime = NOW) -> str:
    return " ".join(f"{start:%Y-%m-%d}/{end:%Y-%m-%d}" for start, end in periods(query, now))


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("What happened last March?", "2024-03-01/2024-04-01"),
        ("last June", "2023-06-01/2023-07-01"),
        ("in October", "2023-10-01/2023-11-01"),
        ("in May", "2024-05-01/2024-06-01"),
        ("in May 2023", "2023-05-01/2023-06-01"),
        ("the last week of May 2023", "2023-05-01/2023-06-01"),
        ("8 May, 2023", "2023-05-08/2023-05-09"),
        ("Sept. 3rd, 2023", "2023-09-03/2023-09-04"),
        ("May 8th", "2024-05-08/2024-05-09"),
        ("on 8 May we met", "2024-05-08/2024-05-09"),
        ("the 24th of December", "2023-12-24/2023-12-25"),
        ("2024-01-03", "2024-01-03/2024-01-04"),
        ("2024-01-03T10:00:00Z", "2024-01-03/2024-01-04"),
        ("on 03.01.2024.", "2024-01-03/2024-01-04"),
        ("01/02/2024", "2024-01-02/2024-01-03 2024-02-01/2024-02-02"),
        ("01/25/2024", "2024-01-25/2024-01-26"),
        ("two weeks ago", "2024-05-26/2024-06-02"),
        ("3 days ago", "2024-06-09/2024-06-10"),
        ("a couple of days ago", "2024-06-09/2024-06-12"),
        ("yesterday", "2024-06-11/2024-06-12"),
        ("the day before yesterday", "2024-06-10/2024-06-11"),
        ("last Tuesday", "2024-06-11/2024-06-12"),
        ("last Wednesday", "2024-06-05/2024-06-06"),
        ("last week", "2024-06-03/2024-06-10"),
        ("last weekend", "2024-06-08/2024-06-10"),
        ("last month", "2024-05-01/2024-06-01"),
        ("last year", "2023-01-01/2024-01-01"),
        ("past three months", "2024-03-12/2024-06-13"),
        ("last 2 weeks", "2024-05-29/2024-06-13"),
        ("in the last month", "2024-05-12/2024-06-13"),
        ("summer 2022", "2022-06-01/2022-09-01"),
        ("last summer", "2023-06-01/2023-09-01"),
        ("in 2022", "2022-01-01/2023-01-01"),
        ("in 2022 or yesterday", "2022-01-01/2023-01-01 2024-06-11/2024-06-12"),
    ],
)
def test_reads_a_period(query, expected, case):
    assert spans(case(query)) == expected


@pytest.mark.parametrize(
    "query",
    [
        "",
        "May I ask where I live?",
        "this may break",
        "option 2 may fail",
        "we march 5 miles",
        "version 1.2.2024",
        "v3.1.2024",
        "python 3.11.7",
        "10.1.2024.5",
        "ticket 2023",
        "#2022",
        "ABC-2024-01-03",
        "in 2000 ms",
        "31 February 2023",
        "99/99/2024",
        "my last day",
        "What did April say?",
    ],
)
def test_ignores_what_is_no_date(query):
    assert periods(query, NOW) == []


@pytest.mark.parametrize(
    ("zone", "now", "query", "start", "hours"),
    [
        ("Asia/Tokyo", "2024-06-13T01:00+09:00", "yesterday", "2024-06-12T00:00+09:00", 24),
        ("Asia/Tokyo", "2024-05-03T01:00+09:00", "on 3 May", "2024-05-03T00:00+09:00", 24),
        ("Asia/Tokyo", "2024-01-01T01:00+09:00", "last year", "2023-01-01T00:00+09:00", 365 * 24),
        ("Asia/Kolkata", "2024-06-12T01:00+05:30", "on Tuesday", "2024-06-11T00:00+05:30", 24),
        ("America/Los_Angeles", "2026-03-09T20:00-07:00", "yesterday", "2026-03-08T00:00-08:00", 23),
        ("America/Los_Angeles", "2026-03-15T20:00-07:00", "last week", "2026-03-02T00:00-08:00", 7 * 24 - 1),
        ("Europe/Oslo", "2025-12-01T12:00+01:00", "26 October 2025", "2025-10-26T00:00+02:00", 25),
        ("Europe/Oslo", "2025-07-01T12:00+02:00", "in March", "2025-03-01T00:00+01:00", 31 * 24 - 1),
        ("Europe/Oslo", "2025-03-30T00:30+01:00", "since yesterday", "2025-03-29T00:00+01:00", 24 + 23),
        # These zones change their clocks at midnight, which is then missing or comes twice.
        ("America/Santiago", "2024-09-08T12:00-03:00", "today", "2024-09-08T01:00-03:00", 23),
        ("America/Santiago", "2024-04-06T12:00-03:00", "since yesterday", "2024-04-05T00:00-03:00", 24 + 25),
        ("America/Havana", "2024-11-03T00:30-05:00", "today", "2024-11-03T00:00-04:00", 25),
    ],
)
def test_days_are_those_of_the_zone(zone, now, query, start, hours):
    ((first, last, _),) = read(query, to_micros(now), (), ZoneInfo(zone)).periods
    assert (first, timedelta(microseconds=last - first)) == (to_micros(start), timedelta(hours=hours))


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "UTC", "Pacific/Pago_Pago"])
@pytest.mark.parametrize("now", ["0001-01-01T00:00", "0001-01-01T12:00", "9999-12-31T12:00", "9999-12-31T00:00"])
def test_the_ends_of_the_calendar_break_nothing(zone, now):
    assert read("since 3 May 2024, yesterday or today", to_micros(now), (), ZoneInfo(zone)).periods


def test_never_raises():
    words = "last this next past the of in on may feb winter 0 29 999 2024 ٣ ² İ \ud800 . / - a few"
    words += " day weeks years ago weekend sunday 00.00.2024 2024-13-01"
    rng = random.Random(0)
    for _ in range(5000):
        query = rng.choice([" ", " ", ""]).join(rng.choices(words.split(), k=6))
        assert all(start < end for start, end in periods(query, NOW))
