"""Ask the hooks for a wake-up and for hits, and have the palace build a block of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from graphpalace import Fact, Given, Hit, Palace, PalaceError
from graphpalace.prompt import TokenCounter, count_tokens
from graphpalace_plugins.hooks.events import Recall, Rerank, WakeUp
from graphpalace_plugins.hooks.runner import HookRunner

_CANDIDATES_PER_HIT = 3
_MOST_FACTS = 8
_EARLIER_MESSAGES = 2


@dataclass(frozen=True)
class Request:
    """A question and what the model sees with it. All but `prompt`'s own texts are redacted."""

    question: str
    earlier: tuple[str, ...]
    prompt: tuple[str, ...]


def without_partners(hits: Iterable[Hit]) -> list[Hit]:
    return [hit for hit in hits if "exchange" not in hit.why]


@dataclass(frozen=True)
class Recaller:
    palace: Palace
    runner: HookRunner
    wing: str | None
    wing_to_read: str | None
    timezone: str | tzinfo | None
    count_tokens: TokenCounter | None
    shared: tuple[str, ...] = ()
    project: str | None = None

    def request(self, question: str, earlier: Sequence[str], prompt: Iterable[str]) -> Request:
        redact = self.runner.redact  # the embedder may be someone else's server
        # What is stored is redacted, so the prompt is compared with it in both forms.
        held = dict.fromkeys(form for text in (*prompt, question) if text for form in (text, redact(text)))
        return Request(redact(question), tuple(map(redact, earlier[-_EARLIER_MESSAGES:])), tuple(held))

    def hits(self, request: Request) -> list[Hit]:
        if not request.question.strip():
            return []
        hook, k = self.runner.hook, self.palace.config.context.recall_hits
        recall = Recall(
            palace=self.palace,
            question=request.question,
            wing=self.wing_to_read,
            prompt=request.prompt,
            k=k * _CANDIDATES_PER_HIT if hook.graphpalace_rerank.get_hookimpls() else k,
            earlier=request.earlier,
            timezone=self.timezone,
            project=self.project,
            shared=self.shared,
        )
        hits = list(hook.graphpalace_recall(event=recall) or [])
        rerank = Rerank(palace=self.palace, question=request.question, hits=list(hits), k=k)
        if hits:
            hits = self.runner.guarded("Reranking", lambda: hook.graphpalace_rerank(event=rerank) or rerank.hits, hits)
        beyond = {id(hit) for hit in without_partners(hits)[k:]}
        return [hit for hit in hits if id(hit) not in beyond]

    def block(self, request: Request, max_tokens: int, in_view: Sequence[Given] = ()) -> Given:
        """A step that fails leaves its part out, and the rest is given."""
        guarded = self.runner.guarded
        hits: list[Hit] = guarded("Recall", lambda: self.hits(request), [])
        facts: list[Fact] = guarded("Recalling facts", lambda: self._facts(request), [])
        opening = None
        # A plugin's own text opens a chat once. Ours is asked for on each turn, since a pinned note may have changed.
        if not any(given.opens and any(item.section == "plugin" for item in given.items) for given in in_view):
            share = min(self.palace.config.context.wake_up_tokens, max_tokens // 2 if hits or facts else max_tokens)
            opened = next((given.at for given in in_view if given.opens), None)
            opening = guarded("Wake-up", lambda: self._wake_up(request, share, opened), "")
        return self.palace.context.build(
            request.question,
            hits,
            facts=facts,
            opening=opening,
            in_view=in_view,
            earlier=request.earlier,
            prompt=request.prompt,
            wing=self.wing,
            timezone=self.timezone,
            max_tokens=max_tokens,
            count_tokens=self.count_tokens,
        )

    def _facts(self, request: Request) -> list[Fact]:
        if not request.question or "recall" in self.palace.config.plugins.disabled:
            return []
        return self.palace.facts.about(request.question, _MOST_FACTS, wing=self.wing_to_read)

    def _wake_up(self, request: Request, max_tokens: int, since: datetime | None) -> str:
        event = WakeUp(
            palace=self.palace,
            wing=self.project or self.wing_to_read,
            only_wing=self.project is None or self.wing_to_read is not None,
            prompt=request.prompt,
            max_tokens=max_tokens,
            count_tokens=self.count_tokens,
            timezone=self.timezone,
            project=self.project,
            since=since,
        )
        text: str | None = self.runner.hook.graphpalace_wake_up(event=event)
        if text and (tokens := (self.count_tokens or count_tokens)(text)) > max_tokens:
            raise PalaceError(
                f"A plugin's wake-up has {tokens} tokens. It must keep to event.max_tokens, {max_tokens}."
            )
        return "" if text is None else text  # ours has parts even when it has no text
