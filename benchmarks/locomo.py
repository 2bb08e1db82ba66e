"""Recall on a LoCoMo file: the ranking and its baselines, each signal's worth, feedback, and holding back."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import bm25s
import click
import Stemmer
from tqdm import tqdm

from benchmarks.datasets import History, Question, locomo
from benchmarks.scoring import Answered, print_table, session_recall, turn_recall
from graphpalace import Drawer, Message, Note, Palace
from graphpalace.ranking import ranking
from graphpalace_plugins.hooks import Session
from tests.fixtures.postgres_server import PostgresServer

# Enough hits to reach five sessions.
DEPTH = 40
FLAT = "flat"
METRICS = ["turn R@5", "turn R@10", "session R@5"]
CLOCK = SimpleNamespace(now=datetime.now(UTC))

Search = Callable[[Palace, Question], list[Drawer]]


def searching(mode: str = "hybrid") -> Search:
    return lambda palace, question: [
        hit.drawer for hit in palace.search(question.text, DEPTH, now=question.now, mode=mode)
    ]


def searching_flat(mode: str) -> Search:
    """The baselines see each turn as a note of its own, "speaker: text", and are not told the date."""

    def search(palace: Palace, question: Question) -> list[Drawer]:
        with patch.dict(ranking.WEIGHTS, date=0, exact=0), patch("graphpalace.text.query.periods", lambda *_: []):
            hits = palace.search(question.text, DEPTH, mode=mode, collection=FLAT)
        return [replace(hit.drawer, **hit.drawer.metadata) for hit in hits]

    return search


@dataclass(frozen=True)
class WindowedBM25:
    """The fair rival: the bm25s library, with stems and stop words, over each turn with its neighbours and its date.

    A hit is the turn at the centre of its window. The defaults are what `--tuning --only rival` chooses.
    """

    # How many times each part is written into a turn's text. `before` and `after` start with the nearest turn.
    centre: int = 4
    before: tuple[int, ...] = (3, 2, 1)
    after: tuple[int, ...] = (1, 1)
    speaker: int = 8
    date: int = 4
    name_neighbours: bool = False
    stopwords: str = "en_plus"
    k1: float = 2.5
    b: float = 0.9

    def text(self, turns: list[Message], position: int) -> str:
        turn = turns[position]
        parts = [f"{turn.at.day} {turn.at:%B %Y}"] * self.date + [turn.speaker] * self.speaker
        parts += [turn.content] * self.centre
        earlier = zip(reversed(turns[:position]), self.before, strict=False)
        later = zip(turns[position + 1 :], self.after, strict=False)
        for neighbour, repeats in (*earlier, *later):
            name = f"{neighbour.speaker}: " if self.name_neighbours else ""
            parts += [name + neighbour.content] * repeats
        return "\n".join(parts)

    def tokenize(self, texts: list[str]) -> bm25s.tokenization.Tokenized:
        return bm25s.tokenize(texts, stopwords=self.stopwords, stemmer=Stemmer.Stemmer("english"), show_progress=False)

    def ask(self, palace: Palace, histories: list[History]) -> list[Answered]:
        """The palace only lends its drawers, which the metrics take. It ranks nothing."""
        answers = []
        for history in histories:
            texts = [self.text(turns, n) for turns in history.sessions.values() for n in range(len(turns))]
            index = bm25s.BM25(k1=self.k1, b=self.b)
            index.index(self.tokenize(texts), show_progress=False)
            queries = self.tokenize([question.text for question in history.questions])
            found, _ = index.retrieve(queries, k=min(DEPTH, len(texts)), show_progress=False)
            stored = palace.for_tenant(history.name).list(limit=len(texts))
            by_id = {drawer.message_id: drawer for drawer in stored}
            drawers = [by_id[message.id] for message in history.messages]
            for question, positions in zip(history.questions, found, strict=True):
                answers.append((question, [drawers[position] for position in positions]))
        return answers


SIDES = [(), (1,), (2,), (1, 1), (2, 1), (2, 2), (3, 2), (1, 1, 1), (2, 2, 1), (3, 2, 1), (2, 2, 1, 1), (3, 3, 1, 1)]
RIVAL_CHOICES = {
    "stopwords": ["en", "en_plus"],
    "name_neighbours": [True, False],
    "centre": [1, 2, 3, 4, 6],
    "before": SIDES,
    "after": SIDES,
    "speaker": [1, 2, 4, 8],
    "date": [1, 2, 4, 8],
    "k1": [0.9, 1.2, 1.5, 2.5, 4.0],
    "b": [0.0, 0.3, 0.5, 0.75, 0.9],
}


def tune_rival(palace: Palace, histories: list[History]) -> None:
    """Choose one setting at a time by turn recall@10, until none gains, from a flat window and from a fading one."""

    @cache
    def recall(rival: WindowedBM25) -> float:
        return turn_recall(rival.ask(palace, histories), 10)

    rows = []
    for centre, side in ((1, (1,)), (4, (2, 1))):
        best = WindowedBM25(
            centre, side, side, speaker=centre, date=1, name_neighbours=True, stopwords="en", k1=1.5, b=0.75
        )
        rows.append(["Start", best, recall(best)])
        previous = None
        while best != previous:
            previous = best
            for setting, values in RIVAL_CHOICES.items():
                best = max([best, *(replace(best, **{setting: value}) for value in values)], key=recall)
        rows.append(["End", best, recall(best)])
    print_table([f"{recall.cache_info().currsize} tried", "Settings", "turn R@10"], rows)


def store(palace: Palace, history: History) -> None:
    history.store_in(palace)
    notes = (
        Note(f"{turn.speaker}: {turn.content}", id=turn.id, metadata={"message_id": turn.id, "conversation": session})
        for session, turns in history.sessions.items()
        for turn in turns
    )
    palace.add_many(notes, collection=FLAT)


def ask(palace: Palace, histories: list[History], search: Search) -> list[Answered]:
    questions = [(palace.for_tenant(history.name), question) for history in histories for question in history.questions]
    return [(question, search(tenant, question)) for tenant, question in tqdm(questions, leave=False, unit="question")]


def figures(answers: list[Answered]) -> list[float]:
    return [turn_recall(answers, 5), turn_recall(answers, 10), session_recall(answers, 5)]


def report_rankings(palace: Palace, reported: list[History], others: list[History]) -> None:
    """Category 5, the adversarial questions, is commonly left out, so every figure is also given without it."""
    rankings = {
        "Vectors, lone turns": partial(ask, search=searching_flat("vectors")),
        "BM25, lone turns": partial(ask, search=searching_flat("terms")),
        "BM25, windows with dates": WindowedBM25().ask,
        "GraphPalace without vectors": partial(ask, search=searching("terms")),
        "GraphPalace": partial(ask, search=searching()),
    }
    answers = {name: answer(palace, reported) for name, answer in rankings.items()}
    print_rankings("Ranking", answers)
    if others:
        everything = {name: answers[name] + answer(palace, others) for name, answer in rankings.items()}
        print_rankings("All conversations", everything)
    rows = []
    for category in sorted({question.category for question, _ in answers["GraphPalace"]}):
        ours, theirs = (
            [answer for answer in answers[name] if answer[0].category == category]
            for name in ("GraphPalace", "BM25, windows with dates")
        )
        rows.append([category, len(ours), *figures(ours), turn_recall(theirs, 10)])
    print_table(["Category", "Questions", *METRICS, "BM25, windows: turn R@10"], rows)


def print_rankings(title: str, answers: dict[str, list[Answered]]) -> None:
    rows = [
        [name, *figures(some), *figures([answer for answer in some if answer[0].category != "5"])]
        for name, some in answers.items()
    ]
    print_table([title, *METRICS, *(f"1–4: {metric}" for metric in METRICS)], rows)


def report_stores(palace: Palace, histories: list[History], embedder: str | None) -> None:
    """The palace is migrated, so that nothing is embedded twice and both stores hold the same vectors."""
    answers = {"DuckDB": ask(palace, histories, searching())}
    with PostgresServer() as server:
        palace.archive.migrate(server.url)
        for name, storage in (("cached", {}), ("searched in the database", {"cache_megabytes": 0})):
            with Palace(server.url, embedder=embedder, config={"storage": storage}, clock=lambda: CLOCK.now) as moved:
                answers[f"PostgreSQL, {name}"] = ask(moved, histories, searching())
    rows = [[name, len(some), *figures(some), same_hits(some, answers["DuckDB"])] for name, some in answers.items()]
    print_table(["Store", "Questions", "turn R@5", "turn R@10", "session R@5", "DuckDB's first ten hits, %"], rows)


def same_hits(answers: list[Answered], expected: list[Answered]) -> float:
    """The share of the expected first ten hits that are among the first ten here too."""
    return turn_recall(
        (
            (replace(question, turns=frozenset(drawer.message_id for drawer in wanted[:10])), found)
            for (question, found), (_, wanted) in zip(answers, expected, strict=True)
        ),
        10,
    )


def report_signals(palace: Palace, histories: list[History]) -> None:
    """This reaches past the public API to set each weight to 0 in turn, and refits nothing."""
    whole = figures(ask(palace, histories, searching()))
    rows = []
    for signal in [signal for signal in ranking.WEIGHTS if signal != "trail"]:
        with patch.dict(ranking.WEIGHTS, {signal: 0}):
            without = figures(ask(palace, histories, searching()))
        rows.append([f"`{signal}`", *(f"{full - less:+.1f}" for full, less in zip(whole, without, strict=True))])
    print_table(["What it adds", "turn R@5", "turn R@10", "session R@5"], rows)


def report_feedback(palace: Palace, histories: list[History]) -> None:
    """Half of the answerable questions mark the evidence among their ten hits as useful. The other half are new."""
    taught, new = [], []
    for history in histories:
        questions = [question for question in history.questions if question.category != "5"]
        random.Random(0).shuffle(questions)
        taught.append(replace(history, questions=questions[::2]))
        new.append(replace(history, questions=questions[1::2]))
    rows = []
    for name, wrong in (("No feedback", None), ("Feedback on useful hits", 0.0), ("A fifth of it wrong", 0.2)):
        if wrong is not None:
            for history in taught:
                teach(palace, history, wrong)
        rows.append([name, *(turn_recall(ask(palace, half, searching()), 5) for half in (taught, new))])
        for history in histories:
            palace.for_tenant(history.name).trails.decay(1000)
    print_table(["Turn R@5", "The same questions", "New questions"], rows)


def teach(palace: Palace, history: History, wrong: float) -> None:
    chance = random.Random(0)
    for question, drawers in ask(palace, [history], searching()):
        right = [drawer.id for drawer in drawers[:10] if drawer.message_id in question.turns]
        others = [drawer.id for drawer in drawers[:10] if drawer.id not in right]
        useful = [chance.choice(others) if others and chance.random() < wrong else id for id in right]
        palace.for_tenant(history.name).feedback(question.text, useful=useful)


def report_holding_back(palace: Palace, histories: list[History]) -> None:
    """A session asks at the present time, so the palace's clock is set to the question's."""

    def recall(tenant: Palace, question: Question) -> list[Drawer]:
        CLOCK.now = question.now
        return [hit.drawer for hit in Session(tenant, strict=True).recall(question.text)]

    def search(tenant: Palace, question: Question) -> list[Drawer]:
        return [hit.drawer for hit in tenant.search(question.text, now=question.now)]

    foreign = ask(palace, list(with_foreign_questions(histories)), recall)
    held_back = 100 * sum(not drawers for _, drawers in foreign) / len(foreign)
    searched, recalled = (turn_recall(ask(palace, histories, way), 10) for way in (search, recall))
    header = ["Foreign questions", "Inject nothing, %", "Turn R@10 of search", "of recall", "Cost"]
    print_table(header, [[len(foreign), held_back, searched, recalled, searched - recalled]])


def with_foreign_questions(histories: list[History]) -> Iterator[History]:
    """Each conversation with the next one's questions, asked about its own speakers."""
    for history, other in zip(histories, histories[1:] + histories[:1], strict=True):
        names = dict(zip(speakers(other), speakers(history), strict=False))
        pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b")
        texts = [pattern.sub(lambda name, names=names: names[name[0]], question.text) for question in other.questions]
        yield replace(
            history,
            questions=[
                replace(q, text=text, now=history.questions[0].now)
                for q, text in zip(other.questions, texts, strict=True)
            ],
        )


