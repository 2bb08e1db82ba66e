"""A palace's search as a LlamaIndex retriever."""

import asyncio
from collections.abc import Mapping
from datetime import date
from typing import Any, Literal

from llama_index.core.callbacks import CallbackManager
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from graphpalace import Drawer, InputError, Palace
from graphpalace_plugins.hooks.adapting import require_palace, whole_number
from graphpalace_plugins.hooks.withholding import search_allowed
from graphpalace_plugins.llamaindex.nodes import users_metadata

_FIELDS = ("kind", "collection", "wing", "room", "conversation", "message_id", "role", "speaker")
_SHOWN_TO_THE_MODEL = ("at", "role", "speaker")


class PalaceRetriever(BaseRetriever):
    """Gives a node for each of the `k` best drawers, with the hit's `score`, and none for a blank query.

    `similarity_top_k` is another name for `k`, and with neither it is 10. The filters are those of `Palace.search`.

    Raises `InputError` for a bad filter, a `k` below 1, or if the two names are given different values.
    """

    def __init__(
        self,
        palace: Palace,
        *,
        k: int | None = None,
        similarity_top_k: int | None = None,
        wing: str | None = None,
        room: str | None = None,
        conversation: str | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        where: Mapping[str, Any] | None = None,
        collection: str | None = None,
        mode: Literal["hybrid", "terms", "vectors"] = "hybrid",
        callback_manager: CallbackManager | None = None,
    ) -> None:
        require_palace(palace)
        if k is not None and similarity_top_k not in (None, k):
            raise InputError(f"k={k!r} and similarity_top_k={similarity_top_k!r} are one setting. Pass only one.")
        super().__init__(callback_manager=callback_manager)
        self.similarity_top_k = next(count for count in (k, similarity_top_k, 10) if count is not None)
        whole_number(self.similarity_top_k, "k", 1)
        self._palace, self._mode = palace, mode
        self._filters: dict[str, Any] = {"wing": wing, "room": room, "conversation": conversation, "where": where}
        self._filters |= {"since": since, "until": until, "collection": collection}
        palace.list(limit=0, **self._filters)  # a bad filter fails now, not at the first question

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        if not query_bundle.query_str.strip():
            return []
        hits = search_allowed(
            self._palace, query_bundle.query_str, self.similarity_top_k, mode=self._mode, **self._filters
        )
        return [NodeWithScore(node=_node(hit.drawer), score=hit.score) for hit in hits]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(drawer: Drawer) -> TextNode:
    fields = {name: value for name in _FIELDS if (value := getattr(drawer, name)) is not None}
    fields |= {"id": drawer.id, "at": drawer.at.isoformat()}
    return TextNode(
        id_=drawer.id,
        text=drawer.content,
        metadata=users_metadata(drawer) | fields,
        excluded_llm_metadata_keys=[name for name in fields if name not in _SHOWN_TO_THE_MODEL],
        excluded_embed_metadata_keys=list(fields),
    )
