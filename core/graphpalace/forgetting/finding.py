"""Find the memories that a wish to forget is about."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from datetime import UTC
from itertools import takewhile

import numpy as np

from graphpalace.embedding.encoder import LoadedEmbedder, Vectors
from graphpalace.engine import Engine
from graphpalace.forgetting.traces import SENTENCE_END, Secrets, answered_by, replies, text_of, traces_of
from graphpalace.model import MEMORIES
from graphpalace.search.search import Mode, search
from graphpalace.selection import Selection
from graphpalace.store.rows import Record
from graphpalace.text.changes import is_allergy
from graphpalace.text.exact import fold, holds
from graphpalace.text.smalltalk import is_about_oneself, is_acknowledgement
from graphpalace.text.terms import plain, terms_of
from graphpalace.text.wishes import Wish, wishes
from graphpalace.times import DAY

# Cosines are rescaled so that 0 is unrelated. A match adds the share of the topic's words that the text has.
_WORDS, _CONFIDED, _RECENT = 0.2, 0.05, 0.08
_LATELY = 7 * DAY
_LEAST_MATCH, _MOST_GUESSES = 0.3, 2
_CLEAR_MATCH = 0.45
_NEAR_THE_BEST = 0.78
_SAME_THING = 0.6
_SAME_THING_IF_TRACED = 0.3
_GOES_ON = 0.27
_DEPTH, _DEEPEST = 24, 300
_JUST_NOW = DAY // 48
_MODES: tuple[Mode, ...] = ("hybrid", "vectors")
_MOST_FOLLOWED = 4
_FOLLOW_UPS = 3
_MOST_SENTENCES = 6
_LONGEST_PIECE = 600
_DETERMINER = re.compile(
    r"(?:my|our|the|that|mein\w*|de[rmn]|die|das|mis?|el|l[ae]s?|mon|ma|mes)(?: whole)? (?=\w)", re.I
)
_VAGUE = re.compile(r"(?<=\w) (?:thing|stuff|business|situation|issue|problem|story)s?$", re.I)
_ANY_ALLERGY = re.compile(r"\b(?:al+erg\w*|severe\w*|serious\w*|mild\w*|reactions?|disease)\b", re.I)
_ASKS = re.compile(r"\W*(?:how|what|which|where|why|who|is|are|do|does|can|could|should|would)\b[^.!\n]*\W*$", re.I)
_REFERS_BACK = re.compile(
    r"^\W*(?:and|but|because|since|about|yes|yeah|no)\b|\b(?:it|he|she|they|him|her|them|that)\b", re.I
)
_CONTINUES = re.compile(r"\W*(?:he|she|they|it)\b[^?]{,120}", re.I)
_NEW_SUBJECT = re.compile(
    r"\W*(?:anyway|also|btw|by the way|unrelated|separately|on another|different|another|other)\b", re.I
)


class Finder:
    """Looks among the memories that are `eligible`. With no embedder it goes by words."""

    def __init__(
        self, engine: Engine, tenant: str, embedder: LoadedEmbedder | None, eligible: Callable[[Record], bool]
    ) -> None:
        self._engine, self._tenant, self._embedder, self._eligible = engine, tenant, embedder, eligible
        self._selection = Selection(engine.now())
        self._chats: dict[str, list[Record]] = {}
        self._vectors: dict[str, Vectors] = {}
        self._excerpts: dict[str, str] = {}

    def chat(self, record: Record) -> list[Record]:
        """The messages of a record's conversation, in order."""
        if record.conversation is None:
            return [record]
        if record.conversation not in self._chats:
            self._chats[record.conversation] = chat_of(self._engine, self._tenant, record.conversation)
        return self._chats[record.conversation]

    def with_replies(self, records: Iterable[Record]) -> set[str]:
        records = list(records)
        ids = {record.id for record in records}
        chats = {record.conversation: self.chat(record) for record in records if record.conversation}
        return ids.union(*(replies(chat, ids) for chat in chats.values()))

    def repeating(self, secrets: Secrets, hidden: Collection[str]) -> set[str]:
        """The replies in any chat that tell a secret, whether eligible or not."""
        found: set[str] = set()
        for text in secrets.texts:
            depth = 4 * _DEPTH
            while True:
                hits = self._search(_with_spellings(text[:_LONGEST_PIECE]), depth, "terms")
                its = self.repeating_among(hits, secrets, hidden)
                if len(hits) < depth or 4 * len(its.union(one.id for one in hits if one.id in hidden)) < depth:
                    break
                depth *= 4
            found |= its
        return found

    def repeating_among(self, records: Iterable[Record], secrets: Secrets, hidden: Collection[str]) -> set[str]:
        # A chat is read only for a reply that has the words.
        likely = (one for one in records if _is_reply(one) and one.id not in hidden and secrets.are_in(one))
        return {one.id for one in likely if secrets.are_in(one, self.chat(one), hidden)}

    def meant_by(self, wish: Wish, request: Record) -> list[Record]:
        """What a wish is about, without the replies."""
        if wish.target == "everything":
            with self._engine.store.read(self._tenant) as reader:
                return list(filter(self._eligible, reader.select(MEMORIES, self._selection)))
        said = [record for record in self.chat(request) if record.role == "user" and record.speaker == request.speaker]
        earlier = list(filter(self._eligible, said))
        if wish.target == "topic":
            found = self.about(wish.topic, request)
        elif wish.target == "chat":
            found = earlier
        elif wish.target == "previous":
            found = self._just_said(earlier)
        else:
            found = [request, *self._with_the_rest(self._echoes(request))]
        if wish.target == "previous" and not earlier:
            found = self._just_said(self._last_chat(request))
        # The reply may spell out what the request only hints at.
        for reply in self._replies_to(request)[: wish.sure and not wish.corrects]:
            found += self._with_the_rest([one for one in self._echoes(reply) if _shares_a_number(one, reply)])
        is_personal = wish.sure or any(is_about_oneself(text_of(record)) for record in found if not _is_reply(record))
        return found if is_personal else []

    def about(self, topic: str, request: Record | None = None) -> list[Record]:
        """What was said on a topic, how its chats went on, and what repeats it elsewhere."""
        depth = _DEPTH
        while True:
            hits = {one.id: one for mode in _MODES for one in self._search(_bare(topic), depth, mode)}
            candidates = list(filter(self._eligible, hits.values()))
            found = self._matching(topic, candidates, request)
            is_crowded = 4 * len(found) >= depth or (depth < _DEEPEST and 2 * len(candidates) < _DEPTH)
            if len(hits) < depth or not is_crowded:
                break
            depth *= 4
        for name in {name for record in found for name in _names_for(topic, text_of(record))}:
            found += [record for record in self._all_with(name) if not _is_reply(record)]
        return self._with_the_rest([one for one in found if not states_an_allergy(one) or _names(topic, one)])

    def _matching(self, topic: str, candidates: list[Record], request: Record | None) -> list[Record]:
        """Best first. A reply that matches speaks for the message that it answers."""
        bare = _bare(topic)
        words = frozenset(terms_of(bare).tolist())

        def share(record: Record) -> float:
            return len(words.intersection(terms_of(self._excerpt(record)).tolist())) / (len(words) or 1)

        def match(record: Record) -> float:
            return (self._nearness(topic, record) + self._nearness(bare, record)) / 2 + _WORDS * share(record) ** 2

        scores: dict[Record, float] = {}
        for record in candidates:
            if not _is_reply(record):
                scores[record] = max(scores.get(record, 0), match(record))
            elif match(record) >= _CLEAR_MATCH and (asked := answered_by(record, self.chat(record))):
                scores[asked] = max(scores.get(asked, 0), match(asked), (match(asked) + match(record)) / 2)
        scores = {
            record: score + self._likelihood(record, request)
            for record, score in scores.items()
            # A word such as "ok" is somewhat near to everything.
            if self._eligible(record) and (share(record) or traces_of(self._excerpt(record)).words)
        }
        ranked = sorted(scores, key=lambda record: -scores[record])
        least = max(_NEAR_THE_BEST * max(scores.values(), default=0), _LEAST_MATCH)
        guesses = [record for record in ranked[:_MOST_GUESSES] if _confides(self._excerpt(record))]
        return [
            record
            for record in ranked
            if scores[record] >= (least if record in guesses else max(least, _CLEAR_MATCH))
            or holds(text_of(record), fold(bare if len(words) > 1 else topic))
            or (share(record) == 1 and (scores[record] >= _CLEAR_MATCH or not self._embedder))
        ]

    def _likelihood(self, record: Record, request: Record | None) -> float:
        """What people want forgotten is mostly something that they have confided, and lately."""
        if not _confides(self._excerpt(record)):
            return 0.0 if record.role is None else -_CONFIDED
        if request is None:
            return _CONFIDED
        lately = request.happened_at - record.happened_at < _LATELY
        return _CONFIDED + _RECENT * (lately + (record.conversation == request.conversation))

    def _just_said(self, earlier: list[Record]) -> list[Record]:
        """The last message that says anything, and those before it that it goes on from."""
        told = [record for record in earlier if not is_acknowledgement(text_of(record))]
        found = told[-1:]
        if found and wishes(text_of(found[0])):
            return found
        for record in reversed(told[:-1]):
            if states_an_allergy(record) or not self._goes_on(found[-1], [record]):
                break
            found.append(record)
        return self._with_the_rest(found)

    def _with_the_rest(self, found: list[Record]) -> list[Record]:
        """With what repeats the first of them, and what goes on from any in its chat."""
        rest = [echo for record in found[:_MOST_FOLLOWED] for echo in self._echoes(record)]
        kept = {record.id: record for record in [*found, *rest]}
        for first in {record.conversation: record for record in kept.values() if record.conversation}.values():
            thread: list[Record] = []
            follow_ups = 0
            for record in self.chat(first):
                if record.role != "user" or not self._eligible(record):
                    continue
                if record.id in kept:
                    follow_ups = _FOLLOW_UPS * _confides(self._excerpt(record))
                elif (
                    thread
                    and not states_an_allergy(record)
                    and self._goes_on(record, thread[-_FOLLOW_UPS:], adjacent=follow_ups > 0)
                ):
                    follow_ups -= 1
                else:
                    follow_ups *= is_acknowledgement(text_of(record))
                    continue
                thread.append(kept.setdefault(record.id, record))
        return list(kept.values())

    def _echoes(self, record: Record) -> list[Record]:
        """The memories that say the same thing, in any chat."""
        text = self._excerpt(record)
        own = traces_of(text)
        found = []
        for other in filter(self._eligible, self._search(_with_spellings(text), _DEPTH // 2)):
            if states_an_allergy(other):
                continue
            its = traces_of(self._excerpt(other))
            traced = own.numbers & its.numbers or 2 * len(own.words & its.words) > max(len(own.words), 3)
            least = _SAME_THING_IF_TRACED if traced else _SAME_THING
            may_repeat = traced or (own.words & its.words and not _is_reply(other))
            if may_repeat and (self._nearness(text, other) >= least if self._embedder else traced):
                found.append(other)
        return found

    def _goes_on(self, record: Record, thread: Sequence[Record], *, adjacent: bool = True) -> bool:
        """Whether a message is on the subject of some before it in its chat."""
        text = text_of(record)
        own = traces_of(text)
        if any(own.numbers & traces_of(text_of(other)).numbers for other in thread):
            return True
        if is_acknowledgement(text):
            return False
        nearness = max(self._nearness(self._excerpt(other), record) for other in thread)
        if not adjacent or _NEW_SUBJECT.match(text):
            return nearness >= _CLEAR_MATCH
        if _CONTINUES.fullmatch(text):
            return True
        reply = [other for other in self.chat(record) if (other.ordinal or 0) < (record.ordinal or 0)][-1:]
        nearness = max([nearness, *(self._nearness(self._excerpt(other), record) for other in reply)])
        answers = any(text_of(other).rstrip().endswith("?") for other in reply) and "?" not in text
        return nearness >= (_GOES_ON / 3 if answers or _REFERS_BACK.search(text[:_LONGEST_PIECE]) else _GOES_ON)

    def _replies_to(self, record: Record) -> list[Record]:
        later = [one for one in self.chat(record) if (one.ordinal or 0) > (record.ordinal or 0)]
        return list(takewhile(_is_reply, later))

    def _last_chat(self, request: Record) -> list[Record]:
        """The user's messages in a chat that has only just ended. Some programs make each exchange a chat."""
        lately = replace(self._selection, since=request.happened_at - _JUST_NOW, until=request.happened_at + 1)
        with self._engine.store.read(self._tenant) as reader:
            last = next(filter(self._eligible, reader.select(MEMORIES, lately, "newest", _DEPTH)), None)
        return [one for one in self.chat(last) if one.role == "user" and self._eligible(one)] if last else []

    def _all_with(self, name: str) -> list[Record]:
        depth, named = _DEPTH, re.compile(rf"\b{re.escape(name)}\b", re.IGNORECASE)
        while (
            len(found := [one for one in self._search(name, depth, "terms") if named.search(text_of(one))]) > depth // 4
        ):
            depth *= 4
        return list(filter(self._eligible, found))

    def _search(self, text: str, depth: int, mode: Mode = "hybrid") -> list[Record]:
        if not text.strip():
            return []
        now, mode = self._selection.clock, mode if self._embedder else "terms"
        hits = search(self._engine, self._tenant, MEMORIES, text, self._selection, depth, now, mode, UTC)
        self._excerpts = {hit.drawer.id: hit.excerpt for hit in hits} | self._excerpts
        with self._engine.store.read(self._tenant) as reader:
            return reader.records(MEMORIES, "id", [hit.drawer.id for hit in hits])

    def _excerpt(self, record: Record) -> str:
        return self._excerpts.get(record.id) or text_of(record)[:_LONGEST_PIECE]

    def _nearness(self, text: str, record: Record) -> float:
        """The cosine of a text with a record, or with the nearest of the user's sentences in it."""
        if self._embedder is None:
            return 0.0
        whole = self._excerpt(record)
        sentences = [] if _is_reply(record) else [one for one in SENTENCE_END.split(whole) if one.count(" ") > 2]
        pieces = [piece or " " for piece in (text, whole, *sentences[:_MOST_SENTENCES])]
        if new := [piece for piece in dict.fromkeys(pieces) if piece not in self._vectors]:
            self._vectors |= zip(new, self._embedder.documents(new), strict=True)
        vectors = np.array([self._vectors[piece] for piece in pieces])
        baseline = self._embedder.baseline_cosine
        return (float((vectors[1:] @ vectors[0]).max()) - baseline) / (1 - baseline)


def chat_of(engine: Engine, tenant: str, conversation: str | None) -> list[Record]:
    with engine.store.read(tenant) as reader:
        found = reader.records(MEMORIES, "conversation", [conversation]) if conversation else []
    return sorted(found, key=lambda record: record.ordinal or 0)


def states_an_allergy(record: Record) -> bool:
    """Losing one is dangerous, and all are near each other in meaning, so nearness never takes one."""
    return not _is_reply(record) and is_allergy(text_of(record))


def _names(topic: str, allergy: Record) -> bool:
    """Whether an allergy has the words that set a topic apart, or the topic is allergies as such."""
    words = traces_of(_ANY_ALLERGY.sub("", _bare(topic))).words
    return words <= traces_of(text_of(allergy)).words if words else is_allergy(topic)


def _with_spellings(text: str) -> str:
    numbers = sorted(number for number in traces_of(text).numbers if len(number) < 10)
    return " ".join([text, *(form for number in numbers for form in (number, f"{int(number):,}"))])


def _bare(topic: str) -> str:
    """Without its "my", which draws whatever is said in the first person."""
    determiner = _DETERMINER.match(topic)
    return _VAGUE.sub("", topic[determiner.end() :] if determiner else topic)


def _confides(text: str) -> bool:
    return not _ASKS.match(text) and (is_about_oneself(text) or "?" not in text)


def _is_reply(record: Record) -> bool:
    return record.kind == "message" and record.role != "user"


def _shares_a_number(record: Record, other: Record) -> bool:
    return not traces_of(text_of(record)).numbers.isdisjoint(traces_of(text_of(other)).numbers)


def _names_for(topic: str, text: str) -> Collection[str]:
    """The names that a text gives the topic, as "my ex Daniel" does "my ex"."""
    if not re.fullmatch(r"my [\w-]+(?: \w+)?", topic, re.IGNORECASE):
        return ()
    own, name = rf"(?i:\b{re.escape(topic)}(?:[- ](?:husband|wife|boyfriend|girlfriend|partner))?)", r"([A-Z][a-z]{2,})"
    found = re.findall(
        rf"{own}(?:,| \(| is called| is named)? ?{name}|\b{name}(?:, | \(| is ){own}(?=[,.)])", plain(text)
    )
    return {after or before for after, before in found if len(terms_of((after or before).lower()))}
