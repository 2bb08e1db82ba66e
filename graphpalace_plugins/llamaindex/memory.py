"""A LlamaIndex `Memory` that keeps every turn in a palace and recalls from it."""

import asyncio
import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NoReturn, Self, cast

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import InsertMethod, Memory
from llama_index.core.storage.chat_store.base_db import MessageStatus
from pydantic import PrivateAttr

from graphpalace import InputError, Palace, PalaceError
from graphpalace_plugins import _DEFAULT
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.adapting import private_turn, setting
from graphpalace_plugins.kit.options import split, with_options
from graphpalace_plugins.kit.retries import unanswered_in
from graphpalace_plugins.llamaindex.block import RecallBlock, start_turn, with_recall_last, without_recall
from graphpalace_plugins.llamaindex.messages import for_palace, is_question

# The tasks and threads of a run inherit this, so a run that starts in a pause stays private after the pause ends.
_paused_sessions: ContextVar[tuple[Session, ...]] = ContextVar("graphpalace_paused_sessions", default=())


class PalaceMemory(Memory):
    """One chat's memory: LlamaIndex's short-term history, with a palace behind it.

    Make it with `from_palace`. Making it any other way, or pickling it, raises `PalaceError`.
    """

    _recall: RecallBlock = PrivateAttr()
    _pauses: int = PrivateAttr(default=0)
    _private_turn: bool = PrivateAttr(default=False)

    @classmethod
    @with_options
    def from_palace(cls, palace: Palace, session_id: str | None = None, **options: Any) -> Self:
        """Return a memory for the conversation `session_id`, or with None for a new one.

        The keywords are the kit's `Options`, and those of `Memory.from_defaults`. A `chat_history` among them is stored
        too, and `insert_method="system"` is as `placement="system"`.

        Raises `InputError` for an option that either refuses.
        """
        ours, placement, options = split(options)
        session = Session(palace, conversation=session_id, **ours)
        history = options.pop("chat_history", None)
        if options.get("insert_method") in (InsertMethod.SYSTEM, "system"):
            placement = "system"
        try:
            # It is read last, so that the other blocks see the history without memory.
            blocks = [*(options.pop("memory_blocks", None) or ()), RecallBlock(session=session, placement=placement)]
            memory = cast(Self, cls.from_defaults(_history_key(session), memory_blocks=blocks, **options))
        except (TypeError, ValueError) as error:
            raise InputError(f"Pass only options that Memory.from_defaults accepts: {error}") from error
        if history:
            memory.set(history)
        return memory

    def model_post_init(self, context: Any, /) -> None:
        recall = next((block for block in self.memory_blocks[::-1] if isinstance(block, RecallBlock)), None)
        if recall is None:
            raise PalaceError("A PalaceMemory needs a palace. Make it with PalaceMemory.from_palace(palace).")
        self._recall = recall

    @classmethod
    def class_name(cls) -> str:
        """The name under which LlamaIndex knows this class."""
        return "PalaceMemory"

    @property
    def session(self) -> Session:
        """The session that captures and recalls for this memory."""
        return self._recall.session

    @contextmanager
    def paused(self) -> Iterator[None]:
        """A private moment. No turn that starts in it is stored, even if its reply comes later."""
        self._pauses += 1
        try:
            with setting(_paused_sessions, (*_paused_sessions.get(), self.session)), setting(private_turn, True):
                yield
        finally:
            self._pauses -= 1

    def reward(self, useful: Iterable[str] | None = None, *, misleading: Iterable[str] = ()) -> None:
        """Give feedback on `session.last_recall`, as `Session.reward` does. After a private turn it does nothing."""
        if not self._private_turn:
            self.session.reward(useful, misleading=misleading)

    async def aget(self, input: str | ChatMessage | None = None, **block_kwargs: Any) -> list[ChatMessage]:
        """Return the short-term history with memory, for `input` too, or with None for the latest question."""
        messages = await super().aget(input.content if isinstance(input, ChatMessage) else input, **block_kwargs)
        return with_recall_last(messages) if self._recall.placement == "user" else messages

    async def aput(self, message: ChatMessage) -> None:
        """As `aput_messages`, for one."""
        await self.aput_messages([message])

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        """Store what the user and the assistant said in the palace, and add every message to the short-term history."""
        if messages:
            await self._capture(messages, resent=False)
            await super().aput_messages(messages)

    async def aset(self, messages: list[ChatMessage]) -> None:
        """Replace the short-term history, and store whatever in it is new."""
        messages = without_recall(messages)
        await self._capture(messages, resent=True)
        await super().aset(messages)

    async def areset(self, status: MessageStatus | None = None) -> None:
        """Clear the short-term history. The palace keeps its memories."""
        start_turn(self._recall)
        await super().areset(status)

    async def _get_memory_blocks_content(self, chat_history: list[ChatMessage], *args: Any, **kwargs: Any) -> Any:
        # The block writes into these, and a chat store may hand out the very messages that it holds.
        chat_history[:] = [old.model_copy(update={"additional_kwargs": old.additional_kwargs}) for old in chat_history]
        return await super()._get_memory_blocks_content(chat_history, *args, **kwargs)

    async def _capture(self, messages: list[ChatMessage], *, resent: bool) -> None:
        paused = self._pauses > 0 or self.session in _paused_sessions.get()
        if any(map(is_question, messages)):
            start_turn(self._recall)
            self._private_turn = paused
        session = copy.copy(self.session)  # so that the pause below covers this write alone
        record = session.arecord_history if resent else session.arecord_messages
        steps = for_palace(messages, tool_use=session._tool_use)
        if paused or self._private_turn:
            with session.paused():
                await record(steps)
        elif resent or not await asyncio.to_thread(self._is_a_retry, messages):
            await record(steps)

    def _is_a_retry(self, messages: list[ChatMessage]) -> bool:
        is_alone = len(messages) == 1 and is_question(messages[0]) and "name" not in messages[0].additional_kwargs
        return is_alone and unanswered_in(self.session, messages[0].content or "") == self.session.conversation

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        # Workflows copy their state freely, and a copy must be the same chat.
        return self

    def __getstate__(self) -> NoReturn:
        # The inherited method would strip the live object of whatever cannot be pickled.
        _refuse_to_serialise()

    def to_dict(self, **kwargs: Any) -> NoReturn:
        """Raise `PalaceError`, so that a saved `Context` omits the memory and cannot restore one with no palace."""
        _refuse_to_serialise()


def _refuse_to_serialise() -> NoReturn:
    raise PalaceError("A PalaceMemory cannot be serialised. Make another with from_palace and the same session_id.")


def _history_key(session: Session) -> str:
    """The key for a chat store or a block that users may share. No two tenants have the same one."""
    tenant = session.palace.tenant
    parts = [session.conversation] if tenant == _DEFAULT else [tenant, session.conversation]
    return "/".join(part.replace("%", "%25").replace("/", "%2F") for part in parts)
