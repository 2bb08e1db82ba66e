"""Find the importer for a path, and store what it reads."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice

from graphpalace import InputError, Note, Palace
from graphpalace_plugins.hooks.adapting import require_palace
from graphpalace_plugins.hooks.events import Importing
from graphpalace_plugins.hooks.extractor import Extracting
from graphpalace_plugins.hooks.runner import HookRunner
from graphpalace_plugins.importers.cleaning import Cleaner
from graphpalace_plugins.importers.contract import (
    Conversation,
    DiaryRecord,
    FactRecord,
    Importer,
    ImportRecord,
    Skip,
    TunnelRecord,
)
from graphpalace_plugins.importers.job import ImportReport, Job, KeyCounter
from graphpalace_plugins.importers.linking import LinkWriter
from graphpalace_plugins.importers.reading import json_records
from graphpalace_plugins.importers.sections import DOCUMENTS, Sections
from graphpalace_plugins.importers.source import Source, guessed_encodings, opened
from graphpalace_plugins.importers.storing import DrawerWriter

_OWN_EXPORT = re.compile(r'\s*\{\s*"graphpalace_export"\s*:')


def import_path(
    palace: Palace,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    wing: str | None = None,
    encoding: str | None = None,
    dry_run: bool = False,
    wait: bool = True,
    sync: bool = False,
    progress: Callable[[ImportReport], object] | None = None,
    plugins: Iterable[object] = (),
) -> ImportReport:
    """Add what a file, folder or ZIP holds and the palace lacks, and return the counts.

    No stored text is changed, and credentials are redacted. It is safe to interrupt: call it again to resume. `format`
    names the importer, and with None it is recognised. `wing` puts everything in one wing, and with None each record
    keeps its own. `encoding` is that of the text, and with None it is detected. `dry_run` counts and writes nothing.
    `progress` is called with the report as its counts grow. `plugins` may offer more importers and redaction rules, and
    a `ChatModelExtractor` among them starts its job once the import is done.

    An edited section of a Markdown or text file supersedes its earlier text. Only `sync` deletes anything: the stored
    sections that the file or folder no longer has. The report lists them as `gone`, also without it.

    With `wait=False` it returns once the text is durable and its words find it. It is then embedded in the background,
    users' messages and recent ones first, and `palace.embeddings.finish` waits for that.

    Raises `InputError` if the path is missing, damaged or past a limit, is of no known format, is mostly not
    understood, has nothing to import, or is GraphPalace's own export. What was added before that stays. Raises
    `InputError` too if `sync` comes with anything but Markdown and text, and `StorageError` if the palace cannot be
    written or the temporary folder is full.
    """
    with (
        prepared(palace, path, format, wing, encoding, plugins, wait=wait, sync=sync) as (source, importer, runner),
        KeyCounter() as seen,
        nullcontext() if wait else palace.embeddings.paused(),
    ):
        report, cleaner = ImportReport(format=importer.name, dry_run=dry_run), Cleaner(runner.hook.graphpalace_redact)
        job = Job(palace, wing, wait, cleaner, report, seen, progress or (lambda _: None))
        sections = Sections(job, source) if importer.name == DOCUMENTS else None
        drawers = DrawerWriter(job, sections)
        guessed_encodings(source).clear()  # recognising has looked into other files too
        try:
            _store(importer.read(source), job, drawers)
        except InputError as error:
            drawers.flush()
            raise _with_what_stays(str(error), report) from error
        records = report.added.total() + report.already_there.total() + report.skipped.total() + drawers.waiting
        if 2 * report.not_understood > records and not source.is_folder:
            cause = f"Most of {source} is not understood as {importer.name}. Skipped: {_reasons(report)}."
            raise _with_what_stays(f"{cause} Name its format with --format, or take those records out.", report)
        drawers.flush()
        report.encodings = {cleaner.name(file) or "": name for file, name in guessed_encodings(source).items()}
        if sections:
            sections.settle()
        if sync and not dry_run:
            report.removed = palace.delete_many(report.gone)
    if not dry_run:
        Extracting(palace, runner).start_jobs()
    if not (report.added or report.already_there or drawers.saw_deleted):
        raise InputError(
            f"Nothing to import was recognised in {source} as {importer.name}. Skipped: {_reasons(report)}."
        )
    return report


def _reasons(report: ImportReport) -> str:
    first = {reason: f", first at {where}" for reason, where in report.examples.items()}
    return (
        "; ".join(f"{reason} ({count:,}{first.get(reason, '')})" for reason, count in report.skipped.most_common())
        or "0"
    )


def _with_what_stays(message: str, report: ImportReport) -> InputError:
    kept = f" What was added before that ({report.added.total():,}) stays, and will not be added twice."
    return InputError(message + kept if report.added and not report.dry_run else message)


@contextmanager
def prepared(
    palace: Palace,
    path: str | os.PathLike[str],
    format: str | None,
    wing: str | None,
    encoding: str | None,
    plugins: Iterable[object] = (),
    *,
    wait: bool = True,
    sync: bool = False,
) -> Iterator[tuple[Source, Importer, HookRunner]]:
    """Check the arguments, and give the source, its importer and the hooks."""
    require_palace(palace)
    palace.add_messages([], wing=wing, wait=wait)  # a bad name fails now, also in a dry run
    runner = HookRunner(palace, plugins, importers=True)
    with opened(path, encoding) as source:
        if is_own_export(source):
            raise InputError(f"{source} is GraphPalace's own export. Pass it to palace.archive.restore.")
        offers = runner.hook.graphpalace_importers(event=Importing(palace=palace))
        importer = _importer(source, format, [importer for some in offers for importer in some])
        if sync and importer.name != DOCUMENTS:
            raise InputError(f"--sync is for Markdown and text, and {source} is read as {importer.name}. Leave it out.")
        yield source, importer, runner


def is_own_export(source: Source) -> bool:
    return bool(_OWN_EXPORT.match(source.head))


def _importer(source: Source, format: str | None, importers: list[Importer]) -> Importer:
    names = ", ".join(sorted({importer.name for importer in importers}))
    for importer in sorted(importers, key=lambda importer: -importer.priority):
        if importer.name == format.lower() if format is not None else importer.recognises(source):
            return importer
    if format is not None:
        raise InputError(f"There is no format {format!r}. There are: {names}.")
    # If the file is damaged, or past a limit, that is the cause to name.
    if not source.is_folder:
        if source.suffix in (".json", ".jsonl") or source.head.lstrip().startswith(("[", "{")):
            list(islice(json_records(source), 1))
        with source.text() as text:
            if not text.read(1 << 16):
                raise InputError(f"{source} is empty. Check the file, or export it again.")
    raise InputError(f"The format of {source} is not recognised, so nothing was stored. The formats are: {names}.")


def _store(records: Iterable[ImportRecord], job: Job, drawers: DrawerWriter) -> None:
    links = LinkWriter(job, drawers)
    for record in records:
        match record:
            case Conversation():
                drawers.add_conversation(record)
            case Note():
                drawers.add_note(record)
            case FactRecord():
                links.add_fact(record)
            case TunnelRecord():
                links.add_tunnel(record)
            case DiaryRecord():
                links.add_diary_entry(record)
            case Skip():
                drawers.skip(record)
            case _:
                raise InputError(f"The importer {job.report.format} gave a {type(record).__name__}, not a record.")
