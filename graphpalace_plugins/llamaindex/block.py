"""The memory block that gives a chat's history its memory."""

import asyncio
import copy
from typing import Any

from llama_index.core.base.llms.types import ContentBlock
from llama_index.core.llms import ChatMessage, MessageRole, TextBlock
from llama_index.core.memory import BaseMemoryBlock
from pydantic import Field, PrivateAttr

from graphpalace.prompt import strip_blocks
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.session import prepared
from graphpalace_plugins.kit.options import Placement
from graphpalace_plugins.llamaindex.messages import ChatMessageForm, is_answer, is_question, is_reply

# ReActAgent throws away a prompt's first system message, so the memories come second.
_LEAD_IN = "Notes from long-term memory follow."


class RecallBlock(BaseMemoryBlock[list[ChatMessage]]):
    """Reads from one session, and stores nothing. It works in any `Memory`.

    A block's result can only go before the history or into its last question. So, as `Memory` itself does, it writes
    into the copy of the history that it is shown. What has no question to go with is returned as system messages: text
    would go through `Memory`'s template, which reads markup in what it renders.
    """

    name: str = "graphpalace"
    accept_short_term_memory: bool = False
    session: Session = Field(exclude=True, repr=False)
    placement: Placement = "user"

    _question: str | None = PrivateAttr(default=None)
    _context: str = PrivateAttr(default="")
    _sent: tuple[object, list[ChatMessage]] = PrivateAttr(default=(None, []))
    """The history that was last read, and what it became."""

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> list[ChatMessage]:
        messages = messages or []
        # Only a `Memory` passes the session id. Another caller's messages are its own.
        if self.placement == "user" and "session_id" in block_kwargs and any(map(is_question, messages)):
            context = await asyncio.to_thread(self._insert, messages)
        else:
            context = await self._context_for(messages)
        return [ChatMessage(role="system", content=text) for text in (_LEAD_IN, context)] if context else []

    async def _aput(self, messages: list[ChatMessage]) -> None:
        """A block is handed only what overflows the history, which is too little and too late to capture."""

    def _insert(self, messages: list[ChatMessage]) -> str:
        """Put each question's block into it. Return the last one's, if that question is not in the history yet."""
        history = without_repeated_question(messages)
        question = next(filter(is_question, reversed(history))).content or ""
        is_over = is_answer(history[-1]) and question == self._question  # agents read once more after answering
        self._question, is_pending = question, _is_input(history[-1])
        occasion = [self.session.conversation, *(message.content for message in history)]
        read, request = self._sent
        if len(history) == len(messages):
            request = prepared(self.session, history, ChatMessageForm(), recall=not is_over)
        elif read != occasion:
            # An agent holds its open turn's replies out of the history, so an empty one stands for them.
            request = prepared(self.session, [*history, ChatMessage(role="assistant")], ChatMessageForm())[:-1]
        # Nor can their thinking be dropped, so until the turn ends it gets the same, even after a deletion.
        self._sent = None if is_pending else occasion, [sent.model_copy(deep=True) for sent in request]
        for message, sent in zip(history, request, strict=True):
            message.blocks = sent.blocks
        return (request[-1].content or "").removesuffix(question).strip() if is_pending else ""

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


def without_repeated_question(messages: list[ChatMessage]) -> list[ChatMessage]:
    """An agent puts its question in the history, and then passes it again with each read."""
    # Another palace's block may have given the first its memory already.
    questions = [strip_blocks(message.content or "").strip() for message in messages if is_question(message)]
    repeated = len(questions) > 1 and questions[-1] == questions[-2]
    return messages[:-1] if repeated and _is_input(messages[-1]) and not is_answer(messages[-2]) else messages


def without_recall(messages: list[ChatMessage]) -> list[ChatMessage]:
    """The messages without what the block added to them."""
    kept = []
    for message in messages:
        blocks = [own for block in message.blocks if (own := _own_part(block, message.role))]
        if blocks or not message.blocks:
            kept.append(message.model_copy(update={"blocks": blocks}))
    return kept


def with_recall_last(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Move the block's system messages to the end, as the user's, where the question is about to follow."""
    for position, message in enumerate(messages[:-1]):
        if message.role == MessageRole.SYSTEM and message.blocks[-1:] == [TextBlock(text=_LEAD_IN)]:
            others = message.blocks[:-1]  # of other memory blocks
            rest = [*messages[:position], *([ChatMessage(role="system", blocks=others)] if others else [])]
            return [*rest, *messages[position + 2 :], ChatMessage(role="user", blocks=messages[position + 1].blocks)]
    return messages


def _is_input(message: ChatMessage) -> bool:
    """`Memory` makes a bare message of its `input`, whereas one that comes from the chat store has every field."""
    return is_question(message) and "additional_kwargs" not in message.model_fields_set


def _own_part(block: ContentBlock, role: MessageRole) -> ContentBlock | None:
    if not isinstance(block, TextBlock) or not block.text:
        return block
    text = "" if role == MessageRole.SYSTEM and block.text == _LEAD_IN else strip_blocks(block.text)
    return block.model_copy(update={"text": text}) if text else None
