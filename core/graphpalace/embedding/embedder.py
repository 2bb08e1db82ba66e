"""The Embedder protocol, and the embedder that an `embedder=` argument stands for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import ArrayLike

from graphpalace import checks
from graphpalace.config import EmbeddingConfig
from graphpalace.embedding import hashed
from graphpalace.embedding.onnx import OnnxEmbedder
from graphpalace.embedding.openai import OpenAIEmbedder
from graphpalace.embedding.recipe import Recipe
from graphpalace.embedding.static import StaticEmbedder
from graphpalace.errors import InputError, shown

DEFAULT_EMBEDDER = "minilm"
_MINILM = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
_MULTILINGUAL = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    "?file=onnx/model_quint8_avx2.onnx"
)
_OBJECT = "object:"


class Embedder(Protocol):
    """Your own model. If it embeds questions differently from stored text, also give it `embed_query(text)`."""

    @property
    def name(self) -> str:
        """Recorded in the palace. It must be known without loading the model."""

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        """One vector for each text."""


@dataclass(frozen=True)
class Model:
    """Any kind of embedder, behind one face."""

    name: str
    documents: Callable[[list[str]], ArrayLike]
    query: Callable[[str], ArrayLike] | None = None
    check: Callable[[], object] = lambda: None
    """Raises if the model is plainly not at hand. It loads nothing and opens no connection."""
    prepare: Callable[[], object] = lambda: None
    """Fetches what the model may lack, when a palace takes it on or finds its vectors wrong."""
    former: "Model | None" = None
    """The way in which the first release used the model. A palace that holds such vectors keeps to it."""


def is_object(name: str) -> bool:
    """Whether the name is that of a Python object, which only the caller can supply."""
    return name.startswith(_OBJECT)


def is_endpoint(name: str) -> bool:
    return name.startswith("openai:")


def model_for(embedder: object, config: EmbeddingConfig) -> Model:
    if isinstance(embedder, str):
        if embedder == "hashed":
            return Model(embedder, hashed.embed)
        built_in = _built_in(checks.name(embedder, "embedder"), config)
        if isinstance(built_in, OnnxEmbedder):
            return _onnx_model(built_in)
        return Model(built_in.name, built_in.embed, check=built_in.check)
    given: Any = embedder
    if not isinstance(given, type):
        if hasattr(given, "embed_documents") and hasattr(given, "embed_query"):
            return Model(_name_of(given), given.embed_documents, given.embed_query)
        if hasattr(given, "get_text_embedding_batch") and hasattr(given, "get_query_embedding"):
            return Model(_name_of(given), given.get_text_embedding_batch, given.get_query_embedding)
        if hasattr(given, "embed"):
            return Model(_name_of(given), given.embed, getattr(given, "embed_query", None))
    raise InputError(
        f'embedder must be a name such as "minilm", an object with `name` and `embed(texts)`, or a LangChain or '
        f"LlamaIndex embedding model, not {shown(embedder)}."
    )


def _built_in(name: str, config: EmbeddingConfig) -> OnnxEmbedder | StaticEmbedder | OpenAIEmbedder:
    match name.partition(":"):
        case ("minilm", "", ""):
            return OnnxEmbedder(_MINILM, name="minilm", recipe=Recipe())
        case ("multilingual", "", ""):
            return OnnxEmbedder(_MULTILINGUAL, name="multilingual", recipe=Recipe(window=128))
        case ("model2vec", "", ""):
            return StaticEmbedder("minishlab/potion-retrieval-32M")
        case ("model2vec", _, source) if source:
            return StaticEmbedder(source)
        case ("onnx", _, source) if source:
            return OnnxEmbedder(source)
        case ("openai", _, model) if model:
            return OpenAIEmbedder(model, config)
    raise InputError(
        f"Unknown embedder {shown(name)}. Use minilm, multilingual, hashed, model2vec, model2vec:<repo or folder>, "
        "onnx:<repo or folder> or openai:<model>."
    )


def _onnx_model(onnx: OnnxEmbedder) -> Model:
    plain = onnx.plain()
    former = Model(plain.name, plain.embed) if plain else None
    return Model(onnx.name, onnx.embed, onnx.embed_query, onnx.check, onnx.prepare, former)


def _name_of(embedder: object) -> str:
    if isinstance(name := getattr(embedder, "name", None), str):
        return _OBJECT + checks.name(name, "The embedder's name")
    models = (getattr(embedder, attribute, None) for attribute in ("model_name", "model", "model_id"))
    model = next((model for model in models if isinstance(model, str) and model != "unknown"), None)
    return _OBJECT + type(embedder).__name__ + (f":{model}" if model else "")
