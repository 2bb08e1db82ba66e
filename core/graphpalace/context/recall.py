"""Find what a message needs: search, hold back if nothing is relevant, and fetch the rest of each exchange."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import tzinfo
from itertools import chain, zip_longest

import numpy as np

from graphpalace.arrays import Floats, ramp
from graphpalace.checks import decode, encode
from graphpalace.context.commands import commands_for
from graphpalace.context.exchanges import (
    WHOLE_EXCHANGES,
    Position,
    answer_to,
    asks,
    by_model,
    is_filler,
    partners,
    position_of,
    ranked,
    rest_of_turn,
)
from graphpalace.context.need import Need, need_of
from graphpalace.context.profile import ProfileView
from graphpalace.engine import Engine
from graphpalace.forgetting.requests import withheld
from graphpalace.model import MEMORIES, Drawer, Hit
from graphpalace.prompt import already_in
from graphpalace.search.search import search
from graphpalace.selection import Selection
from graphpalace.store import conversations
from graphpalace.text import passages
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
_CHANGES_A_BEST_HIT, _CHANGES_A_HIT = 0.7, 0.9
_GOOD_HITS = 6
_MOST_PASSAGES = 8
_FLOOR, _FLOOR_FOR_THE_PAST = 0.35, 0.3
"""The share of the best score below which a hit is left out."""


class Recall:
    """One message's search."""

    _NEW_TOPIC = CLEAR_MATCH
    """How well a hit must match what seems a follow-up, read alone."""

    def __init__(self, engine: Engine, tenant: str, wing: str | None, zone: tzinfo, prompt: Sequence[str]) -> None:
        self._engine = engine
        self._tenant = tenant
        self._zone = zone
        self._project: str | None = None
        self._selection = Selection(engine.now(), wing)
        self._least = engine.config.context.min_similarity
        self._prompt = prompt
        self._withheld: frozenset[str] = frozenset()
        self._is_held = already_in(prompt)
        self._found: list[Hit] = []
        """All that the last search found."""

    def hits(self, question: str, earlier: Sequence[str], k: int) -> list[Hit]:
        need = need_of(question, earlier)
        if need.nothing:  # "test it" has only everyday words
            return self._commands(question, [], [])[0][:k]
        self._withheld = withheld(self._engine, self._tenant)
        if need.latest:
            return self._latest_chat(in_mid_chat=bool(earlier))[:k]
        hits, found = self._relevant(question, need, k), self._found
        if need.follows and earlier:
            in_context = self._relevant(with_earlier(question, earlier), need, k)
            # It may be on a new topic after all.
            alone = [hit for hit in hits if hit.similarity >= self._NEW_TOPIC * self._least or not in_context]
            hits = _distinct(filter(None, chain(*zip_longest(in_context[::2], in_context[1::2], alone))))
        if need.ending and hits:
            hits = _distinct([hits[0], *self._ending_of(hits[0]), *hits[1:]])
        commands, hits = self._commands(question, found, hits)
        hits = self._with_updates(hits[:k])[: k - len(commands[:k])]
        return [*commands[:k], *hits, *self._partners_of(hits)]

    def _commands(self, question: str, found: list[Hit], hits: list[Hit]) -> tuple[list[Hit], list[Hit]]:
        commands, hits = commands_for(self._engine, self._tenant, self._selection, self._project, question, found, hits)
        if commands and not found:
            self._withheld = withheld(self._engine, self._tenant)
        return [hit for hit in commands if self._may_give(hit.drawer, hit.excerpt)], hits

    def _relevant(self, question: str, need: Need, k: int) -> list[Hit]:
        # Each text of the prompt may be among the hits, and one question may have been asked many times.
        # A long thread is not searched past its own messages, which would cost more with each turn.
        depth = 2 * k + min(len(self._prompt), k)
        deepest = depth if len(self._prompt) > k else _DEEPEST
        while True:
            found = self._found = self._search(question, depth)
            current = (hit for hit in found if need.past or not _is_earlier_version(hit.drawer))
            hits = _distinct(
                hit for hit in current if self._may_give(hit.drawer, hit.excerpt) and not is_filler(hit.drawer)
            )
            if len(hits) >= k or len(found) < depth or depth > deepest:
                break
            depth *= 4
        similarity = max((hit.similarity for hit in hits[:10]), default=0.0)
        if not hits or not self._reaches(similarity, question):
            return []
        is_weak = not need.broad and similarity < _FAIR_MATCH * self._least
        return _by_worth(_near_the_best(hits, need), need)[: _HITS_OF_A_WEAK_MATCH if is_weak else k]

    def _may_give(self, drawer: Drawer, text: str) -> bool:
        return drawer.id not in self._withheld and not self._is_held(text)

    def _with_updates(self, hits: list[Hit]) -> list[Hit]:
        """After each hit comes what the user has since said to change it, unless that ranks higher anyway."""
        if not hits:
            return []
        profile = ProfileView(self._engine, self._tenant, self._selection.wing, self._prompt, self._withheld)
        if not profile.has_statements:
            return hits
        by_id, vectors = {hit.drawer.id: hit for hit in hits}, self._vectors_of(hits)
        ordered: dict[str, Hit] = {}
        for rank, hit in enumerate(hits):
            ordered.setdefault(hit.drawer.id, hit)
            if hit.drawer.role == "tool" or (by_model(hit.drawer) and rank >= _GOOD_HITS):
                continue
            least = _CHANGES_A_BEST_HIT if rank < WHOLE_EXCHANGES else _CHANGES_A_HIT
            for change in profile.changes_to(hit.drawer, hit.excerpt, vectors[rank], least):
                found = by_id.get(change.record.id)
                update = found or replace(hit, drawer=change.record.drawer(MEMORIES), why={})
                excerpt = found.excerpt if found else _passage_with(update.drawer, change.text)
                why = update.why | {"update": hit.score - sum(update.why.values())}
                update = replace(update, score=hit.score, similarity=hit.similarity, excerpt=excerpt, why=why)
                ordered.setdefault(update.drawer.id, update)
        return list(ordered.values())

    def _vectors_of(self, hits: Sequence[Hit]) -> list[Floats]:
        """Those of each hit's passages."""
        with self._engine.indexes.get(self._tenant, MEMORIES) as index:
            table = index.table_with([hit.drawer.id for hit in hits])
            rows = [table.row_of.get(hit.drawer.id) for hit in hits]
            return [
                np.empty((0, 0), np.float32)
                if row is None or table.vectors is None
                else table.vectors.take(table.passages_of(np.array([row]))[:_MOST_PASSAGES])
                for row in rows
            ]

    def _search(self, question: str, depth: int) -> list[Hit]:
        now = self._selection.clock
        return search(self._engine, self._tenant, MEMORIES, question, self._selection, depth, now, "hybrid", self._zone)

    def _reaches(self, similarity: float, question: str) -> bool:
        if similarity >= self._least * ramp(len(_WORD.findall(question)), *_FEW_WORDS):
            return True
        with self._engine.store.read(self._tenant) as reader:
            drawers = reader.count(MEMORIES, Selection(self._selection.clock))
        return similarity >= self._least * ramp(drawers, *_FEW_DRAWERS)

    def _latest_chat(self, *, in_mid_chat: bool) -> list[Hit]:
        """How it ended and how it began, the last message first."""
        with self._engine.store.read(self._tenant) as reader:
            for records in conversations.latest(reader, self._selection, _LATEST_MESSAGES):
                drawers = [record.drawer(MEMORIES) for record in records]
                drawers = [drawer for drawer in drawers if not (is_filler(drawer) or drawer.id in self._withheld)]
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
        unheld = [drawer for drawer in drawers if self._may_give(drawer, drawer.content) and not is_filler(drawer)]
        return [_hit_of(drawer, hit.score, hit.similarity, "ending") for drawer in unheld]

    def _partners_of(self, hits: list[Hit]) -> list[Hit]:
        """The other messages of the hits' exchanges. Filler stays only if it asks, or may be the user's answer."""
        wanted = {position: hit for rank, hit in ranked(hits) for position in partners(hit.drawer, rank)}
        given = {position_of(hit.drawer): hit.drawer for hit in hits}
        found = self._messages_at(wanted.keys() - given.keys())
        for hit in (hit for rank, hit in ranked(hits) if rank < WHOLE_EXCHANGES):
            if turn := self._messages_at(rest_of_turn(hit.drawer, given | found)):
                ends = {position_of(drawer): drawer for drawer in answer_to(hit.drawer, turn) if drawer}
                found, wanted = found | ends, dict.fromkeys(ends, hit) | wanted
        drawers = [drawer for position, drawer in found.items() if position not in given]
        return [
            _hit_of(drawer, min(hits[-1].score, 0.0), wanted[position_of(drawer)].similarity, "exchange")
            for drawer in sorted(drawers, key=lambda drawer: (drawer.at, drawer.conversation, drawer.position))
            if self._may_give(drawer, drawer.content) and (asks(drawer) or not (by_model(drawer) and is_filler(drawer)))
        ]

    def _messages_at(self, positions: Collection[Position]) -> dict[Position, Drawer]:
        if not positions:
            return {}
        with self._engine.indexes.get(self._tenant, MEMORIES) as index:
            drawers = [record.drawer(MEMORIES) for record in index.messages_at(self._selection, positions)]
        return {position_of(drawer): drawer for drawer in drawers}


def with_earlier(question: str, earlier: Sequence[str]) -> str:
    """A follow-up with the turn that it follows."""
    return " ".join([*(text[:_EARLIER_CHARACTERS] for text in earlier[-2:]), question])


def _hit_of(drawer: Drawer, score: float, similarity: float, reason: str) -> Hit:
    return Hit(drawer=drawer, score=score, similarity=similarity, excerpt=readable(drawer.content), why={reason: score})


def _passage_with(drawer: Drawer, text: str) -> str:
    content = encode(drawer.content)
    found = (decode(content[start:end]) for start, end in passages.split(content))
    return next((passage for passage in found if text in passage), text)


def _is_earlier_version(drawer: Drawer) -> bool:
    """A file that is often edited has many, and they are nearly alike."""
    return drawer.kind == "document" and bool(drawer.superseded_by)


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
        is_second_hand = hit.drawer.role == "tool" or (by_model(hit.drawer) and not need.reply)
        worth.append(hit.score - repeats - _MODELS_WORDS * is_second_hand)
        shown[chat] += 1
    return [hits[number] for number in sorted(range(len(hits)), key=lambda number: -worth[number])]
