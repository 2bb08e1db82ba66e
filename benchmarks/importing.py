"""How long importing a history takes until its words find it, against waiting for its embedding."""

import json
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import click

from benchmarks.datasets import longmemeval
from benchmarks.scoring import print_table
from graphpalace import Palace
from graphpalace_plugins.importers import import_path


def write_history(source: Path, histories: int, target: Path) -> tuple[int, int, str]:
    """Returns how many messages and bytes of text it has, and a question about it."""
    chosen = list(islice(longmemeval(source), histories))
    lines = [
        {"conversation": f"{history.name}/{chat}", "role": one.role, "content": one.content, "at": str(one.at)}
        for history in chosen
        for chat, messages in history.sessions.items()
        for one in messages
    ]
    target.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return len(lines), sum(len(line["content"].encode()) for line in lines), chosen[0].questions[0].text


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, processor = time.monotonic(), time.process_time()
    work()
    return time.monotonic() - wall, time.process_time() - processor


@click.command(help=__doc__)
@click.argument("longmemeval_file", type=click.Path(exists=True, path_type=Path))
@click.option("--histories", default=1, show_default=True, help="Each has about 500 messages.")
def main(longmemeval_file: Path, histories: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        chats = Path(folder, "chats.jsonl")
        messages, size, question = write_history(longmemeval_file, histories, chats)
        with Palace(Path(folder, "quick.duckdb")) as palace, palace.embeddings.paused():

            def store_and_search() -> None:
                import_path(palace, chats, wait=False)
                assert palace.search(question, mode="terms")

            quick, rest = timed(store_and_search), timed(palace.embeddings.finish)
            assert palace.status().awaiting_vectors == 0
        with Palace(Path(folder, "waiting.duckdb")) as palace:
            waiting = timed(lambda: import_path(palace, chats))
    click.echo(f"{messages:,} messages, with {size / 1e6:.1f} MB of text")
    rows = {
        "Waiting for the embedding": waiting,
        "Not waiting, and a search by words": quick,
        "Embedding afterwards": rest,
    }
    print_table(
        ["Import", "Seconds", "Of waiting, %", "CPU seconds", "Of waiting, %"],
        [[name, wall, 100 * wall / waiting[0], cpu, 100 * cpu / waiting[1]] for name, (wall, cpu) in rows.items()],
    )


if __name__ == "__main__":
    main()
