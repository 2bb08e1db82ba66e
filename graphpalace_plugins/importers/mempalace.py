"""A MemPalace store: its drawers made whole again, its diaries, its tunnels and its knowledge graph."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from graphpalace import InputError, Message
from graphpalace_plugins.importers.chats import id_of, time_of
from graphpalace_plugins.importers.contract import Conversation, DiaryRecord, Importer, ImportRecord, Skip, TunnelRecord
from graphpalace_plugins.importers.databases import Database, copied, folder_of, is_database
from graphpalace_plugins.importers.mempalace_backends import ADD, DELETE, TEXT, UPDATE, changes
from graphpalace_plugins.importers.reading import as_dict, as_text, first_record, json_records
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.spill import SpillStore
from graphpalace_plugins.importers.stores import found_in, identity, name_of, note, present, triples

_BACKENDS = ("chroma.sqlite3", "sqlite_exact.sqlite3")
_GRAPH = "knowledge_graph.sqlite3"
_USUAL_OVERLAP, _LEAST_OVERLAP = 100, 20
_LONGEST_DOCUMENT = 1_000_000

Chunk = dict[str, Any]


def _recognises(source: Source) -> bool:
    if source.is_folder:
        return bool(_palace(source) or source.child(_GRAPH))
    return source.name.lower().startswith(("chroma", "sqlite_exact", "knowledge_graph")) and is_database(source)


def _palace(source: Source) -> Source | None:
    return found_in(source, lambda folder: any(map(folder.child, _BACKENDS)), "palace")


def _home(source: Source, palace: Source | None) -> Source | None:
    """MemPalace's own folder, with its settings and tunnels. It belongs only to the palace in it named "palace"."""
    if palace is None:
        return source if source.is_folder else None
    if palace.name != "palace":
        return None
    return folder_of(palace) or found_in(source, lambda folder: bool(folder.child("palace")))


def _read(source: Source) -> Iterator[ImportRecord]:
    palace = _palace(source) if source.is_folder else folder_of(source) if source.name in _BACKENDS else None
    home = _home(source, palace)
    files = [file for file in map(palace.child, _BACKENDS) if file] if palace and source.is_folder else []
    graphs = [(graph, folder) for folder in (palace, home) if folder and (graph := folder.child(_GRAPH))]
    if source.is_folder and not files and not graphs:
        raise InputError(f"{source} holds no {' or '.join(_BACKENDS)}. Pass MemPalace's folder, such as ~/.mempalace.")
    settings = home.child("config.json") if home else None
    collection = name_of(first_record(settings).get("collection_name")) if settings else None
    for file in files if source.is_folder else [source]:
        with copied(file, palace) as database:
            if database.has("triples"):
                yield from triples(database)
            else:
                yield from _drawers(database, file, collection or "mempalace_drawers")
    for graph, folder in graphs[:1]:
        with copied(graph, folder) as database:
            yield from triples(database)
    yield from identity(home, "mempalace")
    if home and (tunnels := home.child("tunnels.json")):
        yield from map(_tunnel, map(as_dict, json_records(tunnels)))


def _drawers(database: Database, file: Source, collection: str) -> Iterator[ImportRecord]:
    if not database.has("collections") or not any(
        database.rows("SELECT id FROM collections WHERE name = ?", collection)
    ):
        raise InputError(f"{file} has no collection {collection!r}, so it is not a MemPalace store. Check the path.")
    for other in list(database.rows("SELECT name FROM collections WHERE name != ?", collection)):
        count = sum(1 for _ in changes(database, other["name"]))
        yield Skip("closet, or record of another collection", where=f"{file}, {other['name']}", count=count)
    with SpillStore() as spill:
        for operation, id, fields in changes(database, collection):
            stored = spill.get(id)
            if operation == DELETE:
                spill.remove(id)
            elif (operation != ADD or stored is None) and (operation != UPDATE or stored):
                chunk = (stored or {}) | {key: value for key, value in fields.items() if not isinstance(value, bytes)}
                index = chunk.get("chunk_index")
                position = index if isinstance(index, int) and index.bit_length() < 63 else 0
                spill.put(id, chunk | {TEXT: as_text(chunk.get(TEXT))}, group=_group(id, chunk), position=position)
        for (kind, key, *_), chunks in spill.groups():
            if kind == "session":
                yield Conversation(f"mempalace:{key}", map(_message, chunks))
            elif kind == "registry":
                yield Skip("bookkeeping record", count=sum(1 for _ in chunks))
            else:
                yield from (_record(kind, key, whole) for whole in _rejoined(kind, chunks))


