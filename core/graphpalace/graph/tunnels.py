"""`palace.tunnels`: the links between rooms. A hall stays within a wing, and a tunnel leaves it."""

import builtins
from dataclasses import dataclass
from itertools import permutations, starmap

from graphpalace import checks
from graphpalace.engine import Engine, Namespace
from graphpalace.errors import EmbedderError, InputError, NotFoundError, shown
from graphpalace.facts.entity_index import EntityIndex, current, entities_of
from graphpalace.facts.facts import Facts
from graphpalace.facts.mentions import holds
from graphpalace.graph.room_links import Rooms, link_rooms
from graphpalace.index.memory import MemoryIndex
from graphpalace.model import MEMORIES, Address
from graphpalace.rooms.structure import Structure
from graphpalace.search.search import wait_for_vectors
from graphpalace.selection import select
from graphpalace.store import links as tables
from graphpalace.store.links import LinkOverride
from graphpalace.store.reader import Reader
from graphpalace.store.redirects import Redirects

_END_ARGUMENTS = ("source_wing", "source_room", "target_wing", "target_room")
_BYTES_PER_LINK = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class Tunnel:
    """A link between two rooms. It leads both ways."""

    kind: str
    """It is a "hall" within a wing, or "tunnel" across wings."""
    source_wing: str
    source_room: str
    target_wing: str
    target_room: str
    reason: str
    """One of "user", "name", "entity" and "content"."""
    strength: float
    label: str = ""
    """What the user called it, or the entities that the rooms share."""


class Tunnels(Namespace):
    """Links are derived from the rooms' names, entities and content. What a user adds or removes wins over that."""

    def list(
        self, wing: str | None = None, other_wing: str | None = None, *, room: str | None = None
    ) -> builtins.list[Tunnel]:
        """Return the tunnels, strongest first: all, those of a wing, or those between two. `room` is in `wing`."""
        return self._matching("tunnel", wing, room, checks.optional_name(other_wing, "other_wing"))

    def halls(self, wing: str | None = None, *, room: str | None = None) -> builtins.list[Tunnel]:
        """Return the halls, strongest first: all, those of a wing, or those of a room."""
        return self._matching("hall", wing, room, None)

    def add(self, source_wing: str, source_room: str, target_wing: str, target_room: str, *, label: str = "") -> Tunnel:
        """Join two rooms, in place of any link that they have, and return the link. Within one wing it is a hall.

        Raises `NotFoundError` if a room holds no memory, and `InputError` if both ends are one room.
        """
        source, target = self._ends(source_wing, source_room, target_wing, target_room)
        override = LinkOverride(*source, *target, True, checks.text(label, "label", blank_ok=True))
        with self._engine.write(self._tenant) as writer:
            rooms = writer.rooms(MEMORIES, select(self._engine.now()))
            for wing, room in (source, target):
                if (wing, room) not in rooms:
                    raise NotFoundError(
                        f"The wing {shown(wing)} has no room {shown(room)}. Store a memory there, or see taxonomy()."
                    )
            tables.remove(writer, _overrides_of(writer, source, target))
            tables.put(writer, [override])
        return _tunnel(source, target, "user", 1.0, label)

    def remove(self, source_wing: str, source_room: str, target_wing: str, target_room: str) -> bool:
        """Part two rooms until `add` joins them again, and return whether they were joined.

        Raises `InputError` if both ends are one room.
        """
        source, target = self._ends(source_wing, source_room, target_wing, target_room)
        if all(ends_of(link) != {source, target} for link in self._links()):
            return False
        with self._engine.write(self._tenant) as writer:
            tables.remove(writer, _overrides_of(writer, source, target))
            tables.put(writer, [LinkOverride(*source, *target, False, b"")])
        return True

    def _links(self) -> builtins.list[Tunnel]:
        wait_for_vectors(self._engine, self._tenant, MEMORIES)
        return links(self._engine, self._tenant)

    def _matching(self, kind: str, wing: str | None, room: str | None, far_wing: str | None) -> builtins.list[Tunnel]:
        wing, room = checks.optional_name(wing, "wing"), checks.optional_name(room, "room")
        if wing is not None and room is not None:
            wing, room = Structure(self._engine, self._tenant).resolve(wing, room)

        def leads(near: Address, far: Address) -> bool:
            return wing in (None, near[0]) and room in (None, near[1]) and far_wing in (None, far[0])

        links = (link for link in self._links() if link.kind == kind)
        return [link for link in links if any(starmap(leads, permutations(ends_of(link))))]

    def _ends(self, *names: str) -> tuple[Address, Address]:
        """The two rooms, as they are now called."""
        wing, room, other_wing, other_room = map(checks.name, names, _END_ARGUMENTS)
        with self._engine.store.read(self._tenant) as reader:
            source, target = map(Redirects(reader).resolve, [(wing, room), (other_wing, other_room)])
        if source == target:
            raise InputError(f"Both ends are the room {shown(source[1])} of {shown(source[0])}. Name two rooms.")
        return source, target


