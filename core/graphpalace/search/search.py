"""Answer one search: bring the scope up to date, embed the query, rank, and make hits."""

import logging
from typing import Literal

from graphpalace.checks import decode
from graphpalace.engine import Engine
from graphpalace.errors import EmbedderError, EmbedderMismatchError
from graphpalace.model import Hit
from graphpalace.search import ranking
from graphpalace.search.arrays import Floats
from graphpalace.search.query import Query, read, shortened
from graphpalace.search.scope import Scope
from graphpalace.selection import Selection
from graphpalace.trails.relevance import trails_for

logger = logging.getLogger(__name__)

Mode = Literal["hybrid", "terms", "vectors"]
MODES = ("hybrid", "terms", "vectors")


def search(
    engine: Engine, tenant: str, collection: str, text: str, selection: Selection, k: int, now: int, mode: Mode
) -> list[Hit]:
    text = shortened(text)
    with engine.scopes.current(tenant, collection) as scope:
        if not scope.row_of:
            return []
        engine.scopes.followed(scope, selection)  # from here on, the scope keeps its redirects in step with its drawers
        query = Query(now, text) if mode == "vectors" else read(text, now, scope)
    generation = 0
    if mode != "terms":
        _wait_for_vectors(engine, scope)
        generation = _embed(engine, query, required=mode == "vectors")
    with engine.scopes.current(tenant, collection) as scope:
        if not scope.row_of:
            return []
        if scope.version.generation != generation:
            query.vector = None
        allowed = scope.allowed(engine.scopes.followed(scope, selection))
        nearest = engine.scopes.vector_index(scope).nearest
        if mode == "vectors" and query.vector is not None:
            ranked = ranking.by_vector(scope, allowed, query.vector, nearest, k)
        else:
            ranked = ranking.rank(
                scope, allowed, query, nearest, trails_for(scope, query, selection.clock, engine.cycle), k
            )
        return [_hit(scope, found) for found in ranked]


def search_by_vector(
    engine: Engine, tenant: str, collection: str, vector: Floats, selection: Selection, k: int
) -> list[Hit]:
    generation = engine.encoder.verified().generation
    wait_for_vectors(engine, tenant, collection)
    with engine.scopes.current(tenant, collection) as scope:
        if scope.version.generation != generation:
            raise EmbedderMismatchError("The palace's embedder has just changed. Embed the query again.")
        nearest = engine.scopes.vector_index(scope).nearest
        return [_hit(scope, found) for found in ranking.by_vector(scope, scope.allowed(selection), vector, nearest, k)]


def wait_for_vectors(engine: Engine, tenant: str, collection: str) -> None:
    with engine.scopes.current(tenant, collection) as scope:
        pass
    _wait_for_vectors(engine, scope)


def _wait_for_vectors(engine: Engine, scope: Scope) -> None:
    """Give the backfill a moment with what has no vectors yet. It needs the scope, so the caller must not hold it."""
    engine.encoder.follow(scope.version.generation)
    if scope.awaiting_vectors or scope.lessons.stale:
        engine.backfill.resume((scope.tenant, scope.collection))
        engine.backfill.wait((scope.tenant, scope.collection))


def _embed(engine: Engine, query: Query, *, required: bool) -> int:
    """Give the query its vector if the embedder can, and return the embedder's generation."""
    try:
        if engine.backfill.busy and not engine.encoder.loaded and not required:
            raise EmbedderError("The embedder is still loading.")
        embedder = engine.encoder.verified()
        query.vector, query.unrelated = embedder.query(query.topic), embedder.unrelated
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
