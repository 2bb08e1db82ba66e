"""GraphPalace for the OpenAI Agents SDK."""

from graphpalace import MissingExtraError

try:
    import agents.run_config  # noqa: F401
except ModuleNotFoundError as error:
    raise MissingExtraError("GraphPalace for the OpenAI Agents SDK", "openai-agents") from error

from graphpalace_plugins.openai_agents.memory import PalaceMemory

__all__ = ["PalaceMemory"]
