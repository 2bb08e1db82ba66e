"""What stands out in a palace: wings that are cut off or nearly so, facts that clash, and what it is mostly about."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from graphpalace.engine import Engine
from graphpalace.facts.facts import Contradiction, Facts
from graphpalace.forgetting.requests import withheld
from graphpalace.graph.themes import Theme, main_themes
from graphpalace.graph.tunnels import Tunnel, Tunnels
from graphpalace.model import MEMORIES
from graphpalace.selection import Selection

_FAINT = 0.5


@dataclass(frozen=True, slots=True, kw_only=True)
class WeakLink:
    """A tunnel that much depends on, or that little speaks for."""

    tunnel: Tunnel
    reason: Literal["sole", "faint"]
    """It is "sole" if some wings have no other way to the rest, and otherwise "faint": little speaks for it."""
    holds: tuple[str, ...] = ()
    """The wings that would be cut off without it: those on its smaller side."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Findings:
    """What stands out in a tenant's graph. The totals count what a limit left out too."""

    isolated_wings: tuple[str, ...]
    """Every wing that has no tunnel, fullest first. A palace's only wing is not isolated."""
    weak_links: tuple[WeakLink, ...]
    conflicts: tuple[Contradiction, ...]
    themes: tuple[Theme, ...]
    total_weak_links: int
    total_conflicts: int


def find(engine: Engine, tenant: str, limit: int, themes: int) -> Findings:
    tunnels = Tunnels(engine, tenant).list()
    conflicts = Facts(engine, tenant).contradictions()
    hidden = withheld(engine, tenant)
    with engine.indexes.load_all(tenant, MEMORIES) as index:
        table = index.table
        (rows,) = table.allowed(Selection(engine.now())).nonzero()
        sizes = Counter(table.records[row].wing for row in rows.tolist())
        main = main_themes(table, rows[[table.records[row].id not in hidden for row in rows.tolist()]], themes)
    reached = {wing for tunnel in tunnels for wing in (tunnel.source_wing, tunnel.target_wing)}
    isolated = sizes.keys() - reached if len(sizes) > 1 else set()
    weak = _weak_links(tunnels, sizes)
    # One that is still in force matters more than an overlap in the past.
    conflicts.sort(key=lambda pair: any(fact.valid_to is not None for fact in (pair.first, pair.second)))
    return Findings(
        isolated_wings=tuple(sorted(isolated, key=lambda wing: (-sizes[wing], wing))),
        weak_links=tuple(weak[:limit]),
        conflicts=tuple(conflicts[:limit]),
        themes=tuple(main),
        total_weak_links=len(weak),
        total_conflicts=len(conflicts),
    )


def _weak_links(tunnels: Sequence[Tunnel], sizes: Counter[str]) -> list[WeakLink]:
    """Sole links first, by the drawers that hang on them, and then the faintest."""

    def drawers(wings: Sequence[str]) -> int:
        return sum(map(sizes.__getitem__, wings))

    ends = [(tunnel.source_wing, tunnel.target_wing) for tunnel in tunnels]
    held = {number: min(sides, key=lambda side: (len(side), drawers(side))) for number, sides in _bridges(ends)}
    weak = [
        WeakLink(tunnel=tunnel, reason="sole" if number in held else "faint", holds=tuple(sorted(held.get(number, ()))))
        for number, tunnel in enumerate(tunnels)
        if number in held or tunnel.strength < _FAINT
    ]
    return sorted(weak, key=lambda link: (-drawers(link.holds), link.tunnel.strength))


def _bridges(ends: Sequence[tuple[str, str]]) -> Iterator[tuple[int, tuple[list[str], list[str]]]]:
    """Each edge that is on no cycle, with the nodes on either side of it."""
    edges: dict[str, list[tuple[str, int]]] = {}
    for number, (one, other) in enumerate(ends):
        edges.setdefault(one, []).append((other, number))
        edges.setdefault(other, []).append((one, number))
    seen: set[str] = set()
    for root in sorted(edges):
        if root in seen:
            continue
        # A spanning tree in depth-first order, so that each subtree is one slice of it.
        tree: list[tuple[str, int, int]] = []
        stack = [(root, 0, -1)]
        while stack:
            node, parent, via = stack.pop()
            if node not in seen:
                seen.add(node)
                stack += [(other, len(tree), number) for other, number in edges[node]]
                tree.append((node, parent, via))
        order = [node for node, _, _ in tree]
        position = {node: at for at, node in enumerate(order)}
        highest, size = list(range(len(tree))), [1] * len(tree)
        for at in range(len(tree) - 1, 0, -1):
            node, parent, via = tree[at]
            highest[at] = min([highest[at], *(position[other] for other, number in edges[node] if number != via)])
            if highest[at] == at:  # no other edge leads up out of this subtree
                yield via, (order[at : at + size[at]], order[:at] + order[at + size[at] :])
            highest[parent] = min(highest[parent], highest[at])
            size[parent] += size[at]
