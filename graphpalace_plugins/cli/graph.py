"""Commands that walk and query the graph, and look after its trails."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click

from graphpalace import Palace, Route, Spot, Trail
from graphpalace_plugins.cli.common import json_option, open_palace, wing_option
from graphpalace_plugins.cli.output import counted, one_line, report
from graphpalace_plugins.tools.graph import CONTEXTS
from graphpalace_plugins.tools.limits import json_safe

_limit_option = click.option("-k", "--limit", "k", default=20, show_default=True, help="How many results.")


@click.command()
@click.argument("start")
@click.argument("goal")
@click.option("--context", default="default", show_default=True, help=f"One of {CONTEXTS}.")
@click.option("--confirm", is_flag=True, help="Mark the path as useful, which makes it cheaper.")
@json_option
def navigate(start: str, goal: str, context: str, confirm: bool, as_json: bool) -> None:
    """Find the cheapest path from START to GOAL. Each is an id, a name, or words to search for."""
    palace = open_palace()
    path = palace.navigate(start, goal, context=context)
    if path and confirm:
        palace.trails.confirm(path)
    report(as_json, path, _steps(path) if path else "No path was found.")


def _steps(path: Route) -> Iterator[str]:
    for step in path.steps:
        if step.edge:
            edge = f"{step.edge} ({one_line(step.label)})" if step.label else step.edge
            terms = f"semantic {step.semantic:.2f}, pheromone {step.pheromone:.2f}, structural {step.structural:.2f}"
            yield f"    {'->' if step.forward else '<-'} {edge}: {terms}"
        yield one_line(f"{step.node}: {step.name}" if step.node.startswith("drawer:") else step.node)
    yield f"Cost {path.cost:.2f}."


@click.group()
def graph() -> None:
    """Count and query the graph."""


@graph.command()
@json_option
def stats(as_json: bool) -> None:
    """Count the nodes and edges of each kind."""
    found = open_palace().graph.stats()
    lines = [
        f"{title}: " + ", ".join(f"{kind} {count:,}" for kind, count in counts.items())
        for title, counts in (("Nodes", found.nodes), ("Edges", found.edges))
    ]
    report(as_json, found, lines)


@graph.command()
@click.argument("sql")
@click.option("--max-rows", default=10_000, show_default=True, help="More rows than this are an error.")
@click.option("--timeout-seconds", default=10.0, show_default=True)
@click.option("--memory-megabytes", default=512, show_default=True)
@json_option
def query(sql: str, as_json: bool, **limits: Any) -> None:
    """Run one read-only query, in SQL or SQL/PGQ, on the tables nodes and edges."""
    rows = open_palace().graph.query(sql, **limits)
    table = [list(rows[0]), *(row.values() for row in rows)] if rows else []
    lines = ["\t".join("" if cell is None else one_line(str(cell)) for cell in row) for row in table]
    report(as_json, json_safe(rows), lines or "No rows.")


@graph.command("install-pgq")
@json_option
def install_pgq(as_json: bool) -> None:
    """Download the duckpgq extension, which adds SQL/PGQ."""
    with Palace(":memory:") as palace:
        palace.graph.install_pgq()
    report(as_json, {"installed": True}, "duckpgq is installed.")


@click.group()
def trails() -> None:
    """Look at the pheromones, lay them and age them."""


@trails.command()
@click.argument("node", required=False)
@click.argument("other", required=False)
@json_option
def status(node: str | None, other: str | None, as_json: bool) -> None:
    """Show the totals, or the levels on NODE, or on its edge to OTHER."""
    marks = open_palace().trails
    if node is not None:
        found = marks.node(node) if other is None else marks.edge(node, other)
        report(as_json, found, _levels(found))
        return
    whole = marks.status()
    marked = f"{counted(whole.nodes, 'node')} and {counted(whole.edges, 'edge')}"
    lines = [f"Marks on {marked}; {counted(whole.feedback, 'piece')} of feedback.", _numbers(whole.totals)]
    report(as_json, whole, lines)


@trails.command()
@_limit_option
@wing_option
@json_option
def hot(k: int, wing: str | None, as_json: bool) -> None:
    """List the edges that have led to the most success."""
    found = open_palace().trails.hot_paths(k, wing=wing)
    report(as_json, found, list(map(_levels, found)) or "No edge is marked.")


@trails.command()
@_limit_option
@wing_option
@json_option
def cold(k: int, wing: str | None, as_json: bool) -> None:
    """List the nodes that have been used the least."""
    found = open_palace().trails.cold_spots(k, wing=wing)
    report(as_json, found, list(map(_levels, found)) or "There are no nodes.")


@trails.command()
@click.argument("nodes", nargs=-1, required=True)
@click.option("--kind", type=click.Choice(["success", "traversal", "exploration"]), default="success")
@click.option("--reward", default=1.0, show_default=True, help="From 0 to 1.")
@json_option
def deposit(nodes: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Mark the path through these NODES."""
    open_palace().trails.deposit(nodes, **options)
    report(as_json, {"marked": len(nodes)}, f"Marked {counted(len(nodes), 'node')}.")


@trails.command()
@click.option("--cycles", default=1.0, show_default=True, help="How much to age them, on top of the clock.")
@json_option
def decay(cycles: float, as_json: bool) -> None:
    """Age every trail, and drop those that are gone."""
    dropped = open_palace().trails.decay(cycles)
    report(as_json, {"dropped": dropped}, f"Dropped {counted(dropped, 'trail')}.")


def _levels(found: Spot | Trail) -> str:
    where = found.node if isinstance(found, Spot) else f"{found.source} -> {found.target} {found.edge} {found.label}"
    return f"{one_line(where)}: {_numbers(asdict(found))}"


def _numbers(fields: dict[str, Any]) -> str:
    return ", ".join(f"{name} {value:.2f}" for name, value in fields.items() if isinstance(value, float))


@click.command()
@click.argument("query")
@click.option("--useful", multiple=True, metavar="ID", help="A drawer that answered it. Repeat for more.")
@click.option("--misleading", multiple=True, metavar="ID", help="A drawer that misled. Repeat for more.")
@json_option
def feedback(query: str, useful: tuple[str, ...], misleading: tuple[str, ...], as_json: bool) -> None:
    """Say which drawers answered QUERY, so that similar searches rank them better."""
    if not useful and not misleading:
        raise click.UsageError("Name a drawer with --useful or --misleading.")
    open_palace().feedback(query, useful=useful, misleading=misleading)
    counts = {"useful": len(useful), "misleading": len(misleading)}
    report(as_json, counts, f"Noted {len(useful)} useful and {len(misleading)} misleading.")


COMMANDS = [navigate, graph, trails, feedback]
