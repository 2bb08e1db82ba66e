"""The store's rows. Field names are column names; `schema.py` says what each holds."""

import json
import zlib
from typing import NamedTuple

from graphpalace.checks import decode
from graphpalace.model import DEFAULT_IMPORTANCE, Address, Drawer, Kind
from graphpalace.times import to_datetime


class Record(NamedTuple):
    """What a drawer is."""

    id: str
    kind: Kind
    content: bytes
    wing: str
    room: str
    happened_at: int
    created_at: int
    updated_at: int
    metadata: str = "{}"
    pinned: bool = False
    importance: float = DEFAULT_IMPORTANCE
    expires_at: int | None = None
    superseded_by: str | None = None
    conversation: str | None = None
    ordinal: int | None = None
    message_id: str | None = None
    role: str | None = None
    speaker: str | None = None
    fingerprint: str | None = None
    room_inferred: bool = False
    first_seq: int = 0
    seq: int = 0

    def drawer(self, collection: str) -> Drawer:
        return Drawer(
            id=self.id,
            content=decode(self.content),
            kind=self.kind,
            collection=collection,
            wing=self.wing,
            room=self.room,
            at=to_datetime(self.happened_at),
            created_at=to_datetime(self.created_at),
            updated_at=to_datetime(self.updated_at),
            expires_at=None if self.expires_at is None else to_datetime(self.expires_at),
            metadata={} if self.metadata == "{}" else json.loads(self.metadata),
            pinned=self.pinned,
            importance=self.importance,
            superseded_by=self.superseded_by,
            conversation=self.conversation,
            position=self.ordinal,
            message_id=self.message_id,
            role=self.role,
            speaker=self.speaker,
        )

    @property
    def address(self) -> Address:
        return self.wing, self.room

    @property
    def checksum(self) -> int:
        """Of the text. Feedback and proposals keep it, and lapse when it changes."""
        return zlib.crc32(self.content)

    def expired(self, clock: int) -> bool:
        return self.expires_at is not None and self.expires_at <= clock


class Entry(NamedTuple):
    """What finds a drawer. It is made from the record, and stored so that opening a palace need not make it again."""

    passages: bytes | None = None
    terms: bytes | None = None
    vectors: bytes | None = None
    generation: int = 0


class Row(NamedTuple):
    record: Record
    entry: Entry


class Tombstone(NamedTuple):
    hash_key: bytes
    conversation: str
    ordinal: int
    drawer: str
    fingerprint: str
    hour: str


class Feedback(NamedTuple):
    """What feedback has said of one drawer for one query."""

    drawer: str
    judged: int
    asked_at: int
    query_hash: str
    query: bytes
    vector: bytes
    generation: int
    weight: float
    given_at: int
    conversation: str | None = None
    seq: int = 0


class GraphElement(NamedTuple):
    """An edge of the graph, or with the last two empty, a node."""

    source: str
    target: str
    edge: str


class Mark(NamedTuple):
    element: GraphElement
    levels: tuple[float, ...]
    marked_at: int


class Version(NamedTuple):
    """How far a tenant has come. A cache catches up by `seq`, and starts again if the lineage differs."""

    generation: int
    epoch: int
    seq: int

    @property
    def lineage(self) -> tuple[int, int]:
        return self.generation, self.epoch


class EmbedderIdentity(NamedTuple):
    name: str | None
    probes: bytes | None
    generation: int
