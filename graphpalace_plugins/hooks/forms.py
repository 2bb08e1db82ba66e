"""Read and change chat messages in the forms that SDKs and frameworks give them. It imports none of those."""

import re
import reprlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

from graphpalace import InputError, Message
from graphpalace.prompt import strip_blocks

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("system", "developer", "tool", "function")),
}
_TEXT_TYPES = ("text", "input_text", "output_text", None)  # Bedrock's parts have no type
_BLOCK_START = "<graphpalace_memory>\n"
_SIGNED_TYPES = ("thinking", "redacted_thinking", "reasoning_content")
# A reply may be cut off as it reasons. Prose that starts with the tag puts a space after it.
_REASONING = re.compile(r"\A\s*<(think|thinking)>(?:.*?</\1>\s*|(?! ).*)", re.DOTALL | re.IGNORECASE)
# Some chat templates open the tag themselves, so the reply has only its end.
_UNOPENED_REASONING = re.compile(r"\A(?:(?!<think>|```).)*?\n</think>\s*\n", re.DOTALL)


class AnyForm(Protocol):
    """One kind of message. No method changes the message that it is given."""

    def read(self, message: Any) -> Message | None:
        """What the user or the assistant said, or None for a system prompt or tool traffic."""

    def signature(self, message: Any) -> str:
        """Of its signed thinking, or ""."""

    def with_memory(self, message: Any, block: str) -> Any: ...

    def without_signed_thinking(self, message: Any) -> Any | None:
        """A reply that was made over memory which has changed since, or None if nothing is left of it."""


class StandardForm:
    """OpenAI- and Anthropic-style dicts and SDK objects, LangChain messages, (role, content) pairs and `Message`."""

    def read(self, message: Any) -> Message | None:
        role, content = _role(message), _content(message)
        if role is None:
            return None
        if isinstance(message, Message):
            return replace(message, role=role)
        if isinstance(content, list) and content and all(map(_is_tool_result, content)):
            return None
        # The speaker is part of a message's identity, and a client that resends a chat leaves the agent's name out.
        speaker = (field_of(message, "name") or None) if role == "user" else None
        return Message(role, _text(content), id=field_of(message, "id") or None, speaker=speaker)

    def signature(self, message: Any) -> str:
        content = _content(message)
        return "".join(map(_signature, content)) if isinstance(content, list) else ""

    def is_summary(self, message: Any) -> bool:
        """A summary carries memory as a user's message does, but is not captured."""
        return bool(field_of(field_of(message, "additional_kwargs"), "lc_source") == "summarization")

    def with_memory(self, message: Any, block: str) -> Any:
        content = _content(message)
        if isinstance(content, str):
            return _with_content(message, f"{block}\n\n{content}")
        types = [field_of(part, "type") for part in content]
        is_responses = any(str(kind).startswith("input_") and kind != "input_audio" for kind in types)
        first = sum(map(_is_tool_result, content))  # those must come first
        memory = {"type": "input_text" if is_responses else "text", "text": f"{block}\n\n"}
        if content and all(isinstance(part, Mapping) and "type" not in part for part in content):
            del memory["type"]
        return _with_content(message, [*content[:first], memory, *content[first:]])

    def without_memory(self, message: Any) -> Any:
        if _role(message) != "user" or _BLOCK_START not in _text(content := _content(message)):
            return message
        if isinstance(content, str):
            return _with_content(message, strip_blocks(content))
        return _with_content(message, [part for part in content if not (text := _text([part])) or strip_blocks(text)])

    def without_signed_thinking(self, message: Any) -> Any | None:
        metadata = field_of(message, "response_metadata")
        if str(field_of(metadata, "id")).startswith("resp_"):  # or the server would go on from its own history
            kept = {key: value for key, value in metadata.items() if key != "id"}
            message = message.model_copy(update={"response_metadata": kept})
        if not self.signature(message):
            return message
        content = [part for part in _content(message) if not _signature(part)]
        return _with_content(message, content) if content or field_of(message, "tool_calls") else None


STANDARD = StandardForm()


def without_reasoning(text: str) -> str:
    """A reply without the reasoning that some models write before it."""
    return _UNOPENED_REASONING.sub("", _REASONING.sub("", text)) if "think" in text.lower() else text


def field_of(thing: Any, name: str) -> Any:
    return thing.get(name) if isinstance(thing, Mapping) else getattr(thing, name, None)


def _is_tool_result(part: Any) -> bool:
    return field_of(part, "type") == "tool_result" or field_of(part, "toolResult") is not None


def _is_pair(message: Any) -> bool:
    return isinstance(message, tuple | list) and len(message) == 2


def _role(message: Any) -> str | None:
    role = message[0] if _is_pair(message) else field_of(message, "role")
    kind = field_of(message, "type")
    if role is None and isinstance(kind, str):
        role = kind.removesuffix("MessageChunk")
        if role.lower() not in _ROLES and kind != "message":
            return None  # a tool call, its output or reasoning, among the Responses API's items
    if not isinstance(role, str) or role.lower() not in _ROLES:
        what = reprlib.repr(role) if role else f"missing from this {type(message).__name__}"
        raise InputError(f"A message's role is {what}. Use one of: {', '.join(_ROLES)}.")
    return _ROLES[role.lower()]


def _content(message: Any) -> str | list[Any]:
    content = message[1] if _is_pair(message) else field_of(message, "content")
    if content is None and not (field_of(message, "parts") or field_of(message, "text")):
        return ""
    if not isinstance(content, str | list):
        raise InputError(f"A message's content must be a string or a list of parts, not {type(content).__name__}.")
    return content


def _text(content: str | list[Any]) -> str:
    """A text that citations have cut into parts is joined again. Separate messages or parts stay apart."""
    if isinstance(content, str):
        return content
    text, last = "", None
    for part in content:
        if isinstance(part, str) or field_of(part, "type") in _TEXT_TYPES:
            is_fragment = isinstance(part, str) or field_of(part, "citations") or field_of(last, "citations")
            is_same_item = field_of(part, "id") and field_of(part, "id") == field_of(last, "id")
            piece = part if isinstance(part, str) else field_of(part, "text") or ""
            is_apart = text and piece and not (is_fragment or is_same_item or text[-1].isspace() or piece[0].isspace())
            text += "\n\n" * bool(is_apart) + piece
            last = part
    return text


def _signature(part: Any) -> str:
    kind = field_of(part, "type")
    if kind == "non_standard":
        return _signature(field_of(part, "value"))
    if kind == "reasoning":
        return str(field_of(field_of(part, "extras"), "signature") or "")
    return (
        str(field_of(part, "signature") or field_of(part, "data") or field_of(part, kind))
        if kind in _SIGNED_TYPES
        else ""
    )


def _with_content(message: Any, content: str | list[Any]) -> Any:
    if isinstance(message, Mapping):
        return {**message, "content": content}
    if _is_pair(message):
        return message[0], content
    if isinstance(message, Message):
        return replace(message, content=str(content))
    return message.model_copy(update={"content": content})
