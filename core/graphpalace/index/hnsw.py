"""An hnswlib graph over a large table's vectors, which can be saved and loaded again."""

import json
import zlib
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from graphpalace import native
from graphpalace.arrays import Floats

Labels = NDArray[np.int64]


class Hnsw:
    """It holds the vectors' main directions only: a third of the memory and build time, and the caller rescores."""

    def __init__(self, projection: Floats, index: Any, covered: int) -> None:
        self._projection, self._index = projection, index
        self.covered = covered
        """It has the vectors of every change up to this one."""

    @classmethod
    def shaped_by(cls, sample: Floats) -> Self:
        with native.linear_algebra():
            _, directions = np.linalg.eigh(sample.T @ sample)
        projection = np.ascontiguousarray(directions[:, -max(128, sample.shape[1] // 3) :])
        index = _index_for(projection)
        index.init_index(max_elements=1, M=16, ef_construction=100, random_seed=0)
        return cls(projection, index, 0)

    def __len__(self) -> int:
        return int(self._index.element_count)

    @property
    def nbytes(self) -> int:
        return len(self) * (4 * int(self._projection.shape[1]) + 250)

    def add(self, vectors: Floats, labels: Labels) -> None:
        if len(self) + len(labels) > self._index.max_elements:
            self._index.resize_index((len(self) + len(labels)) * 5 // 4)
        if len(labels):
            self._index.add_items(np.einsum("ij,jk->ik", vectors, self._projection), labels, num_threads=1)

    def nearest(self, vector: Floats, count: int) -> Labels:
        self._index.set_ef(count)
        try:
            labels, _ = self._index.knn_query(vector @ self._projection, min(count, len(self)), num_threads=1)
        except RuntimeError:  # it could not reach that many, as among thousands of equal vectors
            return np.empty(0, np.int64)
        return np.asarray(labels[0], np.int64)

    def save(self, stem: Path) -> None:
        stem.parent.mkdir(mode=0o700, exist_ok=True)
        graph, projection, manifest = _files(stem)
        for path in (graph, projection, manifest):
            path.touch(0o600)
        self._index.save_index(str(graph))
        with projection.open("wb") as file:
            np.save(file, self._projection)
        manifest.write_text(json.dumps({"covered": self.covered, "checksum": _checksum(stem, self.covered)}))

    @classmethod
    def load(cls, stem: Path) -> Self | None:
        """The saved graph, if it is whole. hnswlib trusts its file, and a damaged one could crash the process."""
        graph, projection_file, manifest = _files(stem)
        try:
            saved = json.loads(manifest.read_text())
            if saved["checksum"] != _checksum(stem, saved["covered"]):
                return None
            projection = np.load(projection_file)
            index = _index_for(projection)
            index.load_index(str(graph))
        except (OSError, ValueError, LookupError, TypeError, RuntimeError):
            return None
        return cls(projection, index, saved["covered"])


def _index_for(projection: Floats) -> Any:
    import hnswlib

    return hnswlib.Index("ip", projection.shape[1])


def _files(stem: Path) -> tuple[Path, Path, Path]:
    return stem.with_suffix(".hnsw"), stem.with_suffix(".npy"), stem.with_suffix(".json")


def _checksum(stem: Path, covered: int) -> int:
    checksum = zlib.crc32(str(covered).encode())
    graph, projection, _ = _files(stem)
    for path in (graph, projection):
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                checksum = zlib.crc32(chunk, checksum)
    return checksum
