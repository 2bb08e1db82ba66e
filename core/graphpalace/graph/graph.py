"""`palace.graph`: count the graph, say what stands out in it, and query a copy of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from graphpalace import checks
from graphpalace.engine import Namespace
from graphpalace.errors import InputError, shown
from graphpalace.graph import building, costs
from graphpalace.graph.arrays import EDGE_KINDS, ROOT, GraphArrays
from graphpalace.graph.findings import Findings, find
from graphpalace.store import graph_query, node_ids

_LONGEST_TIMEOUT = 86_400


@dataclass(frozen=True, slots=True, kw_only=True)
class GraphStats:
    """How many nodes and edges there are of each kind."""

    nodes: dict[str, int]
    edges: dict[str, int]


class Graph(Namespace):
    """The graph is derived from the memories, facts and links on first use, and follows their changes."""

    def stats(self) -> GraphStats:
        """Return how many nodes and edges there are of each kind."""
        graph = building.graph_of(self._engine, self._tenant)
        return GraphStats(
            nodes={kind: len(graph.nodes_of_kind(kind)) for kind in node_ids.KINDS},
            edges={kind: len(graph.edges_of_kind(kind)) for kind in EDGE_KINDS},
        )

    def findings(self, *, limit: int = 20, themes: int = 8) -> Findings:
        """Return the isolated wings, up to `limit` weak links and as many conflicts, and up to `themes` themes.

        Withheld memories are in no theme.
        """
        limit, themes = checks.whole_number(limit, "limit", least=0), checks.whole_number(themes, "themes", least=0)
        return find(self._engine, self._tenant, limit, themes)

    def query(
        self,
        sql: str,
        parameters: Iterable[str | float | None] = (),
        *,
        max_rows: int = 10_000,
        timeout_seconds: float = 10,
        memory_megabytes: int = 512,
    ) -> list[dict[str, Any]]:
        """Run one read-only query on a copy of the tables `nodes` and `edges`, and return a dict for each row.

        It is SQL or SQL/PGQ, with a `?` for each of the `parameters`, and runs in a process of its own.

        Raises `InputError` if it fails, is not one read-only query or passes a limit, `MissingExtraError` if it needs
        duckpgq and that cannot be loaded, and `PalaceError` if its process cannot start or dies.
        """
        checks.text(sql, "The query")
        parameters = [checks.json_value(value, "parameters") for value in checks.many(parameters, "parameters")]
        if type(timeout_seconds) not in (int, float) or not 0 < timeout_seconds <= _LONGEST_TIMEOUT:
            raise InputError(f"timeout_seconds must be above 0 and at most a day, not {shown(timeout_seconds)}.")
        limits = graph_query.Limits(
            checks.whole_number(max_rows, "max_rows", least=1),
            timeout_seconds,
            min(checks.whole_number(memory_megabytes, "memory_megabytes", least=64), 2**30),
        )
        with building.current(self._engine, self._tenant) as (graph, index):
            trails, strengths = costs.strengths(self._engine, graph, index)
        tables = {"nodes": _nodes(graph), "edges": _edges(graph) | {"strength": strengths[trails].tolist()}}
        return graph_query.run(tables, sql, parameters, limits)

    def install_pgq(self) -> None:
        """Download the duckpgq extension from DuckDB's community repository. Nothing else ever does.

        Raises `PalaceError` if there is no network, or no build for this DuckDB.
        """
        graph_query.install_pgq()


def _nodes(graph: GraphArrays) -> graph_query.Table:
    names = list(map(graph.name, range(len(graph.ids))))
    table: graph_query.Table = {"id": graph.ids, "kind": list(map(node_ids.kind_of, graph.ids)), "name": names}
    for kind in ("wing", "room"):
        table[kind] = [None if node == ROOT else names[node] for node in graph.enclosing(kind).tolist()]
    return table


def _edges(graph: GraphArrays) -> graph_query.Table:
    return {
        "src": [graph.ids[node] for node in graph.sources.tolist()],
        "dst": [graph.ids[node] for node in graph.targets.tolist()],
        "kind": [EDGE_KINDS[kind] for kind in graph.edge_kinds.tolist()],
        "label": list(map(graph.labels.get, range(len(graph.sources)))),
        "weight": graph.weights.tolist(),
    }
