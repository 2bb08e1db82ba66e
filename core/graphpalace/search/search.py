"""Answer one search: bring the scope up to date, embed the query, rank, and make hits."""

import logging
from typing import Literal

from graphpalace.checks import decode
from graphpalace.engine import Engine
from graphpalace.errors import EmbedderError, EmbedderMismatchError
from graphpalace.model import Hit
from graphpalace.search import ranking
from graphpalace.search.query import Query, read, shortened
from graphpalace.search.scope import Scope
from graphpalace.selection import Selection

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
        generation, unfinished = scope.version.generation, scope.awaiting_vectors > 0
        query = Query(now, text) if mode == "vectors" else read(text, now, scope)
    engine.encoder.follow(generation)
    if mode != "terms":
        if unfinished:
            engine.backfill.resume((tenant, collection))
            engine.backfill.wait((tenant, collection))
        generation = _embed(engine, query, required=mode == "vectors")
    with engine.scopes.current(tenant, collection) as scope:
        if not scope.row_of:
            return []
        if scope.version.generation != generation:
            query.vector = None
        allowed, nearest = scope.allowed(selection), engine.scopes.vector_index(scope).nearest
        if mode == "vectors" and query.vector is not None:
            ranked = ranking.by_vector(scope, allowed, query.vector, nearest, k)
        else:
            ranked = ranking.rank(scope, allowed, query, nearest, {}, k)
        return [_hit(scope, found) for found in ranked]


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
