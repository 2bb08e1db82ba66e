"""Spend a block's budget on hits: how many of them, how much of each, and with which of their neighbours."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from heapq import nlargest

from graphpalace.checks import encode
from graphpalace.context.builder import Builder
from graphpalace.context.excerpts import last_question, term_weights, trimmed
from graphpalace.context.exchanges import (
    WHOLE_EXCHANGES,
    Position,
    answer_to,
    asks,
    by_model,
    is_filler,
    is_fragment,
    is_short_answer,
    position_of,
    ranked,
)
from graphpalace.context.items import Item, source_of
from graphpalace.context.need import Need
from graphpalace.context.recall import CLEAR_MATCH
from graphpalace.model import Hit
from graphpalace.text import passages
from graphpalace.text.markup import readable

# The bytes of a hit's text, up to each rank.
_SIZES = ((3, 600), (8, 320), (10**9, 220))
_QUESTION_SIZE = 120
_PARTNER_SIZE = 220
_LATEST_SIZE = 600
_MID_CHAT_HITS = 3
_FEWEST_TOKENS, _MID_CHAT_TOKENS = 100, 250
_MOST_COMMANDS, _COMMAND_TOKENS = 3, 250
_MID_CHAT_SHARED_HITS, _SHARED_TOKENS = 2, 400
_ANY_MATCH = 0.15
_SHARE_FOR_A_WHOLE_REPLY = 0.9
_MOST_MISSES = 4
_HAS_A_QUESTION = re.compile(r"[?？]|\b(?:what|how|when|where|which|who|(?:is|can|do|should) (?:i|we|it|that))\b", re.I)
_BLANK_LINES = re.compile(r"\n(?:[^\S\n]*+\n)+")


class Chooser:
    def __init__(self, builder: Builder, hits: Sequence[Hit], question: str, need: Need) -> None:
        self._builder = builder
        self._need = need
        self._commands = [hit for hit in hits if "command" in hit.why]
        self._hits = [hit for hit in hits if "exchange" not in hit.why and "command" not in hit.why]
        self._at: dict[str | None, dict[Position, Hit]] = {}
        """The messages, by the tenant that shares them."""
        for hit in hits:
            self._at.setdefault(hit.drawer.shared_by, {})[position_of(hit.drawer)] = hit
        self._ranks = {source_of(hit.drawer): rank for rank, hit in ranked(hits)}
        self._question = question

    @cached_property
    def _weights(self) -> dict[int, float]:
        return term_weights(self._question, (hit.excerpt for hit in self._hits))

    def spend(self, *, opens: bool, min_similarity: float) -> None:
        builder, need = self._builder, self._need
        hits, within = self._worth_giving(opens, min_similarity)
        own = [hit for hit in self._commands if hit.drawer.wing == builder.wing]
        for hit in (own or self._commands)[:_MOST_COMMANDS]:
            builder.add(self._item(hit, _text_of(hit)), within=builder.spent + builder.frame + _COMMAND_TOKENS)
        if reply := self._reply_asked_for():
            builder.add_start(self._item(reply, _text_of(reply)), within=int(_SHARE_FOR_A_WHOLE_REPLY * within))
        misses = 0
        for rank, hit in ranked(hits):
            if rank >= WHOLE_EXCHANGES and self._is_stray(hit):
                continue
            was_seen = self._has(hit)
            item = self._trimmed(hit, _LATEST_SIZE if need.latest else _size_of(hit, rank))
            # More of a memory that the model has seen comes only when it is asked for.
            if was_seen and not (need.past and rank < WHOLE_EXCHANGES):
                builder.note(item)
            elif not self._add(hit, item, within):
                misses += 1
                if misses > _MOST_MISSES:
                    break
                continue
            if rank < WHOLE_EXCHANGES and (opens or need.past or not was_seen) and not need.latest:
                for partner in self._rest_of_exchange(hit):
                    builder.add(partner, within=within)

    def _has(self, hit: Hit) -> bool:
        return self._builder.has(source_of(hit.drawer))

    def _is_stray(self, hit: Hit) -> bool:
        """A tool's output, or a message such as "shorter" that answers no question, which only its chat has brought."""
        if hit.drawer.role == "tool":
            return not hit.why.get("words")
        is_unrelated = not hit.why.get("words") and hit.similarity < _ANY_MATCH
        return is_unrelated and is_fragment(hit.drawer) and not self._question_before(hit)

    def _add(self, hit: Hit, item: Item, within: int) -> bool:
        """One of the best hits is trimmed further if it must be, the very best is cut, and any other is left out."""
        builder, before = self._builder, self._question_before(hit)
        if builder.add(*before, item, within=within):
            return True
        if item.rank >= WHOLE_EXCHANGES:
            return False
        item = self._trimmed(hit, _SIZES[-1][1])
        return builder.add(*before, item, within=within) or (item.rank == 0 and builder.add_start(item, within=within))

    def _worth_giving(self, opens: bool, min_similarity: float) -> tuple[list[Hit], int]:
        """The hits to try, and how many tokens the block may have with them."""
        builder, need = self._builder, self._need
        if opens or (need.past and not need.in_passing):
            return self._hits, builder.safe_tokens
        # No lesser hit takes the place of one that is in view, so a chat that stays on its topic gets little.
        best = (hit for rank, hit in ranked(self._hits) if rank < _MID_CHAT_HITS)
        clear = [hit for hit in best if hit.similarity >= CLEAR_MATCH * min_similarity]
        # Each later request pays for a block again, so a chat that has had a budget's worth gets only a line or two.
        left = min(builder.max_tokens - builder.tokens_in_view(), _MID_CHAT_TOKENS) if clear else 0
        if shared := self._shared_answers(min_similarity):
            return [*shared, *(hit for hit in clear if hit not in shared)], builder.spent + _SHARED_TOKENS
        return clear, builder.spent + (_MID_CHAT_TOKENS if need.past else max(left, _FEWEST_TOKENS))

    def _shared_answers(self, min_similarity: float) -> list[Hit]:
        """Shared knowledge is there to be asked at any time, and a short question is never very like a document."""
        best = nlargest(_MID_CHAT_SHARED_HITS, (h for h in self._hits if h.drawer.shared_by), lambda h: h.similarity)
        fair = [hit for hit in best if hit.similarity >= min_similarity]
        if best and not fair and _HAS_A_QUESTION.search(self._question):
            fair = best[:1]
        return [hit for hit in fair if not self._has(hit)]

    def _reply_asked_for(self) -> Hit | None:
        """The model's long text that the question is after: the best hit, or the reply to it."""
        if not self._need.past or self._need.latest or self._need.in_passing:
            return None
        for hit in self._hits[: WHOLE_EXCHANGES if self._need.reply else 1]:
            reply = hit if by_model(hit.drawer) or not self._need.reply else self._reply_to(hit)
            if reply and by_model(reply.drawer) and len(reply.drawer.content) > _PARTNER_SIZE:
                return reply
        return None

    def _neighbour(self, hit: Hit, step: int) -> Hit | None:
        position, known = hit.drawer.position, self._at[hit.drawer.shared_by]
        return None if position is None else known.get((hit.drawer.conversation, position + step))

    def _reply_to(self, hit: Hit) -> Hit | None:
        """An agent may call tools, and say what it is about to do, before it answers."""
        known = self._at[hit.drawer.shared_by]
        answer, _ = answer_to(hit.drawer, {position: each.drawer for position, each in known.items()})
        return known[position_of(answer)] if answer else self._neighbour(hit, 1)

    def _question_before(self, hit: Hit) -> list[Item]:
        before = self._neighbour(hit, -1)
        if not (before and is_short_answer(hit.drawer) and asks(before.drawer)) or self._has(before):
            return []
        return [self._item(before, last_question(_text_of(before), _QUESTION_SIZE))]

    def _rest_of_exchange(self, hit: Hit) -> Iterator[Item]:
        """What a reply was to, or the reply to a message, and a short answer to what that reply asks back."""
        other = self._neighbour(hit, -1) if by_model(hit.drawer) else self._reply_to(hit)
        if "update" in hit.why and other is self._neighbour(hit, 1):
            return  # only an agent's work says what the change came to
        reply = hit if by_model(hit.drawer) else other
        answer = reply and asks(reply.drawer) and self._neighbour(reply, 1)
        if other and not (is_filler(other.drawer) or other.drawer.role == "tool" or self._has(other)):
            yield self._trimmed(other, _PARTNER_SIZE)
        if reply and answer and is_short_answer(answer.drawer) and self._has(reply):
            yield self._item(answer, _text_of(answer))

    def _item(self, hit: Hit, text: str) -> Item:
        return Item("recall", text, hit.drawer, hit=hit, rank=self._ranks[source_of(hit.drawer)])

    def _trimmed(self, hit: Hit, size: int) -> Item:
        text = trimmed(_text_of(hit), readable(hit.excerpt), self._weights, size)
        return self._item(hit, text if "```" in text else _BLANK_LINES.sub("\n", text))


def _size_of(hit: Hit, rank: int) -> int:
    return _PARTNER_SIZE if "update" in hit.why else next(size for limit, size in _SIZES if rank < limit)


def _text_of(hit: Hit) -> str:
    """If a plugin has rewritten or cut the excerpt, that is all that may be given."""
    content, excerpt = encode(hit.drawer.content), encode(hit.excerpt)
    is_a_passage = any(content[start:end] == excerpt for start, end in passages.split(content))
    return readable(hit.drawer.content if is_a_passage else hit.excerpt)
