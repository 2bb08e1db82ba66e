"""A sentence encoder in ONNX form, with mean pooling."""

import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphpalace.embedding import hub
from graphpalace.forks import ForkAware

_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENS_PER_BATCH = 1024
_LEAST_FILLED = 0.85


class _Runtime(ForkAware):
    """A loaded model, shared by all the palaces of a process."""

    def __init__(self, source: str, window: int) -> None:
        # Unless this is set before it starts, ONNX Runtime reports to its makers over the network.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        self.tokenizer = Tokenizer.from_file(str(hub.find(source, ["tokenizer.json"])))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(window)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Left to spin between calls, its threads would take the cores from ranking and from the user's program.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        path = str(hub.find(source, _MODEL_FILES))
        self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.inputs = [given.name for given in self.session.get_inputs()]
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        # The session's threads are gone. Freeing it would wait for them for ever, so it is never freed.
        import ctypes

        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
        _runtimes.clear()


_runtimes: dict[tuple[str, int], _Runtime] = {}
_loading = threading.Lock()


def _unlock_in_child() -> None:
    global _loading
    _loading = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_in_child)


class OnnxEmbedder:
    def __init__(self, source: str, *, name: str | None = None, window: int = 256) -> None:
        self._model = (source if name else hub.canonical(source), window)
        self.name = name or f"onnx:{self._model[0]}"

    def check(self) -> None:
        hub.check(self._model[0])

    def _runtime(self) -> _Runtime:
        with _loading:
            if self._model not in _runtimes:
                _runtimes[self._model] = _Runtime(*self._model)
            return _runtimes[self._model]

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        runtime = self._runtime()
        # A text that overflows the window is embedded in pieces, so that none of it goes unread.
        owners, pieces = [], []
        for number, text in enumerate(texts):
            encoding = runtime.tokenizer.encode(text)
            for piece in (encoding, *encoding.overflowing):
                owners.append(number)
                pieces.append(piece.ids)
        sums: Any = None
        for batch in _batches(pieces):
            vectors = _summed_tokens(runtime, [pieces[number] for number in batch])
            if sums is None:
                sums = np.zeros((len(texts), vectors.shape[1]), np.float32)
            np.add.at(sums, [owners[number] for number in batch], vectors)
        return np.asarray(sums)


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


def _summed_tokens(runtime: _Runtime, pieces: list[list[int]]) -> NDArray[np.float32]:
    ids = np.zeros((len(pieces), len(pieces[0])), np.int64)
    mask = np.zeros_like(ids)
    for row, piece in enumerate(pieces):
        ids[row, : len(piece)] = piece
        mask[row, : len(piece)] = 1
    feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    output: NDArray[np.float32] = runtime.session.run(None, {name: feed[name] for name in runtime.inputs})[0]
    return output if output.ndim == 2 else (mask.astype(np.float32)[:, None, :] @ output)[:, 0]
