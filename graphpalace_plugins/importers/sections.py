"""Compare the sections that a palace has of some files with those that the files have now."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from graphpalace import Drawer, Note
from graphpalace_plugins.importers.contract import Skip
from graphpalace_plugins.importers.job import Job
from graphpalace_plugins.importers.stores import original_name

DOCUMENTS = "documents"

_WORD = re.compile(r"\w+")
_LEAST_SHARED = 0.5

_File = tuple[str, PurePosixPath]
"""A wing, and a path that starts with the imported folder's name."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Unread(Skip):
    """A file that is still there, so its sections have not gone."""

    source_file: str


class Sections:
    """Show it each note and skip before that is stored, and then call `settle`."""

    def __init__(self, job: Job, *, of_folder: bool) -> None:
        self._job, self._of_folder = job, of_folder
        self._stored: dict[_File, list[Drawer]] = defaultdict(list)
        for drawer in job.palace.list(wing=job.wing, where={"imported_from": DOCUMENTS}, order="stored"):
            if isinstance(path := drawer.metadata.get("source_file"), str) and drawer.kind == "document":
                self._stored[original_name(drawer.wing), _path(path)].append(drawer)
        self._ending: dict[tuple[str, ...], list[_File]] = defaultdict(list)
        for file in self._stored:
            self._ending[file[1].parts[-2:]].append(file)
        self._stored_ids = {drawer.id for drawers in self._stored.values() for drawer in drawers}
        self._current: set[str | None] = set()
        self._new: dict[_File, list[Note]] = defaultdict(list)
        self._read: set[_File] = set()
        self._unread: set[PurePosixPath] = set()

    def see_skip(self, skip: Skip) -> None:
        if isinstance(skip, Unread):
            self._unread.add(_path(skip.source_file))

    def see(self, note: Note) -> Note:
        """Returns the note to store. A file that comes alone goes where it went when it came with its folder."""
        metadata = dict(note.metadata or {})
        file = original_name(note.wing or ""), _path(metadata["source_file"])
        if not self._of_folder and file not in self._stored and len(alike := self._ending[file[1].parts]) == 1:
            earlier = self._stored[file := alike[0]][-1]
            metadata["source_file"] = earlier.metadata["source_file"]
            note = replace(note, wing=earlier.wing, room=earlier.room, metadata=metadata)
        self._current.add(note.id)
        self._read.add(file)
        if file in self._stored and note.id not in self._stored_ids:
            self._new[file].append(note)
        return note

    def settle(self) -> None:
        """Mark each edited section as superseded, and list in the report those that the source no longer has."""
        folders = {(wing, path.parts[0]) for wing, path in self._read} if self._of_folder else set()
        for (wing, path), drawers in self._stored.items():
            if path not in self._unread and ((wing, path) in self._read or (wing, path.parts[0]) in folders):
                self._settle(drawers, self._new[wing, path])

    def _settle(self, stored: list[Drawer], added: Sequence[Note]) -> None:
        job = self._job
        gone = {drawer.id: drawer for drawer in stored if drawer.id not in self._current}
        job.report.gone += gone
        # An edit was undone.
        back = [drawer for drawer in stored if drawer.id in self._current and drawer.superseded_by in gone]
        # What was stored after a section that has gone may be its edit, from an import that was interrupted.
        outdated = [drawer for drawer in gone.values() if not drawer.superseded_by]
        later = stored[stored.index(outdated[-1]) + 1 :] if outdated else []
        successors = [drawer for drawer in later if drawer.id in self._current and not drawer.superseded_by]
        pairs = list(_paired(outdated, [*added, *back, *successors]))
        job.report.superseded += len(pairs)
        if not job.report.dry_run:
            for drawer in back:
                job.palace.update(drawer.id, superseded_by=None)
            for old, new in pairs:
                job.palace.update(old.id, superseded_by=new.id)


def _path(source_file: str) -> PurePosixPath:
    folder, slash, rest = source_file.partition("/")
    return PurePosixPath(original_name(folder) + slash + rest or ".")


def _paired(outdated: Sequence[Drawer], new: Sequence[Note | Drawer]) -> Iterator[tuple[Drawer, Note | Drawer]]:
    """Each with the one new section that has its headings, or else with one that has half of their words."""
    words = [_words(section) for section in new] if outdated else []
    counts = Counter(word for its in words for word in its)
    only_in = {word: number for number, its in enumerate(words) for word in its if counts[word] == 1}
    by_headings = defaultdict(list)
    for section in new:
        for key in {_headings(section), _first_line(section)}:
            by_headings[key].append(section)
    for old in outdated:
        own, alike = _words(old), by_headings[_headings(old)]
        votes = Counter(only_in[word] for word in sorted(own) if word in only_in)
        if len(alike) == 1:
            yield old, alike[0]
        elif votes:
            ((best, _),) = votes.most_common(1)
            if len(own & words[best]) >= _LEAST_SHARED * len(own | words[best]):
                yield old, new[best]


def _words(section: Note | Drawer) -> set[str]:
    return set(_WORD.findall(section.content.casefold()))


def _headings(section: Note | Drawer) -> str:
    """A section that format 1 stored has only the heading that it starts with."""
    headings = (section.metadata or {}).get("headings")
    return str(headings) if headings or not section.content.startswith("#") else _first_line(section)


def _first_line(section: Note | Drawer) -> str:
    return section.content.partition("\n")[0]
