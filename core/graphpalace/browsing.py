"""See what a tenant has, by wing, room and closet."""

from collections import Counter

from graphpalace.engine import Engine
from graphpalace.model import MEMORIES, Closet, Room, Status, Wing, closet_name
from graphpalace.selection import Selection

IDENTITY_COLLECTION = "graphpalace.identity"


def rooms(engine: Engine, tenant: str, collection: str, selection: Selection) -> list[Room]:
    with engine.store.read(tenant) as reader:
        return [Room(name=room, wing=wing, drawers=count) for wing, room, count in reader.rooms(collection, selection)]


def wings(rooms: list[Room]) -> list[Wing]:
    drawers: Counter[str] = Counter()
    for room in rooms:
        drawers[room.wing] += room.drawers
    room_counts = Counter(room.wing for room in rooms)
    return [Wing(name=wing, rooms=room_counts[wing], drawers=count) for wing, count in drawers.items()]


def closets(engine: Engine, tenant: str, collection: str, selection: Selection) -> list[Closet]:
    with engine.store.read(tenant) as reader:
        records = reader.select(collection, selection)
    members: dict[tuple[str, str, str], list[str]] = {}
    for record in sorted(records, key=lambda record: record.ordinal or 0):
        name = closet_name(record.kind, record.id, record.conversation, record.ordinal)
        members.setdefault((record.wing, record.room, name), []).append(record.id)
    return [
        Closet(name=name, wing=wing, room=room, drawer_ids=tuple(ids))
        for (wing, room, name), ids in sorted(members.items(), key=lambda member: member[0][:2])
    ]


def status(engine: Engine, tenant: str) -> Status:
    now = engine.now()
    with engine.store.read(tenant) as reader:
        identity = engine.store.embedder()
        collections = reader.collections(now)
        places = reader.rooms(MEMORIES, Selection(now))
        conversations = reader.conversations(MEMORIES)
        awaiting = sum(len(reader.awaiting_vectors(name, identity.generation)) for name in collections)
    engine.encoder.follow(identity.generation)
    collections.pop(IDENTITY_COLLECTION, None)
    return Status(
        location=engine.store.database.location,
        format_version=engine.store.format_version,
        tenant=tenant,
        drawers=collections.get(MEMORIES, 0),
        wings=len({wing for wing, _, _ in places}),
        rooms=len(places),
        conversations=conversations,
        collections=collections,
        embedder=engine.encoder.name,
        embedder_problem=engine.encoder.problem(),
        awaiting_vectors=awaiting,
    )
