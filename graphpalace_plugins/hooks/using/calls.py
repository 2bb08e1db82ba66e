"""Find calls of tools and their results in the forms that SDKs and LangChain give them."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from graphpalace_plugins.hooks.forms import field_of

_CALLS = ("tool_use", "function_call", "custom_tool_call", "local_shell_call", "shell_call", "apply_patch_call")


class Call(NamedTuple):
    """The model's call of a tool."""

    id: str
    """Its tool's name, if the model gives its calls no ids."""
    name: str
    arguments: Mapping[str, Any] | str


class Result(NamedTuple):
    """What the call with this id gave. With `failed=None`, the output tells whether it failed."""

    id: str
    output: str
    failed: bool | None = None


def calls_in(message: Any) -> Iterator[Call]:
    if listed := field_of(message, "tool_calls"):  # LangChain may have them among the parts too
        yield from map(call_of, listed)
    elif only := field_of(message, "function_call"):
        yield call_of(only)
    else:
        for part in _parts(message):
            if field_of(part, "type") in _CALLS or field_of(part, "toolUse"):
                yield call_of(field_of(part, "toolUse") or part)


def call_of(call: Any) -> Call:
    body = _first(call, "function", "custom") or call
    name = str(field_of(body, "name") or field_of(call, "type")).removesuffix("_call")
    arguments = _first(body, "arguments", "args", "input", "action", "operation") or {}
    arguments = arguments if isinstance(arguments, Mapping | str) else getattr(arguments, "__dict__", {})
    return Call(str(_first(call, "call_id", "toolUseId", "id") or name), name, arguments)


def results_in(message: Any) -> Iterator[Result]:
    for part in _parts(message):
        part = field_of(part, "toolResult") or part
        kind = str(_first(part, "role", "type"))
        if kind in ("tool", "function", "tool_result") or kind.endswith("_call_output") or field_of(part, "toolUseId"):
            id = _first(part, "tool_call_id", "tool_use_id", "toolUseId", "call_id", "name", "id")
            # LangChain's status is "success" whatever a command exits with.
            failed = field_of(part, "status") in ("error", "failed") or field_of(part, "is_error")
            yield Result(str(id), _text(_first(part, "content", "output")), failed)


def _parts(message: Any) -> list[Any]:
    content = field_of(message, "content")
    return [message, *content] if isinstance(content, list) else [message]


def _first(thing: Any, *names: str) -> Any:
    return next(filter(None, (field_of(thing, name) for name in names)), None)


def _text(output: Any) -> str:
    if isinstance(output, list):
        return "\n".join(map(_text, output))
    if output is None or isinstance(output, str):
        return output or ""
    if outcome := field_of(output, "outcome"):  # of the Responses API's shell
        streams = [str(field_of(output, stream) or "") for stream in ("stdout", "stderr")]
        return "\n".join([f"Exit code: {field_of(outcome, 'exit_code') or 0}", *streams])
    if field_of(output, "type") or field_of(output, "text"):
        return str(field_of(output, "text") or "")
    return json.dumps(field_of(output, "json") or output, default=str, skipkeys=True)
