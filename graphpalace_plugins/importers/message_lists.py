"""Plain lists of messages, in JSON, JSON Lines or CSV."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

from graphpalace import InputError, Message
from graphpalace_plugins.importers.chats import id_of, joined, text_blocks
from graphpalace_plugins.importers.contract import Conversation, Importer, Record, Skip
from graphpalace_plugins.importers.reading import as_dict
from graphpalace_plugins.importers.shelf import Shelf
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.stores import fingerprint, name_of, present
from graphpalace_plugins.importers.tables import (
    Row,
    cell_time,
    csv_rows,
    day_first,
    header_of,
    is_json,
    key_of,
    keyed,
    records,
)
from graphpalace_plugins.importers.users import Users

_TEXT = ("content", "text", "message", "body", "messagetext", "utterance", "value")
_SPEAKER = ("speaker", "sender", "author", "from", "username", "user")
_TIME = ("timestamp", "datetime", "createdat", "sentat", "at", "ts", "created", "date", "time")
_CONVERSATION = ("conversationid", "conversation", "sessionid", "session", "chatid", "chat", "threadid", "channel")
_ID = ("messageid", "id", "uuid")
_LISTS = ("messages", "conversations", "conversation", "history", "turns")
_KNOWN = {*_TEXT, *_SPEAKER, *_TIME, *_CONVERSATION, *_ID, "role", "type", "name", "wing", "room"}
_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "bot", "model"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_COPY = re.compile(r"(?: ?\(\d+\)|(?: -)? copy(?: \d+)?)+$")
_SUFFIXES = re.compile(r"\.\w+(?:\.gz|\.zst)?$")
_CLOCK = re.compile(r"\d\d?:\d\d")
_RECORDS_TO_RECOGNISE = 20
_SHORTEST_UNIQUE_ID = 16


def _is_message(keys: Collection[str]) -> bool:
    return any(key in keys for key in _TEXT) and any(key in keys for key in ("role", *_SPEAKER))


def importer(tenant: str) -> Importer:
    return Importer("messages", recognises=_recognises, read=partial(_read, tenant), priority=-10)


def _recognises(source: Source) -> bool:
    if not is_json(source):
        return header_of(source, _is_message) is not None
    with suppress(InputError):
        return any(isinstance(entry, dict) for entry in islice(_entries(source), _RECORDS_TO_RECOGNISE))
    return bool(re.search(r'"role"\s*:', source.head, re.IGNORECASE))  # reading it will name the damage


def _read(tenant: str, source: Source) -> Iterator[Record]:
    """The whole file is checked first, so that a bad date or quote stores nothing."""
    with Shelf() as shelf:
        for entry in _entries(source):
            if isinstance(entry, Skip):
                yield entry
            else:
                shelf.put(None, entry, bundle=[entry[key] for key in ("conversation", "title", "wing", "room")])
        owners = (entry["user"] for entry in shelf.values() if entry["role"] == "user" and not entry["speaker"])
        users = Users(source, tenant, owners, "If it is a group chat, rename user_id to speaker.")
        order = day_first((entry["where"], entry["time"]) for entry in shelf.values())
        file = _COPY.sub("", _SUFFIXES.sub("", source.name).casefold())
        for (name, title, wing, room), entries in shelf.bundles():
            messages = (users.refusal(entry["user"], entry["where"]) or _message(entry, order) for entry in entries)
            yield Conversation(f"list:{name or file}", messages, title=title, wing=wing, room=room)


def _entries(source: Source) -> Iterator[Row | Skip]:
    if is_json(source):
        rest = records(source, _LISTS)
        first = list(islice(rest, 2))
        for number, record in enumerate(chain(first, rest), 1):
            yield from _unpacked(record, f"{source}, record {number}", {}, is_whole_file=len(first) == 1)
    elif header := header_of(source, _is_message):
        yield from (_entry(row, {}, where) for where, row in csv_rows(source, *header))
    else:
        raise InputError(f"{source} has no header with a column for the text and one for the role or speaker. Add one.")


def _unpacked(record: object, where: str, around: Row, *, is_whole_file: bool = False) -> Iterator[Row | Skip]:
    """A record is a message, or holds a list of them and describes their conversation."""
    fields = keyed(record)
    inner = next((value for value in (record, *map(fields.get, _LISTS)) if isinstance(value, list)), None)
    if inner is None:
        yield record if isinstance(record, Skip) else _entry(as_dict(record), around, where)
        return
    name = id_of(*map(fields.get, (*_CONVERSATION, *_ID, "title"))) or (None if is_whole_file else _opening(inner))
    around = around | present(fields | {"conversation": name}, "conversation", "title", "wing", "room", "userid")
    for number, item in enumerate(inner, 1):
        yield from _unpacked(item, f"{where}, item {number}", around)


def _opening(items: list[Any]) -> str:
    """A name for one of several conversations that have none. It lasts as they grow or change places."""
    entries = (_entry(as_dict(item), {}, "") for item in items)
    return fingerprint("\n".join(islice((entry["text"] for entry in entries if isinstance(entry, dict)), 2)))[:16]


def _entry(record: Row, around: Row, where: str) -> Row | Skip:
    if key_of(str(record.get("type"))) in _ROLES:  # LangChain's form
        record = {"role": record["type"]} | (as_dict(record.get("data")) or record)
    fields = keyed(record)
    if not _is_message(fields):
        return Skip("record that is not a message", where=where)
    given = around | {key: value for key, value in fields.items() if value is not None and str(value).strip()}
    who = next((given[key] for key in (*_SPEAKER, "name") if key in given), None)
    speaker = (id_of(who, *map(as_dict(who).get, ("name", "username", "role", "id"))) or "").strip() or None
    role = (name_of(given.get("role")) or "").casefold()
    if speaker and not role and speaker.casefold() in _ROLES:
        role, speaker = speaker.casefold(), None
    if role and role not in _ROLES:
        role, speaker = "user", speaker or name_of(given["role"])
    if (role := _ROLES.get(role, "user")) in ("system", "tool"):
        return Skip("system prompt" if role == "system" else "tool call, tool result or reasoning", where=where)
    if not (text := _text(next((given[key] for key in _TEXT if key in given), None))).strip():
        return Skip("no text", where=where)
    others = [name for name in record if key_of(name) not in _KNOWN]
    extra = as_dict(fields.get("metadata"))
    return {
        "where": where,
        "user": name_of(id_of(given.get("userid"))),
        "role": role,
        "speaker": speaker,
        "text": text,
        "time": _time(given),
        "id": name_of(id_of(*map(given.get, _ID))),
        "conversation": name_of(id_of(*map(given.get, _CONVERSATION))),
        "metadata": present(extra, *extra) | present(record, *others),
        **{key: name_of(given.get(key)) for key in ("title", "wing", "room")},
    }


def _text(content: object) -> str:
    if type(content) in (int, float):
        return str(content)
    if isinstance(content, list):
        return joined([text for part in content for text in text_blocks(part if isinstance(part, str) else [part])])
    return joined(text_blocks(content))


def _time(fields: Row) -> object:
    key = next((key for key in _TIME if key in fields), None)
    if key == "date" and _CLOCK.match(clock := str(fields.get("time", "")).strip()):
        return f"{fields[key]} {clock}"
    return fields[key] if key else None


def _message(entry: Row, day_first: bool | None) -> Message:
    at, id = cell_time(entry["time"], day_first), entry["id"]
    if id and len(id) < _SHORTEST_UNIQUE_ID:  # another file of the same name has a message 1 too
        id = f"{id}:{fingerprint(entry['text'], entry['role'], entry['speaker'], at)[:8]}"
    return Message(entry["role"], entry["text"], speaker=entry["speaker"], id=id, at=at, metadata=entry["metadata"])
