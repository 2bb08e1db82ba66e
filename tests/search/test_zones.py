from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from graphpalace import InputError, Palace
from tests.support import WordEmbedder

pytestmark = pytest.mark.contract

WEST, EAST = "America/Los_Angeles", "Asia/Tokyo"
NOW = datetime(2026, 3, 11, 2, tzinfo=UTC)  # still the 10th in the west
QUESTION = "What did I have for dinner yesterday?"
# Each is within yesterday in one of the three zones, and the first and last only there.
DINNERS = {"curry": "2026-03-09T09:00", "ramen": "2026-03-10T10:00", "tacos": "2026-03-10T20:00"}
YESTERDAY = {WEST: {"curry"}, EAST: {"ramen"}, "UTC": {"ramen", "tacos"}}


@pytest.fixture
def dinners(new_location, clock, request):
    """A palace whose setting is the test's parameter."""
    clock.now = NOW
    config = {"context": {"timezone": getattr(request, "param", "")}}
    with Palace(new_location(), embedder=WordEmbedder(), clock=clock, config=config) as palace:
        for dish, at in DINNERS.items():
            palace.add(f"I had {dish} for dinner.", id=dish, at=at)
        yield palace


def within_the_date(hits):
    best = max(hit.why.get("date", 0) for hit in hits)
    return {hit.drawer.id for hit in hits if hit.why.get("date") == best}


@pytest.mark.parametrize(
    ("dinners", "options", "zone"),
    [
        ("", {}, "UTC"),
        ("", {"timezone": WEST}, WEST),
        (WEST, {}, WEST),
        (WEST, {"timezone": ZoneInfo(EAST)}, EAST),
        (WEST, {"now": NOW.astimezone(ZoneInfo(EAST))}, EAST),
        (WEST, {"now": " 2026-03-11T11:00+09:00 "}, EAST),
        (WEST, {"now": NOW}, "UTC"),
        ("", {"now": "2026-03-11T11:00+09:00", "timezone": WEST}, WEST),
        (WEST, {"now": NOW.replace(tzinfo=None)}, WEST),
        (WEST, {"now": "2026-03-11T02:00"}, WEST),
        (WEST, {"now": "2026-03-10"}, WEST),
        (WEST, {"now": date(2026, 3, 10)}, WEST),
    ],
    indirect=["dinners"],
)
def test_the_zone_is_the_callers_or_nows_or_the_settings(dinners, options, zone):
    assert within_the_date(dinners.search(QUESTION, **options)) == YESTERDAY[zone]


@pytest.mark.parametrize("dinners", [WEST], indirect=True)
def test_since_and_until_stay_in_utc(dinners):
    hits = dinners.search("dinner", since="2026-03-10", until="2026-03-10T15:00", timezone=EAST)
    assert [hit.drawer.id for hit in hits] == ["ramen"]
    assert [hit.drawer.id for hit in dinners.search("dinner", since="2026-03-10T15:00")] == ["tacos"]


def test_feedback_on_yesterday_lasts_for_the_askers_day(dinners, clock):
    def has_trail(timezone):
        return any(hit.why.get("trail") for hit in dinners.search(QUESTION, timezone=timezone))

    dinners.feedback(QUESTION, useful=["curry"])
    assert has_trail(WEST)
    clock.advance(hours=6)
    assert has_trail(EAST) and not has_trail(WEST)


@pytest.mark.parametrize(("dinners", "dish"), [(WEST, "curry"), (EAST, "ramen")], indirect=["dinners"])
def test_navigation_follows_the_setting(dinners, dish):
    assert dinners.navigate(QUESTION, "wing:general").steps[0].node == f"drawer:{dish}"


@pytest.mark.parametrize("timezone", ["Mars/Olympus", "Europe", "", 2])
def test_an_unknown_zone_is_refused(palace, timezone):
    with pytest.raises(InputError, match="not a time zone"):
        palace.search("dinner", timezone=timezone)
