"""GraphPalace for Pydantic AI's agents."""

from graphpalace import MissingExtraError

try:
    import pydantic_ai  # noqa: F401
except ModuleNotFoundError as error:
    raise MissingExtraError("GraphPalace for Pydantic AI", "pydantic-ai") from error

from graphpalace_plugins.pydantic_ai.capability import PalaceCapability

__all__ = ["PalaceCapability"]
