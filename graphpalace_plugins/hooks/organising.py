"""Ask the plugins where a turn belongs and what it tells. The turn is stored whatever they do, even under `strict`."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pluggy import HookRelay

from graphpalace import Drawer, Palace, PalaceError
from graphpalace_plugins.hooks.events import Extraction, RoomNaming

logger = logging.getLogger("graphpalace.session")


def name_room(hook: HookRelay, event: RoomNaming) -> str | None:
    with _logging_failure("Naming the room"):
        room: str | None = hook.graphpalace_name_room(event=event) if event.messages else None
        if room is not None:
            event.palace.add_messages([], room=room)  # a bad name fails here, and not in the write
        return room
    return None


def extract(hook: HookRelay, palace: Palace, drawers: Iterable[Drawer]) -> None:
    for drawer in drawers:
        event = Extraction(palace=palace, drawer=drawer)
        with _logging_failure("Extraction"):
            hook.graphpalace_extract(event=event)
        if event.entities:
            with _logging_failure("Storing extracted entities"):
                palace.entities.link(drawer.id, event.entities)
        for fact in event.facts:
            with _logging_failure("Storing an extracted fact"):
                palace.facts.add(**fact, source=drawer.id)


@contextmanager
def _logging_failure(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        logger.error("%s failed, and the turn is kept: %s", what, error, exc_info=not isinstance(error, PalaceError))
