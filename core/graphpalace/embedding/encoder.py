"""The palace's own embedder: the model, held to the identity that the palace has recorded."""

import logging
import re
import shlex
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphpalace.config import EmbeddingConfig
from graphpalace.embedding.deadline import Deadline, within_turn
from graphpalace.embedding.embedder import DEFAULT_EMBEDDER, Model, is_endpoint, is_object, model_for
from graphpalace.errors import EmbedderError, EmbedderMismatchError, PalaceError
from graphpalace.store.rows import EmbedderIdentity
from graphpalace.store.store import Store

logger = logging.getLogger(__name__)

Vectors = NDArray[np.float32]

# Stored palaces hold vectors for exactly these sentences. They have nothing in common, so the cosine between them
# also tells what "unrelated" means to a model.
_PROBES = [
    "The invoice is due on Friday.",
    "Whales migrate thousands of miles.",
    "Please restart the router.",
    "She painted the fence green.",
    "Add two eggs and stir well.",
    "The senate passed the bill.",
    "My knee hurts when I run.",
    "Prime numbers never end.",
]
# An int8 model's vectors differ a little from one processor to another; another model's differ a lot.
_SAME_MODEL_COSINE = 0.98
_MOST_REMEMBERED = 20_000
_SURROGATES = re.compile("[\ud800-\udfff]")


class LoadedEmbedder(NamedTuple):
    """A model that is known to make the palace's vectors of one generation."""

    model: Model
    generation: int
    width: int
    baseline_cosine: float
    """The usual cosine of two texts that have nothing in common."""
    remembered: dict[str, Vectors]
    last_query: dict[str, Vectors]

    def documents(self, texts: Sequence[str], *, remember: bool = False) -> Vectors:
        """With `remember`, each vector is kept until its text is next stored."""
        if not (remember or self.remembered):
            return _embed(self.model, self.model.documents, texts, self.width)
        take = self.remembered.get if remember else self.remembered.pop
        known = {text: vector for text in set(texts) if (vector := take(text, None)) is not None}
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known |= zip(new, _embed(self.model, self.model.documents, new, self.width), strict=True)
        if remember:
            self.remembered.update(known)
            for oldest in list(self.remembered)[:-_MOST_REMEMBERED]:
                self.remembered.pop(oldest, None)
        return np.array([known[text] for text in texts])

    def query(self, text: str) -> Vectors:
        query = self.model.query
        embed = self.model.documents if query is None else lambda texts: [query(texts[0])]
        vector: Vectors = _embed(self.model, embed, [text], self.width)[0]
        self.last_query.clear()
        self.last_query[text] = vector
        return vector


class Encoder:
    def __init__(self, store: Store, chosen: Model | None, config: EmbeddingConfig) -> None:
        self._store, self._chosen, self._config = store, chosen, config
        self._embedder: LoadedEmbedder | None = None
        self._deadline = Deadline(config.query_seconds)
        self.identity = store.embedder()
        if chosen and self.identity.probes and chosen.name != self.identity.name:
            raise self._mismatch(chosen)
        if not chosen and config.model and self.identity.probes and self._configured() != self.identity.name:
            message = "embedding.model is %s, but this palace keeps its own embedder, %s. To change it, run: reembed %s"
            logger.warning(message, config.model, self.identity.name, config.model)
        if chosen and is_object(chosen.name) and self.identity.probes:
            self._check_chosen_object()

    @property
    def name(self) -> str:
        """The recorded name. Until a palace has vectors, the caller's choice or the setting may replace it."""
        if self.identity.probes is None and (self._chosen or self._config.model):
            return self._chosen.name if self._chosen else self._configured()
        return self.identity.name or DEFAULT_EMBEDDER

    def for_store(self, store: Store) -> "Encoder":
        """The encoder of a copy of the palace."""
        return Encoder(store, self._chosen, self._config)

    def _configured(self) -> str:
        return model_for(self._config.model, self._config).name

    def claim(self) -> None:
        """Record the name before any vectors exist, so that no other process embeds the waiting drawers its own way."""
        if self.identity.probes is None and self.identity.name != self.name:
            self._record(self.name, None, self.identity.generation)

    @property
    def loaded(self) -> bool:
        return self._embedder is not None

    def problem(self) -> str | None:
        """Why search is by words only, as far as can be told without loading the model."""
        try:
            if not self.loaded:
                self._model().check()
        except PalaceError as error:
            return str(error)
        return None

    def follow(self, generation: int) -> None:
        """Notice that another process has changed the embedder."""
        if generation > self.identity.generation:
            self.identity = self._store.embedder()
            self._embedder = None

    def load(self) -> LoadedEmbedder:
        """Load the model if need be, and make sure that it is the recorded one."""
        embedder = self._embedder
        if embedder is None or embedder.generation != self.identity.generation:
            self.identity = self._store.embedder()
            model, probes = within_turn(partial(_as_recorded, self.identity, self._model()))
            if self.identity.probes is None:
                self._record(model.name, probes, self.identity.generation)
            # The record fails if another process has just claimed the name.
            while (identity := self.identity).probes is None and identity.name == model.name:
                self._record(model.name, probes, identity.generation)
            if not is_same(identity, model.name, probes):
                raise self._mismatch(model)
            embedder = LoadedEmbedder(model, identity.generation, probes.shape[1], baseline_cosine(identity), {}, {})
            self._embedder = embedder
        return embedder

    def query(self, text: str, *, patient: bool = False) -> tuple[LoadedEmbedder, Vectors]:
        """A question's vector and its maker. Unless `patient`, an endpoint has only `query_seconds` to give it."""

        def embed() -> tuple[LoadedEmbedder, Vectors]:
            embedder = self.load()
            return embedder, embedder.query(text)

        return self._deadline.call(embed) if is_endpoint(self.name) and not patient else embed()

    def switch(self, embedder: object) -> None:
        """Make another model the palace's. From that moment the old vectors are never read."""
        model = model_for(embedder, self._config)
        model.prepare()
        probes = probe(model)
        self.identity = self._store.embedder()
        is_former = model.former and _nearest_way(self.identity, model)[0] is model.former
        if is_former or not is_same(self.identity, model.name, probes):
            self._record(model.name, probes, self.identity.generation + 1)
        self._chosen, self._embedder = model, None

    def _record(self, name: str, probes: Vectors | None, generation: int) -> None:
        new = EmbedderIdentity(name, None if probes is None else probes.astype("<f4").tobytes(), generation)
        self.identity = self._store.replace_embedder(self.identity, new)

    def _model(self) -> Model:
        if self._chosen:
            return self._chosen
        name = self.name
        if is_object(name):
            raise EmbedderError(
                f"This palace's embedder, {name}, is not at hand. Pass that object as embedder=, "
                "or change to another with: graphpalace reembed minilm"
            )
        return model_for(name, self._config)

    def _mismatch(self, model: Model) -> EmbedderMismatchError:
        other = f"another model that is also called {model.name}" if model.name == self.identity.name else model.name
        name = shlex.quote(model.name)
        command = "palace.reembed(embedder)" if is_object(model.name) else f"graphpalace reembed {name}"
        return EmbedderMismatchError(
            f"This palace was embedded with {self.identity.name}, not with {other}. Open it with its own embedder "
            f"or with none. To change the embedder, open it with none and run `{command}`, which can be resumed."
        )

    def _check_chosen_object(self) -> None:
        """An object's name says little, so check its vectors now. A slow or failing one is checked at first use."""
        mismatches: list[EmbedderMismatchError] = []

        def check() -> None:
            try:
                self.load()
            except EmbedderMismatchError as mismatch:
                mismatches.append(mismatch)
            except PalaceError:
                pass

        checker = threading.Thread(target=check, name="graphpalace-probe", daemon=True)
        checker.start()
        checker.join(min(1.0, self._config.wait_seconds))
        if mismatches:
            raise mismatches[0]


