"""The command that shows a palace in a browser."""

import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from graphpalace import InputError
from graphpalace_plugins.cli.common import collect_garbage_as_usual, complete_path, json_option, open_palace
from graphpalace_plugins.cli.output import report

_HOLDS_TEXT = "It holds memory text, unencrypted: whoever gets the file can read it. --no-text leaves that out."
_HOLDS_NAMES = "It holds no memory text, but the names that were chosen for it. --no-names leaves those out too."
_HOLDS_NOTHING = "It holds no memory text and no names."


@click.command()
@click.option("--edit", is_flag=True, help="Let the page forget, edit, move and pin memories.")
@click.option("--out", metavar="FILE", shell_complete=complete_path, help="Write one HTML file that works offline.")
@click.option("--no-text", is_flag=True, help="Leave the words of memories and facts out of the file.")
@click.option("--no-names", is_flag=True, help="Leave out the names of the tenant, wings and rooms too.")
@click.option(
    "--from", "source", metavar="FILE", shell_complete=complete_path, help="Show a graph in Multipass's JSON instead."
)
@click.option("--port", type=click.IntRange(0, 65535), help="The port to serve on. Default: a free one.")
@click.option("--no-open", is_flag=True, help="Print the address, and open no browser.")
@json_option
def explore(
    edit: bool,
    out: str | None,
    no_text: bool,
    no_names: bool,
    source: str | None,
    port: int | None,
    no_open: bool,
    as_json: bool,
) -> None:
    """Read and correct the palace in a browser, or write it as one HTML file."""
    if out is None and (no_text or no_names):
        flag = "--no-text" if no_text else "--no-names"
        raise InputError(f"{flag} applies only to a file. Add --out FILE, or leave it out.")
    if out is not None and port is not None:
        raise InputError("--out writes a file and serves nothing. Leave out --port or --out.")
    if edit and (out is not None or source is not None):
        raise InputError(f"--edit changes a served palace, so it does not go with {'--out' if out else '--from'}.")
    if out is None:
        _serve(source, port or 0, as_json, edit=edit, open_browser=not no_open and sys.stdout.isatty())
    else:
        _write(source, out, as_json, text=not (no_text or no_names), names=not no_names)


def _write(source: str | None, out: str, as_json: bool, *, text: bool, names: bool) -> None:
    from graphpalace_plugins.viewer.file import held, write_page
    from graphpalace_plugins.viewer.rooms import DRAWERS_IN_A_FILE

    gather: Callable[..., dict[str, Any]] = partial(held, open_palace()) if source is None else partial(_graph, source)
    path, data = write_page(out, partial(gather, text=text, names=names))
    has_text = "contents" in data
    lines = [f"Wrote {path}", _HOLDS_TEXT if has_text else _HOLDS_NAMES if names else _HOLDS_NOTHING]
    counts = {"memories": data["memories"], "left_out": data["leftOut"]} if has_text else {}
    if counts.get("left_out"):
        lines.append(
            f"It leaves out {data['leftOut']:,} of {data['memories']:,} memories, "
            f"since it holds the {DRAWERS_IN_A_FILE} newest of each room, and none that is withheld. "
            "The served page has all."
        )
    report(as_json, {"path": str(path), "holds_memory_text": has_text, **counts}, lines)


def _graph(source: str, *, text: bool = True, names: bool = True) -> dict[str, Any]:
    from graphpalace_plugins.viewer.multipass import read_multipass
    from graphpalace_plugins.viewer.names import without_names

    graph = read_multipass(Path(source), text=text)
    return graph if names else without_names(graph)


def _serve(source: str | None, port: int, as_json: bool, *, edit: bool, open_browser: bool) -> None:
    import webbrowser

    from graphpalace_plugins.viewer.page import page
    from graphpalace_plugins.viewer.server import Server, Site
    from graphpalace_plugins.viewer.site import site_of

    collect_garbage_as_usual()
    if source is None:
        site = site_of(open_palace(), edit=edit)
        what, may = "palace", "read and change your memories" if edit else "read your memories"
    else:
        site, what, may = Site(partial(page, _graph(source), served=False)), "graph", "see it"
    with closing(Server(site, port)) as server, suppress(KeyboardInterrupt):
        warning = f"Anyone on this machine with that address can {may}. Ctrl-C stops it."
        report(as_json, {"url": server.url}, [f"The {what} is at {server.url}", warning])
        if open_browser:
            webbrowser.open(server.url)
        while True:
            time.sleep(3600)


COMMANDS: list[click.Command] = [explore]
