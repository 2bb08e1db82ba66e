"""A palace's embedder as a LlamaIndex embedding model."""

import asyncio
import re
from typing import Any

from llama_index.core.embeddings import BaseEmbedding
from pydantic import PrivateAttr

from graphpalace import Palace
from graphpalace_plugins.hooks.adapting import require_palace
from graphpalace_plugins.llamaindex.backing import Unpicklable

# A model is handed only strings, so a node's metadata is known by its shape: "key: value" lines, then a blank one.
_METADATA_LINES = re.compile(r"\A(?:[^\n:]{1,64}:(?: [^\n]*)?\n)+\n(?=\s*\S)")


class PalaceEmbedding(Unpicklable, BaseEmbedding):
    """Embeds a node's text as the palace does, so that `PalaceVectorStore` need not embed it again.

    The metadata lines that LlamaIndex puts before the text are left out. For another vector store,
    `embed_metadata=True` embeds each string whole. `options` are `BaseEmbedding`'s. Pickling it raises `PalaceError`.
    """

    embed_metadata: bool = False

    _palace: Palace = PrivateAttr()

    def __init__(self, palace: Palace, *, embed_metadata: bool = False, **options: Any) -> None:
        name = require_palace(palace).embeddings.name
        fields: dict[str, Any] = {"model_name": name, "embed_batch_size": 256, "embed_metadata": embed_metadata}
        super().__init__(**fields | options)
        self._palace = palace

    @classmethod
    def class_name(cls) -> str:
        """The name under which LlamaIndex knows this class."""
        return "PalaceEmbedding"

    def _get_query_embedding(self, query: str) -> list[float]:
        vector: list[float] = self._palace.embeddings.query(query).tolist()
        return vector

    def _get_text_embedding(self, text: str) -> list[float]:
        return self._get_text_embeddings([text])[0]

    def _get_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        if not self.embed_metadata:
            texts = [_METADATA_LINES.sub("", text) for text in texts]
        vectors: list[list[float]] = self._palace.embeddings.documents(texts).tolist()
        return vectors

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return await asyncio.to_thread(self._get_query_embedding, query)

    async def _aget_text_embedding(self, text: str) -> list[float]:
        return await asyncio.to_thread(self._get_text_embedding, text)

    async def _aget_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        return await asyncio.to_thread(self._get_text_embeddings, texts)
