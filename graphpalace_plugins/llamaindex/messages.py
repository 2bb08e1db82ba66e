"""Tell what the user and the assistant said from the rest of a LlamaIndex chat history."""

import ast
import re
from collections.abc import Iterable, Iterator

from llama_index.core.base.llms.types import ThinkingBlock, ToolCallBlock
from llama_index.core.llms import ChatMessage, MessageRole, TextBlock

from graphpalace import Message
from graphpalace_plugins.hooks.forms import without_reasoning
from graphpalace_plugins.hooks.using.calls import Call, Result, calls_in, results_in
from graphpalace_plugins.hooks.using.log import Step
from graphpalace_plugins.kit import Form
from graphpalace_plugins.kit.retries import without_retries

_ASSISTANT = (MessageRole.ASSISTANT, MessageRole.MODEL, MessageRole.CHATBOT)
_CODE_RESULT = "Result of executing the code given:\n"  # CodeActAgent sends its tool's output as the user
_REACT_ACTION = re.compile(r"^Action: (\S+)\nAction Input: (.*)", re.MULTILINE)
_NOTHING_RETRIEVED = "Empty Response"  # a context engine's reply when it has not asked the model


def is_question(message: ChatMessage) -> bool:
    return message.role == MessageRole.USER and not (message.content or "").startswith(_CODE_RESULT)


def is_reply(message: ChatMessage) -> bool:
    return message.role in _ASSISTANT


def is_answer(message: ChatMessage) -> bool:
    """Whether a reply ends its turn, as a call of a tool does not."""
    calls = message.additional_kwargs.get("tool_calls") or any(isinstance(b, ToolCallBlock) for b in message.blocks)
    return is_reply(message) and not calls and bool(_react_answer(message.content or ""))


def for_palace(messages: Iterable[ChatMessage], *, tool_use: bool) -> list[Step]:
    """The user's and the assistant's words, without system prompts or reasoning. With `tool_use`, the calls too."""
    kept: list[Step] = []
    for message in messages:
        text = message.content or ""
        if is_question(message):
            kept.append(Message("user", text))
        elif is_reply(message) and text != _NOTHING_RETRIEVED:
            kept += _react_steps(text) if tool_use else []
            kept.append(Message("assistant", without_reasoning(_react_answer(text))))
            kept += _calls(message) if tool_use else []
        elif tool_use and message.role in (MessageRole.TOOL, MessageRole.FUNCTION):
            kept += results_in({**message.additional_kwargs, "role": "tool", "content": text})
    return without_retries(kept)


class ChatMessageForm(Form):
    def read(self, message: ChatMessage) -> Message | None:
        role = "user" if is_question(message) else "assistant" if is_reply(message) else None
        return Message(role, message.content or "") if role else None

    def signature(self, message: ChatMessage) -> str:
        return "".join(map(_signature, message.blocks))

    def with_memory(self, message: ChatMessage, block: str) -> ChatMessage:
        # It joins the user's text, since some clients refuse a message of several blocks.
        first = next((own for own in message.blocks[:1] if isinstance(own, TextBlock)), None)
        blocks = [TextBlock(text=f"{block}\n\n{first.text if first else ''}"), *message.blocks[bool(first) :]]
        return message.model_copy(update={"blocks": blocks})

    def without_signed_thinking(self, message: ChatMessage) -> ChatMessage:
        if not self.signature(message):
            return message
        blocks = [block for block in message.blocks if not _signature(block)]
        return message.model_copy(update={"blocks": blocks or [TextBlock(text="…")]})  # an empty reply is refused


def _signature(block: object) -> str:
    return str(block.additional_information.get("signature") or "") if isinstance(block, ThinkingBlock) else ""


def _react_answer(text: str) -> str:
    """The answer that ends a ReAct trace. Any other text is returned whole."""
    if not text.startswith("Thought: "):
        return text
    used_tools = "\nAction Input: " in text.partition("\nAnswer: ")[0]
    # A tool's output may hold "Answer:" too, so look only in the last step that has one.
    last_step = max(0, text.rfind("\nThought: ", 0, text.rfind("\nAnswer: "))) if used_tools else 0
    _, found, answer = text[last_step:].partition("\nAnswer: ")
    return answer if found or used_tools else text


def _calls(message: ChatMessage) -> list[Call]:
    blocks = [block for block in message.blocks if isinstance(block, ToolCallBlock)]
    calls = [Call(block.tool_call_id or block.tool_name, block.tool_name, block.tool_kwargs) for block in blocks]
    return calls or list(calls_in(message.additional_kwargs))


def _react_steps(text: str) -> Iterator[Call | Result]:
    """A trace has each call's arguments as Python prints them, and no ids."""
    for step in text.split("\nThought: ") if text.startswith("Thought: ") else ():
        action, has_result, output = step.partition("\nObservation: ")
        if has_result and (found := _REACT_ACTION.search(action)):
            try:
                arguments = ast.literal_eval(found[2])
            except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
                arguments = {}
            yield Call(found[1], found[1], arguments if isinstance(arguments, dict) else {})
            yield Result(found[1], output)
