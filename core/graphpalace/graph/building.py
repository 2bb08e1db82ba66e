"""Which nodes and edges a tenant's graph has. It is worked out on first use, and kept until one of them changes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, cast

import numpy as np

from graphpalace.arrays import Categorical, Rows
from graphpalace.engine import Engine
from graphpalace.facts.entity_index import EntityIndex, entities_of
from graphpalace.facts.fact_index import facts_of
from graphpalace.facts.history import in_order
from graphpalace.graph import tunnels
from graphpalace.graph.arrays import FACT, ROOT, GraphArrays, GraphBuilder
from graphpalace.graph.members import References, references_of
from graphpalace.index.memory import MemoryIndex
from graphpalace.index.table import DrawerTable
from graphpalace.model import MEMORIES, Address, closet_name
from graphpalace.store import node_ids

_BYTES_PER_ROW, _BYTES_PER_CLOSET = 110, 300


class _Triple(NamedTuple):
    subject: str
    predicate: str
    object: str
    sources: tuple[str, ...]


class _Places:
    """Each row's node id and closet, so that its record is read only once."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.closets = Categorical()
        """A closet is its wing and room, its id and its name."""

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_ROW * len(self.ids) + _BYTES_PER_CLOSET * len(self.closets.codes)


def graph_of(engine: Engine, tenant: str) -> GraphArrays:
    with current(engine, tenant) as (graph, _):
        return graph


@contextmanager
def current(engine: Engine, tenant: str) -> Iterator[tuple[GraphArrays, MemoryIndex]]:
    """The graph as it is now, with the locked index that holds its drawers."""
    baseline = tunnels.baseline_cosine(engine, tenant)
    with engine.indexes.load_all(tenant, MEMORIES) as index:
        now = engine.now()
        entities = entities_of(index, now)
        links = tunnels.links_of(index, entities, baseline)
        facts = [
            _Triple(fact.subject, fact.predicate, fact.object, fact.sources)
            for fact in in_order(span for span in facts_of(index, now).spans() if span.holds(now))
        ]
        # Any change to a drawer or an alias gives the entities a new revision.
        yield index.derived.get((entities.revision, links, facts), _built, index, entities, links, facts), index


def _built(
    index: MemoryIndex, entities: EntityIndex, links: Sequence[tunnels.Tunnel], facts: list[_Triple]
) -> GraphArrays:
    table = index.table
    builder = GraphBuilder(table.records)
    places = index.derived.get(len(table), _placed, table, index.derived.last(_placed) or _Places())
    rows = np.flatnonzero(entities.live)
    rooms, closets = _add_closets(builder, places, rows)
    drawers = np.full(len(table), ROOT)
    listed = rows.tolist()
    drawers[rows] = builder.nodes("drawer", [places.ids[row] for row in listed], listed, closets, "has_drawer")
    _add_links(builder, rooms, links)
    _add_entities(builder, drawers, entities, references_of(index, entities))
    _add_facts(builder, table, drawers, entities, facts)
    return GraphArrays(builder)


def _placed(table: DrawerTable, places: _Places) -> _Places:
    closets = []
    for record in map(table.records.__getitem__, range(len(places.ids), len(table))):
        name = closet_name(record.kind, record.id, record.conversation, record.ordinal)
        closets.append((record.address, node_ids.closet(*record.address, name), name))
        places.ids.append(node_ids.drawer(record.id))
    places.closets.add(closets)
    return places


def _add_closets(builder: GraphBuilder, places: _Places, rows: Rows) -> tuple[dict[Address, int], Rows]:
    """Add the wings, rooms and closets of some rows. Return each room's node, and each row's closet's."""
    of_rows, known = places.closets.values[rows], cast("list[tuple[Address, str, str]]", list(places.closets.codes))
    codes = of_rows[np.sort(np.unique(of_rows, return_index=True)[1])]
    closets = [known[code] for code in codes.tolist()]
    rooms = {}
    for wing, room in dict.fromkeys(address for address, _, _ in closets):
        parent = builder.node(node_ids.wing(wing), wing, ROOT, "contains")
        rooms[wing, room] = builder.node(node_ids.room(wing, room), room, parent, "has_room")
    parents = np.array([rooms[address] for address, _, _ in closets], np.intp)
    nodes = np.zeros(len(known), np.intp)
    ids, names = [id for _, id, _ in closets], [name for _, _, name in closets]
    nodes[codes] = builder.nodes("closet", ids, names, parents, "has_closet")
    return rooms, nodes[of_rows]


def _add_links(builder: GraphBuilder, rooms: dict[Address, int], links: Sequence[tunnels.Tunnel]) -> None:
    ids, joined = list(builder.number_of), set()
    for link in links:
        source, target = (
            rooms.get((link.source_wing, link.source_room)),
            rooms.get((link.target_wing, link.target_room)),
        )
        if source is None or target is None:
            continue
        # Sorted, so that a link keeps its trail whichever way round it is next found.
        ends = (source, target) if ids[source] < ids[target] else (target, source)
        if ends not in joined:
            joined.add(ends)
            builder.edge(*ends, link.kind, f"{link.reason}: {link.label}" if link.label else link.reason)


def _add_entities(builder: GraphBuilder, drawers: Rows, entities: EntityIndex, references: References) -> None:
    keys = [key for key, rows in entities.rows_of_all.items() if rows]
    names = map(entities.names.__getitem__, keys)
    nodes = builder.nodes("entity", list(map(node_ids.entity, keys)), names, np.full(len(keys), ROOT))
    counts = np.bincount(references.entities)
    builder.join(drawers[references.rows], np.repeat(nodes, counts[counts > 0]), "references")


def _add_facts(
    builder: GraphBuilder, table: DrawerTable, drawers: Rows, entities: EntityIndex, facts: list[_Triple]
) -> None:
    def entity(key: str, name: str) -> int:
        return builder.node(node_ids.entity(key), entities.names.get(key, name))

    stated: dict[str, list[str]] = {}
    related = set()
    for fact in facts:
        subject, object = entities.aliases(fact.subject), entities.aliases(fact.object)
        source, target = entity(subject, fact.subject), entity(object, fact.object)
        for id in fact.sources:
            stated.setdefault(id, []).extend((subject, object))
        if source != target and (source, fact.predicate, target) not in related:
            related.add((source, fact.predicate, target))
            builder.edge(source, target, FACT, fact.predicate)
    # "I moved to Oslo" is about Ana too, if it is the source of a fact about her.
    for id, keys in stated.items():
        if (row := table.row_of.get(id)) is not None and entities.live[row]:
            for key in dict.fromkeys(keys):
                if row not in entities.rows_of_all.get(key, ()):
                    builder.edge(int(drawers[row]), entity(key, key), "references")
