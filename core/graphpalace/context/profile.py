"""Choose from the profile: what opens a chat, what bears on a request, and what has changed since a hit."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, islice, zip_longest

import numpy as np

from graphpalace.arrays import Floats, ramp
from graphpalace.context.items import Item, Section
from graphpalace.engine import Engine
from graphpalace.errors import EmbedderError
from graphpalace.model import GENERAL, MEMORIES, Drawer
from graphpalace.profile.finding import SURE
from graphpalace.profile.index import Statement, last_said, profile_of
from graphpalace.prompt import already_in
from graphpalace.text.changes import is_allergy, tells_of_a_change, topic_of
from graphpalace.text.query import shortened
from graphpalace.times import to_micros

# What the first entry of a kind is worth in an opening, and how much less each further one is.
_WORTH = {
    "constraint": (1.1, 0.05),
    "instruction": (1.1, 0.05),
    "project": (1.1, 0.03),
    "home": (1.0, 0.5),
    "work": (1.0, 0.4),
    "self": (0.7, 0.15),
    "people": (0.7, 0.12),
    "preference": (0.3, 0.05),
}
_OF_A_PROJECT = ("project", "preference")
_CLEARLY_LASTING = 0.4
_FEW_STATEMENTS = (25, 100, -0.25)
"""A long history has many doubtful entries, so more is asked of those that open its chats."""
_MOST_TRIED = 80
_SAME_ENTRY = 0.92
_PER_SHARED_WORD, _MOST_SHARED_WORDS = 0.2, 2
_SOON_AFTER, _FOR_BEING_SOON_AFTER = 6, 0.15
_RIVALS = 30
_FEW_CHANGES = (3, 100, 0.28)
"""The best chance match grows with the number of changes, so the bar is lower where they are few."""
_CHANGES_AN_ENTRY = 0.9


class ProfileView:
    """The statements that one prompt may have: those of `wing`, if one is given, that it does not hold already."""

    def __init__(
        self,
        engine: Engine,
        tenant: str,
        wing: str | None,
        prompt: Iterable[str],
        withheld: Collection[str],
        *,
        project: str | None = None,
    ) -> None:
        """For a `project`, they are its own and the standing instructions of the wing "general"."""
        self._engine, self._wing, self._withheld, self._project = engine, wing, withheld, project
        self._index = profile_of(engine, tenant)
        self._now, self._is_held = engine.now(), already_in(prompt)
        self.has_statements = bool(self._index.statements)
        self.sources = self._index.of_drawer.keys()
        """The drawers that state an entry, whether or not it is current."""

    def opening(self, wing: str | None, since: datetime | None = None) -> Iterator[Sequence[Item]]:
        """The most important first, each with what has changed it. `wing` is the chat's own.

        With `since`, they are only the vital ones that are new since then.
        """
        sayings, after = self._index.sayings, since and to_micros(since)
        entries = self._entries(
            each for each in sayings if not after or (each.record.updated_at >= after and _is_vital(each))
        )
        least = _CLEARLY_LASTING * ramp(len(self._index.statements), *_FEW_STATEMENTS)
        own = [each for each in entries if _applies_in(wing, each) and (each.score >= least or _is_vital(each))]
        if self._project:
            return self._given(_for_a_project(entries, own), wing)
        places: Counter[str] = Counter()
        worth = {}
        for entry in sorted(own, key=lambda entry: (-entry.score, -entry.number)):
            first, step = _WORTH[entry.label]
            worth[entry] = first + min(entry.score, 1) - step * places[entry.label]
            places[entry.label] += 1
        return self._given(
            sorted(own, key=lambda entry: (not _is_allergy(entry), not _is_vital(entry), -worth[entry])), wing
        )

    def bearing_on(self, question: str, wing: str | None, least: float) -> Iterator[Sequence[Item]]:
        """The entries whose cosine with the question reaches `least`, nearest first."""
        if not self._index.sayings or not self._engine.encoder.loaded:
            return iter(())
        try:
            encoder, question = self._engine.encoder, shortened(question)
            vector = encoder.load().last_query.get(question)
            cosines = self._index.cosines(encoder.query(question)[1] if vector is None else vector).tolist()
        except EmbedderError:  # search has reported it
            return iter(())
        near = self._entries(entry for entry in self._index.sayings if cosines[entry.number] >= least)
        return self._given(sorted(near, key=lambda entry: -cosines[entry.number] - 0.1 * min(entry.score, 1)), wing)

    def changes_to(self, drawer: Drawer, text: str, vectors: Floats, least: float) -> list[Statement]:
        """What has replaced the drawer's entries, or else the later change that is most likely to be about it.

        `vectors` are those of the text's passages. `least` is how near a change must be, in meaning and in words.
        """
        index = self._index
        entries = (entry for entry in index.of_drawer.get(drawer.id, ()) if entry.text in text)
        successors = (each for entry in entries for each in index.successors(entry, self._now, self._withheld))
        if found := list(filter(self._may_give, successors)):
            return list(dict.fromkeys([found[0], max(found, key=lambda each: each.number)]))
        if not (len(vectors) and len(later := index.changes_after(drawer))):
            return []
        cosines, links, least = index.cosines(vectors, later).max(axis=1), {}, least * ramp(len(later), *_FEW_CHANGES)
        rivals = np.argsort(-cosines, kind="stable")[:_RIVALS]
        rivals = rivals[cosines[rivals] + _PER_SHARED_WORD * _MOST_SHARED_WORDS + _FOR_BEING_SOON_AFTER >= least]
        topic = topic_of(text) if len(rivals) else set()
        for number, cosine in zip(later[rivals].tolist(), cosines[rivals].tolist(), strict=True):
            change = index.statements[number]
            record, shared = change.record, sum(map(index.is_rare, change.topic & topic))
            is_soon = record.conversation == drawer.conversation and (record.ordinal or 0) <= _soon_after(drawer)
            bonus = _PER_SHARED_WORD * min(shared, _MOST_SHARED_WORDS) + _FOR_BEING_SOON_AFTER * is_soon
            if (link := cosine + bonus) >= least and self._may_give(change):
                links[change] = link
        return [max(links, key=links.__getitem__)] if links else []

    def _entries(self, sayings: Iterable[Statement]) -> list[Statement]:
        return last_said(filter(self._may_give, sayings))

    def _given(self, entries: Iterable[Statement], wing: str | None) -> Iterator[Sequence[Item]]:
        index, given = self._index, list[int]()
        current = (entry for entry in entries if not index.is_outdated(entry, self._now, self._withheld))
        for entry in islice(current, _MOST_TRIED):
            vector = index.vectors[entry.number]
            is_said = (index.vectors[given] @ vector > _SAME_ENTRY).nonzero()[0].tolist()
            if not any(entry.topic <= index.statements[given[place]].topic for place in is_said):
                given.append(entry.number)
                drawer, is_restored = entry.record.drawer(MEMORIES), index.choices.get(entry.id)
                changes = [] if is_restored else self.changes_to(drawer, entry.text, vector[None], _CHANGES_AN_ENTRY)
                section: Section = "decision" if self._project and entry.label in _OF_A_PROJECT else "profile"
                section = "instruction" if _is_a_rule(entry) and _applies_in(wing, entry) else section
                yield [_item(each, section) for each in (entry, *map(self._as_an_entry, changes))]

    def _as_an_entry(self, change: Statement) -> Statement:
        """The entry that tells of the change, if one does, so that it is not said twice."""
        entries = self._index.of_drawer.get(change.record.id, ())
        return next((each for each in entries if each.text in change.text and tells_of_a_change(each.text)), change)

    def _may_give(self, statement: Statement) -> bool:
        record = statement.record
        if record.id in self._withheld or record.expired(self._now) or self._wing not in (None, record.wing):
            return False
        if self._project not in (None, record.wing) and (record.wing, statement.label) != (GENERAL, "instruction"):
            return False
        return not self._index.is_removed(statement) and not self._is_held(record.content.decode(errors="replace"))


def _for_a_project(entries: Sequence[Statement], others: Iterable[Statement]) -> Iterable[Statement]:
    """Two rules for each decision. One may be overturned in words that are not recognised, so the latest is first."""
    rules = [each for each in entries if _is_a_rule(each)]
    rules.sort(key=lambda each: (not _is_vital(each), -min(each.score, 1), -each.number))
    decided = [each for each in entries if each.label == "project" and not _is_a_rule(each)]
    decided.sort(key=lambda each: -each.number)
    in_turn = filter(None, chain(*zip_longest(rules[::2], rules[1::2], decided)))
    return dict.fromkeys([*in_turn, *sorted(others, key=lambda each: -each.score)])


def _item(statement: Statement, section: Section) -> Item:
    return Item(
        section, " ".join(statement.text.split()), statement.record.drawer(MEMORIES), vital=_is_vital(statement)
    )


def _applies_in(wing: str | None, entry: Statement) -> bool:
    return entry.label != "project" or entry.record.wing == (wing or GENERAL)


def _is_allergy(entry: Statement) -> bool:
    return entry.label == "constraint" and is_allergy(entry.text)


def _is_a_rule(entry: Statement) -> bool:
    """A doubtful one is only quoted."""
    return entry.label in ("instruction", "project") and entry.score >= _CLEARLY_LASTING


def _is_vital(entry: Statement) -> bool:
    binds = entry.label in ("constraint", "instruction") and entry.score >= _CLEARLY_LASTING
    return binds or entry.score == SURE or _is_allergy(entry)


def _soon_after(drawer: Drawer) -> int:
    return (drawer.position or 0) + _SOON_AFTER
