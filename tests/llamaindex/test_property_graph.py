import asyncio

import pytest
from llama_index.core import Document, PropertyGraphIndex
from llama_index.core.graph_stores.types import ChunkNode, EntityNode, Relation

from graphpalace import Palace
from graphpalace_plugins.cli.scripted_llamaindex import ScriptedLLM
from graphpalace_plugins.llamaindex import PalaceEmbedding, PalacePropertyGraphStore
from tests.support import WordEmbedder, stored_bytes

pytestmark = pytest.mark.contract


def indexed(palace, texts):
    """An index of documents, each with the triples that the model finds in it."""
    llm, store = ScriptedLLM(), PalacePropertyGraphStore(palace)
    index = PropertyGraphIndex.from_existing(store, llm=llm, embed_model=PalaceEmbedding(palace))
    for id, (text, triples) in texts.items():
        llm.replies.append(triples)
        index.insert(Document(text=text, id_=id, metadata={"file": id}))
    return index, store, llm


def texts(nodes):
    return "\n".join(node.get_content() for node in nodes)


def test_an_index_writes_facts_and_retrieves_them_with_their_text(palace):
    index, store, llm = indexed(palace, {"d": ("Ana is employed by Acme.", "(Ana, works at, Acme)")})
    (fact,) = palace.facts.query()
    assert (str(fact), palace.get(fact.source).content) == ("Ana Works at Acme", "Ana is employed by Acme.")
    assert store.get(ids=["ana"])[0].properties["file"] == "d"
    llm.replies.append("nobody")  # so that the vectors must find it
    found = texts(index.as_retriever().retrieve("Ana"))
    assert "Ana -> Works at -> Acme" in found
    assert "Ana is employed by Acme." in found


def test_an_index_sees_the_palaces_current_facts(palace):
    note = palace.add("I have moved to Rome")
    palace.facts.add("Ana", "lives_in", "Oslo", valid_from="2020-01-01", exclusive=True)
    palace.facts.add("Ana", "lives_in", "Rome", valid_from="2022-01-01", source=note.id)
    store = PalacePropertyGraphStore(palace)
    index = PropertyGraphIndex.from_existing(store, llm=ScriptedLLM(replies=["ana"]), embed_kg_nodes=False)
    found = texts(asyncio.run(index.as_retriever().aretrieve("Where is Ana?")))
    assert ("Ana -> lives_in -> Rome" in found, note.content in found, "Oslo" in found) == (True, True, False)
    assert PalacePropertyGraphStore(palace.for_tenant("other")).get() == []


@pytest.mark.parametrize("through", ["store", "index", "palace"])
def test_deleting_a_chunk_leaves_nothing_of_it_and_keeps_the_rest(path, through):
    with Palace(path, embedder=WordEmbedder()) as palace:
        documents = {"a": ("Ana saw Zqvornik.", "(Ana, saw, Zqvornik)"), "b": ("Ana met Bo.", "(Ana, met, Bo)")}
        index, store, _ = indexed(palace, documents)
        if through == "store":
            store.delete_llama_nodes(ref_doc_ids=["a"])
        elif through == "index":
            index.delete_nodes([store.get_triplets(["Zqvornik"])[0][1].properties["triplet_source_id"]])
        else:
            palace.delete(palace.facts.query("Zqvornik")[0].source)
        palace.purge()
        assert list(map(str, palace.facts.query())) == ["Ana Met Bo"]
        assert b"qvornik" not in stored_bytes(path)


def test_labels_properties_and_filters(palace):
    store = PalacePropertyGraphStore(palace)
    ana, lone = EntityNode(name="Ana", label="PERSON", properties={"age": 30}), EntityNode(name="Lone")
    knows = Relation(label="KNOWS", source_id="Ana", target_id="Bo", properties={"since": 2020})
    store.upsert_nodes([ana, lone])
    store.upsert_relations([knows, Relation(label="OWNS", source_id="Bo", target_id="Boat")])
    assert store.get(ids=["Lone"]) == [lone]
    assert store.get(properties={"age": 30}) == [ana]
    assert store.get_triplets(properties={"since": 2020}) == [(ana, knows, EntityNode(name="Bo"))]
    assert store.get_triplets(["Ana"], ["OWNS"]) == store.get(ids=[]) == []
    assert [len(store.get_rel_map([ana], depth)) for depth in (1, 2)] == [1, 2]
    assert store.get_rel_map([ana], ignore_rels=["KNOWS"]) == []
    store.delete()
    store.delete(entity_names=["Ana"])
    assert {node.id for node in store.get()} == {"Lone", "Bo", "Boat"}


def test_a_rewritten_chunk_loses_its_old_facts(palace):
    store = PalacePropertyGraphStore(palace)
    store.upsert_nodes([ChunkNode(id_="c", text="Ana knows Bo")])
    store.upsert_relations(
        [Relation(label="k", source_id="Ana", target_id="Bo", properties={"triplet_source_id": "c"})]
    )
    store.upsert_nodes([ChunkNode(id_="c", text="Ana knows Bo")])
    assert len(palace.facts.query()) == 1
    store.upsert_nodes([ChunkNode(id_="c", text="Nothing")])
    assert (palace.facts.query(), [node.text for node in store.get()]) == ([], ["Nothing"])


@pytest.mark.parametrize("which", [{"entity_names": ["ana"]}, {"ids": ["Ana"]}, {"relation_names": ["Lives in"]}])
def test_deleting_takes_past_facts_too(palace, which):
    palace.facts.add("Ana", "lives_in", "Oslo", valid_from="2020-01-01", exclusive=True)
    palace.facts.add("Ana", "lives_in", "Bergen", valid_from="2025-01-01")
    kept = palace.facts.add("Bo", "plays", "oboe")
    PalacePropertyGraphStore(palace).delete(**which)
    assert palace.facts.timeline() == [kept]


def test_only_a_new_source_undoes_a_retraction(palace):
    store = PalacePropertyGraphStore(palace)

    def read(chunk):
        store.upsert_nodes([ChunkNode(text=f"Ana works at Acme, says {chunk}", id_=chunk)])
        source = {"triplet_source_id": chunk}
        store.upsert_relations([Relation(source_id="Ana", label="works at", target_id="Acme", properties=source)])
        return len(palace.facts.query())

    read("c")
    palace.facts.retract("Ana", "works_at", "Acme")
    assert (read("c"), read("d")) == (0, 1)
