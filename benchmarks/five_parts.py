"""Factual, path, contradiction, gap and global questions, answered by the graph and by flat search."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, permutations
from pathlib import Path
from statistics import fmean
from typing import Any

import click
import numpy as np
from tqdm import tqdm

from benchmarks import corpus
from benchmarks import five_parts_material as material
from benchmarks.datasets import History, locomo
from benchmarks.scoring import print_table
from graphpalace import Message, Palace
from tests.fixtures.subjects import SUBJECTS

K = 5
CHAINS, PEOPLE = 12, 10
MAIN_TOPICS, MAIN_SIZE, SIDE_TOPICS, SIDE_SIZE = 5, 30, 60, 4
SEEDS = {"develop": (0, 1, 2), "report": (10, 11, 12)}
SIDES = ("Graph", "`palace.search`", "Plain vectors")
CONFIG = {"embedding": {"wait_seconds": 600}}

Search = Callable[[str, int], list[tuple[str, float]]]
"""From a text and a count to the best ids, each with its similarity."""


@dataclass(frozen=True)
class Question:
    part: str
    text: str
    gold: Sequence[set[str]]
    """What the answer must cover. Any id of a set covers that set."""
    k: int
    by_graph: Callable[[], Sequence[str]]
    by_search: Callable[[Search], Sequence[str]] | None = None
    """A better way to use flat search than to give it the text."""

    def score(self, answer: Sequence[str]) -> float:
        return fmean(not wanted.isdisjoint(answer[: self.k]) for wanted in self.gold)

    def flat(self, search: Search) -> Sequence[str]:
        return self.by_search(search) if self.by_search else [id for id, _ in search(self.text, self.k)]


class Remembering:
    """The default model, which embeds each text once however many palaces hold it."""

    name = "remembering-minilm"

    def __init__(self) -> None:
        self._model = corpus.Bare()
        self._known: dict[str, Any] = {}

    def embed(self, texts: Sequence[str]) -> Any:
        if new := [text for text in texts if text not in self._known]:
            self._known.update(zip(new, self._model.embed(new), strict=True))
        return np.array([self._known[text] for text in texts])


class Planter:
    """Says things in the chats' wings, where the palace files them like any other message."""

    def __init__(self, palace: Palace, chance: random.Random) -> None:
        self.palace, self.chance = palace, chance
        self._wings = [wing.name for wing in palace.wings()]
        self._names = [(one + other).title() for one, other in permutations(material.SYLLABLES, 2)]
        chance.shuffle(self._names)

    def name(self) -> str:
        return f"{self._names.pop()} {self._names.pop()}"

    def say(self, text: str) -> str:
        conversation, wing = f"{self.chance.getrandbits(64):x}", self.chance.choice(self._wings)
        return self.palace.add_messages([Message("user", text)], conversation=conversation, wing=wing)[0].id


def on_route(palace: Palace, start: str, goal: str) -> list[str]:
    route = palace.navigate(start, goal)
    nodes = [step.node for step in route.steps] if route else []
    return [node.removeprefix("drawer:") for node in nodes if node.startswith("drawer:")]


def locomo_questions(palace: Palace, histories: Sequence[History], share: slice) -> Iterator[Question]:
    """LoCoMo's own questions and evidence. They name no two ends, so the graph walks from the best hit to the rest."""

    def walk(text: str) -> list[str]:
        hits = [hit.drawer.id for hit in palace.search(text, K)]
        return list(dict.fromkeys(id for other in hits for id in on_route(palace, hits[0], other)))

    parts = {"4": "Factual: LoCoMo's single-hop", "1": "Path: LoCoMo's multi-hop"}
    ids = {drawer.message_id: drawer.id for drawer in palace.list()}
    for asked in [each for history in histories for each in history.questions if each.category in parts][share]:
        gold = [{ids[turn]} for turn in asked.turns]
        yield Question(parts[asked.category], asked.text, gold, K, partial(walk, asked.text))


def path_questions(planter: Planter, part: str, written: Callable[[str], str]) -> Iterator[Question]:
    """Chains of acquaintances, with dead ends. The gold is the inner links, which name neither end."""
    chance = planter.chance
    for number in range(CHAINS):
        people = [written(planter.name()) for _ in range(4 + number % 2)]
        links = [planter.say(chance.choice(material.LINKS).format(*pair)) for pair in pairwise(people)]
        for person in people:
            planter.say(chance.choice(material.ASIDES).format(person))
        for person in chance.sample(people, 2):
            planter.say(chance.choice(material.LINKS).format(person, written(planter.name())))
        text, walk = f"How is {people[0]} connected to {people[-1]}?", partial(on_route, planter.palace)
        yield Question(part, text, [{id} for id in links[1:-1]], 2 * K, partial(walk, people[0], people[-1]))


def contradiction_questions(planter: Planter, part: str, *, with_facts: bool) -> Iterator[Question]:
    """Eight statements on a person. Two clash; the others are a repeat, a move and two languages."""
    chance, facts = planter.chance, planter.palace.facts

    def state(person: str, wording: str, predicate: str, value: str, **options: Any) -> str:
        id = planter.say(wording.format(person, value))
        if with_facts:
            facts.add(person, predicate, value, source=id, **options)
        return id

    def sources(person: str) -> list[str]:
        pairs = facts.contradictions(person)
        return [drawer.id for pair in pairs for drawer in (*pair.first_sources, *pair.second_sources)]

    for _ in range(PEOPLE):
        person, gold = planter.name(), []
        for clash, predicate in zip((True, False), chance.sample(sorted(material.ATTRIBUTES), 2), strict=True):
            wordings, values = material.ATTRIBUTES[predicate]
            for wording, value in zip(wordings, chance.sample(values, 2) if clash else values[:1] * 2, strict=True):
                id = state(person, wording, predicate, value, exclusive=True)
                gold += [{id}] if clash else []
        for year, city in zip((2015, 2021), chance.sample(material.CITIES, 2), strict=True):
            state(
                person, f"In {year} {{}} moved to {{}}.", "lives_in", city, exclusive=True, valid_from=f"{year}-01-01"
            )
        for language in chance.sample(material.LANGUAGES, 2):
            state(person, "I know {} speaks {}.", "speaks", language)
        yield Question(part, f"Which statements about {person} disagree?", gold, 2, partial(sources, person))


