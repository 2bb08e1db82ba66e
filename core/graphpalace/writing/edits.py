"""Change a drawer that is stored."""

from collections.abc import Callable, Mapping
from typing import Any

from graphpalace import checks
from graphpalace.engine import Engine
from graphpalace.errors import InputError, NotFoundError, shown
from graphpalace.index.entries import entry_after_edit, with_vectors, word_entry
from graphpalace.model import MEMORIES
from graphpalace.store.reader import Reader
from graphpalace.store.redirects import Placing
from graphpalace.store.rows import Record, Row
from graphpalace.times import optional_micros, to_micros
from graphpalace.writing.erasing import forget_texts
from graphpalace.writing.naming import rename_after_change

KEEP: Any = type("Keep", (), {"__repr__": lambda self: "KEEP"})()
"""The default of a field that `update` leaves as it is, where None would mean clearing it."""

_FIELDS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "content": ("content", lambda value: checks.text(value, "The text")),
    "wing": ("wing", lambda value: checks.name(value, "wing")),
    "room": ("room", lambda value: checks.name(value, "room")),
    "at": ("happened_at", lambda value: to_micros(value, "at")),
    "metadata": ("metadata", checks.metadata),
    "pinned": ("pinned", lambda value: checks.flag(value, "pinned")),
    "importance": ("importance", lambda value: checks.fraction(value, "importance")),
    "expires_at": ("expires_at", lambda value: optional_micros(value, "expires_at")),
    "superseded_by": ("superseded_by", lambda value: checks.optional_name(value, "superseded_by")),
}


def update(engine: Engine, tenant: str, collection: str, drawer_id: str, given: dict[str, Any]) -> Record:
    changes: dict[str, Any] = {_FIELDS[name][0]: _FIELDS[name][1](value) for name, value in given.items()}
    if "room" in changes:
        changes["room_inferred"] = False
    now = engine.now()
    embedded = None
    if "content" in changes:
        with engine.store.read(tenant) as reader:
            record, entry = _row(reader, collection, drawer_id, now)
        record = record._replace(**changes)
        if entry.passages:
            (embedded,) = with_vectors([Row(record, word_entry(record))], engine.encoder.load())
    with engine.write(tenant) as writer:
        old, entry = _row(writer, collection, drawer_id, now)
        record = old._replace(**changes)
        record = Placing(writer, collection, [record.room]).placed(record)
        if record == old:
            return old
        if changes.get("superseded_by"):
            _check_successor(writer, collection, record, now)
        if record.content != old.content and old.conversation is None:
            record = record._replace(fingerprint=None)  # a message keeps it, so a resent chat does not undo the edit
        if changes.keys() != {"expires_at"}:
            record = record._replace(updated_at=now)
        ready = embedded or Row(old, entry)
        entry = entry_after_edit(ready, record)
        writer.put(collection, [Row(record, entry)])
        if record.content != old.content:
            forget_texts(writer, collection, [old])
            writer.delete("statements", "drawer", [record.id] if collection == MEMORIES else [])
        if collection == MEMORIES and changes.keys() & {"content", "wing", "room"}:
            engine.filing.forget(tenant)
            record = rename_after_change(engine, writer, collection, [old]).placed(record)
    if entry != ready.entry:
        engine.backfill.request((tenant, collection))
    return record


def set_expiries(engine: Engine, tenant: str, collection: str, given: Mapping[str, Any]) -> list[Record]:
    if not isinstance(given, Mapping):
        raise InputError(f"times must be a dict from ids to times or None, not {shown(given)}.")
    times = {checks.name(id, "id"): optional_micros(time, "expires_at") for id, time in given.items()}
    now = engine.now()
    with engine.write(tenant) as writer:
        old = [row for row in writer.rows(collection, "id", list(times)) if not row.record.expired(now)]
        new = [Row(record._replace(expires_at=times[record.id]), entry) for record, entry in old]
        writer.put(collection, [row for row, before in zip(new, old, strict=True) if row != before])
    by_id = {record.id: record for record, _ in new}
    return [by_id[id] for id in times if id in by_id]


def _row(reader: Reader, collection: str, drawer_id: str, now: int) -> Row:
    for row in reader.rows(collection, "id", [drawer_id]):
        if not row.record.expired(now):
            return row
    raise no_such_drawer(drawer_id, collection)


def no_such_drawer(drawer_id: str, collection: str) -> NotFoundError:
    return NotFoundError(
        f"No drawer has the id {shown(drawer_id)} in the collection {shown(collection)} of this tenant. "
        "Take an id from search() or list()."
    )


def _check_successor(reader: Reader, collection: str, record: Record, now: int) -> None:
    successor = record.superseded_by
    passed = {record.id}
    while successor is not None:
        if successor in passed:
            raise InputError(f"{shown(record.id)} would supersede itself. Name a later drawer as superseded_by.")
        passed.add(successor)
        successor = _row(reader, collection, successor, now).record.superseded_by
