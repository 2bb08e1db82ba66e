"""Which drawers a call is about."""

from dataclasses import dataclass
from typing import NamedTuple

from graphpalace import checks, filters
from graphpalace.errors import InputError, shown
from graphpalace.model import When
from graphpalace.times import optional_micros


@dataclass(frozen=True, slots=True)
class Selection:
    """The drawers that pass every filter and have not expired by `clock`. Times are in microseconds."""

    clock: int
    wing: str | None = None
    room: str | None = None
    conversation: str | None = None
    since: int | None = None
    until: int | None = None
    where: filters.Filter | None = None
    also: tuple[tuple[str, str], ...] = ()
    """Wings and rooms that pass for `room`, since its name leads there."""
    speaker: str | None = None
    pinned: bool | None = None
    """Only the store tests this. No index does."""


class Priority(NamedTuple):
    """What a drawer gains or loses besides its importance, when drawers are listed by priority."""

    pinned: float
    note: float
    outdated: float
    recency: float
    half_life: int
    limit: int


def select(
    clock: int,
    wing: str | None = None,
    room: str | None = None,
    conversation: str | None = None,
    since: When | None = None,
    until: When | None = None,
    where: filters.Where | None = None,
    speaker: str | None = None,
    pinned: bool | None = None,
) -> Selection:
    start, end = optional_micros(since, "since"), optional_micros(until, "until")
    if start is not None and end is not None and start > end:
        raise InputError(f"since ({shown(since)}) is later than until ({shown(until)}). Swap them.")
    return Selection(
        clock,
        checks.optional_name(wing, "wing"),
        checks.optional_name(room, "room"),
        checks.optional_name(conversation, "conversation"),
        start,
        end,
        filters.parse(where),
        speaker=checks.optional_name(speaker, "speaker"),
        pinned=None if pinned is None else checks.flag(pinned, "pinned"),
    )
