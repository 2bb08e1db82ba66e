"""Navigation beside networkx, the size of the graph, and the cost of decay while idle."""

import random
import tempfile
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import click
import networkx as nx
import numpy as np
from tqdm import tqdm

from benchmarks import corpus
from benchmarks.scoring import print_table
from graphpalace import Message, Palace
from graphpalace.graph.arrays import ROOT, GraphArrays
from graphpalace.graph.navigation import CONTEXTS, priced, route

WINGS = 8
IDLE_DAYS = 30


class Peer:
    """networkx on the same graph and costs. Its unit vectors and each edge's own terms are made off the clock."""

    def __init__(self, graph: GraphArrays, prices: Any) -> None:
        rows, scales, weights, trails, strengths, (self._alpha, beta, gamma) = prices
        self._units = rows * scales[:, None]
        fixed = beta * (1 - strengths[trails]) + gamma * weights
        dearest_first = np.argsort(-fixed)  # of parallel edges, the cheapest is added last and stays
        edges = zip(*(column[dearest_first].tolist() for column in (graph.sources, graph.targets, fixed)), strict=True)
        self.whole = nx.Graph()
        self.whole.add_weighted_edges_from(edges)
        self.rootless = self.whole.copy()
        self.rootless.remove_node(ROOT)

    def searches(self, start: int, goal: int, radius: float, by_root: bool) -> dict[str, Callable[[], float]]:
        """Ways to the path's cost. It is told our heuristic's radius, and whether the root is needed."""
        graph = self.whole if by_root else self.rootless
        semantic = (self._alpha * np.maximum(1 - self._units @ self._units[goal], 0)).tolist()
        toward = self._alpha * self._units[goal]

        def on_demand() -> Callable[[int], float]:
            return cache(lambda node: self._alpha - float(self._units[node].dot(toward)))

        def near_goal(term: Callable[[int], float]) -> dict[int, float]:
            return nx.single_source_dijkstra_path_length(graph, goal, radius, lambda u, _, e: term(u) + e["weight"])

        def a_star(term: Callable[[int], float], near: dict[int, float] | None = None) -> float:
            near = near or near_goal(term)
            return nx.astar_path_length(
                graph, start, goal, lambda node, _: near.get(node, radius), lambda _, v, e: term(v) + e["weight"]
            )

        return {
            "same": lambda: a_star(on_demand()),
            "terms given": partial(a_star, semantic.__getitem__),
            "all given": partial(a_star, semantic.__getitem__, near_goal(semantic.__getitem__)),
        }


def compare(palace: Palace, pairs: Sequence[list[str]]) -> dict[str, str]:
    graph, prices = priced(palace._engine, palace.tenant, CONTEXTS["default"])
    peer, found, by_root = Peer(graph, prices), 0, 0
    times: dict[str, list[float]] = {"kernel": [], "navigate": [], "same": [], "terms given": [], "all given": []}
    for ids in tqdm(pairs, desc="Navigating"):
        if (path := palace.navigate(*ids)) is None:
            continue
        start, goal = map(graph.node, ids)
        nodes, *_, radius = route(graph, prices, start, goal)
        found, by_root = found + 1, by_root + (ROOT in nodes)
        theirs = peer.searches(start, goal, radius, ROOT in nodes)
        ours = {"kernel": partial(route, graph, prices, start, goal), "navigate": partial(palace.navigate, *ids)}
        if abs(theirs["same"]() - path.cost) > 1e-4:
            raise click.ClickException(f"networkx finds another cost between {ids}.")
        for name, search in (ours | theirs).items():
            times[name].append(min(corpus.seconds(search) for _ in range(2)))
    kernel, whole, same, terms, given = (1e6 * median(spent) for spent in times.values())
    return {
        "Random pairs of drawers found": f"{found / len(pairs):.0%}",
        "… through the root": f"{by_root / len(pairs):.0%}",
        "The kernel, median µs": f"{kernel:,.0f}",
        "All of `navigate`, median µs": f"{whole:,.0f}",
        "networkx's A*, the same work, median µs": f"{same:,.0f} ({same / kernel:.0f} × the kernel)",
        "… with every cosine made off the clock": f"{terms:,.0f} ({terms / kernel:.0f} × the kernel)",
        "… and the heuristic too": f"{given:,.0f} ({given / kernel:.0f} × the kernel)",
    }