def speakers(history: History) -> list[str]:
    return list(dict.fromkeys(message.speaker for message in history.messages if message.speaker))


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--tuning", is_flag=True, help="Use only the first half of the conversations, the half to tune on.")
@click.option("--only", multiple=True, type=click.Choice(["rankings", "signals", "feedback", "holding-back", "rival"]))
@click.option("--palace", "location", default=":memory:", help="Keep the embedded chats here, to run again quickly.")
@click.option("--embedder")
@click.option("--postgres", is_flag=True, help="Only compare DuckDB with a private PostgreSQL, which must be on PATH.")
def main(file: Path, tuning: bool, only: tuple[str, ...], location: str, embedder: str | None, postgres: bool) -> None:
    if postgres and only:
        raise click.UsageError("--postgres is a report of its own. Leave out --only.")
    if "rival" in only and not tuning:
        raise click.UsageError("--only rival chooses the rival's settings, so it needs --tuning.")
    histories = list(locomo(file))
    first, last = histories[: len(histories) // 2], histories[len(histories) // 2 :]
    reported, others = (first, []) if tuning else (last, first)
    reports = {
        "rankings": lambda: report_rankings(palace, reported, others),
        "signals": lambda: report_signals(palace, reported),
        "feedback": lambda: report_feedback(palace, reported),
        "holding-back": lambda: report_holding_back(palace, reported),
    }
    with Palace(location, embedder=embedder, clock=lambda: CLOCK.now) as palace:
        if postgres:
            for history in tqdm(reported, unit="conversation"):
                history.store_in(palace.for_tenant(history.name))
            report_stores(palace, reported, embedder)
            return
        for history in tqdm(reported + others, unit="conversation"):
            store(palace.for_tenant(history.name), history)
        for name in only or reports:
            if name == "rival":
                tune_rival(palace, reported)
            else:
                reports[name]()


if __name__ == "__main__":
    main()
