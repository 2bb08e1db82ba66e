"""What a chat opens with: who the user is, what is pinned, the current facts, and what was said lately."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import tzinfo
from itertools import islice

from graphpalace.checks import decode
from graphpalace.context.builder import Builder
from graphpalace.context.excerpts import CUT, opening_words
from graphpalace.context.items import Item, fact_item
from graphpalace.context.profile import ProfileView
from graphpalace.engine import Engine
from graphpalace.facts.fact_index import facts_of, in_wing
from graphpalace.model import DEFAULT_IMPORTANCE, MEMORIES, Drawer
from graphpalace.prompt import already_in
from graphpalace.selection import Priority, select
from graphpalace.store.rows import Record
from graphpalace.text.english import FIRST_PERSON
from graphpalace.text.markup import readable
from graphpalace.text.smalltalk import PLEASANTRIES
from graphpalace.text.terms import words
from graphpalace.times import DAY

Held = Callable[[str], bool]

_STORY_LENGTH = 15
_LINE_CHARACTERS = 240
_MOST_ROOMS = 8
_MOST_FACTS = 12
_MOST_MISSES = 4
_SHARE_FOR_FACTS = 1 / 3
_SAME_STORY = 0.8
_FEWEST_WORDS_ALONE = 3
"""With fewer, and no "I", a message such as "a bit shorter" means nothing outside its chat."""
_PRIORITY = Priority(pinned=2, note=0.1, outdated=-0.25, recency=0.25, half_life=14 * DAY, limit=2000)
_SENTENCE = re.compile(r"([^.!?。！？\n]+)([.!?。！？]*)")


class Opening(str):
    """A wake-up's text. It keeps its parts, so that one which comes back through the hooks need not be parsed."""

    items: Sequence[Item] = ()
    profile: ProfileView | None = None

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)  # a copy is only text


def opening_items(
    engine: Engine,
    tenant: str,
    identity: Drawer | None,
    wing: str | None,
    prompt: Sequence[str],
    zone: tzinfo,
    withheld: frozenset[str],
    in_the_profile: Collection[str],
) -> list[Item]:
    """All but the profile, in order of priority."""
    selection, held = select(engine.now(), wing), already_in(prompt)
    with engine.indexes.get(tenant, MEMORIES) as index:
        known = facts_of(index, selection.clock)
        outdated = known.outdated_sources(selection.clock)
        given = (record for record in index.by_priority(selection, _PRIORITY, outdated) if record.id not in withheld)
        records = _besides_the_profile(given, in_the_profile) if in_the_profile else given
        story = [_item(record, outdated) for record in _story(records, held)]
        rooms = index.fullest_rooms(selection, _MOST_ROOMS)
        facts = (span.fact for span in known.foremost(selection.clock) if in_wing(index, span, wing))
        facts = (fact for fact in facts if withheld.isdisjoint(fact.sources))
        stated = [fact_item(fact, zone) for fact in islice((f for f in facts if not held(str(f))), _MOST_FACTS)]
    listed = ", ".join(f"{its_wing}/{room} ({count})" for its_wing, room, count in rooms)
    return [
        *([Item("identity", identity.content, identity)] if identity else []),
        *(item for item in story if item.section == "pinned"),
        *stated,
        *(item for item in story if item.section == "recent"),
        *([Item("rooms", listed)] if len(rooms) > 1 else []),
    ]


def pinned_items(
    engine: Engine, tenant: str, wings: set[str | None], prompt: Sequence[str], withheld: frozenset[str], since: int = 0
) -> list[Item]:
    """Those of some wings that were stored or changed since a time. The wing None is any."""
    if not wings:
        return []
    now = engine.now()
    with engine.indexes.get(tenant, MEMORIES) as index, index.read() as reader:
        records = [record for record in reader.pinned(MEMORIES, since) if wings & {None, record.wing}]
        outdated = facts_of(index, now).outdated_sources(now) if records else set()
    given = (record for record in records if not (record.id in withheld or record.expired(now)))
    return [_item(record, outdated) for record in _story(given, already_in(prompt))]


def add_opening(builder: Builder, items: Iterable[Item], within: int) -> list[Item]:
    """Add the items that fit, and return them. Facts keep to a share, so that the story has its room."""
    added, facts_until = [], None
    for item in items:
        if item.section == "fact":
            facts_until = facts_until or builder.spent + builder.frame + int(_SHARE_FOR_FACTS * within)
            fits = builder.add(item, within=min(facts_until, within))
        elif item.section in ("identity", "pinned"):
            fits = builder.add_start(item, within=within)
        else:
            fits = builder.add(item, within=within)
        added += [item] if fits else []
    return added


def add_entries(builder: Builder, entries: Iterable[Sequence[Item]], tokens: int, within: int) -> None:
    """Add about so many tokens of the profile. What is vital may take more, up to `within` in all."""
    until, misses = min(builder.spent + builder.frame + tokens, within), 0
    for items in entries:
        misses += not builder.add(*items, within=within if items[0].vital else until)
        if misses > _MOST_MISSES and not items[0].vital:
            return


def _besides_the_profile(records: Iterable[Record], sources: Collection[str]) -> Iterator[Record]:
    """What lasts is in the profile, so of the other messages only those of the latest chat are of use."""
    latest = None
    for record in records:
        if record.pinned or record.importance > DEFAULT_IMPORTANCE:
            yield record
            continue
        latest = latest or record.conversation
        if record.conversation in (None, latest) and record.id not in sources:
            yield record


def _item(record: Record, outdated: set[str]) -> Item:
    drawer = record.drawer(MEMORIES)
    text = readable(drawer.content).strip()
    if not record.pinned and len(text) > _LINE_CHARACTERS:
        text = opening_words(text, _LINE_CHARACTERS) + CUT
    remark = "outdated, at least in part" if record.id in outdated else ""  # the rest of it may still be true
    return Item("pinned" if record.pinned else "recent", text, drawer, remark=remark)


def _story(records: Iterable[Record], held: Held) -> Iterator[Record]:
    """Every pinned memory, then the most important and recent ones, without small talk or repeats."""
    told: set[frozenset[str]] = set()
    unpinned = 0
    for record in records:
        text = readable(record.content[:2000].decode(errors="ignore"))
        said = frozenset(words(text))
        chosen = record.pinned or record.importance > DEFAULT_IMPORTANCE
        if not chosen and _is_small_talk(text, record):
            continue
        said = said - PLEASANTRIES or said
        repeat = said in told if record.pinned else any(_alike(said, other) for other in told)
        if (repeat and said) or held(decode(record.content)):
            continue
        told.add(said)
        yield record
        unpinned += not record.pinned
        if unpinned == _STORY_LENGTH:
            return


def _alike(said: frozenset[str], other: frozenset[str]) -> bool:
    return len(said & other) >= _SAME_STORY * len(said | other)


def _is_small_talk(text: str, record: Record) -> bool:
    """Pleasantries say nothing about anyone, and nor does a message that only asks."""
    if record.kind == "note":
        return PLEASANTRIES.issuperset(words(text))
    stated = " ".join(_stated(*sentence) for sentence in _SENTENCE.findall(text))
    said = [word for word in words(stated) if word not in PLEASANTRIES and not word.isdigit()]
    return len(said) < (1 if FIRST_PERSON.search(stated) else _FEWEST_WORDS_ALONE)


def _stated(sentence: str, end: str) -> str:
    """A question tells only what it leads in with, as in "I am vegan, so what can I eat?"."""
    if not {"?", "？"} & set(end):
        return sentence
    return " ".join(filter(FIRST_PERSON.search, re.split(r"[,;:]| - ", sentence)[:-1]))
