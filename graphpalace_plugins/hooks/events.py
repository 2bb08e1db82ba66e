"""What each hook is given. A later release may add fields, so plugins read these and do not build them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from typing import Any, Literal

from graphpalace import Drawer, Hit, Message, Palace
from graphpalace.prompt import TokenCounter


@dataclass(kw_only=True)
class Redaction:
    """Change `text`, and add the kind of each thing that you removed to `found`."""

    text: str
    found: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Capture:
    """A new message that is about to be stored. Replace `message` to change it, or call `veto`."""

    palace: Palace
    conversation: str
    message: Message
    vetoed: bool = False

    def veto(self) -> None:
        """Keep the message out, also when its chat is sent again."""
        self.vetoed = True


@dataclass(frozen=True, kw_only=True)
class RoomNaming:
    """Redacted messages that need a room. `wing` is the session's, or None if it has none.

    `graphpalace_before_capture` has not seen them yet, and a resent history has its old messages too.
    """

    palace: Palace
    messages: tuple[Message, ...]
    conversation: str
    wing: str | None


@dataclass(frozen=True, kw_only=True)
class Turn:
    """Redacted messages to store. The fields are the arguments of `Palace.add_messages`.

    `screen` runs `graphpalace_before_capture` on a message, and returns None if it was vetoed.
    """

    palace: Palace
    messages: tuple[Message, ...]
    conversation: str
    wing: str | None
    room: str | None
    transcript: bool | Literal["any"]
    screen: Callable[[Message], Message | None]


@dataclass(frozen=True, kw_only=True)
class Captured:
    """The drawers that a turn has stored, and the kinds of credential that were taken out of them."""

    palace: Palace
    drawers: tuple[Drawer, ...]
    redacted: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Extraction:
    """A drawer that has just been stored. What you add is stored with it as the source, and is deleted with it."""

    palace: Palace
    drawer: Drawer
    entities: list[str] = field(default_factory=list)
    facts: list[dict[str, Any]] = field(default_factory=list)
    """The facts proposed so far, each as the arguments of `palace.facts.add`."""

    def add_entities(self, *names: str) -> None:
        """Say that the drawer mentions these entities. They are linked to it once every plugin has run."""
        self.entities.extend(names)

    def add_fact(
        self,
        subject: str,
        predicate: str,
        object: str,
        *,
        valid_from: date | str | None = None,
        valid_to: date | str | None = None,
        confidence: float | None = None,
        exclusive: bool | None = None,
        statement_type: str | None = None,
    ) -> None:
        """Propose a fact. An option left as None takes the default of `palace.facts.add`.

        Nothing is checked here. A fact that the palace refuses is logged and left out, and the others are stored.
        """
        options = {
            "valid_from": valid_from,
            "valid_to": valid_to,
            "confidence": confidence,
            "exclusive": exclusive,
            "statement_type": statement_type,
        }
        given = {name: value for name, value in options.items() if value is not None}
        self.facts.append({"subject": subject, "predicate": predicate, "object": object, **given})


@dataclass(frozen=True, kw_only=True)
class WakeUp:
    """A request for the text that starts a chat, within `max_tokens`.

    `wing` is the only wing to read, or None for all. `prompt` has the texts that the model sees anyway. `count_tokens`
    is the session's counter, or None for the built-in estimate. `project` is set if `wing` is a coding agent's
    project, and then `only_wing` says whether what the user has pinned for every chat must be left out too.
    """

    palace: Palace
    wing: str | None
    prompt: tuple[str, ...]
    max_tokens: int
    count_tokens: TokenCounter | None
    timezone: str | tzinfo | None = None
    project: str | None = None
    only_wing: bool = True
    since: datetime | None = None
    """When the chat was opened, if it has been. Only what has changed since is then of use."""


@dataclass(frozen=True, kw_only=True)
class Recall:
    """A request for the `k` best memories for a question, which is redacted already.

    `wing` is the only wing to read, or None for all. `prompt` has the texts that the model sees anyway, and
    `earlier` the chat's last messages before the question. `timezone` is the user's, or None for the palace's setting.
    `project` is the wing that a coding agent works on. It needs little from the others.
    """

    palace: Palace
    question: str
    wing: str | None
    prompt: tuple[str, ...]
    k: int
    earlier: tuple[str, ...] = ()
    timezone: str | tzinfo | None = None
    project: str | None = None
    shared: tuple[str, ...] = ()
    """The other tenants to read."""


@dataclass(kw_only=True)
class Rerank:
    """Candidates for a recall, best first. Reorder or thin `hits`; the first `k` are then kept."""

    palace: Palace
    question: str
    hits: list[Hit]
    k: int


@dataclass(frozen=True, kw_only=True)
class Importing:
    """An import is about to start."""

    palace: Palace
