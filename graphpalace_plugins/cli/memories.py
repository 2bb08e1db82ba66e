"""Commands that store, find and forget memories."""

from typing import Any

import click

from graphpalace import NotFoundError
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
from graphpalace_plugins.cli.output import counted, describe, one_line, report, shares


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
    hits = open_palace().search(query, **options)
    lines = []
    for number, hit in enumerate(hits, 1):
        lines.append(f"{number:>2}. {describe(hit.drawer, hit.excerpt)}")
        if why:
            lines.append(f"    {shares(hit)}")
    report(as_json, hits, lines or "Nothing was found.")


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--conversation", help="Forget this whole conversation.")
@click.option("--all", "everything", is_flag=True, help="Forget all that the tenant has.")
@click.option("--yes", is_flag=True, help="Do not ask before --all.")
@click.option("--purge", is_flag=True, help="Then rewrite the file, so that no byte of anything deleted is left.")
@collection_option
@json_option
def forget(
    ids: tuple[str, ...],
    conversation: str | None,
    everything: bool,
    yes: bool,
    purge: bool,
    collection: str | None,
    as_json: bool,
) -> None:
    """Delete the drawers with these IDS, a conversation, or all of a tenant's."""
    choices = [bool(ids), conversation is not None, everything].count(True)
    if choices > 1 or not (choices or purge):
        raise click.UsageError("Give one of: drawer ids, --conversation or --all. --purge may also stand alone.")
    if everything and collection is not None:
        raise click.UsageError("--all forgets every collection, so it does not go with --collection.")
    palace = open_palace()
    if everything:
        if not yes:
            click.confirm(f"Forget all that the tenant {palace.tenant!r} has?", abort=True, err=True)
        deleted = palace.erase_tenant(palace.tenant)
    elif conversation is not None:
        if not (deleted := palace.erase_conversation(conversation, collection=collection)):
            raise NotFoundError(f"This tenant has no conversation {conversation!r}. Find it with: search --json")
    else:
        if missing := set(ids) - {drawer.id for drawer in palace.get_many(ids, collection=collection)}:
            raise NotFoundError(f"No drawer has the id {min(missing)!r}, so none was deleted. Take ids from search.")
        deleted = palace.delete_many(ids, collection=collection)
    if purge:
        palace.purge()
    afterwards = "The file is purged." if purge else "To remove the bytes from the file too, run: forget --purge"
    report(as_json, {"deleted": deleted, "purged": purge}, f"Forgot {counted(deleted, 'drawer')}. {afterwards}")


COMMANDS = [add, search, forget]
