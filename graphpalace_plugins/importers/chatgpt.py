"""ChatGPT's data export."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from graphpalace import Message
from graphpalace_plugins.importers.chats import (
    TOOL_TRAFFIC,
    account_export,
    branch,
    id_of,
    joined,
    other_parts,
    time_of,
    word,
)
from graphpalace_plugins.importers.contract import Conversation, Skip
from graphpalace_plugins.importers.reading import as_dict, as_list, as_text

_REASONING = ("thoughts", "reasoning_recap")
_CONTEXT = ("user_editable_context", "model_editable_context")
_MARKUP = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201| ?【\\d+(?::\\d+)?†[^【】]*】|[\ue203-\ue206]")


def _conversation(chat: dict[str, Any], where: str) -> Conversation | Skip:
    nodes = {key: as_dict(node) for key, node in as_dict(chat.get("mapping")).items()}
    said = {key: as_dict(node["message"]) for key, node in nodes.items() if node.get("message")}
    if chat.get("is_do_not_remember") is True:
        return Skip("conversation marked as not to be remembered", where=where)
    if not said:
        return Skip("conversation with no messages", where=where, understood="mapping" in chat)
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
            yield from [skip] if (skip := _left_out(said[key])) else _said(key, said[key], at, where)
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
        return TOOL_TRAFFIC
    return None if role in ("user", "assistant") else Skip("message with an unknown role", understood=False)


def _said(key: str, message: dict[str, Any], at: datetime | None, where: str) -> Iterator[Message | Skip]:
    content = as_dict(message.get("content"))
    parts = as_list(content.get("parts"))
    marked = joined([as_text(part) or as_text(as_dict(part).get("text")) for part in parts]) or as_text(
        content.get("text")
    )
    dropped = list(other_parts([part for part in parts if not as_dict(part).get("text")], where))
    # A user's own text may have such characters, as the glyphs of a terminal's font.
    text, marks = (_MARKUP.sub(_words, marked), _MARKUP.finditer(marked)) if _role(message) != "user" else (marked, ())
    yield from dropped
    yield Skip("citation mark or widget", where=where, count=sum(len(m[0]) > 1 and not _words(m) for m in marks))
    if text.strip():
        yield Message(_role(message), text, id=id_of(message.get("id"), key), at=at)
    elif not dropped:
        is_known = not content or "parts" in content or "text" in content
        yield Skip("no text" if is_known else "content of an unknown type", where=where, understood=is_known)


def _words(markup: re.Match[str]) -> str:
    """What the app shows for a name, a link or some pictures, which are written between private characters."""
    kind, *fields = (markup[2] or "").split("\ue202")
    words = ""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if kind.endswith("entity"):
            words = as_text(json.loads(fields[0])[1])
        elif kind == "image_group":
            subjects = json.loads(fields[0])["query"]
            words = ", ".join([subjects] if isinstance(subjects, str) else subjects)
        elif kind in ("url", "link_title", "video", "navlist"):
            words = fields[0] + "".join(f" ({link})" for link in fields[1:] if link.startswith("http"))
        elif kind == "genui":  # a formula has its source as its content
            words = " ".join(
                as_text(as_dict(widget).get("content")) for widget in as_dict(json.loads(fields[0])).values()
            )
    return markup[1] + words if words.strip() else ""


IMPORTER = account_export("chatgpt", "mapping", _conversation)
