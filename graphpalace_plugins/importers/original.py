"""The JSON of the original GraphPalace, which is written in Rust: an export, or the palace.json that it works from."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from graphpalace import InputError, Note
from graphpalace_plugins.importers.chats import time_of, word
from graphpalace_plugins.importers.contract import DiaryRecord, FactRecord, Importer, ImportRecord, Skip
from graphpalace_plugins.importers.reading import as_dict, as_text, json_members
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.spill import SpillStore
from graphpalace_plugins.importers.stores import fact, found_in, fraction, name_of, note, present

_VERSION = "1"
_NAMED = ("wings", "rooms", "entities")
_MEMORIES = ("drawers", "relationships", "agents")
_DATA = re.compile(r'"data"\s*:\s*\{\s*"(?:wings|rooms|closets|drawers|agents|schema_initialized|next_id)"\s*:')
_DIARY_STAMP = re.compile(r"^\[(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\] ", re.MULTILINE)


def _file(source: Source) -> Source:
    folder = found_in(source, lambda folder: bool(folder.child("palace.json")))
    return (folder and folder.child("palace.json")) or source


def _recognises(source: Source) -> bool:
    """The usual order of keys settles it at once. A file whose keys were reordered has to be searched."""
    file = _file(source)
    if not (file.head.lstrip().startswith("{") and _DATA.search(file.head)):
        return False
    with suppress(InputError):
        return any(keys == ("exported_at",) for keys, _ in json_members(file, 3))
    return False


def _read(source: Source) -> Iterator[ImportRecord]:
    with SpillStore() as lookup, SpillStore() as memories:
        summaries = _load(_file(source), lookup, memories)
        yield Skip("summary", count=summaries)
        for table, records in memories.groups():
            for record in records:
                if table == "drawers":
                    yield _drawer(record, lookup)
                elif table == "relationships":
                    yield _relationship(record, lookup)
                else:
                    yield from _diary(record)


def _load(file: Source, lookup: SpillStore, memories: SpillStore) -> int:
    """Read the whole file into the two stores first, since a drawer's room comes later in it than the drawer does.

    Returns how many closets have a summary.
    """
    summaries = 0
    version = None
    for keys, value in json_members(file, 3):
        match keys:
            case ["version"]:
                version = value
            case ["data", "parent_map", child]:
                lookup.put(["parent", child], value)
            case ["data", "closets", _]:
                summaries += bool(as_dict(value).get("summary"))
            case ["data", table, id] if table in _NAMED:
                lookup.put([table, id], as_dict(value).get("name"))
            case ["data", table, id] if table in _MEMORIES:
                record = {"id": id} | present(as_dict(value), *as_dict(value))
                memories.put(None, record, group=table)
    if str(version) != _VERSION:
        raise InputError(f"{file} is not version {_VERSION} of the original GraphPalace's JSON. Export it again.")
    return summaries


def _drawer(drawer: dict[str, Any], lookup: SpillStore) -> Note | Skip:
    if not (text := as_text(drawer.get("content"))).strip():
        return Skip("no text", where=str(drawer["id"]))
    room = lookup.get(["parent", lookup.get(["parent", drawer["id"]])])
    wing_name = name_of(lookup.get(["wings", lookup.get(["parent", room])]))
    room_name = name_of(lookup.get(["rooms", room]))
    at = time_of(drawer.get("created_at"))
    # Its ids are counters, which every palace starts from 1.
    return note(
        "graphpalace-rust",
        [wing_name, room_name, at],
        text,
        wing=wing_name,
        room=room_name,
        at=at,
        importance=fraction(drawer.get("importance")),
        metadata=present(drawer, "source", "source_file"),
    )


def _relationship(triple: dict[str, Any], lookup: SpillStore) -> FactRecord | Skip:
    if triple.get("predicate") == "REFERENCES":
        return Skip("link from a drawer to an entity, which the palace finds again")
    names = {end: lookup.get(["entities", triple.get(end)]) or triple.get(end) for end in ("subject", "object")}
    ends = [end for end in (triple.get("valid_to"), triple.get("invalidated_at")) if end]
    record = fact(triple | names | {"valid_to": min(ends, key=lambda end: str(time_of(end)), default=None)})
    kind: Any = word(triple.get("statement_type")) or "fact"
    return record if isinstance(record, Skip) else replace(record, statement_type=kind)


def _diary(agent: dict[str, Any]) -> Iterator[DiaryRecord]:
    parts = ["", *_DIARY_STAMP.split(as_text(agent.get("diary")))]
    for stamp, entry in zip(parts[::2], parts[1::2], strict=True):
        if entry.strip():
            name = name_of(agent.get("name")) or str(agent["id"])
            yield DiaryRecord(name, entry.removesuffix("\n"), at=time_of(stamp, agent.get("created_at")))


IMPORTER = Importer("graphpalace-rust", recognises=_recognises, read=_read, priority=1)
