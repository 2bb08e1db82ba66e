"""A LangChain vector store in one collection of a palace."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Self, get_args

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore

from graphpalace import Drawer, InputError, Palace
from graphpalace_plugins.hooks.adapting import require_own_collection, require_palace, whole_number
from graphpalace_plugins.langchain import checks
from graphpalace_plugins.langchain.documents import as_note, as_stored_document
from graphpalace_plugins.langchain.embeddings import PalaceEmbeddings, require_same_model

Found = list[tuple[Drawer, float]]
Filter = Mapping[str, Any] | None
Mode = Literal["hybrid", "terms", "vectors"]


class PalaceVectorStore(VectorStore):
    """Documents that the palace embeds and ranks. Searches take `filter=`, in the language of `where=`.

    `mode` is that of `Palace.search`, and a search by text can override it. `embedding` names the model that makes the
    vectors for a search by vector, and is not needed for a search by text.

    Raises `EmbedderMismatchError` if `embedding` does not give the palace's vectors, and `InputError` for a bad `mode`
    or a `collection` that is the palace's own. Adding, deleting and searching raise `InputError` for an unknown option.
    """

    def __init__(
        self,
        palace: Palace,
        *,
        collection: str = "langchain.documents",
        mode: Mode = "hybrid",
        embedding: Embeddings | None = None,
    ) -> None:
        self.palace = require_palace(palace)
        self.collection = require_own_collection(palace, collection)
        self._mode = _checked_mode(mode)
        self._embedding = embedding
        self._matched: str | None = None
        if embedding is not None:
            self._check_embedding()

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings | None = None,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        palace: Palace | None = None,
        **options: Any,
    ) -> Self:
        """Return a store with these texts added. `options` may be `collection` and `mode`.

        With no `palace`, it uses that of a `PalaceEmbeddings`, or else a new one in memory with `embedding`, which is
        not saved.
        """
        checks.known_options(("palace", "ids", "collection", "mode"), options, "from_texts")
        if palace is None and isinstance(embedding, PalaceEmbeddings):
            palace = embedding.palace
        elif palace is None:
            palace, embedding = Palace(":memory:", embedder=embedding), None
        store = cls(palace, embedding=embedding, **options)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    @classmethod
    def from_documents(cls, documents: Iterable[Document], embedding: Embeddings | None = None, **options: Any) -> Self:
        """As `from_texts`, with each document's own id unless `ids` is given."""
        return cls.from_texts(embedding=embedding, **_as_texts(documents, options))

    @classmethod
    async def afrom_texts(
        cls,
        texts: list[str],
        embedding: Embeddings | None = None,
        metadatas: list[dict[str, Any]] | None = None,
        **options: Any,
    ) -> Self:
        """`from_texts`, in a thread."""
        return await asyncio.to_thread(cls.from_texts, texts, embedding, metadatas, **options)

    @classmethod
    async def afrom_documents(
        cls, documents: Iterable[Document], embedding: Embeddings | None = None, **options: Any
    ) -> Self:
        """`from_documents`, in a thread."""
        return await asyncio.to_thread(cls.from_documents, documents, embedding, **options)

    @property
    def embeddings(self) -> PalaceEmbeddings:
        """The palace's embedder, whichever `embedding` was given."""
        return PalaceEmbeddings(self.palace)

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **options: Any,
    ) -> list[str]:
        """Store all the texts or none, and return their ids.

        An id that is stored already is replaced. A text with no id is a new document, even if it is stored already.

        Raises `InputError` if `texts` is one string, or if `metadatas` or `ids` lacks one entry for each text.
        """
        # LangChain's indexing API passes batch_size, and the palace batches by itself.
        checks.known_options(("metadatas", "ids", "batch_size"), options, "Adding")
        if isinstance(texts, str):
            raise InputError("texts must be a list, not one string. Put it in [ ].")
        texts = list(texts)
        notes = map(as_note, texts, _one_each(metadatas, texts, "metadatas"), _one_each(ids, texts, "ids"))
        return [drawer.id for drawer in self.palace.add_many(notes, collection=self.collection)]

    def add_documents(self, documents: Iterable[Document], **options: Any) -> list[str]:
        """As `add_texts`, with each document's own id unless `ids` is given."""
        return self.add_texts(**_as_texts(documents, options))

    async def aadd_texts(
        self, texts: Iterable[str], metadatas: list[dict[str, Any]] | None = None, **options: Any
    ) -> list[str]:
        """`add_texts`, in a thread."""
        return await asyncio.to_thread(self.add_texts, texts, metadatas, **options)

    async def aadd_documents(self, documents: Iterable[Document], **options: Any) -> list[str]:
        """`add_documents`, in a thread."""
        return await asyncio.to_thread(self.add_documents, documents, **options)

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        """Return the documents that exist, in the order asked."""
        return [as_stored_document(drawer) for drawer in self.palace.get_many(ids, collection=self.collection)]

    def delete(self, ids: list[str] | None = None, **options: Any) -> bool:
        """Delete these documents, or with None every document of the store. It returns True even if none existed."""
        checks.known_options(("ids",), options, "delete")
        if ids is None:
            self.palace.erase_collection(self.collection)
        else:
            self.palace.delete_many(ids, collection=self.collection)
        return True

    def similarity_search(self, query: str, k: int = 4, filter: Filter = None, **options: Any) -> list[Document]:
        """Return the `k` best documents in the store's `mode`. A blank query lists the first `k` that were stored."""
        return [as_stored_document(drawer) for drawer, _ in self._search(query, k, filter, options)]

    def similarity_search_with_score(
        self, query: str, k: int = 4, filter: Filter = None, **options: Any
    ) -> list[tuple[Document, float]]:
        """As `similarity_search`. Each score is the hit's `similarity`, from 0 to 1, which need not fall in order."""
        return [(as_stored_document(drawer), score) for drawer, score in self._search(query, k, filter, options)]

    def similarity_search_by_vector(
        self, embedding: list[float], k: int = 4, filter: Filter = None, **options: Any
    ) -> list[Document]:
        """Return the `k` nearest documents, by cosine.

        Raises `InputError` if the vector has the wrong length, or if its model is not known: name it as the store's
        `embedding`, or open the palace with the model itself.
        """
        return [as_stored_document(drawer) for drawer, _ in self._nearest(embedding, k, filter, options)]

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, filter: Filter = None, **options: Any
    ) -> list[Document]:
        """Return `k` of the `fetch_k` best documents, weighing `similarity` against the cosine to those chosen.

        Raises `InputError` if `lambda_mult` is not from 0 (most varied) to 1 (most similar).
        """
        return self._by_mmr(self._search(query, _depth(k, fetch_k), filter, options), k, lambda_mult)

    def max_marginal_relevance_search_by_vector(
        self,
        embedding: list[float],
        k: int = 4,
        fetch_k: int = 20,
        lambda_mult: float = 0.5,
        filter: Filter = None,
        **options: Any,
    ) -> list[Document]:
        """As `max_marginal_relevance_search`, among the results of `similarity_search_by_vector`."""
        return self._by_mmr(self._nearest(embedding, _depth(k, fetch_k), filter, options), k, lambda_mult)

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return float

    def _search(self, query: str, k: int, where: Filter, options: Mapping[str, Any]) -> Found:
        checks.known_options(("k", "filter", "mode"), options, "A search")
        mode = _checked_mode(options.get("mode", self._mode))
        if isinstance(query, str) and not query.strip():  # the usual way to list a vector store
            drawers = self.palace.list(where=where, order="stored", limit=k, collection=self.collection)
            return [(drawer, 0.0) for drawer in drawers]
        hits = self.palace.search(query, k, where=where, mode=mode, collection=self.collection)
        return [(hit.drawer, hit.similarity) for hit in hits]

    def _nearest(self, vector: list[float], k: int, where: Filter, options: Mapping[str, Any]) -> Found:
        checks.known_options(("k", "filter"), options, "A search by vector")
        self._check_embedding()
        hits = self.palace.embeddings.nearest(vector, k, where=where, collection=self.collection)
        return [(hit.drawer, hit.similarity) for hit in hits]

    def _check_embedding(self) -> None:
        """Raise unless the caller's vectors are known to come from the palace's model. Others would find nonsense."""
        name = self.palace.embeddings.name
        if self._embedding is not None and self._matched != name:
            require_same_model(self.palace, self._embedding)
            self._matched = name
        elif self._embedding is None and not name.startswith("object:"):  # else the caller gave the palace its model
            raise InputError(
                "This search has only a vector. Search by text, or name the vector's model: "
                "PalaceVectorStore(palace, embedding=PalaceEmbeddings(palace))."
            )

    def _by_mmr(self, found: Found, k: int, lambda_mult: float) -> list[Document]:
        """LangChain's own MMR would need the query embedded a second time, and would ignore the match of its words."""
        if not isinstance(lambda_mult, int | float) or not 0 <= lambda_mult <= 1:
            raise InputError(f"lambda_mult must be a number from 0 to 1, not {lambda_mult!r}.")
        vectors = self.palace.embeddings.of([drawer.id for drawer, _ in found], collection=self.collection)
        left, chosen = {drawer.id: (drawer, score) for drawer, score in found}, list[Drawer]()
        overlap = dict.fromkeys(left, 0.0)
        while left and len(chosen) < k:
            best = max(left, key=lambda id: lambda_mult * left[id][1] - (1 - lambda_mult) * overlap[id])
            chosen.append(left.pop(best)[0])
            for id in left.keys() & vectors.keys() if best in vectors else ():
                overlap[id] = max(overlap[id], float(vectors[id] @ vectors[best]))
        return [as_stored_document(drawer) for drawer in chosen]


def _checked_mode(mode: Mode) -> Mode:
    if mode not in get_args(Mode):
        raise InputError(f"mode must be one of {', '.join(get_args(Mode))}, not {mode!r}.")
    return mode


def _as_texts(documents: Iterable[Document], options: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `add_texts`. LangChain's own way reads a generator twice, and so stores nothing."""
    listed = list(documents)
    if not all(isinstance(document, Document) for document in listed):
        raise InputError("documents must be a list of Document objects. For strings, use add_texts or from_texts.")
    ids = [document.id for document in listed] if options.get("ids") is None else options["ids"]
    texts, metadatas = [document.page_content for document in listed], [document.metadata for document in listed]
    return {"texts": texts, "metadatas": metadatas, **options, "ids": ids}


def _depth(k: int, fetch_k: int) -> int:
    return max(whole_number(k, "k"), whole_number(fetch_k, "fetch_k"))


def _one_each(values: Iterable[Any] | None, texts: list[str], what: str) -> list[Any]:
    if values is None:
        return [None] * len(texts)
    if isinstance(values, str | Mapping) or len(listed := list(values)) != len(texts):
        raise InputError(f"{what} must be a list with one entry for each of the {len(texts)} texts.")
    return listed
