import copy
import pickle
import threading
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from llama_index.core import Document, DocumentSummaryIndex, Settings, StorageContext, VectorStoreIndex
from llama_index.core.embeddings import MockEmbedding
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.llms import MockLLM
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.core.schema import ImageNode, IndexNode, MediaResource, Node, TextNode
from llama_index.core.vector_stores import (
    FilterOperator,
    MetadataFilter,
    MetadataFilters,
    SimpleVectorStore,
    VectorStoreQuery,
)

from graphpalace import EmbedderMismatchError, InputError, Palace, PalaceError
from graphpalace_plugins.llamaindex import PalaceEmbedding, PalaceVectorStore
from tests.support import Clock, WordEmbedder, contents

ROWS = {
    "a": ("red apples grow on trees", {"year": 2019, "by": "Ana", "tags": ["fruit", "red"]}),
    "b": ("red apples grow on tall trees", {"year": 2020, "by": "Ben", "tags": ["fruit"]}),
    "c": ("apples make cider", {"year": 2021.5, "by": "anabel", "tags": []}),
    "d": ("the ferry leaves at noon", {"by": ""}),
}


def nodes():
    return [TextNode(id_=id, text=text, metadata=metadata) for id, (text, metadata) in ROWS.items()]


def index_of(store, items=(), **options):
    context = StorageContext.from_defaults(vector_store=store)
    return VectorStoreIndex(list(items), storage_context=context, embed_model=PalaceEmbedding(store.client), **options)


def ids(found):
    return [node.node_id for node in found]


def only(key, operator, value):
    return MetadataFilters(filters=[MetadataFilter(key=key, operator=operator, value=value)])


@pytest.fixture
def store(palace):
    store = PalaceVectorStore(palace, embed_model=PalaceEmbedding(palace))
    store.add(nodes())
    return store


@pytest.fixture
def simple(palace):
    simple = SimpleVectorStore()
    simple.add(PalaceEmbedding(palace)(nodes()))
    return simple


YEAR, NAME, TAG = st.integers(2018, 2022), st.sampled_from(["Ana", "ana", "Ben", ""]), st.sampled_from(["fruit", "red"])
OPERANDS = {
    **dict.fromkeys(
        ["==", "!=", ">", ">=", "<", "<="], st.tuples(st.just("year"), YEAR) | st.tuples(st.just("by"), NAME)
    ),
    **dict.fromkeys(["in", "nin"], st.tuples(st.just("year"), st.lists(YEAR))),
    **dict.fromkeys(["any", "all"], st.tuples(st.just("tags"), st.lists(TAG, min_size=1))),
    **dict.fromkeys(["text_match", "text_match_insensitive"], st.tuples(st.just("by"), NAME)),
    "contains": st.tuples(st.just("tags"), TAG),
    "is_empty": st.tuples(st.sampled_from(["year", "by", "tags"]), st.none()),
}


@pytest.mark.parametrize("operator", FilterOperator)
def test_every_operator_and_condition_agrees_with_the_simple_store(store, simple, operator):
    vector = PalaceEmbedding(store.client).get_query_embedding("apples")

    @given(st.lists(OPERANDS[operator.value], max_size=2), st.sampled_from(["and", "or", "not"]))
    def agrees(operands, condition):
        parts = [MetadataFilter(key=key, operator=operator, value=value) for key, value in operands]
        filters = MetadataFilters(filters=parts, condition=condition)
        query = VectorStoreQuery(vector, 10, query_str="apples", filters=filters)
        assert (
            sorted(store.query(query).ids) == ids(store.get_nodes(filters=filters)) == sorted(simple.query(query).ids)
        )

    agrees()


def test_conditions_nest(store):
    neither = MetadataFilters(filters=[only("by", "==", "Ana"), only("year", ">", 2021)], condition="not")
    assert ids(store.get_nodes(filters=neither)) == ["b", "d"]
    assert ids(store.get_nodes(filters=MetadataFilters(filters=[neither, only("tags", "any", ["fruit"])]))) == ["b"]


@pytest.mark.parametrize("mode", ["default", "mmr"])
def test_a_vector_finds_what_it_finds_in_the_simple_store(store, simple, mode):
    query = VectorStoreQuery(PalaceEmbedding(store.client).get_query_embedding("red apples"), 3, mode=mode)
    ours, theirs = store.query(query, mmr_threshold=0.4), simple.query(query, mmr_threshold=0.4)
    assert ours.ids == theirs.ids
    assert ours.similarities == pytest.approx(theirs.similarities, abs=0.02)


