"""Speed at 10,000 drawers, beside Chroma, MemPalace and embedding alone. It needs the peers installed."""

import subprocess
import sys
import tempfile
import uuid
from importlib.metadata import version
from pathlib import Path
from statistics import fmean, median
from typing import Any

import chromadb
import click
from tqdm import tqdm

from benchmarks import corpus, mempalace_peer
from benchmarks.scoring import print_table
from graphpalace import Message, Palace

Chunk = dict[str, list[Message]]


class Chroma:
    def __init__(self, folder: Path) -> None:
        client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
        self._collection = client.create_collection("texts", embedding_function=None, metadata={"hnsw:space": "cosine"})

    def add(self, texts: list[str], vectors: Any) -> None:
        self._collection.add(ids=[uuid.uuid4().hex for _ in texts], documents=texts, embeddings=vectors)

    def search(self, vectors: Any) -> object:
        return self._collection.query(query_embeddings=vectors, n_results=10)


def load(folder: Path, embedder: str, chunks: list[Chunk]) -> tuple[dict[str, float], Palace, Chroma, list[Any]]:
    """Drawers a second for each way to load, and what was loaded. A search after each chunk makes us index it."""
    bare, chroma = corpus.Bare(embedder), Chroma(folder / "chroma")
    notes, chats = (Palace(folder / name, embedder=embedder) for name in ("notes", "chats"))
    bare.embed(["warm up"]), notes.reembed(), chats.reembed()
    vectors: list[Any] = []
    rivals = {
        "alone": lambda chunk: vectors.extend(bare.embed(corpus.texts_of(chunk))),
        "notes": lambda chunk: (notes.add_many(corpus.texts_of(chunk)), notes.search("index it")),
        "chats": lambda chunk: (corpus.store(chats, chunk), chats.search("index it")),
    }
    spent = dict.fromkeys([*rivals, "chroma"], 0.0)
    for chunk in tqdm(chunks, desc=f"Loading with {embedder.split(':')[0]}"):
        for name, (milliseconds,) in corpus.race(rivals, [chunk]).items():
            spent[name] += milliseconds / 1000
        texts = corpus.texts_of(chunk)
        spent["chroma"] += corpus.seconds(chroma.add, texts, vectors[-len(texts) :])
    spent["notes"] += corpus.seconds(notes.close)
    return {name: len(vectors) / total for name, total in spent.items()}, chats, chroma, vectors


def command(name: str, *arguments: object, **options: Any) -> None:
    subprocess.run(
        [Path(sys.executable).with_name(name), *map(str, arguments)], check=True, capture_output=True, **options
    )


@click.command(help=__doc__)
@click.argument("locomo_file", type=corpus.file_argument)
@click.argument("longmemeval_file", type=corpus.file_argument)
@click.option("--static", default="model2vec", help="The model2vec embedder.")
@click.option("--drawers", default=10_000)
@click.option("--writes", default=4096)
def main(locomo_file: Path, longmemeval_file: Path, static: str, drawers: int, writes: int) -> None:
    stream = corpus.in_conversations(corpus.chats(longmemeval_file))
    chunks = [corpus.take(stream, 1000) for _ in range(drawers // 1000)]
    texts = [text for chunk in chunks for text in corpus.texts_of(chunk)]
    new = [(name, message) for name, chat in corpus.take(stream, writes).items() for message in chat]
    queries, bare = corpus.queries(locomo_file, longmemeval_file, 500), corpus.Bare()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        fast, unused, *_ = load(folder / "static", static, chunks)
        unused.close()
        rates, palace, chroma, vectors = load(folder, "minilm", chunks)
        rivals = {
            "ours": palace.search,
            "chroma": lambda q: chroma.search(bare.embed([q])),
            "alone": lambda q: bare.embed([q]),
        }
        search = corpus.race(rivals, tqdm(queries, desc="Searching"))
        palace.close()

        home = folder / "home"
        samples = queries[:50], [message.content for _, message in new[:192]]
        theirs = mempalace_peer.run_in(home, mempalace_peer.speeds, texts, vectors, *samples)
        rivals = {
            "ours": lambda query: command("graphpalace", "--palace", folder / "chats", "search", query),
            "theirs": lambda query: command("mempalace", "search", query, env=mempalace_peer.environment(home)),
        }
        shell = {name: median(spent) / 1000 for name, spent in corpus.race(rivals, queries[:9]).items()}

        with Palace(folder / "chats") as palace, Palace(folder / "notes") as notes:
            rivals = {
                "note": lambda item: notes.add(item[1].content),
                "message": lambda item: palace.add_messages([item[1]], conversation=item[0]),
                "chroma": lambda item: chroma.add([item[1].content], bare.embed([item[1].content])),
                "alone": lambda item: bare.embed([item[1].content]),
            }
            write = corpus.race(rivals, tqdm(new, desc="Writing"))
            # We index a write at the next search, and Chroma as it writes, so the two together are the fairer test.
            palace.search("catch up")
            turns = {
                "ours": lambda turn: (rivals["message"](turn[0]), palace.search(turn[1])),
                "chroma": lambda turn: (rivals["chroma"](turn[0]), chroma.search(bare.embed([turn[1]]))),
                "alone": lambda turn: (rivals["alone"](turn[0]), bare.embed([turn[1]])),
            }
            more = [(name, message) for name, chat in corpus.take(stream, len(queries)).items() for message in chat]
            both = corpus.race(turns, zip(more, queries, strict=True))

    def latency(label: str, times: dict[str, list[float]], ours: str, mempalace: object) -> list[object]:
        own, peer, alone = (median(times[name]) for name in (ours, "chroma", "alone"))
        return [label, f"{own:.2f}", mempalace, f"{peer:.2f}", f"{alone:.2f}", f"{own / peer:.2f} × Chroma's time"]

    def rate(label: str, all_rates: dict[str, float], ours: str, mempalace: object, against: str) -> list[object]:
        own, peer, alone = (f"{all_rates[name]:,.0f}" for name in (ours, "chroma", "alone"))
        ratio = f"{all_rates[ours] / all_rates[against]:.2f} × {'Chroma' if against == 'chroma' else 'embedding alone'}"
        return [label, own, mempalace, f"{peer}, vectors given", alone, ratio]

    print(f"Texts average {fmean(map(len, texts)):.0f} characters.")
    peers = [f"MemPalace {version('mempalace')}", f"Chroma {version('chromadb')}, our embedder"]
    print_table(
        [f"At {drawers:,} drawers", "GraphPalace", *peers, "Embedding alone", "Ratio"],
        [
            latency("Search, median ms", search, "ours", theirs["search"]),
            latency("One durable `add`, median ms", write, "note", theirs["write"]),
            latency("One durable message, median ms", write, "message", theirs["write"]),
            latency("A message and then a search, median ms", both, "ours", ""),
            rate("Bulk load by `add_many`, a second", rates, "notes", theirs["bulk"], "alone"),
            rate("… by `add_messages`, a chat at a time", rates, "chats", "", "alone"),
            rate("… by `add_many` with model2vec", fast, "notes", "", "chroma"),
            [
                "Search from the command line, s",
                *(f"{s:.2f}" for s in shell.values()),
                "",
                "",
                f"{shell['theirs'] / shell['ours']:.1f} × as fast",
            ],
        ],
    )


if __name__ == "__main__":
    main()
