"""Add notes, documents and items."""

import uuid
from collections.abc import Iterable
from itertools import chain
from typing import Any

from graphpalace import checks
from graphpalace.engine import Engine
from graphpalace.errors import InputError, shown
from graphpalace.index.entries import entry_after_edit, with_vectors, word_entry
from graphpalace.model import DEFAULT_IMPORTANCE, GENERAL, Note
from graphpalace.store.reader import Reader
from graphpalace.store.redirects import Placing, Redirects
from graphpalace.store.rows import Entry, Record, Row
from graphpalace.store.writer import Writer
from graphpalace.times import optional_micros, to_micros
from graphpalace.writing.erasing import forget_texts
from graphpalace.writing.fingerprints import fingerprint_of
from graphpalace.writing.naming import rename_after_change

_KINDS = ("note", "document", "item")


def add_notes(
    engine: Engine, tenant: str, collection: str, notes: Iterable[str | Note], shared: Note, *, wait: bool = True
) -> list[Record]:
    """Store all the notes or none, and return each one's record. `shared` fills the fields that a note leaves out."""
    now = engine.now()
    given = [note if isinstance(note, Note) else Note(note) for note in checks.many(notes, "The texts")]
    rows = _rows(given, shared, now)
    if not rows:
        return []
    known: dict[str | None, Record] = {}
    if len(rows) > 1:
        with engine.store.read(tenant) as reader:
            known = _by_fingerprint(reader, collection, rows)
    # A note that is stored already needs no vectors. If it is deleted meanwhile, the backfill will embed it.
    fresh = [n for n, (record, entry) in enumerate(rows) if entry.passages and record.fingerprint not in known]
    if fresh and not wait:
        engine.encoder.claim()
    elif fresh:
        embedded = with_vectors([rows[n] for n in fresh], engine.encoder.load())
        for n, row in zip(fresh, embedded, strict=True):
            rows[n] = row
    with engine.write(tenant) as writer:
        records, written = _store(engine, writer, collection, rows, given, shared)
    if any(entry.passages and not entry.vectors for _, entry in written):
        engine.backfill.request((tenant, collection))
    return records


def _rows(notes: list[Note], shared: Note, now: int) -> list[Row]:
    rows = []
    for number, note in enumerate(notes, 1):
        try:
            record = _record(note, shared, now)
            rows.append(Row(record, word_entry(record) if checks.flag(note.searchable, "searchable") else Entry()))
        except InputError as error:
            if len(notes) == 1:
                raise
            raise InputError(f"Text {number} of {len(notes)}: {error} None of them was stored.") from None
    return rows


def _record(note: Note, shared: Note, now: int) -> Record:
    kind = checks.choice(_either(note.kind, shared.kind, "note"), "kind", _KINDS)
    content = checks.text(note.content, "The text", blank_ok=kind == "item")
    wing = checks.name(_either(note.wing, shared.wing, GENERAL), "wing")
    room = checks.name(_either(note.room, shared.room, GENERAL), "room")
    at = _either(note.at, shared.at, None)
    fingerprint = None if note.id is not None else fingerprint_of(content, wing, room)
    return Record(
        id=fingerprint or checks.name(note.id, "id"),
        kind=kind,
        content=content,
        wing=wing,
        room=room,
        happened_at=now if at is None else to_micros(at, "at"),
        created_at=now,
        updated_at=now,
        metadata=checks.metadata(_either(note.metadata, shared.metadata, None)),
        pinned=checks.flag(_either(note.pinned, shared.pinned, False), "pinned"),
        importance=checks.fraction(_either(note.importance, shared.importance, DEFAULT_IMPORTANCE), "importance"),
        expires_at=optional_micros(note.expires_at, "expires_at"),
        fingerprint=fingerprint,
    )


def _either(own: object, shared: object, default: object) -> Any:
    return own if own is not None else shared if shared is not None else default


def _fingerprints(record: Record, redirects: Redirects) -> list[str]:
    """The same text is the same note under any name that its room has had."""
    if record.fingerprint is None:
        return []
    names = redirects.names_of(record.address) if redirects.targets else ()
    return [record.fingerprint, *(fingerprint_of(record.content, *name) for name in names)]


def _by_fingerprint(reader: Reader, collection: str, rows: list[Row]) -> dict[str | None, Record]:
    wanted = [record.fingerprint for record, _ in rows if record.fingerprint]
    return {record.fingerprint: record for record in reader.records(collection, "fingerprint", wanted)}


def _store(
    engine: Engine, writer: Writer, collection: str, rows: list[Row], given: list[Note], shared: Note
) -> tuple[list[Record], list[Row]]:
    """Returns each note's record, and the rows that had to be written."""
    redirects = Placing(writer, collection, {record.room for record, _ in rows}, as_targets=True)
    fingerprints = [_fingerprints(record, redirects) for record, _ in rows]
    stored = writer.by_id_or_fingerprint(collection, list({*(record.id for record, _ in rows), *chain(*fingerprints)}))
    by_id = {record.id: record for record in stored}
    by_fingerprint = {record.fingerprint: record for record in stored if record.fingerprint}
    changed: dict[str, Row] = {}
    results = []
    for (record, entry), note, its_own in zip(rows, given, fingerprints, strict=True):
        record = redirects.placed(record)
        if twin := next(filter(None, map(by_fingerprint.get, its_own)), None):
            record = _repeated(twin, record, note, shared)
            if record != twin:
                before = changed.get(twin.id) or writer.rows(collection, "seq", [twin.seq])[0]
                changed[twin.id] = Row(record, entry_after_edit(before, record))
        else:
            if old := by_id.get(record.id):
                record = _beside(record) if record.fingerprint else _replacing(old, record)
            changed[record.id] = Row(record, entry)
        by_id[record.id] = record
        if record.fingerprint:
            by_fingerprint[record.fingerprint] = record
        results.append(record.id)
    writer.put(collection, list(changed.values()))
    forget_texts(writer, collection, [old for old in stored if old.content != by_id[old.id].content])
    renamed = rename_after_change(engine, writer, collection, [old for old in stored if old.id in changed])
    return [renamed.placed(by_id[drawer_id]) for drawer_id in results], list(changed.values())


def _repeated(stored: Record, new: Record, note: Note, shared: Note) -> Record:
    """The same note again keeps its drawer and its date, and takes the pin, importance or metadata now given."""
    fields = [name for name in ("metadata", "pinned", "importance") if _given(name, note, shared)]
    repeated = stored._replace(expires_at=new.expires_at, **{name: getattr(new, name) for name in fields})
    return stored if repeated == stored else repeated._replace(updated_at=new.updated_at)


def _given(field: str, note: Note, shared: Note) -> bool:
    return getattr(note, field) is not None or getattr(shared, field) is not None


def _beside(record: Record) -> Record:
    """The drawer that this text once made has been edited since, and keeps its id."""
    return record._replace(id=uuid.uuid4().hex)


def _replacing(old: Record, new: Record) -> Record:
    if old.conversation is not None:
        raise InputError(f"The id {shown(old.id)} is a message's. Change it with update(), or choose another id.")
    if old.expired(new.updated_at):
        return new._replace(seq=old.seq)
    return new._replace(created_at=old.created_at, first_seq=old.first_seq, seq=old.seq)
