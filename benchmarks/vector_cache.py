"""The default embedder with its vectors kept in a file, so that a benchmark embeds each text only once."""

import hashlib
import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from graphpalace.config import EmbeddingConfig
from graphpalace.embedding.embedder import DEFAULT_EMBEDDER, model_for


class CachedEmbedder:
    name = f"cached {DEFAULT_EMBEDDER}"

    def __init__(self, file: Path | None) -> None:
        self._model = model_for(DEFAULT_EMBEDDER, EmbeddingConfig())
        self._lock = threading.Lock()
        self._file = sqlite3.connect(file or ":memory:", timeout=60, check_same_thread=False)
        self._file.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;")
        self._file.execute("CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, vector BLOB)")

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        keys = [hashlib.sha256(text.encode()).digest() for text in texts]
        with self._lock:
            found = {
                key: self._file.execute("SELECT vector FROM vectors WHERE text = ?", [key]).fetchone() for key in keys
            }
            if new := {key: text for key, text in zip(keys, texts, strict=True) if found[key] is None}:
                vectors = np.asarray(self._model.documents(list(new.values())), np.float32)
                found |= {key: (vector.tobytes(),) for key, vector in zip(new, vectors, strict=True)}
                with self._file:
                    self._file.executemany("REPLACE INTO vectors VALUES (?, ?)", [(key, *found[key]) for key in new])
        return np.array([np.frombuffer(found[key][0], np.float32) for key in keys])
