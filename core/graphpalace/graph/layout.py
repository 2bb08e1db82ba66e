"""Which nodes and edges a tenant's graph has."""

from dataclasses import dataclass, field
from itertools import pairwise

from graphpalace.engine import Engine
from graphpalace.errors import InputError, NotFoundError, shown
from graphpalace.graph import nodes
from graphpalace.model import MEMORIES
from graphpalace.search.scope import Scope


@dataclass
class Layout:
    wing_of: dict[str, str] = field(default_factory=dict)
    """Every node, with the wing that it is in."""
    edges: dict[tuple[str, str], str] = field(default_factory=dict)
    """The kind of the edge from each parent to each child."""

    def node(self, name: str) -> str:
        """The node that an id names. A drawer's own id will do."""
        for node in (nodes.drawer(name), name):
            if node in self.wing_of:
                return node
        raise NotFoundError(
            f'{shown(name)} is not a node. Use the id of a drawer, or one such as "room:shop/database".'
        )

    def edge(self, one: str, other: str) -> tuple[str, str, str]:
        for pair in ((one, other), (other, one)):
            if pair in self.edges:
                return *pair, self.edges[pair]
        raise InputError(f"No edge joins {shown(one)} and {shown(other)}. List every node on the way between them.")


def layout(engine: Engine, tenant: str) -> Layout:
    with engine.scopes.current(tenant, MEMORIES) as scope:
        return scope.derived(_of_scope)


def _of_scope(scope: Scope) -> Layout:
    found = Layout()
    for row in scope.row_of.values():
        record = scope.records[row]
        lineage = nodes.lineage(record)
        found.wing_of.update(dict.fromkeys(lineage, record.wing))
        found.edges.update(zip(pairwise(lineage), nodes.LINEAGE_EDGES, strict=True))
    return found
