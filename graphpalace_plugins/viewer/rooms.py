"""A room's newest drawers, and the facts that bear on it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain

from graphpalace import Drawer, Palace
from graphpalace_plugins.viewer.cards import Cards
from graphpalace_plugins.viewer.fields import Fields, Json
from graphpalace_plugins.viewer.memories import marks, newest

DRAWERS_IN_A_FILE = 20
_MOST_FACTS = 20


def of_room(palace: Palace, fields: Fields) -> Json:
    only: Json = {"wing": fields["wing"], "room": fields["room"]}
    drawers, offset = newest(palace, fields, only)
    shown, finder = Cards(palace), _FactFinder(palace)
    return {
        "drawers": [shown.memory(drawer) | {"marks": marks(drawer)} for drawer in drawers],
        "offset": offset,
        "totalDrawers": palace.count(**only),
        **finder.facts(palace.list(**only) if finder.has_any else []),
    }


def of_every_room(palace: Palace) -> list[Json]:
    """For a file, which may be passed on, so without what is withheld."""
    held: dict[tuple[str, str], list[Drawer]] = defaultdict(list)
    for drawer in palace.list():
        held[drawer.wing, drawer.room].append(drawer)
    shown, finder = Cards(palace), _FactFinder(palace, withheld := palace.withheld.ids())
    return [
        {
            "place": room,
            "drawers": [shown.memory(drawer) for drawer in drawers[:DRAWERS_IN_A_FILE] if drawer.id not in withheld],
            "totalDrawers": len(drawers),
            **finder.facts(drawers),
        }
        for room, drawers in held.items()
    ]


class _FactFinder:
    def __init__(self, palace: Palace, without: Collection[str] = ()) -> None:
        self._stated: dict[str, list[str]] = defaultdict(list)
        self._mentioned: dict[str, list[str]] = defaultdict(list)
        self._about: dict[str, list[str]] = defaultdict(list)
        for fact in (fact for fact in palace.facts.query() if not any(id in without for id in fact.sources)):
            self._about[fact.subject].append(str(fact))
            for source in fact.sources:
                self._stated[source].append(str(fact))
        for subject in self._about:
            if entity := palace.entities.get(subject):
                for drawer_id in entity.drawer_ids:
                    self._mentioned[drawer_id].append(subject)
        self.has_any = bool(self._about)

    def facts(self, drawers: Sequence[Drawer]) -> Json:
        """The current facts that the drawers state, and then those about whatever they mention."""
        stated = (fact for drawer in drawers for fact in self._stated.get(drawer.id, ()))
        subjects = dict.fromkeys(subject for drawer in drawers for subject in self._mentioned.get(drawer.id, ()))
        facts = list(dict.fromkeys(chain(stated, *(self._about[subject] for subject in subjects))))
        return {"facts": facts[:_MOST_FACTS], "totalFacts": len(facts)}
