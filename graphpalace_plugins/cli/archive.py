"""Commands that take a palace out, copy it and check it."""

import logging
import sys

import click

from graphpalace_plugins.cli.common import json_option, open_palace
from graphpalace_plugins.cli.output import counted, report

_overwrite_option = click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")


@click.command()
@click.argument("file")
@click.option("--all-tenants", is_flag=True, help="Export every tenant.")
@click.option("--no-vectors", is_flag=True, help="Leave the vectors out. The file is smaller, and slower to import.")
@click.option("--complete", is_flag=True, help="Add what a restore does not need, for a request for access.")
@_overwrite_option
@json_option
def export(file: str, no_vectors: bool, as_json: bool, **options: bool) -> None:
    """Write all that the tenant has to FILE, as JSON Lines. A name in .gz is gzipped, and - is standard output."""
    target = sys.stdout.buffer if file == "-" else file
    counts = open_palace().archive.export(target, vectors=not no_vectors, **options)
    if not counts:
        logging.getLogger(__name__).warning("The export is empty. Check --palace and --tenant.")
    if file != "-":
        drawers = counts.get("drawer", 0)
        amounts = f"{counted(drawers, 'drawer')} and {counted(sum(counts.values()) - drawers, 'other record')}"
        report(as_json, counts, f"Exported {amounts} to {file}. It is not encrypted.")


@click.command()
@click.argument("file")
@_overwrite_option
@json_option
def backup(file: str, overwrite: bool, as_json: bool) -> None:
    """Copy the whole palace to FILE, also while it is in use. The copy opens as a palace."""
    drawers = open_palace().archive.backup(file, overwrite=overwrite)
    report(as_json, {"drawers": drawers}, f"Copied {counted(drawers, 'drawer')} to {file}, and checked the copy.")


@click.command()
@click.argument("target")
@json_option
def migrate(target: str, as_json: bool) -> None:
    """Copy the whole palace to TARGET, a postgresql:// URL or a new file, and check it. Stop its writers first."""
    drawers = open_palace().archive.migrate(target)
    lines = [f"Copied {counted(drawers, 'drawer')}, and checked every row. The old palace is as it was."]
    report(as_json, {"drawers": drawers}, [*lines, "Point --palace or GRAPHPALACE_PATH at the new one."])


@click.command()
@click.option("--check-only", is_flag=True, help="Change nothing.")
@json_option
def doctor(check_only: bool, as_json: bool) -> None:
    """Check the whole palace, and rebuild its indexes and caches. It exits with 1 if a problem remains."""
    found = open_palace().archive.check(repair=not check_only)
    checked = f"Checked {counted(found.drawers, 'drawer')} of {counted(found.tenants, 'tenant')}"
    lines = [checked + ("." if check_only else ", and rebuilt the caches.")]
    lines += [f"Repaired: {fault}" for fault in found.repaired]
    lines += [f"Problem: {problem}" for problem in found.problems] or ["The palace is sound."]
    report(as_json, found, lines)
    if found.problems:
        click.get_current_context().exit(1)


COMMANDS = [export, backup, migrate, doctor]