def _group(id: str, chunk: Chunk) -> list[Any]:
    """What a chunk was cut from. Drawers that were added by hand can name one source file and yet be unrelated."""
    if chunk.get("room") == "_registry":
        return ["registry", None]
    if chunk.get("ingest_mode") == "sweep" and name_of(chunk.get("role")):
        return ["session", chunk.get("session_id")]
    if parent := chunk.get("parent_drawer_id") or chunk.get("parent_entry_id"):
        return ["drawer", parent]
    origin = [chunk.get(key) for key in ("source_file", "wing", "room")]
    if chunk.get("extract_mode") == "exchange" and "chunk_total" in chunk:
        return ["exchanges", *origin]
    mined = "ingest_mode" not in chunk and any(key in chunk for key in ("line_start", "source_mtime"))
    return ["file", *origin] if mined and "chunk_index" in chunk else ["drawer", id]


def _rejoined(kind: str, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    whole = previous = next(chunks)
    for chunk in chunks:
        text, more = whole[TEXT], chunk[TEXT]
        follows = chunk.get("chunk_index") == _next_index(previous)
        if len(text) > _LONGEST_DOCUMENT or (kind == "exchanges" and not (follows and _continues(text, more))):
            yield whole
            whole = chunk
        elif not follows:
            whole[TEXT] = f"{text}\n\n{more}"
        else:
            whole[TEXT] = text + (_past_overlap(text, more) if kind == "file" else more)
        previous = chunk
    yield whole


def _next_index(chunk: Chunk) -> int | None:
    return index + 1 if isinstance(index := chunk.get("chunk_index"), int) else None


def _continues(exchange: str, more: str) -> bool:
    return exchange.startswith(">") and not more.startswith(">")


def _past_overlap(text: str, more: str) -> str:
    """`more` without the start that repeats the end of `text`. The usual overlap is tried first, as text may repeat."""
    sizes = (*range(_USUAL_OVERLAP, _LEAST_OVERLAP - 1, -1), *range(_USUAL_OVERLAP + 1, len(more) + 1))
    return next((more[size:] for size in sizes if text.endswith(more[:size])), f"\n\n{more}")


def _record(kind: str, key: object, whole: Chunk) -> ImportRecord:
    text, at = whole[TEXT], _time(whole)
    if not text.strip():
        return Skip("no text", where=str(key))
    if whole.get("type") == "diary_entry" and (agent := name_of(whole.get("agent"))):
        return DiaryRecord(agent, text, at=at)
    wing, room = name_of(whole.get("wing")), name_of(whole.get("room"))
    metadata = present(whole, "source_file", "added_by", "hall", "topic")
    kind = "document" if kind == "file" else "note"
    return note("mempalace", key, text, wing=wing, room=room, at=at, metadata=metadata, kind=kind)


def _message(chunk: Chunk) -> Message:
    role = chunk["role"]
    text = chunk[TEXT].removeprefix(f"{role.upper()}: ")
    return Message(role, text, id=id_of(chunk.get("message_uuid")), at=_time(chunk))


def _time(chunk: Chunk) -> datetime | None:
    """MemPalace writes the machine's local time, with no zone."""
    for key in ("authored_at", "timestamp", "content_date", "filed_at"):
        if "T" in (text := as_text(chunk.get(key))):
            with suppress(ValueError, OverflowError, OSError):
                return time_of(datetime.fromisoformat(text).astimezone().isoformat())
        if moment := time_of(text):
            return moment
    return None


def _tunnel(tunnel: dict[str, Any]) -> TunnelRecord | Skip:
    if tunnel.get("kind", "explicit") != "explicit":
        return Skip("tunnel that MemPalace inferred")
    names = [as_text(as_dict(tunnel.get(end)).get(key)) for end in ("source", "target") for key in ("wing", "room")]
    return TunnelRecord(*names, label=as_text(tunnel.get("label")))


IMPORTER = Importer("mempalace", recognises=_recognises, read=_read, priority=1)
