"""The command that shows a palace in a browser."""

import sys
import time
from contextlib import suppress

import click

from graphpalace import InputError
from graphpalace_plugins.cli.common import collect_garbage_as_usual, complete_path, json_option, open_palace
from graphpalace_plugins.cli.output import report

_HOLDS = {
    True: "It holds memory text, unencrypted: whoever gets the file can read it. --no-text leaves that out.",
    False: "It holds no memory text, but names the tenant, wings and rooms. A room's name may have a message's words.",
}


@click.command()
@click.option("--out", metavar="FILE", shell_complete=complete_path, help="Write one HTML file that works offline.")
@click.option("--no-text", is_flag=True, help="Leave the text of memories and facts out of the file.")
@click.option("--port", type=click.IntRange(0, 65535), help="The port to serve on. Default: a free one.")
@click.option("--no-open", is_flag=True, help="Print the address, and open no browser.")
@json_option
def explore(out: str | None, no_text: bool, port: int | None, no_open: bool, as_json: bool) -> None:
    """See the palace as a 3D graph, in a browser or as one HTML file."""
    if out is None and no_text:
        raise InputError("--no-text applies only to a file. Add --out FILE, or leave it out.")
    if out is not None and port is not None:
        raise InputError("--out writes a file and serves nothing. Leave out --port or --out.")
    if out is None:
        _serve(port or 0, as_json, open_browser=not no_open and sys.stdout.isatty())
    else:
        _write(out, as_json, text=not no_text)


def _write(out: str, as_json: bool, *, text: bool) -> None:
    from graphpalace_plugins.viewer import write_html

    path = write_html(open_palace(), out, text=text)
    report(as_json, {"path": str(path), "holds_memory_text": text}, [f"Wrote {path}", _HOLDS[text]])


def _serve(port: int, as_json: bool, *, open_browser: bool) -> None:
    import webbrowser

    from graphpalace_plugins.viewer import Viewer

    collect_garbage_as_usual()
    with Viewer(open_palace(), port=port) as viewer, suppress(KeyboardInterrupt):
        warning = "Anyone on this machine with that address can read your memories. Ctrl-C stops it."
        report(as_json, {"url": viewer.url}, [f"The palace is at {viewer.url}", warning])
        if open_browser:
            webbrowser.open(viewer.url)
        while True:
            time.sleep(3600)


COMMANDS: list[click.Command] = [explore]
