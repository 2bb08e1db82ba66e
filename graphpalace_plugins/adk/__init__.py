"""GraphPalace for Google's Agent Development Kit."""

from graphpalace import MissingExtraError

try:
    import google.adk  # noqa: F401
except ModuleNotFoundError as error:
    raise MissingExtraError("GraphPalace for Google ADK", "adk") from error

from graphpalace_plugins.adk.plugin import PalacePlugin
from graphpalace_plugins.adk.service import PalaceMemoryService

__all__ = ["PalaceMemoryService", "PalacePlugin"]
