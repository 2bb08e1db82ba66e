"""Find a table's nearest vectors: exactly in a small one, and through a graph or binary codes in a large one."""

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
from graphpalace.index.interface import Index
from graphpalace.index.table import DrawerTable
from graphpalace.telemetry import count_failure

logger = logging.getLogger(__name__)

LARGEST_EXACT_SEARCH = 4096
_SMALLEST_GRAPH = 32_768
_LONGEST_TAIL = 1024
_RESCORED_FROM_GRAPH = 5
_SCANS_BEFORE_INDEXING = 8
_FEWEST_WANTED = 30
_ROWS_PER_STEP = 128
_PASSAGE_BITS = 16


@cache
def _has_hnswlib() -> bool:
    return find_spec("hnswlib") is not None


def scan(table: DrawerTable, vector: Floats, allowed: Mask, count: int) -> Rows:
    """The nearest passages from `count` of the allowed drawers, exactly."""
    if table.vectors is None:
        return np.empty(0, np.intp)
    owners = table.owner.values
    if table.awaiting_vectors:
        allowed = allowed & table.embedded.values
    passages = np.arange(len(owners)) if allowed.all() else np.flatnonzero(allowed.take(owners))
    few = len(passages) < len(owners) // 4
    cosines = table.vectors.dot(vector, passages) if few else table.vectors.dot(vector).take(passages)
    return best_of_distinct(passages, cosines, owners, count)


