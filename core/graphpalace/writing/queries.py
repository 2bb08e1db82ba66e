"""Keep a feedback query no longer than the words that it came from."""

from collections.abc import Sequence

from graphpalace.checks import decode, encode
from graphpalace.hashes import message_fingerprint
from graphpalace.model import MEMORIES
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record
from graphpalace.store.trails import TrailTables, query_hash
from graphpalace.store.writer import Writer
from graphpalace.times import DAY
from graphpalace.writing.tombstones import Tombstones

ANY_CHAT = "any"
"""The conversation of feedback that came from a chat whose name is not known."""

_NEAR = DAY // 24


def hash_of(text: str) -> str:
    return query_hash(encode(text.strip()))


def forget_queries(writer: Writer, collection: str, gone: Sequence[Record], chats: Sequence[str] = ()) -> None:
    """Remove the feedback that may repeat texts which are no longer stored.

    A chat's query may put any of its messages in other words. So it stays only if it is one that the chat still has.
    """
    if not (gone or chats) or not writer.count_and_latest("lessons")[0]:
        return
    hashes = {each for record in gone for each in (query_hash(record.content), hash_of(decode(record.content)))}
    writer.delete("lessons", "query_hash", list(hashes))
    if collection != MEMORIES:
        return
    tables, messages = TrailTables(writer), [record for record in gone if record.conversation]
    rows = tables.queries_from(list({*chats, *(record.conversation or "" for record in messages)}))
    if times := [record.created_at for record in messages]:
        rows += tables.queries_from([ANY_CHAT], min(times) - _NEAR, max(times) + _NEAR)
    kept = {(its.conversation, _words(its.content)) for its in _questions(writer, {chat for _, chat, _ in rows})}
    writer.delete("lessons", "id", [id for id, chat, query in rows if (chat, _words(query)) not in kept])


def is_kept_out(reader: Reader, conversation: str, query: bytes) -> bool:
    """Whether a chat's query is no message of it, and its latest question was vetoed, private or deleted."""
    if conversation == ANY_CHAT:  # only the very words can tell
        return bool(Tombstones(reader, MEMORIES).of_texts([message_fingerprint("user", None, decode(query))]))
    tombstones = Tombstones(reader, MEMORIES).of_conversation(conversation)
    questions = _questions(reader, {conversation}) if tombstones else []
    if not tombstones or _words(query) in {_words(record.content) for record in questions}:
        return False
    return max(each.ordinal for each in tombstones) > max((each.ordinal or 0 for each in questions), default=-1)


def _questions(reader: Reader, chats: set[str]) -> list[Record]:
    return [record for record in reader.records(MEMORIES, "conversation", list(chats)) if record.role == "user"]


def _words(text: bytes) -> bytes:
    return b"".join(text.split())
