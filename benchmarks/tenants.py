"""Many tenants and several worker processes on PostgreSQL, beside LangGraph's PostgresStore.

It needs langgraph-checkpoint-postgres, and PostgreSQL's programs on PATH. It starts a server of its own.
"""

import random
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from importlib.metadata import version
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from uuid import uuid4

import click
import numpy as np
import orjson
import psycopg
from tqdm import tqdm

from benchmarks import corpus
from benchmarks.scale import Remembering, peak_megabytes
from benchmarks.scoring import print_table
from graphpalace import Note, Palace
from tests.fixtures.postgres_server import PostgresServer

K = 10
EMBEDDER = "minilm"
WRITE_SHARE = 0.1
ROUNDS = 3
SPAWN = get_context("spawn")


class Ours:
    def __init__(self, url: str, model: corpus.Bare, **storage: int) -> None:
        self._palace = Palace(url, embedder=model, config={"storage": storage})
        self.close = self._palace.close

    def write(self, tenant: str, texts: Mapping[str, str]) -> None:
        self._palace.for_tenant(tenant).add_many(Note(text, id=id) for id, text in texts.items())

    def search(self, tenant: str, query: str) -> list[str]:
        return [hit.drawer.id for hit in self._palace.for_tenant(tenant).search(query, K)]

    def cache(self, tenant: str) -> None:
        """This loads the tenant whole, vectors too, without the time that embedding a query takes."""
        self._palace.for_tenant(tenant).search("anything", mode="terms")


class Theirs:
    def __init__(self, url: str, model: corpus.Bare, *, kind: str, loading: bool = False) -> None:
        from langgraph.store.postgres import PostgresStore  # not at the top, where it would count in our memory

        def embed(texts: Sequence[str]) -> list[Any]:
            vectors = np.asarray(model.embed(texts)).tolist()
            # An embedder gives lists, but psycopg would spend over a minute on those of the initial load.
            return [orjson.dumps(vector).decode() for vector in vectors] if loading else vectors

        index = {
            "embed": embed,
            "dims": len(model.embed(["warm up"])[0]),
            "fields": ["text"],
            "ann_index_config": {"kind": kind},
        }
        stack = ExitStack()
        opened = PostgresStore.from_conn_string(url, index=index, pool_config={"min_size": 1, "max_size": 8})
        self.store, self.close = stack.enter_context(opened), stack.close

    def write(self, tenant: str, texts: Mapping[str, str]) -> None:
        from langgraph.store.base import PutOp

        self.store.batch([PutOp(("memories", tenant), id, {"text": text}) for id, text in texts.items()])

    def search(self, tenant: str, query: str) -> list[str]:
        return [item.key for item in self.store.search(("memories", tenant), query=query, limit=K)]

    def cache(self, tenant: str) -> None:
        """It keeps nothing in the worker."""


Opener = Callable[[corpus.Bare], Ours | Theirs]
Texts = dict[str, dict[str, str]]


def fill(opener: Opener, texts: Texts, vectors: Path) -> None:
    with closing(opener(Remembering(EMBEDDER, vectors))) as store:
        for tenant, own in tqdm(texts.items(), desc=type(store).__name__):
            store.write(tenant, own)


def load(server: PostgresServer, texts: Texts, vectors: Path) -> dict[str, str]:
    """The URLs of four databases with the same texts. The HNSW index is built last, as pgvector advises."""
    urls = {name: f"{server.url.rpartition('/')[0]}/{name}" for name in ("palace", "small", "flat", "hnsw")}
    model = corpus.Bare(EMBEDDER)
    with psycopg.connect(server.url, autocommit=True) as admin, ProcessPoolExecutor(2, SPAWN) as loaders:
        admin.execute("CREATE DATABASE palace")
        admin.execute("CREATE DATABASE flat")
        with closing(Theirs(urls["flat"], model, kind="flat")) as theirs:
            theirs.store.setup()
        ours = loaders.submit(fill, partial(Ours, urls["palace"]), texts, vectors)
        loaders.submit(fill, partial(Theirs, urls["flat"], kind="flat", loading=True), texts, vectors).result()
        admin.execute("CREATE DATABASE hnsw TEMPLATE flat STRATEGY FILE_COPY")
        with closing(Theirs(urls["hnsw"], model, kind="hnsw")) as theirs:
            theirs.store.setup()
        ours.result()
        admin.execute("CREATE DATABASE small TEMPLATE palace STRATEGY FILE_COPY")
        for url in urls.values():
            with psycopg.connect(url, autocommit=True) as database:
                database.execute("VACUUM ANALYZE")
        admin.execute("CHECKPOINT")
    return urls


