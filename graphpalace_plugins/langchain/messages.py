"""Read LangChain's messages: who spoke, which turns are private, and where the memory block goes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, HumanMessage, SystemMessage, ToolMessage

from graphpalace import Message
from graphpalace_plugins.hooks.forms import StandardForm
from graphpalace_plugins.hooks.using.calls import calls_in, results_in
from graphpalace_plugins.hooks.using.log import Step
from graphpalace_plugins.kit.tenants import PAUSED

M = TypeVar("M", bound=BaseMessage)

_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}


class _Form(StandardForm):
    """Each turn reads a whole thread, so the usual message takes a short cut."""

    def read(self, message: BaseMessage) -> Message | None:
        """An agent's state may hold roles of the application's own, which are no error here."""
        if (who := role(message)) and isinstance(text := message.content, str):
            return Message(who, text, id=message.id or None, speaker=(message.name or None) if who == "user" else None)
        return super().read(message) if who or is_summary(message) else None

    def signature(self, message: BaseMessage) -> str:
        return "" if isinstance(message.content, str) else super().signature(message)


FORM = _Form()


def is_summary(message: BaseMessage | None) -> bool:
    return message is not None and "lc_source" in message.additional_kwargs and FORM.is_summary(message)


def role(message: BaseMessage) -> str | None:
    """Who spoke, or None for what nobody said: system prompts, tool results and summaries."""
    if is_summary(message):
        return None
    if who := _ROLES.get(message.type):
        return who
    if isinstance(message, ChatMessage):
        return _ROLES.get(message.role)
    return "user" if isinstance(message, HumanMessage) else "assistant" if isinstance(message, AIMessage) else None


def spoken(messages: Iterable[BaseMessage]) -> list[BaseMessage]:
    return [message for message in messages if role(message)]


def for_palace(
    messages: Iterable[BaseMessage], tool_use: bool, id_of: Callable[[str | None], str | None] = lambda id: id
) -> list[Step]:
    """What was said, under the ids that `id_of` gives, and with `tool_use` the traffic of tools."""
    steps: list[Step] = []
    for message in messages:
        if role(message) and (said := FORM.read(message)):
            steps.append(said if (id := id_of(said.id)) == said.id else replace(said, id=id))
            steps += calls_in(message) if tool_use else ()
        elif tool_use and isinstance(message, ToolMessage):
            steps += results_in(message)
    return steps


def turn_start(messages: Sequence[BaseMessage]) -> int:
    """The position of the user's last message, or 0 if it has been summarized away."""
    return next((position for position in reversed(range(len(messages))) if role(messages[position]) == "user"), 0)


def marked_private(message: M) -> M:
    """The mark is in `response_metadata`, which no provider is sent."""
    return message.model_copy(update={"response_metadata": {**message.response_metadata, PAUSED: True}})


def in_private_turn(messages: Sequence[BaseMessage]) -> bool:
    return any(message.response_metadata.get(PAUSED) for message in messages[turn_start(messages) :])


def without_private_turns(messages: Iterable[BaseMessage]) -> list[BaseMessage]:
    public, private = [], False
    for message in messages:
        private = bool(message.response_metadata.get(PAUSED)) or (private and role(message) != "user")
        if not private:
            public.append(message)
    return public


def as_said(message: BaseMessage) -> Message | None:
    """A private question and a public one differ."""
    who, text = role(message), message.content if isinstance(message.content, str) else message.text
    privacy = {PAUSED: message.response_metadata.get(PAUSED)}
    return Message(who, text, speaker=message.name, metadata=privacy) if who else None


def with_block(system: SystemMessage | None, block: str) -> SystemMessage:
    """A copy of the system message that ends with the block. Its own content blocks keep their cache marks."""
    if system is None or not system.content:
        return SystemMessage(block)
    text = f"\n\n{block}"
    if isinstance(system.content, str):
        return system.model_copy(update={"content": system.content + text})
    return system.model_copy(update={"content": [*system.content, {"type": "text", "text": text}]})
