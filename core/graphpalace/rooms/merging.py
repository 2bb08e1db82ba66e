"""Undo a merge, and keep the redirects in step with the rooms, inside a transaction."""

from graphpalace.model import MEMORIES, Address
from graphpalace.selection import Selection
from graphpalace.store import redirects, structure
from graphpalace.store.reader import Reader
from graphpalace.store.redirects import Redirects
from graphpalace.store.writer import Writer
from graphpalace.writing.moving import make_final, move, moved_to, repoint, rows_in


def existing(reader: Reader, now: int) -> set[Address]:
    return {*reader.rooms(MEMORIES, Selection(now)), *structure.declarations(reader)}


def move_back(writer: Writer, source: Address) -> int:
    """A drawer that has been put somewhere else since stays there."""
    known, moves, count = Redirects(writer), redirects.moves(writer, source), 0
    target = known.resolve(source)
    for rows in rows_in(writer, target):
        returning = [moved_to(row, source, moves[row.record.id]) for row in rows if row.record.id in moves]
        writer.put(MEMORIES, returning)
        count += len(returning)
    redirects.remove(writer, source)
    # What was said of a room under its new name must not be left on an empty one.
    if known.origins[source].renamed and known.targets[source] == target and not redirects.seqs_in(writer, target):
        repoint(writer, target, source)
    return count


def settle(writer: Writer) -> None:
    """After a restore, no drawer may be left in a room whose name leads elsewhere."""
    known = Redirects(writer)
    for source in known.targets:
        move(writer, source, target := known.resolve(source), inferred=redirects.was_inferred(writer, target))


def forget_dead_ends(writer: Writer, now: int) -> None:
    """Before a purge, drop the redirects that lead nowhere."""
    known = Redirects(writer)
    rooms = existing(writer, now) if known.targets else set()
    for source in known.targets:
        if known.resolve(source) not in rooms:
            make_final(writer, source)
