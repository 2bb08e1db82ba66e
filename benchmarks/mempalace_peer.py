"""MemPalace's recall on LoCoMo's last five conversations. `speed` times it through this module too.

It runs in a process of its own, whose home folder is a scratch one that holds Chroma's model. Its own embedder does ten
texts a second, so stored texts are given vectors from our int8 build of the same model. It embeds the queries itself.
"""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean, median
from typing import Any
from unittest.mock import patch

import click
from huggingface_hub import hf_hub_download
from tqdm import tqdm

from benchmarks import corpus
from benchmarks.datasets import History, locomo
from benchmarks.scoring import print_table

_MODEL_FILES = ["onnx/model.onnx", "config.json", "tokenizer.json", "tokenizer_config.json"]
# Chroma downloads its model again unless these exist too, but it never reads them.
_UNREAD_FILES = ["special_tokens_map.json", "vocab.txt"]


def environment(home: Path) -> dict[str, str]:
    return os.environ | {"HOME": str(home), "MEMPALACE_PALACE_PATH": str(home / "palace"), "XDG_CONFIG_HOME": str(home)}


def run_in(home: Path, job: Callable[..., Any], *arguments: Any) -> Any:
    model = home / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
    model.mkdir(parents=True)
    for name in _MODEL_FILES:
        (model / Path(name).name).symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", name))
    for name in _UNREAD_FILES:
        (model / name).touch()
    # Chroma reads the home folder as it is imported, so the process must start with it.
    with patch.dict(os.environ, environment(home)), ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def _checked(result: dict[str, Any]) -> dict[str, Any]:
    if "error" in result:
        raise RuntimeError(result["error"])
    return result


def _add(path: str, prefix: str, texts: list[str], vectors: Any = None) -> None:
    from mempalace.palace import get_collection

    collection = get_collection(path)
    for start in range(0, len(texts), 1000):
        numbers = range(start, min(start + 1000, len(texts)))
        collection.add(
            ids=[f"{prefix}{n}" for n in numbers],
            documents=[texts[n] for n in numbers],
            metadatas=[{"wing": "w", "room": "r", "source_file": f"{prefix}{n}"} for n in numbers],
            embeddings=None if vectors is None else [vectors[n].tolist() for n in numbers],
        )


def speeds(texts: list[str], vectors: Any, queries: list[str], new: list[str]) -> dict[str, float]:
    from mempalace.mcp_server import tool_add_drawer
    from mempalace.searcher import search_memories

    path = os.environ["MEMPALACE_PALACE_PATH"]
    _add(path, "d", texts, vectors)
    singles, bulk = new[: len(new) // 3], new[len(new) // 3 :]
    searches = corpus.race({"": lambda query: _checked(search_memories(query, path, n_results=10))}, queries)
    rate = len(bulk) / corpus.seconds(_add, path, "b", bulk)
    writes = corpus.race({"": lambda text: _checked(tool_add_drawer("w", "r", text))}, singles)
    return {"search": median(searches[""]), "bulk": rate, "write": median(writes[""])}


def recalls(histories: list[History], texts: list[list[str]], vectors: list[Any]) -> list[float]:
    from mempalace.searcher import search_memories

    shares = []
    for history, turns, turn_vectors in zip(histories, texts, vectors, strict=True):
        path, messages = str(Path.home() / history.name), history.messages
        _add(path, "", turns, turn_vectors)
        for question in tqdm(history.questions, leave=False):
            hits = _checked(search_memories(question.text, path, n_results=10, candidate_strategy="union"))["results"]
            ids = [messages[int(hit["source_file"])].id for hit in hits]
            shares.append([len(question.turns.intersection(ids[:k])) / len(question.turns) for k in (5, 10)])
    return [100 * fmean(column) for column in zip(*shares, strict=True)]


@click.command(help=__doc__)
@click.argument("locomo_file", type=corpus.file_argument)
def main(locomo_file: Path) -> None:
    histories = list(locomo(locomo_file))[5:]
    texts = [[f"{turn.speaker}: {turn.content}" for turn in history.messages] for history in histories]
    with tempfile.TemporaryDirectory() as home:
        figures = run_in(Path(home), recalls, histories, texts, list(map(corpus.Bare().embed, texts)))
    print_table(["Ranking", "turn R@5", "turn R@10"], [["MemPalace, with its `union` strategy", *figures]])


if __name__ == "__main__":
    main()
