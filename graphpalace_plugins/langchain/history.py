"""A chat history for chains that take one."""

import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage, convert_to_messages, message_to_dict, messages_from_dict

from graphpalace import Drawer, InputError, Note, Palace
from graphpalace_plugins.hooks.adapting import require_own_collection, require_palace, write_log

try:
    from langchain_core.chat_history import BaseChatMessageHistory
except ImportError:  # langchain-core 2 is to drop it, and stored histories must stay readable
    if not TYPE_CHECKING:
        BaseChatMessageHistory = object


class PalaceChatMessageHistory(BaseChatMessageHistory):
    """One session's messages, word for word and in order. It is a log: nothing in it is embedded or recalled.

    `session_id` may also be an int or a UUID. Raises `InputError` if it is blank, or if `collection` is one of the
    palace's own.
    """

    def __init__(self, palace: Palace, session_id: str, *, collection: str = "langchain.history") -> None:
        self.palace = require_palace(palace)
        self.collection = require_own_collection(palace, collection)
        if not isinstance(session_id, str | int | uuid.UUID) or not str(session_id).strip():
            raise InputError(f"session_id must be an int, a UUID or a string that is not blank, not {session_id!r}.")
        self.session_id = str(session_id)

    @property
    def messages(self) -> list[BaseMessage]:
        """The session's messages, oldest first. Assigning a list replaces them all in one write."""
        return [_message(drawer.content, drawer.metadata) for drawer in self._drawers()]

    @messages.setter
    def messages(self, messages: list[BaseMessage]) -> None:
        write_log(self.palace, self.collection, _notes(messages), self._drawers(), room=self.session_id)

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        """Append all the messages, side by side, or none.

        Raises `InputError` if `messages` is not a list, or holds one that LangChain could not read back.
        """
        write_log(self.palace, self.collection, _notes(messages), [], room=self.session_id)

    def clear(self) -> None:
        """Delete this session's messages, and no other's."""
        self.palace.delete_many([drawer.id for drawer in self._drawers()], collection=self.collection)

    def _drawers(self) -> list[Drawer]:
        return self.palace.list(room=self.session_id, order="stored", collection=self.collection)


def _notes(messages: Sequence[BaseMessage]) -> list[Note]:
    if isinstance(messages, str | BaseMessage):
        raise InputError("messages must be a list. Put a single one in [ ].")
    try:
        return [_note(message) for message in convert_to_messages(messages)]
    except (ValueError, NotImplementedError) as error:
        raise InputError(f"Nothing was stored. Pass LangChain's own kinds of message. {error}") from error


def _note(message: BaseMessage) -> Note:
    text, fields = str(message.text), message_to_dict(message)
    if message.content == text:
        del fields["data"]["content"]
    _message(text, fields)  # one message that cannot be read back would make the whole history unreadable
    return Note(text, id=uuid.uuid4().hex, metadata=fields, searchable=False)


def _message(text: str, fields: dict[str, Any]) -> BaseMessage:
    return messages_from_dict([{"type": fields["type"], "data": {"content": text, **fields["data"]}}])[0]
