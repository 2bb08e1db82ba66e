"""The paths that a large collection takes, with the thresholds lowered so that the tests stay quick."""

import zlib

import numpy as np
import pytest

from graphpalace import Note, Palace
from graphpalace.index import nearest, vectors
from graphpalace.index.hnsw import Hnsw
from tests.fixtures.processes import run
from tests.support import WordEmbedder, contents

COUNT = 3000


class Clusters:
    name = "clusters"

    def embed(self, texts):
        codes = [zlib.crc32(text.encode()) for text in texts]
        return [
            np.random.default_rng(code % 20).normal(size=32) + np.random.default_rng(code).normal(size=32)
            for code in codes
        ]


@pytest.fixture(autouse=True)
def _small_thresholds(monkeypatch):
    monkeypatch.setattr(nearest, "LARGEST_EXACT_SEARCH", 100)
    monkeypatch.setattr(nearest, "_SMALLEST_GRAPH", 500)
    monkeypatch.setattr(nearest, "_LONGEST_TAIL", 50)
    monkeypatch.setattr(vectors, "MOST_IN_FLOAT32", 500)


@pytest.fixture
def large(path):
    with Palace(path, embedder=Clusters()) as palace:
        palace.add_many(Note(f"note {n}", id=str(n), metadata={"half": n % 2, "tenth": n % 10}) for n in range(COUNT))
        yield palace


def build_graph(palace):
    with palace._engine.indexes.load_all("default", "default") as index:
        builder = index.vector_index.build()
    builder.join()


def agreement(palace, **filters):
    """The share of the true ten nearest that searches find."""
    drawers = palace.list(**filters)
    stored = palace.embeddings.documents(contents(drawers))
    shares = []
    for query in (f"query {n}" for n in range(20)):
        truth = {drawers[n].id for n in np.argsort(-stored @ palace.embeddings.query(query))[:10]}
        found = {hit.drawer.id for hit in palace.search(query, mode="vectors", **filters)}
        assert len(found) == 10 and found <= {drawer.id for drawer in drawers}
        shares.append(len(truth & found) / 10)
    return np.mean(shares)


@pytest.mark.parametrize("with_graph", [True, False])
def test_deletes_filters_and_new_writes(large, monkeypatch, with_graph):
    monkeypatch.setattr(nearest, "_has_hnswlib", lambda: with_graph)
    calls, search_graph = [], Hnsw.nearest
    monkeypatch.setattr(Hnsw, "nearest", lambda *arguments: calls.append(1) or search_graph(*arguments))
    if with_graph:
        build_graph(large)
    large.delete_many([str(n) for n in range(0, COUNT, 7)])
    large.add("the latest")
    for where in (None, {"half": 0}, {"tenth": 3}):
        assert agreement(large, where=where) >= 0.93
    assert contents(large.search("the latest", k=1, mode="vectors")) == ["the latest"]
    assert bool(calls) == with_graph


def test_the_graph_is_saved_privately_used_again_and_purged(large, path, monkeypatch):
    build_graph(large)
    saved = list(path.parent.rglob("cache/*"))
    assert len(saved) == 3 and not any(file.stat().st_mode & 0o077 for file in saved)
    with Palace(path, embedder=Clusters()) as other, monkeypatch.context() as patch:
        patch.delattr(Hnsw, "shaped_by")
        build_graph(other)
        assert agreement(other) >= 0.93
        large.purge()
    assert list(path.parent.rglob("cache/*")) == []


def test_a_damaged_graph_is_built_again(large, path):
    build_graph(large)
    (graph,) = path.parent.rglob("*.hnsw")
    whole = graph.read_bytes()
    graph.write_bytes(whole[:100] + b"\xff" * (len(whole) - 100))
    with Palace(path, embedder=Clusters()) as other:
        build_graph(other)
        assert agreement(other) >= 0.93
    assert graph.read_bytes() == whole


def test_a_rebuild_that_is_killed_halfway_loses_nothing(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        palace.add_many([f"note n{n}" for n in range(1, 10_051)])
    code = """
        from graphpalace.index import hnsw
        from tests.index.test_nearest import build_graph
        hnsw._checksum = lambda *_: os.kill(os.getpid(), 9)
        build_graph(Palace(path, embedder=WordEmbedder()))
    """
    assert run(code, path)[0] != 0 and list(path.parent.rglob("*.hnsw"))
    with Palace(path, embedder=WordEmbedder()) as palace:
        build_graph(palace)
        assert palace.status().drawers == len(palace.list()) == 10_050
        assert contents(palace.search("n10050", k=1)) == ["note n10050"]
