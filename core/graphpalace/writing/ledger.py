"""Decide which of the messages that were sent are new, and where each goes in its conversation."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record, Tombstone
from graphpalace.writing.alignment import align
from graphpalace.writing.graves import Graves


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


class Ledger:
    """One conversation's messages, kept and deleted."""

    def __init__(self, reader: Reader, collection: str, conversation: str) -> None:
        self._reader, self._collection, self._conversation = reader, collection, conversation
        self._graves = Graves(reader, collection)

    def append(self, sent: list[Sent]) -> Plan:
        """Messages go at the end, but for those whose id is known."""
        plan, known = self._by_id(sent)
        if fresh := [place for place in range(len(sent)) if place not in known]:
            hashes = self._graves.hashes(self._conversation)
            first = self._reader.next_ordinal(self._collection, self._conversation, hashes)
            plan.new = {place: ordinal for ordinal, place in enumerate(fresh, first)}
        return plan

    def unheard(self, sent: list[Sent]) -> Plan:
        """A transcript that may come from any conversation. Until it joins this one, what was heard is not new."""
        plan = self.merge(sent)
        doubtful = [place for place in plan.new if plan.first_match is None or place < plan.first_match]
        fingerprints = [sent[place].fingerprint for place in doubtful]
        kept = self._reader.records(self._collection, "fingerprint", fingerprints)
        heard = Counter(record.fingerprint for record in kept)
        heard.update(fingerprint for fingerprint, _ in self._graves.of_texts(fingerprints))
        for place in doubtful:
            if heard[sent[place].fingerprint]:
                heard[sent[place].fingerprint] -= 1
                del plan.new[place]
        return plan

    def _deleted_before_a_fork(self, sent: list[Sent], places: list[int]) -> list[int]:
        """A chat that is sent again under a new name must not bring back what was deleted under the old one.

        One message in common may be chance, so the two must share another.
        """
        fingerprints, own = [message.fingerprint for message in sent], self._graves.hashes(self._conversation)
        buried = {(grave.conversation, fingerprint) for fingerprint, grave in self._graves.of_texts(fingerprints)}
        if not places or all(chat in own for chat, _ in buried):
            return []
        kept = {
            (chat, record.fingerprint)
            for record in self._reader.records(self._collection, "fingerprint", fingerprints)
            for chat in self._graves.hashes(record.conversation)
        }
        shared = Counter(chat for chat, _ in buried | kept)
        deleted = {fingerprint for chat, fingerprint in buried if shared[chat] > 1 and chat not in own}
        return [place for place in places if sent[place].fingerprint in deleted]

    def merge(self, sent: list[Sent]) -> Plan:
        """A transcript is matched by id where it can be, and otherwise by its text and order."""
        plan, known = self._by_id(sent)
        slots = self._slots(sent)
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

    def _slots(self, sent: list[Sent]) -> list[_Slot]:
        """After a merge of two palaces, a message that either or both had deleted still has one slot."""
        plain = {hashed: each.fingerprint for each in sent for hashed in self._graves.hashes(each.fingerprint)}
        buried = (
            _Slot(grave.ordinal, plain.get(grave.fingerprint, grave.fingerprint), grave)
            for grave in self._graves.of_conversation(self._conversation)
        )
        kept = map(_Slot._make, self._reader.transcript(self._collection, self._conversation))
        return sorted({slot[:2]: slot for slot in (*buried, *kept)}.values(), key=lambda slot: slot.ordinal)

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
        unknown = {place: (drawer_id, sent[place].fingerprint) for drawer_id, place in named.items()}
        return plan, known | self._graves.of_messages(unknown)
