"""A tenant's entities: the names that its drawers mention, joined by its aliases."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from graphpalace.arrays import Mask
from graphpalace.engine import Engine
from graphpalace.facts.mentions import Mentions
from graphpalace.index.interface import Index
from graphpalace.index.memory import MemoryIndex
from graphpalace.index.records import Records
from graphpalace.model import MEMORIES
from graphpalace.selection import Selection
from graphpalace.store import links
from graphpalace.store.links import Alias
from graphpalace.text.proper_names import key_of

_BYTES_PER_ALIAS = 700


class Aliases:
    """Call it with any name to get its entity's key."""

    def __init__(self, rows: Sequence[Alias]) -> None:
        self.rows = rows
        self._target = {key_of(row.alias): key_of(row.entity) for row in rows}
        self.spelling = {key_of(name): name for row in rows for name in (row.alias, row.entity)}
        self.of: dict[str, list[str]] = {}
        """The keys of each entity's aliases."""
        for key in self._target:
            self.of.setdefault(self(key), []).append(key)

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_ALIAS * len(self.rows)

    def __call__(self, name: str) -> str:
        key = key_of(name)
        while key in self._target:
            key = self._target[key]
        return key


class EntityIndex:
    """The entities at one moment. Use it only while its index is held."""

    def __init__(self, records: Records, live: Mask, mentions: Mentions, aliases: Aliases) -> None:
        self.records, self.live, self.mentions, self.aliases = records, live, mentions, aliases
        self.revision = object()
        """It stands for these entities in a cache's key."""

    @property
    def nbytes(self) -> int:
        return self.mentions.nbytes + self.live.nbytes

    def rows(self, key: str) -> set[int]:
        keys = (key, *self.aliases.of.get(key, ()))
        return set().union(*(self.mentions.rows(each, vouched=len(keys) > 1) for each in keys))

    def name(self, key: str) -> str | None:
        return self.aliases.spelling.get(key) or self.mentions.spelling(key)

    @cached_property
    def rows_of_all(self) -> dict[str, set[int]]:
        keys = sorted({*map(self.aliases, self.mentions.keys()), *self.aliases.of})
        return {key: self.rows(key) for key in keys}

    @cached_property
    def names(self) -> dict[str, str]:
        return {key: self.name(key) or key for key in self.rows_of_all}

    def carry_over(self, last: "EntityIndex") -> None:
        """Take what the one before had worked out with the same aliases, but for the entities that have changed."""
        if "names" not in vars(last):
            return
        rows, names = last.rows_of_all.copy(), last.names.copy()
        for key in set(map(self.aliases, self.mentions.touched)):
            if key in self.aliases.of or key in self.mentions.keys():  # noqa: SIM118
                rows[key], names[key] = self.rows(key), self.name(key) or key
            elif key in rows:
                del rows[key], names[key]
        self.rows_of_all, self.names = {key: rows[key] for key in sorted(rows)}, names


def aliases_of(index: Index) -> Aliases:
    """The same object for as long as no alias has changed."""
    return index.derived.get(index.version, _read_aliases, index, index.derived.last(_read_aliases))


def _read_aliases(index: Index, last: Aliases | None) -> Aliases:
    with index.read() as reader:
        rows = links.aliases(reader)
    return last if last and last.rows == rows else Aliases(rows)


def entities_of(index: MemoryIndex, now: int) -> EntityIndex:
    live = index.table.allowed(Selection(now))
    key = index.version, np.count_nonzero(live)  # within one version, drawers change only by expiring
    return index.derived.get(key, _caught_up, index, live, index.derived.last(_caught_up))


def _caught_up(index: MemoryIndex, live: Mask, last: EntityIndex | None) -> EntityIndex:
    mentions, aliases = last.mentions if last else Mentions(), aliases_of(index)
    with index.read() as reader:
        mentions.read_stored(reader)
    changed = mentions.follow(index.table, live, aliases.spelling)
    if last is None or changed or last.aliases is not aliases:
        entities = EntityIndex(index.table.records, live, mentions, aliases)
        if last and last.aliases is aliases:
            entities.carry_over(last)
        return entities
    last.live = live
    return last


@contextmanager
def current(engine: Engine, tenant: str) -> Iterator[EntityIndex]:
    """The tenant's entities, locked."""
    with engine.indexes.load_all(tenant, MEMORIES) as index:
        yield entities_of(index, engine.now())
