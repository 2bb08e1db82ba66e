"""Mark as outdated what the hook stored before the user rewound it. Nothing is deleted."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from graphpalace import Drawer, InputError, Message, NotFoundError, Palace
from graphpalace_plugins.importers.logs import REWOUND
from graphpalace_plugins.importers.sessions import is_rewound


def mark_rewound(palace: Palace, messages: list[Message], drawers: Mapping[str | None, Drawer]) -> None:
    """`drawers` has the stored messages by their ids in the transcript.

    The metadata tells which were marked here, so a mark that the user has cleared is not made again, and one goes when
    the user returns to its branch.
    """
    said = [(drawers[message.id], is_rewound(message)) for message in messages if message.id in drawers]
    stored = _with_tool_records(said, drawers.values())
    for drawer, rewound in stored:
        if REWOUND in drawer.metadata and not rewound:
            metadata = {key: value for key, value in drawer.metadata.items() if key != REWOUND}
            with suppress(NotFoundError):
                palace.update(drawer.id, superseded_by=None, metadata=metadata)
    # The next prompt takes a rewound turn's place. Until there is one, the message where the chat stands does.
    successor = next((drawer for drawer, rewound in reversed(said) if not rewound), None)
    for drawer, rewound in reversed(stored):
        if not rewound and drawer.role == "user":
            successor = drawer
        elif rewound and successor and REWOUND not in drawer.metadata:
            with suppress(NotFoundError, InputError):  # the user has deleted one, or ranked the two the other way
                palace.update(drawer.id, superseded_by=successor.id, metadata=drawer.metadata | {REWOUND: True})


def _with_tool_records(said: list[tuple[Drawer, bool]], drawers: Iterable[Drawer]) -> list[tuple[Drawer, bool]]:
    """A record is rewound with the message that it follows."""
    records = {drawer.position: drawer for drawer in drawers if drawer.role == "tool"}
    stored = []
    for drawer, rewound in said:
        stored.append((drawer, rewound))
        while record := records.pop((stored[-1][0].position or 0) + 1, None):
            stored.append((record, rewound))
    return stored
