"""How one message shows that it repeats another, by words alone."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from graphpalace.checks import decode
from graphpalace.store.rows import Record
from graphpalace.text import terms
from graphpalace.text.keywords import telling
from graphpalace.text.markup import readable

_NUMBER = re.compile(r"\d{1,3}(?:[,. ]\d{3})+(?!\d)|\d{1,3}(?:\.\d)?k\b|\d+")
_YEAR = re.compile(r"(?:19|20)\d\d")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][^\W\d_]{2,}")
_SHARE_THAT_REPEATS = 0.3


class Traces(NamedTuple):
    numbers: frozenset[str]
    """Those of three digits or more, however they are written, but no years."""
    names: frozenset[int]
    words: frozenset[int]


def text_of(record: Record) -> str:
    return readable(decode(record.content))


def traces_of(text: str) -> Traces:
    numbers = {
        str(round(float(number[:-1]) * 1000)) if number.endswith("k") else re.sub(r"\D", "", number)
        for number in _NUMBER.findall(text)
        if not _YEAR.fullmatch(number)
    }
    names = telling(terms.pack(" ".join(_NAME.findall(text))))
    return Traces(frozenset(number for number in numbers if len(number) > 2), names, telling(terms.pack(text)))


def answered_by(reply: Record, chat: Sequence[Record]) -> Record | None:
    earlier = (one for one in reversed(chat) if one.role == "user" and (one.ordinal or 0) < (reply.ordinal or 0))
    return next(earlier, None)


def replies(chat: Sequence[Record], hidden: Collection[str]) -> set[str]:
    """The replies in a chat that answer a hidden message, or repeat what the user has said only in hidden ones."""
    found: set[str] = set()
    secrets: list[Traces] = []
    numbers: set[str] = set()
    words: set[int] = set()
    answering = False
    for record in chat:
        if record.role == "user":
            answering, said = record.id in hidden, traces_of(text_of(record))
            if answering:
                secrets.append(said)
                numbers -= said.numbers
            else:
                numbers |= said.numbers
                words |= said.words
        elif answering:
            found.add(record.id)
        elif secrets:
            said = traces_of(text_of(record))
            own = Traces(said.numbers - numbers, said.names, said.words - words)
            if any(_repeats(own, secret) for secret in secrets):
                found.add(record.id)
    return found


def _repeats(reply: Traces, secret: Traces) -> bool:
    shared = reply.words & secret.words
    enough = max(min(2, len(secret.words)), _SHARE_THAT_REPEATS * len(secret.words), 1)
    return bool(reply.numbers & secret.numbers or shared & secret.names) or len(shared) >= enough
