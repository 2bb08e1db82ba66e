"""What the commands share: the palace that they act on, and their common options."""

import json
from dataclasses import dataclass
from typing import Any

import click

from graphpalace import Palace


@dataclass(frozen=True)
class Target:
    location: str | None
    tenant: str
    config: str | None


def open_palace(*, create: bool = False, embedder: str | None = None) -> Palace:
    """The palace that the global options name, closed when the command ends.

    Only a command that stores something makes a new one, so that a mistyped path is an error and not an empty result.
    """
    context = click.get_current_context()
    target: Target = context.obj
    palace = Palace(target.location, embedder=embedder, tenant=target.tenant, config=target.config, create=create)
    return context.with_resource(palace)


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


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
wing_option = click.option("--wing", help="A project, person or domain.")
room_option = click.option("--room", help="A topic in the wing.")
collection_option = click.option("--collection", help="A collection other than the memories.")
