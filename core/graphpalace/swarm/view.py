"""A tenant's stored proposals, held against the palace as it is now."""

from collections.abc import Iterable
from functools import cached_property

from graphpalace.engine import Engine
from graphpalace.facts import fact_index
from graphpalace.facts.history import Span, sure_start
from graphpalace.model import MEMORIES
from graphpalace.selection import select
from graphpalace.store import links
from graphpalace.store import proposals as table
from graphpalace.store.proposals import OF_ROOMS, End, Stored, id_of
from graphpalace.store.reader import Reader
from graphpalace.store.redirects import Redirects
from graphpalace.store.rows import Record


def facts_by_id(engine: Engine, tenant: str) -> dict[str, Span]:
    """It locks the index, so it must be called outside any transaction."""
    with fact_index.current(engine, tenant) as (_, index):
        return {span.fact.id: span for span in index.spans()}


class ProposalView:
    """It lasts for one transaction. A row names rooms as they were called then, so they are followed to the present."""

    def __init__(self, reader: Reader, facts: dict[str, Span], now: int) -> None:
        self._reader, self.facts, self.now = reader, facts, now
        self.resolve = Redirects(reader).resolve
        self.rows = table.every(reader)
        self.drawers: dict[str, Record] = {}
        self.fetch(id for row in self.rows for id in row.checksums)

    def fetch(self, ids: Iterable[str]) -> None:
        """Add to `drawers` those that exist."""
        records = self._reader.records(MEMORIES, "id", list(set(ids) - self.drawers.keys()))
        self.drawers |= {record.id: record for record in records if not record.expired(self.now)}

    @cached_property
    def rooms(self) -> dict[End, int]:
        """The number of drawers in each."""
        return self._reader.rooms(MEMORIES, select(self.now))

    @cached_property
    def overridden(self) -> set[str]:
        """The keys of the tunnels that the user has made or removed."""
        return {self.key("tunnel", override.ends) for override in links.overrides(self._reader)}

    def ends(self, row: Stored) -> tuple[End, End]:
        return self.resolve(row.ends[0]), self.resolve(row.ends[1])

    def key(self, kind: str, ends: Iterable[End]) -> str:
        """The id that a proposal on these ends would get today."""
        return id_of(kind, map(self.resolve, ends))

    def standing(self) -> dict[str, Stored]:
        """By key, the row that speaks for each pair: a decision, or else the first whose evidence holds."""
        decided = [row for row in self.rows if row.status != "pending"]
        pending = [row for row in self.rows if row.status == "pending" and self.holds(row)]
        return {self.key(row.kind, row.ends): row for row in [*reversed(pending), *decided]}

    def listed(self) -> list[Stored]:
        pending = [row for row in self.standing().values() if row.status == "pending"]
        return pending + [row for row in self.rows if row.status != "pending" and self.has_ends(row)]

    def has_ends(self, row: Stored) -> bool:
        if row.kind in OF_ROOMS:
            return all(end in self.rooms for end in self.ends(row))
        return all(id in (self.drawers if row.kind == "duplicate" else self.facts) for _, id in row.ends)

    def holds(self, row: Stored) -> bool:
        """Whether its evidence is as it was found, and there is still something to do."""
        first, second = ends = self.ends(row)
        evidence = [self.drawers[id] for id in row.checksums if id in self.drawers]
        if first == second or not self.has_ends(row) or {each.id: each.checksum for each in evidence} != row.checksums:
            return False
        if row.kind == "duplicate":
            return not any(record.superseded_by for record in evidence)
        if row.kind == "conflict":
            return _overlap(self.facts[first[1]], self.facts[second[1]], self.now)
        in_place = all(record.address in ends for record in evidence)
        return in_place and self.key(row.kind, ends) not in self.overridden


def _overlap(first: Span, second: Span, now: int) -> bool:
    moment = int(max(sure_start(first, now), sure_start(second, now)))
    return first.holds(moment) and second.holds(moment) and first.object != second.object
