"""How an ONNX model is to be used, as the files of sentence-transformers beside it say."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphpalace.errors import EmbedderError

_POOLING = "1_Pooling/config.json"
_MODULES = "modules.json"
_PROMPTS = "config_sentence_transformers.json"
_WINDOW = "sentence_bert_config.json"
_NETWORK = "config.json"
FILES = (_POOLING, _MODULES, _PROMPTS, _WINDOW, _NETWORK)

_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
# Attention's memory grows with the square of the window, and passages are short.
_WIDEST_WINDOW = 512


@dataclass(frozen=True)
class Recipe:
    """The defaults are what a model gets that says nothing, and what every model got in the first release."""

    pooling: str = "mean"
    query: str = ""
    document: str = ""
    pools_prompt: bool = True
    window: int = 256
    layers: tuple[str, ...] = ()
    """The model's further layers, such as Dense. Only the ONNX file itself can apply them."""


def says_how_to_pool(folder: Path) -> bool:
    return (folder / _POOLING).is_file()


def read_recipe(folder: Path) -> Recipe:
    pooling, prompting = _read(folder / _POOLING, {}), _read(folder / _PROMPTS, {})
    modes = pooling.get("pooling_mode") or [mode for flag, mode in _FLAGS.items() if pooling.get(flag)] or "mean"
    prompts = prompting.get("prompts") or {}
    default = prompts.get(prompting.get("default_prompt_name")) or ""
    layers = [module["type"].rpartition(".")[2] for module in _read(folder / _MODULES, [])]
    window = _read(folder / _WINDOW, {}).get("max_seq_length") or Recipe.window
    return Recipe(
        pooling=modes if isinstance(modes, str) else " and ".join(modes),
        query=prompts.get("query") or default,
        document=prompts.get("document") or prompts.get("passage") or prompts.get("corpus") or default,
        pools_prompt=pooling.get("include_prompt", True),
        window=min(window, _read(folder / _NETWORK, {}).get("max_position_embeddings") or window, _WIDEST_WINDOW),
        layers=tuple(layer for layer in layers if layer not in ("Transformer", "Pooling", "Normalize")),
    )


def _read(path: Path, empty: object) -> Any:
    try:
        content = json.loads(path.read_bytes()) if path.is_file() else empty
    except ValueError:
        content = None
    if not isinstance(content, type(empty)):
        raise EmbedderError(f"The model's file {path} is damaged. Copy it again from where the model came from.")
    return content
