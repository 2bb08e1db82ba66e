import pytest
from llama_index.core.query_engine import RetrieverQueryEngine

from graphpalace import InputError
from graphpalace_plugins.cli.scripted_llamaindex import ScriptedLLM
from graphpalace_plugins.llamaindex import PalaceRetriever
from tests.llamaindex.support import text_of


async def test_a_node_carries_its_drawer(palace):
    drawer = palace.add("We chose Postgres", wing="shop", room="db", metadata={"ticket": 7, "wing": "other"})
    retriever = PalaceRetriever(palace)
    [found] = retriever.retrieve("Postgres")
    assert (found.node_id, found.text) == (drawer.id, drawer.content)
    fields = {"id": drawer.id, "wing": "shop", "room": "db", "ticket": 7, "at": drawer.at.isoformat()}
    assert fields.items() <= found.metadata.items()
    assert await retriever.aretrieve("Postgres") == [found]
    assert retriever.retrieve(" ") == []


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({"wing": "a"}, ["old"]),
        ({"room": "r"}, ["new"]),
        ({"since": "2024-01-01"}, ["new"]),
        ({"until": "2024-01-01"}, ["old"]),
        ({"where": {"n": {"$gte": 2}}}, ["new"]),
        ({"collection": "docs"}, ["doc"]),
        ({"conversation": "none"}, []),
    ],
)
def test_filters(palace, options, ids):
    palace.add("ferry one", id="old", wing="a", at="2020-01-01", metadata={"n": 1})
    palace.add("ferry two", id="new", wing="b", room="r", metadata={"n": 2})
    palace.add("ferry three", id="doc", collection="docs")
    palace.for_tenant("ana").add("ferry four", wing="a")
    assert [node.node_id for node in PalaceRetriever(palace, **options).retrieve("ferry")] == ids


@pytest.mark.parametrize("name", ["k", "similarity_top_k"])
def test_the_number_of_nodes(palace, name):
    palace.add_many([f"ferry {n}" for n in range(5)])
    assert len(PalaceRetriever(palace, **{name: 2}).retrieve("ferry")) == 2


@pytest.mark.parametrize("options", [{"k": 0}, {"k": 1, "similarity_top_k": 2}, {"since": "soon"}])
def test_a_bad_option_is_refused_at_once(palace, options):
    with pytest.raises(InputError):
        PalaceRetriever(palace, **options)


def test_a_query_engine_gives_the_model_the_text_and_its_date(palace):
    drawer, llm = palace.add("We chose Postgres", at="2024-03-01"), ScriptedLLM()
    RetrieverQueryEngine.from_args(PalaceRetriever(palace), llm=llm).query("Why Postgres?")
    prompt = text_of(llm.prompts[0])
    assert "We chose Postgres" in prompt and "2024-03-01" in prompt
    assert drawer.id not in prompt
