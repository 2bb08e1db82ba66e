"""`palace.structure`: declare, rename and merge rooms. A drawer needs no declared place."""

from dataclasses import dataclass
from datetime import datetime
from typing import get_args

from graphpalace import checks
from graphpalace.engine import Namespace
from graphpalace.errors import InputError, NotFoundError, shown
from graphpalace.model import MEMORIES, Address, Room, RoomKind, Wing, WingKind
from graphpalace.rooms import browsing, merging
from graphpalace.selection import Selection
from graphpalace.store import redirects
from graphpalace.store import structure as table
from graphpalace.store.reader import Reader
from graphpalace.store.redirects import Origin, Redirects
from graphpalace.store.rooms import named_by_palace
from graphpalace.store.structure import WHOLE_WING, Declaration
from graphpalace.times import to_datetime
from graphpalace.writing import moving

_MOST_CHARACTERS = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Redirect:
    """A room that was renamed or merged. Its old name leads to the target."""

    wing: str
    room: str
    target_wing: str
    target_room: str
    drawers: int
    """How many of its drawers were moved, and are still in the palace."""
    at: datetime


class Structure(Namespace):
    """Declaring a place again changes what is given, and keeps the rest."""

    def add_wing(self, name: str, *, kind: WingKind | None = None, description: str | None = None) -> Wing:
        """Declare a wing, so that it is listed even while empty, and return it. A new one is a "topic" by default.

        Raises `InputError` if `description` is over 1,000 characters.
        """
        if kind is not None:
            checks.choice(kind, "kind", get_args(WingKind))
        self._declare(checks.name(name, "wing"), WHOLE_WING, kind, description, usual_kind="topic")
        for wing in browsing.wings(self._engine, self._tenant, MEMORIES):
            if wing.name == name:
                return wing
        raise _removed(name)

    def add_room(self, wing: str, name: str, *, kind: RoomKind | None = None, description: str | None = None) -> Room:
        """Declare a room, in any wing, and return it. A new one holds "facts" by default.

        Raises `InputError` if `description` is over 1,000 characters.
        """
        if kind is not None:
            checks.choice(kind, "kind", get_args(RoomKind))
        wing, name = self.resolve(wing, name)
        self._declare(wing, name, kind, description, usual_kind="facts")
        for room in browsing.rooms(self._engine, self._tenant, MEMORIES, Selection(self._engine.now(), wing)):
            if room.name == name:
                return room
        raise _removed(name)

    def undeclare(self, wing: str, room: str | None = None) -> bool:
        """Remove the declaration of a room, or a wing's own, and return whether there was one. Drawers stay."""
        address = checks.name(wing, "wing"), checks.optional_name(room, "room") or WHOLE_WING
        with self._engine.write(self._tenant) as writer:
            if declared := address in table.declarations(writer):
                for name in Redirects(writer).names_of(address):
                    table.undeclare(writer, *name)
        return declared

    def rename_room(self, wing: str, room: str, name: str, *, new_wing: str | None = None) -> Redirect:
        """Give a room a new name, in its wing or in `new_wing`, and return the redirect from the old one.

        Raises `NotFoundError` if there is no such room, and `InputError` if the name is taken or `room` is an old name.
        """
        return self._redirect(_address(wing, room), _address(wing if new_wing is None else new_wing, name), new=True)

    def merge_rooms(self, source_wing: str, source_room: str, target_wing: str, target_room: str) -> Redirect:
        """Move one room's drawers, tunnels and trails to another, and return the redirect from its name.

        Raises `NotFoundError` if either room is missing, and `InputError` if they are one or the source is an old name.
        """
        return self._redirect(_address(source_wing, source_room), _address(target_wing, target_room), new=False)

    def undo_merge(self, wing: str, room: str) -> int:
        """Bring back a room that was merged or renamed, and return how many drawers went back to it.

        Raises `NotFoundError` unless `room` is an old name.
        """
        with self._engine.write(self._tenant) as writer:
            self._engine.filing.forget(self._tenant)
            return merging.move_back(writer, _redirected(writer, _address(wing, room)))

    def remove_redirect(self, wing: str, room: str) -> None:
        """Free the old name of a room. The drawers stay where they are, and the merge can no longer be undone.

        Raises `NotFoundError` unless `room` is an old name.
        """
        with self._engine.write(self._tenant) as writer:
            moving.make_final(writer, _redirected(writer, _address(wing, room)))

    def redirects(self) -> list[Redirect]:
        """Return the rooms that were renamed or merged, oldest first."""
        with self._engine.store.read(self._tenant) as reader:
            return _listed(reader)

    def named_by_palace(self) -> list[tuple[str, str]]:
        """Return the wing and name of each room that the palace may have named after its messages' words, in order."""
        with self._engine.store.read(self._tenant) as reader:
            return named_by_palace(reader)

    def resolve(self, wing: str, room: str) -> tuple[str, str]:
        """Return the wing and room that a name leads to: itself, unless it was renamed or merged."""
        with self._engine.store.read(self._tenant) as reader:
            return Redirects(reader).resolve(_address(wing, room))

    def _redirect(self, source: Address, given: Address, *, new: bool) -> Redirect:
        now = self._engine.now()
        with self._engine.write(self._tenant) as writer:
            known, rooms = Redirects(writer), merging.existing(writer, now)
            target = known.resolve(given)
            if source in known.targets:
                raise InputError(f"{_named(source)} already leads to {_named(known.resolve(source))}. Use that name.")
            if target == source:
                fix = "Name two rooms." if given == source else f"To go back, undo the merge of {_named(given)}."
                raise InputError(f"{_named(source)} would lead to itself, in a loop. {fix}")
            for room in [source] if new else [source, target]:
                if room not in rooms:
                    raise NotFoundError(f"There is no room {_named(room)}. Take its name from the taxonomy.")
            if new and (target in rooms or target != given):
                raise InputError(f"The name {_named(given)} is taken. Choose another, or merge the two rooms.")
            declared = table.declarations(writer)
            inferred = {room for room in {source, target} - declared.keys() if redirects.was_inferred(writer, room)}
            # A name that the palace drew from a message stays the palace's, so that a purge can take it away.
            drawn = target in inferred or (new and source in inferred and source[1] == target[1])
            moving.move(writer, source, target, inferred=drawn)
            moving.copy_trails(writer, source, target, now, self._engine.cycle)
            redirects.put(writer, source, target, Origin(now, source in inferred, renamed=new))
            self._engine.filing.forget(self._tenant)
            return next(made for made in _listed(writer) if (made.wing, made.room) == source)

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


def _address(wing: str, room: str) -> Address:
    return checks.name(wing, "wing"), checks.name(room, "room")


def _named(room: Address) -> str:
    return shown("/".join(room))


def _redirected(reader: Reader, room: Address) -> Address:
    if room not in Redirects(reader).targets:
        raise NotFoundError(f"{_named(room)} was not merged or renamed. Give a room's old name, from the redirects.")
    return room


def _listed(reader: Reader) -> list[Redirect]:
    known, counts = Redirects(reader), redirects.count_moves(reader)
    found = (
        Redirect(
            wing=source[0],
            room=source[1],
            target_wing=target[0],
            target_room=target[1],
            drawers=counts.get(source, 0),
            at=to_datetime(known.origins[source].made_at),
        )
        for source, target in known.targets.items()
    )
    return sorted(found, key=lambda redirect: redirect.at)
