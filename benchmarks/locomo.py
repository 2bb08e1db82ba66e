"""Recall on a LoCoMo file: the ranking and its baselines, each signal's worth, feedback, and holding back."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import click
from tqdm import tqdm

from benchmarks.datasets import History, Question, locomo
from benchmarks.scoring import Answered, print_table, session_recall, turn_recall
from graphpalace import Drawer, Note, Palace
from graphpalace.ranking import ranking
from graphpalace_plugins.hooks import Session
from tests.fixtures.postgres_server import PostgresServer

# Enough hits to reach five sessions.
DEPTH = 40
FLAT = "flat"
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
    searches = {
        "Vectors only": searching_flat("vectors"),
        "BM25 only": searching_flat("terms"),
        "GraphPalace without vectors": searching("terms"),
        "GraphPalace": searching(),
    }
    rows = []
    for name, search in searches.items():
        answers = ask(palace, reported, search)
        rows.append([name, *figures(answers), *figures(answers + ask(palace, others, search))])
    metrics = ["turn R@5", "turn R@10", "session R@5"]
    print_table(["Ranking", *metrics, *(f"All: {metric}" for metric in metrics)], rows)
    by_category: dict[str, list[Answered]] = {}
    for answer in answers:
        by_category.setdefault(answer[0].category, []).append(answer)
    rows = [[category, len(some), *figures(some)] for category, some in sorted(by_category.items())]
    print_table(["Category", "Questions", *metrics], rows)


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
@click.option("--only", multiple=True, type=click.Choice(["rankings", "signals", "feedback", "holding-back"]))
@click.option("--palace", "location", default=":memory:", help="Keep the embedded chats here, to run again quickly.")
@click.option("--embedder")
@click.option("--postgres", is_flag=True, help="Only compare DuckDB with a private PostgreSQL, which must be on PATH.")
def main(file: Path, tuning: bool, only: tuple[str, ...], location: str, embedder: str | None, postgres: bool) -> None:
    if postgres and only:
        raise click.UsageError("--postgres is a report of its own. Leave out --only.")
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
            reports[name]()


if __name__ == "__main__":
    main()
