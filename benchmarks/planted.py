"""Palaces of real text with planted faults and decoys. Each conversation stands for one topic.

The labels are model-labelled: they follow from how a fault was planted, and nobody has read the texts to confirm them.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeVar

from graphpalace import Message, Note, Palace

T = TypeVar("T")
Place = tuple[str, str]
Pair = tuple[str, frozenset[Place | str]]
"""A kind of proposal, and its two ends."""
Edit = Callable[[str, random.Random], str]

WINGS = [f"wing-{number}" for number in range(12)]
LONGEST_TOPIC = 20
_SMALLEST_ROOM = 3
_GUESTS = 4
_IN_THE_BAD_WINGS = 0.8


@dataclass
class Truth:
    """Each planted pair, with the way in which it was made."""

    faults: dict[Pair, str] = field(default_factory=dict)
    decoys: dict[Pair, str] = field(default_factory=dict)


def _at_a_word(change: Callable[[str], str]) -> Edit:
    def edit(text: str, chance: random.Random) -> str:
        word = chance.choice(list(re.finditer(r"[A-Za-z]{4,}", text)))
        return text[: word.start()] + change(word[0]) + text[word.end() :]

    return edit


def _rotated(text: str, _: random.Random) -> str:
    parts = re.split(r"(?<=[.!?,:]) ", text)
    return " ".join([*parts[1:], parts[0]])


def _misspelt(word: str) -> str:
    return word[:2] + word[3:]


_COPIES: dict[str, Edit] = {
    "exact copy": lambda text, _: text + " ",
    "case and punctuation": lambda text, _: re.sub(r"[.,!*]", "", text).lower(),
    "words put before": lambda text, _: f"Remember: {text}",
    "words put after": lambda text, _: f"{text} (from chat)",
    "word dropped": _at_a_word(lambda _: ""),
    "typo": _at_a_word(_misspelt),
    "clauses reordered": _rotated,
}
_CORRECTIONS: dict[str, Edit] = {
    "number changed": lambda text, _: re.sub(r"\d+", lambda n: str(int(n[0]) + 1), text, count=1),
    "negation added": _at_a_word(lambda word: f"not {word}"),
    "word replaced": _at_a_word(lambda _: "Thursday"),
}
_RENAMINGS: dict[str, Callable[[str], str] | None] = {
    "case and separator": lambda name: name.title().replace(" ", "_"),
    "typo in the name": _misspelt,
    "longer name": lambda name: f"{name} notes",
    "unrelated name": None,
}


class _Planter:
    def __init__(self, topics: Sequence[list[str]], seed: int, *, clustered: bool) -> None:
        self.chance = random.Random(seed)
        self.topics = self.chance.sample(list(topics), len(topics))
        self.bad_wings = self.chance.sample(WINGS, 2) if clustered else WINGS
        self.rooms: dict[Place, list[Note]] = {}
        self.truth = Truth()
        self._ids = (f"d{number}" for number in count())
        self._spread = Counter(word for topic in topics for word in set(_words(topic)))

    def wing(self) -> str:
        """Where a fault goes. It takes no notice of a room's size, name or content."""
        return self.chance.choice(self.bad_wings if self.chance.random() < _IN_THE_BAD_WINGS else WINGS)

    def two_wings(self) -> tuple[str, str]:
        first = self.wing()
        return first, next(wing for wing in iter(self.wing, None) if wing != first)

    def parts(self) -> tuple[list[str], list[str]]:
        """Two stretches of one conversation. Every room's size is drawn here, so size gives no fault away."""
        topic = self.topics.pop()
        first, second = (self.chance.randint(_SMALLEST_ROOM, len(topic) // 2) for _ in range(2))
        return topic[:first], topic[first : first + second]

    def name(self, texts: list[str]) -> str:
        counts = Counter(_words(texts))
        taken = {word for _, room in self.rooms for word in room.lower().split()}
        return " ".join(sorted(counts.keys() - taken, key=lambda word: (-counts[word] / self._spread[word], word))[:2])

    def put(self, place: Place, texts: list[str]) -> Place:
        notes = [Note(text, id=next(self._ids), wing=place[0], room=place[1]) for text in texts]
        self.rooms.setdefault(place, []).extend(notes)
        return place

    def room(self, wing: str, texts: list[str], name: str | None = None) -> Place:
        return self.put((wing, name or self.name(texts)), texts)

    def room_in(self, wing: str) -> Place:
        return self.chance.choice([place for place in self.rooms if place[0] == wing])

    def merges(self, number: int) -> None:
        for way, rename in _in_turn(_RENAMINGS, number):
            first, second = self.parts()
            wing, name = place = self.room(self.wing(), first)
            self.truth.faults[pair("merge", place, self.room(wing, second, rename and rename(name)))] = way
        for _ in range(number // 4):
            wing, (first, second) = self.wing(), self.parts()
            name = self.name(first)
            ends = self.room(wing, first, f"{name} 2023"), self.room(wing, second, f"{name} 2024")
            self.truth.decoys[pair("merge", *ends)] = "numbered rooms"
            wing, name = place = self.room(self.wing(), self.parts()[0])
            other = self.room(wing, self.parts()[0], f"{name} notes")
            self.truth.decoys[pair("merge", place, other)] = "like name, other topic"

    def tunnels(self, number: int) -> None:
        for _ in range(number // 2):
            ends = map(self.room, self.two_wings(), self.parts())
            self.truth.faults[pair("tunnel", *ends)] = "whole rooms"

    def guests(self, topics: list[list[str]]) -> None:
        for topic in topics:
            ends = map(self.put, map(self.room_in, self.two_wings()), (topic[:_GUESTS], topic[_GUESTS : 2 * _GUESTS]))
            self.truth.faults[pair("tunnel", *ends)] = "part of each room"

    def copies(self, edits: dict[str, Edit], number: int, labels: dict[Pair, str], unused: list[Note]) -> None:
        for way, edit in _in_turn(edits, number):
            wing = self.wing()
            changed = ((note, edit(note.content, self.chance)) for note in sorted(unused, key=lambda n: n.wing != wing))
            note, text = next((note, text) for note, text in changed if text != note.content)
            unused.remove(note)
            place = (str(note.wing), str(note.room)) if self.chance.random() < 0.5 else self.room_in(wing)
            self.put(place, [text])
            labels[pair("duplicate", str(note.id), str(self.rooms[place][-1].id))] = way


def _words(texts: list[str]) -> list[str]:
    return re.findall(r"\b[a-z]{4,}\b", " ".join(texts).lower())


def _in_turn(ways: dict[str, T], number: int) -> list[tuple[str, T]]:
    return [list(ways.items())[turn % len(ways)] for turn in range(number)]


def pair(kind: str, *ends: Place | str) -> Pair:
    return kind, frozenset(ends)


def plant(palace: Palace, topics: Sequence[list[str]], seed: int, *, clustered: bool) -> Truth:
    """Fill an empty palace. If `clustered`, most faults and decoys lie in two wings, as after a careless import."""
    planter, number = _Planter(topics, seed, clustered=clustered), len(topics) // 10
    guests = [planter.topics.pop() for _ in range(number)]
    planter.merges(number)
    planter.tunnels(number)
    for wing in (WINGS * len(topics))[: len(planter.topics)]:
        planter.room(wing, planter.parts()[0])
    planter.guests(guests)
    originals = [note for notes in planter.rooms.values() for note in notes if re.search(r"[A-Za-z]{4}", note.content)]
    planter.chance.shuffle(originals)
    planter.copies(_COPIES, 2 * number, planter.truth.faults, originals)
    planter.copies(_CORRECTIONS, number, planter.truth.decoys, originals)
    palace.add_many(note for notes in planter.rooms.values() for note in notes)
    for chat in range(number // 4):
        wing, room = planter.room_in(planter.wing())
        replies = palace.add_messages([Message("user", "Yes.")] * 2, conversation=str(chat), wing=wing, room=room)
        planter.truth.decoys[pair("duplicate", *(reply.id for reply in replies))] = 'two "yes" messages'
    _settle_tunnels(palace, planter.truth)
    _plant_facts(palace, planter.truth, number // 4)
    return planter.truth


def _settle_tunnels(palace: Palace, truth: Truth) -> None:
    """A pair that the palace links by itself is no fault, and nor is one that the user then parts."""
    for turn, link in enumerate(palace.tunnels.list()):
        ends = (link.source_wing, link.source_room), (link.target_wing, link.target_room)
        if truth.faults.pop(pair("tunnel", *ends), None):
            parted = turn % 2 and palace.tunnels.remove(*ends[0], *ends[1])
            truth.decoys[pair("tunnel", *ends)] = "parted by the user" if parted else "linked already"


def _plant_facts(palace: Palace, truth: Truth, number: int) -> None:
    add = palace.facts.add
    only: dict[str, Any] = {"exclusive": True}
    ways: dict[str, tuple[dict[Pair, str], tuple[str, dict[str, Any]], tuple[str, dict[str, Any]]]] = {
        "two undated values": (truth.faults, ("lives_in", only), ("lives_in", {})),
        "overlapping dates": (
            truth.faults,
            ("lives_in", only | {"valid_from": "2020-01-01", "valid_to": "2023-01-01"}),
            ("lives_in", {"valid_from": "2022-01-01"}),
        ),
        "predicate not declared exclusive": (truth.faults, ("born_in", {}), ("born_in", {})),
        "predicate in other words": (truth.faults, ("lives_in", only), ("resides_in", {})),
        "one after the other": (
            truth.decoys,
            ("lives_in", only | {"valid_from": "2020-01-01"}),
            ("lives_in", {"valid_from": "2022-01-01"}),
        ),
        "many values allowed": (truth.decoys, ("visited", {}), ("visited", {})),
    }
    for turn, (way, (labels, *claims)) in enumerate(_in_turn(ways, number * len(ways))):
        facts = [
            add(f"Person {turn}", predicate, city, **options)
            for (predicate, options), city in zip(claims, ("Oslo", "Lima"), strict=True)
        ]
        labels[pair("conflict", *(fact.id for fact in facts))] = way
