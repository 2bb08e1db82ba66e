"""Rooms that were merged or renamed, and those that `dream` proposes to merge."""

from typing import Annotated, Literal

from graphpalace import InputError, NotFoundError, Palace, Proposal, Redirect
from graphpalace_plugins.hooks.adapting import whole_number
from graphpalace_plugins.hooks.runner import HookRunner
from graphpalace_plugins.server.mempalace.adapting import Data, adapted, counted, each_adapted
from graphpalace_plugins.tools.drawers import OnlyWing

_Wing = Annotated[str, "The wing."]
_OldRoom = Annotated[str, "The room's old name."]
_Candidate = Annotated[str, "From mempalace_list_merge_candidates."]
_Moving = Annotated[bool, "It must be true: the drawers always go with the name."]


def redirect_room(
    palace: Palace,
    *,
    from_wing: _Wing,
    from_room: _OldRoom,
    to_wing: _Wing,
    to_room: Annotated[str, "The room that takes its drawers, which may be new."],
    reason: Annotated[str | None, "It is not stored."] = None,
    move_drawers: _Moving = True,
) -> Data:
    """Merge a room into another, or rename it. Its old name goes on working."""
    _require_moving(move_drawers)
    wing, room = palace.structure.resolve(*map(HookRunner(palace).redact, (to_wing, to_room)))
    if any(one.name == room for one in palace.rooms(wing)):
        return _moved(palace.structure.merge_rooms(from_wing, from_room, wing, room))
    return _moved(palace.structure.rename_room(from_wing, from_room, room, new_wing=wing))


def list_redirects(palace: Palace) -> Data:
    """List the old names of rooms, and where they lead."""
    return counted("redirects", list(map(_shown, palace.structure.redirects())))


def resolve_room(palace: Palace, *, wing: _Wing, room: Annotated[str, "A room's name, old or current."]) -> Data:
    """Tell where a room's name leads."""
    to_wing, to_room = palace.structure.resolve(wing, room)
    return {"wing": to_wing, "room": to_room, "redirected": (to_wing, to_room) != (wing, room)}


def delete_redirect(palace: Palace, *, from_wing: _Wing, from_room: _OldRoom) -> Data:
    """Free a room's old name. The drawers stay where they are."""
    if found := palace.structure.resolve(from_wing, from_room) != (from_wing, from_room):
        palace.structure.remove_redirect(from_wing, from_room)
    return {"deleted": found, "from_wing": from_wing, "from_room": from_room}


def list_merge_candidates(
    palace: Palace,
    *,
    status: Annotated[Literal["pending", "applied", "dismissed"], "Which to list."] = "pending",
    wing: OnlyWing = None,
    min_score: Annotated[float, "The least score, from 0 to 1."] = 0.0,
    limit: Annotated[int, "How many, from 1 to 500."] = 50,
) -> Data:
    """List the pairs of rooms that seem to be on one topic, surest first."""
    candidates = [
        {"id": one.id, "score": round(one.score, 3), "status": one.status}
        | {"from_wing": one.second.wing, "from_room": one.second.room}
        | {"to_wing": one.first.wing, "to_room": one.first.room}
        for one in palace.swarm.proposals(kind="merge", status=status)
        if one.score >= min_score and wing in (None, one.first.wing, one.second.wing)
    ]
    return counted("candidates", candidates[: whole_number(limit, "limit", 1, 500)])


def apply_merge_candidate(palace: Palace, *, id: _Candidate, move_drawers: _Moving = True) -> Data:
    """Merge the two rooms of a candidate."""
    _require_moving(move_drawers)
    candidate = _candidate(palace, id)
    if candidate.status == "applied":
        return {"success": True, "reason": "already_applied", "id": id}
    palace.swarm.apply(id)
    redirects = {(one.wing, one.room): one for one in palace.structure.redirects()}
    return _moved(redirects[str(candidate.second.wing), str(candidate.second.room)]) | {"candidate_id": id}


def dismiss_merge_candidate(palace: Palace, *, id: _Candidate) -> Data:
    """Keep the two rooms of a candidate apart, so that it is never proposed again."""
    palace.swarm.dismiss(_candidate(palace, id).id)
    return {"dismissed": True, "id": id}


def _candidate(palace: Palace, id: str) -> Proposal:
    for proposal in palace.swarm.proposals(kind="merge", status=None):
        if proposal.id == id:
            return proposal
    raise NotFoundError("No candidate has that id. Take one from mempalace_list_merge_candidates.")


def _require_moving(move_drawers: bool) -> None:
    if not move_drawers:
        raise InputError("A room's drawers always go with its name, so nothing was changed. Leave out move_drawers.")


def _moved(redirect: Redirect) -> Data:
    target = {"wing": redirect.target_wing, "room": redirect.target_room}
    return {"success": True, "redirect": _shown(redirect), "drawers_moved": redirect.drawers, "moved_to": target}


def _shown(redirect: Redirect) -> Data:
    return {
        "from_wing": redirect.wing,
        "from_room": redirect.room,
        "to_wing": redirect.target_wing,
        "to_room": redirect.target_room,
        "created_at": redirect.at.isoformat(timespec="seconds"),
    }


TOOLS = (
    *each_adapted(redirect_room, delete_redirect, adapts="merge_rooms"),
    *each_adapted(list_redirects, resolve_room, adapts="list_redirects"),
    adapted(list_merge_candidates, "list_proposals"),
    adapted(apply_merge_candidate, "apply_proposal"),
    adapted(dismiss_merge_candidate, "dismiss_proposal"),
)
