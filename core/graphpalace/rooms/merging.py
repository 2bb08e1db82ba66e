"""Move a room's drawers to another and back, inside a transaction. Rows keep their vectors.

Tunnels and declarations stay as they were stored, and are read through the redirects, so undoing a merge need not
touch them.
"""

from collections.abc import Iterator

from graphpalace.checks import decode
from graphpalace.model import MEMORIES, Address
from graphpalace.selection import Selection
from graphpalace.store import links, node_ids, proposals, redirects, structure
from graphpalace.store.reader import Reader
from graphpalace.store.redirects import Redirects
from graphpalace.store.rows import GraphElement, Row
from graphpalace.store.trails import TrailTables
from graphpalace.store.writer import Writer
from graphpalace.text.keywords import is_drawn_from
from graphpalace.writing import marks
from graphpalace.writing.notes import as_if_added_to

_ROWS_PER_STEP = 2048


def existing(reader: Reader, now: int) -> set[Address]:
    return {*reader.rooms(MEMORIES, Selection(now)), *structure.declarations(reader)}


def move(writer: Writer, source: Address, target: Address, *, inferred: bool) -> None:
    """`inferred` says whether the palace chose the target's name."""
    noted = redirects.moves(writer, source)
    for rows in _rows_in(writer, source):
        redirects.note_moves(writer, source, [record for record, _ in rows if record.id not in noted])
        writer.put(MEMORIES, [_moved(row, target, inferred) for row in rows])


def move_back(writer: Writer, source: Address) -> int:
    """A drawer that has been put somewhere else since stays there."""
    known, moves, count = Redirects(writer), redirects.moves(writer, source), 0
    target = known.resolve(source)
    for rows in _rows_in(writer, target):
        returning = [_moved(row, source, moves[row.record.id]) for row in rows if row.record.id in moves]
        writer.put(MEMORIES, returning)
        count += len(returning)
    redirects.remove(writer, source)
    # What was said of a room under its new name must not be left on an empty one.
    if known.origins[source].renamed and known.targets[source] == target and not redirects.seqs_in(writer, target):
        _repoint(writer, target, source)
    return count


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
    levels = marks.levels_of(theirs, now, cycle)
    marks.lay(tables, zip((moved(mark.element) for mark in theirs), levels, strict=True), now, cycle)


def make_final(writer: Writer, source: Address) -> None:
    """Free a redirected name. Whatever was reached through it now names its target."""
    known = Redirects(writer)
    target, moved = known.targets[source], redirects.moves(writer, source)
    for rows in _rows_in(writer, address := known.resolve(source)):
        notes = [row for row in rows if row.record.id in moved and row.record.fingerprint and not row.record.role]
        writer.put(MEMORIES, [Row(as_if_added_to(record, address), entry) for record, entry in notes])
    _repoint(writer, source, target)
    redirects.remove(writer, source)


def _repoint(writer: Writer, old: Address, new: Address) -> None:
    for table in (links, structure, proposals):
        table.repoint(writer, old, new)
    known = Redirects(writer)
    for earlier in [earlier for earlier, leads_to in known.targets.items() if leads_to == old]:
        redirects.put(writer, earlier, new, known.origins[earlier])


def settle(writer: Writer) -> None:
    """After a restore, no drawer may be left in a room whose name leads elsewhere."""
    known = Redirects(writer)
    for source in known.targets:
        move(writer, source, target := known.resolve(source), inferred=redirects.was_inferred(writer, target))


def forget_outlived_names(writer: Writer, now: int) -> None:
    """Before a purge, drop the redirects that lead nowhere, or whose name was drawn from a message that is gone."""
    known = Redirects(writer)
    rooms = existing(writer, now) if known.targets else set()
    for source in known.targets:
        moves = redirects.moves(writer, source)
        texts = (decode(record.content) for record in writer.records(MEMORIES, "id", list(moves)))
        outlived = known.origins[source].inferred and not is_drawn_from(source[1], texts)
        if outlived or known.resolve(source) not in rooms:
            make_final(writer, source)


def _rows_in(reader: Reader, room: Address) -> Iterator[list[Row]]:
    seqs = redirects.seqs_in(reader, room)
    for first in range(0, len(seqs), _ROWS_PER_STEP):
        yield sorted(reader.rows(MEMORIES, "seq", seqs[first : first + _ROWS_PER_STEP]), key=lambda row: row.record.seq)


def _moved(row: Row, room: Address, inferred: bool) -> Row:
    return Row(row.record._replace(wing=room[0], room=room[1], room_inferred=inferred), row.entry)
