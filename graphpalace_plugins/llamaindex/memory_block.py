"""A memory block for people who compose their own `Memory`."""

import uuid
from typing import Any

from llama_index.core.llms import ChatMessage
from pydantic import PrivateAttr

from graphpalace import Palace
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.session import on_channel
from graphpalace_plugins.kit.options import split, with_options
from graphpalace_plugins.llamaindex.block import RecallBlock, start_turn, without_repeated_question
from graphpalace_plugins.llamaindex.messages import for_palace, is_question
from graphpalace_plugins.llamaindex.progress import Progress

_CHATS_KEPT = 1024


class PalaceMemoryBlock(RecallBlock):
    """Recalls, and stores what its `Memory` shows it: the history at each read, and whatever overflows.

    The conversation is the memory's `session_id`. The keywords are the kit's `Options`, and raise as they do in
    `Session`, or else `BaseMemoryBlock`'s.
    """

    accept_short_term_memory: bool = True
    capture: bool = True

    _chats: dict[str, Progress] = PrivateAttr(default_factory=dict)

    @with_options
    def __init__(self, palace: Palace, **options: Any) -> None:
        ours, placement, options = split(options)
        capture = ours.pop("capture", True)  # which is a field here, and may be changed
        session = on_channel(Session(palace, conversation=uuid.uuid4().hex, **ours), options.get("name", ""))
        super().__init__(session=session, placement=placement, **options)
        self.capture = capture

    async def aput(
        self, messages: list[ChatMessage], from_short_term_memory: bool = False, session_id: str | None = None
    ) -> None:
        """Store whatever is new in a stretch of the history. With no `session_id`, it is of the chat last seen."""
        said = for_palace(messages, tool_use=self.session._tool_use)
        stored = self._switch_to(session_id).drop(said)
        if self.capture and not stored and (self.accept_short_term_memory or not from_short_term_memory):
            await self.session.arecord_history(said)

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> list[ChatMessage]:
        history = without_repeated_question(messages or [])
        progress = self._switch_to(block_kwargs.get("session_id"))
        if self.capture and (said := for_palace(history, tool_use=self.session._tool_use)):
            await progress.read(self.session, said)
        if history and is_question(history[-1]):
            start_turn(self)
        return await super()._aget(messages, **block_kwargs)

    def _switch_to(self, session_id: str | None) -> Progress:
        chat = self.session.conversation = session_id or self.session.conversation
        progress = self._chats[chat] = self._chats.pop(chat, Progress())
        if len(self._chats) > _CHATS_KEPT:
            del self._chats[next(iter(self._chats))]
        return progress
