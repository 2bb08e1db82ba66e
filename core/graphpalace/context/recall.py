"""Find what a message needs: search, hold back if nothing is relevant, and fetch the rest of each exchange."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import tzinfo
from itertools import chain, zip_longest

from graphpalace.context.exchanges import asks, by_model, is_filler, partners, position_of
from graphpalace.context.need import Need, need_of
from graphpalace.engine import Engine
from graphpalace.model import MEMORIES, Drawer, Hit
from graphpalace.prompt import already_in
from graphpalace.search.search import search
from graphpalace.selection import Selection
from graphpalace.store import conversations
from graphpalace.text.markup import readable

# The best chance match grows with the question and with the palace, so the bar is lower where either is small.
_FEW_WORDS = (4, 7, 0.625)
_FEW_DRAWERS = (20, 400, 0.5)
# Chinese and Japanese have no spaces, and about two characters to a word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")
_DEEPEST = 1000
_EARLIER_CHARACTERS = 300
_MODELS_WORDS = 2.0
_SAME_CHAT, _SAME_CHAT_IF_BROAD = 0.1, 0.2
_LATEST_MESSAGES = 12
_FAIR_MATCH, CLEAR_MATCH = 1.25, 1.6
"""Similarities, as multiples of the setting `min_similarity`."""
_HITS_OF_A_WEAK_MATCH = 8
_FLOOR, _FLOOR_FOR_THE_PAST = 0.35, 0.3
"""The share of the best score below which a hit is left out."""


class Recall:
    """One message's search."""

    def __init__(self, engine: Engine, tenant: str, wing: str | None, zone: tzinfo, prompt: Sequence[str]) -> None:
        self._engine = engine
        self._tenant = tenant
        self._zone = zone
        self._selection = Selection(engine.now(), wing)
        self._least = engine.config.context.min_similarity
        self._is_held = already_in(prompt)
        self._held_texts = len(prompt)

    def hits(self, question: str, earlier: Sequence[str], k: int) -> list[Hit]:
        need = need_of(question, earlier)
        if need.nothing:
            return []
        if need.latest:
            return self._latest_chat(in_mid_chat=bool(earlier))[:k]
        hits = self._relevant(question, need, k)
        if need.follows and earlier:
            in_context = self._relevant(with_earlier(question, earlier), need, k)
            # It may be on a new topic after all.
            alone = [hit for hit in hits if hit.similarity >= CLEAR_MATCH * self._least or not in_context]
            hits = _distinct(filter(None, chain(*zip_longest(in_context[::2], in_context[1::2], alone))))
        if need.ending and hits:
            hits = _distinct([hits[0], *self._ending_of(hits[0]), *hits[1:]])
        return [*hits[:k], *self._partners_of(hits[:k])]

    def _relevant(self, question: str, need: Need, k: int) -> list[Hit]:
        # Each text of the prompt may be among the hits, and one question may have been asked many times.
        depth = 2 * k + self._held_texts
        while True:
            found = self._search(question, depth)
            hits = _distinct(hit for hit in found if not (self._is_held(hit.excerpt) or is_filler(hit.drawer)))
            if len(hits) >= k or len(found) < depth or depth > _DEEPEST:
                break
            depth *= 4
        similarity = max((hit.similarity for hit in hits[:10]), default=0.0)
        if not hits or not self._reaches(similarity, question):
            return []
        is_weak = not need.broad and similarity < _FAIR_MATCH * self._least
        return _by_worth(_near_the_best(hits, need), need)[: _HITS_OF_A_WEAK_MATCH if is_weak else k]

    def _search(self, question: str, depth: int) -> list[Hit]:
        now = self._selection.clock
        return search(self._engine, self._tenant, MEMORIES, question, self._selection, depth, now, "hybrid", self._zone)

    def _reaches(self, similarity: float, question: str) -> bool:
        if similarity >= self._least * _ramp(len(_WORD.findall(question)), *_FEW_WORDS):
            return True
        with self._engine.store.read(self._tenant) as reader:
            drawers = reader.count(MEMORIES, Selection(self._selection.clock))
        return similarity >= self._least * _ramp(drawers, *_FEW_DRAWERS)

    def _latest_chat(self, *, in_mid_chat: bool) -> list[Hit]:
        """How it ended and how it began, the last message first."""
        with self._engine.store.read(self._tenant) as reader:
            for records in conversations.latest(reader, self._selection, _LATEST_MESSAGES):
                drawers = [record.drawer(MEMORIES) for record in records]
                drawers = [drawer for drawer in drawers if not is_filler(drawer)]
                unheld = [drawer for drawer in drawers if not self._is_held(drawer.content)]
                # The chat that asks is not the last one, unless it is taken up again with none of its history.
                if unheld and not (in_mid_chat and len(unheld) < len(drawers)):
                    return [_hit_of(drawer, -float(rank), 1.0, "latest") for rank, drawer in enumerate(unheld)]
        return []

    def _ending_of(self, hit: Hit) -> list[Hit]:
        if hit.drawer.conversation is None:
            return []
        chat = replace(self._selection, conversation=hit.drawer.conversation)
        with self._engine.store.read(self._tenant) as reader:
            drawers = [record.drawer(MEMORIES) for record in next(conversations.latest(reader, chat, 2), [])[:2]]
        unheld = [drawer for drawer in drawers if not (is_filler(drawer) or self._is_held(drawer.content))]
        return [_hit_of(drawer, hit.score, hit.similarity, "ending") for drawer in unheld]

    def _partners_of(self, hits: list[Hit]) -> list[Hit]:
        """The other messages of the hits' exchanges. Filler stays only if it asks, or may be the user's answer."""
        wanted = {position: hit for rank, hit in enumerate(hits) for position in partners(hit.drawer, rank)}
        positions = wanted.keys() - {position_of(hit.drawer) for hit in hits}
        with self._engine.store.read(self._tenant) as reader:
            drawers = [record.drawer(MEMORIES) for record in conversations.at(reader, self._selection, positions)]
        return [
            _hit_of(drawer, min(hits[-1].score, 0.0), wanted[position_of(drawer)].similarity, "exchange")
            for drawer in sorted(drawers, key=lambda drawer: (drawer.at, drawer.conversation, drawer.position))
            if not self._is_held(drawer.content) and (asks(drawer) or not (by_model(drawer) and is_filler(drawer)))
        ]


