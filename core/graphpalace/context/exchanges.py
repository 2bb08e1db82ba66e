"""Which messages belong together, and which say nothing."""

from collections.abc import Iterable, Iterator, Mapping

from graphpalace.model import Drawer, Hit
from graphpalace.text.markup import readable
from graphpalace.text.smalltalk import is_about_oneself, is_acknowledgement, is_courtesy, is_narration, is_specific

Position = tuple[str | None, int | None]
"""A conversation, and a message's position in it."""

WHOLE_EXCHANGES = 3
"""How many of the best hits come with the other side of their exchange."""
_LONGEST_TURN = 60
_LONGEST_SHORT_ANSWER = 40
_ENDING = 120


def position_of(drawer: Drawer) -> Position:
    return drawer.conversation, drawer.position


def by_model(drawer: Drawer) -> bool:
    """An assistant with a name may be a person."""
    return drawer.role == "assistant" and drawer.speaker is None


def is_filler(drawer: Drawer) -> bool:
    if drawer.kind != "message":
        return False
    text = readable(drawer.content)
    return is_acknowledgement(text) or (by_model(drawer) and (is_narration(text) or is_courtesy(text)))


def asks(drawer: Drawer) -> bool:
    return any(mark in drawer.content[-_ENDING:] for mark in "?？")


def is_short_answer(drawer: Drawer) -> bool:
    """Whether it may mean nothing without the message before it."""
    return drawer.kind == "message" and len(drawer.content) <= _LONGEST_SHORT_ANSWER and not by_model(drawer)


def is_fragment(drawer: Drawer) -> bool:
    """Whether it is short, and has no name, number or word on the speaker."""
    return is_short_answer(drawer) and not (is_specific(drawer.content) or is_about_oneself(drawer.content))


def ranked(hits: Iterable[Hit]) -> Iterator[tuple[int, Hit]]:
    """An update follows the hit that it changes, and shares its rank. One to the model's word needs its new word.

    A command that is recalled for its purpose takes no other hit's place.
    """
    rank, needs_reply, is_first = 0, False, True
    for hit in hits:
        if "command" in hit.why:
            yield 0, hit
            continue
        if "update" in hit.why:
            yield min(rank, WHOLE_EXCHANGES - 1) if needs_reply else rank, hit
        else:
            rank, needs_reply = rank + (not is_first), by_model(hit.drawer)
            yield rank, hit
        is_first = False


def partners(drawer: Drawer, rank: int) -> list[Position]:
    """The messages that a hit may be given with."""
    if drawer.position is None:
        return []
    steps = (-1, 1, 2) if rank < WHOLE_EXCHANGES else (-1,) if is_short_answer(drawer) else ()
    return [(drawer.conversation, drawer.position + step) for step in steps if drawer.position + step >= 0]


def rest_of_turn(drawer: Drawer, known: Mapping[Position, Drawer]) -> list[Position]:
    """Where an agent that works through tools may have answered the user, if not in the two messages that follow."""
    following = [known.get(position) for position in after(drawer, 2)]
    goes_on = drawer.role == "user" and following and all(each and each.role != "user" for each in following)
    return after(drawer) if goes_on and drawer.speaker is None else []


def answer_to(drawer: Drawer, known: Mapping[Position, Drawer]) -> tuple[Drawer | None, Drawer | None]:
    """The model's last word before the user's next message, and that message."""
    answer = None
    for other in filter(None, map(known.get, after(drawer))):
        if other.role == "user":
            return answer, other
        answer = other if by_model(other) and not is_filler(other) else answer
    return answer, None


def after(drawer: Drawer, count: int = _LONGEST_TURN) -> list[Position]:
    if drawer.position is None:
        return []
    return [(drawer.conversation, drawer.position + step) for step in range(1, count + 1)]
