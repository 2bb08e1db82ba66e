"""The command group: its global options, and how errors become exit codes."""

import logging
import os
import sys
from importlib import import_module
from typing import Any

import click

from graphpalace import EmbedderError, InputError, NotFoundError, PalaceError, StorageError
from graphpalace_plugins.cli.common import Target
from graphpalace_plugins.cli.output import printable

EXIT_CODES = {InputError: 2, NotFoundError: 3, StorageError: 4, EmbedderError: 5, PalaceError: 1}


_MODULES = (
    *("memories", "hook", "upkeep", "browsing", "facts", "diary", "filing", "links", "graph"),
    *("structure", "importing", "archive", "serve", "completion", "demo"),
)


class _App(click.Group):
    """Imports the modules of commands only until it has the one that was asked for, so that start-up stays short."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in _MODULES:
            if cmd_name not in self.commands:
                for command in import_module(f"{__package__}.{module}").COMMANDS:
                    self.add_command(command)
        return self.commands.get(cmd_name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        self.get_command(ctx, "")
        return super().list_commands(ctx)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PalaceError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            ctx.exit(next(code for kind, code in EXIT_CODES.items() if isinstance(error, kind)))


@click.group(cls=_App, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.option("--palace", metavar="PATH_OR_URL", help="The palace. Default: $GRAPHPALACE_PATH, or your data folder.")
@click.option("--tenant", help="Whose memories to use. Default: $GRAPHPALACE_TENANT, or default.")
@click.option("--config", metavar="FILE", help="Settings. Default: graphpalace.toml beside the palace.")
@click.version_option(package_name="graphpalace")
@click.pass_context
def main(context: click.Context, palace: str | None, tenant: str | None, config: str | None) -> None:
    """Long-term memory for AI agents."""
    logging.basicConfig(format="%(message)s")
    if hasattr(sys.stdout, "reconfigure"):  # a memory that the terminal's encoding lacks must not end the command
        sys.stdout.reconfigure(errors="backslashreplace")
    if tenant is None:  # click would take an empty variable as unset, and so act on the wrong tenant
        tenant = os.environ.get("GRAPHPALACE_TENANT", "default")
    context.obj = Target(palace, tenant, config)
