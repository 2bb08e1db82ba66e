"""The LangChain stores beside LangGraph's SqliteStore and langchain-chroma.

It needs those installed, and pysqlite3-binary, since many Pythons' own sqlite3 cannot load the vector extension.
"""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from statistics import fmean, median

import chromadb
import click
import pysqlite3
from langchain_chroma import Chroma
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore
from langgraph.store.base import BaseStore, PutOp
from langgraph.store.sqlite import SqliteStore
from tqdm import tqdm

from benchmarks import corpus
from benchmarks.datasets import History, locomo
from benchmarks.scoring import print_table
from graphpalace import Palace
from graphpalace_plugins.langchain import PalaceStore, PalaceVectorStore

K = 10
BATCH = 1000
QUERIES = WRITES = 300
NAMESPACE = ("memories", "user")


class BareEmbeddings(Embeddings):
    def __init__(self, name: str) -> None:
        self.name, self._bare = name, corpus.Bare(name)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self._bare.embed(texts).tolist()

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


class Items:
    """Texts by id in a LangGraph store."""

    def __init__(self, store: BaseStore) -> None:
        self._store = store

    def write(self, texts: Mapping[str, str]) -> None:
        self._store.batch([PutOp(NAMESPACE, id, {"text": text}) for id, text in texts.items()])

    def search(self, query: str) -> list[str]:
        return [item.key for item in self._store.search(NAMESPACE, query=query, limit=K)]


class Documents:
    """Texts by id in a LangChain vector store."""

    def __init__(self, store: VectorStore) -> None:
        self._store = store

    def write(self, texts: Mapping[str, str]) -> None:
        self._store.add_texts(list(texts.values()), ids=list(texts))

    def search(self, query: str) -> list[str]:
        return [document.id for document in self._store.similarity_search(query, K)]


Stores = dict[str, Items | Documents]
Figures = dict[str, float]


@contextmanager
def empty_stores(model: BareEmbeddings) -> Iterator[Stores]:
    """Each on its own files, with its model loaded. Each of ours comes just before its peer."""
    index = {"embed": model, "dims": len(model.embed_query("warm up")), "fields": ["text"]}
    with (
        tempfile.TemporaryDirectory() as folder,
        Palace(Path(folder, "items"), embedder=model.name) as items,
        Palace(Path(folder, "documents"), embedder=model.name) as documents,
        closing(pysqlite3.connect(Path(folder, "sqlite"), check_same_thread=False, isolation_level=None)) as connection,
    ):
        sqlite = SqliteStore(connection, index=index)
        items.reembed(), documents.reembed(), sqlite.setup()
        chroma = Chroma(
            embedding_function=model,
            client=chromadb.PersistentClient(Path(folder, "chroma"), chromadb.Settings(anonymized_telemetry=False)),
            collection_metadata={"hnsw:space": "cosine"},
        )
        yield {
            "`PalaceStore`": Items(PalaceStore(items, index={"fields": ["text"]})),
            f"`SqliteStore` {version('langgraph-checkpoint-sqlite')}": Items(sqlite),
            "`PalaceVectorStore`": Documents(PalaceVectorStore(documents)),
            f"langchain-chroma {version('langchain-chroma')}": Documents(chroma),
        }


def bulk_rates(stores: Stores, texts: list[tuple[str, str]]) -> Figures:
    """A search after each batch counts the indexing that a store puts off."""
    batches = [dict(texts[start : start + BATCH]) for start in range(0, len(texts), BATCH)]
    rivals = {name: lambda batch, s=store: (s.write(batch), s.search("index it")) for name, store in stores.items()}
    times = corpus.race(rivals, tqdm(batches, desc="Loading"))
    return {name: 1000 * len(texts) / sum(spent) for name, spent in times.items()}


def median_times(stores: Stores, method: str, inputs: list[object]) -> Figures:
    times = corpus.race({name: getattr(store, method) for name, store in stores.items()}, tqdm(inputs, desc=method))
    return {name: median(spent) for name, spent in times.items()}


def turn_recalls(model: BareEmbeddings, histories: list[History]) -> Figures:
    shares: dict[str, list[float]] = {}
    for history in tqdm(histories, desc="LoCoMo"):
        with empty_stores(model) as stores:
            for name, store in stores.items():
                store.write({turn.id: f"{turn.speaker}: {turn.content}" for turn in history.messages})
                shares.setdefault(name, []).extend(
                    len(question.turns.intersection(store.search(question.text))) / len(question.turns)
                    for question in history.questions
                )
    return {name: 100 * fmean(found) for name, found in shares.items()}


@click.command(help=__doc__)
@click.argument("locomo_file", type=corpus.file_argument)
@click.argument("longmemeval_file", type=corpus.file_argument)
@click.option("--items", default=10_000, type=click.IntRange(min=1))
@click.option("--embedder", default="minilm")
@click.option("--tuning", is_flag=True, help="Use the first half of the conversations, the half to tune on.")
def main(locomo_file: Path, longmemeval_file: Path, items: int, embedder: str, tuning: bool) -> None:
    model, histories = BareEmbeddings(embedder), list(locomo(locomo_file))
    stream = islice(corpus.in_conversations(corpus.chats(longmemeval_file)), items + WRITES)
    texts = [(str(number), message.content) for number, (_, message) in enumerate(stream)]
    with empty_stores(model) as stores:
        bulk = bulk_rates(stores, texts[:items])
        search = median_times(stores, "search", corpus.queries(locomo_file, longmemeval_file, QUERIES))
        write = median_times(stores, "write", [{id: text} for id, text in texts[items:]])
    half = len(histories) // 2
    recall = turn_recalls(model, histories[:half] if tuning else histories[half:])
    print_table(
        [f"At {items:,} items", "Search, median ms", "Bulk write, a second", "One write, median ms", f"Turn R@{K}"],
        [[name, f"{search[name]:.2f}", f"{bulk[name]:,.0f}", f"{write[name]:.2f}", recall[name]] for name in stores],
    )


if __name__ == "__main__":
    main()
