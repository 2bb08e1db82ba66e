"""Run texts through an ONNX sentence encoder, by its recipe."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphpalace import native
from graphpalace.embedding.recipe import Recipe
from graphpalace.errors import EmbedderError
from graphpalace.forks import ForkAware

Vectors = NDArray[np.float32]

_TOKENS_PER_BATCH = 1024
_LEAST_FILLED = 0.85
_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "position_ids")
_POOLED_OUTPUT = "sentence_embedding"

# Each gives a piece's vector times its number of tokens, so that the sum of a text's pieces weighs them by length.
POOLINGS: dict[str, Callable[[Vectors], Any]] = {
    "mean": lambda tokens: tokens.sum(axis=0),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=0),
    "weightedmean": lambda tokens: np.average(tokens, axis=0, weights=np.arange(len(tokens)) + 1) * len(tokens),
    "max": lambda tokens: tokens.max(axis=0) * len(tokens),
    "cls": lambda tokens: tokens[0] * len(tokens),
    "lasttoken": lambda tokens: tokens[-1] * len(tokens),
}


class Runtime(ForkAware):
    """A loaded model, shared by all the palaces of a process."""

    @native.running()
    def __init__(self, tokenizer: Path, weights: Path) -> None:
        # Unless this is set before it starts, ONNX Runtime reports to its makers over the network.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        self._weights = weights
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Left to spin between calls, its threads would take the cores from ranking and from the user's program.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        if unknown := [name for name in self._inputs if name not in _INPUTS]:
            raise EmbedderError(f"{weights} needs the input {unknown[0]}. Export it for feature extraction.")
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        # The session's threads are gone. Freeing it would wait for them for ever, so it is never freed.
        import ctypes

        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
        _runtimes.clear()

    def embed(self, texts: Sequence[str], prompt: str, recipe: Recipe) -> Vectors:
        owners, pieces, skipped = [], [], []
        for number, text in enumerate(texts):
            head, body, tail = self._tokens(prompt, text)
            if (room := recipe.window - len(head) - len(tail)) < 1:
                raise EmbedderError(f"The prompt fills all {recipe.window} tokens that the model reads. Shorten it.")
            # A text that overflows the window is embedded in pieces, so that none of it goes unread.
            for start in range(0, len(body) or 1, room):
                owners.append(number)
                pieces.append(head + body[start : start + room] + tail)
                skipped.append(len(head) if prompt and body and not recipe.pools_prompt else 0)
        name, sums = self._output(recipe), None
        for batch in _batches(pieces):
            for number, output in zip(batch, self._run(name, [pieces[number] for number in batch]), strict=True):
                if output.ndim == 2:
                    output = POOLINGS[recipe.pooling](output[skipped[number] : len(pieces[number])])
                if sums is None:
                    sums = np.zeros((len(texts), len(output)), np.float32)
                sums[owners[number]] += output
        return np.asarray(sums)

    @native.running()
    def _tokens(self, prompt: str, text: str) -> tuple[list[int], list[int], list[int]]:
        """What begins every piece, the text's own tokens, and what ends every piece."""
        encoding = self._tokenizer.encode(prompt + text)
        ids, sequences = encoding.ids, encoding.sequence_ids
        if 0 not in sequences:
            return ids, [], []
        first, last = sequences.index(0), len(ids) - sequences[::-1].index(0)
        if prompt:
            first += sum(end <= len(prompt) for _, end in encoding.offsets[first:last])
        return ids[:first], ids[first:last], ids[last:]

    def _output(self, recipe: Recipe) -> str:
        """The first, unless the recipe has a step that only the file's own pooled output can have taken."""
        outputs = self._session.get_outputs()
        steps = [f"a {layer} layer" for layer in recipe.layers]
        if recipe.pooling not in POOLINGS:
            steps.append(f"{recipe.pooling} pooling")
        if not steps:
            return str(outputs[0].name)
        if any(output.name == _POOLED_OUTPUT for output in outputs):
            return _POOLED_OUTPUT
        raise EmbedderError(
            f"The model needs {steps[0]}, which {self._weights} lacks. Export it with a {_POOLED_OUTPUT} output, "
            "or name another model."
        )

    @native.running()
    def _run(self, output: str, pieces: list[list[int]]) -> Vectors:
        ids = np.zeros((len(pieces), len(pieces[0])), np.int64)
        mask = np.zeros_like(ids)
        for row, piece in enumerate(pieces):
            ids[row, : len(piece)] = piece
            mask[row, : len(piece)] = 1
        feed = dict(zip(_INPUTS, (ids, mask, np.zeros_like(ids), mask.cumsum(axis=1) - 1), strict=True))
        return np.asarray(self._session.run([output], {name: feed[name] for name in self._inputs})[0], np.float32)


def _batches(pieces: list[list[int]]) -> Iterator[list[int]]:
    """Pieces of like length, longest first, so that little is spent on padding."""
    batch: list[int] = []
    for number in sorted(range(len(pieces)), key=lambda number: -len(pieces[number])):
        width = len(pieces[batch[0]]) if batch else 0
        if width * len(batch) >= _TOKENS_PER_BATCH or len(pieces[number]) < width * _LEAST_FILLED:
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch


_runtimes: dict[object, Runtime] = {}
_loading = threading.Lock()


def shared_runtime(key: object, load: Callable[[], Runtime]) -> Runtime:
    with _loading:
        if key not in _runtimes:
            _runtimes[key] = load()
        return _runtimes[key]


def _unlock_in_child() -> None:
    global _loading
    _loading = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_in_child)
