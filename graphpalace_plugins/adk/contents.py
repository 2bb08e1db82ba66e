"""Read and copy the contents of ADK's requests and events."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from google.genai.types import Content, Part

from graphpalace import Message
from graphpalace_plugins.kit import Call, Form, Result


class Aside(NamedTuple):
    """What ADK sends in the user's role and the user never said, such as another agent's reply."""

    content: Content


class ContentForm(Form):
    def read(self, message: Any) -> Message | None:
        if isinstance(message, Aside) or is_result(message):
            return None
        return Message("user" if message.role == "user" else "assistant", text_of(message))

    def with_memory(self, message: Any, block: str) -> Any:
        return message.model_copy(update={"parts": [Part(text=f"{block}\n\n"), *(message.parts or ())]})

    def tool_use(self, message: Any) -> Iterator[Call | Result]:
        for part in message.parts or ():
            if call := part.function_call:
                yield Call(call.id or call.name, call.name, call.args or {})
            elif result := part.function_response:
                response = result.response or {}
                output = response["result"] if response.keys() == {"result"} else response
                text = output if isinstance(output, str) else json.dumps(output, default=str, skipkeys=True)
                yield Result(result.id or result.name, text, bool(response.get("error")) or None)

    def signature(self, message: Any) -> str:
        return "".join(part.thought_signature.hex() for part in message.parts or () if _is_signed_thought(part))

    def without_signed_thinking(self, message: Any) -> Any | None:
        """Gemini's signatures on calls and texts stay. It needs them, and they do not cover the prompt."""
        parts = [part for part in message.parts or () if not _is_signed_thought(part)]
        return message.model_copy(update={"parts": parts}) if parts else None


FORM = ContentForm()


def text_of(content: Content) -> str:
    """Without thoughts. A model's parts are pieces of one text, and a user's are texts of their own."""
    texts = [part.text for part in content.parts or () if part.text and not part.thought]
    return ("" if content.role == "model" else "\n\n").join(texts)


def is_result(content: Content) -> bool:
    return any(part.function_response for part in content.parts or ())


def _is_signed_thought(part: Part) -> bool:
    return bool(part.thought and part.thought_signature and not part.function_call)
