"""A LlamaIndex LLM that follows a script, so that real agents can run with no model and no network."""

import re
from collections.abc import Sequence
from typing import Any

from llama_index.core.base.llms.generic_utils import chat_to_completion_decorator, stream_chat_to_completion_decorator
from llama_index.core.base.llms.types import (
    ChatMessage,
    ChatResponse,
    ChatResponseGen,
    CompletionResponse,
    CompletionResponseGen,
    LLMMetadata,
    ToolCallBlock,
)
from llama_index.core.llms.custom import CustomLLM
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.llms.llm import ToolSelection
from llama_index.core.tools import BaseTool
from pydantic import Field


class ScriptedLLM(FunctionCallingLLM, CustomLLM):
    """Gives its `replies` in order and then "ok". A reply is a text, a tool call, or an error to raise."""

    replies: list[str | ToolSelection | Exception] = Field(default_factory=list, exclude=True)
    prompts: list[list[ChatMessage]] = Field(default_factory=list, exclude=True)
    """The messages of each call."""

    @property
    def metadata(self) -> LLMMetadata:
        return LLMMetadata(
            model_name="scripted", context_window=128_000, is_chat_model=True, is_function_calling_model=True
        )

    def chat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponse:
        self.prompts.append([message.model_copy(deep=True) for message in messages])
        reply = self.replies.pop(0) if self.replies else "ok"
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, str):
            return ChatResponse(message=ChatMessage(role="assistant", content=reply))
        call = ToolCallBlock(tool_call_id=reply.tool_id, tool_name=reply.tool_name, tool_kwargs=reply.tool_kwargs)
        return ChatResponse(message=ChatMessage(role="assistant", blocks=[call]))

    def stream_chat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponseGen:
        return _word_by_word(self.chat(messages))

    def complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponse:
        return chat_to_completion_decorator(self.chat)(prompt)

    def stream_complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponseGen:
        return stream_chat_to_completion_decorator(self.stream_chat)(prompt)

    def get_tool_calls_from_response(
        self, response: ChatResponse, error_on_no_tool_call: bool = True, **kwargs: Any
    ) -> list[ToolSelection]:
        return [
            ToolSelection(tool_id=block.tool_call_id or "", tool_name=block.tool_name, tool_kwargs=block.tool_kwargs)
            for block in response.message.blocks
            if isinstance(block, ToolCallBlock) and isinstance(block.tool_kwargs, dict)
        ]

    def _prepare_chat_with_tools(
        self,
        tools: Sequence[BaseTool],
        user_msg: str | ChatMessage | None = None,
        chat_history: list[ChatMessage] | None = None,
        verbose: bool = False,
        allow_parallel_tool_calls: bool = False,
        tool_required: bool = False,
        **kwargs: Any,
    ) -> dict[str, Any]:
        question = ChatMessage(role="user", content=user_msg) if isinstance(user_msg, str) else user_msg
        return {"messages": [*(chat_history or []), *([question] if question else [])]}


def _word_by_word(response: ChatResponse) -> ChatResponseGen:
    text = response.message.content
    if not text:
        yield response
        return
    for word in re.finditer(r"\S+\s*|\s+", text):
        yield ChatResponse(message=ChatMessage(role="assistant", content=text[: word.end()]), delta=word[0])
