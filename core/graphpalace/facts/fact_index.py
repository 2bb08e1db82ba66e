"""One tenant's facts in memory. A new claim costs only the history of its own subject and predicate."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from graphpalace.engine import Engine
from graphpalace.facts.entity_index import aliases_of
from graphpalace.facts.history import Span, derive
from graphpalace.index.interface import Index
from graphpalace.model import MEMORIES
from graphpalace.store import facts as table
from graphpalace.store.facts import Claim
from graphpalace.text.english import FIRST_PERSON, STOP_WORDS
from graphpalace.text.query import shortened
from graphpalace.text.terms import words

Topic = tuple[str, str]
"""The keys of a subject and a predicate."""

_THE_USER = frozenset({"user", "the user", "i", "me"})
_LONGEST_NAME = 4
_BYTES_PER_CLAIM, _BYTES_PER_TOPIC, _BYTES_PER_NAME = 1000, 500, 600
_TOKEN = re.compile(r"\w+(?:[-.@&]\w+)*[+#]*")


def predicate_key(predicate: str) -> str:
    return "_".join(re.split(r"[\s_-]+", predicate.strip().casefold()))


class FactIndex:
    def __init__(self, key_of: Callable[[str], str], expired: frozenset[str] = frozenset()) -> None:
        self.key_of, self.expired = key_of, expired
        self.histories: dict[Topic, list[Span]] = {}
        self._claims: defaultdict[Topic, dict[str, Claim]] = defaultdict(dict)
        self._declaring: defaultdict[str, set[str]] = defaultdict(set)
        """For each predicate, the claims that say that it is exclusive."""
        self._by_entity: defaultdict[str, set[Topic]] = defaultdict(set)
        self._by_word: defaultdict[str, set[Topic]] = defaultdict(set)
        self._words: dict[str, frozenset[str]] = {}

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_TOPIC * len(self.histories) + _BYTES_PER_NAME * (len(self._words) + len(self._by_word))

    def learn(self, claims: Iterable[Claim]) -> None:
        changed: set[Topic] = set()
        for claim in claims:
            if claim.source not in self.expired:
                changed |= self._file(claim)
        for topic in changed:
            stated = list(self._claims[topic].values())
            self.histories[topic] = derive(*topic, stated, self.key_of, exclusive=bool(self._declaring[topic[1]]))

    def _file(self, claim: Claim) -> set[Topic]:
        """Keep a claim, and return the topics that it bears on."""
        subject, predicate = topic = self.key_of(claim.subject), predicate_key(claim.predicate)
        self._claims[topic][claim.id] = claim
        for key in (subject, self.key_of(claim.object)):
            self._by_entity[key].add(topic)
        for name in (claim.subject, claim.predicate, claim.object):
            if name not in self._words:
                self._words[name] = frozenset(words(name.replace("_", " ")))
            for word in self._words[name]:
                self._by_word[word].add(topic)
        declaring = self._declaring[predicate]
        was_exclusive = bool(declaring)
        # A retraction says that the value was wrong, and leaves the predicate as it was declared.
        (declaring.add if claim.exclusive else declaring.discard)(claim.id)
        return {topic} if was_exclusive == bool(declaring) else {each for each in self._claims if each[1] == predicate}

    def is_exclusive(self, predicate: str) -> bool:
        return bool(self._declaring.get(predicate_key(predicate)))

    def spans(self) -> list[Span]:
        return [span for history in self.histories.values() for span in history]

    def touching(self, key: str, direction: str = "both") -> list[Span]:
        return [
            span
            for topic in self._by_entity.get(key, ())
            for span in self.histories[topic]
            if (span.subject == key and direction != "in") or (span.object == key and direction != "out")
        ]

    def equal_to(self, subject: str, predicate: str, object: str) -> list[Span]:
        key = self.key_of(object)
        history = self.histories.get((self.key_of(subject), predicate_key(predicate)), [])
        return [span for span in history if span.object == key]

    def relevant(self, text: str, now: int) -> list[Span]:
        """The current facts with an end that the text names, or a predicate that it uses of its speaker; best first."""
        if not self.histories:
            return []
        text = shortened(text)
        said, named = set(words(text)), set(map(self.key_of, _phrases(text)))
        personal = bool(FIRST_PERSON.search(text))

        def names(key: str, name: str) -> bool:
            return key not in _THE_USER and (key in named or set() < self._words[name] <= said)

        def score(span: Span) -> int:
            fact = span.fact
            asked = len(self._words[fact.predicate] & said)
            ends = names(span.subject, fact.subject) + names(span.object, fact.object)
            own = span.subject in _THE_USER and (personal or "user" in said)
            return 2 * (ends + asked) + own if ends or (asked and (personal or own)) else 0

        topics = {topic for word in said for topic in self._by_word.get(word, ())}
        topics |= {topic for key in named for topic in self._by_entity.get(key, ())}
        current = [span for topic in topics for span in self.histories[topic] if span.holds(now)]
        ranked = sorted(((score(span), *_standing(span), span) for span in current), reverse=True)
        return [span for points, *_, span in ranked if points]

    def foremost(self, now: int) -> list[Span]:
        """The current facts: the user's own first, then the sure ones, about the subjects that most is known of."""
        current = [span for span in self.spans() if span.holds(now) and span.fact.statement_type != "hypothesis"]

        def weight(span: Span) -> tuple[bool, float, int, bool, int]:
            confidence, seq = _standing(span)
            return span.subject in _THE_USER, confidence, len(self._by_entity[span.subject]), span.fact.exclusive, seq

        return sorted(current, key=weight, reverse=True)

    def outdated_sources(self, now: int) -> set[str]:
        """The drawers with a fact that was wrong, or has ended since it was said without an end."""
        lapsed: set[str] = set()
        for span in self.spans():
            for claim in span.claims:
                over = span.end <= now and (claim.valid_to is None or claim.valid_to >= claim.recorded_at)
                if claim.source and (over or claim.retracted_at is not None):
                    lapsed.add(claim.source)
        return lapsed


