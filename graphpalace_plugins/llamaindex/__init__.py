"""GraphPalace for LlamaIndex's agents, chat engines and query engines."""

from graphpalace import MissingExtraError

try:
    import llama_index.core  # noqa: F401
except ModuleNotFoundError as error:
    raise MissingExtraError("GraphPalace for LlamaIndex", "llamaindex") from error

from graphpalace_plugins.llamaindex.chat_store import PalaceChatStore
from graphpalace_plugins.llamaindex.embedding import PalaceEmbedding
from graphpalace_plugins.llamaindex.memory import PalaceMemory
from graphpalace_plugins.llamaindex.memory_block import PalaceMemoryBlock
from graphpalace_plugins.llamaindex.property_graph import PalacePropertyGraphStore
from graphpalace_plugins.llamaindex.retriever import PalaceRetriever
from graphpalace_plugins.llamaindex.tool_spec import PalaceToolSpec
from graphpalace_plugins.llamaindex.vector_store import PalaceVectorStore

__all__ = [
    "PalaceChatStore",
    "PalaceEmbedding",
    "PalaceMemory",
    "PalaceMemoryBlock",
    "PalacePropertyGraphStore",
    "PalaceRetriever",
    "PalaceToolSpec",
    "PalaceVectorStore",
]
