"""Telegram Desktop's export in JSON, of one chat or of an account. Each chat has a room with its name."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import groupby
from typing import Any

from graphpalace import InputError, Message, Palace
from graphpalace_plugins.importers.chats import MEDIA, NOTICE, id_of, joined, time_of, unread, unwrapped
from graphpalace_plugins.importers.contract import Conversation, Importer, ImportRecord, Skip
from graphpalace_plugins.importers.reading import Fields, Keys, as_dict, as_list, as_text, json_members
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.stores import name_of
from graphpalace_plugins.importers.times import local_time

_OWN = re.compile(
    r'"(?:from_id|actor_id)"\s*:\s*"(?:user|channel)\d+"|"text_entities"\s*:\s*\['
    r'|"type"\s*:\s*"(?:(?:personal|bot)_chat|saved_messages|(?:private|public)_(?:(?:super)?group|channel))"'
)
_OF_A_CHAT = re.compile(r'"messages"\s*:\s*\[')
_OF_AN_ACCOUNT = re.compile(
    r'"(?:personal_information|(?:frequent_)?contacts|chats)"\s*:\s*\{\s*"(?:about|user_id|bio|list)"'
)
_IN_HTML = re.compile(r"<title>\s*Exported Data\s*</title>")
_ATTACHED = ("photo", "file", "location_information", "contact_information")
_DEPTH_IN_A_CHAT, _DEPTH_IN_AN_ACCOUNT = 2, 5


def importer(palace: Palace) -> Importer:
    return Importer("telegram", recognises=_recognises, read=partial(_read, palace.config.context.timezone))


def _file(source: Source) -> Source:
    folder = unwrapped(source)
    return next(filter(None, map(folder.child, ("result.json", "messages.html", "export_results.html"))), source)


def _recognises(source: Source) -> bool:
    head = _file(source).head
    if not head.lstrip().startswith("{"):
        return head.lstrip().startswith("<") and bool(_IN_HTML.search(head))
    if _OF_AN_ACCOUNT.search(head):
        return "Telegram" in head or bool(_OWN.search(head))
    return bool(_OF_A_CHAT.search(head) and _OWN.search(head))


def _read(timezone: str, source: Source) -> Iterator[ImportRecord]:
    file = _file(source)
    if not file.head.lstrip().startswith("{"):
        raise InputError(f'{source} is not an export of Telegram in JSON. Export it again as "Machine-readable JSON".')
    yield from unread(source, [file], "other file of the export")
    chats: dict[Keys, Fields] = defaultdict(dict)
    depth = _DEPTH_IN_AN_ACCOUNT if _OF_AN_ACCOUNT.search(file.head) else _DEPTH_IN_A_CHAT
    for keys, value in json_members(file, depth):  # a chat's name may follow its messages
        match keys:
            case ("id" | "name" | "type" as key,) | ("chats" | "left_chats", "list", _, "id" | "name" | "type" as key):
                chats[keys[:-1]][key] = value
    members = ((keys, value) for keys, value in json_members(file, depth) if len(keys) > 1)
    for place, group in groupby(members, key=lambda member: member[0][:-1]):
        if place[-1] == "messages":
            chat = chats[place[:-1]]
            name = name_of(chat.get("name")) or as_text(chat.get("type")).replace("_", " ") or None
            messages = (said for _, entry in group for said in _said(as_dict(entry), chat, timezone, str(file)))
            id = id_of(chat.get("id"), name) or file.name
            yield Conversation(f"telegram:{id}", messages, title=name, wing="telegram", room=name)
    if depth == _DEPTH_IN_AN_ACCOUNT:
        yield Skip("the account's contacts, profile and other data")


def _said(entry: Fields, chat: Fields, timezone: str, file: str) -> Iterator[Message | Skip]:
    id = id_of(entry.get("id"))
    where = f"{file}, message {id}"
    if entry.get("type") == "service":
        yield Skip(NOTICE, where=where)
        return
    if id is None or "text" not in entry:
        yield Skip("record that is not a message", where=where, understood=False)
        return
    has_media = any(key in entry for key in _ATTACHED)
    yield Skip(MEDIA, where=where, count=has_media)
    if not (text := joined([_plain(entry["text"]), _poll(as_dict(entry.get("poll") or entry.get("todo_list")))])):
        yield Skip("no text", where=where, count=not has_media)
        return
    is_bot = chat.get("type") == "bot_chat" and entry.get("from_id") == f"user{chat.get('id')}"
    sender = id_of(entry.get("from"), entry.get("from_id"))
    author = (name_of(entry["forwarded_from"]) or "someone else") if "forwarded_from" in entry else None
    at = time_of(entry.get("date_unixtime")) or _local(entry.get("date"), timezone)
    yield Skip("time that cannot be read, so an earlier one or today's is used", where=where, count=not at)
    yield Message(
        "assistant" if is_bot else "user",
        text,
        speaker=author or sender,
        id=id,
        at=at,
        metadata={"forwarded_by": sender} if author else None,
    )


def _plain(text: Any) -> str:
    """Formatted words and links are objects between the strings."""
    words = []
    for part in text if isinstance(text, list) else [text]:
        label, target = as_text(part) or as_text(as_dict(part).get("text")), as_text(as_dict(part).get("href"))
        label = f"~~{label}~~" if as_dict(part).get("type") == "strikethrough" else label
        words.append(f"{label} ({target})" if target and target != label else label)
    return "".join(words)


def _poll(poll: Fields) -> str:
    answers = (f"- {_plain(as_dict(answer).get('text'))}" for answer in as_list(poll.get("answers")))
    return "\n".join([_plain(poll.get("question") or poll.get("title")), *answers])


def _local(date: object, timezone: str) -> datetime | None:
    """Older exports have only the time on the clock of the computer that made them."""
    with suppress(ValueError):
        return local_time(datetime.fromisoformat(as_text(date)), timezone)
    return time_of(date)
