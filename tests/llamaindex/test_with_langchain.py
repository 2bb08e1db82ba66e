from llama_index.core import Document
from llama_index.core.vector_stores import VectorStoreQuery

from graphpalace_plugins import langchain, llamaindex


def test_each_framework_finds_what_the_other_wrote(palace):
    ours = llamaindex.PalaceVectorStore(palace, collection="shared")
    theirs = langchain.PalaceVectorStore(palace, collection="shared")
    ours.add([Document(id_="ferry", text="The ferry leaves at noon", metadata={"year": 2024})])
    theirs.add_texts(["Apples make cider"], [{"year": 2025}], ids=["cider"])

    (document,) = theirs.similarity_search("ferry", k=2, filter={"year": 2024})
    assert (document.id, document.page_content, document.metadata["year"]) == (
        "ferry",
        "The ferry leaves at noon",
        2024,
    )
    (node,) = ours.query(VectorStoreQuery(query_str="cider")).nodes
    assert (node.node_id, node.text, node.metadata) == ("cider", "Apples make cider", {"year": 2025})


def test_a_model_is_not_shown_the_stores_own_keys(palace):
    store = llamaindex.PalaceVectorStore(palace, collection="shared")
    store.add([Document(text="cats purr")])
    langchain.PalaceVectorStore(palace, collection="shared").add_texts(["cats sleep"], [{"_id": 1}])
    retrieved = llamaindex.PalaceRetriever(palace, collection="shared").retrieve("cats")
    shown = "".join(node.get_content("llm") for node in (*store.get_nodes(), *retrieved))
    assert shown.count("_id: 1") == 2 and "_graphpalace" not in shown and "_llamaindex" not in shown
