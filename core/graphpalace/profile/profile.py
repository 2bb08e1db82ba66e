"""`palace.profile`: list, add, remove and restore the user's lasting statements."""

import builtins
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from graphpalace import checks
from graphpalace.engine import Namespace
from graphpalace.errors import InputError, NotFoundError, shown
from graphpalace.forgetting.requests import withheld
from graphpalace.model import MEMORIES, Note
from graphpalace.profile.classifier import KINDS, ProfileKind
from graphpalace.profile.finding import ADDED, find_statements
from graphpalace.profile.index import ProfileIndex, Statement, last_said, profile_of
from graphpalace.store import statements
from graphpalace.times import to_datetime
from graphpalace.writing.notes import add_notes

LONGEST_ENTRY = 500

Status = Literal["current", "outdated", "removed", "withheld"]


@dataclass(frozen=True, slots=True, kw_only=True)
class ProfileEntry:
    """One lasting statement, word for word."""

    id: str
    text: str
    kind: str
    """"constraint", "instruction", "project", "home", "work", "self", "people" or "preference"."""
    status: Status
    """Only a current entry is given to the model as part of the profile."""
    source: str
    """The id of the drawer that it is a span of."""
    wing: str
    at: datetime


class Profile(Namespace):
    """Entries are found in the user's messages in the background, and go when their drawer is deleted or edited.

    Each method first finishes that work, and raises `EmbedderError` if it needs the embedder and that fails.
    """

    def list(
        self, kind: ProfileKind | None = None, *, wing: str | None = None, all: bool = False
    ) -> builtins.list[ProfileEntry]:
        """Return the current entries, or with `all` those of any status, by kind and then oldest first."""
        kinds = KINDS if kind is None else [checks.choice(kind, "kind", KINDS)]
        wing, all = checks.optional_name(wing, "wing"), checks.flag(all, "all")
        entries = [entry for entry in self._entries(wing=wing) if all or entry.status == "current"]
        return [entry for kind in kinds for entry in entries if entry.kind == kind]

    def add(self, text: str, kind: ProfileKind | None = None, *, wing: str | None = None) -> ProfileEntry:
        """Store a statement as a note that is in the profile, and return its entry. With no `kind`, that is found.

        A "project" entry opens the chats of its `wing`. Raises `InputError` if the text is over 500 characters.
        """
        checks.text(text, "The statement")
        if len(text) > LONGEST_ENTRY:
            raise InputError(f"A statement may have {LONGEST_ENTRY} characters, not {len(text)}. Add it in parts.")
        note = Note(text, wing=wing, metadata={ADDED: "" if kind is None else checks.choice(kind, "kind", KINDS)})
        (record,) = add_notes(self._engine, self._tenant, MEMORIES, [note], Note("", kind="note"))
        id = next(each.id for each in self._index().statements if each.record.id == record.id)
        entry = self._entry(id)
        return entry if entry.status == "current" else self.restore(id)

    def remove(self, id: str) -> ProfileEntry:
        """Take an entry out of the profile, even if its words are said again, and return it. Its drawer stays.

        Raises `NotFoundError` if there is no such entry.
        """
        return self._choose(id, kept=False)

    def restore(self, id: str) -> ProfileEntry:
        """Make a removed or outdated entry current, and return it. Raises `NotFoundError` as `remove` does.

        If a later statement had replaced it, none replaces it again.
        """
        if (entry := self._entry(checks.name(id, "id"))).status == "removed":
            with self._engine.write(self._tenant) as writer:
                statements.choose(writer, id, [], kept=True)
            entry = self._entry(id)
        return self._choose(id, kept=True) if entry.status == "outdated" else entry

    def _choose(self, id: str, *, kept: bool) -> ProfileEntry:
        self._entry(checks.name(id, "id"))
        drawers = list({each.record.id for each in self._index().statements if each.id == id})
        with self._engine.write(self._tenant) as writer:
            statements.choose(writer, id, drawers, kept=kept)
        return self._entry(id)

    def _index(self) -> ProfileIndex:
        index = profile_of(self._engine, self._tenant)
        return profile_of(self._engine, self._tenant) if sum(find_statements(self._engine, self._tenant)) else index

    def _entry(self, id: str) -> ProfileEntry:
        for entry in self._entries(id):
            return entry
        raise NotFoundError(f"The profile has no entry {shown(id)}. List the entries, with all, for their ids.")

    def _entries(self, id: str | None = None, wing: str | None = None) -> builtins.list[ProfileEntry]:
        index, now, hidden = self._index(), self._engine.now(), withheld(self._engine, self._tenant)

        def status(of: Statement) -> Status:
            if of.record.id in hidden:
                return "withheld"
            if index.is_removed(of):
                return "removed"
            return "outdated" if index.is_outdated(of, now, hidden) else "current"

        def entry(of: Statement) -> ProfileEntry:
            record = of.record
            return ProfileEntry(
                id=of.id,
                text=of.text,
                kind=of.label,
                status=status(of),
                source=record.id,
                wing=record.wing,
                at=to_datetime(record.happened_at),
            )

        wanted = (each for each in index.sayings if id in (None, each.id) and wing in (None, each.record.wing))
        found = sorted(wanted, key=lambda each: each.record.id not in hidden)
        found = last_said(each for each in found if not each.record.expired(now))
        return [entry(each) for each in sorted(found, key=lambda each: each.number)]
