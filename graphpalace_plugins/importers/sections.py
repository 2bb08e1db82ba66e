"""Compare the sections that a palace has of some files with those that the files have now."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from graphpalace import Drawer, Note
from graphpalace_plugins import _GENERAL
from graphpalace_plugins.importers.contract import Skip
from graphpalace_plugins.importers.job import Job
from graphpalace_plugins.importers.source import Source

DOCUMENTS = "documents"

_WORD = re.compile(r"\w+")
_LEAST_SHARED = 0.5


@dataclass(frozen=True, slots=True, kw_only=True)
class Unread(Skip):
    """A file that is still there, so its sections have not gone."""

    source_file: str


class Sections:
    """Show it each note and skip before that is stored, and then call `settle`."""

    def __init__(self, job: Job, source: Source) -> None:
        self._job, self._is_folder = job, source.is_folder
        self._stored: dict[str, list[Drawer]] = defaultdict(list)
        """By `source_file`, which starts with the imported folder's name."""
        for drawer in job.palace.list(wing=job.wing, where={"imported_from": DOCUMENTS}, order="stored"):
            file = drawer.metadata.get("source_file")
            # One in a wing that the user chose may be from another folder of that name.
            if isinstance(file, str) and drawer.wing in (job.wing, _GENERAL, _folder_of(file)):
                self._stored[file].append(drawer)
        self._stored_ids = {drawer.id for drawers in self._stored.values() for drawer in drawers}
        path = source.path.resolve().as_posix() if source.path and not source.is_folder else ""
        self._came_as = max((file for file in self._stored if path.endswith(f"/{file}")), key=len, default=None)
        """What a file that comes alone was called before, perhaps with its folder."""
        self._current: set[str | None] = set()
        self._new: dict[str, list[Note]] = {}
        self._unread: set[str] = set()

    def see_skip(self, skip: Skip) -> None:
        if isinstance(skip, Unread):
            self._unread.add(skip.source_file)

    def see(self, note: Note) -> Note:
        """Returns the note to store, which goes where its file went before."""
        metadata = dict(note.metadata or {})
        if self._came_as:
            earlier, metadata["source_file"] = self._stored[self._came_as][-1], self._came_as
            note = replace(note, wing=earlier.wing, room=earlier.room, metadata=metadata)
        self._current.add(note.id)
        new = self._new.setdefault(file := metadata["source_file"], [])
        if file in self._stored and note.id not in self._stored_ids:
            new.append(note)
        return note

    def settle(self) -> None:
        """Mark each edited section as superseded, and list in the report those that the source no longer has."""
        folders = set(map(_folder_of, self._new)) if self._is_folder else set()
        for file, drawers in self._stored.items():
            if file not in self._unread and (file in self._new or _folder_of(file) in folders):
                self._settle(drawers, self._new.get(file, []))

    def _settle(self, stored: list[Drawer], added: Sequence[Note]) -> None:
        job, by_id = self._job, {drawer.id: drawer for drawer in stored}
        gone = [drawer for drawer in stored if drawer.id not in self._current]
        job.report.gone += [drawer.id for drawer in gone]
        # An edit was undone. A section that was only marked as another's duplicate stays so.
        back = [
            drawer
            for drawer in stored
            if drawer.id in self._current
            and (later := by_id.get(drawer.superseded_by or ""))
            and (later.id not in self._current or _words(later) != _words(drawer))
        ]
        outdated = [drawer for drawer in gone if not drawer.superseded_by]
        # An import that was interrupted has stored its edits, each in the place of its earlier text.
        latest = {_place(drawer): drawer for drawer in stored if not drawer.superseded_by}
        edits = {edit.id: edit for old in outdated if (edit := latest[_place(old)]).id in self._current}
        pairs = list(_paired(outdated, [*added, *back, *edits.values()]))
        job.report.superseded += len(pairs)
        if not job.report.dry_run:
            for drawer in back:
                job.palace.update(drawer.id, superseded_by=None)
            for old, new in pairs:
                job.palace.update(old.id, superseded_by=new.id)


def _folder_of(source_file: str) -> str:
    return source_file.partition("/")[0]


def _place(section: Drawer) -> tuple[str, str]:
    return _headings(section), str(section.metadata.get("section"))


def _paired(outdated: Sequence[Drawer], new: Sequence[Note | Drawer]) -> Iterator[tuple[Drawer, Note | Drawer]]:
    """Each with the new section that alone shares its headings, or else with one that shares half of their words."""
    words = [_words(section) for section in new] if outdated else []
    counts = Counter(word for its in words for word in its)
    only_in = {word: number for number, its in enumerate(words) for word in its if counts[word] == 1}
    by_headings = defaultdict(list)
    for section in new:
        for key in {_headings(section), _first_line(section)}:
            by_headings[key].append(section)
    namesakes = Counter(map(_headings, outdated))
    for old in outdated:
        own, alike = _words(old), by_headings[_headings(old)]
        votes = Counter(only_in[word] for word in sorted(own) if word in only_in)
        if len(alike) == namesakes[_headings(old)] == 1:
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
