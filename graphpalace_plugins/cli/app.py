"""The command group: its global options, and where its commands are found."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import chain
from typing import Any

import click

from graphpalace_plugins.cli.common import Target, complete_path
from graphpalace_plugins.cli.exits import exit_codes, log_safely, warn_from_hook

# The headings of --help, each with the modules whose COMMANDS it lists.
_SECTIONS = {
    "Remember and recall": ("memories", "forgetting", "context"),
    "Set up": ("upkeep", "demo", "completion"),
    "Connect an agent": ("setup", "hook", "resident", "serve"),
    "Browse and edit": ("browsing", "stats", "profile", "editing", "filing", "structure"),
    "Bring in, take out and repair": ("importing", "archive"),
    "See and tidy": ("explore", "findings", "dream", "evaluating"),
    "Facts, links and trails": ("facts", "diary", "links", "graph"),
}

_FIRST_STEPS = """\b
First steps:
  graphpalace add "We chose Postgres" --wing shop
  graphpalace search "which database?"
  graphpalace COMMAND --help
"""


def _commands_in(modules: Sequence[str]) -> Iterator[click.Command]:
    for module in modules:
        yield from import_module(f"{__package__}.{module}").COMMANDS


class _App(click.Group):
    """Imports the modules of commands only until it has the one that was asked for, so that start-up stays short."""

    def _all(self) -> Iterator[click.Command]:
        return chain(self.commands.values(), *map(_commands_in, _SECTIONS.values()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if found := next((command for command in self._all() if command.name == cmd_name), None):
            return found
        for command in list(self._all()):  # click suggests the nearest of those that it holds
            self.add_command(command)
        return None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({command.name or "" for command in self._all()})

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for heading, modules in _SECTIONS.items():
            if rows := [(f"{each.name:{width}}", each.get_short_help_str(120)) for each in _commands_in(modules)]:
                with formatter.section(heading):
                    formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["graphpalace.words"] = tuple(args)
        with exit_codes(), self._hook_exits_zero(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with exit_codes(), self._hook_exits_zero(ctx):
            try:
                return super().invoke(ctx)
            except click.NoSuchOption as error:
                if error.option_name not in self._options():
                    raise
                raise click.UsageError(f"Put {error.option_name} before the command's name.", ctx) from None

    def _options(self) -> set[str]:
        return {option for parameter in self.params for option in parameter.opts}

    @contextmanager
    def _hook_exits_zero(self, ctx: click.Context) -> Iterator[None]:
        """Claude Code drops the user's prompt if a hook exits with 2, so even a mistyped hook line exits with 0."""
        try:
            yield
        except click.UsageError as error:
            if (ctx.invoked_subcommand or self._command_meant(ctx)) != "hook":
                raise
            warn_from_hook(error)
            ctx.exit(0)

    def _command_meant(self, ctx: click.Context) -> str | None:
        """The command in a line that does not parse. An option's value counts last, as in `--palace $UNSET hook`."""
        words, names, options = ctx.meta["graphpalace.words"], self.list_commands(ctx), self._options()
        free = [word for before, word in zip(("", *words), words, strict=False) if before not in options]
        return next((word for word in (*free, *words) if word in names), None)


@click.group(
    cls=_App, epilog=_FIRST_STEPS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120}
)
@click.option(
    "--palace",
    metavar="PATH_OR_URL",
    shell_complete=complete_path,
    help="The palace. Default: $GRAPHPALACE_PATH, or your data folder.",
)
@click.option("--tenant", help="Whose memories to use. Default: $GRAPHPALACE_TENANT, or default.")
@click.option(
    "--config",
    metavar="FILE",
    shell_complete=complete_path,
    help="Settings. Default: graphpalace.toml beside the palace.",
)
@click.version_option(package_name="graphpalace")
@click.pass_context
def main(context: click.Context, palace: str | None, tenant: str | None, config: str | None) -> None:
    """Long-term memory for AI agents.

    A memory is a drawer. It is in a room (a topic), in a wing (a project, person or domain).
    """
    log_safely()
    if hasattr(sys.stdout, "reconfigure"):  # a memory that the terminal's encoding lacks must not end the command
        sys.stdout.reconfigure(errors="backslashreplace")
    context.obj = Target.of(palace, tenant, config)
