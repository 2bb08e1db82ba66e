"""Where work on a project stopped: what its latest chats left to do, and how the last one ended."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from graphpalace.context.excerpts import CUT, opening_words, with_cuts
from graphpalace.context.exchanges import by_model, is_filler
from graphpalace.context.items import Item
from graphpalace.engine import Engine
from graphpalace.model import MEMORIES, Drawer
from graphpalace.prompt import already_in
from graphpalace.selection import select
from graphpalace.store import conversations
from graphpalace.text.markup import readable
from graphpalace.text.statements import LONGEST_TYPED
from graphpalace.text.work import left_to_do, particular_words, says_to_go_on

LEFT_TO_DO = "left to do"

_CHATS, _LAST_MESSAGES, _LAST_QUESTIONS, _MOST_TO_DOS = 8, 24, 3, 3
_DONE, _TOUCHED = 2 / 3, 1 / 4
"""The shares of a to-do's words that a later reply has, if it has done all of it or may have done some."""
_SIGNING_OFF = particular_words("wrap up, call it a day, enough, done, leave, off, gotta, bed, dinner, lunch, pause")
_REQUEST_CHARACTERS, _REPLY_CHARACTERS, _TO_DO_CHARACTERS = 160, 240, 600


def ending_items(
    engine: Engine, tenant: str, wing: str, prompt: Sequence[str], withheld: frozenset[str], stated: Collection[str]
) -> list[Item]:
    """`stated` has the drawers with entries in the profile, which gives those that still hold."""
    with engine.store.read(tenant) as reader:
        chats = [
            [record.drawer(MEMORIES) for record in sorted(records, key=lambda record: record.ordinal or 0)]
            for records in conversations.latest(reader, select(engine.now(), wing), _LAST_MESSAGES, _CHATS)
        ]
    chats = [[each for each in chat if each.id not in withheld and each.role != "tool"] for chat in chats]
    chats = [said for chat in chats if (said := [each for each in chat if not each.superseded_by])]
    items = [item for group in islice(_to_dos(chats), _MOST_TO_DOS) for item in group]
    if chats and not any(item.drawer in chats[0] for item in items):
        items += _ending(chats[0])
    is_held = already_in(prompt)
    return [
        item
        for item in items
        if item.drawer and (item.remark or item.drawer.id not in stated) and not is_held(item.drawer.content)
    ]


def _to_dos(chats: Sequence[list[Drawer]]) -> Iterator[list[Item]]:
    """For each chat that left any, the latest first: what it left, what it was about, and what may have done some."""
    since: list[tuple[Drawer, set[str]]] = []
    for chat in chats:
        unfinished, later = _unfinished(chat)
        since += _replies(later)
        left = particular_words(" ".join(item.text for item in unfinished))
        shares = [(len(left & said) / (len(left) or 1), reply) for reply, said in since]
        share, nearest = max(shares, key=lambda each: each[0], default=(0, None))
        if unfinished and share < _DONE:
            about = [_start(each, _REQUEST_CHARACTERS) for each in chat[:1] if each.role == "user"]
            progress = [_start(nearest, _REPLY_CHARACTERS)] if nearest and share >= _TOUCHED else []
            yield [*unfinished, *progress, *about]
        since += _replies(chat[: len(chat) - len(later)])


def _unfinished(chat: list[Drawer]) -> tuple[list[Item], list[Drawer]]:
    """What the last exchange to leave anything undone has left, and the messages after that."""
    starts = [place for place, drawer in enumerate(chat) if drawer.role == "user"] or [0]
    end = len(chat)
    for start in reversed(starts[-_LAST_QUESTIONS:]):
        words = dict.fromkeys([start, end - 1])  # the question, and the final reply
        if items := [item for place in words for item in _left_by(chat[place])]:
            return items, chat[end:]
        if says_to_go_on(chat[start].content) and end - start > 1:
            break
        end = start
    return [], chat


def _left_by(drawer: Drawer) -> Iterator[Item]:
    text = readable(drawer.content)
    if (by_model(drawer) or len(text) <= LONGEST_TYPED) and (spans := left_to_do(text)):
        yield Item("recent", _shortened(with_cuts(text, spans), _TO_DO_CHARACTERS), drawer, remark=LEFT_TO_DO)


def _replies(drawers: Sequence[Drawer]) -> list[tuple[Drawer, set[str]]]:
    return [(drawer, particular_words(drawer.content[:LONGEST_TYPED])) for drawer in drawers if by_model(drawer)]


def _ending(chat: list[Drawer]) -> list[Item]:
    """The last request that was more than a goodbye, and its answer."""
    for place in reversed(range(len(chat))):
        if chat[place].role == "user" and particular_words(chat[place].content[:LONGEST_TYPED]) - _SIGNING_OFF:
            replies = [drawer for drawer in chat[place:] if by_model(drawer) and not is_filler(drawer)]
            return [_start(chat[place], _REQUEST_CHARACTERS), *(_start(one, _REPLY_CHARACTERS) for one in replies[-1:])]
    return []


def _start(drawer: Drawer, length: int) -> Item:
    return Item("recent", _shortened(readable(drawer.content).strip(), length), drawer)


def _shortened(text: str, length: int) -> str:
    text = text.replace("\n\n", "\n")
    return text if len(text) <= length else opening_words(text, length) + CUT
