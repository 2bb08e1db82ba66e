"""ChatGPT's data export."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from graphpalace import Message
from graphpalace_plugins.importers.chats import account_export, branch, id_of, joined, time_of, word
from graphpalace_plugins.importers.contract import Conversation, Skip
from graphpalace_plugins.importers.reading import as_dict, as_list, as_text

_REASONING = ("thoughts", "reasoning_recap")
_CONTEXT = ("user_editable_context", "model_editable_context")
_CITATION = re.compile(" ?\ue200(?:file)?cite\ue202[^\ue200\ue201]*\ue201")


def _conversation(chat: dict[str, Any], where: str) -> Conversation | Skip:
    nodes = {key: as_dict(node) for key, node in as_dict(chat.get("mapping")).items()}
    said = {key: as_dict(node["message"]) for key, node in nodes.items() if node.get("message")}
    if chat.get("is_do_not_remember") is True:
        return Skip("conversation marked as not to be remembered", where=where)
    if not said:
        return Skip("conversation with no messages", where=where)
    parents = {key: id_of(node.get("parent")) for key, node in nodes.items()}
    leaf = id_of(chat.get("current_node"))
    if leaf not in nodes:
        forks = set(parents.values())
        leaves = [key for key in nodes if key not in forks] or list(nodes)
        leaf = max(reversed(leaves), key=lambda key: _seconds(said.get(key, {})))
    kept = [key for key in branch(parents, leaf) if key in said]

    def messages() -> Iterator[Message | Skip]:
        at = time_of(chat.get("create_time"))
        for key in kept:
            at = time_of(said[key].get("create_time")) or at
            yield _left_out(said[key]) or _message(key, said[key], at)
        yield Skip("message on a discarded branch", where=where, count=len(said) - len(kept))

    name = id_of(chat.get("conversation_id"), chat.get("id")) or f"{next(iter(said))}:{chat.get('create_time')}"
    return Conversation(f"chatgpt:{name}", messages(), title=as_text(chat.get("title")))


def _seconds(message: dict[str, Any]) -> float:
    at = time_of(message.get("create_time"))
    return at.timestamp() if at else 0


def _role(message: dict[str, Any]) -> str:
    return word(as_dict(message.get("author")).get("role"))


def _left_out(message: dict[str, Any]) -> Skip | None:
    role, kind = _role(message), word(as_dict(message.get("content")).get("content_type"))
    hidden = as_dict(message.get("metadata")).get("is_visually_hidden_from_conversation")
    if role == "system" or hidden or kind in _CONTEXT:
        return Skip("system or hidden message")
    if kind in _REASONING or role == "tool" or message.get("recipient") not in (None, "all"):
        return Skip("tool call, tool result or reasoning")
    return None if role in ("user", "assistant") else Skip("message with an unknown role")


def _message(key: str, message: dict[str, Any], at: datetime | None) -> Message | Skip:
    content = as_dict(message.get("content"))
    parts = [as_text(part) or as_text(as_dict(part).get("text")) for part in as_list(content.get("parts"))]
    if not (text := _CITATION.sub("", joined(parts) or as_text(content.get("text")))).strip():
        return Skip("no text")
    return Message(_role(message), text, id=id_of(message.get("id"), key), at=at)


IMPORTER = account_export("chatgpt", "mapping", _conversation)
