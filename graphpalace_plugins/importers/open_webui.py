"""Open WebUI's export of one chat or of many."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial

from graphpalace import Message
from graphpalace_plugins.importers.chats import (
    MEDIA,
    TOOL_TRAFFIC,
    branch,
    id_of,
    joined,
    other_parts,
    text_blocks,
    time_of,
    word,
)
from graphpalace_plugins.importers.contract import Conversation, Importer, ImportRecord, Skip
from graphpalace_plugins.importers.reading import Fields, as_dict, as_list, as_text, json_records
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.users import Users

_HISTORY = re.compile(r'"history"\s*:\s*\{\s*"(?:messages"\s*:\s*\{|currentId")')
_CHAT = re.compile(r'"chat"\s*:\s*\{\s*"(?:id|title|models|files|history|messages)"')
_DETAILS = re.compile(
    r'<details type="(?:reasoning|tool_calls|code_interpreter)"(?:(?!<details type=).)*?</details>\s*', re.DOTALL
)


def importer(tenant: str) -> Importer:
    return Importer("open-webui", recognises=_recognises, read=partial(_read, tenant))


def _is_export(file: Source) -> bool:
    head = file.head
    has_tree = _HISTORY.search(head) or (_CHAT.search(head) and '"models"' in head)
    return bool(has_tree) and head.lstrip().startswith(("[", "{"))


def _recognises(source: Source) -> bool:
    return any(source.files()) and all(map(_is_export, source.files()))


def _read(tenant: str, source: Source) -> Iterator[ImportRecord]:
    """An administrator's export has everyone's chats."""

    def records() -> Iterator[tuple[str, Fields]]:
        for file in source.files():
            yield from ((f"{file}, chat {number}", as_dict(each)) for number, each in enumerate(json_records(file), 1))

    users = Users(source, tenant, (_user(record) for _, record in records()))
    for where, record in records():
        yield users.refusal(_user(record), where) or _conversation(record, where)


def _user(record: Fields) -> str | None:
    """A shared chat is copied under an owner that is made of its id."""
    user = id_of(record.get("user_id"))
    return None if user and user.startswith("shared-") else user


def _conversation(record: Fields, where: str) -> Conversation | Skip:
    chat = as_dict(record.get("chat")) or record
    history = as_dict(chat.get("history"))
    said = {key: as_dict(message) for key, message in as_dict(history.get("messages")).items()}
    if said:
        leaf = id_of(history.get("currentId"))
        if leaf not in said:
            leaf = max(reversed(said), key=lambda key: str(time_of(said[key].get("timestamp")) or ""))
        path = branch({key: id_of(message.get("parentId")) for key, message in said.items()}, leaf)
        kept: list[tuple[str | None, Fields]] = [(key, said[key]) for key in path]
    else:
        kept = [(id_of(message.get("id")), message) for message in map(as_dict, as_list(chat.get("messages")))]
    if not kept:
        return Skip("conversation with no messages", where=where, understood="history" in chat or "messages" in chat)

    def messages() -> Iterator[Message | Skip]:
        at = time_of(record.get("created_at"), chat.get("timestamp"))
        for id, message in kept:
            at = time_of(message.get("timestamp")) or at
            yield from _said(message, id, at, where)
        yield Skip("message on a discarded branch", where=where, count=max(len(said) - len(kept), 0))

    if not (name := id_of(record.get("id"), chat.get("id"), kept[0][0])):
        return Skip("conversation with no id", where=where)
    return Conversation(f"open-webui:{name}", messages(), title=as_text(record.get("title") or chat.get("title")))


def _said(message: Fields, id: str | None, at: datetime | None, where: str) -> Iterator[Message | Skip]:
    role, content = word(message.get("role")), message.get("content")
    if role not in ("user", "assistant"):
        is_known = role in ("system", "tool")
        yield Skip(
            "system or hidden message" if is_known else "message with an unknown role", where=where, understood=is_known
        )
        return
    if not content:  # newer versions keep a reply as items of output
        items = list(map(as_dict, as_list(message.get("output"))))
        content = [part for item in items if item.get("type") == "message" for part in as_list(item.get("content"))]
        yield Skip(TOOL_TRAFFIC.reason, where=where, count=sum(item.get("type") != "message" for item in items))
    text, hidden = joined(text_blocks(content)), 0
    if role == "assistant":
        text, hidden = _DETAILS.subn("", text)
    yield from other_parts(content, where)
    yield Skip(TOOL_TRAFFIC.reason, where=where, count=hidden)
    yield Skip(MEDIA, where=where, count=len(as_list(message.get("files"))))
    yield Message(role, text, id=id, at=at) if text.strip() else Skip("no text", where=where)
