"""The command that serves a palace to MCP and REST clients."""

import ipaddress
from dataclasses import replace
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from graphpalace import InputError
from graphpalace_plugins.cli.common import collect_garbage_as_usual, open_palace

if TYPE_CHECKING:
    from graphpalace_plugins.server import Key

_FOR_STDIO_TOO = ("http", "tool_set", "read_only")


@click.command()
@click.option(
    "--tools",
    "tool_set",
    type=click.Choice(["all", "core", "core+facts"]),
    default="all",
    help="core suits small prompts.",
)
@click.option("--read-only", is_flag=True, help="Offer no tool that changes the palace, whatever the key.")
@click.option("--http", is_flag=True, help="Serve MCP and REST over HTTP. The options below need it.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one.")
@click.option("--token", metavar="KEY", envvar="GRAPHPALACE_TOKEN", show_envvar=True, help="A key with full access.")
@click.option(
    "--read-only-token", metavar="KEY", envvar="GRAPHPALACE_READ_ONLY_TOKEN", show_envvar=True, help="A key that reads."
)
@click.option("--keys", "keys_file", metavar="FILE", help="A TOML file that gives each key its tenant and access.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="A name by which clients reach it. Repeat for more.")
@click.option("--max-request-bytes", type=click.IntRange(1), default=4_000_000, show_default=True, help="For a body.")
@click.option("--mempalace-tools", is_flag=True, help="Offer mempalace-server's tools on /mp/mcp, in place of ours.")
def serve(
    tool_set: str,
    read_only: bool,
    http: bool,
    host: str,
    port: int,
    token: str | None,
    read_only_token: str | None,
    keys_file: str | None,
    allow_host: tuple[str, ...],
    max_request_bytes: int,
    mempalace_tools: bool,
) -> None:
    """Serve the palace to agents: MCP on stdio, or MCP and REST over HTTP."""
    from graphpalace_plugins.server import http_app, mcp_server, running
    from graphpalace_plugins.tools import CORE_TOOLS, FACT_TOOLS, SERVER_TOOLS

    tools = {"all": SERVER_TOOLS, "core": CORE_TOOLS, "core+facts": (*CORE_TOOLS, *FACT_TOOLS)}[tool_set]
    collect_garbage_as_usual()
    if not http:
        _refuse_http_options()
        running.run_stdio(mcp_server(open_palace(create=not read_only), tools=tools, read_only=read_only))
        return
    keys = [replace(key, read_only=key.read_only or read_only) for key in _keys(token, read_only_token, keys_file)]
    if not host.strip():  # to the system, a blank address means every network
        raise InputError("--host is blank. Leave it out for this machine only, or give 0.0.0.0 for every network.")
    with running.listen(host, port) as listener:
        palace = open_palace(create=not all(key.read_only for key in keys))
        hosts = [host, *allow_host]
        app = http_app(
            palace,
            keys=keys,
            tools=tools,
            allowed_hosts=hosts,
            max_request_bytes=max_request_bytes,
            mempalace_tools=mempalace_tools,
        )
        _announce(*listener.getsockname()[:2])
        running.run_http(app, listener)


def _refuse_http_options() -> None:
    context = click.get_current_context()
    for option in context.command.params:
        given = context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if given and option.name not in _FOR_STDIO_TOO:
            raise InputError(f"{option.opts[0]} has no effect on stdio. Add --http, or leave it out.")


def _keys(token: str | None, read_only_token: str | None, keys_file: str | None) -> "list[Key]":
    from graphpalace_plugins.server.keys import HOW_TO_MAKE_ONE, Key, read_keys

    keys = [] if keys_file is None else read_keys(keys_file)
    for secret, read_only in ((token, False), (read_only_token, True)):
        if secret is not None:
            keys.append(Key(secret, read_only=read_only))
    if not keys:
        raise InputError(f"HTTP needs a key. Set GRAPHPALACE_TOKEN, or pass --token or --keys. {HOW_TO_MAKE_ONE}")
    return keys


def _announce(address: str, port: int) -> None:
    url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
    click.echo(f"Serving MCP at {url}/mcp and REST at {url}/mp/api/v1", err=True)
    if not ipaddress.ip_address(address).is_loopback:
        click.echo("Keys and memories cross the network unencrypted. Put a TLS proxy in front.", err=True)


COMMANDS: list[click.Command] = [serve]
