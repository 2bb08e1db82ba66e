"""Apply or dismiss a proposal. Nothing here deletes a memory."""

from math import inf

from graphpalace.engine import Engine
from graphpalace.errors import InputError, NotFoundError, shown
from graphpalace.facts.facts import Facts
from graphpalace.facts.history import Span, sure_start
from graphpalace.graph.tunnels import Tunnels
from graphpalace.model import MEMORIES
from graphpalace.rooms.structure import Structure
from graphpalace.store import proposals as table
from graphpalace.store.proposals import Side, Status, Stored
from graphpalace.store.rows import Record
from graphpalace.swarm.render import Proposal, rendered
from graphpalace.swarm.view import ProposalView, facts_by_id
from graphpalace.times import to_datetime
from graphpalace.writing import edits


def dismiss(engine: Engine, tenant: str, id: str) -> Proposal:
    facts = facts_by_id(engine, tenant)
    with engine.write(tenant) as writer:
        view = ProposalView(writer, facts, engine.now())
        row = _row(view, id, "dismissed")
        if row.status == "pending":
            table.put(writer, [row := row.decided("dismissed", None, view.now)])
        return rendered(view, [row])[0]


def apply(engine: Engine, tenant: str, id: str, keep: Side | None, *, retract: bool) -> Proposal:
    """The decision is stored before the change, so that of two callers only one makes it."""
    facts = facts_by_id(engine, tenant)
    with engine.write(tenant) as writer:
        view = ProposalView(writer, facts, engine.now())
        row = _row(view, id, "applied")
        _check_choice(row, keep, retract=retract)
        if row.status == "applied":
            return rendered(view, [row])[0]
        if view.standing().get(view.key(row.kind, row.ends)) != row:
            raise NotFoundError(f"The proposal {shown(id)} no longer holds, since its evidence changed. Dream again.")
        _check_loss(view, row, keep, retract=retract)
        applied = row.decided("applied", None if row.kind == "tunnel" else keep or "first", view.now)
        table.put(writer, [applied])
    try:
        _carry_out(engine, tenant, view, applied, retract=retract)
    except BaseException:
        with engine.write(tenant) as writer:
            if applied in table.every(writer):  # unless it has been deleted with its drawer
                table.put(writer, [row])
        raise
    facts = facts_by_id(engine, tenant)
    with engine.store.read(tenant) as reader:
        view = ProposalView(reader, facts, engine.now())
        return rendered(view, [_row(view, id, "applied")])[0]


def _row(view: ProposalView, id: str, wanted: Status) -> Stored:
    row = next((row for row in view.rows if row.id == id), None)
    if row is None or not view.has_ends(row):
        raise NotFoundError(f"No proposal has the id {shown(id)}, or what it was about is gone. List them again.")
    if row.status not in ("pending", wanted):
        raise InputError(f"The proposal {shown(id)} was already {row.status}. Make the change by hand.")
    return row


def _check_choice(row: Stored, keep: Side | None, *, retract: bool) -> None:
    if retract and row.kind != "conflict":
        raise InputError(f"retract is for a conflict, and {shown(row.id)} is a {row.kind}. Leave it out.")
    if keep and row.kind == "tunnel":
        raise InputError(f"The proposal {shown(row.id)} is a tunnel, which keeps both rooms. Leave out keep.")
    if row.status == "applied" and keep not in (None, row.kept):
        raise InputError(f"The proposal {shown(row.id)} was applied, keeping the {row.kept}. Change that by hand.")
    if row.status == "pending" and row.kind == "conflict" and keep is None:
        raise InputError(f"The proposal {shown(row.id)} is a conflict. Say which fact to keep: first or second.")


def _check_loss(view: ProposalView, row: Stored, keep: Side | None, *, retract: bool) -> None:
    """What only the other side says is hidden only on request. This is judged now, since pins and dates change."""
    (_, kept), (_, other) = reversed(row.ends) if keep == "second" else row.ends
    if row.kind == "duplicate" and keep is None and (why := _reasons_to_stay(view.drawers[other], view.drawers[kept])):
        raise InputError(
            f"In the proposal {shown(row.id)}, the second drawer {' and '.join(why)}. "
            "Say which drawer to keep, first or second, or dismiss the proposal to keep both."
        )
    if row.kind == "conflict" and not retract and view.facts[other].end > view.facts[kept].end:
        raise InputError(
            f"In the proposal {shown(row.id)}, the other fact still holds after the kept one ends, and that part "
            "would be lost. Pass retract if it was never true, or else correct its dates by hand."
        )


def _reasons_to_stay(second: Record, first: Record) -> list[str]:
    reasons = {
        "is pinned": second.pinned,
        "is in another wing": second.wing != first.wing,
        "outlives the first": (second.expires_at or inf) > (first.expires_at or inf),
        "differs from the first in more than white space": second.content.split() != first.content.split(),
    }
    return [reason for reason, holds in reasons.items() if holds]


def _carry_out(engine: Engine, tenant: str, view: ProposalView, row: Stored, *, retract: bool) -> None:
    kept, other = reversed(view.ends(row)) if row.kept == "second" else view.ends(row)
    if row.kind == "tunnel":
        Tunnels(engine, tenant).add(*kept, *other)
    elif row.kind == "merge":
        Structure(engine, tenant).merge_rooms(*other, *kept)
    elif row.kind == "duplicate":
        edits.update(engine, tenant, MEMORIES, other[1], {"superseded_by": kept[1]})
    else:
        _settle(Facts(engine, tenant), view.facts[kept[1]], view.facts[other[1]], view.now, retract=retract)


def _settle(facts: Facts, kept: Span, other: Span, now: int, *, retract: bool) -> None:
    """The other fact ends where the kept one begins. If it did not begin first, no end would part the two."""
    triple, handover = (other.fact.subject, other.fact.predicate, other.fact.object), sure_start(kept, now)
    if other.start < handover and not retract:
        facts.end(*triple, at=to_datetime(int(handover)))
    else:
        facts.retract(*triple, as_of=to_datetime(int(sure_start(other, now))))
