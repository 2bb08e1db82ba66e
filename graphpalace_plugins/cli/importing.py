"""The command that brings history in."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from graphpalace import InputError, NotFoundError, Palace, PalaceError
from graphpalace_plugins.cli.common import Target, complete_path, json_option, open_palace
from graphpalace_plugins.cli.exits import complain
from graphpalace_plugins.cli.output import counted, one_line, report
from graphpalace_plugins.cli.upkeep import embedding_progress

if TYPE_CHECKING:
    from graphpalace_plugins.importers import ImportReport

_OWN_FORMAT = "graphpalace"
_STORED = "The text is stored, and its words find it."
_MANY_DRAWERS = 100
_SHOWN_CHARACTERS = 80
_FILES_NAMED = 10


@click.command("import")
@click.argument("path", shell_complete=complete_path)
@click.option("--format", metavar="NAME", help="The format, if it is not recognised rightly.")
@click.option("--wing", help="Put everything in this wing.")
@click.option("--encoding", metavar="NAME", help="The text's encoding, if it is not detected rightly.")
@click.option("--dry-run", is_flag=True, help="Count, and write nothing.")
@click.option("--no-wait", is_flag=True, help="End once words find the text, and leave the embedding for later.")
@click.option("--sync", is_flag=True, help="Also delete the sections that a folder of notes no longer has.")
@click.option("--mode", type=click.Choice(["merge", "overlay", "replace"]), help="For our own export. Default: merge.")
@click.option("--all-tenants", is_flag=True, help="For our own export: restore each tenant under its own name.")
@click.option("--yes", is_flag=True, help="Replace, or delete for --sync, without asking.")
@json_option
def import_(
    path: str,
    format: str | None,
    wing: str | None,
    encoding: str | None,
    dry_run: bool,
    no_wait: bool,
    sync: bool,
    mode: Any,
    all_tenants: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Import chats, notes or an export from a file, folder or ZIP."""
    from graphpalace_plugins.importers.importing import is_own_export
    from graphpalace_plugins.importers.source import opened

    with opened(path, "utf-8") as source:
        own = format == _OWN_FORMAT or is_own_export(source)
    if not own:
        if mode not in (None, "merge") or all_tenants:
            raise InputError(f"--mode and --all-tenants are for GraphPalace's own export, and {path} is not one.")
        result = _import(path, format, wing, encoding, dry_run, wait=not no_wait, sync=sync)
        try:
            if sync and result.gone:
                _remove_gone(result, yes)
        finally:
            report(as_json, vars(result), _described(result))
    elif wing is not None or encoding is not None or sync or format not in (None, _OWN_FORMAT):
        raise InputError(f"{path} is GraphPalace's own export, so leave out --wing, --encoding, --sync and --format.")
    elif no_wait:
        raise InputError(f"{path} is GraphPalace's own export, which is restored in one step. Leave out --no-wait.")
    else:
        counts = _restore(Path(str(source)), mode or "merge", all_tenants, dry_run, yes)
        labels = {"kept": "Already there", "refused": "Deleted from this palace, so left out"}
        lines = [f"{labels.get(name, name.title())}: {_listed(some)}" for name, some in counts.items() if some]
        data = {"format": _OWN_FORMAT, "dry_run": dry_run, **counts}
        report(as_json, data, [_heading(_OWN_FORMAT, dry_run), *lines])


def _palace_or_empty() -> tuple[Palace, bool]:
    """The palace and True, or if there is none yet, an empty one in memory and False."""
    try:
        return open_palace(), True
    except NotFoundError:
        context = click.get_current_context()
        target: Target = context.obj
        return context.with_resource(Palace(":memory:", tenant=target.tenant, config=target.config)), False


