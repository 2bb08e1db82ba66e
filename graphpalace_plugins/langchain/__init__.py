"""GraphPalace for LangChain. Each name loads on first use, and only the middleware needs more than langchain-core."""

from importlib import import_module
from typing import TYPE_CHECKING

from graphpalace import MissingExtraError

if TYPE_CHECKING:
    from graphpalace_plugins.langchain.middleware import PalaceMiddleware
    from graphpalace_plugins.langchain.retriever import PalaceRetriever

__all__ = ["PalaceMiddleware", "PalaceRetriever"]

_MODULES = {"PalaceMiddleware": "middleware", "PalaceRetriever": "retriever"}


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
