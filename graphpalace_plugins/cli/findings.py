"""The command that says what stands out in a palace."""

from collections.abc import Iterator

import click

from graphpalace import Contradiction, Drawer, Findings, Theme, WeakLink
from graphpalace_plugins.cli.common import json_option, open_palace
from graphpalace_plugins.cli.output import counted, one_line, preview, report

_MOST_SHOWN = 3
_QUOTED_CHARACTERS = 100


@click.command()
@click.option("--limit", default=20, show_default=True, help="The most weak links, and the most conflicts.")
@click.option("--themes", default=8, show_default=True, help="The most themes.")
@json_option
def findings(limit: int, themes: int, as_json: bool) -> None:
    """Show the main themes, isolated wings, weak links and conflicts."""
    found = open_palace().graph.findings(limit=limit, themes=themes)
    report(as_json, found, _lines(found))


def _lines(found: Findings) -> Iterator[str]:
    for title, entries, total in [
        ("Main themes", [_theme(theme) for theme in found.themes], len(found.themes)),
        ("Isolated wings", [[wing] for wing in found.isolated_wings], len(found.isolated_wings)),
        ("Weak links", [_weak_link(link) for link in found.weak_links], found.total_weak_links),
        ("Conflicts", [_conflict(pair) for pair in found.conflicts], found.total_conflicts),
    ]:
        yield f"{title}:" if total else f"{title}: none"
        for heading, *details in entries:
            yield f"  {one_line(heading)}"
            yield from (f"      {one_line(detail)}" for detail in details)
        if total > len(entries):
            yield f"  and {total - len(entries):,} more; raise --limit to see them"


def _theme(theme: Theme) -> list[str]:
    rooms = ", ".join("/".join(place) for place in theme.rooms[:_MOST_SHOWN])
    more = " and other rooms" if len(theme.rooms) > _MOST_SHOWN else ""
    return [f"{theme.label}: {counted(theme.drawers, 'drawer')} in {rooms}{more}", *map(_quoted, theme.examples)]


def _weak_link(link: WeakLink) -> list[str]:
    tunnel = link.tunnel
    why = f"the only way to {', '.join(link.holds)}" if link.holds else "faint"
    ends = f"{tunnel.source_wing}/{tunnel.source_room} <-> {tunnel.target_wing}/{tunnel.target_room}"
    basis = f"{tunnel.reason}: {tunnel.label}" if tunnel.label else tunnel.reason
    return [f"{ends}: {why} ({basis}, strength {tunnel.strength:.2f})"]


def _conflict(pair: Contradiction) -> list[str]:
    sources = (*pair.first_sources[:_MOST_SHOWN], *pair.second_sources[:_MOST_SHOWN])
    return [f"{pair.first}, but {pair.second}", *map(_quoted, sources)]


def _quoted(drawer: Drawer) -> str:
    return f"{drawer.id}: {preview(drawer.content, _QUOTED_CHARACTERS)}"


COMMANDS = [findings]
