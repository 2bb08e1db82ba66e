"""Claude.ai's data export."""

from collections.abc import Iterator
from typing import Any

from graphpalace import Message
from graphpalace_plugins.importers.chats import (
    MEDIA,
    account_export,
    branch,
    id_of,
    joined,
    other_parts,
    text_blocks,
    time_of,
    word,
)
from graphpalace_plugins.importers.contract import Conversation, Skip
from graphpalace_plugins.importers.reading import as_dict, as_list, as_text

_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}


def _conversation(chat: dict[str, Any], where: str) -> Conversation | Skip:
    said = list(map(as_dict, as_list(chat.get("chat_messages"))))
    if not said:
        return Skip("conversation with no messages", where=where, understood="chat_messages" in chat)
    kept = _current_branch(said, id_of(chat.get("current_leaf_message_uuid")))

    def messages() -> Iterator[Message | Skip]:
        at = time_of(chat.get("created_at"))
        for message in kept:
            at = time_of(message.get("created_at")) or at
            if not (role := _ROLES.get(word(message.get("sender")))):
                yield Skip("message with an unknown role", where=where, understood=False)
            elif text := _text(message):
                yield Message(role, text, id=id_of(message.get("uuid")), at=at)
                yield from other_parts(message.get("content"), where)
                yield Skip(MEDIA, where=where, count=len(as_list(message.get("files"))))
            else:
                yield from list(other_parts(message.get("content"), where)) or [Skip("no text", where=where)]
        yield Skip("message on a discarded branch", where=where, count=len(said) - len(kept))

    if not (name := id_of(chat.get("uuid"), said[0].get("uuid"), chat.get("created_at"))):
        return Skip("conversation with no id", where=where)
    return Conversation(f"claude:{name}", messages(), title=as_text(chat.get("name")))


def _current_branch(said: list[dict[str, Any]], leaf: str | None) -> list[dict[str, Any]]:
    """A message that names no parent, or one that is missing, follows the message before it."""
    by_id = {id_of(message.get("uuid")) or f"#{position}": message for position, message in enumerate(said)}
    parents: dict[str, str | None] = {}
    root, previous = id_of(said[0].get("parent_message_uuid")), None
    for key, message in by_id.items():
        parent = id_of(message.get("parent_message_uuid"))
        parents[key] = parent if parent in by_id or (parent and parent == root) else previous
        previous = key
    return [by_id[key] for key in branch(parents, leaf if leaf in by_id else previous)]


def _text(message: dict[str, Any]) -> str:
    # The flat text has reasoning and placeholders mixed in, so it serves only where there are no blocks.
    texts = text_blocks(message.get("content") or message.get("text"))
    pasted = [as_text(as_dict(file).get("extracted_content")) for file in as_list(message.get("attachments"))]
    return joined([*texts, *pasted])


IMPORTER = account_export("claude", "chat_messages", _conversation)
