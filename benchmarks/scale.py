"""How search, writes, memory and recall hold up as one collection grows."""

import resource
import shutil
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import click
import numpy as np
from tqdm import tqdm

from benchmarks import corpus
from benchmarks.datasets import History, locomo
from benchmarks.locomo import ask
from benchmarks.scoring import print_table, turn_recall
from graphpalace import Message, Palace
from graphpalace.index import nearest
from graphpalace.ranking import ranking

SMALL = 10_000
WRITES = 4096


class Remembering(corpus.Bare):
    """Spares a second run the minutes that embedding the filler takes. Nothing that is timed uses the saved vectors."""

    def __init__(self, name: str, file: Path | None) -> None:
        super().__init__(name)
        self._file = file
        self._known: dict[str, Any] = {}
        if file and file.exists():
            with np.load(file) as saved:
                self._known = dict(zip(saved["texts"].tobytes().decode().split("\0"), saved["vectors"], strict=True))

    def embed(self, texts: Sequence[str]) -> Any:
        if self._file is None:
            return super().embed(texts)
        if new := [text for text in texts if text not in self._known]:
            self._known.update(zip(new, super().embed(new), strict=True))
        return [self._known[text] for text in texts]

    def save(self) -> None:
        if self._file:
            texts = np.frombuffer("\0".join(self._known).encode(), np.uint8)
            np.savez(self._file, texts=texts, vectors=np.array(list(self._known.values())))


def fill(folder: Path, source: list[list[Message]], drawers: int, embedder: object, notes: bool) -> Path:
    """The folder's palace of that size. One that is partly filled is topped up."""
    path = folder / f"{'notes' if notes else 'chats'}-{drawers}.duckdb"
    with Palace(path, embedder=embedder) as palace:
        held = palace.count()
        stream = islice(corpus.in_conversations(source), held, drawers)
        for _ in tqdm(range(held, drawers, 1000), unit="thousand"):
            chats = corpus.take(stream, 1000)
            palace.add_many(corpus.texts_of(chats)) if notes else corpus.store(palace, chats)
    return path


def wait_for_graph(palace: Palace) -> None:
    with palace._engine.indexes.load_all(palace.tenant, "default") as index:
        builder = index.vector_index.build()
    builder.join()


def measure(folder: Path, embedder: str, queries: list[str], writes: list[tuple[str, Message]]) -> list[list[object]]:
    """In a process of its own, so that its peak memory is the palace's."""
    small, large = (Palace(folder / name, embedder=corpus.Bare(embedder)) for name in ("small", "large"))
    rivals = {"small": small.search, "large": large.search}
    small.search("warm up")
    rows: list[list[object]] = [["The first search, with no saved index, s", corpus.seconds(large.search, "warm up")]]

    def compare(label: str) -> None:
        times = {name: median(spent) for name, spent in corpus.race(rivals, queries).items()}
        rows.append(
            [
                f"Search {label}, ms",
                f"{times['large']:.2f} ({times['large'] / times['small']:.2f} × {times['small']:.2f})",
            ]
        )

    with patch.object(nearest, "_has_hnswlib", lambda: False):
        compare("without hnswlib")
    compare("while the graph is built")
    rows.append(["Finishing the graph, s", corpus.seconds(wait_for_graph, large)])
    compare("with the graph")
    small.close()
    spent = [
        1000 * corpus.seconds(lambda c, m: large.add_messages([m], conversation=c), *write) for write in tqdm(writes)
    ]
    middle, slow = np.percentile(spent, [50, 95])
    rows.append(["One write: median, 95th percentile, ms", f"{middle:.1f}, {slow:.1f} ({slow / middle:.2f} ×)"])
    rows.append(["The search that indexes those writes, ms", 1000 * corpus.seconds(large.search, "after the writes")])
    large.close()
    return [*rows, ["Peak memory, MB", peak_megabytes()]]


def peak_megabytes() -> int:
    status = Path("/proc/self/status")  # on Linux, getrusage would count the parent's memory too
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 // 10**6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 10**6


def buried_recall(palace: Palace, histories: list[History]) -> list[list[object]]:
    for history in histories:
        history.store_in(palace)
    together = [History(palace.tenant, {}, [question for history in histories for question in history.questions][::3])]

    def recall() -> float:
        answers = ask(palace, together, lambda _, q: [hit.drawer for hit in palace.search(q.text, now=q.now)])
        return turn_recall(answers, 10)

    wait_for_graph(palace)
    rows: list[list[object]] = [
        [f"Turn R@10 of {len(together[0].questions)} buried questions, with the graph", recall()]
    ]
    with patch.object(nearest, "_has_hnswlib", lambda: False):
        rows.append(["… without hnswlib", recall()])
    with patch.object(nearest, "LARGEST_EXACT_SEARCH", 10**9), patch.object(ranking, "CANDIDATES", 10**9):
        return [*rows, ["… scoring every drawer", recall()]]


@click.command(help=__doc__)
@click.argument("locomo_file", type=corpus.file_argument)
@click.argument("longmemeval_file", type=corpus.file_argument)
@click.option("--drawers", default=100_000)
@click.option("--embedder", default="minilm")
@click.option("--vectors", type=click.Path(path_type=Path), help="An .npz file that keeps the filler's vectors.")
@click.option("--keep", type=click.Path(path_type=Path), help="A folder that keeps the filled palaces for later runs.")
@click.option("--notes", is_flag=True, help="Load the texts as notes, which is quicker than a chat at a time.")
@click.option("--recall/--no-recall", default=True, help="Bury LoCoMo's last five conversations and ask about them.")
def main(
    locomo_file: Path,
    longmemeval_file: Path,
    drawers: int,
    embedder: str,
    vectors: Path | None,
    keep: Path | None,
    notes: bool,
    recall: bool,
) -> None:
    source = corpus.chats(longmemeval_file)
    remembering = Remembering(embedder, vectors)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(fill(keep or folder, source, SMALL, remembering, notes), folder / "small")
        start = time.perf_counter()
        large = fill(keep or folder, source, drawers, remembering, notes)
        loading = time.perf_counter() - start
        shutil.copy(large, folder / "large")
        remembering.save()
        rows: list[list[object]] = (
            [] if vectors or keep else [["Embedding and storing, drawers a second", round(drawers / loading)]]
        )
        rows.append(["File, MB", (folder / "large").stat().st_size // 10**6])
        stream = islice(corpus.in_conversations(source), drawers, None)
        writes = [(name, message) for name, chat in corpus.take(stream, WRITES).items() for message in chat]
        queries = corpus.queries(locomo_file, longmemeval_file, 300)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            rows += fresh.submit(measure, folder, embedder, queries, writes).result()
        if recall:
            with Palace(folder / "large", embedder=remembering) as palace:
                rows += buried_recall(palace, list(locomo(locomo_file))[5:])
    print_table([f"At {drawers:,} drawers (searches beside {SMALL:,})", embedder], rows)


if __name__ == "__main__":
    main()
