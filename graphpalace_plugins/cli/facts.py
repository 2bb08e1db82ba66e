"""Commands that record and look up facts."""

from typing import Any

import click

from graphpalace import Fact, NotFoundError
from graphpalace_plugins.cli.common import combined, json_option, open_palace
from graphpalace_plugins.cli.output import counted, describe, report

_triple = combined(*map(click.argument, ("subject", "predicate", "object")))
_query_options = combined(
    click.option("--as-of", metavar="TIME", help="A time in ISO 8601. Default: now."),
    click.option("--predicate", help="Only this predicate."),
    click.option(
        "--direction", type=click.Choice(["both", "out", "in"]), default="both", help="out: as subject. in: as object."
    ),
)


def _list(as_json: bool, found: list[Fact]) -> None:
    report(as_json, found, list(map(str, found)) or "No fact was found.")


@click.group()
def facts() -> None:
    """Record and look up facts, which hold for a time."""


@facts.command()
@_triple
@click.option("--from", "valid_from", metavar="TIME", help="When it became true, in ISO 8601.")
@click.option("--to", "valid_to", metavar="TIME", help="When it stopped being true.")
@click.option("--confidence", default=1.0, show_default=True, help="From 0 to 1.")
@click.option("--exclusive/--not-exclusive", default=None, help="Whether the predicate has one value at a time.")
@click.option("--source", metavar="ID", help="The memory that states it.")
@click.option(
    "--type", "statement_type", type=click.Choice(["fact", "observation", "inference", "hypothesis"]), default="fact"
)
@json_option
def add(as_json: bool, **fields: Any) -> None:
    """Record that SUBJECT PREDICATE OBJECT."""
    fact = open_palace(create=True).facts.add(**fields)
    report(as_json, fact, f"Recorded: {fact}")


@facts.command()
@click.argument("entity", required=False)
@_query_options
@json_option
def query(as_json: bool, **options: Any) -> None:
    """List the facts that hold, of ENTITY or of all."""
    _list(as_json, open_palace().facts.query(**options))


@facts.command()
@click.argument("entity", required=False)
@click.option("--retracted", is_flag=True, help="Also the facts that were wrong.")
@json_option
def timeline(as_json: bool, **options: Any) -> None:
    """List past, present and future facts, oldest first."""
    _list(as_json, open_palace().facts.timeline(**options))


@facts.command()
@click.argument("start")
@click.option("--depth", default=3, show_default=True, help="How many steps.")
@_query_options
@json_option
def traverse(as_json: bool, **options: Any) -> None:
    """Follow facts from the entity START, nearest first."""
    _list(as_json, open_palace().facts.traverse(**options))


@facts.command()
@click.argument("text")
@click.option("-k", "--limit", "k", default=5, show_default=True, help="How many facts.")
@json_option
def about(text: str, k: int, as_json: bool) -> None:
    """List the current facts that matter to TEXT."""
    _list(as_json, open_palace().facts.about(text, k))


@facts.command()
@_triple
@click.option("--at", metavar="TIME", help="When it stopped being true. Default: now.")
@json_option
def end(as_json: bool, **fields: Any) -> None:
    """Say that a fact stopped being true."""
    fact = open_palace().facts.end(**fields)
    report(as_json, fact, f"Ended: {fact}")


@facts.command()
@_triple
@click.option("--as-of", metavar="TIME", help="Only the fact that held at this time.")
@json_option
def retract(as_json: bool, **fields: Any) -> None:
    """Say that a fact was never true."""
    _list(as_json, open_palace().facts.retract(**fields))


@facts.command()
@_triple
@json_option
def delete(as_json: bool, **triple: str) -> None:
    """Remove every record of a triple."""
    if not (deleted := open_palace().facts.delete(**triple)):
        raise NotFoundError(f"There is no fact {tuple(triple.values())!r}. Take its names from: facts timeline")
    report(as_json, {"deleted": deleted}, f"Deleted {counted(deleted, 'fact')}.")


@facts.command()
@click.argument("entity", required=False)
@json_option
def contradictions(entity: str | None, as_json: bool) -> None:
    """List the facts that cannot both be true, with their sources."""
    found = open_palace().facts.contradictions(entity)
    lines = []
    for pair in found:
        for lead, fact, sources in (("", pair.first, pair.first_sources), ("but ", pair.second, pair.second_sources)):
            lines += [f"{lead}{fact}", *(f"  {describe(drawer, drawer.content[:300])}" for drawer in sources)]
    report(as_json, found, lines or "No contradiction was found.")


@facts.command()
@json_option
def stats(as_json: bool) -> None:
    """Count the facts, and their entities and predicates."""
    counts = open_palace().facts.stats()
    report(as_json, counts, [f"{name}: {count:,}" for name, count in counts.items()])


COMMANDS = [facts]
