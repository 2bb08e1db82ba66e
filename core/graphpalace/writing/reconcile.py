"""Decide which of the messages that were sent are new, and where each goes in its conversation."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record, Tombstone
from graphpalace.writing.alignment import align
from graphpalace.writing.tombstones import Graves


class Sent(NamedTuple):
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
    """The position of each new message, by its place in the list that was sent."""
    edited: dict[int, Record] = field(default_factory=dict)
    """The stored message that has the same id as one that was sent, but other text."""
    moved: dict[str, int] = field(default_factory=dict)
    """New positions for stored drawers, to make way for messages that belong before them."""
    moved_tombstones: list[Tombstone] = field(default_factory=list)
    first_match: int | None = None
    """The place of the first message that the conversation has already."""
    matched: dict[int, str | Tombstone] = field(default_factory=dict)
    """The drawer id or the tombstone of each message that the palace has met before."""


class _Slot(NamedTuple):
    ordinal: int
    fingerprint: str
    holder: str | Tombstone


class Ledger:
    """One conversation's messages, kept and deleted."""

    def __init__(self, reader: Reader, collection: str, conversation: str, graves: Graves) -> None:
        self._reader, self._collection, self._conversation, self._graves = reader, collection, conversation, graves

    def append(self, sent: list[Sent]) -> Plan:
        """Messages go at the end, but for those whose id is known."""
        plan = self._by_id(sent)
        if fresh := [place for place in range(len(sent)) if place not in plan.matched]:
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

        One message in common may be chance, so the two must share another. A message that is known to be from
        another time is another message.
        """
        fingerprints, own = [message.fingerprint for message in sent], self._graves.hashes(self._conversation)
        graves = self._graves.of_texts(fingerprints)
        buried = {(grave.conversation, fingerprint) for fingerprint, grave in graves}
        if not places or all(chat in own for chat, _ in buried):
            return []
        kept = {
            (chat, record.fingerprint)
            for record in self._reader.records(self._collection, "fingerprint", fingerprints)
            for chat in self._graves.hashes(record.conversation)
        }
        shared = Counter(chat for chat, _ in buried | kept)
        deleted: dict[str, list[Tombstone]] = {}
        for fingerprint, grave in graves:
            if shared[grave.conversation] > 1 and grave.conversation not in own:
                deleted.setdefault(fingerprint, []).append(grave)

        def is_deleted(message: Sent) -> bool:
            time, alike = message.said_at, deleted.get(message.fingerprint, ())
            return any(time is None or Graves.was_said_about(grave, message.fingerprint, time) for grave in alike)

        return [place for place in places if is_deleted(sent[place])]

    def merge(self, sent: list[Sent]) -> Plan:
        """A transcript is matched by id where it can be, and otherwise by its text and order."""
        plan = self._by_id(sent)
        known = dict(plan.matched)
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

    def _by_id(self, sent: list[Sent]) -> Plan:
        """The messages whose id is known, and the edits among them."""
        named = {message.drawer_id: place for place, message in enumerate(sent) if message.named}
        plan = Plan()
        for record in self._reader.records(self._collection, "id", list(named)):
            place = named.pop(record.id)
            plan.matched[place] = record.id
            if record.fingerprint != sent[place].fingerprint:
                plan.edited[place] = record
        unknown = {place: (drawer_id, sent[place].fingerprint) for drawer_id, place in named.items()}
        plan.matched |= self._graves.of_messages(unknown)
        return plan
