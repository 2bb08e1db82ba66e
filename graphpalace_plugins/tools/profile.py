"""Tools over the user's profile. Their docstrings and annotations are what the model reads."""

from typing import Annotated, Any

from graphpalace import Palace, ProfileEntry, ProfileKind
from graphpalace_plugins.hooks.runner import HookRunner
from graphpalace_plugins.tools.limits import Offset, listing, page, sendable
from graphpalace_plugins.tools.tool import Tool

_MOST_LISTED = 100

_Id = Annotated[str, "The entry's id, from list_profile."]


def list_profile(
    palace: Palace,
    *,
    kind: Annotated[ProfileKind | None, "Only this kind."] = None,
    all: Annotated[bool, "True to have outdated and removed entries too."] = False,
    offset: Offset = 0,
) -> dict[str, Any]:
    """List the user's lasting statements, word for word: who they are, constraints, likes and standing instructions."""
    entries = [entry for entry in palace.profile.list(kind, all=all) if entry.status != "withheld"]
    return listing("entries", page(_MOST_LISTED, offset, _MOST_LISTED), entries, _shown)


def add_to_profile(
    palace: Palace,
    *,
    text: Annotated[str, "One lasting statement, in the user's own words."],
    kind: Annotated[ProfileKind | None, "Leave it out to have it found."] = None,
    wing: Annotated[str | None, "The project whose chats a project entry opens."] = None,
) -> dict[str, Any]:
    """Put a statement in the profile, which opens every chat. Use it only for what the user has said or asked for."""
    redact = HookRunner(palace).redact
    return {"added": _shown(palace.profile.add(redact(text), kind, wing=wing and redact(wing)))}


def remove_from_profile(palace: Palace, *, id: _Id) -> dict[str, Any]:
    """Take an entry out of the profile, if the user says that it is wrong or over. Its memory stays."""
    return {"removed": palace.profile.remove(id).id}


def restore_to_profile(palace: Palace, *, id: _Id) -> dict[str, Any]:
    """Make a removed or outdated entry of the profile current."""
    return {"restored": palace.profile.restore(id).id}


def _shown(entry: ProfileEntry) -> dict[str, Any]:
    at = entry.at.isoformat(timespec="seconds")
    return {"id": entry.id, "text": sendable(entry.text), "kind": entry.kind, "status": entry.status, "at": at}


PROFILE_TOOLS = (
    Tool(list_profile, writes=False),
    Tool(add_to_profile, writes=True),
    Tool(remove_from_profile, writes=True, destructive=True),
    Tool(restore_to_profile, writes=True),
)
