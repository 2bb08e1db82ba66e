"""Answer a `VectorStoreQuery` from one collection, in each of its modes."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

import numpy as np
from llama_index.core.indices.query.embedding_utils import get_top_k_mmr_embeddings
from llama_index.core.vector_stores.types import VectorStoreQuery, VectorStoreQueryMode

from graphpalace import Drawer, Hit, InputError, Palace
from graphpalace_plugins.hooks.adapting import whole_number
from graphpalace_plugins.llamaindex.filters import all_of, as_where
from graphpalace_plugins.llamaindex.nodes import DOCUMENT_ID, NODE_ID, OWN_KEY

Scored = list[tuple[Drawer, float]]

_BY_WORDS = (VectorStoreQueryMode.TEXT_SEARCH, VectorStoreQueryMode.SPARSE)
_MODES = (VectorStoreQueryMode.DEFAULT, VectorStoreQueryMode.HYBRID, *_BY_WORDS, VectorStoreQueryMode.MMR)
_LEAST_CANDIDATES = 20
_CANDIDATES_PER_NODE = 4


class Search:
    """One query. It goes by the query's text, or by its vector if it has no text."""

    def __init__(self, palace: Palace, collection: str, query: VectorStoreQuery) -> None:
        if query.mode not in _MODES:
            modes = ", ".join(mode.value for mode in _MODES)
            raise InputError(f"The query mode {query.mode!r} is not supported. Use one of {modes}.")
        for name in ("alpha", "mmr_threshold"):
            value = getattr(query, name)
            if value is not None and not (isinstance(value, int | float) and 0 <= value <= 1):
                raise InputError(f"{name} must be a number from 0 to 1, not {value!r}.")
        whole_number(query.similarity_top_k, "similarity_top_k", 1)
        if query.query_str is None and query.query_embedding is None:
            raise InputError("The query has no text and no vector. Give it a query_str, or the store an embed_model.")
        self._palace, self._collection, self._query = palace, collection, query
        self._text = (query.query_str or "").strip()
        self._where = all_of(as_where(query.filters), {DOCUMENT_ID: {"$in": query.doc_ids}} if query.doc_ids else {})
        self._ids = set(query.node_ids or ())  # an index sends an empty list to mean every node
        self._extra = 0  # how many more hits to fetch, since some will be dropped by id
        if self._ids:
            self._narrow_to_ids()

    @property
    def by_vector(self) -> bool:
        return not self._text and self._query.query_embedding is not None

    def run(self) -> Scored:
        query, k = self._query, self._query.similarity_top_k
        if self.by_vector and query.mode in (*_BY_WORDS, VectorStoreQueryMode.HYBRID):
            raise InputError(f"The query mode {query.mode!r} needs words. Give the query a query_str.")
        if not (self._text or self.by_vector):
            return []
        if query.mode in _BY_WORDS:
            return _in_falling_order(self._by_text("terms", query.sparse_top_k or k))
        if query.mode == VectorStoreQueryMode.MMR:
            return self._by_mmr(k)
        if self.by_vector:
            return [(hit.drawer, hit.score) for hit in self._near(self._vector(), k)]
        k = query.hybrid_top_k or k
        return _in_falling_order(self._by_text("hybrid", k)) if query.alpha is None else self._blended(query.alpha, k)

    def _narrow_to_ids(self) -> None:
        """Filter by id. Drawers that others wrote have no id for `where=` to see, so those are fetched and sifted."""
        allowed: list[object] = [{NODE_ID: {"$in": list(self._ids)}}]
        named = self._palace.get_many(self._ids, collection=self._collection)
        if any(OWN_KEY not in drawer.metadata for drawer in named):
            allowed.append(foreign := {OWN_KEY: {"$exists": False}})
            self._extra = self._palace.count(where=foreign, collection=self._collection)
        self._where = all_of(self._where, {"$or": allowed})

    def _vector(self) -> list[float]:
        vector: list[float] = self._query.query_embedding or []
        return vector if self.by_vector else self._palace.embeddings.query(self._text).tolist()

    def _by_text(self, mode: Literal["hybrid", "terms", "vectors"], k: int) -> list[Hit]:
        hits = self._palace.search(
            self._text, k + self._extra, where=self._where, mode=mode, collection=self._collection
        )
        return self._named(hits)[:k]

    def _near(self, vector: Sequence[float], k: int) -> list[Hit]:
        hits = self._palace.embeddings.nearest(vector, k + self._extra, where=self._where, collection=self._collection)
        return self._named(hits)[:k]

    def _named(self, hits: list[Hit]) -> list[Hit]:
        return [hit for hit in hits if hit.drawer.id in self._ids] if self._ids else hits

    def _blended(self, alpha: float, k: int) -> Scored:
        """`alpha` parts of the cosine, and the rest from the words' score as a share of the best."""
        by_meaning = self._by_text("vectors", _depth(k)) if alpha > 0 else []
        by_words = self._by_text("terms", self._query.sparse_top_k or _depth(k)) if alpha < 1 else []
        scores: defaultdict[str, float] = defaultdict(float)
        for hit in by_meaning:
            scores[hit.drawer.id] += alpha * hit.score
        for hit in by_words:
            scores[hit.drawer.id] += (1 - alpha) * max(hit.score, 0) / max(by_words[0].score, 1e-9)
        drawers = {hit.drawer.id: hit.drawer for hit in (*by_meaning, *by_words)}
        return [(drawers[id], scores[id]) for id in sorted(scores, key=lambda id: -scores[id])[:k]]

    def _by_mmr(self, k: int) -> Scored:
        vector = self._vector()
        drawers = {hit.drawer.id: hit.drawer for hit in self._near(vector, _depth(k))}
        vectors = self._palace.embeddings.of(list(drawers), collection=self._collection)
        scores, ids = get_top_k_mmr_embeddings(
            vector,
            [each.tolist() for each in vectors.values()],
            similarity_fn=_cosine,
            similarity_top_k=k,
            embedding_ids=list(vectors),
            mmr_threshold=self._query.mmr_threshold,
        )
        return [(drawers[id], score) for id, score in zip(ids, scores, strict=True)]


def _cosine(one: list[float], other: list[float]) -> float:
    """LlamaIndex's own gives NaN for the zero vector of a blank text."""
    return float(np.dot(one, other) / max(float(np.linalg.norm(one) * np.linalg.norm(other)), 1e-20))


def _depth(k: int) -> int:
    return max(_LEAST_CANDIDATES, k * _CANDIDATES_PER_NODE)


def _in_falling_order(hits: list[Hit]) -> Scored:
    """LlamaIndex both sorts and cuts by one score, so each similarity is raised to the best that ranks below it."""
    raised = list(accumulate((hit.similarity for hit in reversed(hits)), max))
    return [(hit.drawer, score) for hit, score in zip(hits, reversed(raised), strict=True)]
