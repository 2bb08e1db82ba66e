"""Recall for work on one project, which is a wing.

Requests such as "fix the failing test" are alike in every project, so likeness alone is not enough.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo
from heapq import merge

from graphpalace.context.need import need_of
from graphpalace.context.recall import CLEAR_MATCH, Recall
from graphpalace.engine import Engine
from graphpalace.model import GENERAL, MEMORIES, Hit
from graphpalace.search.search import search
from graphpalace.text.english import TIME_AND_TALK
from graphpalace.text.query import shortened
from graphpalace.text.smalltalk import PLEASANTRIES
from graphpalace.text.terms import words

_DEPTH_ELSEWHERE = 20
_MOST_FROM_OTHER_PROJECTS = 3
_MOST_WORDS_NEEDED = 3
_EVERYDAY_WORK = """
    add again api app bad branch break bug build bump call case change check ci class clean cleanup code command comment
    commit compile config continue create debug delete dependency deploy dev diff doc documentation edit endpoint error
    everything explain fail failure feature file find finish first fix folder format function get git go green handle
    help implement improve install issue job keep latest let like line lint linter list local locally log look main make
    master merge message method missing module move need new next now old one open package page pass pr problem
    production project pull push put read readme rebase refactor release remove rename repo repository request rerun
    restart revert review right run script see server set setup show simplify staging start step still stop suite sure
    take task test thing tidy try type typo undo unit unused update upgrade use variable version want warning way work
    write wrong
"""
_NO_TOPIC = PLEASANTRIES | frozenset(words(_EVERYDAY_WORK + TIME_AND_TALK))


class ProjectRecall(Recall):
    def __init__(self, engine: Engine, tenant: str, wing: str | None, zone: tzinfo, prompt: Sequence[str]) -> None:
        super().__init__(engine, tenant, None, zone, prompt)
        self._wing = wing

    def _search(self, question: str, depth: int) -> list[Hit]:
        """The project is searched apart, so that the others cannot crowd it out."""
        own = self._search_in(self._wing, question, depth)
        asked = set(words(shortened(question)))
        elsewhere = [hit for hit in self._search_in(None, question, _DEPTH_ELSEWHERE) if hit.drawer.wing != self._wing]
        general = [hit for hit in elsewhere if hit.drawer.wing == GENERAL and hit.drawer.conversation is None]
        # A question about the past that the project answers less well may be about another.
        to_beat = max((hit.similarity for hit in own), default=0.0) if need_of(question).past else 1.0
        others = [hit for hit in elsewhere if hit not in general and self._bears_on(asked, hit, to_beat)]
        # Search orders by more than the score, so each list keeps its order.
        return list(merge(own, general, others[:_MOST_FROM_OTHER_PROJECTS], key=lambda hit: -hit.score))

    def _search_in(self, wing: str | None, question: str, depth: int) -> list[Hit]:
        selection = replace(self._selection, wing=wing)
        return search(
            self._engine, self._tenant, MEMORIES, question, selection, depth, selection.clock, "hybrid", self._zone
        )

    def _bears_on(self, asked: set[str], hit: Hit, to_beat: float) -> bool:
        """The question names its project, or it is near in meaning and has what is particular to the question."""
        name, topic = set(words(hit.drawer.wing)), asked - _NO_TOPIC
        if name - _NO_TOPIC and name <= asked and hit.drawer.wing != GENERAL:
            return True
        shared, needed = len(topic.intersection(words(hit.excerpt))), min(len(topic) // 2 + 1, _MOST_WORDS_NEEDED)
        is_clear = shared >= needed and hit.similarity >= CLEAR_MATCH * self._least
        return is_clear or (shared > 0 and hit.similarity > to_beat)

    def _latest_chat(self, *, in_mid_chat: bool) -> list[Hit]:
        return Recall(self._engine, self._tenant, self._wing, self._zone, self._prompt)._latest_chat(
            in_mid_chat=in_mid_chat
        )
