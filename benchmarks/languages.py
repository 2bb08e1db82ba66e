"""Recall, the block and the profile in other languages, on model-written and model-labelled chats."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import click

from benchmarks.context import tokens
from benchmarks.scenarios import CASES
from benchmarks.scoring import print_table
from graphpalace import Message, Palace
from graphpalace_plugins.hooks import Session

NOW = datetime(2026, 9, 15, 12, tzinfo=UTC)


def measure(file: Path, embedder: str) -> dict[str, float]:
    data = json.loads(file.read_text("utf-8"))
    with Palace(
        ":memory:", embedder=embedder, config={"embedding": {"wait_seconds": 600}}, clock=lambda: NOW
    ) as palace:
        lasting = set()
        for number, chat in enumerate(data["chats"]):
            start, said = datetime.fromisoformat(chat["at"]), chat["messages"]
            messages = [Message(role, text, at=start + timedelta(minutes=n)) for n, (role, text, *_) in enumerate(said)]
            drawers = palace.add_messages(messages, conversation=f"chat {number}")
            lasting |= {drawer.id for drawer, message in zip(drawers, said, strict=True) if message[2:] == ["lasting"]}
        found = {entry.source for entry in palace.profile.list(all=True)}
        questions = [question["question"] for question in data["questions"]]

        def share(texts: list[str]) -> float:
            each = zip(data["questions"], texts, strict=True)
            return 100 * fmean(fmean(part in text for part in question["evidence"]) for question, text in each)

        def recall(mode: str) -> float:
            return share([" ".join(hit.drawer.content for hit in palace.search(q, 5, mode=mode)) for q in questions])

        with patch("graphpalace.text.stems.of_query", lambda _: set()):
            unstemmed = recall("terms")
        blocks = [Session(palace, timezone=data["timezone"], strict=True).context(q) for q in questions]
        return {
            "R@5 by words, no stems": unstemmed,
            "R@5 by words": recall("terms"),
            "R@5": recall("hybrid"),
            "Given, %": share(blocks),
            "Mean tokens": round(fmean(map(tokens, blocks))),
            "Profile: precision": 100 * len(found & lasting) / max(len(found), 1),
            "Profile: recall": 100 * len(found & lasting) / len(lasting),
        }


@click.command(help=__doc__)
@click.argument("embedders", nargs=-1, required=True)
def main(embedders: tuple[str, ...]) -> None:
    rows = []
    for file in sorted((CASES / "languages").glob("*.json")):
        for embedder in embedders:
            figures = measure(file, embedder)
            rows.append([file.stem.title(), embedder, *figures.values()])
    print_table(["Language", "Embedder", *figures], rows)


if __name__ == "__main__":
    main()
