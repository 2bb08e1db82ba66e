"""Recall for work on one project, which is a wing.

Requests such as "fix the failing test" are alike in every project, so likeness alone is not enough.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from heapq import merge

from graphpalace.context.need import need_of
from graphpalace.context.recall import CLEAR_MATCH, Recall
from graphpalace.engine import Engine
from graphpalace.model import GENERAL, MEMORIES, Hit
from graphpalace.search.search import search_each
from graphpalace.text.query import shortened
from graphpalace.text.terms import words
from graphpalace.text.work import is_a_task, particular_words

_DEPTH_ELSEWHERE = 20
_MOST_FROM_OTHER_PROJECTS = 3
_MOST_WORDS_NEEDED, _FEWEST_WORDS_FOR_A_TASK = 3, 2


class ProjectRecall(Recall):
    def __init__(self, engine: Engine, tenant: str, project: str, zone: tzinfo, prompt: Sequence[str]) -> None:
        super().__init__(engine, tenant, None, zone, prompt)
        self._project = project

    def _search(self, question: str, depth: int) -> list[Hit]:
        """The project is searched apart, so that the others cannot crowd it out."""
        everywhere, now = self._selection, self._selection.clock
        selections = [(replace(everywhere, wing=self._project), depth), (everywhere, _DEPTH_ELSEWHERE)]
        own, found = search_each(self._engine, self._tenant, MEMORIES, question, selections, now, "hybrid", self._zone)
        # A question about the past that the project answers less well may be about another.
        rivals = (hit.similarity for hit in own if self._may_give(hit.drawer, hit.excerpt))
        to_beat = max(rivals, default=0.0) if need_of(question).past else 1.0
        asked, elsewhere = shortened(question), [hit for hit in found if hit.drawer.wing != self._project]
        notes = [hit for hit in elsewhere if hit.drawer.wing == GENERAL and hit.drawer.conversation is None]
        others = [hit for hit in elsewhere if _names(asked, hit.drawer.wing)]
        bears_on = partial(self._bears_on, particular_words(asked), is_a_task(asked), to_beat)
        others = others or [hit for hit in elsewhere if hit not in notes and bears_on(hit)]
        # Search orders by more than the score, so each list keeps its order.
        return list(merge(own, notes, others[:_MOST_FROM_OTHER_PROJECTS], key=lambda hit: -hit.score))

    def _bears_on(self, topic: set[str], is_work: bool, to_beat: float, hit: Hit) -> bool:
        """It is near in meaning, and has what is particular to the question. That a like task was set is no help."""
        shared, needed = len(topic.intersection(words(hit.excerpt))), min(len(topic) // 2 + 1, _MOST_WORDS_NEEDED)
        if is_work and (shared < _FEWEST_WORDS_FOR_A_TASK or (hit.drawer.role == "user" and is_a_task(hit.excerpt))):
            return False
        is_clear = shared >= needed and hit.similarity >= CLEAR_MATCH * self._least
        return is_clear or (shared > 0 and hit.similarity > to_beat)

    def _latest_chat(self, *, in_mid_chat: bool) -> list[Hit]:
        own = Recall(self._engine, self._tenant, self._project, self._zone, self._prompt)
        own._withheld = self._withheld
        return own._latest_chat(in_mid_chat=in_mid_chat)


def _names(question: str, wing: str) -> bool:
    """A wing such as "blog" is an everyday word too, so it must be spoken of as a place."""
    name = re.escape(wing)
    place = rf"\b(?:in|for|from|does|did|like) {name}(?![\w-])|\b{name}(?:'s| (?:project|repo\w*|codebase))\b"
    return wing != GENERAL and bool(re.search(place, question, re.IGNORECASE))
