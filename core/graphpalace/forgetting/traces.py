"""How one message shows that it repeats another, by words alone."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from graphpalace.checks import decode
from graphpalace.store.rows import Record
from graphpalace.text import terms
from graphpalace.text.keywords import telling
from graphpalace.text.markup import readable
from graphpalace.text.smalltalk import is_about_oneself
from graphpalace.text.wishes import wishes

_NUMBER = re.compile(r"\d{1,3}(?:[,. ]\d{3})+(?!\d)|\d{1,3}(?:\.\d)?k\b|\d+")
_YEAR = re.compile(r"(?:19|20)\d\d")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][^\W\d_]{2,}")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_OF_THE_USER = re.compile(
    r"\byour\b|(?<!if )\byou\b(?!['’](?:ll|d)| (?:can|could|should|might|may|must|will|would|need|want)\b)", re.I
)
_SHARE_THAT_REPEATS = 0.3
_MOST_SECRETS = 32
"""Bounds what a turn costs. With many more, any reply would seem to repeat one."""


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


class Secrets:
    """What the user has confided in some hidden messages, to be known again in the replies of other chats."""

    def __init__(self, hidden: Iterable[Record], topics: Sequence[str]) -> None:
        own = sorted((one for one in hidden if one.role in ("user", None)), key=lambda one: one.happened_at)
        told = [text for text in map(text_of, own[-_MOST_SECRETS:]) if _is_secret(text)]
        self.texts = [*topics, *told]
        self._traces = list(map(traces_of, told))
        words = frozenset[int]().union(*(one.words for one in self._traces))
        # Of "my bipolar diagnosis", the word that the user had used before is the one that gives it away.
        self._traces += [one._replace(words=one.words & words or one.words) for one in map(traces_of, topics)]

    def are_in(self, reply: Record, chat: Sequence[Record] = (), hidden: Collection[str] = ()) -> bool:
        """Whether a reply tells one, in words that the user has not used openly earlier in its chat."""
        earlier = (one for one in chat if (one.ordinal or 0) < (reply.ordinal or 0))
        known = traces_of("\n".join(text_of(one) for one in earlier if one.role == "user" and one.id not in hidden))
        for sentence in SENTENCE_END.split(text_of(reply)) if self._traces else ():
            said, is_of_the_user = traces_of(sentence), bool(_OF_THE_USER.search(sentence))
            for secret in self._traces:
                shared = (said.words & secret.words) - known.words
                numbers = (said.numbers & secret.numbers) - known.numbers
                # Away from its chat, a few words or a round number may be chance.
                if numbers and (len(shared) > 1 or (is_of_the_user and any(len(one) > 3 for one in numbers))):
                    return True
                if is_of_the_user and len(shared) >= _enough(secret):
                    return True
        return False


def _is_secret(text: str) -> bool:
    return is_about_oneself(text) and all(wish.target == "this" for wish in wishes(text))


def _repeats(reply: Traces, secret: Traces) -> bool:
    shared = reply.words & secret.words
    return bool(reply.numbers & secret.numbers or shared & secret.names) or len(shared) >= _enough(secret)


def _enough(secret: Traces) -> float:
    return max(min(2, len(secret.words)), _SHARE_THAT_REPEATS * len(secret.words), 1)
