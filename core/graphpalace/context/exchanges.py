"""Which messages belong together, and which say nothing."""

from graphpalace.context.need import Need
from graphpalace.model import Drawer
from graphpalace.text.markup import readable
from graphpalace.text.smalltalk import is_acknowledgement, is_narration

Position = tuple[str | None, int | None]
"""A conversation, and a message's position in it."""

WHOLE_EXCHANGES = 3
"""How many of the best hits come with the other side of their exchange."""
_LONGEST_SHORT_ANSWER = 40


def position_of(drawer: Drawer) -> Position:
    return drawer.conversation, drawer.position


def by_model(drawer: Drawer) -> bool:
    """An assistant with a name may be a person."""
    return drawer.role == "assistant" and drawer.speaker is None


def is_filler(drawer: Drawer) -> bool:
    if drawer.kind != "message":
        return False
    text = readable(drawer.content)
    return is_acknowledgement(text) or (by_model(drawer) and is_narration(text))


def is_short_answer(drawer: Drawer) -> bool:
    """Whether it may mean nothing without the message before it."""
    return drawer.kind == "message" and len(drawer.content) <= _LONGEST_SHORT_ANSWER and not by_model(drawer)


def partners(drawer: Drawer, rank: int, need: Need) -> list[Position]:
    """The messages that a hit may be given with."""
    if drawer.position is None:
        return []
    steps = (-1, 1, 2) if rank < WHOLE_EXCHANGES else (-1,) if is_short_answer(drawer) else ()
    return [(drawer.conversation, drawer.position + step) for step in steps if drawer.position + step >= 0]
