"""GraphPalace for LangChain. Names load on first use. Only the middleware and PalaceStore need LangGraph."""

from importlib import import_module
from typing import TYPE_CHECKING

from graphpalace import MissingExtraError

if TYPE_CHECKING:
    from graphpalace_plugins.langchain.embeddings import PalaceEmbeddings as PalaceEmbeddings
    from graphpalace_plugins.langchain.history import PalaceChatMessageHistory as PalaceChatMessageHistory
    from graphpalace_plugins.langchain.middleware import PalaceMiddleware as PalaceMiddleware
    from graphpalace_plugins.langchain.retriever import PalaceRetriever as PalaceRetriever
    from graphpalace_plugins.langchain.store import PalaceStore as PalaceStore
    from graphpalace_plugins.langchain.tools import palace_tools as palace_tools
    from graphpalace_plugins.langchain.vector_store import PalaceVectorStore as PalaceVectorStore


_MODULES = {
    "PalaceChatMessageHistory": "history",
    "PalaceEmbeddings": "embeddings",
    "PalaceMiddleware": "middleware",
    "PalaceRetriever": "retriever",
    "PalaceStore": "store",
    "PalaceVectorStore": "vector_store",
    "palace_tools": "tools",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    except ImportError as error:
        if (error.name or "").startswith(("langchain", "langgraph", "pydantic")):
            raise MissingExtraError(name, "langchain") from error
        raise


def __dir__() -> list[str]:
    return __all__
