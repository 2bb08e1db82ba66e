"""The hooks. Each takes one dataclass, named `event`."""

from collections.abc import Iterable

import pluggy

from graphpalace import Drawer, Hit
from graphpalace_plugins.hooks import events

PROJECT = "graphpalace"

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def graphpalace_redact(event: events.Redaction) -> None:
    """Take secrets out of a text, before any other hook sees it. The same text must always give the same result."""


@hookspec
def graphpalace_before_capture(event: events.Capture) -> None:
    """Change or veto a message. It is called once for each new message."""


@hookspec(firstresult=True)
def graphpalace_name_room(event: events.RoomNaming) -> str | None:
    """Return the room for a turn of a session that has none. If no plugin does, the palace files it by topic."""


@hookspec(firstresult=True)
def graphpalace_capture(event: events.Turn) -> list[Drawer] | None:
    """Store a turn's messages and return the new drawers, or None to leave it to the next plugin."""


@hookspec
def graphpalace_extract(event: events.Extraction) -> None:
    """Add entities and propose facts. It is called once for each new drawer."""


@hookspec
def graphpalace_after_capture(event: events.Captured) -> None:
    """Learn of what was stored."""


@hookspec(firstresult=True)
def graphpalace_wake_up(event: events.WakeUp) -> str | None:
    """Return the text that starts a chat, or None to leave it to the next plugin."""


@hookspec(firstresult=True)
def graphpalace_recall(event: events.Recall) -> list[Hit] | None:
    """Return the memories for a question, best first, or None to leave it to the next plugin."""


@hookspec
def graphpalace_rerank(event: events.Rerank) -> None:
    """Put a recall's candidates in a better order. With such a plugin, recall proposes three times as many."""


@hookspec
def graphpalace_importers(event: events.Importing) -> Iterable[object] | None:
    """Return an `Importer` for each format that you can read."""
