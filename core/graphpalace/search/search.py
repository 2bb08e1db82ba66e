"""Answer one search: bring the scope up to date, embed the query, rank, and make hits."""

import logging
from typing import Literal

from graphpalace.checks import decode
from graphpalace.embedding.encoder import Vectors
from graphpalace.engine import Engine
from graphpalace.errors import EmbedderError, EmbedderMismatchError
from graphpalace.model import Hit
from graphpalace.search.ranking import Query, Ranked, rank
from graphpalace.search.scope import Scope
from graphpalace.selection import Selection

logger = logging.getLogger(__name__)

Mode = Literal["hybrid", "terms", "vectors"]
MODES = ("hybrid", "terms", "vectors")

_LONGEST_QUERY = 2000


def search(
    engine: Engine, tenant: str, collection: str, text: str, selection: Selection, k: int, now: int, mode: Mode
) -> list[Hit]:
    if len(text) > _LONGEST_QUERY:  # what a long message asks is at its start or its end
        text = f"{text[: _LONGEST_QUERY // 2]} {text[-_LONGEST_QUERY // 2 :]}"
    with engine.scopes.current(tenant, collection) as scope:
        if not scope.row_of:
            return []
        generation, unfinished = scope.version.generation, scope.awaiting_vectors > 0
    engine.encoder.follow(generation)
    vector = None
    if mode != "terms":
        if unfinished:
            engine.backfill.resume((tenant, collection))
            engine.backfill.wait((tenant, collection))
        vector = _query_vector(engine, text, required=mode == "vectors")
    with engine.scopes.current(tenant, collection) as scope:
        if scope.version.generation != generation:
            vector = None
        query = Query(text if mode != "vectors" else "", vector, now)
        return [_hit(scope, collection, ranked) for ranked in rank(scope, scope.allowed(selection), query, k)]


def _query_vector(engine: Engine, text: str, *, required: bool) -> Vectors | None:
    try:
        if engine.backfill.busy and not engine.encoder.loaded and not required:
            raise EmbedderError("The embedder is still loading.")
        return engine.encoder.verified().query(text)
    except EmbedderError as error:
        if required or isinstance(error, EmbedderMismatchError):
            raise
        logger.warning("Searching by words only. %s", error)
        return None


def _hit(scope: Scope, collection: str, ranked: Ranked) -> Hit:
    record = scope.records[ranked.row]
    start, end, _ = scope.passages.values[ranked.passage].tolist()
    return Hit(
        drawer=record.drawer(collection),
        score=ranked.score,
        similarity=ranked.similarity,
        excerpt=decode(record.content[start:end]),
        why=ranked.why,
    )
