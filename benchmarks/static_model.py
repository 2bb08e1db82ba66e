"""Build a real model2vec model from MiniLM's token vectors, for machines that cannot download the potion models."""

from collections.abc import Iterable
from pathlib import Path

import click
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from model2vec import StaticModel
from tokenizers import Tokenizer

MINILM = "Xenova/all-MiniLM-L6-v2"
WIDTH = 256


def build_static_model(folder: Path, words: Iterable[str] | None = None) -> None:
    """Each token goes through MiniLM alone. With `words`, only their tokens and every 20th other one do, for speed."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.no_padding()
    session = onnxruntime.InferenceSession(hf_hub_download(MINILM, "onnx/model_quantized.onnx"))
    size = tokenizer.get_vocab_size()
    tokens = (
        np.arange(size) if words is None else np.union1d(np.arange(0, size, 20), tokenizer.encode(" ".join(words)).ids)
    )
    start, end = tokenizer.token_to_id("[CLS]"), tokenizer.token_to_id("[SEP]")
    batches = []
    for batch in np.array_split(tokens, len(tokens) // 256):
        ids = np.column_stack([np.full_like(batch, start), batch, np.full_like(batch, end)])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        batches.append(session.run(None, feed)[0].mean(axis=1))
    centred = np.concatenate(batches) - np.concatenate(batches).mean(axis=0)
    _, directions = np.linalg.eigh(centred.T @ centred)
    vectors = np.zeros((size, WIDTH), np.float32)
    vectors[tokens] = centred @ directions[:, -WIDTH:]
    # Token ids run roughly from common to rare, so Zipf's law gives each a frequency, and common ones count for less.
    frequency = 1 / np.arange(2, size + 2)
    vectors *= (1e-4 / (1e-4 + frequency / frequency.sum()))[:, None]
    StaticModel(vectors, tokenizer, normalize=True).save_pretrained(folder)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
def main(folder: Path) -> None:
    build_static_model(folder)


if __name__ == "__main__":
    main()
