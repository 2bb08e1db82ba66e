"""Decide which of the messages that were sent are new, and where each goes in its conversation."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record, Tombstone
from graphpalace.writing.alignment import align, align_log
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
    former: tuple[str, str] | None = None
    """The drawer id and the fingerprint that it had when its text was cleaned in another way."""

    @property
    def identities(self) -> list[tuple[str, str]]:
        return [(self.drawer_id, self.fingerprint), *filter(None, [self.former])]


class _Texts:
    """The fingerprints that the sent messages have or had. Those of one message count as one text."""

    def __init__(self, sent: list[Incoming]) -> None:
        self.fingerprints = [fingerprint for message in sent for _, fingerprint in message.identities]
        self._links: dict[str | None, str | None] = {}
        for message in sent:
            if message.former and (former := self.same(message.former[1])) != self.same(message.fingerprint):
                self._links[self.same(message.fingerprint)] = former

    def same(self, fingerprint: str | None) -> str | None:
        """The one fingerprint that stands for all those of a text."""
        while (link := self._links.get(fingerprint)) is not None:
            self._links[fingerprint] = self._links.get(link, link)  # a shorter way for next time
            fingerprint = link
        return fingerprint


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
            plan.new = {number: ordinal for ordinal, number in enumerate(fresh, self._next_ordinal())}
        return plan

    def _next_ordinal(self) -> int:
        hashes = self._tombstones.hashes(self._conversation)
        return self._reader.next_ordinal(self._collection, self._conversation, hashes)

    def merge_any(self, sent: list[Incoming]) -> Plan:
        """As `merge`, but before its first match here, a message that any conversation has or had is not new."""
        plan = self.merge(sent)
        unmatched = [number for number in plan.new if plan.first_match is None or number < plan.first_match]
        texts = _Texts([sent[number] for number in unmatched])
        kept = self._reader.records(self._collection, "fingerprint", texts.fingerprints)
        seen = Counter(texts.same(record.fingerprint) for record in kept)
        seen.update(texts.same(fingerprint) for fingerprint, _ in self._tombstones.of_texts(texts.fingerprints))
        for number in unmatched:
            if seen[text := texts.same(sent[number].fingerprint)]:
                seen[text] -= 1
                del plan.new[number]
        return plan

    def _deleted_before_a_fork(self, sent: list[Incoming], numbers: list[int]) -> list[int]:
        """A chat that is sent again under a new name must not bring back what was deleted under the old one.

        One message in common may be chance, so the two must share another. A message that is known to be from
        another time is another message.
        """
        fingerprints, own = _Texts(sent).fingerprints, self._tombstones.hashes(self._conversation)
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
            return any(
                message.said_at is None or was_said_near(tombstone, fingerprint, message.said_at)
                for _, fingerprint in message.identities
                for tombstone in deleted.get(fingerprint, ())
            )

        return [number for number in numbers if is_deleted(sent[number])]

    def merge(self, sent: list[Incoming], start: int | None = None) -> Plan:
        """A transcript is matched by id where it can be, and otherwise by its text and order.

        With a `start`, it is the conversation's own log from that position on.
        """
        plan = self._by_id(sent)
        known, texts = dict(plan.matched), _Texts(sent)
        slots = self._slots(texts.fingerprints, start or 0)
        claimed = set(known.values())
        stored_tokens = [slot.holder if slot.holder in claimed else texts.same(slot.fingerprint) for slot in slots]
        sent_tokens = [known.get(number, texts.same(message.fingerprint)) for number, message in enumerate(sent)]
        certain = {n for n, slot in enumerate(slots) if slot.holder in claimed or isinstance(slot.holder, Tombstone)}
        steps = align(stored_tokens, sent_tokens, certain) if start is None else align_log(stored_tokens, sent_tokens)
        ordinal = (start or 0) if slots or not start else self._next_ordinal()
        for old, new in steps:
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

    def _slots(self, fingerprints: list[str], start: int) -> list[_Slot]:
        """After a merge of two palaces, a message that either or both had deleted still has one slot."""
        plain = {hashed: each for each in fingerprints for hashed in self._tombstones.hashes(each)}
        removed = (
            _Slot(tombstone.ordinal, plain.get(tombstone.fingerprint, tombstone.fingerprint), tombstone)
            for tombstone in self._tombstones.of_conversation(self._conversation)
            if tombstone.ordinal >= start
        )
        kept = map(_Slot._make, self._reader.transcript(self._collection, self._conversation, start))
        slots = {(slot.ordinal, slot.fingerprint): slot for slot in (*removed, *kept)}
        return sorted(slots.values(), key=lambda slot: slot.ordinal)

    def _by_id(self, sent: list[Incoming]) -> Plan:
        """The messages whose id is known, and the edits among them."""
        named = {number: message.identities for number, message in enumerate(sent) if message.named}
        numbers = {drawer_id: number for number, identities in named.items() for drawer_id, _ in identities}
        plan = Plan()
        for record in self._reader.records(self._collection, "id", list(numbers)):
            number = numbers[record.id]
            plan.matched[number] = record.id
            if (record.id, record.fingerprint) not in named[number]:
                plan.edited[number] = record
        unknown = {(number, each): each for number in named.keys() - plan.matched.keys() for each in named[number]}
        plan.matched |= {number: found for (number, _), found in self._tombstones.of_messages(unknown).items()}
        return plan