def _standing(span: Span) -> tuple[float, int]:
    return span.fact.confidence, span.claims[-1].first_seq


def _phrases(text: str) -> set[str]:
    """Every few words in a row, since any of them may be an alias."""
    tokens = _TOKEN.findall(text)
    runs = (tokens[start : start + size] for size in range(1, _LONGEST_NAME + 1) for start in range(len(tokens)))
    return set(map(" ".join, runs)) - STOP_WORDS


def in_wing(index: Index, span: Span, wing: str | None) -> bool:
    """A fact belongs to the wings of its sources, and with no source, to all."""
    if wing is None or any(claim.source is None for claim in span.claims):
        return True
    return any(record.wing == wing for record in index.records(span.fact.sources))


@dataclass
class _Claims:
    """The stored claims, and the facts that were last made of them."""

    by_id: dict[str, Claim] = field(default_factory=dict)
    latest: int = 0
    facts: FactIndex | None = None

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_CLAIM * len(self.by_id) + (self.facts.nbytes if self.facts else 0)


def _caught_up(index: Index, claims: _Claims | None) -> _Claims:
    claims = claims or _Claims()
    with index.read() as reader:
        count, latest = reader.count_and_latest("claims")
        new = table.written(reader, claims.latest) if latest > claims.latest else []
        claims.by_id.update((claim.id, claim) for claim in new)
        if count != len(claims.by_id):  # some were removed
            return _Claims({claim.id: claim for claim in table.written(reader, 0)}, latest)
    if claims.facts:
        claims.facts.learn(new)
    claims.latest = latest
    return claims


def facts_of(index: Index, now: int) -> FactIndex:
    """The tenant's facts. Use them only while the index is held."""
    claims = index.derived.get(index.version, _caught_up, index, index.derived.last(_caught_up))
    if not claims.by_id:
        return FactIndex(str)
    key_of, expired = aliases_of(index), index.expired_ids(now)
    if claims.facts is None or (claims.facts.key_of, claims.facts.expired) != (key_of, expired):
        facts = FactIndex(key_of, expired)
        facts.learn(claims.by_id.values())
        claims.facts = facts
    return claims.facts


@contextmanager
def current(engine: Engine, tenant: str) -> Iterator[tuple[Index, FactIndex]]:
    """The tenant's memories and facts, locked."""
    with engine.indexes.get(tenant, MEMORIES) as index:
        yield index, facts_of(index, engine.now())
