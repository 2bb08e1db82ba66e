"""Time MemPalace. It runs in a process of its own, whose home folder is a scratch one that holds Chroma's model."""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download

from benchmarks.corpus import seconds

_MODEL_FILES = ["onnx/model.onnx", "config.json", "tokenizer.json", "tokenizer_config.json"]
# Chroma downloads its model again unless these exist too, but it never reads them.
_UNREAD_FILES = ["special_tokens_map.json", "vocab.txt"]


def environment(home: Path) -> dict[str, str]:
    return os.environ | {"HOME": str(home), "MEMPALACE_PALACE_PATH": str(home / "palace"), "XDG_CONFIG_HOME": str(home)}


def time_mempalace(home: Path, texts: list[str], vectors: Any, queries: list[str], new: list[str]) -> dict[str, float]:
    model = home / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
    model.mkdir(parents=True)
    for name in _MODEL_FILES:
        (model / Path(name).name).symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", name))
    for name in _UNREAD_FILES:
        (model / name).touch()
    np.save(home / "vectors.npy", vectors)
    (home / "job.json").write_text(json.dumps([texts, queries, new]))
    subprocess.run([sys.executable, "-m", __name__], env=environment(home), check=True, capture_output=True)
    figures: dict[str, float] = json.loads((home / "figures.json").read_text())
    return figures


def _run(home: Path) -> None:
    from mempalace.mcp_server import tool_add_drawer
    from mempalace.palace import get_collection
    from mempalace.searcher import search_memories

    def checked(result: dict[str, Any]) -> None:
        if "error" in result:
            raise RuntimeError(result["error"])

    def add(ids: list[str], documents: list[str], **more: Any) -> None:
        collection.add(ids=ids, documents=documents, metadatas=[{"wing": "w", "room": "r"}] * len(ids), **more)

    texts, queries, new = json.loads((home / "job.json").read_text())
    vectors, path = np.load(home / "vectors.npy"), str(home / "palace")
    collection = get_collection(path)
    # Loading it with its own embedder would take a quarter of an hour, so that rate is measured on a sample.
    for start in range(0, len(texts), 1000):
        some = texts[start : start + 1000]
        add([f"d{start + n}" for n in range(len(some))], some, embeddings=vectors[start : start + 1000].tolist())
    singles, bulk = new[: len(new) // 3], new[len(new) // 3 :]
    figures = {
        "search": 1000 * median(seconds(lambda q: checked(search_memories(q, path, n_results=10)), q) for q in queries),
        "bulk": len(bulk) / seconds(add, [f"b{n}" for n in range(len(bulk))], bulk),
        "write": 1000
        * median(seconds(lambda text: checked(tool_add_drawer("w", "r", text)), text) for text in singles),
    }
    (home / "figures.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    _run(Path.home())
