"""Apply or dismiss a proposal. Nothing here deletes a memory."""

from graphpalace.engine import Engine
from graphpalace.errors import InputError, NotFoundError, shown
from graphpalace.graph.facts import Facts
from graphpalace.graph.history import Span
from graphpalace.graph.tunnels import Tunnels
from graphpalace.model import MEMORIES
from graphpalace.rooms.structure import Structure
from graphpalace.store import proposals as table
from graphpalace.store.proposals import Side, Status, Stored
from graphpalace.swarm.docket import Docket, facts_by_id, sure_start
from graphpalace.swarm.showing import Proposal, presented
from graphpalace.times import to_datetime
from graphpalace.writing import edits


def dismiss(engine: Engine, tenant: str, id: str) -> Proposal:
    facts = facts_by_id(engine, tenant)
    with engine.write(tenant) as writer:
        docket = Docket(writer, facts, engine.now())
        row = _row(docket, id, "dismissed")
        if row.status == "pending":
            table.put(writer, [row := row.decided("dismissed", None, docket.now)])
        return presented(docket, [row])[0]


def apply(engine: Engine, tenant: str, id: str, keep: Side | None, *, retract: bool) -> Proposal:
    """The decision is stored before the change, so that of two callers only one makes it."""
    facts = facts_by_id(engine, tenant)
    with engine.write(tenant) as writer:
        docket = Docket(writer, facts, engine.now())
        row = _row(docket, id, "applied")
        _check_choice(row, keep, retract=retract)
        if row.status == "applied":
            return presented(docket, [row])[0]
        if docket.standing().get(docket.key(row.kind, row.ends)) != row:
            raise NotFoundError(f"The proposal {shown(id)} no longer holds, since its evidence changed. Dream again.")
        applied = row.decided("applied", None if row.kind == "tunnel" else keep or "first", docket.now)
        table.put(writer, [applied])
    try:
        _carry_out(engine, tenant, docket, applied, retract=retract)
    except BaseException:
        with engine.write(tenant) as writer:
            if applied in table.every(writer):  # unless it has been deleted with its drawer
                table.put(writer, [row])
        raise
    facts = facts_by_id(engine, tenant)
    with engine.store.read(tenant) as reader:
        docket = Docket(reader, facts, engine.now())
        return presented(docket, [_row(docket, id, "applied")])[0]


def _row(docket: Docket, id: str, wanted: Status) -> Stored:
    row = next((row for row in docket.rows if row.id == id), None)
    if row is None or not docket.has_ends(row):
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


def _carry_out(engine: Engine, tenant: str, docket: Docket, row: Stored, *, retract: bool) -> None:
    kept, other = reversed(docket.ends(row)) if row.kept == "second" else docket.ends(row)
    if row.kind == "tunnel":
        Tunnels(engine, tenant).add(*kept, *other)
    elif row.kind == "merge":
        Structure(engine, tenant).merge_rooms(*other, *kept)
    elif row.kind == "duplicate":
        edits.update(engine, tenant, MEMORIES, other[1], {"superseded_by": kept[1]})
    else:
        _settle(Facts(engine, tenant), docket.facts[kept[1]], docket.facts[other[1]], docket.now, retract=retract)


def _settle(facts: Facts, kept: Span, other: Span, now: int, *, retract: bool) -> None:
    """The other fact ends where the kept one begins. If it did not begin first, no end would part the two."""
    triple, handover = (other.fact.subject, other.fact.predicate, other.fact.object), sure_start(kept, now)
    if other.start < handover and not retract:
        facts.end(*triple, at=to_datetime(int(handover)))
    else:
        facts.retract(*triple, as_of=to_datetime(int(sure_start(other, now))))
