"""Commands that delete memories, and that list and undo the requests to forget that were made in chats."""

from collections.abc import Iterable
from contextlib import suppress

import click

from graphpalace import Drawer, ForgetPreview, NotFoundError
from graphpalace_plugins.cli.common import collection_option, json_option, open_palace
from graphpalace_plugins.cli.output import counted, describe, preview, report
from graphpalace_plugins.cli.resident import stop_resident

_PREVIEW_CHARACTERS = 200


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--about", metavar="TOPIC", help="Show the memories about a topic, with their replies.")
@click.option("--apply", is_flag=True, help="Delete what --about shows.")
@click.option("--conversation", help="Forget this whole conversation.")
@click.option("--all", "everything", is_flag=True, help="Forget all that the tenant has.")
@click.option("--yes", is_flag=True, help="Do not ask before --all.")
@click.option("--purge", is_flag=True, help="Then rewrite the file, so that no byte of anything deleted is left.")
@collection_option
@json_option
def forget(
    ids: tuple[str, ...],
    about: str | None,
    apply: bool,
    conversation: str | None,
    everything: bool,
    yes: bool,
    purge: bool,
    collection: str | None,
    as_json: bool,
) -> None:
    """Delete the drawers with these IDS, a topic, a conversation, or all of a tenant's."""
    choices = [bool(ids), about is not None, conversation is not None, everything].count(True)
    if choices > 1 or not (choices or purge):
        raise click.UsageError(
            "Give one of: drawer ids, --about, --conversation or --all. --purge may also stand alone."
        )
    if everything and collection is not None:
        raise click.UsageError("--all forgets every collection, so it does not go with --collection.")
    if about is not None and collection is not None:
        raise click.UsageError("--about looks among the memories, so it does not go with --collection.")
    if about is None and apply:
        raise click.UsageError("--apply goes only with --about. The others delete at once.")
    if about is not None and purge and not apply:
        raise click.UsageError("--about alone deletes nothing, so there is nothing to purge. Add --apply.")
    palace = open_palace()
    if about is not None and not apply:
        _show(palace.forget(about), as_json)
        return
    if about is not None:
        deleted = palace.forget(about).apply()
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
    if purge:
        palace.purge()
        with suppress(OSError):
            stop_resident(click.get_current_context().obj.location)  # which clears its memory too
    afterwards = "The file is purged." if purge else "To remove the bytes from the file too, run: forget --purge"
    report(as_json, {"deleted": deleted, "purged": purge}, f"Forgot {counted(deleted, 'drawer')}. {afterwards}")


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


COMMANDS = [forget, withheld]
