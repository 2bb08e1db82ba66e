"""Line an export's conversations up with a tenant's own, as a resent transcript would be."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial

from graphpalace.archive.reading import RecordGroup
from graphpalace.store.rows import Row
from graphpalace.store.writer import Writer
from graphpalace.writing.reconcile import Incoming, Plan, Reconciler
from graphpalace.writing.tombstones import Tombstones, has_unique_id

Key = tuple[str, str]
"""A collection, and a name in it."""


@dataclass
class Transcripts:
    """What an export has of one tenant's conversations, without their text."""

    messages: defaultdict[Key, list[Incoming]] = field(default_factory=lambda: defaultdict(list))
    tombstones: set[str] = field(default_factory=set)

    def note(self, group: RecordGroup) -> None:
        if group.type == "tombstone":
            self.tombstones.update(row["drawer"] for row in group.rows)
        for row in group.rows if group.type == "drawer" else ():
            if (record := row["row"].record).conversation is not None:
                said_at = record.happened_at if has_unique_id(record) else None
                sent = Incoming(record.id, record.fingerprint, True, record.ordinal, said_at)
                self.messages[row["collection"], record.conversation].append(sent)


class Placement:
    """What becomes of each of the export's messages, by its collection and id."""

    def __init__(self, writer: Writer, transcripts: Transcripts, *, replacing: bool) -> None:
        """Unless the tenant is being replaced, its own messages are moved to make way."""
        self.ordinals: dict[Key, int] = {}
        self.twins: dict[Key, str] = {}
        """The drawer that holds the same message here, perhaps under another id."""
        self.deleted: set[Key] = set()
        if not (writer.start.seq or writer.tombstone_keys()):
            return
        for collection, sent, plan in _plans(writer, transcripts):
            for number, message in enumerate(sent):
                key, holder = (collection, message.drawer_id), plan.matched.get(number)
                if number not in plan.new and not isinstance(holder, str):
                    self.deleted.add(key)
                elif replacing:
                    continue
                elif isinstance(holder, str):
                    self.twins[key] = holder
                else:
                    self.ordinals[key] = plan.new[number]
            if not replacing:
                _move_stored(writer, collection, plan)


def _plans(writer: Writer, transcripts: Transcripts) -> Iterator[tuple[str, list[Incoming], Plan]]:
    # A tombstone that the export has too is of a message that it has not, however alike one of its others is.
    tombstones = cache(partial(Tombstones, writer, ignoring=transcripts.tombstones))
    for (collection, conversation), messages in transcripts.messages.items():
        sent = sorted(messages, key=lambda message: message.ordinal)
        yield collection, sent, Reconciler(writer, collection, conversation, tombstones(collection)).merge(sent)


def _move_stored(writer: Writer, collection: str, plan: Plan) -> None:
    rows = writer.rows(collection, "id", list(plan.moved))
    writer.put(collection, [Row(record._replace(ordinal=plan.moved[record.id]), entry) for record, entry in rows])
    writer.move_tombstones(plan.moved_tombstones)
