"""Answer one search: bring the scope up to date, embed the query, rank, and make hits."""

import logging
from functools import partial
from typing import Literal

from graphpalace.arrays import Floats
from graphpalace.checks import decode
from graphpalace.engine import Engine
from graphpalace.errors import EmbedderError, EmbedderMismatchError
from graphpalace.index.nearest import scanning
from graphpalace.index.postgres import Outline
from graphpalace.index.table import Scope
from graphpalace.model import Hit
from graphpalace.ranking import ranking
from graphpalace.ranking import remote_candidates as excerpt
from graphpalace.ranking.feedback import trails_for
from graphpalace.ranking.query import Query, read, shortened
from graphpalace.selection import Selection

logger = logging.getLogger(__name__)

Mode = Literal["hybrid", "terms", "vectors"]
MODES = ("hybrid", "terms", "vectors")


def search(
    engine: Engine, tenant: str, collection: str, text: str, selection: Selection, k: int, now: int, mode: Mode
) -> list[Hit]:
    text = shortened(text)
    with engine.scopes.cached(tenant, collection) as scope:
        if scope.empty:
            return []
        engine.scopes.followed(scope, selection)  # from here on, the scope keeps its redirects in step with its drawers
        query = Query(now, text) if mode == "vectors" else read(text, now, scope)
    generation = 0
    if mode != "terms":
        _wait_for_vectors(engine, scope)
        generation = _embed(engine, query, required=mode == "vectors")
    with engine.scopes.cached(tenant, collection) as scope:
        if scope.version.generation != generation:
            query.vector = None
        selection, vector = engine.scopes.followed(scope, selection), query.vector if mode == "vectors" else None
        if not isinstance(scope, Outline):
            nearest = engine.scopes.vector_index(scope).nearest
            if vector is not None:
                return _by_vector(scope, selection, vector, nearest, k)
            return _by_signals(engine, scope, selection, query, nearest, k)
    if vector is not None:
        return _by_vector_in_database(scope, selection, vector, k)
    part = excerpt.for_query(scope, selection, query, k)  # without the lock, so that a tenant's searches overlap
    with part.lock:
        return _by_signals(engine, part, selection, query, partial(scanning, part), k)


def _by_signals(
    engine: Engine, scope: Scope, selection: Selection, query: Query, nearest: ranking.Nearest, k: int
) -> list[Hit]:
    if scope.empty:
        return []
    trails = trails_for(scope, query, selection.clock, engine.cycle)
    return [_hit(scope, found) for found in ranking.rank(scope, scope.allowed(selection), query, nearest, trails, k)]


def _by_vector(scope: Scope, selection: Selection, vector: Floats, nearest: ranking.Nearest, k: int) -> list[Hit]:
    return [_hit(scope, found) for found in ranking.by_vector(scope, scope.allowed(selection), vector, nearest, k)]


def _by_vector_in_database(outline: Outline, selection: Selection, vector: Floats, k: int) -> list[Hit]:
    part = excerpt.near_vector(outline, selection, vector, k)
    return _by_vector(part, selection, vector, partial(scanning, part), k)


def search_by_vector(
    engine: Engine, tenant: str, collection: str, vector: Floats, selection: Selection, k: int
) -> list[Hit]:
    generation = engine.encoder.load().generation
    wait_for_vectors(engine, tenant, collection)
    with engine.scopes.cached(tenant, collection) as scope:
        if scope.version.generation != generation:
            raise EmbedderMismatchError("The palace's embedder has just changed. Embed the query again.")
        if not isinstance(scope, Outline):
            return _by_vector(scope, selection, vector, engine.scopes.vector_index(scope).nearest, k)
    return _by_vector_in_database(scope, selection, vector, k)


def wait_for_vectors(engine: Engine, tenant: str, collection: str) -> None:
    with engine.scopes.cached(tenant, collection) as scope:
        pass
    _wait_for_vectors(engine, scope)


def _wait_for_vectors(engine: Engine, scope: Scope) -> None:
    """Give the backfill a moment with what has no vectors yet. It needs the scope, so the caller must not hold it."""
    engine.encoder.follow(scope.version.generation)
    if scope.awaiting_vectors or scope.feedback.stale:
        engine.backfill.resume((scope.tenant, scope.collection))
        engine.backfill.wait((scope.tenant, scope.collection))


def _embed(engine: Engine, query: Query, *, required: bool) -> int:
    """Give the query its vector if the embedder can, and return the embedder's generation."""
    try:
        if engine.backfill.busy and not engine.encoder.loaded and not required:
            raise EmbedderError("The embedder is still loading.")
        embedder = engine.encoder.load()
        query.vector, query.baseline_cosine = embedder.query(query.topic), embedder.baseline_cosine
    except EmbedderError as error:
        if required or isinstance(error, EmbedderMismatchError):
            raise
        logger.warning("Searching by words only. %s", error)
        return 0
    return embedder.generation


def _hit(scope: Scope, ranked: ranking.Ranked) -> Hit:
    record = scope.records[ranked.row]
    start, end = scope.spans.values[ranked.passage].tolist()
    return Hit(
        drawer=record.drawer(scope.collection),
        score=ranked.score,
        similarity=ranked.similarity,
        excerpt=decode(record.content[start:end]),
        why=ranked.why,
    )