def with_earlier(question: str, earlier: Sequence[str]) -> str:
    """A follow-up with the turn that it follows."""
    return " ".join([*(text[:_EARLIER_CHARACTERS] for text in earlier[-2:]), question])


def _hit_of(drawer: Drawer, score: float, similarity: float, reason: str) -> Hit:
    return Hit(drawer=drawer, score=score, similarity=similarity, excerpt=readable(drawer.content), why={reason: score})


def _distinct(hits: Iterable[Hit]) -> list[Hit]:
    firsts: dict[object, Hit] = {}
    for hit in hits:
        firsts.setdefault(hit.excerpt, hit)
    return list(firsts.values())


def _near_the_best(hits: list[Hit], need: Need) -> list[Hit]:
    # An exact match or a trail lifts one hit far above the rest, which are no worse for that.
    best = max(hit.score - hit.why.get("exact", 0) - hit.why.get("trail", 0) for hit in hits)
    floor = best * (_FLOOR_FOR_THE_PAST if need.past or need.broad else _FLOOR)
    return [hit for hit in hits if hit.score >= floor] or hits[:1]


def _by_worth(hits: list[Hit], need: Need) -> list[Hit]:
    """The user's own words come sooner, and a chat that has had its say comes later."""
    shown: Counter[str | None] = Counter()
    worth = []
    for hit in hits:
        chat = hit.drawer.conversation
        repeats = shown[chat] * (_SAME_CHAT_IF_BROAD if need.broad else _SAME_CHAT) if chat else 0
        worth.append(hit.score - repeats - _MODELS_WORDS * (by_model(hit.drawer) and not need.reply))
        shown[chat] += 1
    return [hits[number] for number in sorted(range(len(hits)), key=lambda number: -worth[number])]


def _ramp(amount: int, few: int, many: int, least: float) -> float:
    """From `least` at `few` or fewer up to 1 at `many`, on a logarithmic scale."""
    growth = math.log(max(amount, few) / few) / math.log(many / few)
    return least + (1 - least) * min(growth, 1)
