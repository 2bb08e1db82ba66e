"""What the commands share: the palace that they act on, and their common options."""

import gc
import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial, reduce
from typing import Any, Self

import click
from click.shell_completion import CompletionItem
from dateutil.tz import tzlocal

from graphpalace import Drawer, InputError, NotFoundError, Palace, PalaceError
from graphpalace_plugins import _DEFAULT

_MOST_READ = 10_000_004


@dataclass(frozen=True)
class Target:
    location: str | None = field(repr=False)  # it may hold a password
    tenant: str
    config: str | None

    @classmethod
    def of(cls, palace: str | None, tenant: str | None, config: str | None) -> Self:
        # click would take an empty variable as unset, and so act on the wrong tenant.
        return cls(palace, os.environ.get("GRAPHPALACE_TENANT", _DEFAULT) if tenant is None else tenant, config)


def open_palace(*, create: bool = False, embedder: str | None = None) -> Palace:
    """The palace that the global options name, closed when the command ends.

    Only a command that stores something makes a new one, so that a mistyped path is an error and not an empty result.
    """
    context = click.get_current_context()
    target: Target = context.obj
    try:
        palace = Palace(
            target.location,
            embedder=embedder,
            tenant=target.tenant,
            config=target.config,
            create=create,
            clock=partial(datetime.now, tzlocal()),  # so that days are the machine's
        )
    except NotFoundError as error:
        if target.location is not None:
            raise
        raise NotFoundError(f"{error}\nTo use another palace, put --palace PATH before the command.") from error
    return context.with_resource(palace)


def collect_garbage_as_usual() -> None:
    """For a command that keeps running. The launcher all but turns collection off, which suits only a short one."""
    gc.set_threshold(2000)  # Python's own, from 3.13


def existing(palace: Palace, ids: Sequence[str], collection: str | None) -> list[Drawer]:
    """The drawers with these ids. One mistyped id stops the command before it changes any."""
    drawers = palace.get_many(list(dict.fromkeys(ids)), collection=collection)
    if missing := set(ids) - {drawer.id for drawer in drawers}:
        raise NotFoundError(f"No drawer has the id {min(missing)!r}. Take ids from search or list.")
    return drawers


def text_or_standard_input(text: str) -> str:
    if text != "-":
        return text
    data = sys.stdin.buffer.read(_MOST_READ) if sys.stdin else b""
    if len(data) == _MOST_READ:
        raise InputError("Standard input is over the limit of 10 MB. Split it into parts.")
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"Standard input is not UTF-8 at byte {error.start}. Convert it to UTF-8 first.") from error


def complete_path(context: click.Context, parameter: click.Parameter, start: str) -> list[CompletionItem]:
    return [CompletionItem(start, type="file")]


def _complete_place(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    """The names of wings or rooms. A shell types them unquoted, so only plain words are offered."""
    options = context.find_root().params
    target = Target.of(options.get("palace"), options.get("tenant"), None)
    impatient = {"storage": {"lock_timeout_seconds": 1}}
    try:
        with Palace(target.location, tenant=target.tenant, config=impatient, create=False) as palace:
            places = palace.wings() if parameter.name == "wing" else palace.rooms(context.params.get("wing"))
    except PalaceError:
        return []
    names = {place.name for place in places if place.name.startswith(start)}
    return sorted(name for name in names if re.fullmatch(r"[\w.@+/-]+", name))


class JsonObject(click.ParamType[dict[str, Any]]):
    name = "json"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> dict[str, Any]:
        try:
            parsed = json.loads(value)
        except (ValueError, RecursionError) as error:
            self.fail(f"it is not JSON ({error}). Write it like " + """'{"team": "ops"}'.""", param, ctx)
        if not isinstance(parsed, dict):
            self.fail("""it must be a JSON object, like '{"team": "ops"}'.""", param, ctx)
        return parsed


def combined(*parameters: Callable[[Any], Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """One decorator for several of click's, in the order in which they would be written above a command."""
    return lambda command: reduce(lambda decorated, parameter: parameter(decorated), reversed(parameters), command)


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
wing_option = click.option("--wing", shell_complete=_complete_place, help="A project, person or domain.")
room_option = click.option("--room", shell_complete=_complete_place, help="A topic in the wing.")
collection_option = click.option("--collection", help="A collection other than the memories.")
filter_options = combined(
    wing_option,
    room_option,
    click.option("--conversation", help="Only this conversation."),
    click.option("--since", metavar="TIME", help="Only from this time on, in ISO 8601."),
    click.option("--until", metavar="TIME", help="Only before this time."),
    click.option("--where", type=JsonObject(), help="A filter on metadata."),
)
