"""A graph in arrays. Nodes and edges are numbered, and every edge can be walked both ways."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Rows
from graphpalace.errors import InputError, NotFoundError, shown
from graphpalace.index.records import Records
from graphpalace.store import node_ids
from graphpalace.store.rows import GraphElement
from graphpalace.text.markup import readable_bytes

Numbers = NDArray[np.int32]

ROOT = 0
FACT = "relates_to"
WEIGHTS = {
    "contains": 0.2,
    "has_room": 0.3,
    "has_closet": 0.3,
    "has_drawer": 0.3,
    "hall": 0.5,
    "tunnel": 0.7,
    "references": 0.5,
    FACT: 1.0,
}
EDGE_KINDS = tuple(WEIGHTS)
_PREDICATE_WEIGHTS = {
    **dict.fromkeys(["instance_of", "subclass_of"], 0.3),
    **dict.fromkeys(["part_of", "has_part"], 0.5),
    **dict.fromkeys(["causes", "inhibits"], 0.6),
    **dict.fromkeys(["correlates_with", "located_in"], 0.7),
    **dict.fromkeys(["created_by", "used_for", "relates_to"], 0.8),
    "identified_by": 1.5,
}
_EDGE_CODES = {kind: code for code, kind in enumerate(EDGE_KINDS)}
_NODE_CODES = {kind: code for code, kind in enumerate(node_ids.KINDS)}
_OPENING_CHARACTERS = 120
_BYTES_PER_NODE, _BYTES_PER_EDGE, _BYTES_PER_LABEL = 220, 40, 200


class GraphBuilder:
    """The nodes and edges while they are being collected."""

    def __init__(self, records: Records | None = None) -> None:
        self.records = records or Records()
        self.number_of = {node_ids.ROOT: ROOT}
        self.about: list[str | int] = [node_ids.ROOT]
        """Each node's name, or a drawer's row."""
        self.kinds = bytearray([_NODE_CODES[node_ids.ROOT]])
        self.parents = [ROOT]
        self.edges: list[int] = []
        """Three numbers for each edge: its source, target and kind."""
        self.more_edges: list[Numbers] = []
        """Those that came many at a time, as three rows. They are numbered after the others."""
        self.labels: dict[int, str] = {}

    def node(self, id: str, name: str, parent: int = ROOT, edge: str = "") -> int:
        """The node's number. A new node is added, with any edge from its parent."""
        number = self.number_of.setdefault(id, len(self.about))
        if number == len(self.about):
            self.about.append(name)
            self.kinds.append(_NODE_CODES[node_ids.kind_of(id)])
            self.parents.append(parent)
            if edge:
                self.edge(parent, number, edge)
        return number

    def nodes(self, kind: str, ids: Sequence[str], about: Iterable[str | int], parents: Rows, edge: str = "") -> Rows:
        """The same for many nodes, all of them new."""
        first = len(self.about)
        self.number_of.update(zip(ids, range(first, first + len(ids)), strict=True))
        self.about += about
        self.kinds += bytes([_NODE_CODES[kind]]) * len(ids)
        self.parents += parents.tolist()
        numbers = np.arange(first, first + len(ids))
        if edge:
            self.join(parents, numbers, edge)
        return numbers

    def join(self, sources: Rows, targets: Rows, kind: str) -> None:
        self.more_edges.append(np.array([sources, targets, np.full(len(sources), _EDGE_CODES[kind])], np.int32))

    def edge(self, source: int, target: int, kind: str, label: str = "") -> None:
        if label:
            self.labels[len(self.edges) // 3] = label
        self.edges += (source, target, _EDGE_CODES[kind])


class GraphArrays:
    """A finished graph. It never changes, so any thread may read it."""

    def __init__(self, builder: GraphBuilder) -> None:
        self.number_of, self._about, self.labels = builder.number_of, builder.about, builder.labels
        self._records = builder.records
        self.ids = list(builder.number_of)
        self.parents = np.array(builder.parents, np.int32)
        self.kinds = np.array(builder.kinds, np.int8)
        edges = np.array(builder.edges, np.int32).reshape(-1, 3).T
        self.sources, self.targets, self.edge_kinds = np.ascontiguousarray(np.hstack([edges, *builder.more_edges]))
        self.weights = self._weights()
        ends = np.concatenate([self.sources, self.targets])
        order = np.sort(ends.astype(np.int64) << 32 | np.arange(len(ends))) & 0xFFFFFFFF  # a quicker stable argsort
        self.offsets = np.append(0, np.bincount(ends, minlength=len(self.ids)).cumsum())
        """Node n's part of `neighbours` and `via` runs from offsets[n] to offsets[n + 1]."""
        self.neighbours = np.concatenate([self.targets, self.sources])[order]
        self.via = np.tile(np.arange(len(self.sources), dtype=np.int32), 2)[order]
        self.by_name = self._wings_and_rooms_by_name()
        self.revision = object()
        """It stands for this graph in a cache's key."""

    @property
    def nbytes(self) -> int:
        edges = _BYTES_PER_EDGE * len(self.sources) + _BYTES_PER_LABEL * len(self.labels)
        return _BYTES_PER_NODE * len(self.ids) + edges

    def _wings_and_rooms_by_name(self) -> dict[str, int]:
        """Of those with one name, a wing comes first, and then the fullest room."""
        rooms = self.nodes_of_kind("room")
        sizes = np.bincount(self.enclosing("room"))[rooms]
        nodes = [*rooms[np.argsort(sizes, kind="stable")].tolist(), *self.nodes_of_kind("wing").tolist()]
        return {self.name(node).casefold(): node for node in nodes} | {self.name(node): node for node in nodes}

    def _weights(self) -> NDArray[np.float64]:
        weights: NDArray[np.float64] = np.array(list(WEIGHTS.values()))[self.edge_kinds]
        for edge in self.edges_of_kind(FACT).tolist():
            weights[edge] = _PREDICATE_WEIGHTS.get(self.labels[edge], WEIGHTS[FACT])
        # A name that is everywhere says little about two drawers, and would be a short cut between any two.
        references = self.edges_of_kind("references")
        entities = self.targets[references]
        weights[references] *= np.maximum(np.log2(np.bincount(entities)[entities]), 1)
        return weights

    def nodes_of_kind(self, kind: str) -> NDArray[np.intp]:
        return np.flatnonzero(self.kinds == node_ids.KINDS.index(kind))

    def edges_of_kind(self, kind: str) -> NDArray[np.intp]:
        return np.flatnonzero(self.edge_kinds == _EDGE_CODES[kind])

    def name(self, node: int) -> str:
        """What to call a node. For a drawer it is how its text begins."""
        about = self._about[node]
        if isinstance(about, str):
            return about
        opening = readable_bytes(self._records[about].content)[: 4 * _OPENING_CHARACTERS].decode(errors="replace")
        return " ".join(opening[:_OPENING_CHARACTERS].split())

    def rows(self, drawers: Rows) -> Rows:
        """The table's row for each of some drawers' nodes."""
        return np.array([self._about[node] for node in drawers.tolist()], np.intp)

    def enclosing(self, kind: str) -> Numbers:
        """For each node, the node of this kind that it is or lies in, or else the root."""
        found = np.arange(len(self.ids), dtype=np.int32)
        for _ in node_ids.LINEAGE_EDGES:
            found = np.where(self.kinds[found] == node_ids.KINDS.index(kind), found, self.parents[found])
        return np.where(self.kinds[found] == node_ids.KINDS.index(kind), found, ROOT)

    def find(self, id: str) -> int | None:
        """The node that an id names. A drawer's own id will do."""
        return self.number_of.get(node_ids.drawer(id), self.number_of.get(id))

    def node(self, id: str) -> int:
        if (number := self.find(id)) is None:
            raise NotFoundError(
                f'{shown(id)} is not a node. Use the id of a drawer, or one such as "room:shop/database".'
            )
        return number

    def between(self, one: int, other: int) -> list[int]:
        """The edges that join two nodes, either way round."""
        one, other = sorted((one, other), key=lambda node: self.offsets[node + 1] - self.offsets[node])
        own = slice(self.offsets[one], self.offsets[one + 1])
        edges: list[int] = self.via[own][self.neighbours[own] == other].tolist()
        return edges

    def edge(self, one: int, other: int, label: str | None = None) -> int:
        """The lightest edge that joins two nodes, of those with the label if one is given."""
        edges = [edge for edge in self.between(one, other) if label in (None, self.label(edge))]
        if not edges:
            which = "No edge" if label is None else f"No edge labelled {shown(label)}"
            raise InputError(
                f"{which} joins {shown(self.ids[one])} and {shown(self.ids[other])}. "
                "List every node on the way between them."
            )
        return min(edges, key=lambda edge: (self.weights[edge], self.sources[edge] != one))

    def edge_kind(self, edge: int) -> str:
        return EDGE_KINDS[int(self.edge_kinds[edge])]

    def label(self, edge: int) -> str:
        """A hall's or tunnel's reason, or a fact's predicate."""
        return self.labels.get(edge, "")

    def element(self, edge: int) -> GraphElement:
        ends = self.ids[self.sources[edge]], self.ids[self.targets[edge]]
        return edge_element(*ends, self.edge_kind(edge), self.label(edge))

    def at(self, element: GraphElement) -> int | None:
        """The number of the node or edge that a mark lies on, if that is still there."""
        source, target = self.number_of.get(element.source), self.number_of.get(element.target)
        if not element.edge:
            return source
        if source is None or target is None:
            return None
        return next((edge for edge in self.between(source, target) if self.element(edge) == element), None)


def edge_element(source: str, target: str, kind: str, label: str) -> GraphElement:
    """Where an edge's trail is kept. Predicates tell facts apart, whereas a tunnel stays itself if its reason moves."""
    return GraphElement(source, target, f"{kind}:{label}" if kind == FACT else kind)
