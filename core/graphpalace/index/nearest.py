"""Find a scope's nearest vectors: exactly in a small scope, and through a graph or sketches in a large one."""

import logging
import threading
import weakref
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from graphpalace.arrays import Floats, Mask, Rows, best_of_distinct, distinct
from graphpalace.errors import PalaceError
from graphpalace.index.binary_codes import BinaryCodes
from graphpalace.index.hnsw import Hnsw
from graphpalace.index.table import Scope
from graphpalace.store.store import Store

logger = logging.getLogger(__name__)

LARGEST_EXACT_SEARCH = 4096
_SMALLEST_GRAPH = 32_768
_LONGEST_TAIL = 1024
_RESCORED_FROM_GRAPH = 5
_FEWEST_WANTED = 30
_ROWS_PER_STEP = 128
_PASSAGE_BITS = 16


@cache
def _has_hnswlib() -> bool:
    return find_spec("hnswlib") is not None


def scanning(scope: Scope, vector: Floats, allowed: Mask, count: int) -> Rows:
    """The nearest passages from `count` of the allowed drawers, exactly."""
    assert scope.vectors is not None
    owners = scope.owner.values
    if scope.awaiting_vectors:
        allowed = allowed & scope.embedded.values
    passages = np.arange(len(owners)) if allowed.all() else np.flatnonzero(allowed.take(owners))
    few = len(passages) < len(owners) // 4
    cosines = scope.vectors.dot(vector, passages) if few else scope.vectors.dot(vector).take(passages)
    return best_of_distinct(passages, cosines, owners, count)


