"""How fast each embedder loads short messages into a file and searches them, each time in a new process."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import click

from benchmarks import corpus
from benchmarks.scoring import print_table
from graphpalace import Message, Palace

LONGEST, BATCH = 120, 1000
WAYS = {
    "`add_many`": lambda palace, batch: palace.add_many([message.content for message in batch]),
    "`add_messages` to a named room": lambda palace, batch: palace.add_messages(batch, room="chats"),
    "… filed into rooms": lambda palace, batch: palace.add_messages(batch),
}


def measure(embedder: str, way: str, messages: list[Message], queries: list[str]) -> tuple[float, float]:
    """Messages a second, with their vectors and durable, and a search's median milliseconds."""
    with tempfile.TemporaryDirectory() as scratch, Palace(Path(scratch) / "palace", embedder=embedder) as palace:
        palace.add("This loads the model.")
        batches = [messages[start : start + BATCH] for start in range(0, len(messages), BATCH)]
        spent = sum(corpus.seconds(WAYS[way], palace, batch) for batch in batches)
        return len(messages) / spent, median(1000 * corpus.seconds(palace.search, query) for query in queries)


@click.command(help=__doc__)
@click.argument("locomo_file", type=corpus.file_argument)
@click.argument("longmemeval_file", type=corpus.file_argument)
@click.argument("embedders", nargs=-1, required=True)
@click.option("--messages", "count", default=10_000)
def main(locomo_file: Path, longmemeval_file: Path, embedders: tuple[str, ...], count: int) -> None:
    every = (message for chat in corpus.chats(longmemeval_file) for message in chat)
    messages = list(islice((message for message in every if len(message.content) <= LONGEST), count))
    queries, rows = corpus.queries(locomo_file, longmemeval_file, 200), []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for embedder in embedders:
            results = [pool.submit(measure, embedder, way, messages, queries).result() for way in WAYS]
            rows.append([embedder, *(round(rate) for rate, _ in results), results[0][1]])
    print_table(["Embedder", *(f"{way}, a second" for way in WAYS), "Search, ms"], rows)


if __name__ == "__main__":
    main()
