"""Find the verbatim logs that the frameworks' chat stores keep. A log's key is the room of its messages."""

import json
from collections.abc import Collection
from typing import NamedTuple

from graphpalace.store.database import Connection, among
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record

# A log may be in any collection, so only the form of its messages tells it from a store's other items.
_UNSEARCHED = "kind = 'item' AND passages IS NULL"
_LLAMAINDEX = """metadata LIKE '{"_message":%'"""
_LANGCHAIN = """metadata LIKE '{"type":"%","data":{%'"""
_LOGGED = f"{_UNSEARCHED} AND ({_LLAMAINDEX} OR {_LANGCHAIN})"


class Log(NamedTuple):
    tenant: str
    collection: str
    key: str


def with_keys(reader: Reader, keys: Collection[str]) -> list[Log]:
    if not keys:
        return []
    named, values = among("room", list(keys))
    sql = f"SELECT DISTINCT tenant, collection, room FROM drawers WHERE tenant = ? AND {named} AND {_LOGGED}"
    return list(map(Log._make, reader.connection.execute(sql, [reader.tenant, *values])))


def shared(connection: Connection, prefix: str) -> list[Log]:
    """LlamaIndex's logs whose keys start so, in every tenant, since users may share one chat store."""
    sql = f"SELECT DISTINCT tenant, collection, room FROM drawers WHERE starts_with(room, ?) AND {_UNSEARCHED}"
    return list(map(Log._make, connection.execute(f"{sql} AND {_LLAMAINDEX}", [prefix])))


def messages(reader: Reader, log: Log) -> list[Record]:
    return reader.load(Record, "drawers", (f"collection = ? AND room = ? AND {_LOGGED}", [log.collection, log.key]))


def begun_before(reader: Reader, time: int) -> list[Log]:
    sql = f"SELECT DISTINCT tenant, collection, room FROM drawers WHERE tenant = ? AND happened_at < ? AND {_LOGGED}"
    return list(map(Log._make, reader.connection.execute(sql, [reader.tenant, time])))


def turns_before(reader: Reader, log: Log, time: int) -> list[str]:
    """The ids of the messages of each turn that began before a time. A provider refuses a result without its call."""
    ids, is_old = [], False
    for record in sorted(messages(reader, log), key=lambda record: record.first_seq):
        is_old = record.happened_at < time or (is_old and not _is_the_users(record))
        if is_old:
            ids.append(record.id)
    return ids


def _is_the_users(record: Record) -> bool:
    fields = json.loads(record.metadata)
    message = fields.get("_message")
    return bool(message.get("role") == "user" if isinstance(message, dict) else fields.get("type") == "human")
