"""GraphPalace for LlamaIndex's agents, chat engines and query engines."""

from graphpalace import MissingExtraError

try:
    import llama_index.core  # noqa: F401
except ModuleNotFoundError as error:
    raise MissingExtraError("GraphPalace for LlamaIndex", "llamaindex") from error

from graphpalace_plugins.llamaindex.memory import PalaceMemory
from graphpalace_plugins.llamaindex.retriever import PalaceRetriever

__all__ = ["PalaceMemory", "PalaceRetriever"]
