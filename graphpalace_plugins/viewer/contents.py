"""What the page shows of a room's drawers and facts, and of a search, as JSON values."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from graphpalace import Drawer, Palace
from graphpalace_plugins.viewer.overview import Json, RoomKey

_DRAWERS_AT_ONCE = 20
_MOST_CHARACTERS = 2000
_MOST_FACTS = 20
_MOST_HITS = 10


def of_room(palace: Palace, wing: str, room: str, offset: int, after: str) -> Json:
    """From the drawer that follows `after`, since writes shift the offsets; or if that is gone, from `offset`."""
    drawers = palace.list(wing=wing, room=room)
    start = next((number for number, drawer in enumerate(drawers, 1) if drawer.id == after), offset)
    return _contents(drawers, _FactFinder(palace), start)


def of_every_room(palace: Palace) -> list[Json]:
    held: dict[RoomKey, list[Drawer]] = defaultdict(list)
    for drawer in palace.list():
        held[drawer.wing, drawer.room].append(drawer)
    facts = _FactFinder(palace)
    return [{"place": room, **_contents(drawers, facts, 0)} for room, drawers in held.items()]


def of_search(palace: Palace, query: str) -> list[Json]:
    return [
        {"place": (hit.drawer.wing, hit.drawer.room), **_drawer(hit.drawer, hit.excerpt)}
        for hit in palace.search(query, _MOST_HITS)
    ]


class _FactFinder:
    def __init__(self, palace: Palace) -> None:
        self._stated: dict[str, list[str]] = defaultdict(list)
        self._mentioned: dict[str, list[str]] = defaultdict(list)
        self._about: dict[str, list[str]] = defaultdict(list)
        for fact in palace.facts.query():
            self._about[fact.subject].append(str(fact))
            for source in fact.sources:
                self._stated[source].append(str(fact))
        for subject in self._about:
            if entity := palace.entities.get(subject):
                for drawer_id in entity.drawer_ids:
                    self._mentioned[drawer_id].append(subject)

    def facts(self, drawers: Sequence[Drawer]) -> list[str]:
        """The current facts that the drawers state, and then those about whatever they mention."""
        stated = (fact for drawer in drawers for fact in self._stated.get(drawer.id, ()))
        subjects = dict.fromkeys(subject for drawer in drawers for subject in self._mentioned.get(drawer.id, ()))
        return list(dict.fromkeys(chain(stated, *(self._about[subject] for subject in subjects))))


def _contents(drawers: Sequence[Drawer], finder: _FactFinder, offset: int) -> Json:
    facts = finder.facts(drawers)
    return {
        "drawers": [_drawer(drawer, drawer.content) for drawer in drawers[offset : offset + _DRAWERS_AT_ONCE]],
        "offset": offset,
        "totalDrawers": len(drawers),
        "facts": facts[:_MOST_FACTS],
        "totalFacts": len(facts),
    }


def _drawer(drawer: Drawer, text: str) -> Json:
    marks = (drawer.speaker or drawer.role, drawer.pinned and "pinned", drawer.superseded_by and "outdated")
    return {
        "id": drawer.id,
        "text": text[:_MOST_CHARACTERS],
        "cut": len(text) > _MOST_CHARACTERS,
        "marks": [drawer.at.date().isoformat(), *filter(None, marks)],
    }
