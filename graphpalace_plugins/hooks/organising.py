"""Ask the plugins where a turn belongs and what it tells. The turn is stored whatever they do, even under `strict`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from pluggy import HookCaller, HookRelay

from graphpalace import PalaceError
from graphpalace.telemetry import count_failure
from graphpalace_plugins.hooks.events import Extraction, RoomNaming

logger = logging.getLogger("graphpalace.session")

Errors = type[Exception] | tuple[()]


def name_room(hook: HookRelay, event: RoomNaming) -> str | None:
    with _logging_failure("Naming the room"):
        room: str | None = hook.graphpalace_name_room(event=event) if event.messages else None
        if room is not None:
            event.palace.add_messages([], room=room)  # a bad name fails here, and not in the write
        return room
    return None


def extract(hook: HookCaller, event: Extraction) -> None:
    with _logging_failure("Extraction"):
        hook(event=event)
    store(event)


def store(event: Extraction, passing: Errors = ()) -> None:
    """Store what was proposed. `passing` has the errors that are raised, and not logged."""
    if event.entities:
        with _logging_failure("Storing extracted entities", passing):
            event.palace.entities.link(event.drawer.id, event.entities)
    for fact in event.facts:
        with _logging_failure("Storing an extracted fact", passing):
            event.palace.facts.add(**fact, source=event.drawer.id)


@contextmanager
def _logging_failure(what: str, passing: Errors = ()) -> Iterator[None]:
    try:
        yield
    except passing:
        raise
    except Exception as error:
        count_failure(what, error)
        logger.error("%s failed, and the turn is kept: %s", what, error, exc_info=not isinstance(error, PalaceError))
