"""Which nodes and edges a tenant's graph has. It is worked out on first use, and kept until one of them changes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from graphpalace.engine import Engine
from graphpalace.facts import entities
from graphpalace.facts.facts import Facts
from graphpalace.graph import tunnels
from graphpalace.graph.arrays import FACT, ROOT, GraphArrays, GraphBuilder
from graphpalace.index.table import Scope
from graphpalace.model import MEMORIES, closet_name
from graphpalace.selection import Selection
from graphpalace.store import node_ids
from graphpalace.store.rows import Record


class _Triple(NamedTuple):
    subject: str
    predicate: str
    object: str
    sources: tuple[str, ...]
    keys: tuple[str, str]


class _Parts(NamedTuple):
    """All that a graph is made from. Comparing two is quick, since a part that has not changed is the same object."""

    drawers: tuple[int, int, int]
    references: Mapping[str, tuple[str, ...]]
    names: Mapping[str, str]
    links: Sequence[tunnels.Tunnel]
    facts: list[_Triple]


_kept: WeakKeyDictionary[Scope, tuple[_Parts, GraphArrays]] = WeakKeyDictionary()


def graph_of(engine: Engine, tenant: str) -> GraphArrays:
    with current(engine, tenant) as (graph, _):
        return graph


@contextmanager
def current(engine: Engine, tenant: str) -> Iterator[tuple[GraphArrays, Scope]]:
    """The graph as it is now, with the scope that holds its drawers."""
    references, names = entities.references(engine, tenant), entities.display_names(engine, tenant)
    links, facts = tunnels.links(engine, tenant), _triples(Facts(engine, tenant), entities.resolver(engine, tenant))
    with engine.scopes.current(tenant, MEMORIES) as scope:
        live = scope.allowed(Selection(engine.now()))
        # Rows are only ever appended, removed or outlived, and each of those moves one of these counts.
        parts = _Parts((len(scope), len(scope.row_of), int(np.count_nonzero(live))), references, names, links, facts)
        before, graph = _kept.get(scope, (None, None))
        if graph is None or before != parts:
            graph = _built([scope.records[row] for row in np.flatnonzero(live).tolist()], parts)
        _kept[scope] = parts, graph
        yield graph, scope


def _triples(facts: Facts, key: Callable[[str], str]) -> list[_Triple]:
    return [
        _Triple(fact.subject, fact.predicate, fact.object, fact.sources, (key(fact.subject), key(fact.object)))
        for fact in facts.query()
    ]


def _built(records: list[Record], parts: _Parts) -> GraphArrays:
    builder = GraphBuilder()
    drawers = _add_drawers(builder, records)
    _add_links(builder, parts.links)
    _add_entities(builder, drawers, parts)
    return GraphArrays(builder)


def _add_drawers(builder: GraphBuilder, records: list[Record]) -> dict[str, int]:
    closets: dict[tuple[str, str, str], int] = {}
    drawers = {}
    for record in records:
        names = record.wing, record.room, closet_name(record.kind, record.id, record.conversation, record.ordinal)
        if names not in closets:
            parent = ROOT
            for id, name, edge in zip(
                node_ids.lineage(record), names, ("contains", *node_ids.LINEAGE_EDGES), strict=False
            ):
                parent = builder.node(id, name, parent, edge)
            closets[names] = parent
        drawers[record.id] = builder.node(node_ids.drawer(record.id), record, closets[names], "has_drawer")
    return drawers


def _add_links(builder: GraphBuilder, links: Sequence[tunnels.Tunnel]) -> None:
    joined = set()
    for link in links:
        # Sorted, so that a link keeps its trail whichever way round it is next found.
        rooms = sorted(
            [node_ids.room(link.source_wing, link.source_room), node_ids.room(link.target_wing, link.target_room)]
        )
        source, target = map(builder.number_of.get, rooms)
        if source is not None and target is not None and (source, target) not in joined:
            joined.add((source, target))
            builder.edge(source, target, link.kind, f"{link.reason}: {link.label}" if link.label else link.reason)


def _add_entities(builder: GraphBuilder, drawers: dict[str, int], parts: _Parts) -> None:
    numbers: dict[str, int] = {}

    def entity(key: str, name: str) -> int:
        if key not in numbers:
            numbers[key] = builder.node(node_ids.entity(key), parts.names.get(key, name))
        return numbers[key]

    stated: dict[str, list[str]] = {}
    related = set()
    for fact in parts.facts:
        source, target = entity(fact.keys[0], fact.subject), entity(fact.keys[1], fact.object)
        for id in fact.sources:
            stated.setdefault(id, []).extend(fact.keys)
        if source != target and (source, fact.predicate, target) not in related:
            related.add((source, fact.predicate, target))
            builder.edge(source, target, FACT, fact.predicate)
    for id, drawer in drawers.items():
        # "I moved to Oslo" is about Ana too, if it is the source of a fact about her.
        for key in dict.fromkeys((*parts.references.get(id, ()), *stated.get(id, ()))):
            builder.edge(drawer, entity(key, key), "references")
