"""Downloads, by Hugging Face's own client from a mock of the hub."""

import hashlib
import json
import shutil

import pytest

from tests.embedding.servers import serving
from tests.fixtures.onnx_model import build_onnx_model, rows
from tests.fixtures.processes import run

PINNED, NEWER = "751bff37182d3f1213fa05d7196b954e230abad9", "a" * 40
CLS = {"1_Pooling/config.json": {"pooling_mode": "cls"}, "config.json": {}}


class Hub:
    """Every repository has the commits that are folders of `root`."""

    def __init__(self, root):
        self.root, self.main, self.paths, self.is_down = root, PINNED, [], False

    def answer(self, request):
        self.paths.append(path := request.path.partition("?")[0])
        if self.is_down or not ("/resolve/" in path or "/revision/" in path):
            return 403, {}, b""
        revision, _, name = path.replace("/revision/", "/resolve/").partition("/resolve/")[2].partition("/")
        folder = self.root / (self.main if revision == "main" else revision)
        headers = {"X-Repo-Commit": folder.name}
        if not name:
            files = [{"rfilename": file.relative_to(folder).as_posix()} for file in folder.rglob("*.*")]
            return 200, {}, json.dumps({"id": "some/model", "sha": folder.name, "siblings": files}).encode()
        if not (folder / name).is_file():
            return 404, headers | {"X-Error-Code": "EntryNotFound"}, b""
        content = (folder / name).read_bytes()
        return 200, headers | {"ETag": hashlib.sha1(content).hexdigest()}, content

    def pooling(self, embedder, location=":memory:"):
        """How a new process pools. `paths` is then what it asked the hub for."""
        self.paths.clear()
        code = """
            os.environ.update(HF_HUB_CACHE=arguments[0], HF_ENDPOINT=arguments[1], HF_HUB_OFFLINE="0")
            os.environ.update(HF_HUB_DISABLE_IMPLICIT_TOKEN="1", HF_HUB_DISABLE_TELEMETRY="1")
            vector = Palace(path, embedder=arguments[2]).embeddings.query("red")
            print(vector[0] / vector[1])
        """
        code, words = run(code, location, self.root / "cache", self.address, embedder)
        assert code == 0
        ways = {"cls": rows("[CLS]")[0], "mean": rows("[CLS] red [SEP]").mean(axis=0)}
        return next(
            way for way, vector in ways.items() if float(words[0]) == pytest.approx(vector[0] / vector[1], 1e-4)
        )


@pytest.fixture
def hub(tmp_path):
    hub = Hub(tmp_path)
    with serving(hub.answer) as hub.address:
        yield hub


def test_the_default_model_is_pinned_and_fetched_once(hub):
    build_onnx_model(hub.root / PINNED, weights="onnx/model_quantized.onnx")
    hub.main = NEWER
    assert hub.pooling("minilm") == "mean"
    assert (hub.pooling("minilm"), hub.paths) == ("mean", [])


def test_so_is_the_multilingual_one(hub):
    build_onnx_model(hub.root / "e8f8c211226b894fcb81acc59f3b34ba3efd5f42", weights="onnx/model_quint8_avx2.onnx")
    assert hub.pooling("multilingual") == "mean"
    assert all("/paraphrase-multilingual-MiniLM-L12-v2/" in path for path in hub.paths)
    assert (hub.pooling("multilingual"), hub.paths) == ("mean", [])


@pytest.mark.parametrize("main", [None, PINNED, NEWER])
def test_a_cache_that_has_the_pinned_commit_needs_no_download(hub, main):
    cache = hub.root / "cache/models--Xenova--all-MiniLM-L6-v2"
    build_onnx_model(cache / "snapshots" / PINNED, weights="onnx/model_quantized.onnx")
    if main:
        (cache / "refs").mkdir()
        (cache / "refs/main").write_text(main)
    assert (hub.pooling("minilm"), hub.paths) == ("mean", [])


@pytest.mark.parametrize("revision", ["", f"@{NEWER}"])
def test_a_model_comes_with_its_description_and_external_data(hub, revision):
    build_onnx_model(hub.root / (NEWER if revision else PINNED), CLS, weights="onnx/model.onnx", external=True)
    assert hub.pooling(f"onnx:some/model{revision}") == "cls"
    assert (hub.pooling(f"onnx:some/model{revision}"), hub.paths) == ("cls", [])


def test_a_cache_without_the_description_serves_old_palaces_and_is_completed_for_new_ones(hub, path):
    cache = hub.root / "cache/models--some--model"
    build_onnx_model(cache / "snapshots" / PINNED)
    (cache / "refs").mkdir()
    (cache / "refs/main").write_text(PINNED)
    build_onnx_model(hub.root / PINNED, CLS)
    hub.main, hub.is_down = NEWER, True
    assert hub.pooling("onnx:some/model", path) == "mean"
    hub.is_down = False
    assert (hub.pooling("onnx:some/model", path), hub.paths) == ("mean", [])
    assert hub.pooling("onnx:some/model", hub.root / "new.duckdb") == "cls"
    for name in CLS:
        (cache / "snapshots" / PINNED / name).unlink()
    assert hub.pooling("onnx:some/model", hub.root / "new.duckdb") == "cls"
    shutil.rmtree(cache)
    hub.main = PINNED
    assert hub.pooling("onnx:some/model", path) == "mean"
    assert hub.pooling("onnx:some/model") == "cls"
