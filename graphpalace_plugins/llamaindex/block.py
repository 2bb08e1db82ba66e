"""The memory block that puts wake-up and recall in front of a chat history."""

import copy
from typing import Any

from llama_index.core.llms import ChatMessage, MessageRole, TextBlock
from llama_index.core.memory import BaseMemoryBlock
from pydantic import Field, PrivateAttr

from graphpalace.prompt import strip_blocks
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.llamaindex.messages import is_question, is_reply

# ReActAgent throws away a prompt's first system message, so the memories come second.
_LEAD_IN = "Notes from long-term memory follow."


class RecallBlock(BaseMemoryBlock[list[ChatMessage]]):
    """Reads from one session, and stores nothing. It works in any `Memory`.

    It gives messages, since text would go through `Memory`'s template, which reads markup in what it renders.
    """

    name: str = "graphpalace"
    accept_short_term_memory: bool = False
    session: Session = Field(exclude=True, repr=False)

    _question: str | None = PrivateAttr(default=None)
    _context: str = PrivateAttr(default="")

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> list[ChatMessage]:
        context = await self._context_for(messages or [])
        return [ChatMessage(role="system", content=text) for text in (_LEAD_IN, context)] if context else []

    async def _aput(self, messages: list[ChatMessage]) -> None:
        """A block is handed only what overflows the history, which is too little and too late to capture."""

    async def _context_for(self, messages: list[ChatMessage]) -> str:
        questions = [message.content or "" for message in messages if is_question(message)]
        question = questions[-1] if questions else ""
        prompt = [message.content or "" for message in messages]
        if messages and question == self._question:
            if is_reply(messages[-1]):
                # Agents read once more after answering. A copy leaves `last_recall` as the model saw it.
                return await copy.copy(self.session).acontext(prompt=prompt)
            if questions[-2:] == [question, question] and not is_reply(messages[-2]):
                return self._context  # after each tool call, agents pass the open question again
        context = await self.session.acontext(question, prompt=prompt)
        self._question, self._context = question, context
        return context


def start_turn(block: RecallBlock) -> None:
    """Recall afresh, even if the next question is the same as the last. As a method, it would be public."""
    block._question = None


def without_recall(messages: list[ChatMessage]) -> list[ChatMessage]:
    """The messages without what the block added to them."""
    kept = []
    for message in messages:
        blocks = [block for block in message.blocks if not _is_recall(block, message.role)]
        if blocks or not message.blocks:
            kept.append(message.model_copy(update={"blocks": blocks}))
    return kept


def with_recall_in_question(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Move the block's text from its system message to the start of the latest user message."""
    recalled = [
        block
        for message in messages
        for block in message.blocks
        if isinstance(block, TextBlock) and block.text != _LEAD_IN and _is_recall(block, message.role)
    ]
    history = without_recall(messages)
    question = next(filter(is_question, reversed(history)), None)
    if question:
        question.blocks = [*recalled, *question.blocks]
    elif recalled:
        history.append(ChatMessage(role="user", blocks=recalled))
    return history


def _is_recall(block: object, role: MessageRole) -> bool:
    if not isinstance(block, TextBlock) or not block.text:
        return False
    return not strip_blocks(block.text) or (role == MessageRole.SYSTEM and block.text == _LEAD_IN)
