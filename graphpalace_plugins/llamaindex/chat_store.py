"""LlamaIndex's chat histories, kept in a palace as a log that no search reads."""

import asyncio
import uuid
from contextlib import suppress

from llama_index.core.llms import ChatMessage
from llama_index.core.storage.chat_store.base_db import AsyncDBChatStore, MessageStatus
from pydantic import PrivateAttr

from graphpalace import Drawer, InputError, Note, NotFoundError, Palace
from graphpalace_plugins.hooks.adapting import require_own_collection, require_palace, write_log

_MESSAGE = "_message"


class PalaceChatStore(AsyncDBChatStore):
    """A durable `chat_store=` for `Memory`. A message is a drawer, with its key as room and its status as wing.

    It is a log: nothing in it is embedded or recalled. Where messages are read, counted or deleted, a `status` of None
    means both. Raises `InputError` if `collection` is one of the palace's own, and each method does for a blank key.
    """

    _palace: Palace = PrivateAttr()
    _collection: str = PrivateAttr()

    def __init__(self, palace: Palace, *, collection: str = "llamaindex.chats") -> None:
        super().__init__()
        self._palace = require_palace(palace)
        self._collection = require_own_collection(palace, collection)

    @classmethod
    def class_name(cls) -> str:
        """The name under which LlamaIndex knows this class."""
        return "PalaceChatStore"

    async def get_messages(
        self,
        key: str,
        status: MessageStatus | None = MessageStatus.ACTIVE,
        limit: int | None = None,
        offset: int | None = None,
    ) -> list[ChatMessage]:
        """Return a chat's messages, oldest first. With no `limit`, all from `offset` on."""
        return await asyncio.to_thread(lambda: _messages(self._log(key, status, limit, offset or 0)))

    async def count_messages(self, key: str, status: MessageStatus | None = MessageStatus.ACTIVE) -> int:
        """Return how many of a chat's messages have this status."""
        return await asyncio.to_thread(
            self._palace.count, wing=_wing(status), room=_room(key), collection=self._collection
        )

    async def add_message(self, key: str, message: ChatMessage, status: MessageStatus = MessageStatus.ACTIVE) -> None:
        """As `add_messages`, for one."""
        await self.add_messages(key, [message], status)

    async def add_messages(
        self, key: str, messages: list[ChatMessage], status: MessageStatus = MessageStatus.ACTIVE
    ) -> None:
        """Append all the messages or none. Raises `InputError` if one is not a `ChatMessage` that JSON can hold."""
        await asyncio.to_thread(self._write, key, messages, status, replace=False)

    async def set_messages(
        self, key: str, messages: list[ChatMessage], status: MessageStatus = MessageStatus.ACTIVE
    ) -> None:
        """Replace all of a chat's messages, archived ones included, in one write."""
        await asyncio.to_thread(self._write, key, messages, status, replace=True)

    async def delete_message(self, key: str, idx: int) -> ChatMessage | None:
        """Delete a message and return it, or None if there is none at `idx`.

        `idx` counts all the chat's messages, archived ones included, and -1 is the last.
        """
        deleted = await asyncio.to_thread(lambda: self._take(self._log(key, None)[idx : idx + 1 or None]))
        return deleted[0] if deleted else None

    async def delete_messages(self, key: str, status: MessageStatus | None = None) -> None:
        """Delete a chat's messages that have this status, or by default all of them."""
        await asyncio.to_thread(lambda: self._delete(self._log(key, status)))

    async def delete_oldest_messages(self, key: str, n: int) -> list[ChatMessage]:
        """Delete the `n` oldest active messages, and return them."""
        return await asyncio.to_thread(lambda: self._take(self._log(key, MessageStatus.ACTIVE, n)))

    async def archive_oldest_messages(self, key: str, n: int) -> list[ChatMessage]:
        """Archive the `n` oldest active messages, and return them."""
        return await asyncio.to_thread(lambda: self._archive(self._log(key, MessageStatus.ACTIVE, n)))

    async def get_keys(self) -> list[str]:
        """Return the keys of this tenant's chats that have messages, sorted."""
        rooms = await asyncio.to_thread(self._palace.rooms, collection=self._collection)
        return sorted({room.name for room in rooms})

    def _log(self, key: str, status: MessageStatus | None, limit: int | None = None, offset: int = 0) -> list[Drawer]:
        return self._palace.list(
            wing=_wing(status), room=_room(key), order="stored", limit=limit, offset=offset, collection=self._collection
        )

    def _write(self, key: str, messages: list[ChatMessage], status: MessageStatus, *, replace: bool) -> None:
        old = self._log(key, None) if replace else []
        write_log(self._palace, self._collection, list(map(_note, messages)), old, wing=_wing(status), room=_room(key))

    def _archive(self, drawers: list[Drawer]) -> list[ChatMessage]:
        for drawer in drawers:
            with suppress(NotFoundError):  # deleted meanwhile, and writing it anew would bring it back
                self._palace.update(drawer.id, wing=MessageStatus.ARCHIVED.value, collection=self._collection)
        return _messages(drawers)

    def _take(self, drawers: list[Drawer]) -> list[ChatMessage]:
        messages = _messages(drawers)
        self._delete(drawers)
        return messages

    def _delete(self, drawers: list[Drawer]) -> None:
        if drawers:
            self._palace.delete_many([drawer.id for drawer in drawers], collection=self._collection)


def _wing(status: MessageStatus | None) -> str | None:
    return None if status is None else MessageStatus(status).value


def _room(key: str) -> str:
    if not isinstance(key, str) or not key.strip():  # None would mean every chat
        raise InputError(f"A chat's key must be a string that is not blank, not {key!r}.")
    return key


def _note(message: ChatMessage) -> Note:
    if not isinstance(message, ChatMessage):
        raise InputError(f"A chat store takes a ChatMessage, not a {type(message).__name__}. Wrap it in one.")
    try:
        fields = message.model_dump(mode="json")
    except ValueError as error:
        raise InputError(f"A message holds what JSON cannot: {error}. Use plain values.") from error
    return Note(message.content or "", id=uuid.uuid4().hex, metadata={_MESSAGE: fields}, searchable=False)


def _messages(drawers: list[Drawer]) -> list[ChatMessage]:
    messages = []
    for drawer in drawers:
        if _MESSAGE not in drawer.metadata:
            raise InputError(f"The drawer {drawer.id!r} is not a chat message. Give the store a collection of its own.")
        fields = drawer.metadata[_MESSAGE]
        # Validation would turn an "images" keyword into blocks a second time.
        message = ChatMessage.model_validate(fields | {"additional_kwargs": {}})
        message.additional_kwargs.update(fields["additional_kwargs"])
        messages.append(message)
    return messages
