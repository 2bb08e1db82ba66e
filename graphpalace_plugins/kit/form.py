"""What the kit must know of a framework's messages."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from graphpalace import Message
from graphpalace_plugins.hooks.using.calls import Call, Result


class Form(ABC):
    """Reads and copies one framework's messages. No method may change the message that it is given."""

    @abstractmethod
    def read(self, message: Any) -> Message | None:
        """Return what was said, with the role "user" or "assistant", or None for a system prompt or a tool's result.

        A reply that only calls a tool has the text "". Reasoning is left out.
        """

    @abstractmethod
    def with_memory(self, message: Any, block: str) -> Any:
        """Return a copy of a user's message that starts with the block."""

    def tool_use(self, message: Any) -> Iterable[Call | Result]:
        """Return the calls and results of tools that it holds, for the option `tool_use`."""
        return ()

    def signature(self, message: Any) -> str:
        """Return the signature of a reply's thinking, or "" if it has none."""
        return ""

    def without_signed_thinking(self, message: Any) -> Any | None:
        """Return a reply without what was signed over memory that has since changed, or None if nothing is left."""
        return message
