"""Which nodes and edges a tenant's graph has. It is worked out on first use, and kept until one of them changes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from graphpalace.engine import Engine
from graphpalace.facts.entity_index import EntityIndex, entities_of
from graphpalace.facts.fact_index import facts_of
from graphpalace.facts.history import in_order
from graphpalace.graph import tunnels
from graphpalace.graph.arrays import FACT, ROOT, GraphArrays, GraphBuilder
from graphpalace.index.memory import MemoryIndex
from graphpalace.model import MEMORIES, closet_name
from graphpalace.store import node_ids
from graphpalace.store.rows import Record


class _Triple(NamedTuple):
    subject: str
    predicate: str
    object: str
    sources: tuple[str, ...]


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
        yield index.derived.get((entities.revision, links, facts), _built, entities, links, facts), index


def _built(entities: EntityIndex, links: Sequence[tunnels.Tunnel], facts: list[_Triple]) -> GraphArrays:
    builder = GraphBuilder()
    drawers = _add_drawers(builder, [entities.records[row] for row in np.flatnonzero(entities.live).tolist()])
    _add_links(builder, links)
    _add_entities(builder, drawers, entities, facts)
    return GraphArrays(builder)


def _add_drawers(builder: GraphBuilder, records: list[Record]) -> dict[str, int]:
    closets: dict[tuple[str, str, str], int] = {}
    drawers = {}
    for record in records:
        names = record.wing, record.room, closet_name(record.kind, record.id, record.conversation, record.ordinal)
        if names not in closets:
            parent = ROOT
            edges = ("contains", *node_ids.LINEAGE_EDGES)
            for id, name, edge in zip(node_ids.lineage(record), names, edges, strict=False):
                parent = builder.node(id, name, parent, edge)
            closets[names] = parent
        drawers[record.id] = builder.node(node_ids.drawer(record.id), record, closets[names], "has_drawer")
    return drawers


def _add_links(builder: GraphBuilder, links: Sequence[tunnels.Tunnel]) -> None:
    joined = set()
    for link in links:
        # Sorted, so that a link keeps its trail whichever way round it is next found.
        rooms = sorted(node_ids.room(*end) for end in tunnels.ends_of(link))
        source, target = map(builder.number_of.get, rooms)
        if source is not None and target is not None and (source, target) not in joined:
            joined.add((source, target))
            builder.edge(source, target, link.kind, f"{link.reason}: {link.label}" if link.label else link.reason)


def _add_entities(builder: GraphBuilder, drawers: dict[str, int], entities: EntityIndex, facts: list[_Triple]) -> None:
    numbers: dict[str, int] = {}

    def entity(key: str, name: str) -> int:
        if key not in numbers:
            numbers[key] = builder.node(node_ids.entity(key), entities.names.get(key, name))
        return numbers[key]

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
    for id, drawer in drawers.items():
        # "I moved to Oslo" is about Ana too, if it is the source of a fact about her.
        for key in dict.fromkeys((*entities.references.get(id, ()), *stated.get(id, ()))):
            builder.edge(drawer, entity(key, key), "references")
