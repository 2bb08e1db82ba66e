"""Decide which of the messages that were sent are new, and where each goes in its conversation."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record, Tombstone
from graphpalace.store.store import Store
from graphpalace.writing.alignment import align

_UNIQUE_ID_LENGTH = 20


class Sent(NamedTuple):
    drawer_id: str
    fingerprint: str
    named: bool
    """Whether the caller gave an id. Otherwise `drawer_id` is random."""


@dataclass
class Plan:
    new: dict[int, int] = field(default_factory=dict)
    """The position of each new message, by its place in the list that was sent."""
    edited: dict[int, Record] = field(default_factory=dict)
    """The stored message that has the same id as one that was sent, but other text."""
    moved: dict[str, int] = field(default_factory=dict)
    """New positions for stored drawers, to make way for messages that belong before them."""
    moved_tombstones: list[Tombstone] = field(default_factory=list)
    first_match: int | None = None
    """The place of the first message that the conversation has already."""


class _Slot(NamedTuple):
    ordinal: int
    fingerprint: str
    holder: str | Tombstone


def message_drawer_id(*parts: str | None) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def tombstone(store: Store, tenant: str, collection: str, record: Record, *, any_text: bool) -> Tombstone:
    """What is left of a deleted message.

    With `any_text` its id stays out whatever it says, which suits a message that was deleted alone. When a chat is
    erased, a short id such as "m1" may well be used again for a new message, so it stays out only with the same text.
    """
    assert record.ordinal is not None and record.fingerprint is not None
    any_text = any_text or len(record.message_id or "") >= _UNIQUE_ID_LENGTH
    drawer = store.keyed_hash(tenant, collection, record.id, None if any_text else record.fingerprint)
    conversation = store.keyed_hash(tenant, collection, record.conversation)
    return Tombstone(conversation, record.ordinal, drawer, record.fingerprint)


class Ledger:
    """One conversation's messages, kept and deleted."""

    def __init__(self, store: Store, reader: Reader, collection: str, conversation: str) -> None:
        self._store, self._reader, self._collection, self._conversation = store, reader, collection, conversation
        self.hashed_conversation = self._hashed(conversation)

    def append(self, sent: list[Sent]) -> Plan:
        """Messages go at the end, but for those whose id is known."""
        plan, known = self._by_id(sent)
        if fresh := [place for place in range(len(sent)) if place not in known]:
            first = self._reader.next_ordinal(self._collection, self._conversation, self.hashed_conversation)
            plan.new = {place: ordinal for ordinal, place in enumerate(fresh, first)}
        return plan

    def unheard(self, sent: list[Sent]) -> Plan:
        """A transcript that may come from any conversation. Until it joins this one, what was heard is not new."""
        plan = self.merge(sent)
        doubtful = [place for place in plan.new if plan.first_match is None or place < plan.first_match]
        heard = Counter(fingerprint for _, fingerprint in self._heard([sent[place].fingerprint for place in doubtful]))
        for place in doubtful:
            if heard[sent[place].fingerprint]:
                heard[sent[place].fingerprint] -= 1
                del plan.new[place]
        return plan

    def _heard(self, fingerprints: list[str]) -> list[tuple[str, str]]:
        """The hashed conversation and the fingerprint of each such message, kept or deleted, in any conversation."""
        kept = self._reader.records(self._collection, "fingerprint", fingerprints)
        buried = self._reader.tombstones("fingerprint", fingerprints)
        pairs = [(self._hashed(record.conversation), record.fingerprint or "") for record in kept]
        return pairs + [(grave.conversation, grave.fingerprint) for grave in buried]

    def _deleted_before_a_fork(self, sent: list[Sent], places: list[int]) -> list[int]:
        """A chat that is sent again under a new name must not bring back what was deleted under the old one.

        One message in common may be chance, so the two must share another.
        """
        graves = self._reader.tombstones("fingerprint", [sent[place].fingerprint for place in places])
        if not (graves := [grave for grave in graves if grave.conversation != self.hashed_conversation]):
            return []
        shared = Counter(chat for chat, _ in set(self._heard([message.fingerprint for message in sent])))
        deleted = {grave.fingerprint for grave in graves if shared[grave.conversation] > 1}
        return [place for place in places if sent[place].fingerprint in deleted]

    def _hashed(self, conversation: str | None) -> str:
        return self._store.keyed_hash(self._reader.tenant, self._collection, conversation)

    def merge(self, sent: list[Sent]) -> Plan:
        """A transcript is matched by id where it can be, and otherwise by its text and order."""
        plan, known = self._by_id(sent)
        slots = self._slots()
        claimed = set(known.values())
        stored_tokens = [slot.holder if slot.holder in claimed else slot.fingerprint for slot in slots]
        sent_tokens = [known.get(place, message.fingerprint) for place, message in enumerate(sent)]
        certain = {n for n, slot in enumerate(slots) if slot.holder in claimed or isinstance(slot.holder, Tombstone)}
        ordinal = 0
        for old, new in align(stored_tokens, sent_tokens, certain):
            if old is not None:
                slot = slots[old]
                plan.first_match = new if plan.first_match is None else plan.first_match
                ordinal = max(ordinal, slot.ordinal)
                if ordinal > slot.ordinal and isinstance(slot.holder, Tombstone):
                    plan.moved_tombstones.append(slot.holder._replace(ordinal=ordinal))
                elif ordinal > slot.ordinal:
                    plan.moved[str(slot.holder)] = ordinal
                ordinal += 1
            elif new is not None and new not in known:
                plan.new[new] = ordinal
                ordinal += 1
        for place in self._deleted_before_a_fork(sent, list(plan.new)):
            del plan.new[place]
        return plan

    def _slots(self) -> list[_Slot]:
        kept = self._reader.transcript(self._collection, self._conversation)
        buried = self._reader.tombstones("conversation", [self.hashed_conversation])
        slots = [*map(_Slot._make, kept), *(_Slot(grave.ordinal, grave.fingerprint, grave) for grave in buried)]
        return sorted(slots, key=lambda slot: slot.ordinal)

    def _by_id(self, sent: list[Sent]) -> tuple[Plan, dict[int, str | Tombstone]]:
        """The edits, and the drawer id or tombstone of each message whose id is known."""
        named = {message.drawer_id: place for place, message in enumerate(sent) if message.named}
        plan = Plan()
        known: dict[int, str | Tombstone] = {}
        for record in self._reader.records(self._collection, "id", list(named)):
            place = named.pop(record.id)
            known[place] = record.id
            if record.fingerprint != sent[place].fingerprint:
                plan.edited[place] = record
        graves = {
            self._store.keyed_hash(self._reader.tenant, self._collection, drawer_id, fingerprint): place
            for drawer_id, place in named.items()
            for fingerprint in (None, sent[place].fingerprint)
        }
        for grave in self._reader.tombstones("drawer", list(graves)):
            known[graves[grave.drawer]] = grave
        return plan, known
