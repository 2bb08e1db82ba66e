"""Read a query: its terms, the speaker and the dates that it names, and what it quotes."""

import re
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import lru_cache

import numpy as np

from graphpalace.arrays import Floats, Mask
from graphpalace.text import exact, stems
from graphpalace.text.dates import periods
from graphpalace.text.english import PAST_TENSE, PRESENT, SINCE, STOP_WORDS, TIME_AND_TALK
from graphpalace.text.terms import Terms, terms_of, unpack, words
from graphpalace.times import end_of_day, to_local, to_micros

_LONGEST = 2000
# In a message, a speaker's name is mostly a greeting, though it may be the subject.
_NAME_EMPHASIS = 0.3
# "What shall I cook tonight?" says when the answer is needed, not when it was told.
_UNFINISHED_PERIOD = 0.1
_EARLIER = re.compile(r"\b(?:before|previous\w*|former\w*|original\w*|used to|old|first|earlier|ever)\b", re.I)
_TIME_AND_TALK = frozenset(words(TIME_AND_TALK))


@dataclass(slots=True)
class Query:
    now: int
    topic: str = ""
    """The text to embed: the query without its speakers' names."""
    terms: Terms = field(default_factory=lambda: unpack(b""))
    emphasis: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    guessed: Mask = field(default_factory=lambda: np.empty(0, bool))
    """Which terms are stems in a language that the query may be in. One that no passage has counts for nothing."""
    speakers: tuple[str, ...] = ()
    """Everyone who goes by the first name that the query uses."""
    name_term: int | None = None
    periods: list[tuple[int, int, float]] = field(default_factory=list)
    """Each one's start, end and weight."""
    zone: tzinfo = UTC
    """Whose days the periods are."""
    as_of: int | None = None
    """The end of the past period that the query asks about."""
    only_when: bool = False
    """Whether it has no topic but a time, as in "What did we discuss yesterday?"."""
    of_the_present: str = ""
    """Its text, unless it asks about the past or names a time."""
    phrases: list[exact.Phrase] = field(default_factory=list)
    vector: Floats | None = None
    baseline_cosine: float = 0.0
    """What the embedder gives two texts that have nothing in common."""


def shortened(text: str) -> str:
    """What a long message asks is at its start or its end."""
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]} {text[-_LONGEST // 2 :]}"


def read(text: str, now: int, speakers: tuple[str, ...], zone: tzinfo = UTC) -> Query:
    """`speakers` are the names that the text may use."""
    own = set(terms_of(text).tolist())
    terms = sorted(own | stems.of_query(text))
    emphasis, guessed = np.ones(len(terms), np.float32), np.array([term not in own for term in terms], bool)
    query = Query(now, text, np.array(terms, np.uint32), emphasis, guessed, zone=zone, phrases=exact.phrases(text))
    local = to_local(now, zone)
    for start, end in periods(text, local):
        over = to_micros(end) <= now or PAST_TENSE.search(text)
        last = max(to_micros(end), end_of_day(local)) if SINCE.search(text) else to_micros(end)
        query.periods.append((to_micros(start), last, 1.0 if over else _UNFINISHED_PERIOD))
    if query.periods:
        query.only_when = all(word in _TIME_AND_TALK or word[0].isdigit() for word in words(text))
        if PAST_TENSE.search(text) and not PRESENT.search(text):
            query.as_of = max(end for _, end, _ in query.periods)
    if not (query.periods or PAST_TENSE.search(text) or _EARLIER.search(text)):
        query.of_the_present = text
    if speakers:
        _find_speaker(query, text, speakers)
    return query


def _find_speaker(query: Query, text: str, speakers: tuple[str, ...]) -> None:
    pattern, called = _names(speakers)
    named = pattern.search(text)
    if named is None:
        return
    query.speakers = called.get(named[1].casefold(), ())
    query.name_term = next(iter(terms_of(named[1]).tolist()), None)
    topic = " ".join(pattern.sub("", text).split())
    if in_topic := set(terms_of(topic).tolist()):
        query.topic = topic
        in_topic |= stems.of_query(topic)
        query.emphasis[[term not in in_topic for term in query.terms.tolist()]] = _NAME_EMPHASIS


@lru_cache(maxsize=64)
def _names(speakers: tuple[str, ...]) -> tuple[re.Pattern[str], dict[str, tuple[str, ...]]]:
    """A whole name counts in any case. A first name, or a name such as Will, counts only as it is written."""
    called: dict[str, tuple[str, ...]] = {}
    forms = {}
    for speaker in speakers:
        whole, first = " ".join(speaker.split()), speaker.split()[0]
        for name in {whole, first}:
            common = name.casefold() in STOP_WORDS
            if not common or (name[0].isupper() and len(name) > 3):
                called[name.casefold()] = (*called.get(name.casefold(), ()), speaker)
                forms[name] = f"(?i:{re.escape(name)})" if name == whole and not common else re.escape(name)
    choices = "|".join(forms[name] for name in sorted(forms, key=len, reverse=True)) or "(?!)"
    return re.compile(rf"(?<![{exact.SPACED}-])({choices})(?![{exact.SPACED}-])(?:['’]s)?"), called
