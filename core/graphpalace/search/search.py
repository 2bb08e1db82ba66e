"""Answer one search: bring the index up to date, embed the query, rank, and make hits."""

import logging
from collections.abc import Sequence
from datetime import tzinfo
from typing import Literal

from graphpalace.arrays import Floats
from graphpalace.checks import decode
from graphpalace.engine import Engine
from graphpalace.errors import EmbedderError, EmbedderMismatchError
from graphpalace.index.interface import Index
from graphpalace.index.table import DrawerTable
from graphpalace.model import Hit
from graphpalace.ranking import ranking
from graphpalace.ranking.changes import Ranked
from graphpalace.ranking.feedback import trails_for
from graphpalace.selection import Selection
from graphpalace.telemetry import count_failure
from graphpalace.text.query import Query, read, shortened

logger = logging.getLogger(__name__)

Mode = Literal["hybrid", "terms", "vectors"]
MODES = ("hybrid", "terms", "vectors")


def search(
    engine: Engine,
    tenant: str,
    collection: str,
    text: str,
    selection: Selection,
    k: int,
    now: int,
    mode: Mode,
    zone: tzinfo,
) -> list[Hit]:
    return search_each(engine, tenant, collection, text, [(selection, k)], now, mode, zone)[0]


def search_each(
    engine: Engine,
    tenant: str,
    collection: str,
    text: str,
    selections: Sequence[tuple[Selection, int]],
    now: int,
    mode: Mode,
    zone: tzinfo,
) -> list[list[Hit]]:
    """The best hits of each selection, so many of each. The query is embedded once."""
    text = shortened(text)
    with engine.indexes.get(tenant, collection) as index:
        if index.summary.empty:
            return [[] for _ in selections]
        for selection, _ in selections:
            index.follow_redirects(selection)  # from here on, the index keeps its redirects in step with its drawers
        query = Query(now, text) if mode == "vectors" else read(text, now, index.summary.speakers, zone)
    generation = 0
    if mode != "terms":
        _wait_for_vectors(engine, index)
        generation = _embed(engine, query, required=mode == "vectors")
    with engine.indexes.get(tenant, collection) as index:
        if index.version.generation != generation:
            query.vector = None
        return [_ranked(engine, index, query, index.follow_redirects(each), k, mode) for each, k in selections]


def _ranked(engine: Engine, index: Index, query: Query, selection: Selection, k: int, mode: Mode) -> list[Hit]:
    if mode == "vectors" and query.vector is not None:
        return _by_vector(index, query.vector, selection, k)
    candidates = index.candidates(query, selection, k)
    if candidates.table.empty:
        return []
    trails = trails_for(index, candidates, query, selection.clock, engine.cycle)
    return [_hit(candidates.table, index.collection, found) for found in ranking.rank(candidates, query, trails, k)]


def search_by_vector(
    engine: Engine, tenant: str, collection: str, vector: Floats, selection: Selection, k: int
) -> list[Hit]:
    generation = engine.encoder.load().generation
    wait_for_vectors(engine, tenant, collection)
    with engine.indexes.get(tenant, collection) as index:
        if index.version.generation != generation:
            raise EmbedderMismatchError("The palace's embedder has just changed. Embed the query again.")
        return _by_vector(index, vector, selection, k)


def _by_vector(index: Index, vector: Floats, selection: Selection, k: int) -> list[Hit]:
    table, passages = index.nearest(vector, selection, k)
    return [_hit(table, index.collection, found) for found in ranking.by_vector(table, passages, vector, k)]


def wait_for_vectors(engine: Engine, tenant: str, collection: str) -> None:
    with engine.indexes.get(tenant, collection) as index:
        pass
    _wait_for_vectors(engine, index)


def _wait_for_vectors(engine: Engine, index: Index) -> None:
    """Give the backfill a moment with what has no vectors yet. It needs the index, so the caller must not hold it."""
    engine.encoder.follow(index.version.generation)
    if index.summary.awaits_vectors or index.feedback.stale:
        engine.backfill.resume((index.tenant, index.collection))
        engine.backfill.wait((index.tenant, index.collection))


def _embed(engine: Engine, query: Query, *, required: bool) -> int:
    """Give the query its vector if the embedder can, and return the embedder's generation."""
    try:
        if engine.backfill.busy and not engine.encoder.loaded and not required:
            raise EmbedderError("The embedder is still loading.")
        embedder, query.vector = engine.encoder.query(query.topic, patient=required)
        query.baseline_cosine = embedder.baseline_cosine
    except EmbedderError as error:
        if required or isinstance(error, EmbedderMismatchError):
            raise
        count_failure("Embedding the question", error)
        logger.warning("Searching by words only. %s", error)
        return 0
    return embedder.generation


def _hit(table: DrawerTable, collection: str, ranked: Ranked) -> Hit:
    record = table.records[ranked.row]
    start, end = table.spans.values[ranked.passage].tolist()
    return Hit(
        drawer=record.drawer(collection),
        score=ranked.score,
        similarity=ranked.similarity,
        excerpt=decode(record.content[start:end]),
        why=ranked.why,
    )
