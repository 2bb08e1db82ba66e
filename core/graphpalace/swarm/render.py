"""A proposal as the user reads it. Its words and quotations are made from the palace as it is now."""

import json
from dataclasses import dataclass, field
from datetime import datetime

from graphpalace.model import MEMORIES, Drawer
from graphpalace.store import node_ids
from graphpalace.store.proposals import OF_ROOMS, End, Kind, Side, Status, Stored
from graphpalace.swarm.view import ProposalView
from graphpalace.times import to_datetime

_LABEL_CHARACTERS = 80
_MOST_SOURCES = 3
_REASONS = {
    "tunnel": "These rooms seem to belong together",
    "merge": "These rooms seem to be one topic",
    "duplicate": "These drawers say nearly the same",
    "conflict": "These facts seem unable to hold at once",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class ProposalSide:
    """A room, a drawer or a fact."""

    id: str
    """A drawer's or a fact's id, or a room's id in the graph."""
    label: str
    wing: str | None = None
    room: str | None = None
    evidence: tuple[Drawer, ...] = ()
    """Some drawers of the room, the drawer itself, or some of the fact's sources."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposal:
    """Something that could be tidied. In a merge or a duplicate, `first` is the side that stays unless you say."""

    id: str
    kind: Kind
    status: Status
    score: float
    reason: str
    first: ProposalSide
    second: ProposalSide
    numbers: dict[str, float] = field(hash=False)
    found_at: datetime
    decided_at: datetime | None
    kept: Side | None


def rendered(view: ProposalView, rows: list[Stored]) -> list[Proposal]:
    """Every row must have its ends."""
    facts = [view.facts[id].fact for row in rows if row.kind == "conflict" for _, id in row.ends]
    view.fetch(source for fact in facts for source in fact.sources[:_MOST_SOURCES])
    return [_proposal(view, row) for row in rows]


def _proposal(view: ProposalView, row: Stored) -> Proposal:
    first, second = view.ends(row)
    if first == second:  # they have been merged, so only their old names tell them apart
        first, second = row.ends
    numbers = json.loads(row.numbers)
    measured = ", ".join(f"{name.replace('_', ' ')} {number:g}" for name, number in numbers.items())
    return Proposal(
        id=row.id,
        kind=row.kind,
        status=row.status,
        score=row.score,
        reason=f"{_REASONS[row.kind]}: {measured}." if measured else f"{_REASONS[row.kind]}.",
        first=_side(view, row, first),
        second=_side(view, row, second),
        numbers=numbers,
        found_at=to_datetime(row.found_at),
        decided_at=None if row.decided_at is None else to_datetime(row.decided_at),
        kept=row.kept,
    )


def _side(view: ProposalView, row: Stored, end: End) -> ProposalSide:
    def drawers(*ids: str) -> tuple[Drawer, ...]:
        return tuple(view.drawers[id].drawer(MEMORIES) for id in ids if id in view.drawers)

    wing, name = end
    if row.kind in OF_ROOMS:
        within = tuple(drawer for drawer in drawers(*row.checksums) if (drawer.wing, drawer.room) == end)
        return ProposalSide(id=node_ids.room(*end), label=f"{wing}/{name}", wing=wing, room=name, evidence=within)
    if row.kind == "conflict":
        fact = view.facts[name].fact
        return ProposalSide(id=name, label=str(fact), evidence=drawers(*fact.sources[:_MOST_SOURCES]))
    (drawer,) = drawers(name)
    label = " ".join(drawer.content[:_LABEL_CHARACTERS].split()) + "..." * (len(drawer.content) > _LABEL_CHARACTERS)
    return ProposalSide(id=name, label=label, wing=drawer.wing, room=drawer.room, evidence=(drawer,))
