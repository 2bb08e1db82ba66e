"""The prechecks: faults that one pass shows, so that every strategy starts with them."""

from collections.abc import Callable, Iterator
from itertools import islice

from graphpalace.engine import Engine
from graphpalace.facts import fact_index
from graphpalace.facts.history import clashes
from graphpalace.store.rows import Record
from graphpalace.swarm import wording
from graphpalace.swarm.proposals import Finding
from graphpalace.swarm.snapshot import Snapshot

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


def same_names(snapshot: Snapshot, spend: Callable[[int], None]) -> Iterator[tuple[Finding, int]]:
    """Rooms of one wing whose names differ only in case or separators. Each comes with its batch."""
    first_of: dict[tuple[str, str], tuple[str, str]] = {}
    for number, (address, _, room) in enumerate(snapshot.batches):
        if number == room.start:
            spend(1)
            if (first := first_of.setdefault((address[0], wording.name_key(address[1])), address)) != address:
                yield Finding("merge", first, address, 1.0, numbers={"name_similarity": 1.0}), number


def copies(snapshot: Snapshot, spend: Callable[[int], None]) -> Iterator[tuple[Finding, int]]:
    """Drawers with the same words, wherever they are. Each is paired with one earlier copy."""
    alike: dict[int, list[Record]] = {}
    for number, batch in enumerate(snapshot.batches):
        spend(len(batch.rows))
        for record in map(snapshot.records.__getitem__, batch.rows.tolist()):
            twins = alike.setdefault(wording.word_hash(record.content), [])
            for twin in reversed(twins[-_MOST_TWINS_TRIED:]):
                spend(1)
                if shared := wording.overlap(twin, record):
                    yield Finding("duplicate", twin.id, record.id, shared, numbers={"shared_words": shared}), number
                    break
            twins.append(record)
