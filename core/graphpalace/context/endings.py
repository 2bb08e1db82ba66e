"""Where work on a project stopped: how its last chat ended, and what was left to do."""

from collections.abc import Iterator, Sequence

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
from graphpalace.text.work import left_to_do, particular_words

LEFT_TO_DO = "left to do"

_LAST_MESSAGES = 12
_SIGNING_OFF = particular_words("wrap up, call it a day, enough, done, leave, off, gotta, bed, dinner, lunch, pause")
_REQUEST_CHARACTERS, _REPLY_CHARACTERS, _TO_DO_CHARACTERS = 160, 240, 600


def ending_items(engine: Engine, tenant: str, wing: str, prompt: Sequence[str], withheld: frozenset[str]) -> list[Item]:
    is_held = already_in(prompt)
    return [
        item for item in _endings(engine, tenant, wing, withheld) if item.drawer and not is_held(item.drawer.content)
    ]


def _endings(engine: Engine, tenant: str, wing: str, withheld: frozenset[str]) -> list[Item]:
    """The latest of a few chats to have left anything undone, and each chat since, which may have done it."""
    with engine.store.read(tenant) as reader:
        chats = [
            sorted(
                (record.drawer(MEMORIES) for record in records if record.id not in withheld),
                key=lambda drawer: drawer.position or 0,
            )
            for records in conversations.latest(reader, select(engine.now(), wing), _LAST_MESSAGES)
        ]
    since: list[Item] = []
    for chat in chats:
        said = [drawer for drawer in chat if drawer.role != "tool" and not is_filler(drawer)]
        requests = [drawer for drawer in said if drawer.role == "user"]
        request = next((each for each in reversed(requests) if particular_words(each.content[:LONGEST_TYPED])), None)
        if unfinished := list(_unfinished(said)):
            return [*unfinished, *since, *(_start(each, _REQUEST_CHARACTERS) for each in requests[:1])]
        since += [_start(request, _REQUEST_CHARACTERS)] if request else []
        since += [_start(reply, _REPLY_CHARACTERS) for reply in said[-1:] if by_model(reply)]
    return since[:2]


def _unfinished(said: Sequence[Drawer]) -> Iterator[Item]:
    """From the last exchange that was more than a goodbye. What an earlier one left may have been done since."""
    for drawer in _last_words(said):
        text = readable(drawer.content)
        if (by_model(drawer) or len(text) <= LONGEST_TYPED) and (spans := left_to_do(text)):
            yield Item("recent", _shortened(with_cuts(text, spans), _TO_DO_CHARACTERS), drawer, remark=LEFT_TO_DO)


def _last_words(said: Sequence[Drawer]) -> list[Drawer]:
    """The user's last message and the final reply. If the user only signs off, also the reply before."""
    last = max((number for number, drawer in enumerate(said) if drawer.role == "user"), default=-1)
    words = [*said[last : last + 1], *said[last + 1 :][-1:]]
    is_a_goodbye = (
        last > 0
        and all(len(drawer.content) <= _REQUEST_CHARACTERS for drawer in words)
        and not any(particular_words(drawer.content) - _SIGNING_OFF for drawer in words[:1])
    )
    return [said[last - 1], *words] if is_a_goodbye else words


def _start(drawer: Drawer, length: int) -> Item:
    return Item("recent", _shortened(readable(drawer.content).strip(), length), drawer)


def _shortened(text: str, length: int) -> str:
    text = text.replace("\n\n", "\n")
    return text if len(text) <= length else opening_words(text, length) + CUT