class Worker:
    """One process of an application. It serves a request at a time, and checks every search's hits."""

    current: "Worker"

    def __init__(self, opener: Opener) -> None:
        self._store, self._tally = opener(corpus.Bare(EMBEDDER)), Counter[str]()
        Worker.current = self

    def search(self, tenant: str, query: str) -> float:
        start = time.perf_counter()
        ids = self._store.search(tenant, query)
        spent = time.perf_counter() - start
        foreign = sum(not id.startswith(f"{tenant}/") for id in ids)
        self._tally.update(searches=1, short=len(set(ids)) < K, foreign=foreign)
        return 1000 * spent

    def write(self, tenant: str, text: str) -> float:
        return 1000 * corpus.seconds(self._store.write, tenant, {f"{tenant}/{uuid4()}": text})

    def cache(self, tenants: Sequence[str]) -> int:
        for tenant in tenants:
            self._store.cache(tenant)
        return peak_megabytes()

    def mix(self, seconds: float, tenants: list[str], queries: list[str], texts: list[str], seed: int) -> list[Any]:
        """Requests a second, and the time of each search."""
        chance, start, writes, searches = random.Random(seed), time.perf_counter(), 0, []
        while (spent := time.perf_counter() - start) < seconds:
            if chance.random() < WRITE_SHARE:
                self.write(chance.choice(tenants), chance.choice(texts))
                writes += 1
            else:
                searches.append(self.search(chance.choice(tenants), chance.choice(queries)))
        return [(writes + len(searches)) / spent, searches]

    def finish(self) -> tuple[int, Counter[str]]:
        self._store.close()
        return peak_megabytes(), self._tally


def in_worker(method: Callable[..., Any], *arguments: object) -> Any:
    return method(Worker.current, *arguments)


Teams = dict[str, list[ProcessPoolExecutor]]
Table = dict[str, dict[str, object]]


def together(team: list[ProcessPoolExecutor], method: Callable[..., Any], each: Iterable[Sequence[object]]) -> list:
    running = [worker.submit(in_worker, method, *arguments) for worker, arguments in zip(team, each, strict=True)]
    return [future.result() for future in running]


def spread(milliseconds: Sequence[float]) -> str:
    return "{:.1f} / {:.1f}".format(*np.percentile(milliseconds, [50, 95]))


def latencies(teams: Teams, method: Callable[..., float], tenants: list[str], inputs: list[str]) -> dict[str, object]:
    """One request at a time, timed in the worker. Rivals take turns in a random order."""
    times, chance = defaultdict(list), random.Random(0)
    for number, request in enumerate(zip(tqdm(tenants, desc=method.__name__), inputs, strict=False)):
        for name in chance.sample(list(teams), len(teams)):
            worker = teams[name][number % len(teams[name])]
            times[name].append(worker.submit(in_worker, method, *request).result())
    return {name: spread(spent) for name, spent in times.items()}


def fill_caches(teams: Teams, tenants: list[str]) -> dict[str, object]:
    """Have every worker search the tenants, and give the largest worker's peak memory."""
    return {
        name: max(together(team, Worker.cache, [[tenants]] * len(team)))
        for name, team in tqdm(teams.items(), desc="cache")
    }


def mixed(teams: Teams, seconds: float, tenants: list[str], queries: list[str], texts: list[str]) -> Table:
    """All of a rival's workers at once. In a round, each rival gets the same requests."""
    rates, searches = defaultdict(float), defaultdict(list)
    for turn in tqdm(range(ROUNDS), desc="mix"):
        for name in random.Random(turn).sample(list(teams), len(teams)):
            seeds = range(turn * len(teams[name]), (turn + 1) * len(teams[name]))
            loads = [(seconds / ROUNDS, tenants, queries, texts, seed) for seed in seeds]
            for rate, times in together(teams[name], Worker.mix, loads):
                rates[name] += rate / ROUNDS
                searches[name] += times
    return {
        "Mixed load, requests a second": {name: round(rate) for name, rate in rates.items()},
        "A search in the mixed load, ms": {name: spread(times) for name, times in searches.items()},
    }


