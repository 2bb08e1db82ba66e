"""A bounded model of one wing's rooms, which says where a message belongs."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from graphpalace.model import GENERAL
from graphpalace.text import terms
from graphpalace.text.keywords import names_for, topical

MOST_ROOMS = 256
RECENT_MESSAGES = 24
_TERMS_PER_ROOM = 64
_TERMS_PER_MESSAGE = 24
_MOST_SPEAKERS = 64
_NAME_WEIGHT = 0.5

# These were chosen on LoCoMo's first five chats and on made-up streams. LongMemEval is kept for reporting.
_FIT = 0.18
"""The cosine at which a message fits a room, after the lift for a room that its conversation is in or has just left."""
_RECENT_LIFT = 2.0
_CURRENT_LIFT = 2.5

# How many topical terms a message needs to go to another room, to open its chat's first, and to open a later one.
_TERMS_TO_MOVE = 2
_TERMS_TO_OPEN = 2
_TERMS_TO_LEAVE = 3
_ROOMS_PER_MORE_TERM = 12
_MOST_MORE_TERMS = 3
_MORE_TERMS_FOR_A_REPLY = 8

Weights = dict[int, float]


@dataclass
class Thread:
    """Where a conversation has been."""

    rooms: deque[str] = field(default_factory=lambda: deque(maxlen=RECENT_MESSAGES))
    next_ordinal: int = 0


@dataclass(eq=False, slots=True)
class _Room:
    name: str
    weights: Weights = field(default_factory=dict)
    length: float = 0.0
    support: int = 0
    """The messages that have a word of the name, less those that have none."""


class Topics:
    """Each room is the sum of its messages' weighted terms, cut to the heaviest. The least recent room is forgotten."""

    def __init__(self) -> None:
        self._rooms: dict[str, _Room] = {}
        self._postings: dict[int, dict[_Room, float]] = {}
        """The rooms' weights again, by term."""
        self._speakers: set[int] = set()

    def meet(self, speaker: str | None) -> None:
        """People who chat call each other by name, whatever the topic."""
        if speaker and len(self._speakers) < _MOST_SPEAKERS:
            self._speakers.update(terms.terms_of(speaker).tolist())

    def learn(self, room: str, packed: bytes | None) -> None:
        counts = topical(packed)
        self._add(room, counts, self._weighed(counts))

    def __contains__(self, room: str) -> bool:
        return room in self._rooms

    def is_misnamed(self, room: str) -> bool:
        """Whether most of the messages that it was seen to get have no word of its name."""
        return room in self._rooms and self._rooms[room].support < 0

    def rename(self, old: str, new: str) -> None:
        if room := self._rooms.pop(old, None):
            room.name, room.support = new, 0
            self._rooms[new] = room

    def file(
        self, text: str, packed: bytes | None, thread: Thread, is_outgrown: Callable[[str], bool], *, is_reply: bool
    ) -> str:
        """Choose a message's room, and learn from it. An outgrown name leads to another topic, so it opens no room."""
        counts = topical(packed)
        weights = self._weighed(counts)
        current = thread.rooms[-1] if thread.rooms else GENERAL
        recent = set(thread.rooms) - {GENERAL}
        room = self._best_fit(weights, current, recent)
        if room is None and len(weights) >= self._terms_to_open(current, is_reply):
            names = (each.name for each in names_for([text], self._speakers))
            room = next((name for name in names if name in self._rooms or not is_outgrown(name)), None)
        thread.rooms.append(room := room or current)
        self._add(room, counts, weights)
        return room

    def _terms_to_open(self, current: str, is_reply: bool) -> int:
        """Talk wanders, so in a wing with many rooms it takes more to leave one. A reply seldom starts a topic."""
        crowding = min(len(self._rooms) // _ROOMS_PER_MORE_TERM, _MOST_MORE_TERMS)
        needed = _TERMS_TO_OPEN if current == GENERAL else _TERMS_TO_LEAVE + crowding
        return needed + _MORE_TERMS_FOR_A_REPLY if is_reply else needed

    def _weighed(self, counts: Counter[int]) -> Weights:
        """A unit vector, in which a term counts for less the more rooms have it."""
        rooms, postings = len(self._rooms) + 4, self._postings
        weights = {
            term: math.sqrt(count) * math.log(rooms / (len(postings.get(term, ())) or 1))
            for term, count in counts.items()
            if term not in self._speakers
        }
        if len(weights) > _TERMS_PER_MESSAGE:
            weights = {term: weights[term] for term in _heaviest(weights, _TERMS_PER_MESSAGE)}
        length = math.hypot(*weights.values())
        return {term: weight / length for term, weight in weights.items()}

    def _best_fit(self, weights: Weights, current: str, recent: set[str]) -> str | None:
        if len(weights) < _TERMS_TO_MOVE and current != GENERAL:
            return None
        products: dict[_Room, float] = {}
        for term, weight in weights.items():
            if postings := self._postings.get(term):
                for room, held in postings.items():
                    products[room] = products[room] + weight * held if room in products else weight * held
        best, best_fit = None, _FIT
        for room, product in products.items():
            if product * _CURRENT_LIFT <= best_fit * room.length:
                continue  # most rooms share only a stray word
            lift = _CURRENT_LIFT if room.name == current else _RECENT_LIFT if room.name in recent else 1.0
            if (fit := lift * product / room.length) > best_fit:
                best, best_fit = room.name, fit
        return best

    def _add(self, name: str, counts: Counter[int], weights: Weights) -> None:
        if name == GENERAL:
            return
        room, named = self._rooms.pop(name, None), topical(terms.pack(name.replace("-", " ")))
        if room is None:
            room = _Room(name)
            self._grow(room, dict.fromkeys(named, _NAME_WEIGHT))
        self._rooms[name] = room
        room.support += -1 if named.keys().isdisjoint(counts) else 1
        self._grow(room, weights)
        if len(self._rooms) > MOST_ROOMS:
            oldest = self._rooms.pop(next(iter(self._rooms)))
            self._drop(oldest, list(oldest.weights))

    def _grow(self, room: _Room, weights: Weights) -> None:
        own = room.weights
        for term, weight in weights.items():
            own[term] = self._postings.setdefault(term, {})[room] = own.get(term, 0.0) + weight
        if len(own) > 2 * _TERMS_PER_ROOM:
            self._drop(room, own.keys() - _heaviest(own, _TERMS_PER_ROOM))
        room.length = math.hypot(*own.values())

    def _drop(self, room: _Room, unwanted: Iterable[int]) -> None:
        for term in unwanted:
            del room.weights[term], self._postings[term][room]
            if not self._postings[term]:
                del self._postings[term]


def _heaviest(weights: Weights, count: int) -> list[int]:
    return sorted(weights, key=weights.__getitem__, reverse=True)[:count]
