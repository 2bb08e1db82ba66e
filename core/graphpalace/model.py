"""What goes into a palace and what comes out of it."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import date, datetime
from typing import Any, Literal

from graphpalace.hashes import message_fingerprint

Kind = Literal["note", "message", "document", "item"]
WingKind = Literal["person", "project", "domain", "topic"]
RoomKind = Literal["facts", "events", "discoveries", "preferences", "advice"]
When = datetime | date | str
Address = tuple[str, str]
"""A wing, and a room in it."""

DEFAULT_TENANT = "default"
MEMORIES = "default"
IDENTITY_COLLECTION = "graphpalace.identity"
GENERAL = "general"
DEFAULT_IMPORTANCE = 0.5
MESSAGES_PER_CLOSET = 32


@dataclass(frozen=True, slots=True)
class Message:
    """One message to store. With an `id` it is stored once, however often it is sent."""

    role: str
    content: str
    _: KW_ONLY
    speaker: str | None = None
    id: str | None = None
    at: When | None = None
    metadata: Mapping[str, Any] | None = None
    _former: str | None = field(default=None, repr=False, compare=False)
    _start: int | None = field(default=None, repr=False, compare=False)

    def formerly(self, text: str) -> "Message":
        """Return a copy that is also recognised if it was stored, deleted or kept out with this other text.

        It is for when the way that you clean text has changed. The copy holds only a hash of `text`.
        """
        return replace(self, _former=message_fingerprint(self.role, self.speaker, text))

    def from_position(self, position: int) -> "Message":
        """Return a copy for a transcript that is the conversation's own log, from this position on.

        The transcript is then compared with no earlier message, so its cost does not grow with the conversation, and
        a text is new only if the log has it more often. Of several positions in one transcript, the lowest counts.
        """
        return replace(self, _start=position)


@dataclass(frozen=True, slots=True)
class Note:
    """One text for `add_many`, with fields of its own. A field left as None takes the call's value."""

    content: str
    _: KW_ONLY
    id: str | None = None
    wing: str | None = None
    room: str | None = None
    at: When | None = None
    metadata: Mapping[str, Any] | None = None
    pinned: bool | None = None
    importance: float | None = None
    kind: Kind | None = None
    expires_at: When | None = None
    searchable: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Drawer:
    """One stored note, message, document or item."""

    id: str
    content: str
    kind: Kind
    collection: str
    wing: str
    room: str
    at: datetime
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None
    metadata: dict[str, Any] = field(hash=False)
    pinned: bool
    importance: float
    superseded_by: str | None
    conversation: str | None
    position: int | None
    message_id: str | None
    role: str | None
    speaker: str | None
    shared_by: str | None = None
    """The tenant that it belongs to, if it was recalled for another one."""

    @property
    def closet(self) -> str:
        """The name of its closet within its room."""
        return closet_name(self.kind, self.id, self.conversation, self.position)


def closet_name(kind: str, drawer_id: str, conversation: str | None, position: int | None) -> str:
    """A stretch of a conversation is a closet, a document is one, and a room's notes or items share one."""
    if position is not None:
        return f"conversation:{conversation}:{position // MESSAGES_PER_CLOSET}"
    return f"document:{drawer_id}" if kind == "document" else f"{kind}s"


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """A search result. `score` orders one result list; `similarity` (0 to 1) compares across queries."""

    drawer: Drawer
    score: float
    similarity: float
    excerpt: str
    why: dict[str, float] = field(hash=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Wing:
    """A project, person or domain, with how many rooms and drawers it has."""

    name: str
    rooms: int
    drawers: int
    kind: str | None = None
    """What it was declared to be, or None if it was never declared."""
    description: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Room:
    """A topic in a wing, with how many drawers it has."""

    name: str
    wing: str
    drawers: int
    kind: str | None = None
    """What it was declared to hold, or None if it was never declared."""
    description: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Closet:
    """One document, a stretch of a conversation, or a room's notes."""

    name: str
    wing: str
    room: str
    drawer_ids: tuple[str, ...]
    summary: str
    """A few of its own sentences, which best stand for the rest."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Status:
    """One tenant's view of the palace. `drawers`, `wings`, `rooms` and `conversations` count its memories."""

    location: str
    format_version: int
    tenant: str
    drawers: int
    wings: int
    rooms: int
    conversations: int
    collections: dict[str, int] = field(hash=False)
    embedder: str
    embedder_problem: str | None
    awaiting_vectors: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    """A node on a path, the edge that led to it, and what that cost. The first step has no edge and no cost."""

    node: str
    name: str
    edge: str | None = None
    label: str = ""
    """A hall's or tunnel's reason, or a fact's predicate."""
    forward: bool = True
    """Whether the edge was walked from its source to its target, such as from a fact's subject to its object."""
    semantic: float = 0.0
    pheromone: float = 0.0
    structural: float = 0.0

    @property
    def cost(self) -> float:
        """The sum of the three terms."""
        return self.semantic + self.pheromone + self.structural


@dataclass(frozen=True, slots=True, kw_only=True)
class Route:
    """The steps from the start to the goal, both included, and the sum of their costs."""

    steps: tuple[Step, ...]
    cost: float