def measure(teams: Teams, tenants: list[str], queries: list[str], texts: list[str], seconds: float) -> list[Table]:
    """Two tables. Each latency is timed once for each of the texts."""
    *shuffled, spare = random.Random(0).sample(tenants, len(tenants))
    sample, half = shuffled[: len(texts)], len(tenants) // 2
    for team in teams.values():
        for query in queries[-10:]:
            together(team, Worker.search, [(spare, query)] * len(team))
    memory = {"At the start": fill_caches(teams, [])}
    speed = {"A worker's first search of a tenant, ms": latencies(teams, Worker.search, sample, queries)}
    memory[f"After {half:,} tenants"] = fill_caches(teams, shuffled[:half])
    memory[f"After {len(tenants):,} tenants"] = fill_caches(teams, shuffled[half:])
    speed["A later search, ms"] = latencies(teams, Worker.search, sample, queries[len(sample) :])
    speed["One durable write, ms"] = latencies(teams, Worker.write, sample, texts)
    speed["The search after it, ms"] = latencies(teams, Worker.search, sample, queries[2 * len(sample) :])
    speed |= mixed(teams, seconds, tenants, queries, texts)
    for name, team in teams.items():
        peaks, tallies = zip(*together(team, Worker.finish, [()] * len(team)), strict=True)
        tally = sum(tallies, Counter())
        memory.setdefault("Each worker, at the end", {})[name] = ", ".join(map(str, peaks))
        speed.setdefault(f"Searches with under {K} hits", {})[name] = f"{tally['short']:,} of {tally['searches']:,}"
        speed.setdefault("Hits of another tenant", {})[name] = tally["foreign"]
        if tally["foreign"]:
            raise click.ClickException(f"{name} gave {tally['foreign']} hits of another tenant.")
    return [speed, memory]


@click.command(help=__doc__)
@click.argument("locomo_file", type=corpus.file_argument)
@click.argument("longmemeval_file", type=corpus.file_argument)
@click.option("--tenants", "count", default=1000, type=click.IntRange(min=2))
@click.option("--texts", "size", default=100, type=click.IntRange(min=K), help="For each tenant.")
@click.option("--workers", default=4, type=click.IntRange(min=1))
@click.option("--small-cache", default=32, type=click.IntRange(min=0), help="In megabytes.")
@click.option("--samples", default=200, type=click.IntRange(1, 500), help="Requests for each latency.")
@click.option("--seconds", default=6.0, type=click.FloatRange(min=1), help="Of mixed load, for each rival.")
@click.option("--vectors", type=click.Path(path_type=Path), help="An .npz file that keeps the loaded texts' vectors.")
def main(
    locomo_file: Path,
    longmemeval_file: Path,
    count: int,
    size: int,
    workers: int,
    small_cache: int,
    samples: int,
    seconds: float,
    vectors: Path | None,
) -> None:
    stream = (message.content for _, message in corpus.in_conversations(corpus.chats(longmemeval_file)))
    tenants = [f"user-{number}" for number in range(count)]
    texts = {tenant: {f"{tenant}/{n}": text for n, text in enumerate(islice(stream, size))} for tenant in tenants}
    queries = corpus.queries(locomo_file, longmemeval_file, 3 * samples + 10)
    with ExitStack() as stack:
        vectors = vectors or Path(stack.enter_context(tempfile.TemporaryDirectory()), "vectors.npz")
        remembering = Remembering(EMBEDDER, vectors)
        for own in tqdm(texts.values(), desc="embed"):
            remembering.embed(list(own.values()))
        remembering.save()
        # Every table fits in the server's buffers, and the HNSW index is built in memory.
        server = stack.enter_context(
            PostgresServer(shared_buffers="2GB", maintenance_work_mem="1GB", max_wal_size="4GB")
        )
        urls = load(server, texts, vectors)
        theirs = f"`PostgresStore` {version('langgraph-checkpoint-postgres')}"
        openers = {
            "GraphPalace": partial(Ours, urls["palace"]),
            f"… with a cache of {small_cache} MB": partial(Ours, urls["small"], cache_megabytes=small_cache),
            f"{theirs}, HNSW": partial(Theirs, urls["hnsw"], kind="hnsw"),
            "… with no vector index": partial(Theirs, urls["flat"], kind="flat"),
        }
        teams = {
            name: [stack.enter_context(ProcessPoolExecutor(1, SPAWN, Worker, (opener,))) for _ in range(workers)]
            for name, opener in openers.items()
        }
        tables = measure(teams, tenants, queries, list(islice(stream, samples)), seconds)
    titles = [f"{count:,} tenants, {workers} workers (median / 95th percentile)", "A worker's peak memory, MB"]
    for title, table in zip(titles, tables, strict=True):
        print_table([title, *teams], [[label, *(row[name] for name in teams)] for label, row in table.items()])


if __name__ == "__main__":
    main()