def recorded_width(identity: EmbedderIdentity) -> int:
    return len(identity.probes or b"") // 4 // len(_PROBES)


def baseline_cosine(identity: EmbedderIdentity) -> float:
    """The mean cosine between the recorded probes, so no model need be loaded."""
    if not identity.probes:
        return 0.0
    recorded = np.frombuffer(identity.probes, "<f4").reshape(len(_PROBES), -1)
    return float(np.clip((recorded @ recorded.T)[np.triu_indices(len(_PROBES), 1)].mean(), 0, 0.95))


def probe(model: Model) -> Vectors:
    return _embed(model, model.documents, _PROBES, None)


def _as_recorded(identity: EmbedderIdentity, model: Model) -> tuple[Model, Vectors]:
    """The model as it made the palace's vectors, if it did, with its probes."""
    if identity.probes is not None:
        way, probes = _nearest_way(identity, model)
        if same_vectors(identity, probes):
            return way, probes
    model.prepare()
    return _nearest_way(identity, model)


def _nearest_way(identity: EmbedderIdentity, model: Model) -> tuple[Model, Vectors]:
    if model.former is None or identity.probes is None:
        return model, probe(model)
    former = model.former, probe(model.former)
    try:
        present = model, probe(model)
    except EmbedderError:
        if not same_vectors(identity, former[1]):
            raise
        return former
    # A prompt may move vectors so little that both would pass for the recorded ones.
    return min(present, former, key=lambda way: _distance(identity, way[1]))


def is_same(identity: EmbedderIdentity, name: str | None, probes: Vectors) -> bool:
    return identity.name == name and same_vectors(identity, probes)


def same_vectors(identity: EmbedderIdentity, probes: Vectors) -> bool:
    return _distance(identity, probes) <= 2 * (1 - _SAME_MODEL_COSINE)


def _distance(identity: EmbedderIdentity, probes: Vectors) -> float:
    """The greatest squared distance between a probe and the recorded one."""
    if identity.probes is None or len(identity.probes) != probes.nbytes:
        return np.inf
    recorded = np.frombuffer(identity.probes, "<f4").reshape(probes.shape)
    return float(((recorded - probes) ** 2).sum(axis=1).max())


def _embed(model: Model, embed: Callable[[list[str]], Any], texts: Sequence[str], width: int | None) -> Vectors:
    """Unit vectors, or an error that says what the model did wrong."""
    texts = [text if text.isascii() else _SURROGATES.sub("\ufffd", text) for text in texts]
    try:
        vectors = np.asarray(within_turn(partial(embed, texts)), np.float32)
    except PalaceError:
        raise
    except Exception as error:
        raise EmbedderError(f"The embedder {model.name} failed: {error!r}. Mend it, then try again.") from error
    if vectors.ndim != 2 or not vectors.size or vectors.shape != (len(texts), width or vectors.shape[1]):
        raise EmbedderError(
            f"The embedder {model.name} gave the shape {vectors.shape} for {len(texts)} texts. "
            "It must give one vector for each text, always of the same width."
        )
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    if not np.isfinite(lengths).all():
        raise EmbedderError(f"The embedder {model.name} gave NaN or infinity. It must give finite numbers.")
    unit: Vectors = vectors / np.maximum(lengths, np.float32(1e-20))[:, None]
    return unit
