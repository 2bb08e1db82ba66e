"""Recall metrics, and the tables that the benchmarks print."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from benchmarks.datasets import Question
from graphpalace import Drawer

Answered = tuple[Question, Sequence[Drawer]]


def turn_recall(answers: Iterable[Answered], k: int) -> float:
    """The mean share of a question's evidence turns among its first k hits, in percent."""
    return 100 * fmean(_share(question.turns, [d.message_id for d in drawers[:k]]) for question, drawers in answers)


def session_shares(answers: Iterable[Answered], k: int) -> list[float]:
    """For each question, the share of its gold sessions among the first k. Sessions rank by their first hit."""
    return [
        _share(question.sessions, list(dict.fromkeys(drawer.conversation for drawer in drawers))[:k])
        for question, drawers in answers
    ]


def session_recall(answers: Iterable[Answered], k: int) -> float:
    return 100 * fmean(session_shares(answers, k))


def _share(gold: frozenset[str], found: Iterable[str | None]) -> float:
    return len(gold.intersection(found)) / len(gold)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print("| " + " | ".join(f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in row) + " |")
