"""Decide which of the messages that were sent are new, and where each goes in its conversation."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record, Tombstone
from graphpalace.writing.alignment import align
from graphpalace.writing.tombstones import Tombstones, was_said_near


class Incoming(NamedTuple):
    drawer_id: str
    fingerprint: str
    named: bool
    """Whether the caller gave an id. Otherwise `drawer_id` is random."""
    ordinal: int = 0
    """In a transcript, the earliest position that it may have."""
    said_at: int | None = None
    """Its time, if it came with one and with an id that no other message has."""


@dataclass
class Plan:
    new: dict[int, int] = field(default_factory=dict)
    """The position of each new message, by its number in the list that was sent."""
    edited: dict[int, Record] = field(default_factory=dict)
    """The stored message that has the same id as one that was sent, but other text."""
    moved: dict[str, int] = field(default_factory=dict)
    """New positions for stored drawers, to make way for messages that belong before them."""
    moved_tombstones: list[Tombstone] = field(default_factory=list)
    first_match: int | None = None
    """The number of the first message that the conversation has already."""
    matched: dict[int, str | Tombstone] = field(default_factory=dict)
    """The drawer id or the tombstone of each message that the palace has met before."""


class _Slot(NamedTuple):
    ordinal: int
    fingerprint: str
    holder: str | Tombstone


class Reconciler:
    """One conversation's messages, kept and deleted."""

    def __init__(self, reader: Reader, collection: str, conversation: str, tombstones: Tombstones) -> None:
        self._reader = reader
        self._collection = collection
        self._conversation = conversation
        self._tombstones = tombstones

    def append(self, sent: list[Incoming]) -> Plan:
        """Messages go at the end, but for those whose id is known."""
        plan = self._by_id(sent)
        if fresh := [number for number in range(len(sent)) if number not in plan.matched]:
            hashes = self._tombstones.hashes(self._conversation)
            first = self._reader.next_ordinal(self._collection, self._conversation, hashes)
            plan.new = {number: ordinal for ordinal, number in enumerate(fresh, first)}
        return plan

    def merge_any(self, sent: list[Incoming]) -> Plan:
        """As `merge`, but before its first match here, a message that any conversation has or had is not new."""
        plan = self.merge(sent)
        unmatched = [number for number in plan.new if plan.first_match is None or number < plan.first_match]
        fingerprints = [sent[number].fingerprint for number in unmatched]
        kept = self._reader.records(self._collection, "fingerprint", fingerprints)
        seen = Counter(record.fingerprint for record in kept)
        seen.update(fingerprint for fingerprint, _ in self._tombstones.of_texts(fingerprints))
        for number in unmatched:
            if seen[sent[number].fingerprint]:
                seen[sent[number].fingerprint] -= 1
                del plan.new[number]
        return plan

    def _deleted_before_a_fork(self, sent: list[Incoming], numbers: list[int]) -> list[int]:
        """A chat that is sent again under a new name must not bring back what was deleted under the old one.

        One message in common may be chance, so the two must share another. A message that is known to be from
        another time is another message.
        """
        fingerprints, own = [message.fingerprint for message in sent], self._tombstones.hashes(self._conversation)
        tombstones = self._tombstones.of_texts(fingerprints)
        removed = {(tombstone.conversation, fingerprint) for fingerprint, tombstone in tombstones}
        if not numbers or all(chat in own for chat, _ in removed):
            return []
        kept = {
            (chat, record.fingerprint)
            for record in self._reader.records(self._collection, "fingerprint", fingerprints)
            for chat in self._tombstones.hashes(record.conversation)
        }
        shared = Counter(chat for chat, _ in removed | kept)
        deleted: dict[str, list[Tombstone]] = {}
        for fingerprint, tombstone in tombstones:
            if shared[tombstone.conversation] > 1 and tombstone.conversation not in own:
                deleted.setdefault(fingerprint, []).append(tombstone)

        def is_deleted(message: Incoming) -> bool:
            time, alike = message.said_at, deleted.get(message.fingerprint, ())
            return any(time is None or was_said_near(tombstone, message.fingerprint, time) for tombstone in alike)

        return [number for number in numbers if is_deleted(sent[number])]

    def merge(self, sent: list[Incoming]) -> Plan:
        """A transcript is matched by id where it can be, and otherwise by its text and order."""
        plan = self._by_id(sent)
        known = dict(plan.matched)
        slots = self._slots(sent)
        claimed = set(known.values())
        stored_tokens = [slot.holder if slot.holder in claimed else slot.fingerprint for slot in slots]
        sent_tokens = [known.get(number, message.fingerprint) for number, message in enumerate(sent)]
        certain = {n for n, slot in enumerate(slots) if slot.holder in claimed or isinstance(slot.holder, Tombstone)}
        ordinal = 0
        for old, new in align(stored_tokens, sent_tokens, certain):
            if old is not None:
                slot = slots[old]
                plan.first_match = new if plan.first_match is None else plan.first_match
                if new is not None:
                    plan.matched.setdefault(new, slot.holder)
                ordinal = max(ordinal, slot.ordinal)
                if ordinal > slot.ordinal and isinstance(slot.holder, Tombstone):
                    plan.moved_tombstones.append(slot.holder._replace(ordinal=ordinal))
                elif ordinal > slot.ordinal:
                    plan.moved[str(slot.holder)] = ordinal
                ordinal += 1
            elif new is not None and new not in known:
                plan.new[new] = ordinal = max(ordinal, sent[new].ordinal)
                ordinal += 1
        for number in self._deleted_before_a_fork(sent, list(plan.new)):
            del plan.new[number]
        return plan

    def _slots(self, sent: list[Incoming]) -> list[_Slot]:
        """After a merge of two palaces, a message that either or both had deleted still has one slot."""
        plain = {hashed: each.fingerprint for each in sent for hashed in self._tombstones.hashes(each.fingerprint)}
        removed = (
            _Slot(tombstone.ordinal, plain.get(tombstone.fingerprint, tombstone.fingerprint), tombstone)
            for tombstone in self._tombstones.of_conversation(self._conversation)
        )
        kept = map(_Slot._make, self._reader.transcript(self._collection, self._conversation))
        slots = {(slot.ordinal, slot.fingerprint): slot for slot in (*removed, *kept)}
        return sorted(slots.values(), key=lambda slot: slot.ordinal)

    def _by_id(self, sent: list[Incoming]) -> Plan:
        """The messages whose id is known, and the edits among them."""
        named = {message.drawer_id: number for number, message in enumerate(sent) if message.named}
        plan = Plan()
        for record in self._reader.records(self._collection, "id", list(named)):
            number = named.pop(record.id)
            plan.matched[number] = record.id
            if record.fingerprint != sent[number].fingerprint:
                plan.edited[number] = record
        unknown = {number: (drawer_id, sent[number].fingerprint) for drawer_id, number in named.items()}
        plan.matched |= self._tombstones.of_messages(unknown)
        return plan
