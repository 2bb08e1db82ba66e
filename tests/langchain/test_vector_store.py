import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.indexing import InMemoryRecordManager, index

from graphpalace import EmbedderMismatchError, InputError, Palace
from graphpalace_plugins.langchain import PalaceChatMessageHistory, PalaceEmbeddings, PalaceStore, PalaceVectorStore
from tests.support import WordEmbedder, contents

TEXTS = ["The ferry leaves at six", "The ferry leaves at six sharp", "Ferry tickets cost ten euros", "I play the oboe"]


def texts(documents):
    return [document.page_content for document in documents]


@pytest.fixture
def store(palace):
    return PalaceVectorStore.from_texts(TEXTS, metadatas=[{"n": n} for n in range(4)], palace=palace)


def test_scores_suit_a_threshold(real_palace):
    store = PalaceVectorStore.from_texts(TEXTS, PalaceEmbeddings(real_palace))
    retriever = store.as_retriever(search_type="similarity_score_threshold", search_kwargs={"score_threshold": 0.2})
    assert texts(retriever.invoke("Which woodwind instrument do I play?")) == [TEXTS[3]]
    assert retriever.invoke("quantum chromodynamics") == []


def test_every_kind_of_search_is_filtered(store):
    vector, only = store.embeddings.embed_query("ferry"), {"filter": {"n": {"$gte": 2}}}
    for found in (
        store.similarity_search("ferry", 2, **only),
        store.similarity_search("ferry", 2, mode="vectors", **only),
        store.similarity_search("", 2, **only),
        store.similarity_search_by_vector(vector, 2, **only),
        store.max_marginal_relevance_search("ferry", 2, **only),
        store.max_marginal_relevance_search_by_vector(vector, 2, **only),
    ):
        assert texts(found) == TEXTS[2:]


def test_mmr_passes_over_a_near_copy(store):
    assert set(texts(store.max_marginal_relevance_search("ferry leaves", 2, lambda_mult=1))) == set(TEXTS[:2])
    assert len(set(texts(store.max_marginal_relevance_search("ferry leaves", 2, lambda_mult=0.3))) & {*TEXTS[:2]}) == 1


def test_nothing_is_embedded_twice():
    embedder = WordEmbedder()
    with Palace(":memory:", embedder=embedder) as palace:
        store = PalaceVectorStore(palace)
        store.embeddings.embed_documents(TEXTS)
        store.add_texts(TEXTS)
        store.max_marginal_relevance_search("ferry")
    assert [embedder.texts.count(text) for text in (*TEXTS, "ferry")] == [1] * 5


def test_a_users_underscored_keys_come_back_and_another_stores_are_hidden(palace):
    store = PalaceVectorStore(palace, collection="docs")
    mine = [Document("", id="a", metadata={"_id": 7}), Document("same", id="b"), Document("same", id="c")]
    store.add_documents(mine)
    palace.add("theirs", id="d", metadata={"page": 1, "_node": "{}"}, collection="docs")
    assert store.get_by_ids(list("abcd")) == [*mine, Document("theirs", id="d", metadata={"page": 1})]


def test_clearing_touches_only_its_own_documents(store, palace):
    palace.add("A memory")
    others = [PalaceVectorStore(palace, collection="other"), PalaceVectorStore(palace.for_tenant("ana"))]
    for other in others:
        other.add_texts(["Kept"])
    store.delete([])
    assert len(store.similarity_search("ferry")) == 4
    store.delete()
    assert store.similarity_search("ferry") == [] and contents(palace.list()) == ["A memory"]
    assert [texts(other.similarity_search("kept")) for other in others] == [["Kept"], ["Kept"]]


@pytest.mark.parametrize("collection", ["default", "graphpalace.identity", None, " "])
@pytest.mark.parametrize(
    "make", [PalaceStore, PalaceVectorStore, lambda palace, **options: PalaceChatMessageHistory(palace, "s", **options)]
)
def test_no_store_takes_the_memories_collection(palace, make, collection):
    with pytest.raises(InputError, match="collection"):
        make(palace, collection=collection)


@pytest.mark.parametrize(
    "call",
    [
        lambda store: store.similarity_search("a", where={"n": 1}),
        lambda store: store.similarity_search("a", filter={"n": {"$like": 1}}),
        lambda store: store.similarity_search("a", filter=lambda document: True),
        lambda store: store.similarity_search("a", mode="fuzzy"),
        lambda store: store.similarity_search_by_vector([1.0, 2.0]),
        lambda store: store.max_marginal_relevance_search("a", lambda_mult=2),
        lambda store: store.delete(where={"n": 1}),
        lambda store: store.add_texts("text"),
        lambda store: store.add_texts(["a", "b"], ids=["one"]),
        lambda store: store.add_texts(["a", "b"], [{}, {"bad": object()}]),
    ],
)
def test_what_is_not_supported_is_an_error_and_changes_nothing(store, call):
    with pytest.raises(InputError):
        call(store)
    assert texts(store.similarity_search("", 9)) == TEXTS


async def test_another_model_is_refused_unless_the_palace_is_made_with_it(palace):
    model = DeterministicFakeEmbedding(size=64)
    with pytest.raises(EmbedderMismatchError):
        PalaceVectorStore.from_texts(TEXTS, model, palace=palace)
    store = await PalaceVectorStore.afrom_documents([Document(text) for text in TEXTS], model)
    with store.palace:
        again = PalaceVectorStore(store.palace, embedding=model)
        assert texts(again.similarity_search_by_vector(model.embed_query(TEXTS[2]), 1)) == [TEXTS[2]]


def test_the_indexing_api_keeps_it_in_step(palace):
    store, records = PalaceVectorStore(palace), InMemoryRecordManager("docs")
    for kept in TEXTS, TEXTS[2:]:
        index([Document(text) for text in kept], records, store, cleanup="full", key_encoder="sha256")
        assert texts(store.similarity_search("", 9)) == kept


def test_a_search_by_vector_needs_its_model_named(real_palace):
    model = PalaceEmbeddings(real_palace)
    named, vector = PalaceVectorStore.from_texts(TEXTS, model), model.embed_query("woodwind")
    assert texts(named.similarity_search_by_vector(vector, 1)) == [TEXTS[3]]
    unnamed = PalaceVectorStore(real_palace)
    for search in unnamed.similarity_search_by_vector, unnamed.max_marginal_relevance_search_by_vector:
        with pytest.raises(InputError, match="embedding="):
            search(vector)


def test_a_blank_document_is_kept_but_never_found(store):
    ids = store.add_texts(["", "  "])
    assert texts(store.get_by_ids(ids)) == ["", "  "]
    assert set(texts(store.similarity_search("boat", 9, mode="vectors"))) == set(TEXTS)


async def test_documents_may_come_from_a_generator_and_keep_their_ids(palace):
    documents = [Document(text, id=text) for text in TEXTS]
    store = PalaceVectorStore.from_documents(iter(documents[:2]), palace=palace, ids=None)
    store.add_documents(iter(documents[2:3]), ids=None)
    await store.aadd_documents(iter(documents[3:]))
    assert store.get_by_ids(TEXTS) == documents


def test_the_filter_may_come_third_as_in_chroma(store):
    assert texts(store.similarity_search("ferry", 2, {"n": 2})) == [TEXTS[2]]


def test_a_bad_mode_fails_at_once(palace):
    with pytest.raises(InputError, match="mode"):
        PalaceVectorStore(palace, mode="fuzzy")
