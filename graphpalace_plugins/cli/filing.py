"""Commands that show where memories are filed, and whether a text is there already."""

import click

from graphpalace_plugins.cli.common import json_option, open_palace
from graphpalace_plugins.cli.output import describe, one_line, report


@click.command()
@json_option
def taxonomy(as_json: bool) -> None:
    """List each wing's rooms, with their numbers of drawers."""
    wings = open_palace().taxonomy()
    lines = []
    for wing, rooms in wings.items():
        lines += [one_line(wing), *(f"  {one_line(room)}: {count:,}" for room, count in rooms.items())]
    report(as_json, wings, lines or "There are no memories.")


@click.command()
@click.argument("text")
@click.option("--threshold", default=0.9, show_default=True, help="The least cosine, from 0 to 1.")
@json_option
def duplicates(text: str, threshold: float, as_json: bool) -> None:
    """List the memories that nearly repeat TEXT. It changes nothing."""
    hits = open_palace().duplicates(text, threshold=threshold)
    lines = [f"{hit.similarity:.2f}  {describe(hit.drawer, hit.excerpt)}" for hit in hits]
    report(as_json, hits, lines or "Nothing is that alike.")


COMMANDS = [taxonomy, duplicates]