def gap_question(palace: Palace, chance: random.Random) -> Question:
    """Six subjects are each split over two wings, and four have one wing, which is the gold."""
    notes: dict[str, list[str]] = {}
    gold = []
    names = iter(chance.sample(range(100), 2 * len(SUBJECTS)))
    for number, subject in enumerate(chance.sample(SUBJECTS, len(SUBJECTS))):
        for room in chance.sample(sorted(subject), 1 if number < 4 else 2):
            notes[wing := f"project-{next(names)}"] = subject[room]
            palace.add_many(subject[room], wing=wing, room=room)
            gold += [{wing}] if number < 4 else []

    def isolated() -> list[str]:
        return [wing for wing in palace.graph.findings().isolated_wings if wing in notes]

    def least_echoed(search: Search) -> list[str]:
        """No one query can find an absence, so each wing's text is searched for, and the worst matched wings win."""

        def echo(wing: str) -> float:
            own = {drawer.id for drawer in palace.list(wing=wing)}
            return max(similarity for id, similarity in search(" ".join(notes[wing]), 2 * K) if id not in own)

        return sorted(notes, key=echo)

    return Question("Gap", "Which projects have nothing to do with the rest?", gold, len(gold), isolated, least_echoed)


def global_question(palace: Palace, chats: Sequence[list[Message]], chance: random.Random) -> Question:
    """A few chats give many lines and many give a few. All are shuffled into new conversations."""
    chosen = chance.sample([chat for chat in chats if len(chat) >= MAIN_SIZE], MAIN_TOPICS + SIDE_TOPICS)
    lines = [
        (topic, message.content)
        for topic, chat in enumerate(chosen)
        for message in chance.sample(chat, MAIN_SIZE if topic < MAIN_TOPICS else SIDE_SIZE)
    ]
    chance.shuffle(lines)
    ids = defaultdict(set)
    for number, (topic, text) in enumerate(lines):
        ids[topic].add(palace.add_messages([Message("user", text)], conversation=f"chat-{number // 10}")[0].id)

    def typical() -> list[str]:
        return [theme.examples[0].id for theme in palace.graph.findings().themes]

    gold = [ids[topic] for topic in range(MAIN_TOPICS)]
    return Question("Global", "What are the main topics that I talk about?", gold, MAIN_TOPICS, typical)


def scores(palace: Palace, embedder: Remembering, questions: Sequence[Question]) -> Iterator[tuple[str, list[float]]]:
    """Each question's part, and its score on each side."""
    drawers = palace.list()
    vectors = embedder.embed([drawer.content for drawer in drawers])

    def hybrid(text: str, k: int) -> list[tuple[str, float]]:
        return [(hit.drawer.id, hit.similarity) for hit in palace.search(text, k)]

    def plain(text: str, k: int) -> list[tuple[str, float]]:
        cosines = vectors @ embedder.embed([text])[0]
        return [(drawers[row].id, float(cosines[row])) for row in np.argsort(-cosines)[:k]]

    for question in questions:
        answers = question.by_graph(), question.flat(hybrid), question.flat(plain)
        yield question.part, list(map(question.score, answers))


def run(
    histories: Sequence[History], chats: Sequence[list[Message]], seed: int, share: slice, embedder: Remembering
) -> Iterator[tuple[str, list[float]]]:
    chance = random.Random(seed)
    with Palace(":memory:", embedder=embedder, config=CONFIG) as palace:
        for history in histories:
            for conversation, messages in history.sessions.items():
                palace.add_messages(messages, conversation=conversation, wing=history.name)
        planter = Planter(palace, chance)
        questions = [
            *locomo_questions(palace, histories, share),
            *path_questions(planter, "Path: planted chains", str),
            *path_questions(planter, "Path: planted chains, names in lower case", str.lower),
            *contradiction_questions(planter, "Contradiction: facts stored", with_facts=True),
            *contradiction_questions(planter, "Contradiction: text only", with_facts=False),
            gap_question(palace, chance),
        ]
        yield from scores(palace, embedder, questions)
        for tenant in ("first", "second"):
            mixed = palace.for_tenant(tenant)
            yield from scores(mixed, embedder, [global_question(mixed, chats, chance)])


@click.command(help=__doc__)
@click.argument("locomo_file", type=corpus.file_argument)
@click.argument("longmemeval_file", type=corpus.file_argument)
@click.option("--split", type=click.Choice(list(SEEDS)), default="report", show_default=True)
def main(locomo_file: Path, longmemeval_file: Path, split: str) -> None:
    histories, chats, seeds = list(locomo(locomo_file)), corpus.chats(longmemeval_file), SEEDS[split]
    histories, chats = (histories[:5], chats[::2]) if split == "develop" else (histories[5:], chats[1::2])
    embedder, results = Remembering(), defaultdict(list)
    for number, seed in enumerate(tqdm(seeds, desc="Seeds")):
        for part, scored in run(histories, chats, seed, slice(number, None, len(seeds)), embedder):
            results[part].append(scored)
    rows = [[part, len(scored), *(100 * np.mean(scored, axis=0)).tolist()] for part, scored in results.items()]
    print_table(["Part", "Questions", *SIDES], rows)


if __name__ == "__main__":
    main()
