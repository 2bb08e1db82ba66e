"""Commands that look through the palace without searching it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from json import dumps
from typing import Any

import click

from graphpalace import Drawer, NotFoundError
from graphpalace_plugins.cli.common import (
    collection_option,
    existing,
    filter_options,
    json_option,
    open_palace,
    room_option,
    wing_option,
)
from graphpalace_plugins.cli.output import counted, describe, indented, one_line, preview, report

_PREVIEW_CHARACTERS = 200
_COUNT = click.IntRange(0, 2**31)

_limit_option = click.option("-k", "--limit", type=_COUNT, default=20, show_default=True, help="How many to show.")
_offset_option = click.option("--offset", type=_COUNT, default=0, help="How many to skip.")


@click.command()
@json_option
def tenants(as_json: bool) -> None:
    """List the names of the palace's tenants."""
    names = open_palace().tenants()
    report(as_json, names, list(map(one_line, names)))
    if not names and not as_json:
        click.echo("There are no tenants.", err=True)


@click.command()
@collection_option
@json_option
def wings(collection: str | None, as_json: bool) -> None:
    """List the wings, with their numbers of rooms and drawers."""
    found = open_palace().wings(collection=collection)
    lines = [
        f"{one_line(wing.name)}: {counted(wing.rooms, 'room')}, {counted(wing.drawers, 'drawer')}" for wing in found
    ]
    report(as_json, found, lines or "There are no wings.")


@click.command()
@wing_option
@collection_option
@json_option
def rooms(wing: str | None, collection: str | None, as_json: bool) -> None:
    """List the rooms, with their numbers of drawers."""
    found = open_palace().rooms(wing, collection=collection)
    lines = [one_line(f"{room.wing}/{room.name}: {counted(room.drawers, 'drawer')}") for room in found]
    report(as_json, found, lines or "No room was found.")


@click.command()
@wing_option
@room_option
@_limit_option
@_offset_option
@collection_option
@json_option
def closets(limit: int, offset: int, as_json: bool, **place: Any) -> None:
    """List the documents and stretches of conversation, with summaries."""
    found = open_palace().closets(**place)
    page = found[offset : offset + limit]
    lines = [
        indented(f"{each.wing}/{each.room} {each.name}: {counted(len(each.drawer_ids), 'drawer')}", each.summary)
        for each in page
    ]
    report(as_json, page, _paged(lines, offset, len(found), "closet"))


@click.command("list")
@filter_options
@click.option("--order", type=click.Choice(["newest", "oldest", "stored"]), default="newest", show_default=True)
@_limit_option
@_offset_option
@click.option("--full", is_flag=True, help="Show each text whole.")
@collection_option
@json_option
def list_drawers(order: Any, limit: int, offset: int, full: bool, as_json: bool, **filters: Any) -> None:
    """List drawers, a page at a time."""
    palace = open_palace()
    page = palace.list(order=order, limit=limit, offset=offset, **filters)
    lines = [describe(each, each.content if full else preview(each.content, _PREVIEW_CHARACTERS)) for each in page]
    report(as_json, page, _paged(lines, offset, palace.count(**filters), "drawer"))


def _paged(lines: Sequence[str], offset: int, total: int, noun: str) -> Iterator[str]:
    yield from lines
    end = offset + len(lines)
    if not total:
        yield f"No {noun} was found."
    elif not lines:
        yield f"This page is empty. In all: {counted(total, noun)}."
    elif len(lines) < total:
        yield f"{offset + 1:,} to {end:,} of {total:,}." + (f" For more: --offset {end}" if end < total else "")


@click.command()
@click.argument("id")
@collection_option
@json_option
def show(id: str, collection: str | None, as_json: bool) -> None:
    """Show one drawer whole."""
    (drawer,) = existing(open_palace(), [id], collection)
    fields = asdict(drawer) | {"metadata": dumps(drawer.metadata, ensure_ascii=False) if drawer.metadata else None}
    del fields["content"]
    lines = [f"{name:<14} {one_line(str(value))}" for name, value in fields.items() if value is not None]
    report(as_json, drawer, [*lines, "", drawer.content])


@click.command()
@click.argument("name")
@click.option("-k", "--limit", type=_COUNT, help="How many to show. Default: all.")
@_offset_option
@collection_option
@json_option
def conversation(name: str, limit: int | None, offset: int, collection: str | None, as_json: bool) -> None:
    """Read a conversation in order. NAME is its name, or the id of one of its drawers."""
    palace = open_palace()
    messages = palace.list(conversation=name, collection=collection)
    if not messages and (drawer := palace.get(name, collection=collection)) and drawer.conversation:
        messages = palace.list(conversation=drawer.conversation, collection=collection)
    if not messages:
        raise NotFoundError(f"This tenant has no conversation {name!r}. Give the id of a message from search or list.")
    page = sorted(messages, key=lambda message: message.position or 0)[offset:][:limit]
    report(as_json, page, _paged(list(map(_turn, page)), offset, len(messages), "message"))


def _turn(message: Drawer) -> str:
    return indented(f"{message.at:%Y-%m-%d %H:%M} {message.speaker or message.role} {message.id}", message.content)


COMMANDS = [wings, rooms, closets, list_drawers, show, conversation, tenants]
