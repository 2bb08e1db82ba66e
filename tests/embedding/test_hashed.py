import hashlib

import numpy as np

from graphpalace import Palace
from tests.fixtures.processes import run
from tests.support import contents


def test_it_needs_no_model_and_is_remembered(path, tmp_path):
    code = """
        os.environ.update(HF_HUB_CACHE=arguments[0], HF_HUB_OFFLINE="1")
        with Palace(path, embedder="hashed") as palace:
            palace.add_many(["The physiotherapist comes on Friday", "We painted the fence"])
        print({"onnxruntime", "huggingface_hub", "tokenizers"} & sys.modules.keys())
    """
    assert run(code, path, tmp_path / "empty") == (0, ["set()"])
    with Palace(path) as palace:
        assert palace.embeddings.name == "hashed"
        assert palace.search("fysiotherapy", mode="terms") == []
        assert contents(palace.search("fysiotherapy", 1)) == ["The physiotherapist comes on Friday"]


def test_its_vectors_never_change():
    """Palaces hold them. A text of stop words has none to give."""
    texts = [
        "We bought two goats at the market, for £40.",
        "Моя сестра живёт в Казани",
        "我的猫 parseHttpHeader",
        "it is",
    ]
    with Palace(":memory:", embedder="hashed") as palace:
        vectors = np.array(palace.embeddings.documents(texts))
    assert np.linalg.norm(vectors, axis=1).round(3).tolist() == [1, 1, 1, 0]
    assert hashlib.sha256(np.rint(vectors * 100).astype(np.int8)).hexdigest()[:16] == "b3c7653d78279eef"
