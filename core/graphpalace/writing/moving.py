"""Move a room's drawers to another, inside a transaction. Rows keep their vectors.

Tunnels and declarations stay as they were stored, and are read through the redirects, so undoing a merge need not
touch them.
"""

from collections.abc import Iterator

from graphpalace.model import MEMORIES, Address
from graphpalace.store import links, node_ids, proposals, redirects, structure
from graphpalace.store.reader import Reader
from graphpalace.store.redirects import Redirects
from graphpalace.store.rows import GraphElement, Row
from graphpalace.store.trails import TrailTables
from graphpalace.store.writer import Writer
from graphpalace.writing import marks
from graphpalace.writing.fingerprints import fingerprint_of

_ROWS_PER_STEP = 2048


def move(writer: Writer, source: Address, target: Address, *, inferred: bool) -> None:
    """`inferred` says whether the palace chose the target's name."""
    noted = redirects.moves(writer, source)
    for rows in rows_in(writer, source):
        redirects.note_moves(writer, source, [record for record, _ in rows if record.id not in noted])
        writer.put(MEMORIES, [moved_to(row, target, inferred) for row in rows])


def relocate(writer: Writer, source: Address, target: Address) -> None:
    """Move a room that the palace named to its next name, and note no way back."""
    for rows in rows_in(writer, source):
        writer.put(MEMORIES, [moved_to(row, target, inferred=True) for row in rows])


def copy_trails(writer: Writer, source: Address, target: Address, now: int, cycle: float) -> None:
    old_room, old_closet = node_ids.room(*source), node_ids.closet(*source, "")

    def renamed(node: str) -> str:
        if node.startswith(old_closet):
            return node_ids.closet(*target, node.removeprefix(old_closet))
        return node_ids.room(*target) if node == old_room else node

    def moved(element: GraphElement) -> GraphElement:
        into_room = element.target == old_room and element.edge == "has_room"
        start = node_ids.wing(target[0]) if into_room else renamed(element.source)
        return GraphElement(start, renamed(element.target), element.edge)

    tables = TrailTables(writer)
    theirs = [mark for mark in tables.marks() if moved(mark.element) != mark.element]
    if theirs:
        levels = marks.levels_of(theirs, now, cycle)
        marks.lay(tables, zip((moved(mark.element) for mark in theirs), levels, strict=True), now, cycle)


def make_final(writer: Writer, source: Address) -> None:
    """Free a redirected name. Whatever was reached through it now names its target."""
    known = Redirects(writer)
    target, moved = known.targets[source], redirects.moves(writer, source)
    for rows in rows_in(writer, address := known.resolve(source)):
        notes = [row for row in rows if row.record.id in moved and row.record.fingerprint and not row.record.role]
        as_if_added = [
            Row(old._replace(fingerprint=fingerprint_of(old.content, *address)), entry) for old, entry in notes
        ]
        writer.put(MEMORIES, as_if_added)
    repoint(writer, source, target)
    redirects.remove(writer, source)


def repoint(writer: Writer, old: Address, new: Address) -> None:
    for table in (links, structure, proposals):
        table.repoint(writer, old, new)
    known = Redirects(writer)
    for earlier in [earlier for earlier, leads_to in known.targets.items() if leads_to == old]:
        redirects.put(writer, earlier, new, known.origins[earlier])


def rows_in(reader: Reader, room: Address) -> Iterator[list[Row]]:
    seqs = redirects.seqs_in(reader, room)
    for first in range(0, len(seqs), _ROWS_PER_STEP):
        yield sorted(reader.rows(MEMORIES, "seq", seqs[first : first + _ROWS_PER_STEP]), key=lambda row: row.record.seq)


def moved_to(row: Row, room: Address, inferred: bool) -> Row:
    return Row(row.record._replace(wing=room[0], room=room[1], room_inferred=inferred), row.entry)
