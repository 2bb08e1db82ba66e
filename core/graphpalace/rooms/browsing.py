"""See what a tenant has, by wing, room and closet."""

from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from graphpalace import checks
from graphpalace.engine import Engine
from graphpalace.model import MEMORIES, Closet, Hit, Room, Status, Wing, closet_name
from graphpalace.rooms.summaries import summarise
from graphpalace.search.search import search_by_vector
from graphpalace.selection import Selection
from graphpalace.store.reader import Reader
from graphpalace.store.redirects import followed
from graphpalace.store.rows import Record
from graphpalace.store.structure import WHOLE_WING, Declaration, declarations
from graphpalace.store.vectors import awaiting
from graphpalace.text import passages

P = TypeVar("P", Wing, Room)

_RESERVED = "graphpalace."
_MOST_DUPLICATES = 5
_CANDIDATES = 50
_PASSAGES_COMPARED = 8


def rooms(engine: Engine, tenant: str, collection: str, selection: Selection) -> list[Room]:
    with engine.store.read(tenant) as reader:
        return _wings_and_rooms(reader, collection, selection)[1]


def wings(engine: Engine, tenant: str, collection: str) -> list[Wing]:
    with engine.store.read(tenant) as reader:
        return _wings_and_rooms(reader, collection, Selection(engine.now()))[0]


def _wings_and_rooms(reader: Reader, collection: str, selection: Selection) -> tuple[list[Wing], list[Room]]:
    """The wings and rooms that hold a drawer or were declared, by name. Only the memories have declared ones."""
    declared = declarations(reader) if collection == MEMORIES else {}
    empty = {address: 0 for address in declared if selection.wing in (None, address[0])}
    rooms: list[Room] = []
    wings: list[Wing] = []
    for wing, its in groupby(sorted((empty | reader.rooms(collection, selection)).items()), lambda item: item[0][0]):
        counts = {room: count for (_, room), count in its if room != WHOLE_WING}
        whole = Wing(name=wing, rooms=len(counts), drawers=sum(counts.values()))
        wings.append(_described(whole, declared.get((wing, WHOLE_WING))))
        for room, count in counts.items():
            rooms.append(_described(Room(name=room, wing=wing, drawers=count), declared.get((wing, room))))
    return wings, rooms


def _described(item: P, declaration: Declaration | None) -> P:
    if declaration is None:
        return item
    return replace(item, kind=declaration.kind, description=checks.decode(declaration.description))


def closets(engine: Engine, tenant: str, collection: str, selection: Selection) -> list[Closet]:
    with engine.store.read(tenant) as reader:
        records = reader.select(collection, followed(reader, collection, selection))
    members: dict[tuple[str, str, str], list[Record]] = {}
    for record in sorted(records, key=lambda record: record.ordinal or 0):
        name = closet_name(record.kind, record.id, record.conversation, record.ordinal)
        members.setdefault((record.wing, record.room, name), []).append(record)
    return [
        Closet(name=name, wing=wing, room=room, drawer_ids=tuple(record.id for record in held), summary=summarise(held))
        for (wing, room, name), held in sorted(members.items(), key=lambda member: member[0][:2])
    ]


def status(engine: Engine, tenant: str) -> Status:
    now = engine.now()
    with engine.store.read(tenant) as reader:
        identity = engine.store.embedder()
        collections = reader.collections(now)
        its_wings, its_rooms = _wings_and_rooms(reader, MEMORIES, Selection(now))
        conversations = reader.conversations(MEMORIES)
        waiting = sum(len(awaiting(reader, name, identity.generation)) for name in collections)
    engine.encoder.follow(identity.generation)
    return Status(
        location=engine.store.database.location,
        format_version=engine.store.format_version,
        tenant=tenant,
        drawers=collections.get(MEMORIES, 0),
        wings=len(its_wings),
        rooms=len(its_rooms),
        conversations=conversations,
        collections={name: count for name, count in collections.items() if not name.startswith(_RESERVED)},
        embedder=engine.encoder.name,
        embedder_problem=engine.encoder.problem(),
        awaiting_vectors=waiting,
    )


def taxonomy(engine: Engine, tenant: str) -> dict[str, dict[str, int]]:
    with engine.store.read(tenant) as reader:
        its_wings, its_rooms = _wings_and_rooms(reader, MEMORIES, Selection(engine.now()))
    tree: dict[str, dict[str, int]] = {wing.name: {} for wing in its_wings}
    for room in its_rooms:
        tree[room.wing][room.name] = room.drawers
    return tree


def duplicates(engine: Engine, tenant: str, content: str, threshold: float) -> list[Hit]:
    """A long text is as alike as the least alike of some passages, spread over it, so a shared opening is no match."""
    data, threshold = checks.text(content, "The text"), checks.fraction(threshold, "threshold")
    with engine.indexes.get(tenant, MEMORIES) as index:
        if index.summary.empty:
            return []
    spans = passages.split(data)
    texts = [checks.decode(data[start:end]) for start, end in spans[:: (len(spans) - 1) // _PASSAGES_COMPARED + 1]]
    selection = Selection(engine.now())
    found = [
        {hit.drawer.id: hit for hit in search_by_vector(engine, tenant, MEMORIES, vector, selection, _CANDIDATES)}
        for vector in engine.encoder.load().documents(texts)
    ]
    alike = []
    for id in found[0]:
        if all(id in hits for hits in found):
            hit = min((hits[id] for hits in found), key=lambda hit: hit.score)
            # Stored vectors are rounded, and an exact copy must still reach a threshold of 1.
            cosine = 1.0 if hit.drawer.content == content else min(hit.score, 1.0)
            if cosine >= threshold:
                alike.append(replace(hit, score=cosine, similarity=cosine))
    return sorted(alike, key=lambda hit: -hit.score)[:_MOST_DUPLICATES]
