"""LangChain's own suites for the vector store, the embeddings and the tools."""

import pytest
from langchain_tests.integration_tests import (
    EmbeddingsIntegrationTests,
    ToolsIntegrationTests,
    VectorStoreIntegrationTests,
)
from langchain_tests.unit_tests import EmbeddingsUnitTests, ToolsUnitTests

from graphpalace import Palace
from graphpalace_plugins.langchain import PalaceEmbeddings, PalaceVectorStore, palace_tools

EXAMPLES = {
    "search_memory": {"query": "database"},
    "save_memory": {"text": "Launch is in May"},
    "browse_memory": {"limit": 3},
    "read_memory": {"id": "choice"},
    "forget_memory": {"id": "choice"},
    "give_feedback": {"query": "database", "useful": ["choice"]},
}


class TestVectorStore(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self):
        with Palace(":memory:", embedder=self.get_embeddings()) as palace:
            yield PalaceVectorStore(palace)


class Embeddings:
    embeddings_class = PalaceEmbeddings

    @pytest.fixture(autouse=True)
    def _open(self, palace):
        self.palace = palace

    @property
    def embedding_model_params(self):
        return {"palace": self.palace}


class TestEmbeddingsUnit(Embeddings, EmbeddingsUnitTests):
    pass


class TestEmbeddingsIntegration(Embeddings, EmbeddingsIntegrationTests):
    pass


class Tools:
    @pytest.fixture(autouse=True, params=EXAMPLES)
    def _choose(self, request, palace):
        palace.add("We chose Postgres", id="choice")
        (self.chosen,) = [tool for tool in palace_tools(palace) if tool.name == request.param]
        self.chosen.handle_tool_error = False  # or a failure would pass for an answer

    @property
    def tool_constructor(self):
        return self.chosen

    @property
    def tool_invoke_params_example(self):
        return EXAMPLES[self.chosen.name]


class TestToolsUnit(Tools, ToolsUnitTests):
    pass


class TestToolsIntegration(Tools, ToolsIntegrationTests):
    pass
