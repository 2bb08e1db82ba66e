"""The form of the messages that `Session` itself takes."""

from collections.abc import Iterable
from typing import Any

from graphpalace import Message
from graphpalace_plugins.hooks.forms import STANDARD
from graphpalace_plugins.hooks.using.calls import Call, Result, calls_in, results_in
from graphpalace_plugins.kit.form import Form


class StandardForm(Form):
    """The `Form` of OpenAI- and Anthropic-style dicts, and of the Responses API's items."""

    def read(self, message: Any) -> Message | None:
        """Return what was said, or None. Raises `InputError` for a message of an unknown role or shape."""
        return STANDARD.read(message)

    def with_memory(self, message: Any, block: str) -> Any:
        """Return a copy that has the block first, after any results of tools."""
        return STANDARD.with_memory(message, block)

    def tool_use(self, message: Any) -> Iterable[Call | Result]:
        """Return its results of tools, and then its calls."""
        return [*results_in(message), *calls_in(message)]

    def signature(self, message: Any) -> str:
        """Return the signatures of its thinking blocks."""
        return STANDARD.signature(message)

    def without_signed_thinking(self, message: Any) -> Any | None:
        """Return it without those blocks, or None if nothing is left."""
        return STANDARD.without_signed_thinking(message)
