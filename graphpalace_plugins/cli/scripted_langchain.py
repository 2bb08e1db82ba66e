"""A LangChain chat model that follows a script, so that a real agent can run with no API key."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import Field


class ScriptedChatModel(BaseChatModel):
    """Gives its `replies` in order, and then says "ok". `prompts` has the messages of every call."""

    replies: list[str | AIMessage] = Field(default_factory=list)
    prompts: list[list[BaseMessage]] = Field(default_factory=list)

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[object], **options: Any) -> Self:
        """The script already says which tools to call."""
        return self

    def _reply(self, prompt: list[BaseMessage]) -> AIMessage:
        self.prompts.append(list(prompt))
        reply = self.replies.pop(0) if self.replies else "ok"
        return AIMessage(reply) if isinstance(reply, str) else reply.model_copy(deep=True)

    def _generate(self, messages: list[BaseMessage], *unused: Any, **options: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages))])

    def _stream(self, messages: list[BaseMessage], *unused: Any, **options: Any) -> Iterator[ChatGenerationChunk]:
        reply = self._reply(messages)
        pieces = re.findall(r"\S+\s*|\s+", reply.content) if isinstance(reply.content, str) else [reply.content]
        for piece in pieces:
            yield ChatGenerationChunk(message=AIMessageChunk(content=piece, id=reply.id))
        last = AIMessageChunk(content="", id=reply.id, tool_calls=reply.tool_calls, chunk_position="last")
        yield ChatGenerationChunk(message=last)
