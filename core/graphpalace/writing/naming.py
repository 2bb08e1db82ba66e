"""Keep the names that the palace gave its rooms true to their drawers, inside a transaction.

A room is the palace's to name while nobody has declared it, and the palace filed every drawer in it.
"""

from collections.abc import Iterable, Iterator, Sequence

from graphpalace.checks import decode
from graphpalace.engine import Engine
from graphpalace.model import GENERAL, MEMORIES, Address
from graphpalace.store import forgotten, redirects, rooms
from graphpalace.store.redirects import Origin, Placing, Redirects
from graphpalace.store.rows import Record
from graphpalace.store.writer import Writer
from graphpalace.text.keywords import Name, is_drawn_from, names_for, stems_of
from graphpalace.text.markup import readable_bytes
from graphpalace.text.terms import terms_of
from graphpalace.writing import moving

_TEXTS_TO_NAME_BY = 32
_NAMES_TO_TRY = 16
# To be worth a change, a name must have this many times the merit, and be in this many more texts.
_GAIN, _MORE_TEXTS = 1.2, 2


class Renamed(dict[Address, str]):
    """The new name of each room that lost a word."""

    def placed(self, record: Record) -> Record:
        return record._replace(room=self[record.address]) if record.address in self else record


def rename_grown(engine: Engine, writer: Writer, room: Address, arriving: Sequence[Record]) -> str:
    """Name a room for what most of it is about, and return its name. `arriving` are yet to be written, to any room."""
    stored = [record for record in writer.records(MEMORIES, "room", [room[1]]) if record.address == room]
    leads_elsewhere = not stored and room in Placing(writer, MEMORIES, [room[1]]).targets
    if leads_elsewhere or not all(record.room_inferred for record in stored):
        return room[1]
    drawers = _naming(engine, writer, stored) + [record for record in arriving if record.address == room]
    names, stems = _names(drawers), stems_of(room[1])
    own = next((each for each in names if each.stems == stems), Name(room[1], stems, 0.0, 0))
    others = {record.room for record in arriving}
    better = [each for each in names if each.merit > _GAIN * own.merit and each.texts >= own.texts + _MORE_TEXTS]
    name = _first_free(writer, room[0], [each for each in better if each.name not in others])
    # A name that no drawer has the words of may be a user's, whose own drawers have left.
    if name is None or not is_drawn_from(room[1], _texts(drawers)) or rooms.is_declared(writer, room):
        return room[1]
    if stored:
        _rename(engine, writer, room, name, stored)
    return name


def rename_rooms_of(engine: Engine, writer: Writer, ids: Sequence[str]) -> None:
    """Once memories are among `forgotten.ids`, take the words that only they have out of their rooms' names."""
    _rename_outlived(engine, writer, _named_by(writer.records(MEMORIES, "id", ids)))


def rename_after_change(engine: Engine, writer: Writer, collection: str, before: Sequence[Record]) -> Renamed:
    """Once drawers are deleted, edited or moved, take the words that only they had out of their rooms' names."""
    keep_chosen_names(writer, collection, before)
    return _rename_outlived(engine, writer, _named_by(before))


def keep_chosen_names(writer: Writer, collection: str, gone: Iterable[Record]) -> None:
    """When the drawer that a user opened a room with has left, the next oldest marks the name as theirs."""
    chosen = [record for record in gone if not record.room_inferred and record.room != GENERAL]
    if chosen and collection == MEMORIES:
        oldest = rooms.oldest_if_inferred(writer, list({record.room for record in chosen}))
        heirs = {oldest[record.address] for record in chosen if record.first_seq < oldest.get(record.address, 0)}
        rows = writer.rows(MEMORIES, "first_seq", list(heirs))
        writer.put(MEMORIES, [moving.moved_to(row, row.record.address, inferred=False) for row in rows])


def forget_outlived_names(engine: Engine, writer: Writer) -> None:
    """Before a purge, leave no name, old or current, that was drawn from a message that is gone or forgotten."""
    _rename_outlived(engine, writer, rooms.inferred_rooms(writer))
    for source in [source for source, origin in Redirects(writer).origins.items() if origin.inferred]:
        moved = writer.records(MEMORIES, "id", list(redirects.moves(writer, source)))
        if not is_drawn_from(source[1], _texts(_naming(engine, writer, moved))):
            moving.make_final(writer, source)


def _named_by(records: Iterable[Record]) -> set[Address]:
    """The rooms that may owe a word of their names to the drawers."""
    return {
        record.address
        for record in records
        if record.room_inferred and any(word in decode(record.content).lower() for word in record.room.split("-"))
    }


def _rename_outlived(engine: Engine, writer: Writer, suspects: Iterable[Address]) -> Renamed:
    stored: dict[Address, list[Record]] = {room: [] for room in sorted(suspects) if room[1] != GENERAL}
    for record in writer.records(MEMORIES, "room", list({name for _, name in stored})):
        if record.address in stored:
            stored[record.address].append(record)
    renamed = Renamed()
    for room, records in stored.items():
        if not all(record.room_inferred for record in records):
            continue
        drawers = _naming(engine, writer, records)
        if is_drawn_from(room[1], _texts(drawers)) or rooms.is_declared(writer, room):
            continue
        if name := _first_free(writer, room[0], _names(drawers)):
            _rename(engine, writer, room, name, records)
        else:
            _close(writer, room)
        renamed[room] = name or GENERAL
        engine.filing.forget(writer.tenant)
    return renamed


def _rename(engine: Engine, writer: Writer, room: Address, name: str, stored: Sequence[Record]) -> None:
    target, now = (room[0], name), engine.now()
    # Whoever undoes this has chosen the old name, so it is theirs from then on.
    redirects.note_moves(writer, room, [record._replace(room_inferred=False) for record in stored])
    moving.relocate(writer, room, target)
    moving.copy_trails(writer, room, target, now, engine.cycle)
    redirects.put(writer, room, target, Origin(now, inferred=True, renamed=True))


def _close(writer: Writer, room: Address) -> None:
    """No old name may bring the room back, nor lead to `general`, where it would select drawers that it never had."""
    for old_name in Redirects(writer).names_of(room)[1:]:
        moving.make_final(writer, old_name)
    moving.relocate(writer, room, (room[0], GENERAL))


def _naming(engine: Engine, writer: Writer, records: Sequence[Record]) -> list[Record]:
    """Those that may lend a name their words, oldest first."""
    now, withheld = engine.now(), forgotten.ids(writer) if records else ()
    kept = (record for record in records if record.id not in withheld and not record.expired(now))
    return sorted(kept, key=lambda record: record.first_seq)


def _texts(drawers: Iterable[Record]) -> Iterator[str]:
    return (decode(record.content) for record in drawers)


def _names(drawers: Sequence[Record]) -> list[Name]:
    count = min(len(drawers), _TEXTS_TO_NAME_BY)
    spread = [drawers[number * len(drawers) // count] for number in range(count)]
    speakers = terms_of(" ".join({record.speaker for record in drawers if record.speaker}))
    return names_for((decode(readable_bytes(record.content)) for record in spread), set(speakers.tolist()))


def _first_free(writer: Writer, wing: str, names: Sequence[Name]) -> str | None:
    wanted = [each.name for each in names[:_NAMES_TO_TRY]]
    taken = rooms.taken(writer, wing, wanted) if wanted else ()
    return next((name for name in wanted if name not in taken), None)
