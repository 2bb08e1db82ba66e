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
