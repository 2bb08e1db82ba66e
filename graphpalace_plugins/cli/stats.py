"""Chart how much the palace holds, and when it was said."""

import math
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise

import click

from graphpalace_plugins.cli.common import collection_option, json_option, open_palace, wing_option
from graphpalace_plugins.cli.output import counted, one_line, report

# From nothing to the most. Anything above nothing gets at least the second mark.
_BLOCKS, _ASCII = "·▁▂▃▄▅▆▇█", "_.:-=+*%#"
_BAR_WIDTH = 30
_MOST_BARS = 15


@click.command()
@click.option("--by", type=click.Choice(["day", "week", "month"]), default="day", show_default=True)
@click.option("--last", type=click.IntRange(1, 366), default=30, show_default=True, help="How many of them.")
@wing_option
@collection_option
@json_option
def stats(by: str, last: int, wing: str | None, collection: str | None, as_json: bool) -> None:
    """Chart activity over time, and the size of each wing. With --wing, of its rooms."""
    palace = open_palace()
    places = palace.wings(collection=collection) if wing is None else palace.rooms(wing, collection=collection)
    sizes = dict(sorted(((place.name, place.drawers) for place in places), key=lambda size: -size[1]))
    noun = "wing" if wing is None else "room"
    today = palace.now().date()
    starts = [_start(today, by, back) for back in range(last - 1, -2, -1)]
    activity = {
        start: palace.count(wing=wing, since=start, until=end, collection=collection) for start, end in pairwise(starts)
    }
    total, marks = sum(sizes.values()), _marks()
    periods = [{"start": start, "drawers": count} for start, count in activity.items()]
    lines = [f"{counted(total, 'drawer')} in {counted(len(sizes), noun)}"]
    if total:
        lines += ["", *_sparkline(activity, by, marks), "", *_bars(sizes, noun, marks[-1])]
    report(as_json, {"drawers": total, f"{noun}s": sizes, "by": by, "activity": periods}, lines)


def _start(today: date, period: str, back: int) -> date:
    """The first day of the period that is `back` before the present one."""
    if period == "day":
        return today - timedelta(days=back)
    if period == "week":
        return today - timedelta(days=today.weekday(), weeks=back)
    year, month = divmod(today.year * 12 + today.month - 1 - back, 12)
    return date(year, month + 1, 1)


def _marks() -> str:
    try:
        _BLOCKS.encode(getattr(sys.stdout, "encoding", None) or "ascii")
    except UnicodeError:
        return _ASCII
    return _BLOCKS


def _sparkline(activity: dict[date, int], period: str, marks: str) -> Iterator[str]:
    most, total = max(activity.values()), sum(activity.values())
    yield f"Activity by {period} since {min(activity)}: {counted(total, 'drawer')}, at most {most:,} in a {period}"
    yield "  " + "".join(marks[_scaled(count, most, len(marks) - 1)] for count in activity.values())


def _bars(sizes: dict[str, int], noun: str, mark: str) -> Iterator[str]:
    most = max(sizes.values())
    width = len(f"{most:,}")
    # Names come last, so that no name's width or length can bend the chart.
    for name, count in list(sizes.items())[:_MOST_BARS]:
        yield f"  {mark * _scaled(count, most, _BAR_WIDTH):<{_BAR_WIDTH}} {count:>{width},}  {one_line(name)}"
    if len(sizes) > _MOST_BARS:
        yield f"  and {counted(len(sizes) - _MOST_BARS, f'smaller {noun}')}"


def _scaled(count: int, most: int, steps: int) -> int:
    return math.ceil(count * steps / most) if count else 0


COMMANDS = [stats]
