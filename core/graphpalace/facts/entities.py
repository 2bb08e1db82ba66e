"""`palace.entities`: the people, places and things that the memories mention."""

import builtins
from collections.abc import Iterable
from dataclasses import dataclass

from graphpalace import checks
from graphpalace.engine import Namespace
from graphpalace.errors import InputError, shown
from graphpalace.facts import fact_index
from graphpalace.facts.entity_index import Aliases, EntityIndex, current
from graphpalace.facts.mentions import holds, is_quoted
from graphpalace.model import MEMORIES
from graphpalace.store import links
from graphpalace.store.links import Alias, Mention
from graphpalace.text.proper_names import key_of
from graphpalace.writing.edits import no_such_drawer


@dataclass(frozen=True, slots=True, kw_only=True)
class Entity:
    """A person, place or thing, under the spelling that is most used for it."""

    id: str
    """Its node in the graph."""
    name: str
    aliases: tuple[str, ...]
    drawer_ids: tuple[str, ...]
    """The drawers that mention it, newest first."""


class Entities(Namespace):
    """Names are compared without regard to case, and an alias stands for its entity everywhere."""

    def list(self, *, containing: str | None = None, limit: int | None = None) -> builtins.list[Entity]:
        """Return the entities, most mentioned first. `containing` is a part of a name or of an alias."""
        part = key_of(checks.optional_name(containing, "containing") or "")
        limit = None if limit is None else checks.whole_number(limit, "limit", least=0)
        with current(self._engine, self._tenant) as entity_index:
            rows, aliases = entity_index.rows_of_all, entity_index.aliases.of
            keys = [key for key in rows if any(part in each for each in (key, *aliases.get(key, ())))]
            keys.sort(key=lambda key: -len(rows[key]))
            return _entities(entity_index, keys[:limit])

    def get(self, name: str) -> Entity | None:
        """Return the entity with this name or alias, even if only a fact names it, or None."""
        checks.name(name, "The name")
        with current(self._engine, self._tenant) as entity_index:
            key = entity_index.aliases(name)
            if mentioned := _entities(entity_index, [key]):
                return mentioned[0]
        with fact_index.current(self._engine, self._tenant) as (_, facts):
            spans = [span for span in facts.touching(key) if not span.fact.retracted_at]
        if not spans:
            return None
        first = min(spans, key=lambda span: span.claims[0].first_seq)
        written = first.fact.subject if first.subject == key else first.fact.object
        return Entity(id=f"entity:{key}", name=written, aliases=(), drawer_ids=())

    def find(self, text: str) -> builtins.list[Entity]:
        """Return the known entities that a text mentions. The text is not stored."""
        checks.text(text, "The text", blank_ok=True)
        with current(self._engine, self._tenant) as entity_index:
            return _entities(entity_index, sorted(set(map(entity_index.aliases, entity_index.mentions.keys_in(text)))))

    def link(self, drawer_id: str, names: Iterable[str]) -> None:
        """Record that a memory mentions these entities, which need not be known yet.

        Raises `NotFoundError` if `drawer_id` names no memory.
        """
        checks.name(drawer_id, "The drawer's id")
        by_key = {key_of(name): name for name in map(_tidy, checks.many(names, "names"))}
        with self._engine.write(self._tenant) as writer:
            records = writer.records(MEMORIES, "id", [drawer_id])
            if not records or records[0].expired(self._engine.now()):
                raise no_such_drawer(drawer_id, MEMORIES)
            content = records[0].content
            stored = {key_of(old.name) for old in links.mentions_in(writer, drawer_id) if holds(old, content)}
            new = [name for key, name in by_key.items() if key not in stored]
            links.put(writer, [Mention(drawer_id, name, is_quoted(name, content)) for name in new])

    def alias(self, alias: str, entity: str) -> None:
        """Make `alias` another name of `entity`, in place of what it stood for. What mentions one mentions both.

        Raises `InputError` if `entity` already stands for `alias`.
        """
        alias, entity = _tidy(alias), _tidy(entity)
        with self._engine.write(self._tenant) as writer:
            rows = links.aliases(writer)
            replaced = [row for row in rows if key_of(row.alias) == key_of(alias)]
            if Aliases([row for row in rows if row not in replaced])(entity) == key_of(alias):
                raise InputError(
                    f"{shown(entity)} already stands for {shown(alias)}. Pass another name, or remove that alias first."
                )
            links.remove(writer, replaced)
            links.put(writer, [Alias(alias, entity)])

    def remove_alias(self, alias: str) -> bool:
        """Part an alias from its entity, and return whether it was one."""
        key = key_of(_tidy(alias))
        with self._engine.write(self._tenant) as writer:
            rows = [row for row in links.aliases(writer) if key_of(row.alias) == key]
            links.remove(writer, rows)
        return bool(rows)


def _tidy(name: object) -> str:
    return " ".join(checks.name(name, "An entity's name").split())


def _entities(entity_index: EntityIndex, keys: Iterable[str]) -> list[Entity]:
    found = []
    for key in keys:
        if name := entity_index.name(key):
            records = [entity_index.records[row] for row in entity_index.rows(key)]
            records.sort(key=lambda record: (record.happened_at, record.first_seq), reverse=True)
            aliases = tuple(entity_index.aliases.spelling[alias] for alias in entity_index.aliases.of.get(key, ()))
            ids = tuple(record.id for record in records)
            found.append(Entity(id=f"entity:{key}", name=name, aliases=aliases, drawer_ids=ids))
    return found