def _import(
    path: str, format: str | None, wing: str | None, encoding: str | None, dry_run: bool, *, wait: bool, sync: bool
) -> "ImportReport":
    from tqdm import tqdm

    from graphpalace_plugins.importers import Skip
    from graphpalace_plugins.importers.importing import import_path, prepared

    palace, exists = _palace_or_empty()
    is_new = not (exists or dry_run)
    if is_new or sync:
        with prepared(palace, path, format, wing, encoding, sync=sync) as (source, importer, _):
            # What is refused before its first record makes no palace.
            if is_new and any(not isinstance(record, Skip) for record in importer.read(source)):
                palace = open_palace(create=True)
    # It is closed while paused, or closing would begin the work that was put off or interrupted.
    with palace.embeddings.paused(), palace:
        with tqdm(desc="Importing", unit=" records", disable=None, leave=False, miniters=1) as bar:

            def show(so_far: "ImportReport") -> None:
                bar.update(so_far.added.total() + so_far.already_there.total() + so_far.skipped.total() - bar.n)

            progress = None if bar.disable else show
            result = import_path(
                palace,
                path,
                format=format,
                wing=wing,
                encoding=encoding,
                dry_run=dry_run,
                wait=False,
                progress=progress,
            )
        waiting = 0 if dry_run else palace.status().awaiting_vectors
        if waiting and wait:
            _embed(palace, waiting)
        elif waiting:
            complain(f"{_STORED} To find it by meaning too, run: graphpalace reembed")
    return result


def _remove_gone(result: "ImportReport", yes: bool) -> None:
    """They are shown on standard error, beside the question."""
    palace = open_palace()
    complain(f"The source no longer has {counted(len(result.gone), 'stored section')}:")
    for drawer in palace.get_many(result.gone):
        edited = " (since edited)" if drawer.superseded_by else ""
        complain(one_line(f"  {drawer.metadata['source_file']}{edited}: {drawer.content[:_SHOWN_CHARACTERS]}"))
    if result.dry_run:
        return
    if not yes:
        _confirm("Delete them?", "Nothing was deleted. To delete without being asked, pass --yes.")
    result.removed = palace.delete_many(result.gone)


def _confirm(question: str, refusal: str) -> None:
    try:
        click.confirm(question, abort=True, err=True)
    except click.Abort as error:
        raise PalaceError(refusal) from error


def _embed(palace: Palace, waiting: int) -> None:
    if waiting >= _MANY_DRAWERS:  # said first, since a kill leaves no time to say it
        complain(f"{_STORED} Embedding {counted(waiting, 'drawer')}. If this stops, go on with: graphpalace reembed")
    with embedding_progress() as progress:
        palace.embeddings.finish(progress=progress)
    if waiting >= _MANY_DRAWERS:  # more than the next chat could wait for
        palace.profile.list()


def _restore(path: Path, mode: Any, all_tenants: bool, dry_run: bool, yes: bool) -> dict[str, dict[str, int]]:
    palace, exists = _palace_or_empty()
    if not (exists or dry_run):
        palace = open_palace(create=True)
    if mode == "replace" and exists and not (dry_run or yes):
        whose = "every tenant" if all_tenants else f"the tenant {palace.tenant!r}"
        _confirm(
            f"Delete all that {whose} has, and put the export in its place?",
            "Nothing was replaced. To replace without being asked, pass --yes.",
        )
    return asdict(palace.archive.restore(path, mode=mode, all_tenants=all_tenants, dry_run=dry_run))


def _described(result: "ImportReport") -> Iterator[str]:
    yield _heading(result.format, result.dry_run)
    chats = f" (in {counted(result.conversations, 'conversation')})" if result.conversations else ""
    yield f"Added: {_listed(result.added)}{chats}"
    yield f"Already there: {_listed(result.already_there)}"
    if result.superseded:
        yield f"Superseded by an edit: {counted(result.superseded, 'section')}"
    if result.removed:
        yield f"Deleted: {counted(result.removed, 'section')}"
    elif result.gone:
        yield f"No longer in the source, and kept: {counted(len(result.gone), 'section')}. --sync deletes them."
    if result.encodings:
        yield f"Not Unicode: {counted(len(result.encodings), 'file')}. --encoding overrides the guess."
        yield from (one_line(f"{name:>9}  {file}") for file, name in islice(result.encodings.items(), _FILES_NAMED))
    if result.redacted:
        yield f"Redacted: {_listed(result.redacted)}"
    yield f"Skipped: {result.skipped.total():,}"
    for reason, count in result.skipped.most_common():
        example = f" (first: {result.examples[reason]})" if reason in result.examples else ""
        yield f"{count:>9,}  {one_line(reason + example)}"


def _heading(format: str, dry_run: bool) -> str:
    return f"Format: {format}" + (" (a dry run, so nothing was written)" if dry_run else "")


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{kind} {count:,}" for kind, count in counts.items()) or "nothing"


COMMANDS: list[click.Command] = [import_]