def test_modes(real_palace):
    index = index_of(PalaceVectorStore(real_palace), nodes())

    def found(text, mode, **options):
        results = index.as_retriever(vector_store_query_mode=mode, **options).retrieve(text)
        assert mode == "mmr" or [r.score for r in results] == sorted((r.score for r in results), reverse=True)
        return ids(results)

    assert found("boat timetable", "default")[0] == found("boat timetable", "hybrid", alpha=0.5)[0] == "d"
    assert found("boat timetable", "text_search") == found("boat timetable", "hybrid", alpha=0) == []
    assert (
        found("cider", "text_search") == found("cider", "sparse") == found("cider", "hybrid", hybrid_top_k=1) == ["c"]
    )
    assert found("red apples", "default", alpha=1) in (["a", "b"], ["b", "a"])
    assert len({"a", "b"} & set(found("red apples", "mmr", vector_store_kwargs={"mmr_threshold": 0.3}))) == 1
    assert found(" ", "default") == []


@pytest.mark.parametrize(
    "options",
    [
        *({"mode": mode} for mode in ("svm", "semantic_hybrid", "linear_regression", "logistic_regression")),
        {"alpha": 2},
        {"similarity_top_k": 0},
        {"query_str": None},
        {"query_str": None, "query_embedding": [1.0]},
        {"query_str": None, "query_embedding": [1.0] * 64, "mode": "text_search"},
        {"filters": {"by": "Ana"}},
        {"filters": only("year", "in", 2020)},
        {"filters": only("$not", "==", 1)},
    ],
)
def test_what_is_not_supported_is_an_error(store, options):
    with pytest.raises(InputError):
        store.query(VectorStoreQuery(**{"query_str": "apples"} | options))


def test_an_unknown_query_option_is_an_error(store):
    with pytest.raises(InputError, match="where"):
        store.query(VectorStoreQuery(query_str="apples"), where={"by": "Ana"})


def test_a_lone_vector_needs_the_palaces_model(palace):
    query = VectorStoreQuery([1.0] * 64)
    with pytest.raises(InputError, match="embed_model"):
        PalaceVectorStore(palace).query(query)
    with pytest.raises(EmbedderMismatchError):
        PalaceVectorStore(palace, embed_model=MockEmbedding(64)).query(query)


def test_documents_are_reopened_updated_and_deleted(path):
    documents = [Document(id_="long", text="The ferry leaves at noon. " * 60), Document(id_="short", text="Cider")]
    with Palace(path, embedder=WordEmbedder()) as palace:
        index_of(PalaceVectorStore(palace), TokenTextSplitter(chunk_size=64, chunk_overlap=0)(documents))
    with Palace(path, embedder=WordEmbedder()) as palace:
        store = PalaceVectorStore(palace)
        index = VectorStoreIndex.from_vector_store(store, embed_model=PalaceEmbedding(palace))
        assert index.as_retriever().retrieve("ferry")[0].node.ref_doc_id == "long"
        for narrowed in ({"doc_ids": ["short"]}, {"filters": only("ref_doc_id", "==", "short")}):
            assert [found.text for found in index.as_retriever(**narrowed).retrieve("ferry")] == ["Cider"]
        index.update_ref_doc(Document(id_="short", text="Perry"))
        index.delete_ref_doc("long")
        assert [node.text for node in store.get_nodes()] == ["Perry"]
    assert Settings._embed_model is None and Settings._llm is None


@pytest.mark.parametrize(
    "node",
    [
        TokenTextSplitter()(
            [Document(text="Hi", metadata={"_id": 1, "a": {"b": [1]}}, excluded_llm_metadata_keys=["a"])]
        )[0],
        TextNode(text="nul \0 half \ud800 {braces}", text_template="{content}|{metadata_str}"),
        TextNode(text="", metadata={"title": "blank"}),
        IndexNode(text="see", index_id="other"),
        ImageNode(text="a cat", image="aGk=", image_mimetype="image/png"),
        Node(text_resource=MediaResource(text="many modes")),
        Document(text="whole", metadata={"doc_id": "mine"}),
    ],
    ids=lambda node: node.class_name(),
)
def test_nodes_round_trip(palace, node):
    store, before = PalaceVectorStore(palace), copy.deepcopy(node)
    store.add([node])
    assert store.get_nodes([node.node_id]) == [before] == [node]
    assert store.query(VectorStoreQuery(query_str="anything", mode="mmr")).nodes == [node] * bool(node.get_content())


def test_a_bad_node_stores_nothing(store):
    for bad in ("text", TextNode(text="x", metadata={"a": object()}), TextNode(metadata={"_llamaindex": 1})):
        with pytest.raises(InputError):
            store.add([TextNode(text="fine"), bad])
    assert ids(store.get_nodes()) == list(ROWS)


def test_ids_and_filters_narrow_together(store):
    store.client.add("apples in a crate", id="e", metadata={"year": 2030}, collection=store.collection)
    store.client.add("apples apples", id="f", collection=store.collection)
    assert store.get_nodes(["e"]) == [TextNode(id_="e", text="apples in a crate", metadata={"year": 2030})]
    assert store.query(VectorStoreQuery(query_str="apples", node_ids=["d"])).ids == ["d"]
    assert store.query(VectorStoreQuery(query_str="apples", node_ids=["d", "e"])).ids == ["e"]
    store.delete_nodes([])
    store.delete_nodes(["a", "b"], only("year", ">", 2019))
    store.delete_nodes(filters=only("year", "==", 2030))
    for vague in (store.delete_nodes, lambda: store.delete(None)):
        with pytest.raises(InputError):
            vague()
    assert ids(store.get_nodes()) == ["a", "c", "d", "f"]


