"""A sentence encoder in ONNX form: what its name stands for, and which files it needs."""

import logging
import os
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl

from graphpalace.embedding import hub
from graphpalace.embedding.onnx_runtime import POOLINGS, Runtime, Vectors, shared_runtime
from graphpalace.embedding.recipe import FILES, Recipe, read_recipe, says_how_to_pool
from graphpalace.errors import EmbedderError, InputError, shown

logger = logging.getLogger(__name__)

_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_OPTIONS = ("pooling", "query", "document", "file")


class OnnxEmbedder:
    """`source` may end in options. They are part of the recorded name, so that every process embeds alike."""

    def __init__(self, source: str, *, name: str | None = None, recipe: Recipe | None = None) -> None:
        """With a `recipe`, what the model says of itself is neither fetched nor read."""
        is_folder = os.path.isdir(source)  # noqa: PTH112 - Path raises if a prompt is too long for a file's name
        source, mark, options = (source, "", "") if is_folder else source.partition("?")
        self._source = source if name else hub.canonical(source)
        self.name = name or f"onnx:{self._source}{mark}{options}"
        self._options = _parsed(options)
        self._weights = (self._options.pop("file"),) if "file" in self._options else _MODEL_FILES
        self._recipe, self._is_described = recipe, recipe is None

    def plain(self) -> Self | None:
        """The model as the first release used it, whatever its files say. None if that cannot differ."""
        if self._options or not self._is_described:
            return None
        plain = copy(self)
        plain._recipe = Recipe()
        return plain

    def check(self) -> None:
        hub.check(self._source)

    def prepare(self) -> None:
        """Complete a cached model that came without its description."""
        if not self._is_described:
            return
        is_cached = hub.at_hand(self._source, self._weights) and not Path(self._source).is_absolute()
        if is_cached and not hub.at_hand(self._source, FILES[-1:]):  # which is fetched last
            try:
                hub.fetch_beside(self._source, self._weights, FILES)
            except EmbedderError as error:
                logger.warning("The description of %s could not be fetched: %s", self.name, error.__cause__)
        self._recipe = None
        self._runtime()
        if "pooling" not in self._options and not says_how_to_pool(hub.local_folders(self._source)[0]):
            logger.warning(
                "%s does not say how it pools, so the mean is taken. ?pooling= names another way.", self.name
            )

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self._runtime().embed(texts, self._read().document, self._read())

    def embed_query(self, text: str) -> Vectors:
        return self._runtime().embed([text], self._read().query, self._read())[0, :]

    def _read(self) -> Recipe:
        if self._recipe is None:
            self._recipe = replace(read_recipe(hub.local_folders(self._source)[0]), **self._options)
        return self._recipe

    def _runtime(self) -> Runtime:
        return shared_runtime((self._source, self._weights), self._load)

    def _load(self) -> Runtime:
        # The weights come last, so that a download that was cut short is not taken for a whole model.
        is_new = not Path(self._source).is_absolute() and not hub.at_hand(self._source, self._weights)
        if is_new and self._is_described:
            hub.fetch_beside(self._source, self._weights, FILES)
        return Runtime(hub.find(self._source, ["tokenizer.json"]), hub.find(self._source, self._weights))


def _parsed(text: str) -> dict[str, Any]:
    options = dict(parse_qsl(text, keep_blank_values=True))
    if unknown := options.keys() - _OPTIONS:
        raise InputError(f"An onnx: embedder has no option {shown(min(unknown))}. Use {', '.join(_OPTIONS)}.")
    if options.get("pooling", "mean") not in POOLINGS:
        raise InputError(f"Unknown pooling {shown(options['pooling'])}. Use one of {', '.join(POOLINGS)}.")
    return options
