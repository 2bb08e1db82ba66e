"""What the parts of one import share: its options, its counts, and what it has seen."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from graphpalace import Palace
from graphpalace_plugins import _GENERAL
from graphpalace_plugins.importers.cleaning import Cleaner, UnfitError
from graphpalace_plugins.importers.contract import Skip
from graphpalace_plugins.importers.spill import SpillStore


@dataclass(kw_only=True)
class ImportReport:
    """What an import did, or in a dry run would do."""

    format: str
    dry_run: bool
    added: Counter[str] = field(default_factory=Counter)
    """By kind: "messages", "notes", "documents", "facts", "tunnels" and "diary entries"."""
    already_there: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    """By reason."""
    examples: dict[str, str] = field(default_factory=dict)
    """Where each reason for skipping first applied, if that is known."""
    conversations: int = 0
    """How many gained messages."""
    redacted: Counter[str] = field(default_factory=Counter)
    """The credentials that were taken out of what was added, by kind."""
    not_understood: int = 0
    """How many of the skipped were of no known shape."""
    encodings: dict[str, str] = field(default_factory=dict)
    """Each file that is not Unicode, with the encoding that it was taken to have."""
    superseded: int = 0
    """How many stored sections an edited one has superseded."""
    gone: list[str] = field(default_factory=list)
    """The ids of the stored sections that the file or folder no longer has, superseded ones too."""
    removed: int = 0
    """How many of those `sync` has deleted."""


class KeyCounter(SpillStore):
    """Counts keys. Their hashes spill to a temporary file, so that memory does not grow with the source."""

    def add(self, *key: object) -> int:
        """Count a key, and return how often it was counted before."""
        before = self.count(*key)
        self.put(digest(*key), before + 1)
        return before

    def count(self, *key: object) -> int:
        return int(self.get(digest(*key)) or 0)


def digest(*parts: object) -> str:
    """Ids are made from this, so it never changes."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Job:
    palace: Palace
    wing: str | None
    wait: bool
    clean: Cleaner
    report: ImportReport
    seen: KeyCounter
    progress: Callable[[ImportReport], object]

    def count_added(self, kind: str, redacted: Iterable[str] = ()) -> None:
        self.report.added[kind] += 1
        self.report.redacted.update(redacted)
        self.progress(self.report)

    def count_known(self, kind: str) -> None:
        self.report.already_there[kind] += 1
        self.progress(self.report)

    def skip(self, skip: Skip) -> None:
        if skip.count:
            self.report.skipped[skip.reason] += skip.count
            self.report.not_understood += 0 if skip.understood else skip.count
            if skip.where and skip.reason not in self.report.examples:
                self.report.examples[skip.reason] = self.clean.name(skip.where) or ""
            self.progress(self.report)

    @contextmanager
    def cleaning(self, where: str | None) -> Iterator[list[str]]:
        """Gives the credentials found in one record, and skips the record if it is unfit."""
        self.clean.found = []
        try:
            yield self.clean.found
        except UnfitError as error:
            self.skip(Skip(str(error), where=where))

    def wing_for(self, wing: str | None) -> str:
        return self.wing or self.clean.name(wing) or _GENERAL
