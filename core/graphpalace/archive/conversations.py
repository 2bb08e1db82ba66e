"""Line an export's conversations up with a tenant's own, as a resent transcript would be."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from graphpalace.archive.reading import Batch
from graphpalace.store.rows import Row
from graphpalace.store.writer import Writer
from graphpalace.writing.reconcile import Ledger, Plan, Sent
from graphpalace.writing.tombstones import Graves, has_unique_id

Key = tuple[str, str]
"""A collection, and a name in it."""


@dataclass
class Outline:
    """What an export has of one tenant's conversations, without their text."""

    messages: defaultdict[Key, list[Sent]] = field(default_factory=lambda: defaultdict(list))
    tombstones: set[str] = field(default_factory=set)

    def note(self, batch: Batch) -> None:
        if batch.type == "tombstone":
            self.tombstones.update(row["drawer"] for row in batch.rows)
        for row in batch.rows if batch.type == "drawer" else ():
            if (record := row["row"].record).conversation is not None:
                said_at = record.happened_at if has_unique_id(record) else None
                sent = Sent(record.id, record.fingerprint, True, record.ordinal, said_at)
                self.messages[row["collection"], record.conversation].append(sent)


class Seating:
    """What becomes of each of the export's messages, by its collection and id."""

    def __init__(self, writer: Writer, outline: Outline, *, replacing: bool) -> None:
        """Unless the tenant is being replaced, its own messages are moved to make way."""
        self.ordinals: dict[Key, int] = {}
        self.twins: dict[Key, str] = {}
        """The drawer that holds the same message here, perhaps under another id."""
        self.deleted: set[Key] = set()
        if not (writer.start.seq or writer.tombstone_keys()):
            return
        for collection, sent, plan in _plans(writer, outline):
            for place, message in enumerate(sent):
                key, holder = (collection, message.drawer_id), plan.matched.get(place)
                if place not in plan.new and not isinstance(holder, str):
                    self.deleted.add(key)
                elif replacing:
                    continue
                elif isinstance(holder, str):
                    self.twins[key] = holder
                else:
                    self.ordinals[key] = plan.new[place]
            if not replacing:
                _make_way(writer, collection, plan)


def _plans(writer: Writer, outline: Outline) -> Iterator[tuple[str, list[Sent], Plan]]:
    # A tombstone that the export has too is of a message that it has not, however alike one of its others is.
    graves = {collection: Graves(writer, collection, outline.tombstones) for collection, _ in outline.messages}
    for (collection, conversation), messages in outline.messages.items():
        sent = sorted(messages, key=lambda message: message.ordinal)
        yield collection, sent, Ledger(writer, collection, conversation, graves[collection]).merge(sent)


def _make_way(writer: Writer, collection: str, plan: Plan) -> None:
    rows = writer.rows(collection, "id", list(plan.moved))
    writer.put(collection, [Row(record._replace(ordinal=plan.moved[record.id]), entry) for record, entry in rows])
    writer.move_tombstones(plan.moved_tombstones)
