"""`palace.embeddings`: the palace's embedder and vectors, for frameworks that deal in vectors themselves."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from graphpalace import checks
from graphpalace.embedding.embedder import model_for
from graphpalace.embedding.encoder import Vectors, probe, same_vectors
from graphpalace.engine import Engine
from graphpalace.errors import InputError
from graphpalace.filters import Where
from graphpalace.index.postgres import Outline
from graphpalace.model import MEMORIES, Hit
from graphpalace.ranking import remote_candidates as excerpt
from graphpalace.ranking.query import shortened
from graphpalace.search.search import search_by_vector, wait_for_vectors
from graphpalace.selection import select
from graphpalace.text import passages


class Embeddings:
    """Every vector here has unit length. A long text's is the mean of its passages'."""

    def __init__(self, engine: Engine, tenant: str) -> None:
        self._engine, self._tenant = engine, tenant

    @property
    def name(self) -> str:
        return self._engine.encoder.name

    def documents(self, texts: Iterable[str]) -> Vectors:
        """A row for each text. The latest are remembered, so that adding those texts next does not embed them again."""
        contents = [checks.text(text, "The text", blank_ok=True) for text in checks.many(texts, "The texts")]
        pieces = [[checks.decode(content[start:end]) for start, end in passages.split(content)] for content in contents]
        embedder = self._engine.encoder.load()
        if not pieces:
            return np.empty((0, embedder.width), np.float32)
        vectors = embedder.documents([piece for some in pieces for piece in some], remember=True)
        return _unit(np.add.reduceat(vectors, np.cumsum([0, *map(len, pieces[:-1])])))

    def query(self, text: str) -> Vectors:
        checks.text(text, "The query", blank_ok=True)
        return self._engine.encoder.load().query(shortened(text))

    def matches(self, embedder: object) -> bool:
        """Whether another embedder gives the same vectors as the palace's, under whatever name."""
        self._engine.encoder.load()
        return same_vectors(self._engine.encoder.identity, probe(model_for(embedder, self._engine.config.embedding)))

    def of(self, ids: Iterable[str], *, collection: str | None = None) -> dict[str, Vectors]:
        """The vector of each of these drawers that has one."""
        collection = checks.optional_name(collection, "collection") or MEMORIES
        wait_for_vectors(self._engine, self._tenant, collection)
        ids = checks.many(ids, "ids")
        with self._engine.scopes.cached(self._tenant, collection) as cached:
            scope = excerpt.with_ids(cached, ids) if isinstance(cached, Outline) else cached
            rows = {id: scope.row_of.get(id) for id in ids}
            return {
                id: _unit(scope.vectors.take(scope.passages_of(np.array([row]))).sum(axis=0))
                for id, row in rows.items()
                if row is not None and scope.vectors is not None and scope.embedded.values[row]
            }

    def nearest(
        self, vector: ArrayLike, k: int = 10, *, where: Where | None = None, collection: str | None = None
    ) -> list[Hit]:
        """The drawers nearest to a vector from the palace's own embedder. Each hit's `score` is its cosine."""
        width = self._engine.encoder.load().width
        try:
            query = np.asarray(vector, np.float32)
        except (TypeError, ValueError):
            query = np.empty(0, np.float32)
        if query.shape != (width,) or not np.isfinite(query).all():
            raise InputError(f"The vector must be {width} finite numbers. Make it with the embedder {self.name}.")
        return search_by_vector(
            self._engine,
            self._tenant,
            checks.optional_name(collection, "collection") or MEMORIES,
            _unit(query),
            select(self._engine.now(), where=where),
            checks.whole_number(k, "k", least=1),
        )


def _unit(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-20))
    return unit
