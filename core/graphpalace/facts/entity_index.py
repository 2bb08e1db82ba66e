"""A tenant's entities: the names that its drawers mention, joined by its aliases. It is a cache beside the scope."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from weakref import WeakKeyDictionary

from graphpalace.arrays import Mask
from graphpalace.engine import Engine
from graphpalace.facts.mentions import Mentions
from graphpalace.index.table import Scope
from graphpalace.model import MEMORIES
from graphpalace.selection import select
from graphpalace.store import links
from graphpalace.store.links import Alias
from graphpalace.store.rows import Record
from graphpalace.text.proper_names import key_of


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

    def __call__(self, name: str) -> str:
        key = key_of(name)
        while key in self._target:
            key = self._target[key]
        return key


class EntityIndex:
    """The entities at one moment. Use it only while its scope is held."""

    def __init__(self, records: list[Record], live: Mask, mentions: Mentions, aliases: Aliases) -> None:
        self.records, self.live, self.mentions, self.aliases = records, live, mentions, aliases
        self.revision = mentions.revision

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

    @cached_property
    def references(self) -> dict[str, tuple[str, ...]]:
        keys_in: dict[int, list[str]] = {}
        for key, rows in self.rows_of_all.items():
            for row in rows:
                keys_in.setdefault(row, []).append(key)
        return {self.records[row].id: tuple(keys_in[row]) for row in sorted(keys_in)}


_aliases: WeakKeyDictionary[Scope, tuple[int, Aliases]] = WeakKeyDictionary()
_directories: WeakKeyDictionary[Scope, tuple[int, EntityIndex]] = WeakKeyDictionary()


def aliases_of(engine: Engine, scope: Scope) -> Aliases:
    seq, aliases = _aliases.get(scope) or (0, Aliases([]))
    if seq != scope.version.seq:
        with engine.store.read(scope.tenant) as reader:
            rows = links.aliases(reader)
        aliases = aliases if rows == aliases.rows else Aliases(rows)
    _aliases[scope] = scope.version.seq, aliases
    return aliases


@contextmanager
def current(engine: Engine, tenant: str) -> Iterator[tuple[Scope, EntityIndex]]:
    """The directory is the same object for as long as no drawer, mention or alias has changed."""
    with engine.scopes.current(tenant, MEMORIES) as scope:
        seq, entity_index = _directories.pop(scope, (0, None))  # an update that is cut short must not be used
        mentions = entity_index.mentions if entity_index else Mentions()
        if seq != scope.version.seq:
            with engine.store.read(tenant) as reader:
                mentions.read_stored(reader)
        aliases, live = aliases_of(engine, scope), scope.allowed(select(engine.now()))
        mentions.follow(scope, live, aliases.spelling)
        if entity_index is None or entity_index.revision != mentions.revision or entity_index.aliases is not aliases:
            entity_index = EntityIndex(scope.records, live, mentions, aliases)
        entity_index.live = live
        _directories[scope] = scope.version.seq, entity_index
        yield scope, entity_index
