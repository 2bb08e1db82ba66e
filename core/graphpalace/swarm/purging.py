"""Leave no proposal that tells of what a purge removes."""

from collections.abc import Iterator
from contextlib import contextmanager

from graphpalace.store import proposals as table
from graphpalace.store.proposals import OF_ROOMS, End, Stored
from graphpalace.store.writer import Writer
from graphpalace.swarm.view import ProposalView


@contextmanager
def purging_proposals(writer: Writer, now: int) -> Iterator[None]:
    """Around the steps that rename rooms or drop redirects. A decision follows its rooms by their drawers."""
    table.forget_lost_facts(writer)
    before = ProposalView(writer, {}, now)
    witnesses = table.a_drawer_of_each_room(writer) if before.rows else {}
    yield
    if not before.rows:
        return
    after = ProposalView(writer, {}, now)
    after.fetch(witnesses.values())
    moved = {room: (drawer.wing, drawer.room) for room, id in witnesses.items() if (drawer := after.drawers.get(id))}

    def followed(end: End) -> End:
        room = moved.get(before.resolve(end), end)
        return end if after.resolve(end) == room else room

    rows = (row.between(*map(followed, row.ends)) if row.kind in OF_ROOMS else row for row in after.rows)
    table.replace(writer, after.rows, [row for row in rows if row.kind == "conflict" or _is_of_use(after, row)])


def _is_of_use(view: ProposalView, row: Stored) -> bool:
    return view.holds(row) if row.status == "pending" else view.has_ends(row) and len(set(row.ends)) == 2
