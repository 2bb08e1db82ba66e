"""Read the items of the SDK's history."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from agents import get_conversation_history_wrappers

from graphpalace import Message
from graphpalace_plugins.kit import StandardForm


class _WithMemory(NamedTuple):
    question: Any
    block: str


class ItemForm(StandardForm):
    def read(self, message: Any) -> Message | None:
        if self.signature(message):
            return Message("assistant", "")
        return None if is_summary(message) else super().read(message)

    def with_memory(self, message: Any, block: str) -> Any:
        return _WithMemory(message, block)

    def signature(self, message: Any) -> str:
        """Only Claude's reasoning is signed over what came before it. OpenAI's must always be sent back."""
        is_claudes = "claude" in str((message.get("provider_data") or {}).get("model")).lower()
        return str(message.get("encrypted_content") or "") if is_claudes else ""

    def without_signed_thinking(self, message: Any) -> Any | None:
        return None if self.signature(message) else message


def with_blocks(items: Iterable[Any], *, apart: bool) -> Iterator[Any]:
    """With a history on the server a block must stand `apart`, or the SDK takes its question for unsent."""
    for item in items:
        if not isinstance(item, _WithMemory):
            yield item
        elif apart:
            yield from ({"role": "user", "content": item.block}, item.question)
        else:
            yield StandardForm().with_memory(*item)


def is_question(item: Any) -> bool:
    return bool(item.get("role") == "user")


def is_summary(item: Any) -> bool:
    """Whether it is the transcript that `nest_handoff_history` puts in place of the chat."""
    start, _ = get_conversation_history_wrappers()
    text = item.get("content")
    return item.get("role") == "assistant" and isinstance(text, str) and f"\n{start}\n" in text
