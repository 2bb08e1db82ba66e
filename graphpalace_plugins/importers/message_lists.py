"""Plain lists of messages, in JSON, JSON Lines or CSV."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

from graphpalace import InputError, Message, Palace
from graphpalace_plugins.importers.chats import TOOL_TRAFFIC, id_of, joined, other_parts, text_blocks, time_of
from graphpalace_plugins.importers.contract import Conversation, Importer, ImportRecord, Skip
from graphpalace_plugins.importers.matching import known_positions
from graphpalace_plugins.importers.reading import Fields, as_dict
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.spill import SpillStore
from graphpalace_plugins.importers.stores import fingerprint, name_of, original_name, present
from graphpalace_plugins.importers.tables import (
    cell_time,
    csv_rows,
    day_first,
    header_of,
    is_json,
    key_of,
    keyed,
    records,
)
from graphpalace_plugins.importers.times import minute_of
from graphpalace_plugins.importers.users import Users

_TEXT = ("content", "text", "message", "body", "messagetext", "utterance", "value")
_SPEAKER = ("speaker", "sender", "author", "from", "username", "user")
_TIME = ("timestamp", "datetime", "createdat", "sentat", "at", "ts", "created", "date", "time")
_START = ("createtime", "startedat", "starttime", "updatedat", "updatetime")
_CONVERSATION = ("conversationid", "conversation", "sessionid", "session", "chatid", "chat", "threadid", "channel")
_ID = ("messageid", "id", "uuid")
_LISTS = ("messages", "conversations", "conversation", "history", "turns")
_KNOWN = {*_TEXT, *_SPEAKER, *_TIME, *_CONVERSATION, *_ID, "role", "type", "name", "wing", "room"}
_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "bot", "model"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "toolcall", "tooluse", "toolresult", "tooloutput", "reasoning", "thinking"), "tool"),
    **dict.fromkeys(("function", "functioncall", "functioncalloutput", "functionresult"), "tool"),
}
_SUFFIXES = re.compile(r"\.\w+(?:\.gz|\.zst)?$")
_CLOCK = re.compile(r"\d\d?(?::\d\d|\s*[ap]\.?m\b)", re.IGNORECASE)
_DOTTED_CLOCK = re.compile(r"\A\d\d?(?:\.\d\d){1,2}(?![\d.])")
_MESSAGES_TO_COMPARE = 1000
_RECORDS_TO_RECOGNISE = 20
_SHORTEST_UNIQUE_ID = 16


def _is_message(keys: Collection[str]) -> bool:
    return any(key in keys for key in _TEXT) and any(key in keys for key in ("role", *_SPEAKER))


def importer(palace: Palace) -> Importer:
    return Importer("messages", recognises=_recognises, read=partial(_read, palace), priority=-10)


def _recognises(source: Source) -> bool:
    if not is_json(source):
        return header_of(source, _is_message) is not None
    with suppress(InputError):
        return any(isinstance(entry, dict) for entry in islice(_entries(source), _RECORDS_TO_RECOGNISE))
    return bool(re.search(r'"role"\s*:', source.head, re.IGNORECASE))  # reading it will name the damage


def _read(palace: Palace, source: Source) -> Iterator[ImportRecord]:
    """The whole file is checked first, so that a bad date or quote stores nothing."""
    with SpillStore() as spill, SpillStore() as ids:
        for entry in _entries(source):
            if isinstance(entry, Skip):
                yield entry
            else:
                spill.put(None, entry, group=[entry[key] for key in ("conversation", "title", "wing", "room")])
        owners = (entry["user"] for entry in spill.values() if entry["is_owner"])
        users = Users(source, palace.tenant, owners, "If it is a group chat, rename user_id to speaker.")
        order = day_first((entry["where"], entry["time"]) for entry in spill.values())
        file = original_name(_SUFFIXES.sub("", source.name).casefold())
        unnamed = (entry for entry in spill.values() if not (entry["conversation"] or users.refusal(entry["user"], "")))
        default = _conversation_for(file, list(islice(unnamed, _MESSAGES_TO_COMPARE)), palace)
        for (name, title, wing, room), entries in spill.groups():
            first = next(entries)
            messages = (
                users.refusal(entry["user"], entry["where"]) or _message(entry, order, ids)
                for entry in chain([first], entries)
            )
            at = time_of(first["began"])
            is_unclear = bool(first["began"]) and not (at or first["time"])
            yield Skip(
                "date of a conversation that is unclear, so today's is used", where=first["where"], count=is_unclear
            )
            yield Conversation(f"list:{name}" if name else default, messages, title=title, wing=wing, room=room, at=at)


def _conversation_for(file: str, start: list[Fields], palace: Palace) -> str:
    """The conversation for messages that name none. With no times or ids, their text tells like-named files apart."""
    plain = f"list:{file}"
    if not start or any(entry["time"] or entry["id"] for entry in start):
        return plain
    said = [Message(entry["role"], entry["text"], speaker=entry["speaker"]) for entry in start]
    apart = f"{plain}:{fingerprint(said[0].content)[:8]}"
    shared = {name: known_positions(palace, name, said) for name in (plain, apart)}
    best = max(shared, key=lambda name: len(shared[name]))
    if 0 in shared[best] or len(shared[best]) > 1:
        return best
    return apart if palace.count(conversation=plain) else plain


def _entries(source: Source) -> Iterator[Fields | Skip]:
    if is_json(source):
        rest = records(source, _LISTS)
        first = list(islice(rest, 2))
        for number, record in enumerate(chain(first, rest), 1):
            yield from _unpacked(record, f"{source}, record {number}", {}, is_whole_file=len(first) == 1)
    elif header := header_of(source, _is_message):
        yield from (_entry(row, {}, where) for where, row in csv_rows(source, *header))
    else:
        raise InputError(f"{source} has no header with a column for the text and one for the role or speaker. Add one.")


def _unpacked(record: object, where: str, around: Fields, *, is_whole_file: bool = False) -> Iterator[Fields | Skip]:
    """A record is a message, or holds a list of them and describes their conversation."""
    fields = keyed(record)
    inner = next((value for value in (record, *map(fields.get, _LISTS)) if isinstance(value, list)), None)
    if inner is None:
        yield (entry := record if isinstance(record, Skip) else _entry(as_dict(record), around, where))
        if isinstance(entry, dict):
            yield from _dropped(_unwrapped(as_dict(record)), where)
        return
    given = id_of(*map(fields.get, (*_CONVERSATION, *_ID, "title")))
    name = given or (None if is_whole_file else _name_from_start(inner))
    began = next(filter(None, map(fields.get, (*_TIME, *_START))), None)
    fields = fields | {"conversation": name, "userid": _user(fields), "began": began}
    around = around | present(fields, "conversation", "title", "wing", "room", "userid", "began")
    for number, item in enumerate(inner, 1):
        yield from _unpacked(item, f"{where}, item {number}", around)


def _name_from_start(items: list[Any]) -> str:
    """A name for one of several conversations that have none. It lasts as they grow or change places."""
    entries = (_entry(as_dict(item), {}, "") for item in items)
    return fingerprint("\n".join(islice((entry["text"] for entry in entries if isinstance(entry, dict)), 2)))[:16]


def _unwrapped(record: Fields) -> Fields:
    is_langchains = key_of(str(record.get("type"))) in _ROLES
    return {"role": record["type"]} | (as_dict(record.get("data")) or record) if is_langchains else record


def _dropped(record: Fields, where: str) -> Iterator[Skip]:
    """What a message that is kept loses: parts that are not text, and other fields that are lists or objects."""
    texts = [name for key in _TEXT for name, value in record.items() if key_of(name) == key and value]
    for name, value in record.items():
        if name in texts[:1]:
            yield from other_parts(value, where)
        elif name in texts or (value and isinstance(value, list | dict) and key_of(name) not in (*_KNOWN, "metadata")):
            yield Skip("further field of a message", where=f"{where}, {name:.40}")


def _entry(record: Fields, around: Fields, where: str) -> Fields | Skip:
    fields = keyed(record := _unwrapped(record))
    if not _is_message(fields):
        return Skip("record that is not a message", where=where, understood=_is_of_a_tool(fields))
    given = around | {key: value for key, value in fields.items() if value is not None and str(value).strip()}
    who = next((given[key] for key in (*_SPEAKER, "name") if key in given), None)
    speaker = (id_of(who, *map(as_dict(who).get, ("name", "username", "role", "id"))) or "").strip() or None
    role = key_of(name_of(given.get("role")) or "")
    if speaker and not role and speaker.casefold() in _ROLES:
        role, speaker = speaker.casefold(), None
    is_group_chat = bool(speaker and not role)
    if role and role not in _ROLES:
        role, speaker = "user", speaker or name_of(given["role"])
    if (role := _ROLES.get(role, "user")) in ("system", "tool"):
        return Skip("system prompt" if role == "system" else TOOL_TRAFFIC.reason, where=where)
    if not (text := _text(content := next((given[key] for key in _TEXT if key in given), None))).strip():
        if content and isinstance(content, dict):
            return Skip("content of an unknown type", where=where, understood=False)
        return next(other_parts(content, where), Skip("no text", where=where))
    others = [name for name in record if key_of(name) not in _KNOWN]
    extra = as_dict(fields.get("metadata"))
    return {
        "where": where,
        "user": _user(fields) or _user(around),
        "is_owner": role == "user" and not is_group_chat,
        "role": role,
        "speaker": speaker,
        "text": text,
        "time": _time(given),
        "began": around.get("began"),
        "id": name_of(id_of(*map(given.get, _ID))),
        "conversation": name_of(id_of(*map(given.get, _CONVERSATION))),
        "metadata": present(extra, *extra) | present(record, *others),
        **{key: name_of(given.get(key)) for key in ("title", "wing", "room")},
    }


def _is_of_a_tool(fields: Fields) -> bool:
    role = _ROLES.get(key_of(name_of(fields.get("role")) or ""))
    return role in ("system", "tool") or bool(fields.keys() & {"toolcalls", "functioncall"})


def _user(fields: Fields) -> str | None:
    return name_of(id_of(fields.get("userid"), keyed(fields.get("metadata")).get("userid")))


def _text(content: object) -> str:
    if type(content) in (int, float):
        return str(content)
    if isinstance(content, list):
        return joined([text for part in content for text in text_blocks(part if isinstance(part, str) else [part])])
    return joined(text_blocks(content))


def _time(fields: Fields) -> object:
    key = next((key for key in _TIME if key in fields), None)
    if key == "date" and "time" in fields:
        clock = _DOTTED_CLOCK.sub(lambda found: found[0].replace(".", ":"), str(fields["time"]).strip())
        return f"{fields[key]} {clock}" if _CLOCK.match(clock) else fields["time"]
    return fields[key] if key else None


def _message(entry: Fields, day_first: bool | None, ids: SpillStore) -> Message:
    at, id = cell_time(entry["time"], day_first), entry["id"]
    if id:
        said = fingerprint(entry["text"], entry["role"], entry["speaker"], minute_of(at))[:8]
        ids.put(key := [entry["conversation"], id], first := ids.get(key) or said)
        # Another file of the same name has a message 1 too, and a question may share its id with its answer.
        if len(id) < _SHORTEST_UNIQUE_ID or said != first:
            id = f"{id}:{said}"
    return Message(entry["role"], entry["text"], speaker=entry["speaker"], id=id, at=at, metadata=entry["metadata"])
