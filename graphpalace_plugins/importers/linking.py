"""Store the facts, tunnels and diary entries that a palace lacks."""

import sys
from collections import defaultdict
from datetime import UTC, datetime
from functools import cached_property
from typing import get_args

from graphpalace import Fact
from graphpalace_plugins import _GENERAL
from graphpalace_plugins.hooks.adapting import name_key, predicate_key
from graphpalace_plugins.importers.cleaning import (
    LONGEST_NAME,
    UnfitError,
    checked_fraction,
    checked_id,
    checked_time,
    storable,
)
from graphpalace_plugins.importers.contract import DiaryRecord, FactRecord, StatementType, TunnelRecord
from graphpalace_plugins.importers.job import Job
from graphpalace_plugins.importers.storing import DrawerWriter

_ALWAYS, _FOREVER = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)

_Triple = tuple[str, ...]
_RoomKey = tuple[str, str]


class LinkWriter:
    """Stores facts, tunnels and diary entries. It reads the stored ones before writing, so a dry run counts alike."""

    def __init__(self, job: Job, drawers: DrawerWriter) -> None:
        self._job, self._drawers = job, drawers

    def add_fact(self, fact: FactRecord) -> None:
        job = self._job
        with job.cleaning(f"{fact.subject} {fact.predicate}") as found:
            subject, predicate = job.clean.text(fact.subject), job.clean.text(fact.predicate)
            object = job.clean.labelled(predicate, job.clean.text(fact.object))
            if any(storable(part) != part for part in (subject, predicate, object)):
                raise UnfitError(f"fact with a part that is over {LONGEST_NAME} characters or is not text")
            start, end = checked_time(fact.valid_from), checked_time(fact.valid_to)
            if start and end and start >= end:
                raise UnfitError("fact that ends before it starts")
            checked_fraction(fact.confidence, "confidence")
            if fact.statement_type not in get_args(StatementType):
                raise UnfitError("fact of an unknown statement type")
            source, triple = checked_id(fact.source), _triple(subject, predicate, object)
            is_guess = fact.statement_type == "hypothesis"  # a stored guess does not stand for a fact
            olds = (old for old in self._facts.get(triple, ()) if is_guess or old.statement_type != "hypothesis")
            if any(_overlaps(old, start, end) for old in olds) or job.seen.add(triple, start, is_guess):
                job.count_known("facts")
                return
            if not job.report.dry_run:
                self._drawers.flush()
                source = source if source and job.palace.get(source) else None
                job.palace.facts.add(
                    subject,
                    predicate,
                    object,
                    valid_from=start,
                    valid_to=end,
                    confidence=float(fact.confidence),
                    source=source,
                    statement_type=fact.statement_type,
                )
            job.count_added("facts", found)

    def add_tunnel(self, tunnel: TunnelRecord) -> None:
        job = self._job
        self._drawers.flush()
        source = job.wing_for(tunnel.source_wing), job.clean.name(tunnel.source_room) or _GENERAL
        target = job.wing_for(tunnel.target_wing), job.clean.name(tunnel.target_room) or _GENERAL
        with job.cleaning(f"{'/'.join(source)} to {'/'.join(target)}"):
            if source == target:
                raise UnfitError("tunnel from a room to itself")
            if not (self._exists(*source) and self._exists(*target)):
                raise UnfitError("tunnel to a room that has no drawers")
            if (ends := frozenset([source, target])) in self._tunnels:
                job.count_known("tunnels")
                return
            self._tunnels.add(ends)
            if not job.report.dry_run:
                job.palace.tunnels.add(*source, *target, label=job.clean.name(tunnel.label) or "")
            job.count_added("tunnels")

    def add_diary_entry(self, entry: DiaryRecord) -> None:
        job = self._job
        agent = job.clean.name(entry.agent) or "agent"
        with job.cleaning(agent) as found:
            content, at = job.clean.text(entry.content), checked_time(entry.at)
            if not job.seen.add("diary", agent):
                for old in job.palace.diary.read(agent, sys.maxsize):
                    job.seen.add("entry", agent, old.content, old.at)
                    job.seen.add("entry", agent, old.content, None)
            if job.seen.add("entry", agent, content, at):
                job.count_known("diary entries")
                return
            if not job.report.dry_run:
                job.palace.diary.write(agent, content, at=at)
            job.count_added("diary entries", found)

    def _exists(self, wing: str, room: str) -> bool:
        return (wing, room) in self._drawers.new_rooms or bool(self._job.palace.count(wing=wing, room=room))

    @cached_property
    def _facts(self) -> dict[_Triple, list[Fact]]:
        facts = defaultdict(list)
        for fact in self._job.palace.facts.timeline(retracted=True):
            facts[_triple(fact.subject, fact.predicate, fact.object)].append(fact)
        return facts

    @cached_property
    def _tunnels(self) -> set[frozenset[_RoomKey]]:
        tunnels = self._job.palace.tunnels
        own = [link for link in tunnels.list() + tunnels.halls() if link.reason == "user"]
        return {frozenset([(link.source_wing, link.source_room), (link.target_wing, link.target_room)]) for link in own}


def _triple(subject: str, predicate: str, object: str) -> _Triple:
    return name_key(subject), predicate_key(predicate), name_key(object)


def _overlaps(old: Fact, start: datetime | None, end: datetime | None) -> bool:
    """Whether a stored fact covers this time. The same start counts too, since the user may have ended it since."""
    overlaps = (old.valid_from or _ALWAYS) < (end or _FOREVER) and (start or _ALWAYS) < (old.valid_to or _FOREVER)
    return overlaps or old.valid_from == start
