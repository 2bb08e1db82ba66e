"""What a large palace costs a new process, and the first calls after a write. Times are CPU time."""

import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import click

from benchmarks import corpus, hook, scale
from benchmarks.scoring import print_table
from graphpalace import Message, Palace

QUERY = "What did I say about the trip with my sister?"
RUNS = 5


class Opening(NamedTuple):
    seconds: float
    search_seconds: float
    megabytes: float


def spent(action: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    action(*arguments)
    return time.process_time() - start


def in_a_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def open_and_search(path: Path, static: str | None) -> Opening:
    """Loading the libraries and the model is left out, since it would flatter the ratios."""
    model = corpus.Bare(static) if static else "minilm"
    with Palace(":memory:", embedder=model) as palace:
        palace.search(palace.add(QUERY).content)
    start = time.process_time()
    with Palace(path, embedder=model) as palace:
        palace.embeddings.query("The embedder is checked on first use.")
        searching = spent(palace.search, QUERY)
        return Opening(time.process_time() - start, searching, scale.peak_megabytes())


def openings(palaces: list[tuple[Path, str | None]]) -> dict[str, list[str]]:
    firsts = [in_a_new_process(open_and_search, *palace) for palace in palaces]
    turns = [[in_a_new_process(open_and_search, *palace) for palace in palaces] for _ in range(RUNS)]
    later = [Opening(*map(median, zip(*runs, strict=True))) for runs in zip(*turns, strict=True)]
    saved = [sum(file.stat().st_size for file in Path(f"{path}.aux").rglob("*.index")) for path, _ in palaces]
    return {
        "Open and search once, s": [f"{run.seconds:.3f} ({run.seconds / later[0].seconds:.1f} ×)" for run in later],
        "… the search alone, s": [
            f"{run.search_seconds:.3f} ({run.search_seconds / later[0].search_seconds:.1f} ×)" for run in later
        ],
        "… peak memory, MB": [f"{run.megabytes:.0f}" for run in later],
        "The first time, which builds and saves the index, s": [f"{run.seconds:.2f}" for run in firsts],
        "… and its peak memory, MB": [f"{run.megabytes:.0f}" for run in firsts],
        "The saved index, MB": [str(size // 10**6) for size in saved],
    }


def after_a_write(path: Path, said: list[Message]) -> dict[str, str]:
    with Palace(path) as palace:
        ends = [palace.list(limit=1, order=order)[0].id for order in ("oldest", "newest")]
        palace.wake_up()
        first = spent(palace.navigate, *ends)
        waking, navigating = [], []
        for message in said:
            palace.add_messages([message], conversation="new", wing=hook.PROJECTS[0])
            palace.reembed(), palace.profile.list()  # or their background work would be counted
            waking.append(spent(palace.wake_up))
            navigating.append(spent(palace.navigate, *ends))
        return {
            "`wake_up` after one write, ms": f"{1000 * median(waking):.0f}",
            "`wake_up` again, ms": f"{1000 * median(spent(palace.wake_up) for _ in said):.0f}",
            "The first `navigate`, s": f"{first:.1f}",
            "`navigate` after one write, s": f"{median(navigating):.2f}",
        }


@click.command(help=__doc__)
@click.argument("longmemeval_file", type=corpus.file_argument)
@click.option("--drawers", multiple=True, default=[10_000, 100_000], help="Sizes of chat palaces. Repeat it for each.")
@click.option("--static", help="A static embedder, which adds a palace of many notes.")
@click.option("--notes", default=1_000_000, help="The size of that palace.")
@click.option("--keep", type=click.Path(path_type=Path), help="A folder that keeps the filled palaces for later runs.")
def main(longmemeval_file: Path, drawers: tuple[int, ...], static: str | None, notes: int, keep: Path | None) -> None:
    source = corpus.chats(longmemeval_file)
    said = [message for chat in source[-50:] for message in chat if message.role == "user"][:RUNS]
    with tempfile.TemporaryDirectory() as scratch:
        (copies := Path(scratch) / "copies").mkdir()
        folder, kept = keep or Path(scratch), list[tuple[Path, str | None]]()
        for size in drawers:
            hook.fill(path := folder / f"hook-{size}.duckdb", corpus.in_conversations(source[:-50]), size)
            kept.append((path, None))
        if static:
            kept.append((scale.fill(folder, source, notes, corpus.Bare(static), notes=True), static))
        palaces = [(Path(shutil.copy(path, copies)), embedder) for path, embedder in kept]
        rows = openings(palaces)
        columns = [in_a_new_process(after_a_write, path, said) for path, _ in palaces[: len(drawers)]]
    rows |= {label: [*(column[label] for column in columns), *[""] * bool(static)] for label in columns[0]}
    headings = [*(f"{size:,} messages" for size in drawers), *[f"{notes:,} notes"] * bool(static)]
    print_table(["", *headings], [[label, *cells] for label, cells in rows.items()])


if __name__ == "__main__":
    main()
