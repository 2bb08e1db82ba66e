"""Erase the frameworks' verbatim logs of a chat along with it."""

from urllib.parse import unquote

from graphpalace.engine import Engine
from graphpalace.model import DEFAULT_TENANT, MEMORIES
from graphpalace.store import chat_logs
from graphpalace.store.chat_logs import Log
from graphpalace.writing.erasing import remove
from graphpalace.writing.tombstones import Tombstones


def erase_logs(engine: Engine, tenant: str, conversation: str | None, collection: str = MEMORIES) -> int:
    """Erase a conversation's logs, or with None a tenant's, once its memories are erased.

    Another collection than the memories' is the only one to be changed, and its messages are counted.
    """
    count = 0
    for log in _logs(engine, tenant, conversation):
        if collection in (MEMORIES, log.collection):
            with engine.write(log.tenant) as writer:
                records = chat_logs.messages(writer, log)
                remove(writer, log.collection, records, any_text=False)
            count += len(records) if collection == log.collection else 0
    return count


def _logs(engine: Engine, tenant: str, conversation: str | None) -> set[Log]:
    with engine.store.read(tenant) as reader:
        logs = set() if conversation is None else set(chat_logs.with_key(reader, conversation))
        if tenant == DEFAULT_TENANT:
            return logs if conversation is None else logs | set(chat_logs.with_key(reader, _escaped(conversation)))
        prefix, tombstones = f"{_escaped(tenant)}/", Tombstones(reader, MEMORIES)
        for log in chat_logs.shared(reader.connection, prefix):
            chat = unquote(log.key.removeprefix(prefix))
            # In another tenant's store, a key may look like this one's by chance.
            is_usual = log.tenant == DEFAULT_TENANT and (conversation or reader.tombstone_keys())
            if conversation in (None, chat) and (log.tenant == tenant or is_usual or tombstones.of_conversation(chat)):
                logs.add(log)
    return logs


def _escaped(part: str) -> str:
    """As it is in the key that a `PalaceMemory` gives its chat store."""
    return part.replace("%", "%25").replace("/", "%2F")
