"""Decide which of the messages that were sent are new, and where each goes in its conversation."""

import hashlib
from dataclasses import dataclass, field
from typing import NamedTuple

from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record, Tombstone
from graphpalace.store.store import Store
from graphpalace.writing.alignment import align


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


class _Slot(NamedTuple):
    ordinal: int
    fingerprint: str
    holder: str | Tombstone


def message_drawer_id(*parts: str | None) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def tombstone(store: Store, tenant: str, collection: str, record: Record, *, any_text: bool) -> Tombstone:
    """What is left of a deleted message.

    With `any_text` its id stays out whatever it says, which suits a message that was deleted alone. The ids of a chat
    that was erased may well be used again for new messages, so there only the same id with the same text stays out.
    """
    assert record.ordinal is not None and record.fingerprint is not None
    drawer = store.keyed_hash(tenant, collection, record.id, None if any_text else record.fingerprint)
    conversation = store.keyed_hash(tenant, collection, record.conversation)
    return Tombstone(conversation, record.ordinal, drawer, record.fingerprint)


class Ledger:
    """One conversation's messages, kept and deleted."""

    def __init__(self, store: Store, reader: Reader, collection: str, conversation: str) -> None:
        self._store, self._reader, self._collection, self._conversation = store, reader, collection, conversation
        self.hashed_conversation = store.keyed_hash(reader.tenant, collection, conversation)

    def append(self, sent: list[Sent]) -> Plan:
        """Messages go at the end, but for those whose id is known."""
        plan, known = self._by_id(sent)
        plan.new = self._at_the_end([place for place in range(len(sent)) if place not in known])
        return plan

    def unheard(self, sent: list[Sent]) -> Plan:
        """A transcript that may come from any conversation: what the tenant has said or deleted anywhere is not new."""
        fingerprints = [message.fingerprint for message in sent]
        heard = {record.fingerprint for record in self._reader.records(self._collection, "fingerprint", fingerprints)}
        heard |= {buried.fingerprint for buried in self._reader.tombstones("fingerprint", fingerprints)}
        plan, known = self._by_id(sent)
        fresh = [place for place, fingerprint in enumerate(fingerprints) if fingerprint not in heard]
        plan.new = self._at_the_end([place for place in fresh if place not in known])
        return plan

    def _at_the_end(self, places: list[int]) -> dict[int, int]:
        if not places:
            return {}
        first = self._reader.next_ordinal(self._collection, self._conversation, self.hashed_conversation)
        return {place: ordinal for ordinal, place in enumerate(places, first)}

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
                ordinal = max(ordinal, slot.ordinal)
                if ordinal > slot.ordinal and isinstance(slot.holder, Tombstone):
                    plan.moved_tombstones.append(slot.holder._replace(ordinal=ordinal))
                elif ordinal > slot.ordinal:
                    plan.moved[str(slot.holder)] = ordinal
                ordinal += 1
            elif new is not None and new not in known:
                plan.new[new] = ordinal
                ordinal += 1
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
