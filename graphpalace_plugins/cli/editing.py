"""Commands that change a drawer. Its id stays."""

from typing import Any

import click

from graphpalace import InputError
from graphpalace_plugins.cli.common import (
    JsonObject,
    collection_option,
    existing,
    json_option,
    open_palace,
    room_option,
    text_or_standard_input,
    wing_option,
)
from graphpalace_plugins.cli.output import counted, one_line, report

_ids_argument = click.argument("ids", nargs=-1, required=True)


@click.command()
@click.argument("id")
@click.option("--text", "content", help="The new text. With -, read it from standard input.")
@click.option("--editor", is_flag=True, help="Change the text in $EDITOR.")
@click.option("--at", metavar="TIME", help="When it happened, in ISO 8601.")
@click.option("--importance", type=float, help="From 0 to 1.")
@click.option("--metadata", type=JsonObject(), help="Replaces all of its metadata.")
@click.option("--expires", "expires_at", metavar="TIME", help="When to forget it. '' for never.")
@click.option("--superseded-by", metavar="ID", help="The drawer that makes it outdated. '' for none.")
@collection_option
@json_option
def edit(id: str, editor: bool, collection: str | None, as_json: bool, **fields: Any) -> None:
    """Change the text or the fields of a drawer."""
    changes = {name: value for name, value in fields.items() if value is not None}
    if not (changes or editor):
        raise click.UsageError("Say what to change, such as --text, --editor or --importance.")
    if editor and "content" in changes:
        raise click.UsageError("Give --text or --editor, not both.")
    changes |= {name: None for name in ("expires_at", "superseded_by") if changes.get(name) == ""}
    palace = open_palace()
    (drawer,) = existing(palace, [id], collection)
    if editor:
        changes["content"] = _edited(drawer.content)
    elif "content" in changes:
        changes["content"] = text_or_standard_input(changes["content"])
    report(as_json, palace.update(id, collection=collection, **changes), f"Saved {one_line(id)}.")


def _edited(text: str) -> str:
    # As bytes, since click would otherwise change the line endings.
    saved = click.edit(text.encode(errors="surrogatepass"), require_save=False) or b""
    try:
        edited = saved.decode(errors="surrogatepass")
    except UnicodeDecodeError as error:
        raise InputError("The editor did not save UTF-8, so nothing was changed. Set it to UTF-8.") from error
    return edited if text.endswith("\n") else edited.removesuffix("\n")  # editors end the last line


@click.command()
@_ids_argument
@wing_option
@room_option
@collection_option
@json_option
def move(ids: tuple[str, ...], collection: str | None, as_json: bool, **place: str | None) -> None:
    """Move drawers to another wing or room."""
    if not (changes := {name: value for name, value in place.items() if value is not None}):
        raise click.UsageError("Say where to, with --wing, --room or both.")
    _update(ids, collection, as_json, "Moved", **changes)


@click.command()
@_ids_argument
@click.option("--off", is_flag=True, help="Unpin them.")
@collection_option
@json_option
def pin(ids: tuple[str, ...], off: bool, collection: str | None, as_json: bool) -> None:
    """Put drawers in every wake-up."""
    _update(ids, collection, as_json, "Unpinned" if off else "Pinned", pinned=not off)


def _update(ids: tuple[str, ...], collection: str | None, as_json: bool, verb: str, **changes: Any) -> None:
    palace = open_palace()
    drawers = [palace.update(old.id, collection=collection, **changes) for old in existing(palace, ids, collection)]
    report(as_json, drawers, f"{verb} {counted(len(drawers), 'drawer')}.")


COMMANDS = [edit, move, pin]
