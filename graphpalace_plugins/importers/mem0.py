"""What Mem0's get_all returns, saved as JSON, JSON Lines or CSV."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from graphpalace import InputError, Note
from graphpalace_plugins.importers.chats import id_of
from graphpalace_plugins.importers.contract import FactRecord, Importer, ImportRecord, Skip
from graphpalace_plugins.importers.reading import Fields, as_dict, as_list, as_text
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.stores import fact, name_of, note, present
from graphpalace_plugins.importers.tables import cell_time, csv_rows, day_first, header_of, is_json, keyed, records
from graphpalace_plugins.importers.users import Users

_LISTS = ("results", "memories", "relations")
_HISTORY = {"oldmemory", "newmemory"}
_KEPT = {f"{name}id": f"{name}_id" for name in ("user", "agent", "app", "run", "actor")} | {"role": "role"}
_TIMES = ("updatedat", "createdat", "expirationdate")
_RECORDS_TO_RECOGNISE = 5


def importer(tenant: str) -> Importer:
    return Importer("mem0", recognises=_recognises, read=partial(_read, tenant), priority=-5)


def _recognises(source: Source) -> bool:
    with suppress(InputError):
        items = (item for _, item in islice(_items(source), _RECORDS_TO_RECOGNISE))
        return any(isinstance(item.get("memory"), str) or _HISTORY & item.keys() for item in items)
    return False


def _items(source: Source) -> Iterator[tuple[str, Fields]]:
    if not is_json(source):
        header = header_of(source, lambda keys: "memory" in keys and bool(keys & {"userid", "agentid", "hash"}))
        yield from ((where, keyed(row)) for where, row in (csv_rows(source, *header) if header else ()))
        return
    items = (item for record in records(source, _LISTS) for item in _unwrapped(keyed(record)))
    yield from ((f"{source}, record {number}", item) for number, item in enumerate(items, 1))


def _unwrapped(record: Fields) -> list[Fields]:
    if not any(isinstance(record.get(key), list) for key in _LISTS) or "memory" in record:
        return [record]
    return [present(record, "userid") | keyed(item) for key in _LISTS for item in as_list(record.get(key))]


def _read(tenant: str, source: Source) -> Iterator[ImportRecord]:
    """The whole file is checked first, so that one that is refused stores nothing."""
    users = Users(source, tenant, (_user(item, where) for where, item in _items(source)))
    order = day_first((where, item.get(key)) for where, item in _items(source) for key in _TIMES)
    for where, item in _items(source):
        yield users.refusal(_user(item, where), where) or _record(item, where, order)


def _user(item: Fields, where: str) -> str | None:
    if _HISTORY & item.keys():
        raise InputError(f"{where} is from Mem0's history, which keeps deleted text. Save what get_all returns.")
    return name_of(id_of(item.get("userid"), as_dict(item.get("metadata")).get("user_id")))


def _record(item: Fields, where: str, order: bool | None) -> Note | FactRecord | Skip:
    if "relationship" in item and "memory" not in item:
        target = item.get("target") or item.get("destination")
        return fact({"subject": item.get("source"), "predicate": item["relationship"], "object": target})
    if not (text := as_text(item.get("memory"))).strip():
        return Skip(
            "no text" if "memory" in item else "record that is not a memory", where=where, understood="memory" in item
        )
    updated, created, expires = (cell_time(item.get(key), order) for key in _TIMES)
    categories = [name for category in as_list(item.get("categories")) if (name := name_of(category))]
    metadata: dict[str, Any] = as_dict(item.get("metadata")) | ({"categories": categories} if categories else {})
    metadata |= {_KEPT[key]: value for key, value in present(item, *_KEPT).items()}
    key, room = [id_of(item.get("id")), _user(item, where)], next(iter(categories), None)
    return note("mem0", key, text, room=room, at=updated or created, metadata=metadata, expires_at=expires)
