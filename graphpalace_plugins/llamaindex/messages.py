"""Tell what the user and the assistant said from the rest of a LlamaIndex chat history."""

import re
from collections.abc import Iterable

from llama_index.core.llms import ChatMessage, MessageRole

from graphpalace import Message

_ASSISTANT = (MessageRole.ASSISTANT, MessageRole.MODEL, MessageRole.CHATBOT)
_CODE_RESULT = "Result of executing the code given:\n"  # CodeActAgent sends its tool's output as the user
_NOTHING_RETRIEVED = "Empty Response"  # a context engine's reply when it has not asked the model
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)", re.DOTALL)


def is_question(message: ChatMessage) -> bool:
    return message.role == MessageRole.USER and not (message.content or "").startswith(_CODE_RESULT)


def is_reply(message: ChatMessage) -> bool:
    return message.role in _ASSISTANT


def spoken(messages: Iterable[ChatMessage]) -> list[Message]:
    """The user's and the assistant's words, without system prompts, tool traffic or reasoning."""
    kept = []
    for message in messages:
        text = message.content or ""
        if is_question(message):
            kept.append(Message("user", text))
        elif is_reply(message) and text != _NOTHING_RETRIEVED:
            kept.append(Message("assistant", _THINKING.sub("", _react_answer(text))))
    return kept


def _react_answer(text: str) -> str:
    """The answer that ends a ReAct trace. Any other text is returned whole."""
    if not text.startswith("Thought: "):
        return text
    used_tools = "\nAction Input: " in text.partition("\nAnswer: ")[0]
    # A tool's output may hold "Answer:" too, so look only in the last step that has one.
    last_step = max(0, text.rfind("\nThought: ", 0, text.rfind("\nAnswer: "))) if used_tools else 0
    _, found, answer = text[last_step:].partition("\nAnswer: ")
    return answer if found or used_tools else text
