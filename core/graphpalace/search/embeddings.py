"""`palace.embeddings`: the palace's embedder and vectors, for frameworks that deal in vectors themselves."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from graphpalace import checks
from graphpalace.arrays import unit
from graphpalace.embedding.embedder import model_for
from graphpalace.embedding.encoder import Vectors, probe, same_vectors
from graphpalace.engine import Namespace
from graphpalace.errors import InputError
from graphpalace.filters import Where
from graphpalace.index.vector_job import Pace
from graphpalace.model import MEMORIES, Hit
from graphpalace.search.search import search_by_vector, wait_for_vectors
from graphpalace.selection import select
from graphpalace.text import passages
from graphpalace.text.query import shortened


class Embeddings(Namespace):
    """Every vector here has unit length. A long text's is the mean of its passages'.

    A method that needs the embedder loads it, and raises `EmbedderError` if it is not at hand or fails.
    """

    @property
    def name(self) -> str:
        """The name of the palace's embedder. Reading it loads no model."""
        return self._engine.encoder.name

    @property
    def loaded(self) -> bool:
        """Whether this process has loaded the embedder, and found that it makes the palace's vectors."""
        return self._engine.encoder.loaded

    def documents(self, texts: Iterable[str]) -> Vectors:
        """Return a row for each text. The latest are remembered, so that adding them next embeds nothing again."""
        contents = [checks.text(text, "The text", blank_ok=True) for text in checks.many(texts, "The texts")]
        pieces = [[checks.decode(content[start:end]) for start, end in passages.split(content)] for content in contents]
        embedder = self._engine.encoder.load()
        if not pieces:
            return np.empty((0, embedder.width), np.float32)
        vectors = embedder.documents([piece or " " for some in pieces for piece in some], remember=True)
        return unit(np.add.reduceat(vectors, np.cumsum([0, *map(len, pieces[:-1])])))

    def query(self, text: str) -> Vectors:
        """Return the vector of a question, which some models embed differently from stored text."""
        checks.text(text, "The query", blank_ok=True)
        return self._engine.encoder.load().query(shortened(text))

    def matches(self, embedder: object) -> bool:
        """Return whether another embedder, given as to `Palace`, makes the same vectors as the palace's."""
        self._engine.encoder.load()
        return same_vectors(self._engine.encoder.identity, probe(model_for(embedder, self._engine.config.embedding)))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Put off this process's embedding and profiling in the background, for the tenant, until the block ends.

        Many writes with `wait=False` then have the processor to themselves. Meanwhile only their words find them.
        """
        with self._engine.profiling.paused(self._tenant), self._engine.backfill.paused(self._tenant):
            yield

    def finish(self, *, progress: Callable[[int, int], object] | None = None) -> int:
        """Embed the tenant's drawers that lack vectors, and return how many. It is safe to interrupt and call again.

        `progress` is called with the number done and the total.
        """
        progress = checks.optional_function(progress, "progress")
        with self._engine.backfill.paused(self._tenant):
            return self._engine.embed_waiting(self._tenant, progress, Pace.longest())

    def of(self, ids: Iterable[str], *, collection: str | None = None) -> dict[str, Vectors]:
        """Return the vector of each of these drawers that has one, by its id."""
        collection = checks.optional_name(collection, "collection") or MEMORIES
        wait_for_vectors(self._engine, self._tenant, collection)
        ids = checks.many(ids, "ids")
        with self._engine.indexes.get(self._tenant, collection) as index:
            table = index.table_with(ids)
            rows = {id: table.row_of.get(id) for id in ids}
            return {
                id: unit(table.vectors.take(table.passages_of(np.array([row]))).sum(axis=0))
                for id, row in rows.items()
                if row is not None and table.vectors is not None and table.embedded.values[row]
            }

    def nearest(
        self, vector: ArrayLike, k: int = 10, *, where: Where | None = None, collection: str | None = None
    ) -> list[Hit]:
        """Return the `k` drawers nearest to a vector from the palace's embedder. Each hit's `score` is its cosine.

        Raises `InputError` if the vector has another width, or is not finite.
        """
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
            unit(query),
            select(self._engine.now(), where=where),
            checks.whole_number(k, "k", least=1),
        )