def idle(palace: Palace, folder: Path, clock: list[datetime]) -> dict[str, str]:
    """Three seconds in which the clock moves on a month."""

    def files() -> dict[Path, tuple[int, int]]:
        return {file: (file.stat().st_mtime_ns, file.stat().st_size) for file in folder.rglob("*") if file.is_file()}

    before = palace.trails.status().totals["success"]
    time.sleep(5)  # the last write is still being checkpointed
    earlier, started = files(), time.process_time()
    for _ in range(IDLE_DAYS):
        clock[0] += timedelta(days=1)
        time.sleep(0.1)
    spent = time.process_time() - started
    written = sum(size for file, (at, size) in files().items() if earlier.get(file) != (at, size))
    return {
        f"{IDLE_DAYS} idle days in 3 s: CPU ms": f"{1000 * spent:.1f}",
        "… bytes in files that changed": str(written),
        "… success left on the trails": f"{palace.trails.status().totals['success'] / before:.0%}",
    }


def measure(chats: list[list[Message]], drawers: int, embedder: str, pairs: int) -> dict[str, str]:
    chance, clock = random.Random(0), [datetime.now(UTC)]
    with (
        tempfile.TemporaryDirectory() as scratch,
        Palace(Path(scratch) / "palace", embedder=embedder, clock=lambda: clock[0]) as palace,
    ):
        ids = []
        conversations = corpus.take(corpus.in_conversations(chats), drawers)
        for number, (name, messages) in enumerate(tqdm(conversations.items(), desc=f"Storing {drawers:,}")):
            ids += [drawer.id for drawer in palace.add_messages(messages, conversation=name, wing=f"w{number % WINGS}")]
        palace.count(), palace.wake_up()  # the search index is not the graph's to pay for
        first = corpus.seconds(palace.navigate, *ids[:2])
        palace.add("One more note.", wing="w0")
        again = corpus.seconds(palace.navigate, *ids[:2])
        for _ in range(20):
            if path := palace.navigate(*chance.sample(ids, 2)):
                palace.trails.confirm(path)
        stats = palace.graph.stats()
        return {
            "Nodes": f"{sum(stats.nodes.values()):,}",
            "Edges per drawer": f"{sum(stats.edges.values()) / stats.nodes['drawer']:.2f}",
            "The first call, which builds the graph, s": f"{first:.2f}",
            "The first call after a write, s": f"{again:.2f}",
            "`graph.query`, s": f"{corpus.seconds(palace.graph.query, 'SELECT count(*) FROM edges'):.2f}",
            **idle(palace, Path(scratch), clock),
            **compare(palace, [chance.sample(ids, 2) for _ in range(pairs)]),
        }


@click.command(help=__doc__)
@click.argument("longmemeval_file", type=corpus.file_argument)
@click.option("--drawers", "sizes", multiple=True, default=[500, 100_000], help="Repeat it for several sizes.")
@click.option("--embedder", default="minilm")
@click.option("--pairs", default=100)
def main(longmemeval_file: Path, sizes: tuple[int, ...], embedder: str, pairs: int) -> None:
    chats = corpus.chats(longmemeval_file)
    with Palace(":memory:", embedder=embedder) as palace:
        note = palace.add("A note.")
        print(f"Loading numba and the kernels took {corpus.seconds(palace.navigate, note.id, 'palace'):.1f} s.")
    results = [measure(chats, size, embedder, pairs) for size in sizes]
    rows = [[name, *(result[name] for result in results)] for name in results[0]]
    print_table(["Drawers", *(f"{size:,}" for size in sizes)], rows)


if __name__ == "__main__":
    main()