def test_the_store_keeps_to_its_collection_and_tenant(palace, store):
    palace.add("I like cider", id="a")
    other = PalaceVectorStore(palace.for_tenant("ben"))
    assert other.get_nodes() == []
    other.clear()
    assert contents(palace.search("cider")) == ["I like cider"]
    assert contents(palace.search("cider", 1, collection="llamaindex")) == ["apples make cider"]
    store.clear()
    assert store.get_nodes() == [] and palace.count() == 1
    for name in ("default", "graphpalace.identity", None, "", 3):
        with pytest.raises(InputError):
            PalaceVectorStore(palace, collection=name)


@pytest.mark.parametrize("route", ["index", "pipeline", "async"])
async def test_nothing_is_embedded_twice(route):
    embedder = WordEmbedder()
    with Palace(":memory:", embedder=embedder) as palace:
        palace.embeddings.query("warm up")
        embedder.texts.clear()
        store = PalaceVectorStore(palace)
        items = [
            *nodes(),
            TextNode(text="no metadata"),
            TextNode(text="Ana: hi\n\nBen: yo", metadata={"File name": ""}),
        ]
        index = index_of(store, items if route == "index" else ())
        if route == "pipeline":
            IngestionPipeline(transformations=[PalaceEmbedding(palace)], vector_store=store).run(nodes=items)
        elif route == "async":
            await index.ainsert_nodes(items)
        assert sorted(embedder.texts) == sorted(node.text for node in items)
        for mode in ("default", "hybrid", "mmr"):
            embedder.texts.clear()
            assert await index.as_retriever(vector_store_query_mode=mode).aretrieve("cider")
            assert embedder.texts == ["cider"]


def test_metadata_can_be_embedded_for_another_store(palace):
    text = "by: Ana\n\napples"
    whole = PalaceEmbedding(palace, embed_metadata=True).get_text_embedding(text)
    assert whole == palace.embeddings.documents([text])[0].tolist() != PalaceEmbedding(palace).get_text_embedding(text)


async def test_async_methods_leave_the_event_loop_free():
    threads = set()

    def clock():
        threads.add(threading.current_thread())
        return Clock()()

    with Palace(":memory:", embedder=WordEmbedder(), clock=clock) as palace:
        store = PalaceVectorStore(palace)
        threads.clear()
        await store.async_add(nodes())
        await store.adelete_nodes(["a"])
        await store.adelete("none")
        assert ids(await store.aget_nodes()) == ["b", "c", "d"]
        assert (await store.aquery(VectorStoreQuery(query_str="ferry"))).ids == ["d"]
        await store.aclear()
        assert threads and threading.current_thread() not in threads


def test_pickling_is_refused_and_breaks_nothing(store):
    with pytest.raises(PalaceError, match="pickled"):
        pickle.dumps(store)
    assert ids(copy.deepcopy(store).get_nodes()) == list(ROWS)


def test_a_deletion_that_is_unclear_deletes_nothing(store):
    empty, anas = MetadataFilters(filters=[], condition="or"), only("by", "==", "Ana")
    for unclear in (
        lambda: store.delete_nodes(filters=MetadataFilters(filters=[empty], condition="or")),
        lambda: store.delete_nodes(filters=MetadataFilters(filters=[anas, empty], condition="or")),
        lambda: store.delete_nodes(["b"], filter=anas),
        lambda: store.delete("document", filters=anas),
    ):
        with pytest.raises(InputError):
            unclear()
    assert ids(store.get_nodes()) == list(ROWS)


def test_neither_metadata_nor_a_blank_node_is_searched(store):
    store.add([TextNode(text=" ", metadata={"by": "Ben"})])
    assert store.query(VectorStoreQuery(query_str="Ben", mode="text_search")).ids == []
    assert sorted(store.query(VectorStoreQuery([1.0] * 64, 9)).ids) == list(ROWS)


def test_metadata_comes_back_as_json(store):
    store.add([TextNode(id_="x", text="x", metadata={"d": date(2020, 1, 1), "n": float("nan"), "s": {1}, "k": {1: 2}})])
    assert store.get_nodes(["x"])[0].metadata == {"d": "2020-01-01", "n": None, "s": [1], "k": {"1": 2}}


def test_a_summary_index_can_be_queried(palace):
    model = PalaceEmbedding(palace)
    context = StorageContext.from_defaults(vector_store=PalaceVectorStore(palace, embed_model=model))
    documents = [TextNode(text=text, relationships={"1": {"node_id": text}}) for text in ("cats purr", "dogs bark")]
    index = DocumentSummaryIndex(documents, llm=MockLLM(), storage_context=context, embed_model=model)
    assert [found.text for found in index.as_retriever().retrieve("cats purr")] == ["cats purr"]
