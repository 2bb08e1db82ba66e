"""A search in PostgreSQL of a tenant that is too large to cache, at two sizes, and its agreement with an exact one."""

import math
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import fmean, median, quantiles
from unittest.mock import patch

import click
import psycopg
from tqdm import tqdm

from benchmarks import corpus
from benchmarks.scoring import print_table
from graphpalace import Palace
from graphpalace.index import postgres
from graphpalace.model import MEMORIES
from tests.fixtures.postgres_server import PostgresServer

K = 10


def fill(path: Path, longmemeval_file: Path, embedder: str, size: int) -> None:
    with Palace(path, embedder=embedder) as palace:
        if palace.count() < size:
            chats = corpus.take(corpus.in_conversations(corpus.chats(longmemeval_file)), size)
            for conversation, messages in tqdm(chats.items(), desc=path.name):
                palace.add_messages(messages, conversation=conversation, room="talk", transcript=True)
        palace.reembed()


def build(palace: Palace) -> None:
    """A search would start this in the background."""
    with palace._engine.indexes.get(palace.tenant, MEMORIES) as index:
        pass
    index.complete()


def agreement(palace: Palace, queries: list[str], **options: str) -> float:
    """The percentage of an exact search's hits that are found. A hit with the same score counts as the same."""
    shares = []
    for query in tqdm(queries, desc="exact"):
        found = palace.search(query, K, **options)
        with patch.object(postgres, "_MOST_SCANNED", math.inf):
            exact = palace.search(query, K, **options)
        ids, scores = {hit.drawer.id for hit in found}, {hit.score for hit in found}
        shares += [hit.drawer.id in ids or hit.score in scores for hit in exact]
    return 100 * fmean(shares)


@click.command(help=__doc__)
@click.argument("locomo_file", type=corpus.file_argument)
@click.argument("longmemeval_file", type=corpus.file_argument)
@click.option("--drawers", "sizes", nargs=2, default=(20_000, 200_000))
@click.option("--embedder", default="minilm")
@click.option("--queries", "count", default=200, help="Each is asked once. The first third are also asked exactly.")
@click.option("--keep", type=click.Path(path_type=Path), help="A folder that keeps the filled palaces for later runs.")
@click.option("--url", help="A database that keeps them, with their indexes. Without it, a server is started.")
def main(
    locomo_file: Path,
    longmemeval_file: Path,
    sizes: tuple[int, int],
    embedder: str,
    count: int,
    keep: Path | None,
    url: str | None,
) -> None:
    queries, palaces = corpus.queries(locomo_file, longmemeval_file, count), {}
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        url = url or stack.enter_context(PostgresServer(shared_buffers="2GB", max_wal_size="4GB")).url
        admin = stack.enter_context(psycopg.connect(url, autocommit=True))
        for size in sizes:
            location = f"{url}?schema=large_{size}"
            if admin.execute("SELECT to_regnamespace(%s)", [f"large_{size}"]).fetchall() == [(None,)]:
                fill(path := (keep or Path(scratch)) / f"large-{size}.duckdb", longmemeval_file, embedder, size)
                with Palace(path, embedder=None) as source:
                    source.archive.migrate(location)
                admin.execute("VACUUM ANALYZE")
            palace = Palace(location, embedder=embedder, config={"storage": {"cache_megabytes": 0}})
            palaces[f"{size:,} drawers"] = stack.enter_context(palace)
            build(palace)
            palace.search("warm up")
        times = corpus.race({name: partial(each.search, k=K) for name, each in palaces.items()}, tqdm(queries))
        rows = []
        for label, figure in (
            ("median", median),
            ("mean", fmean),
            ("90th percentile", lambda x: quantiles(x, n=10)[-1]),
        ):
            small, large = map(figure, times.values())
            rows.append([f"A search, {label}, ms", f"{small:.0f}", f"{large:.0f}", f"{large / small:.2f} ×"])
        shares = [f"{agreement(palace, queries[: count // 3]):.1f}" for palace in palaces.values()]
    print_table(["", *palaces, "Ratio"], [*rows, [f"Of an exact search's first {K} hits, % found", *shares, ""]])


if __name__ == "__main__":
    main()
