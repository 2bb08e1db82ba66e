"""Tombstones: what is left of deleted messages, so that they stay out when their chat is sent again."""

from collections.abc import Container, Iterable, Mapping
from functools import cached_property
from typing import TypeVar

from graphpalace.hashes import keyed
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record, Tombstone

T = TypeVar("T")

_UNIQUE_ID_LENGTH = 20
_HOUR = 3_600_000_000


def has_unique_id(record: Record) -> bool:
    return len(record.message_id or "") >= _UNIQUE_ID_LENGTH


def was_said_near(tombstone: Tombstone, fingerprint: str, time: int) -> bool:
    """Whether the deleted message was said within about an hour of that time."""
    hours = (time // _HOUR + step for step in (-1, 0, 1))
    return any(tombstone.hour == keyed(tombstone.hash_key, fingerprint, str(hour)) for hour in hours)


class Tombstones:
    """The tombstones of one collection. Each carries its key, since an export brings some from another palace."""

    def __init__(self, reader: Reader, collection: str, ignoring: Container[str] = ()) -> None:
        """`ignoring` names tombstones, by their `drawer`, that are not to be found."""
        self._reader, self._collection, self._ignoring = reader, collection, ignoring

    @cached_property
    def _keys(self) -> list[bytes]:
        return self._reader.tombstone_keys()

    def tombstone(self, record: Record, *, any_text: bool) -> Tombstone:
        """With `any_text` the message's id stays out whatever it says, which suits one that was deleted alone.

        When a chat is erased, a short id such as "m1" may well be used again for a new message, so it stays out only
        with the same text.
        """
        assert record.ordinal is not None
        any_text = any_text or has_unique_id(record)
        key = bytes.fromhex(self._reader.hashed_tenant)
        return Tombstone(
            key,
            keyed(key, self._collection, record.conversation),
            record.ordinal,
            keyed(key, self._collection, record.id, None if any_text else record.fingerprint),
            keyed(key, self._collection, record.fingerprint),
            keyed(key, record.fingerprint, str(record.happened_at // _HOUR)),
        )

    def hashes(self, *parts: str | None) -> list[str]:
        """What a conversation's name or a fingerprint may look like on a tombstone."""
        return [keyed(key, self._collection, *parts) for key in self._keys]

    def of_conversation(self, conversation: str) -> list[Tombstone]:
        return self._find("conversation", self.hashes(conversation))

    def of_texts(self, fingerprints: Iterable[str]) -> list[tuple[str, Tombstone]]:
        """The tombstones of messages that had one of the fingerprints, each with that fingerprint."""
        plain = {hashed: fingerprint for fingerprint in fingerprints for hashed in self.hashes(fingerprint)}
        return [(plain[tombstone.fingerprint], tombstone) for tombstone in self._find("fingerprint", list(plain))]

    def of_messages(self, messages: Mapping[T, tuple[str, str | None]]) -> dict[T, Tombstone]:
        """The tombstone of each message that has one, given its drawer's id and its fingerprint."""
        labels = {
            hashed: label
            for label, (drawer_id, fingerprint) in messages.items()
            for hashed in (*self.hashes(drawer_id, None), *self.hashes(drawer_id, fingerprint))
        }
        return {labels[tombstone.drawer]: tombstone for tombstone in self._find("drawer", list(labels))}

    def _find(self, column: str, hashes: list[str]) -> list[Tombstone]:
        return [
            tombstone for tombstone in self._reader.tombstones(column, hashes) if tombstone.drawer not in self._ignoring
        ]
