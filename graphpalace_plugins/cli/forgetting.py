"""Commands that delete memories, and that list and undo the requests to forget that were made in chats."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import click

from graphpalace import Drawer, ForgetPreview, NotFoundError, Palace
from graphpalace_plugins.cli.common import collection_option, filter_options, json_option, open_palace
from graphpalace_plugins.cli.output import counted, describe, one_line, preview, report
from graphpalace_plugins.cli.resident import stop_resident

_PREVIEW_CHARACTERS = 200

_purge_option = click.option(
    "--purge", is_flag=True, help="Then rewrite the file, so that no byte of anything deleted is left."
)


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--about", metavar="TOPIC", help="Show the memories about a topic, with their replies.")
@filter_options
@click.option("--apply", is_flag=True, help="Delete what --about or the filters show.")
@click.option("--all", "everything", is_flag=True, help="Forget all that the tenant has.")
@click.option("--yes", is_flag=True, help="Do not ask before --all.")
@_purge_option
@collection_option
@json_option
def forget(
    ids: tuple[str, ...],
    about: str | None,
    apply: bool,
    everything: bool,
    yes: bool,
    purge: bool,
    collection: str | None,
    as_json: bool,
    **filters: Any,
) -> None:
    """Delete the drawers with these IDS, a topic, what passes filters, or all of a tenant's.

    --about and the filters only show what they find, until you add --apply. IDS, --all and a --conversation that
    stands alone delete at once.
    """
    conversation = filters["conversation"]
    previews = about is not None or any(filters[name] is not None for name in filters.keys() - {"conversation"})
    choices = [bool(ids), previews or conversation is not None, everything].count(True)
    if choices > 1 or not (choices or purge):
        raise click.UsageError(
            "Give one of: drawer ids, --about or filters, --conversation or --all. --purge may also stand alone."
        )
    if everything and collection is not None:
        raise click.UsageError("--all forgets every collection, so it does not go with --collection.")
    if about is not None and collection is not None:
        raise click.UsageError("--about looks among the memories, so it does not go with --collection.")
    if apply and not previews:
        raise click.UsageError("--apply goes only with --about or filters. The others delete at once.")
    if previews and purge and not apply:
        raise click.UsageError("--about and filters alone delete nothing, so there is nothing to purge. Add --apply.")
    palace = open_palace()
    if previews:
        found = palace.forget(about, collection=collection, **filters)
        if not apply:
            _show(found, as_json)
            return
        deleted = found.apply()
    elif everything:
        if not yes:
            click.confirm(f"Forget all that the tenant {palace.tenant!r} has?", abort=True, err=True)
        deleted = palace.erase_tenant(palace.tenant)
    elif conversation is not None:
        if not (deleted := palace.erase_conversation(conversation, collection=collection)):
            raise NotFoundError(f"This tenant has no conversation {conversation!r}. Find it with: search --json")
    else:
        if missing := set(ids) - {drawer.id for drawer in palace.get_many(ids, collection=collection)}:
            raise NotFoundError(
                f"No drawer has the id {min(missing)!r}, so none was deleted. "
                "Take ids from search, or name a topic with --about."
            )
        deleted = palace.delete_many(ids, collection=collection)
    afterwards = _finish(palace, purge)
    report(as_json, {"deleted": deleted, "purged": purge}, f"Forgot {counted(deleted, 'drawer')}. {afterwards}")


@click.command()
@click.option("--days", type=float, help="How long messages are kept. Default: the setting retention.message_days.")
@click.option("--all-tenants", is_flag=True, help="Expire every tenant's messages.")
@click.option("--dry-run", is_flag=True, help="Only count them.")
@_purge_option
@json_option
def expire(days: float | None, all_tenants: bool, dry_run: bool, purge: bool, as_json: bool) -> None:
    """Delete the messages that are past retention, with all that was derived from them."""
    palace, purge = open_palace(), purge and not dry_run
    counts = palace.expire(days, all_tenants=all_tenants, dry_run=dry_run)
    total, afterwards = sum(counts.values()), _finish(palace, purge)
    lines = [f"{one_line(tenant)}: {counted(count, 'message')}" for tenant, count in counts.items()]
    amount = counted(total, "message")
    lines.append(f"Would delete {amount}." if dry_run else f"Deleted {amount}. {afterwards}")
    if not all_tenants and set(palace.tenants()) - {palace.tenant}:
        lines.append(f"That is for the tenant {palace.tenant!r} alone. For the others too, add --all-tenants.")
    report(as_json, {"messages": total, "tenants": counts, "dry_run": dry_run, "purged": purge}, lines)


def _finish(palace: Palace, purge: bool) -> str:
    """Purge if that was asked for, and say what is left."""
    if not purge:
        return "To remove the bytes from the file too, run: forget --purge"
    palace.purge()
    with suppress(OSError):
        stop_resident(click.get_current_context().obj.location)  # which clears its memory too
    return "The file is purged."


def _show(found: ForgetPreview, as_json: bool) -> None:
    advice = f"Add --apply to delete {counted(len(found.drawers), 'drawer')}, or give forget the ids of some."
    lines = [*_described(found.drawers), advice] if found.drawers else "Nothing was found."
    report(as_json, {"deleted": 0, "drawers": found.drawers}, lines)


def _described(drawers: Iterable[Drawer]) -> list[str]:
    return [describe(drawer, preview(drawer.content, _PREVIEW_CHARACTERS)) for drawer in drawers]


@click.group()
def withheld() -> None:
    """List or undo what a user has asked in chats to have forgotten."""


@withheld.command("list")
@json_option
def list_requests(as_json: bool) -> None:
    """List each request, with the drawers that it keeps out of prompts."""
    requests, lines = open_palace().withheld.list(), []
    for request in requests:
        lines += [f"Request {request.id} withholds {counted(len(request.drawers), 'drawer')}:"]
        lines += [f"  {line}" for line in _described(request.drawers)]
    report(as_json, requests, lines or "Nothing is withheld.")


@withheld.command()
@click.argument("id")
@json_option
def undo(id: str, as_json: bool) -> None:
    """Let prompts have the drawers of the request with this ID again."""
    open_palace().withheld.undo(id)
    report(as_json, {"undone": id}, "Undid the request.")


COMMANDS = [forget, expire, withheld]
