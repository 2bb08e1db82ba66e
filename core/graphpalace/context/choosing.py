"""Spend a block's budget on hits: how many of them, how much of each, and with which of their neighbours."""

from collections.abc import Iterator, Sequence

from graphpalace.context.builder import Builder
from graphpalace.context.excerpts import last_question, term_weights, trimmed
from graphpalace.context.exchanges import WHOLE_EXCHANGES, by_model, is_filler, is_short_answer, position_of
from graphpalace.context.items import Item
from graphpalace.context.need import Need
from graphpalace.model import Hit
from graphpalace.text.markup import readable

# The bytes of a hit's text, up to each rank.
_SIZES = ((3, 600), (8, 320), (10**9, 220))
_QUESTION_SIZE = 120
_PARTNER_SIZE = 220
_LATEST_SIZE = 600
_MID_CHAT_HITS = 3
_MID_CHAT_TOKENS = 300
_FAIR_MATCH, _CLEAR_MATCH = 0.275, 0.35
_HITS_OF_A_WEAK_MATCH = 8
_FLOOR = 0.2
"""The share of the best similarity below which a hit is given only to a question about the past."""
_SHARE_FOR_A_WHOLE_REPLY = 0.9
_MOST_MISSES = 4


class Chooser:
    def __init__(self, builder: Builder, hits: Sequence[Hit], question: str, need: Need) -> None:
        self._builder = builder
        self._need = need
        self._hits = [hit for hit in hits if "exchange" not in hit.why]
        self._at = {position_of(hit.drawer): hit for hit in hits if hit.drawer.position is not None}
        self._ranks = {hit.drawer.id: rank for rank, hit in enumerate(hits)}
        self._weights = term_weights(question, (hit.excerpt for hit in self._hits))

    def spend(self, *, opens: bool) -> None:
        builder, need = self._builder, self._need
        hits, within = self._worth_giving(opens=opens)
        if reply := self._reply_asked_for():
            builder.add_start(self._item(reply, _text_of(reply)), within=int(_SHARE_FOR_A_WHOLE_REPLY * within))
        misses = 0
        for rank, hit in enumerate(hits):
            item = self._trimmed(hit, _LATEST_SIZE if need.latest else _size_at(rank))
            # More of a memory that the model has seen comes only when it is asked for.
            if builder.has(hit.drawer.id) and not (need.past and rank < WHOLE_EXCHANGES):
                builder.note(item)
                continue
            if not builder.add(*self._question_before(hit), item, within=within):
                if not (rank == 0 and builder.add_start(item, within=within)) and (misses := misses + 1) > _MOST_MISSES:
                    break
            elif rank < WHOLE_EXCHANGES and not need.latest:
                for partner in self._rest_of_exchange(hit):
                    builder.add(*partner, within=within)

    def _worth_giving(self, *, opens: bool) -> tuple[list[Hit], int]:
        """The hits to try, and how many tokens the block may have with them."""
        hits, need, builder = self._hits, self._need, self._builder
        if not (opens or need.past):
            # No lesser hit takes the place of one that is in view, so a chat that stays on its topic gets little.
            clear = [hit for hit in hits[:_MID_CHAT_HITS] if hit.similarity >= _CLEAR_MATCH]
            return clear, builder.spent + _MID_CHAT_TOKENS
        best = max((hit.similarity for hit in hits), default=0.0)
        if not (need.past or need.broad):
            hits = [hit for rank, hit in enumerate(hits) if rank < WHOLE_EXCHANGES or hit.similarity >= _FLOOR * best]
        return hits if best >= _FAIR_MATCH or need.broad else hits[:_HITS_OF_A_WEAK_MATCH], builder.max_tokens

    def _reply_asked_for(self) -> Hit | None:
        """The model's long text that the question is after: the best hit, or the reply to it."""
        if not self._need.past or self._need.latest:
            return None
        for hit in self._hits[: WHOLE_EXCHANGES if self._need.reply else 1]:
            reply = hit if by_model(hit.drawer) or not self._need.reply else self._neighbour(hit, 1)
            if reply and by_model(reply.drawer) and len(reply.drawer.content) > _SIZES[0][1]:
                return reply
        return None

    def _neighbour(self, hit: Hit, step: int) -> Hit | None:
        position = hit.drawer.position
        return None if position is None else self._at.get((hit.drawer.conversation, position + step))

    def _question_before(self, hit: Hit) -> list[Item]:
        before = self._neighbour(hit, -1)
        if not (before and is_short_answer(hit.drawer) and _asks(before)) or self._builder.has(before.drawer.id):
            return []
        return [self._item(before, last_question(_text_of(before), _QUESTION_SIZE))]

    def _rest_of_exchange(self, hit: Hit) -> Iterator[list[Item]]:
        """What a reply was to, the reply to a message, and a short answer to whichever asks something back."""
        first = self._neighbour(hit, -1 if by_model(hit.drawer) else 1)
        if first and not is_filler(first.drawer) and not self._builder.has(first.drawer.id):
            reply, answer = (hit, self._neighbour(hit, 1)) if by_model(hit.drawer) else (first, self._neighbour(hit, 2))
            yield [self._trimmed(first, _PARTNER_SIZE)]
            if answer and is_short_answer(answer.drawer) and _asks(reply) and not self._builder.has(answer.drawer.id):
                yield [self._item(answer, _text_of(answer))]

    def _item(self, hit: Hit, text: str) -> Item:
        return Item("recall", text, hit.drawer, hit=hit, rank=self._ranks[hit.drawer.id])

    def _trimmed(self, hit: Hit, size: int) -> Item:
        return self._item(hit, trimmed(_text_of(hit), readable(hit.excerpt), self._weights, size))


def _size_at(rank: int) -> int:
    return next(size for limit, size in _SIZES if rank < limit)


def _asks(hit: Hit) -> bool:
    return any(mark in hit.drawer.content[-_QUESTION_SIZE:] for mark in "?？")


def _text_of(hit: Hit) -> str:
    """A plugin may have rewritten the excerpt, and then it is all that may be given."""
    text = readable(hit.drawer.content)
    return text if hit.excerpt in text or hit.excerpt in hit.drawer.content else hit.excerpt
