"""One collection of a palace as a LlamaIndex vector store."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores.types import (
    BasePydanticVectorStore,
    MetadataFilters,
    VectorStoreQuery,
    VectorStoreQueryResult,
)
from pydantic import PrivateAttr

from graphpalace import Drawer, EmbedderMismatchError, InputError, Palace
from graphpalace_plugins.hooks.adapting import require_own_collection, require_palace
from graphpalace_plugins.llamaindex.backing import Unpicklable
from graphpalace_plugins.llamaindex.filters import as_where
from graphpalace_plugins.llamaindex.nodes import DOCUMENT_ID, as_node, as_note
from graphpalace_plugins.llamaindex.querying import Search


class PalaceVectorStore(Unpicklable, BasePydanticVectorStore):
    """Nodes in one collection of a palace, which embeds each node's text and each query's text itself.

    `embed_model` is only for queries that have a vector and no text. It names the model that makes those vectors.

    Raises `InputError` if `collection` is one of the palace's own. Pickling it raises `PalaceError`.
    """

    _palace: Palace = PrivateAttr()
    _collection: str = PrivateAttr()
    _embed_model: BaseEmbedding | None = PrivateAttr()
    _matched: str | None = PrivateAttr(default=None)

    def __init__(
        self, palace: Palace, *, collection: str = "llamaindex", embed_model: BaseEmbedding | None = None
    ) -> None:
        # Some retrievers send a vector and no text, and only to a store that asks for one.
        super().__init__(stores_text=True, is_embedding_query=embed_model is not None)
        self._palace = require_palace(palace)
        self._collection = require_own_collection(palace, collection)
        self._embed_model = embed_model

    @classmethod
    def class_name(cls) -> str:
        """The name under which LlamaIndex knows this class."""
        return "PalaceVectorStore"

    @property
    def client(self) -> Palace:
        """The palace."""
        return self._palace

    @property
    def collection(self) -> str:
        """The name of the collection that holds the nodes."""
        return self._collection

    def add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        """Store all the nodes or none, and return their ids.

        A node replaces the one that has its id. Its own `embedding` is not kept.

        Raises `InputError` for what is not a node, holds what JSON cannot, or has the metadata key "_llamaindex".
        """
        return [drawer.id for drawer in self._palace.add_many(map(as_note, nodes), collection=self._collection)]

    def get_nodes(self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None) -> list[BaseNode]:
        """Return the nodes that pass `filters`: those of `node_ids` in the order asked, or with None all, as stored."""
        return [as_node(drawer) for drawer in self._drawers(node_ids, filters)]

    def delete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        """Delete the nodes that came from a document.

        Raises `InputError`, and deletes nothing, if `ref_doc_id` is not a string or any other option is given.
        """
        _refuse_options(delete_kwargs, "ref_doc_id")
        if not isinstance(ref_doc_id, str):
            raise InputError(f"ref_doc_id must be a document's id, not {ref_doc_id!r}.")
        self._delete(self._palace.list(where={DOCUMENT_ID: ref_doc_id}, collection=self._collection))

    def delete_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None, **delete_kwargs: Any
    ) -> None:
        """Delete the nodes that `get_nodes` gives for these arguments.

        Raises `InputError`, and deletes nothing, if neither is given or any other option is.
        """
        _refuse_options(delete_kwargs, "node_ids or filters")
        if node_ids is None and not as_where(filters):
            raise InputError("delete_nodes needs node_ids or filters. To delete every node, call clear().")
        self._delete(self._drawers(node_ids, filters))

    def clear(self) -> None:
        """Delete everything in this tenant's collection, whoever stored it."""
        self._palace.erase_collection(self._collection)

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        """Return the best nodes with their scores, by the query's text, or by its vector if it has no text.

        The modes are default, hybrid, text_search, sparse and mmr. The only keyword is `mmr_threshold`.

        Raises `InputError` for another mode or keyword, a bad filter or number, or a query by vector on a store with no
        `embed_model`. Raises `EmbedderMismatchError` if that model does not give the palace's vectors.
        """
        query = replace(query, mmr_threshold=kwargs.pop("mmr_threshold", query.mmr_threshold))
        if kwargs:
            raise InputError(f"The store has no query option {', '.join(kwargs)}. It takes only mmr_threshold.")
        search = Search(self._palace, self._collection, query)
        if search.by_vector:
            self._check_embed_model()
        found = search.run()
        return VectorStoreQueryResult(
            nodes=[as_node(drawer) for drawer, _ in found],
            similarities=[score for _, score in found],
            ids=[drawer.id for drawer, _ in found],
        )

    async def async_add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        """`add`, in a thread."""
        return await asyncio.to_thread(self.add, nodes, **kwargs)

    async def aget_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None
    ) -> list[BaseNode]:
        """`get_nodes`, in a thread."""
        return await asyncio.to_thread(self.get_nodes, node_ids, filters)

    async def adelete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        """`delete`, in a thread."""
        await asyncio.to_thread(self.delete, ref_doc_id, **delete_kwargs)

    async def adelete_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None, **delete_kwargs: Any
    ) -> None:
        """`delete_nodes`, in a thread."""
        await asyncio.to_thread(self.delete_nodes, node_ids, filters, **delete_kwargs)

    async def aclear(self) -> None:
        """`clear`, in a thread."""
        await asyncio.to_thread(self.clear)

    async def aquery(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        """`query`, in a thread."""
        return await asyncio.to_thread(self.query, query, **kwargs)

    def _drawers(self, ids: list[str] | None, filters: MetadataFilters | None) -> list[Drawer]:
        where = as_where(filters)
        if ids is None:
            return self._palace.list(where=where, order="stored", collection=self._collection)
        named = self._palace.get_many(ids, collection=self._collection)
        if not where:
            return named
        passing = {drawer.id for drawer in self._drawers(None, filters)}
        return [drawer for drawer in named if drawer.id in passing]

    def _delete(self, drawers: list[Drawer]) -> None:
        self._palace.delete_many([drawer.id for drawer in drawers], collection=self._collection)

    def _check_embed_model(self) -> None:
        """Raise unless the query's vector is known to come from the palace's model. Another would find nonsense."""
        if self._embed_model is None:
            raise InputError(
                "This query has only a vector. Give it a query_str, or name the vector's model: "
                "PalaceVectorStore(palace, embed_model=PalaceEmbedding(palace))."
            )
        embeddings = self._palace.embeddings
        if self._matched != embeddings.name and not embeddings.matches(self._embed_model):
            raise EmbedderMismatchError(
                f"The store's embed_model does not give the vectors of this palace's embedder, {embeddings.name}. "
                "Use PalaceEmbedding(palace), or query by text."
            )
        self._matched = embeddings.name


def _refuse_options(options: dict[str, Any], known: str) -> None:
    """A misspelt filter that was ignored would widen the deletion."""
    if options:
        raise InputError(f"Nothing was deleted, since there is no option {', '.join(options)}. Use {known}.")