class VectorIndex:
    """One scope's way to its nearest vectors. The graph is built on a thread, and no search ever waits for it."""

    def __init__(self, scope: Scope, store: Store) -> None:
        self._scope, self._store = weakref.ref(scope), store
        self._searches = 0
        self._codes: BinaryCodes | None = None
        self._graph: Hnsw | None = None
        self._graph_lock = threading.Lock()
        self._saved_size = 0
        self._builder: threading.Thread | None = None
        self._stopped = False

    @property
    def nbytes(self) -> int:
        return self._graph.nbytes if self._graph else 0

    def nearest(self, vector: Floats, allowed: Mask, count: int) -> Rows:
        """The nearest passages, from about `count` of the allowed drawers. The caller holds the scope's lock."""
        scope = self._scope()
        assert scope is not None and scope.vectors is not None
        owners = scope.owner.values
        if scope.awaiting_vectors:
            allowed = allowed & scope.embedded.values
        drawers = int(np.count_nonzero(allowed))
        self._searches += 1
        # A command that searches once is done sooner with one scan than with any index.
        if drawers * len(owners) > LARGEST_EXACT_SEARCH * len(scope) and self._searches > 1:
            wanted = max(count, _FEWEST_WANTED)
            passages = self._from_graph(scope, vector, allowed, drawers, wanted)
            if passages is None:
                self._codes = self._codes or BinaryCodes(scope.vectors)
                mask = None if drawers == len(scope) else allowed.take(owners)
                # The more drawers there are, the more of them the sketches must propose for each one that is wanted.
                passages = self._codes.nearest(vector, mask, wanted * min(max(drawers // 4000, 12), 32))
            if len(distinct(owners.take(passages))) >= count:
                return best_of_distinct(passages, scope.vectors.dot(vector, passages), owners, count)
        return scanning(scope, vector, allowed, count)

    def _from_graph(self, scope: Scope, vector: Floats, allowed: Mask, drawers: int, count: int) -> Rows | None:
        """Candidates from the graph and from what was written since, or None if the graph is of no use just now."""
        if len(scope.owner) < _SMALLEST_GRAPH or not _has_hnswlib():
            return None
        tail = _first_uncovered(scope, self._graph)
        if len(scope.owner) - tail > _LONGEST_TAIL:
            self.build()
        graph = self._graph
        if graph is None or len(scope.owner) - tail > 4 * _LONGEST_TAIL or not self._graph_lock.acquire(blocking=False):
            return None
        try:
            # Deleted and filtered vectors are dropped afterwards, so ask for that many more.
            surplus = max(len(graph) / len(scope.owner), 1) * len(scope) / drawers
            labels = graph.nearest(vector, int(count * _RESCORED_FROM_GRAPH * surplus)) if surplus <= 4 else None
        finally:
            self._graph_lock.release()
        if labels is None or not len(labels):
            return None
        rows = scope.rows_with(labels >> _PASSAGE_BITS)
        found = (scope.first_passage.values.take(rows) + (labels & (1 << _PASSAGE_BITS) - 1))[rows >= 0]
        passages = np.concatenate([found[found < tail], np.arange(tail, len(scope.owner))])
        return passages[allowed.take(scope.owner.values.take(passages))]

    def complete(self) -> None:
        """Build and save the graph now, if the scope is large enough to use one. The caller must not hold the scope."""
        if (scope := self._scope()) is not None and len(scope.owner) >= _SMALLEST_GRAPH and _has_hnswlib():
            self.build().join()

    def build(self) -> threading.Thread:
        """Start to bring the graph up to date, unless that is under way."""
        if self._builder is None or not (self._builder.is_alive() or self._stopped):
            self._builder = threading.Thread(target=self._build, name="graphpalace-hnsw", daemon=True)
            self._builder.start()
        return self._builder

    def stop(self) -> None:
        self._stopped = True
        if self._builder is not None:
            self._builder.join()

    def _build(self) -> None:
        try:
            while not self._stopped and self._grow():
                pass
            self._save()
        except (PalaceError, OSError, ImportError, MemoryError) as error:
            if not self._stopped:
                logger.warning("The vector graph could not be built or saved, so large searches are slower: %s", error)
            self._stopped = True

    def _grow(self) -> bool:
        """Add a few vectors, and say whether there were any."""
        scope = self._scope()
        if scope is None or scope.vectors is None:
            return False
        graph = self._graph = self._graph if self._graph is not None else self._saved_or_new(scope)
        with scope.lock:
            first = int(scope.seq.values.searchsorted(graph.covered, "right"))
            rows = np.arange(first, min(first + _ROWS_PER_STEP, len(scope)))
            if not len(rows):
                return False
            covered = int(scope.seq.values[rows[-1]])
            passages = scope.passages_of(rows[scope.alive.values[rows] & scope.embedded.values[rows]])
            owners = scope.owner.values[passages]
            # A label outlasts this process's row numbers: it is the row's change number and the passage's place in it.
            labels = scope.seq.values[owners] << _PASSAGE_BITS | passages - scope.first_passage.values[owners]
            vectors = scope.vectors.take(passages)
        with self._graph_lock:
            graph.add(vectors, labels)
            graph.covered = covered
        return True

    def _saved_or_new(self, scope: Scope) -> Hnsw:
        if stem := self._stem(scope):
            with self._store.read(scope.tenant):  # so that no other process is halfway through saving it
                saved = Hnsw.load(stem)
            if saved is not None and len(saved) < 2 * scope.live_passages and saved.covered <= scope.version.seq:
                self._saved_size = len(saved)
                return saved
        with scope.lock:
            assert scope.vectors is not None
            sample = scope.vectors.take(np.arange(0, len(scope.vectors), len(scope.vectors) // 8192 + 1))
        return Hnsw.shaped_by(sample)

    def _save(self) -> None:
        scope, graph = self._scope(), self._graph
        if scope is None or graph is None or len(graph) < max(1.1 * self._saved_size, 8 * _LONGEST_TAIL):
            return
        if stem := self._stem(scope):
            with self._store.read(scope.tenant) as reader:
                if reader.version()[:2] == scope.version[:2]:  # after a purge it may hold what must not be on disk
                    graph.save(stem)
                    self._saved_size = len(graph)

    def _stem(self, scope: Scope) -> Path | None:
        folder = self._store.database.cache_folder
        return folder and folder / self._store.keyed_hash(scope.tenant, scope.collection, str(scope.version[:2]))


def _first_uncovered(scope: Scope, graph: Hnsw | None) -> int:
    row = 0 if graph is None else int(scope.seq.values.searchsorted(graph.covered, "right"))
    return int(scope.first_passage.values[row]) if row < len(scope) else len(scope.owner)
