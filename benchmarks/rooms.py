"""How well messages are filed into rooms, with each LongMemEval session as one true topic."""

import random
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from math import comb
from pathlib import Path
from statistics import fmean

import click

from benchmarks.corpus import file_argument
from benchmarks.datasets import locomo, longmemeval
from benchmarks.scoring import print_table
from graphpalace import Message, Palace
from graphpalace.text.terms import terms_of

Stream = list[tuple[int, Message]]
Labels = Sequence[Hashable]


def interleaved(sessions: Iterable[list[Message]], open_at_once: int) -> Stream:
    """Each message with its session's number. The next one comes from any of the open sessions, by chance."""
    chance, waiting = random.Random(0), enumerate(sessions)
    active: list[Stream] = []
    stream = []
    while True:
        for number, messages in islice(waiting, open_at_once - len(active)):
            active.append([(number, message) for message in messages])
        if not active:
            return stream
        stream.append(chance.choice(active).pop(0))
        active = [left for left in active if left]


def b_cubed(truth: Labels, found: Labels) -> float:
    both, topics, rooms = Counter(zip(truth, found, strict=True)), Counter(truth), Counter(found)
    precision = sum(size * size / rooms[room] for (_, room), size in both.items()) / len(truth)
    recall = sum(size * size / topics[topic] for (topic, _), size in both.items()) / len(truth)
    return 2 * precision * recall / (precision + recall)


def adjusted_rand(truth: Labels, found: Labels) -> float:
    both, topics, rooms = (
        sum(comb(size, 2) for size in Counter(labels).values())
        for labels in (zip(truth, found, strict=True), truth, found)
    )
    by_chance = topics * rooms / comb(len(truth), 2)
    return (both - by_chance) / ((topics + rooms) / 2 - by_chance)


def filed(palace: Palace, stream: Stream, *, one_conversation: bool) -> list[str]:
    ids = [
        palace.add_messages([message], conversation="stream" if one_conversation else str(session), wait=False)[0].id
        for session, message in stream
    ]
    # A room may have been renamed since a message was put there.
    rooms = {drawer.id: drawer.room for drawer in palace.list(limit=len(ids))}
    return [rooms[drawer_id] for drawer_id in ids]


def share_with_a_word_of_the_name(palace: Palace) -> float:
    """Among the drawers outside `general`, and by stems."""
    return fmean(
        not set(terms_of(drawer.room.replace("-", " "))).isdisjoint(terms_of(drawer.content))
        for drawer in palace.list(limit=palace.count())
        if drawer.room != "general"
    )


class NoMeaning:
    """Filing reads no vectors, so the benchmark spends no time on them."""

    name = "no-meaning"

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        return [[1.0, len(text)] for text in texts]


def sample_sessions(file: Path, size: int) -> list[list[Message]]:
    """Distinct sessions, without the dates that would tell them apart."""
    distinct = {}
    for history in longmemeval(file):
        for messages in history.sessions.values():
            if said := [replace(message, at=None) for message in messages if message.content.strip()]:
                distinct[said[0].content] = said
    return random.Random(0).sample(list(distinct.values()), min(size, len(distinct)))


@click.command(help=__doc__)
@click.argument("locomo_file", type=file_argument)
@click.argument("longmemeval_file", type=file_argument)
@click.option("--sessions", default=150)
@click.option("--open", "open_at_once", default=4, help="How many sessions are under way at a time.")
def main(locomo_file: Path, longmemeval_file: Path, sessions: int, open_at_once: int) -> None:
    stream = interleaved(sample_sessions(longmemeval_file, sessions), open_at_once)
    truth = [session for session, _ in stream]
    windows = {size: [place // size for place in range(len(stream))] for size in range(1, 201)}
    with Palace(":memory:", embedder=NoMeaning()) as palace:
        rooms = filed(palace.for_tenant("stream"), stream, one_conversation=True)
        methods: dict[str, Labels] = {
            "Filed, all in one conversation": rooms,
            "Filed, a conversation for each session": filed(palace, stream, one_conversation=False),
            "One room for all": [0] * len(stream),
        }
        chats = []
        for history in locomo(locomo_file):
            history.store_in(tenant := palace.for_tenant(history.name))
            fit = f"{share_with_a_word_of_the_name(tenant):.0%}"
            chats.append([history.name, len(history.sessions), tenant.count(), len(tenant.rooms()), fit])
    measures = {"B-cubed F1": b_cubed, "Adjusted Rand": adjusted_rand}
    for label, measure in measures.items():
        _, size = max((measure(truth, labels), size) for size, labels in windows.items())
        methods[f"Best fixed window by {label} ({size} messages)"] = windows[size]
    print(f"{len(stream):,} messages of {len(set(truth))} sessions, {open_at_once} open at a time.")
    print_table(
        ["Method", "Rooms", *measures],
        [
            [name, len(set(labels)), *(f"{measure(truth, labels):.3f}" for measure in measures.values())]
            for name, labels in methods.items()
        ],
    )
    print("\nThe first rooms:", ", ".join(islice(dict.fromkeys(rooms), 25)))
    print_table(["LoCoMo chat", "Sessions", "Messages", "Rooms", "Hold a word of their room's name"], chats)


if __name__ == "__main__":
    main()
