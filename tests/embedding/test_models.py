import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from llama_index.core.embeddings import MockEmbedding

from graphpalace import Palace
from graphpalace.embedding import hub
from graphpalace.embedding.onnx import OnnxEmbedder
from tests.fixtures.processes import run
from tests.fixtures.static_model import build_static_model
from tests.support import contents

NOTES = ["I play the violin", "The invoice is late", "Our dog is sick"]
MINILM = "Xenova/all-MiniLM-L6-v2"


def assert_finds_by_meaning_after_a_restart(path, embedder):
    with Palace(path, embedder=embedder) as palace:
        palace.add_many(NOTES)
    with Palace(path) as palace:
        assert palace.status().embedder_problem is None
        assert contents(palace.search("music", k=1)) == [NOTES[0]]
        assert contents(palace.search("puppy", k=1)) == [NOTES[2]]


@pytest.mark.parametrize("embedder", [None, f"onnx:{MINILM}"])
def test_onnx_models_from_the_hub(path, embedder):
    assert_finds_by_meaning_after_a_restart(path, embedder)


def test_an_onnx_folder_is_recorded_by_its_full_path(path, tmp_path, monkeypatch):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/model.onnx").symlink_to(hub.find(MINILM, ["onnx/model_quantized.onnx"]))
    (tmp_path / "model/tokenizer.json").symlink_to(hub.find(MINILM, ["tokenizer.json"]))
    monkeypatch.chdir(tmp_path)
    assert_finds_by_meaning_after_a_restart(path, "onnx:model")
    monkeypatch.chdir(path.parent)
    (tmp_path / "model").rename(tmp_path / "moved")
    with Palace(path) as palace:
        assert f"{tmp_path / 'model'} is missing" in palace.status().embedder_problem


def test_a_static_model(path, tmp_path):
    build_static_model(tmp_path / "static", words=" ".join([*NOTES, "music puppy"]).lower().split())
    assert_finds_by_meaning_after_a_restart(path, f"model2vec:{tmp_path / 'static'}")


def test_text_beyond_the_window_is_still_read():
    filler = "! " * 300
    plain, music = OnnxEmbedder(MINILM).embed([filler + "invoice", filler + "violin"])
    assert abs(plain - music).max() > 0.1


@pytest.mark.parametrize("embedder", ["minilm", "model2vec"])
def test_an_add_whose_model_cannot_be_downloaded_changes_nothing(path, tmp_path, embedder):
    code = """
        os.environ.update(HF_HUB_CACHE=arguments[0], HF_HUB_OFFLINE="1")
        palace = Palace(path, embedder=arguments[1])
        try:
            palace.add("text")
        except EmbedderError as error:
            print(palace.count(), error)
    """
    code, words = run(code, path, tmp_path / "empty", embedder)
    assert (code, words[0]) == (0, "0")
    assert "could not be downloaded" in " ".join(words) and "reembed hashed" in " ".join(words)


def test_importing_loads_nothing_heavy_and_a_cached_model_needs_no_network(path):
    hub.find(MINILM, ["onnx/model_quantized.onnx"]), hub.find(MINILM, ["tokenizer.json"])
    code = """
        print(*{"onnxruntime", "numba", "pluggy", "model2vec", "langchain_core", "llama_index"} & sys.modules.keys())
        sys.addaudithook(lambda event, _: event.startswith("socket.") and print(event))
        os.environ.pop("ORT_DISABLE_TELEMETRY", None)
        palace = Palace(path)
        palace.add("text")
        print(len(palace.search("words")), os.environ["ORT_DISABLE_TELEMETRY"])
    """
    assert run(code, path) == (0, ["1", "1"])


@pytest.mark.parametrize(
    ("embedder", "name"),
    [(DeterministicFakeEmbedding(size=6), "DeterministicFakeEmbedding"), (MockEmbedding(embed_dim=6), "MockEmbedding")],
)
def test_the_frameworks_embedding_objects(embedder, name):
    with Palace(":memory:", embedder=embedder) as palace:
        palace.add("text")
        assert palace.search("text", mode="vectors")[0].similarity > 0.99
        assert palace.status().embedder == f"object:{name}"
