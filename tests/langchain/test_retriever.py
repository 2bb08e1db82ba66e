import json
import subprocess
import sys

import pytest
from langchain_tests.integration_tests import RetrieversIntegrationTests

from graphpalace import InputError, Message
from graphpalace_plugins.langchain import PalaceRetriever


class TestStandard(RetrieversIntegrationTests):
    @pytest.fixture(autouse=True)
    def _filled(self, palace):
        palace.add_many([f"Jar {number} holds plums" for number in range(5)])
        self.palace = palace

    @property
    def retriever_constructor(self):
        return PalaceRetriever

    @property
    def retriever_constructor_params(self):
        return {"palace": self.palace}

    @property
    def retriever_query_example(self):
        return "plums"


def test_a_document_carries_the_drawers_id_and_fields(palace):
    message = Message("user", "I grow plums", speaker="Ana", metadata={"source": "phone", "room": "mine"})
    (drawer,) = palace.add_messages([message], conversation="c", wing="garden")
    (document,) = PalaceRetriever(palace).invoke("plums")
    assert (document.id, document.page_content) == (drawer.id, "I grow plums")
    expected = {"wing": "garden", "speaker": "Ana", "at": drawer.at.isoformat(), "source": "phone", "room": "mine"}
    assert expected.items() <= json.loads(json.dumps(document.metadata)).items()


@pytest.mark.parametrize(
    ("place", "option"),
    [
        ({"wing": "w"}, {"wing": "w"}),
        ({"room": "r"}, {"room": "r"}),
        ({"collection": "c"}, {"collection": "c"}),
        ({"metadata": {"n": 3}}, {"where": {"n": {"$gte": 3}}}),
        ({"at": "2020-01-01"}, {"until": "2021-01-01"}),
    ],
)
async def test_filters_apply_at_construction_and_at_invocation(palace, place, option):
    palace.add("plums elsewhere")
    wanted = palace.add("plums here", **place)
    for found in (
        PalaceRetriever(palace, **option).invoke("plums"),
        await PalaceRetriever(palace).ainvoke("plums", **option),
    ):
        assert [document.id for document in found] == [wanted.id]


def test_bad_options_are_refused(palace):
    with pytest.raises(InputError, match="wnig"):
        PalaceRetriever(palace, wnig="shop")
    with pytest.raises(InputError, match="wnig"):
        PalaceRetriever(palace).invoke("plums", wnig="shop")
    with pytest.raises(InputError, match="Palace"):
        PalaceRetriever("memory.duckdb")


def test_the_retriever_needs_only_langchain_core_and_a_missing_extra_is_named():
    script = """
import sys
sys.modules["langchain"] = sys.modules["langgraph"] = None
from graphpalace_plugins.langchain import PalaceRetriever
print(PalaceRetriever.__name__)
from graphpalace_plugins.langchain import PalaceMiddleware
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "PalaceRetriever\n"
    assert "MissingExtraError" in done.stderr and "graphpalace[langchain]" in done.stderr
