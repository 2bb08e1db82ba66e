"""A Slack workspace's export. Each channel is one conversation, in a room that has its name."""

import re
from collections.abc import Iterator
from typing import Any

from graphpalace import Message
from graphpalace_plugins.importers.chats import MEDIA, NOTICE, id_of, joined, time_of, unwrapped
from graphpalace_plugins.importers.contract import Conversation, Importer, ImportRecord, Skip
from graphpalace_plugins.importers.reading import as_dict, as_list, as_text, json_records
from graphpalace_plugins.importers.source import Source

_USERS = ("users.json", "org_users.json")
_CHANNELS = ("channels.json", "groups.json", "dms.json", "mpims.json")
_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json", re.IGNORECASE)
_NOTICE = re.compile(
    r"(?:channel|group)_\w+|(?:un)?pinned_item|bot_(?:add|remove)|message_(?:changed|deleted)|tombstone|reminder_add"
)
_MARKUP = re.compile(r"<((?:[@#!]|[\w+.-]+:)[^<>|\s]+)(?:\|([^<>]*))?>")


def _recognises(source: Source) -> bool:
    children = unwrapped(source).children()
    return any(child.name.lower() in _USERS + _CHANNELS for child in children) and any(map(_days, children))


def _days(folder: Source) -> list[Source]:
    return [file for file in folder.children() if _DAY.fullmatch(file.name)]


def _read(source: Source) -> Iterator[ImportRecord]:
    export = unwrapped(source)
    names = {as_text(user.get("id")): _name(user) for user in _listed(export, _USERS)}
    ids: dict[str, str] = {}
    for channel in _listed(export, _CHANNELS):
        if id := id_of(channel.get("id")):
            members = sorted(names.get(member) or member for member in map(as_text, as_list(channel.get("members"))))
            names[id] = as_text(channel.get("name")) or ", ".join(members)
            ids[as_text(channel.get("name")) or id] = id
    for folder in export.children():
        if days := _days(folder):
            id = ids.get(folder.name, folder.name)
            room = names.get(id) or folder.name
            messages = (message for day in days for message in _messages(day, names))
            yield Conversation(f"slack:{id}", messages, title=room, wing="slack", room=room)


def _listed(export: Source, files: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    for file in filter(None, map(export.child, files)):
        yield from map(as_dict, json_records(file))


def _name(user: dict[str, Any]) -> str:
    profile = as_dict(user.get("profile"))
    choices = (user.get("real_name"), profile.get("real_name"), user.get("display_name"), profile.get("display_name"))
    return id_of(*choices, user.get("name")) or ""


def _messages(day: Source, names: dict[str, str]) -> Iterator[Message | Skip]:
    entry = None
    for entry in map(as_dict, json_records(day)):
        yield (message := _message(entry, names, str(day)))
        if isinstance(message, Message):
            has_previews = message.role == "user" and as_text(entry.get("text")).strip()
            yield Skip(
                "preview of a link", where=str(day), count=len(as_list(has_previews and entry.get("attachments")))
            )
            yield Skip(MEDIA, where=str(day), count=len(as_list(entry.get("files"))))
    if entry is None:
        yield Skip("empty file", where=str(day))


def _message(entry: dict[str, Any], names: dict[str, str], where: str) -> Message | Skip:
    if _NOTICE.fullmatch(as_text(entry.get("subtype"))):
        return Skip(NOTICE)
    stamp = f"{entry['ts']:.6f}" if isinstance(entry.get("ts"), float) else id_of(entry.get("ts"))
    if stamp is None:
        return Skip("record that is not a message", where=where, understood=False)
    is_bot = bool(entry.get("bot_id")) or entry.get("subtype") == "bot_message"
    texts = [as_text(entry.get("text"))]
    if is_bot or not texts[0].strip():  # a person's attachments are previews of links
        texts += map(_attached, map(as_dict, as_list(entry.get("attachments"))))
    if not (text := joined(texts) or joined(list(map(_block, map(as_dict, as_list(entry.get("blocks"))))))):
        return Skip("no text", where=where)
    user = as_text(entry.get("user"))
    profile = as_dict(entry.get("user_profile") or entry.get("bot_profile"))
    thread = id_of(entry.get("thread_ts"))
    return Message(
        "assistant" if is_bot else "user",
        _plain(text, names),
        speaker=id_of(names.get(user), entry.get("username"), _name(profile), user, entry.get("bot_id")),
        id=stamp,
        at=time_of(stamp),
        metadata={"thread": thread} if thread else None,
    )


def _attached(attachment: dict[str, Any]) -> str:
    lines = [as_text(attachment.get(part)) for part in ("pretext", "title", "text")]
    for field in map(as_dict, as_list(attachment.get("fields"))):
        lines.append(": ".join(filter(None, (as_text(field.get("title")), as_text(field.get("value"))))))
    return "\n".join(filter(None, lines)) or as_text(attachment.get("fallback"))


def _block(block: dict[str, Any]) -> str:
    """Rich text nests its words in sections and lists."""
    own = as_text(block.get("text")) or as_text(as_dict(block.get("text")).get("text")) or as_text(block.get("url"))
    inner = [as_dict(each) for key in ("elements", "fields") for each in as_list(block.get(key))]
    between = "" if block.get("type") in ("rich_text_section", "rich_text_quote", "rich_text_preformatted") else "\n"
    return between.join(filter(None, [own, *map(_block, inner)]))


def _plain(text: str, names: dict[str, str]) -> str:
    def spelt_out(markup: re.Match[str]) -> str:
        target, label = markup.groups()
        if target[0] in "@#":
            return target[0] + (names.get(target[1:]) or label or target[1:])
        if target[0] == "!":
            return label or f"@{target[1:]}"
        if not label or label == target:
            return target
        return label if target.endswith((f"//{label}", f":{label}")) else f"{label} ({target})"

    return _MARKUP.sub(spelt_out, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


IMPORTER = Importer("slack", recognises=_recognises, read=_read)
