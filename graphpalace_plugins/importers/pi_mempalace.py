"""A pi-mempalace store: memories.db, or the memories.jsonl of its first releases."""

import re
from collections.abc import Iterator
from typing import Any

from graphpalace import InputError, Note
from graphpalace_plugins.importers.chats import time_of
from graphpalace_plugins.importers.contract import Importer, ImportRecord, Skip
from graphpalace_plugins.importers.databases import Database, copied, folder_of, is_database
from graphpalace_plugins.importers.reading import as_dict, as_text, first_record
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.spill import SpillStore
from graphpalace_plugins.importers.stores import found_in, fraction, identity, name_of, note, present, triples
from graphpalace_plugins.importers.tables import records

_CHUNK_ID = re.compile(r"(?P<parent>mem_\w+)_c(?P<position>\d{1,9})")
_COLUMNS = ("id", "content", "project", "topic", "source", "timestamp", "session_id", "importance")


def _folder(source: Source) -> Source | None:
    return found_in(source, lambda folder: bool(_store(folder)), "agent", "memory")


def _store(folder: Source) -> Source | None:
    return next(
        (file for file in map(folder.child, ("memories.db", "memories.jsonl")) if file and _is_store(file)), None
    )


def _is_store(file: Source) -> bool:
    if is_database(file):
        return file.name.lower().startswith("memories")
    first = first_record(file)
    return (
        as_text(first.get("id")).startswith("mem_")
        and "content" in first
        and "project" in as_dict(first.get("metadata"))
    )


def _read(source: Source) -> Iterator[ImportRecord]:
    folder = _folder(source) if source.is_folder else folder_of(source)
    if not (file := (folder and _store(folder)) if source.is_folder else source):
        raise InputError(f"{source} holds no memories.db. Pass pi-mempalace's folder, such as ~/.pi/agent/memory.")
    if is_database(file):
        with copied(file, folder) as database:
            yield from _memories(database, file)
            yield from triples(database)
    else:
        for line in records(file, ()):
            yield line if isinstance(line, Skip) else _note(as_dict(as_dict(line).get("metadata")) | as_dict(line))
    yield from identity(folder, "pi-mempalace")


def _memories(database: Database, file: Source) -> Iterator[Note | Skip]:
    """Chunks are told by their ids, since old files have no parent_id. They were trimmed, mostly at a blank line."""
    columns = {column["name"] for column in database.rows("PRAGMA table_info(memories)")}
    if not database.has("memories") or not columns >= {"content", "project", "topic"}:
        raise InputError(f"{file} has no table of memories by project and topic, so it is not a pi-mempalace store.")
    with SpillStore() as spill:
        for row in database.rows("SELECT * FROM memories ORDER BY rowid"):
            chunk = _CHUNK_ID.fullmatch(id := str(row.get("id")))
            parent, position = (chunk["parent"], int(chunk["position"])) if chunk else (id, 0)
            spill.put(None, present(row, *_COLUMNS), group=parent, position=position)
        for _, rows in spill.groups():
            chunks = list(rows)
            yield _note(chunks[0] | {"content": "\n\n".join(as_text(chunk.get("content")) for chunk in chunks)})


def _note(memory: dict[str, Any]) -> Note | Skip:
    if not (text := as_text(memory.get("content"))).strip():
        return Skip("no text", where=name_of(memory.get("id")), understood="content" in memory)
    return note(
        "pi-mempalace",
        memory.get("id"),
        text,
        wing=name_of(memory.get("project")),
        room=name_of(memory.get("topic")),
        at=time_of(memory.get("timestamp")),
        importance=fraction(memory.get("importance")),
        metadata=present(memory, "source", "session_id"),
    )


IMPORTER = Importer(
    "pi-mempalace",
    recognises=lambda source: bool(_folder(source)) if source.is_folder else _is_store(source),
    read=_read,
    priority=1,
)
