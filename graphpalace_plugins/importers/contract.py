"""What an importer is, and what it yields. It only reads: redacting, counting and storing are done for it."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Literal

from graphpalace import Message, Note
from graphpalace_plugins.importers.source import Source

StatementType = Literal["fact", "observation", "inference", "hypothesis"]


@dataclass(frozen=True, slots=True)
class Conversation:
    """Messages in order. `id` names the conversation in the palace, so prefix it, as in "slack:C024".

    A message is known again by its id. One without an id is known by its role, speaker, time and text, and by how many
    such messages came before it. `messages` may be a generator, and a long chat may come in several parts. `title` goes
    into each message's metadata. With no `wing` it is "general", and with no `room` the messages are filed by topic.
    """

    id: str
    messages: Iterable["Message | Skip"]
    _: KW_ONLY
    title: str | None = None
    wing: str | None = None
    room: str | None = None
    live: bool = False
    """Whether it may have been captured as it happened, without ids. It is then matched by text and order too."""
    at: datetime | None = None
    """When it began. A message with no time takes that of the one before it, or else this, or else the present."""


@dataclass(frozen=True, slots=True)
class FactRecord:
    """The arguments of `palace.facts.add`. `source` is the id of a `Note` that was yielded earlier."""

    subject: str
    predicate: str
    object: str
    _: KW_ONLY
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    confidence: float = 1.0
    source: str | None = None
    statement_type: StatementType = "fact"


@dataclass(frozen=True, slots=True)
class TunnelRecord:
    """The arguments of `palace.tunnels.add`. Yield it after the notes of both rooms."""

    source_wing: str
    source_room: str
    target_wing: str
    target_room: str
    _: KW_ONLY
    label: str = ""


@dataclass(frozen=True, slots=True)
class DiaryRecord:
    """The arguments of `palace.diary.write`."""

    agent: str
    content: str
    _: KW_ONLY
    at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Skip:
    """Something that is left out, or `count` such things.

    Skips are counted by `reason`, so put the file, line or id in `where`. The report shows the first `where` of each
    reason. Pass `understood=False` for what the importer cannot make sense of: a file that is mostly such is refused.
    """

    reason: str
    _: KW_ONLY
    where: str | None = None
    count: int = 1
    understood: bool = True


ImportRecord = Conversation | Note | FactRecord | TunnelRecord | DiaryRecord | Skip
"""A `Note` is known again by its id, which becomes the drawer's and needs a prefix, or else by its text and place."""


@dataclass(frozen=True, slots=True)
class Importer:
    """One format, which `import_path` knows by its `name`, in lower case.

    `recognises` takes a quick look. `read` yields conversations, notes, the other records and skips, and raises
    `InputError` if it cannot go on. Importers are asked in order of `priority`, highest first. One for a generic shape
    goes below 0.
    """

    name: str
    _: KW_ONLY
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Iterable[ImportRecord]]
    priority: int = 0