class VectorIndex:
    """One table's way to its nearest vectors. The graph is built on a thread, and no search ever waits for it."""

    def __init__(self, index: Index, table: DrawerTable) -> None:
        self._index = weakref.ref(index)  # the builder stops once the index is dropped
        self._table = table
        self._searches = 0
        self._codes: BinaryCodes | None = None
        self._graph: Hnsw | None = None
        self._graph_lock = threading.Lock()
        self._saved_size = 0
        self._builder: threading.Thread | None = None
        self._stopped = False

    @property
    def nbytes(self) -> int:
        return (self._graph.nbytes if self._graph else 0) + (self._codes.nbytes if self._codes else 0)

    def nearest(self, vector: Floats, allowed: Mask, count: int) -> Rows:
        """The nearest passages, from about `count` of the allowed drawers. The caller holds the index's lock."""
        table = self._table
        if table.vectors is None:
            return np.empty(0, np.intp)
        owners = table.owner.values
        if table.awaiting_vectors:
            allowed = allowed & table.embedded.values
        drawers = int(np.count_nonzero(allowed))
        self._searches += 1
        # A command that searches a few times is done sooner with scans than with any index.
        if drawers * len(owners) > LARGEST_EXACT_SEARCH * len(table) and self._searches > _SCANS_BEFORE_INDEXING:
            wanted = max(count, _FEWEST_WANTED)
            passages = self._from_graph(table, vector, allowed, drawers, wanted)
            if passages is None:
                self._codes = self._codes or BinaryCodes(table.vectors)
                mask = None if drawers == len(table) else allowed.take(owners)
                # The more drawers there are, the more of them the codes must propose for each one that is wanted.
                passages = self._codes.nearest(vector, mask, wanted * min(max(drawers // 4000, 12), 32))
            if len(distinct(owners.take(passages))) >= count:
                return best_of_distinct(passages, table.vectors.dot(vector, passages), owners, count)
        return scan(table, vector, allowed, count)

    def _from_graph(self, table: DrawerTable, vector: Floats, allowed: Mask, drawers: int, count: int) -> Rows | None:
        """Candidates from the graph and from what was written since, or None if the graph is of no use just now."""
        if len(table.owner) < _SMALLEST_GRAPH or not _has_hnswlib():
            return None
        tail = _first_uncovered(table, self._graph)
        if len(table.owner) - tail > _LONGEST_TAIL:
            self.build()
        graph = self._graph
        if graph is None or len(table.owner) - tail > 4 * _LONGEST_TAIL or not self._graph_lock.acquire(blocking=False):
            return None
        try:
            # Deleted and filtered vectors are dropped afterwards, so ask for that many more.
            surplus = max(len(graph) / len(table.owner), 1) * len(table) / drawers
            labels = graph.nearest(vector, int(count * _RESCORED_FROM_GRAPH * surplus)) if surplus <= 4 else None
        finally:
            self._graph_lock.release()
        if labels is None or not len(labels):
            return None
        rows = table.rows_with(labels >> _PASSAGE_BITS)
        found = (table.first_passage.values.take(rows) + (labels & (1 << _PASSAGE_BITS) - 1))[rows >= 0]
        passages = np.concatenate([found[found < tail], np.arange(tail, len(table.owner))])
        return passages[allowed.take(table.owner.values.take(passages))]

    def complete(self) -> None:
        """Build and save the graph now, if the table is large enough to use one."""
        if len(self._table.owner) >= _SMALLEST_GRAPH and _has_hnswlib():
            self.build().join()

    def build(self) -> threading.Thread:
        """Start to bring the graph up to date, unless that is under way."""
        if self._builder is None or not (self._builder.is_alive() or self._stopped):
            self._builder = threading.Thread(target=self._build, name="graphpalace-hnsw", daemon=True)
            self._builder.start()
        return self._builder

    def is_idle(self) -> bool:
        return not self._graph_lock.locked()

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
                count_failure("Building the vector graph", error)
                logger.warning("The vector graph could not be built or saved, so large searches are slower: %s", error)
            self._stopped = True

    def _grow(self) -> bool:
        """Add a few vectors, and say whether there were any."""
        index, table = self._index(), self._table
        if index is None or table.vectors is None:
            return False
        graph = self._graph = self._graph if self._graph is not None else self._saved_or_new(index)
        with index.lock:
            first = int(table.seq.values.searchsorted(graph.covered, "right"))
            rows = np.arange(first, min(first + _ROWS_PER_STEP, len(table)))
            if not len(rows):
                return False
            covered = int(table.seq.values[rows[-1]])
            passages = table.passages_of(rows[table.alive.values[rows] & table.embedded.values[rows]])
            owners = table.owner.values[passages]
            # A label outlasts this process's row numbers: it is the row's change number and the passage's position.
            labels = table.seq.values[owners] << _PASSAGE_BITS | passages - table.first_passage.values[owners]
            vectors = table.vectors.take(passages)
        with self._graph_lock:
            graph.add(vectors, labels)
            graph.covered = covered
        return True

    def _saved_or_new(self, index: Index) -> Hnsw:
        table = self._table
        if stem := _stem(index):
            with index.read():  # so that no other process is halfway through saving it
                saved = Hnsw.load(stem)
            if saved is not None and len(saved) < 2 * table.live_passages and saved.covered <= index.version.seq:
                self._saved_size = len(saved)
                return saved
        with index.lock:
            assert table.vectors is not None
            sample = table.vectors.take(np.arange(0, len(table.vectors), len(table.vectors) // 8192 + 1))
        return Hnsw.shaped_by(sample)

    def _save(self) -> None:
        index, graph = self._index(), self._graph
        if index is None or graph is None or len(graph) < max(1.1 * self._saved_size, 8 * _LONGEST_TAIL):
            return
        if stem := _stem(index):
            with index.read() as reader:
                if reader.version().lineage == index.version.lineage:  # after a purge it may hold what was deleted
                    graph.save(stem)
                    self._saved_size = len(graph)


def _stem(index: Index) -> Path | None:
    folder = index.store.database.cache_folder
    return folder and folder / index.store.keyed_hash(index.tenant, index.collection, str(index.version.lineage))


def _first_uncovered(table: DrawerTable, graph: Hnsw | None) -> int:
    row = 0 if graph is None else int(table.seq.values.searchsorted(graph.covered, "right"))
    return int(table.first_passage.values[row]) if row < len(table) else len(table.owner)
