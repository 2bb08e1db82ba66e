"""`palace.structure`: declare wings and rooms, with what they are for. A drawer needs no declared place."""

from typing import get_args

from graphpalace import browsing, checks
from graphpalace.engine import Engine
from graphpalace.errors import InputError, NotFoundError, shown
from graphpalace.model import MEMORIES, Room, RoomKind, Wing, WingKind
from graphpalace.selection import Selection
from graphpalace.store import structure as table
from graphpalace.store.structure import WHOLE_WING, Declaration

_MOST_CHARACTERS = 1000


class Structure:
    """Declaring a place again changes what is given, and keeps the rest."""

    def __init__(self, engine: Engine, tenant: str) -> None:
        self._engine, self._tenant = engine, tenant

    def add_wing(self, name: str, *, kind: WingKind | None = None, description: str | None = None) -> Wing:
        """Declare a wing, so that it is listed even while empty. A new one is a "topic" unless `kind` says more."""
        if kind is not None:
            checks.choice(kind, "kind", get_args(WingKind))
        self._declare(checks.name(name, "wing"), WHOLE_WING, kind, description, usual_kind="topic")
        for wing in browsing.wings(self._engine, self._tenant, MEMORIES):
            if wing.name == name:
                return wing
        raise _removed(name)

    def add_room(self, wing: str, name: str, *, kind: RoomKind | None = None, description: str | None = None) -> Room:
        """Declare a room, in any wing. A new one holds "facts" unless `kind` says otherwise."""
        if kind is not None:
            checks.choice(kind, "kind", get_args(RoomKind))
        self._declare(checks.name(wing, "wing"), checks.name(name, "room"), kind, description, usual_kind="facts")
        for room in browsing.rooms(self._engine, self._tenant, MEMORIES, Selection(self._engine.now(), wing)):
            if room.name == name:
                return room
        raise _removed(name)

    def undeclare(self, wing: str, room: str | None = None) -> bool:
        """Remove the declaration of a room, or a wing's own, and say whether there was one. Every drawer stays."""
        place = checks.name(wing, "wing"), checks.optional_name(room, "room") or WHOLE_WING
        with self._engine.write(self._tenant) as writer:
            if declared := place in table.declarations(writer):
                table.undeclare(writer, *place)
        return declared

    def _declare(self, wing: str, room: str, kind: str | None, description: str | None, *, usual_kind: str) -> None:
        text = None if description is None else checks.text(description, "description", blank_ok=True)
        if description and len(description) > _MOST_CHARACTERS:
            raise InputError(
                f"description has {len(description):,} characters, over the limit of {_MOST_CHARACTERS:,}. "
                "Shorten it, and store the rest as a drawer."
            )
        with self._engine.write(self._tenant) as writer:
            stored = table.declarations(writer).get((wing, room))
            old = stored or Declaration(usual_kind, b"")
            new = Declaration(kind or old.kind, old.description if text is None else text)
            if new != stored:
                table.declare(writer, wing, room, new)


def _removed(name: str) -> NotFoundError:
    return NotFoundError(f"The declaration of {shown(name)} was removed as it was made. Declare it again.")