def ends_of(link: Tunnel | LinkOverride) -> frozenset[Address]:
    return frozenset([(link.source_wing, link.source_room), (link.target_wing, link.target_room)])


def _overrides_of(reader: Reader, source: Address, target: Address) -> list[LinkOverride]:
    return [override for override in tables.overrides(reader) if ends_of(override) == {source, target}]


def _tunnel(source: Address, target: Address, reason: str, strength: float, label: str) -> Tunnel:
    return Tunnel(
        kind="hall" if source[0] == target[0] else "tunnel",
        source_wing=source[0],
        source_room=source[1],
        target_wing=target[0],
        target_room=target[1],
        reason=reason,
        strength=round(strength, 3),
        label=label,
    )


@dataclass
class _Links:
    made_from: tuple[object, list[LinkOverride], float | None]
    tunnels: list[Tunnel]

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_LINK * len(self.tunnels)


def links(engine: Engine, tenant: str) -> list[Tunnel]:
    """Every hall and tunnel, strongest first."""
    baseline = baseline_cosine(engine, tenant)
    with engine.indexes.load_all(tenant, MEMORIES) as index:
        return links_of(index, entities_of(index, engine.now()), baseline)


def links_of(index: MemoryIndex, entities: EntityIndex, baseline: float | None) -> list[Tunnel]:
    key = index.version, entities.revision, baseline
    return index.derived.get(key, _caught_up, index, entities, baseline, index.derived.last(_caught_up)).tunnels


def _caught_up(index: MemoryIndex, entities: EntityIndex, baseline: float | None, last: _Links | None) -> _Links:
    with index.read() as reader:
        overrides = tables.overrides(reader)
    made_from = entities.revision, overrides, baseline
    if last and last.made_from == made_from:
        return last
    return _Links(made_from, _derive(index, entities, overrides, baseline))


def baseline_cosine(engine: Engine, tenant: str) -> float | None:
    """None if content cannot be compared. Names and entities still link rooms when the embedder is not at hand."""
    with engine.indexes.get(tenant, MEMORIES) as index:
        if not index.summary.has_vectors:
            return None
    try:
        return engine.encoder.load().baseline_cosine
    except EmbedderError:
        return None


def _derive(
    index: MemoryIndex, entities: EntityIndex, overrides: list[LinkOverride], baseline: float | None
) -> list[Tunnel]:
    rooms = Rooms(index.table, entities)
    own = [
        _tunnel(*override.ends, "user", 1.0, checks.decode(override.label))
        for ends, override in {ends_of(override): override for override in overrides if override.joined}.items()
        if len(ends) == 2 and rooms.numbers.keys() >= ends
    ]
    if len(rooms.addresses) < 2:
        return own
    decided = set(map(ends_of, overrides))
    derived = (
        _tunnel(rooms.addresses[pair.first], rooms.addresses[pair.second], pair.reason, pair.strength, pair.label)
        for pair in link_rooms(index, entities, rooms, baseline)
    )
    return own + [link for link in derived if not decided or ends_of(link) not in decided]


def forget_lost_rooms(engine: Engine, tenant: str) -> None:
    """Before a purge, drop what is stored of rooms and entities that are gone."""
    with engine.store.read(tenant) as reader:
        aliases = tables.aliases(reader)
        if not (aliases or tables.overrides(reader) or tables.mentions(reader)):
            return
    unused = []
    if aliases:
        with current(engine, tenant) as entities:
            unmentioned = [alias for alias in aliases if not entities.rows(entities.aliases(alias.entity))]
        unused = [alias for alias in unmentioned if not Facts(engine, tenant).timeline(alias.entity)]
    with engine.write(tenant) as writer:
        rooms, mentions = set(writer.rooms(MEMORIES, select(engine.now()))), tables.mentions(writer)
        records = writer.records(MEMORIES, "id", list({mention.drawer for mention in mentions}))
        texts = {record.id: record.content for record in records}
        tables.remove(writer, unused)
        tables.remove(writer, [override for override in tables.overrides(writer) if not rooms >= ends_of(override)])
        tables.remove(writer, [mention for mention in mentions if not holds(mention, texts.get(mention.drawer, b""))])
