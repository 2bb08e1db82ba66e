"""Embed the queries that lessons keep, after a change of embedder."""

from typing import TYPE_CHECKING

from graphpalace.checks import decode
from graphpalace.embedding.encoder import Verified
from graphpalace.search.query import read
from graphpalace.store.trails import TrailTables

if TYPE_CHECKING:
    from graphpalace.engine import Engine


def reembed_lessons(engine: "Engine", tenant: str, collection: str, embedder: Verified) -> None:
    with engine.store.read(tenant) as reader:
        queries = TrailTables(reader).stale_queries(collection, embedder.generation)
    if not queries:
        return
    with engine.scopes.cached(tenant, collection) as scope:
        topics = {digest: read(decode(query), engine.now(), scope).topic for digest, query in queries.items()}
    vectors = {digest: embedder.query(topic).astype("<f2").tobytes() for digest, topic in topics.items()}
    with engine.write(tenant) as writer:
        tables = TrailTables(writer)
        lessons = [
            lesson._replace(vector=vectors[lesson.query_hash], generation=embedder.generation)
            for lesson in tables.lessons(collection, after=0)
            if lesson.query_hash in vectors and lesson.generation < embedder.generation
        ]
        tables.put_lessons(collection, lessons)
