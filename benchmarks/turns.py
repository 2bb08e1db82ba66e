"""What a turn and a search cost at 10,000 drawers, beside Chroma, and in a long thread. It needs Chroma installed."""

import random
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import Any

import click
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from benchmarks import corpus, hook
from benchmarks.datasets import longmemeval
from benchmarks.scoring import print_table
from benchmarks.speed import Chroma
from graphpalace import Message, Palace
from graphpalace_plugins.cli.scripted_langchain import ScriptedChatModel
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.langchain import PalaceMiddleware

DRAWERS, TURNS_IN_A_CHAT = 10_000, 8
Turn = tuple[str, str]


def settle(palace: Palace) -> None:
    """Wait for the background work, as the time that a person takes to reply does."""
    palace.search("settle")
    palace.profile.list()


def race(palace: Palace, rivals: dict[str, Callable[[Any], object]], inputs: Iterable[Any]) -> dict[str, float]:
    """Median milliseconds, and under "NAME cpu" the mean processor time, with the background work that follows."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    cpu, chance = dict.fromkeys(rivals, 0.0), random.Random(0)
    for item in inputs:
        for name in chance.sample(list(rivals), len(rivals)):
            start = time.process_time()
            times[name].append(1000 * corpus.seconds(rivals[name], item))
            settle(palace)
            cpu[name] += 1000 * (time.process_time() - start)
    return {name: median(its) for name, its in times.items()} | {f"{n} cpu": cpu[n] / len(times[n]) for n in rivals}


def thread(palace: Palace, history: list[Turn], *, memory: bool = True) -> Callable[[Turn], None]:
    """A LangChain agent whose thread has that history."""
    model, config = ScriptedChatModel(), {"configurable": {"thread_id": f"thread-{len(history)}"}}
    agent = create_agent(model, middleware=[PalaceMiddleware(palace)] if memory else [], checkpointer=InMemorySaver())

    def take(turn: Turn) -> None:
        model.replies[:], model.prompts[:] = [turn[1]], []
        agent.invoke({"messages": [("user", turn[0])]}, config)

    for turn in history:
        take(turn)
    return take


def chat(palace: Palace) -> Callable[[Turn], None]:
    history: list[tuple[str, str]] = []
    sessions = [Session(palace)]

    def take(turn: Turn) -> None:
        if len(history) == 2 * TURNS_IN_A_CHAT:
            history[:], sessions[:] = [], [Session(palace)]
        sessions[0].prepare([*history, ("user", turn[0])])
        sessions[0].record(*turn)
        history.extend(zip(("user", "assistant"), turn, strict=True))

    return take


def real_turns(longmemeval_file: Path, known: set[str]) -> list[Turn]:
    """Whole questions and replies, of chats that the palace lacks."""
    chats = (messages for history in longmemeval(longmemeval_file) for messages in history.sessions.values())
    unseen = (messages for messages in chats if not any(message.content in known for message in messages))
    pairs = (pair for messages in unseen for pair in pairwise(messages))
    return list({one.content: other.content for one, other in pairs if one.role == "user" != other.role}.items())


@click.command(help=__doc__)
@click.argument("locomo_file", type=corpus.file_argument)
@click.argument("longmemeval_file", type=corpus.file_argument)
@click.option("--keep", type=click.Path(path_type=Path), help="A folder that keeps the filled palace for later runs.")
@click.option("--only", type=click.Choice(["search", "turn", "thread"]), multiple=True)
def main(locomo_file: Path, longmemeval_file: Path, keep: Path | None, only: tuple[str, ...]) -> None:
    source, bare, rows = corpus.chats(longmemeval_file), corpus.Bare(), []
    with tempfile.TemporaryDirectory() as scratch:
        hook.fill(kept := (keep or Path(scratch)) / f"hook-{DRAWERS}.duckdb", corpus.in_conversations(source), DRAWERS)
        palace, chroma = Palace(shutil.copy(kept, Path(scratch) / "copy.duckdb")), Chroma(Path(scratch) / "chroma")
        drawers = palace.list(order="stored")
        for start in range(0, len(drawers), 1000):
            some = drawers[start : start + 1000]
            vectors = palace.embeddings.of([drawer.id for drawer in some])
            chroma.add([drawer.content for drawer in some], [vectors[drawer.id] for drawer in some])
        turns = iter(real_turns(longmemeval_file, {drawer.content for drawer in drawers}))
        queries = corpus.queries(locomo_file, longmemeval_file, 500)

        def query(text: str) -> None:
            chroma.search(bare.embed([text]))

        def add(text: str) -> None:
            chroma.add([text], bare.embed([text]))

        def compare(label: str, ours: float, theirs: float) -> None:
            rows.append([label, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f} ×"])

        settle(palace)
        if not only or "search" in only:
            times = corpus.race({"ours": palace.search, "chroma": query}, queries)
            compare("A search, and Chroma's", *map(median, times.values()))

            def write_and_search(item: tuple[tuple[str, Message], str]) -> None:
                palace.add_messages([item[0][1]], conversation=item[0][0])
                palace.search(item[1])

            rivals = {"ours": write_and_search, "chroma": lambda item: (add(item[0][1].content), query(item[1]))}
            new = islice(corpus.in_conversations(source), DRAWERS, None)
            compare("A write and then a search", *map(median, corpus.race(rivals, zip(new, queries)).values()))  # noqa: B905
        if not only or "turn" in only:
            rivals = {"ours": chat(palace), "chroma": lambda turn: (query(turn[0]), add(turn[0]), add(turn[1]))}
            spent = race(palace, rivals, islice(turns, 120))
            compare("A turn's recall and capture, and Chroma's query and two adds", spent["ours"], spent["chroma"])
            compare("… mean processor time, with the background work", spent["ours cpu"], spent["chroma cpu"])
        if not only or "thread" in only:
            long, short = list(islice(turns, 500)), list(islice(turns, 50))
            rivals = {"long": thread(palace, long), "short": thread(palace, short)}
            rivals |= {
                "bare long": thread(palace, long, memory=False),
                "bare short": thread(palace, short, memory=False),
            }
            spent = race(palace, rivals, islice(turns, 20))
            compare("A LangChain turn in a thread of 1,000 messages, and of 100", spent["long"], spent["short"])
            compare("… with no memory", spent["bare long"], spent["bare short"])
        palace.close()
    print_table(["Median ms", "Measured", "Against", "Ratio"], rows)


if __name__ == "__main__":
    main()
