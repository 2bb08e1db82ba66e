"""Give each embedder its classifier. The default's is shipped, and another's is fitted once, in steps."""

from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from graphpalace.arrays import Floats
from graphpalace.embedding.encoder import LoadedEmbedder, same_vectors
from graphpalace.engine import Engine
from graphpalace.hashes import digest
from graphpalace.profile.classifier import Classifier, examples, fit, shipped

_EVERY = 2
"""The cost of fitting grows with the cube of the examples, and a user may pay for each vector."""
_EXAMPLES_PER_STEP = 256
_MOST_KEPT = 4

_begun: dict[str, dict[str, Floats]] = {}
"""The arrays of each classifier, or as many of its examples as are embedded."""


def classifier_for(engine: Engine, embedder: LoadedEmbedder) -> Generator[int, None, Classifier]:
    """It yields after each step. Beside a file, the next process goes on from there."""
    identity, texts = engine.encoder.identity, examples()[1][::_EVERY]
    if same_vectors(identity, shipped()["probes"]):
        return Classifier(*(shipped()[name] for name in Classifier._fields))
    name = digest(identity.name, (identity.probes or b"").hex(), *texts)
    folder = engine.store.database.cache_folder
    file = folder and folder / f"classifier-{name}.npz"
    # Tenants take their steps by turns, so each goes on from where any has come.
    arrays = _begun.get(name) or _read(file) or {"examples": np.empty((0, embedder.width), np.float32)}
    while (done := len((arrays := _begun.get(name, arrays))["examples"])) < len(texts):
        vectors = embedder.documents(texts[done : done + _EXAMPLES_PER_STEP])
        arrays = {"examples": np.concatenate([arrays["examples"], vectors])}
        if len(arrays["examples"]) == len(texts):
            arrays = fit(arrays["examples"], _EVERY)._asdict()
        _begun[name] = arrays
        _save(file, arrays)
        yield 0
    _begun[name] = arrays
    for oldest in list(_begun)[:-_MOST_KEPT]:
        _begun.pop(oldest, None)
    return Classifier(**arrays)


def _read(file: Path | None) -> dict[str, Floats]:
    """A damaged file counts as none."""
    if file:
        with suppress(OSError, ValueError, EOFError, BadZipFile), file.open("rb") as opened, np.load(opened) as arrays:
            return dict(arrays)
    return {}


def _save(file: Path | None, arrays: dict[str, Floats]) -> None:
    if file:
        with suppress(OSError):
            file.parent.mkdir(mode=0o700, exist_ok=True)
            file.touch(mode=0o600)
            np.savez(file, allow_pickle=False, **arrays)
