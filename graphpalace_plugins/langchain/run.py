"""One run of an agent: what it has to keep, and what it has recalled."""

import uuid
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from itertools import count
from typing import Any

from langchain_core.messages import BaseMessage

from graphpalace_plugins.hooks import Session
from graphpalace_plugins.kit.histories import KeptHistory
from graphpalace_plugins.kit.options import Placement
from graphpalace_plugins.kit.retries import without_retries
from graphpalace_plugins.kit.run import Delivery
from graphpalace_plugins.langchain.messages import (
    FORM,
    as_said,
    for_palace,
    is_summary,
    role,
    spoken,
    turn_start,
    without_private_turns,
)


class AgentRun:
    """One run of an agent. `opening` has the messages that it began with, and is None for a run that resumes."""

    def __init__(self, session: Session, placement: Placement, opening: Sequence[BaseMessage] | None = None) -> None:
        self.session = session
        self.failed = False
        """Whether the latest call of the model raised."""
        self._own_id = uuid.uuid4().hex
        self._opening = None if opening is None else self._with_ids(opening)
        self._history_ids: set[str | None] | None = None
        self._question: BaseMessage | None = None
        self._first_ids: dict[str | None, str | None] = {}
        self._kept = KeptHistory(session)
        self._delivery = Delivery(session, FORM, placement)

    @property
    def unscreened(self) -> bool:
        """Whether its input has yet to pass the other middleware, which may redact or refuse it."""
        return self._opening is not None

    def take_over_from(self, earlier: "AgentRun", messages: Sequence[BaseMessage]) -> None:
        """If this run asks again what the model failed to answer, it is a retry, and the question is kept once."""
        if earlier is not self:
            self._kept.follow(earlier._kept)
        if not (earlier.failed and earlier._question and messages and self.unscreened):
            return
        before, now = earlier._question, self._with_ids(messages)[turn_start(messages)]
        if before.text == now.text and all(message.id != before.id for message in messages):
            self._first_ids[now.id] = earlier._first_ids.get(before.id, before.id)
            self.session.conversation = earlier.session.conversation

    def capture(self, messages: Sequence[BaseMessage], *, private: bool, redacting: bool = False) -> None:
        """Keep the history the first time, and the current turn each time."""
        messages, tool_use = self._with_ids(messages), self.session._tool_use
        with self.session.paused() if private else nullcontext():
            if self._history_ids is None:
                retries = {message.id for message in messages}
                messages = without_retries(messages, as_said)
                retries -= {message.id for message in messages}
                messages = messages if redacting else [*self._summarized_away(messages), *messages]
                history = self._history(messages)
                public = without_private_turns(history)
                self._kept.record_history(for_palace(public, tool_use, lambda id: None if self._is_own(id) else id))
                self._history_ids, self._opening = {message.id for message in history} | retries, None
            fresh = [message for message in messages if message.id not in self._history_ids]
            turn = fresh if private else without_private_turns(fresh)
            self._kept.record_turn(for_palace(turn, tool_use, lambda id: self._first_ids.get(id, id)))

    def keep_out(self, messages: Iterable[BaseMessage]) -> None:
        with self.session.paused():
            self.session.record_messages(for_palace(messages, self.session._tool_use))

    def prepare(self, state: Sequence[BaseMessage], sent: Sequence[BaseMessage], system: str) -> tuple[list[Any], str]:
        """The messages to be sent, and a block for the system prompt."""
        question = self._find_question(state)
        last = next((message for message in reversed(sent) if role(message) == "user" or is_summary(message)), None)
        return self._delivery.prepare(sent, system, question if last is None or is_summary(last) else None)

    def _find_question(self, messages: Sequence[BaseMessage]) -> str:
        asked = next((message for message in reversed(self._with_ids(messages)) if role(message) == "user"), None)
        self._question = asked or self._question or next(filter(is_summary, messages), None)
        return str(self._question.text) if self._question else ""

    def _with_ids(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        """Some graphs leave a message with no id. Within this run, its place among such messages stands for one."""
        ids = (f"{self._own_id}:{place}" for place in count())
        return [message if message.id else message.model_copy(update={"id": next(ids)}) for message in messages]

    def _is_own(self, id: str | None) -> bool:
        return str(id).startswith(self._own_id)

    def _history(self, messages: Sequence[BaseMessage]) -> Sequence[BaseMessage]:
        if self._opening is None:
            start = turn_start(messages)  # a question with no id was stored under another, so only its text finds it
            return messages[: start + any(self._is_own(message.id) for message in messages[start : start + 1])]
        said = spoken(self._opening)
        asks = bool(said) and role(said[-1]) == "user"
        earlier = {message.id for message in self._opening} - ({said[-1].id} if asks else set())
        return [message for message in messages if message.id in earlier]

    def _summarized_away(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        """The input that a summary replaced before the first call of the model."""
        opening = {message.id: message for message in self._opening or ()}
        summarized = any(is_summary(message) and message.id not in opening for message in messages)
        if not summarized:
            return []
        # If other middleware rewrote what is left, then what it would have made of the rest is unknown.
        rewritten = any(message.text != opening.pop(message.id, message).text for message in messages)
        return [] if rewritten else list(opening.values())
