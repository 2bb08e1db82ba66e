"""Read Pydantic AI's messages. A request may hold several questions, so the kit is given its parts one by one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import (
    CompactionPart,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    RetryFeedbackPart,
    TextContent,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
    post_compaction_window,
)

from graphpalace import Message
from graphpalace.prompt import strip_blocks
from graphpalace_plugins.kit import Call, Form, Result, Run

Item = ModelRequestPart | ModelResponse
RESUMES = "graphpalace_resumes"
"""In the metadata of a request that goes on with a turn, and has no question."""


class PartsForm(Form):
    def read(self, message: Item) -> Message | None:
        if isinstance(message, ModelResponse):
            return Message("assistant", message.text or "")
        if not isinstance(message, UserPromptPart | CompactionPart):
            return None
        content = [message.content] if isinstance(message.content, str) else message.content or []
        texts = [item.content if isinstance(item, TextContent) else item for item in content]
        text = "\n\n".join(text for text in texts if isinstance(text, str))
        return None if text and not strip_blocks(text) else Message("user", text)  # another capability's block

    def with_memory(self, message: Item, block: str) -> list[Item]:
        """In a part of its own, which compaction leaves out of the summary."""
        return [UserPromptPart(block), message]

    def tool_use(self, message: Item) -> list[Call | Result]:
        if isinstance(message, ToolReturnPart):
            return [Result(message.tool_call_id, message.model_response_str(), message.outcome != "success" or None)]
        calls = message.tool_calls if isinstance(message, ModelResponse) else []
        return [Call(call.tool_call_id, call.tool_name, call.args or {}) for call in calls]

    def signature(self, message: Item) -> str:
        parts = message.parts if isinstance(message, ModelResponse) else []
        return "".join(part.signature or "" for part in parts if isinstance(part, ThinkingPart))

    def without_signed_thinking(self, message: ModelResponse) -> ModelResponse:
        if not self.signature(message):
            return message
        kept = [part for part in message.parts if not isinstance(part, ThinkingPart)]
        # OpenAI refuses an item's id without the reasoning that came with it.
        parts = [replace(part, id=None) if isinstance(part, TextPart | ToolCallPart) else part for part in kept]
        return replace(message, parts=parts)


def spoken(messages: Sequence[ModelMessage]) -> list[Item]:
    """What is to be stored: no summary, and no answer that was rejected."""
    said: list[Item] = []
    for item in _items(messages):
        if isinstance(item, RetryFeedbackPart) and said and isinstance(said[-1], ModelResponse):
            said.pop()
        elif not isinstance(item, CompactionPart):
            said.append(item)
    return said


def with_memory(run: Run, messages: Sequence[ModelMessage], system: str) -> tuple[list[ModelMessage], str]:
    """`Run.prepare` for whole messages. What is unchanged stays the same object, by which compaction knows it."""
    items = list(_items(post_compaction_window(messages)))
    prepared, block = run.prepare(items, system)
    changed: dict[int, Any] = {id(old): new for old, new in zip(items, prepared, strict=True) if new is not old}
    sent = []
    for message in messages:
        if isinstance(message, ModelRequest) and any(id(part) in changed for part in message.parts):
            message = replace(message, parts=[new for part in message.parts for new in changed.get(id(part), [part])])
        sent.append(changed.get(id(message), message))
    return sent, block


def _items(messages: Sequence[ModelMessage]) -> Iterator[Item]:
    """Without the prompts that tools add to their results, which are not the user's words."""
    replied_in = None
    for message in messages:
        if isinstance(message, ModelResponse):
            replied_in = message.run_id
            yield message
            continue
        goes_on = (replied_in and replied_in == message.run_id) or RESUMES in (message.metadata or {})
        is_tools = goes_on and any(isinstance(part, ToolReturnPart) for part in message.parts)
        yield from (part for part in message.parts if not (is_tools and isinstance(part, UserPromptPart)))
