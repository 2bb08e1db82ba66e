"""The opening checks: faults that one pass shows, so that every strategy starts with them."""

from collections.abc import Callable, Iterator
from itertools import islice

from graphpalace.engine import Engine
from graphpalace.facts import fact_index
from graphpalace.facts.history import clashes
from graphpalace.store.rows import Record
from graphpalace.swarm import wording
from graphpalace.swarm.proposals import Finding
from graphpalace.swarm.snapshot import Survey

_MOST_CLASHES_OF_A_TOPIC = 20
_MOST_TWINS_TRIED = 4


def conflicts(engine: Engine, tenant: str, spend: Callable[[int], None]) -> Iterator[Finding]:
    """Two values of an exclusive predicate that hold at once."""
    with fact_index.current(engine, tenant) as (_, index):
        histories = [history for _, history in sorted(index.histories.items()) if len(history) > 1]
    for history in histories:
        spend(len(history))
        for first, second in islice(clashes(history, engine.now()), _MOST_CLASHES_OF_A_TOPIC):
            sureness = min(first.fact.confidence, second.fact.confidence)
            yield Finding("conflict", first.fact.id, second.fact.id, sureness, numbers={"confidence": sureness})


def namesakes(survey: Survey, spend: Callable[[int], None]) -> Iterator[tuple[Finding, int]]:
    """Rooms of one wing whose names differ only in case or separators. Each comes with its shelf."""
    first_of: dict[tuple[str, str], tuple[str, str]] = {}
    for number, (place, _, room) in enumerate(survey.shelves):
        if number == room.start:
            spend(1)
            if (first := first_of.setdefault((place[0], wording.name_key(place[1])), place)) != place:
                yield Finding("merge", first, place, 1.0, numbers={"name_similarity": 1.0}), number


def copies(survey: Survey, spend: Callable[[int], None]) -> Iterator[tuple[Finding, int]]:
    """Drawers with the same words, wherever they are. Each is paired with one earlier copy."""
    alike: dict[int, list[Record]] = {}
    for number, shelf in enumerate(survey.shelves):
        spend(len(shelf.rows))
        for record in map(survey.records.__getitem__, shelf.rows.tolist()):
            twins = alike.setdefault(wording.outline(record.content), [])
            for twin in reversed(twins[-_MOST_TWINS_TRIED:]):
                spend(1)
                if shared := wording.overlap(twin, record):
                    yield Finding("duplicate", twin.id, record.id, shared, numbers={"shared_words": shared}), number
                    break
            twins.append(record)
