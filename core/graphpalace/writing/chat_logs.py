"""Erase the frameworks' verbatim logs of a chat along with it."""

from collections.abc import Iterator
from urllib.parse import unquote

from graphpalace.engine import Engine
from graphpalace.model import DEFAULT_TENANT, MEMORIES
from graphpalace.store import chat_logs
from graphpalace.store.chat_logs import Log
from graphpalace.store.reader import Reader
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


def logs_in_other_tenants(reader: Reader) -> list[Log]:
    """Those that erasing the tenant would take from a chat store that users share."""
    logs = () if reader.tenant == DEFAULT_TENANT else _shared_logs(reader, None)
    return sorted(log for log in logs if log.tenant != reader.tenant)


def _logs(engine: Engine, tenant: str, conversation: str | None) -> set[Log]:
    with engine.store.read(tenant) as reader:
        keys = {conversation} if conversation else set()
        if tenant == DEFAULT_TENANT:  # its keys name no tenant, so only its own store can tell them
            return set(chat_logs.with_keys(reader, keys | set(map(_escaped, keys))))
        return {*chat_logs.with_keys(reader, keys), *_shared_logs(reader, conversation)}


def _shared_logs(reader: Reader, conversation: str | None) -> Iterator[Log]:
    """In another tenant's store, a key may look like this one's by chance, so some sign of the chat is needed."""
    prefix, tombstones = f"{_escaped(reader.tenant)}/", Tombstones(reader, MEMORIES)
    has_chatted = conversation or reader.tombstone_keys() or reader.conversations(MEMORIES)
    trusted = {reader.tenant, DEFAULT_TENANT} if has_chatted else {reader.tenant}
    for log in chat_logs.shared(reader.connection, prefix):
        chat = unquote(log.key.removeprefix(prefix))
        if conversation in (None, chat) and (
            log.tenant in trusted or tombstones.of_conversation(chat) or reader.transcript(MEMORIES, chat)
        ):
            yield log


def _escaped(part: str) -> str:
    """As it is in the key that a `PalaceMemory` gives its chat store."""
    return part.replace("%", "%25").replace("/", "%2F")
