"""Commands that store and find memories."""

from typing import Any

import click

from graphpalace_plugins.cli.common import (
    JsonObject,
    collection_option,
    filter_options,
    json_option,
    open_palace,
    room_option,
    text_or_standard_input,
    wing_option,
)
from graphpalace_plugins.cli.exits import complain
from graphpalace_plugins.cli.output import describe, one_line, report, shares


@click.command()
@click.argument("text")
@wing_option
@room_option
@click.option("--id", help="Your own id. A second add with it replaces the first.")
@click.option("--at", metavar="TIME", help="When it happened, in ISO 8601. Default: now.")
@click.option("--pin", "pinned", is_flag=True, default=None, help="Put a note in every wake-up.")
@click.option("--importance", type=float, help="From 0 to 1. Default: 0.5.")
@click.option("--metadata", type=JsonObject(), help="Fields to filter by.")
@click.option("--kind", type=click.Choice(["note", "document"]), default="note", help="Documents stay out of wake-up.")
@collection_option
@json_option
def add(text: str, as_json: bool, **fields: Any) -> None:
    """Store TEXT word for word. With -, read it from standard input."""
    text = text_or_standard_input(text)
    drawer = open_palace(create=True).add(text, **fields)
    report(as_json, drawer, one_line(f"Stored {drawer.id} in {drawer.wing}/{drawer.room}."))


@click.command()
@click.argument("query")
@click.option("-k", "--limit", "k", default=10, show_default=True, help="How many results.")
@filter_options
@click.option("--now", metavar="TIME", help='What "last week" counts back from.')
@click.option("--mode", type=click.Choice(["hybrid", "terms", "vectors"]), default="hybrid", show_default=True)
@click.option("--why", is_flag=True, help="Show what each score is made of.")
@collection_option
@json_option
def search(query: str, why: bool, as_json: bool, **options: Any) -> None:
    """Find the memories that best fit QUERY."""
    palace = open_palace()
    hits, lines = palace.search(query, **options), []
    if hits and not as_json and max(hit.similarity for hit in hits) < palace.config.context.min_similarity:
        complain("Nothing matches well. These are only the nearest.")
    for number, hit in enumerate(hits, 1):
        lines.append(f"{number:>2}. {describe(hit.drawer, hit.excerpt)}")
        if why:
            lines.append(f"    {shares(hit)}")
    report(as_json, hits, lines or "Nothing was found.")


COMMANDS = [add, search]
