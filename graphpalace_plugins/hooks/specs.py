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
    """Take secrets out of `event.text`, before any other hook sees it.

    Every plugin is called, on questions, resent messages and imports too. The same text must always give the same
    result, since messages are recognised by it. If it raises during a capture, the turn is not stored.
    """


@hookspec
def graphpalace_before_capture(event: events.Capture) -> None:
    """Change or veto a message. Every plugin is called, once for each new message.

    If it raises, the turn is not stored.
    """


@hookspec(firstresult=True)
def graphpalace_name_room(event: events.RoomNaming) -> str | None:
    """Return the room for a turn of a session that has none, or None to leave it to the next plugin.

    If no plugin names one, the palace files the turn by topic. So it does after an error or a bad name, which is logged
    even under `strict`.
    """


@hookspec(firstresult=True)
def graphpalace_capture(event: events.Turn) -> list[Drawer] | None:
    """Store a turn's messages and return the new drawers, or None to leave it to the next plugin.

    Pass `event.screen` on to `Palace.add_messages`, or `graphpalace_before_capture` does not run. It is not called in a
    pause.
    """


@hookspec
def graphpalace_extract(event: events.Extraction) -> None:
    """Add entities and propose facts. Every plugin is called, once for each new drawer, after it is stored.

    An error is logged and never raised, even under `strict`.
    """


@hookspec
def graphpalace_after_capture(event: events.Captured) -> None:
    """Learn of what was stored. Every plugin is called, if the turn had new drawers.

    If it raises, the turn stays stored.
    """


@hookspec(firstresult=True)
def graphpalace_wake_up(event: events.WakeUp) -> str | None:
    """Return the text that starts a chat, "" for none, or None to leave it to the next plugin.

    A text over `event.max_tokens` is left out, and under `strict` is a `PalaceError`.
    """


@hookspec(firstresult=True)
def graphpalace_recall(event: events.Recall) -> list[Hit] | None:
    """Return the memories for a question, best first, or None to leave it to the next plugin.

    An empty list is an answer: nothing is recalled. It is not called for a blank question.
    """


@hookspec
def graphpalace_rerank(event: events.Rerank) -> None:
    """Reorder or thin `event.hits`. With such a plugin, recall proposes three times as many.

    Every plugin is called, if there are hits. If one raises, the order that recall gave stands, unless `strict` is set.
    """


@hookspec
def graphpalace_importers(event: events.Importing) -> Iterable[object] | None:
    """Return an `Importer` for each format that you can read, or None.

    Every plugin's importers are used. It is called once at the start of each import.
    """
