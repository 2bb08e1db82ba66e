"""What an adapter needs to know of a tool, read from its function."""

import inspect
import json
import logging
import math
import reprlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from graphpalace import EmbedderError, InputError, Palace, PalaceError, StorageError
from graphpalace_plugins.hooks.adapting import private_turn

logger = logging.getLogger("graphpalace.tools")

_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}


@dataclass(frozen=True)
class Tool:
    """A function `f(palace, *, argument: Annotated[type, "meaning"])` that returns data fit for JSON.

    A type is str, int, float, bool, a Literal, a dict, a list of one of these, or any of them `| None`.
    The adapter supplies the palace, and with it the tenant. It shows the model the message of any `PalaceError`.
    """

    function: Callable[..., dict[str, Any]]
    _: KW_ONLY
    writes: bool
    destructive: bool = False
    """Whether it can remove or overwrite what is stored."""
    name: str = ""
    """The function's name, unless one is given."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or self.function.__name__)

    @property
    def description(self) -> str:
        """The function's docstring on one line, which is what the model reads."""
        return " ".join((self.function.__doc__ or "").split())

    @property
    def schema(self) -> dict[str, Any]:
        """The arguments after the palace, as JSON Schema. Those with no default are required."""
        parameters = list(inspect.signature(self.function).parameters.values())[1:]
        return {
            "type": "object",
            "properties": {parameter.name: _property(parameter) for parameter in parameters},
            "required": [parameter.name for parameter in parameters if parameter.default is parameter.empty],
            "additionalProperties": False,
        }

    def call(self, palace: Palace, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Run it with a model's arguments, and return its result.

        An optional argument that is null or blank takes its default. A number may be in quotes, and so may an object.

        Raises `InputError` for an argument that is unknown, missing or of the wrong type, and `PalaceError` if the tool
        writes and the turn is private. The function's own errors pass through, but a `StorageError` or `EmbedderError`
        is logged and reworded, so that it names no file or host.
        """
        if self.writes and private_turn.get():
            raise PalaceError("This turn is private, so memory cannot be changed in it.")
        schema = self.schema
        known = schema["properties"]
        if unknown := [name for name in arguments if name not in known]:
            advice = f"Use {', '.join(known)}." if known else "It takes none."
            raise InputError(f"{self.name} has no argument {reprlib.repr(unknown[0])}. {advice}")
        given = {
            name: _typed(value, known[name], name)
            for name, value in arguments.items()
            if value is not None and (name in schema["required"] or not _is_blank(value))
        }
        if missing := [name for name in schema["required"] if name not in given]:
            raise InputError(f"{self.name} needs {missing[0]}. {known[missing[0]]['description']}")
        try:
            if not self.writes:
                palace.withheld.ids()  # a request to forget renames rooms only once it has been read
            return self.function(palace, **given)
        except (StorageError, EmbedderError) as error:
            # These name files and hosts. They are for whoever runs the palace, and a caller can mend neither.
            logger.error("The tool %s failed: %s", self.name, error)
            part = "storage" if isinstance(error, StorageError) else "embedder"
            raise type(error)(f"The palace's {part} failed. Try again, or ask its owner to read the log.") from error


def offered(tools: Iterable[Tool], *, read_only: bool) -> list[Tool]:
    """The tools that an adapter gives the model."""
    listed = list(tools) if isinstance(tools, Iterable) else None
    if listed is None or not all(isinstance(tool, Tool) for tool in listed):
        raise InputError(f"tools takes a list of definitions such as MEMORY_TOOLS, not {reprlib.repr(tools)}.")
    return [tool for tool in listed if not (read_only and tool.writes)]


def nullable_schema(tool: Tool) -> dict[str, Any]:
    """The schema for a framework, which may turn on a provider's strict mode.

    That mode requires every argument, so null stands for one that is left out. The frameworks add
    `additionalProperties` where it is needed, and Gemini's client warns of it.
    """
    schema, properties = tool.schema, {}
    for name, argument in schema["properties"].items():
        argument = properties[name] = _with_objects_as_text(argument)
        if name not in schema["required"]:
            kind = {key: argument.pop(key) for key in ("type", "enum", "items") if key in argument}
            argument["anyOf"] = [kind, {"type": "null"}]
    return {"type": "object", "properties": properties, "required": schema["required"]}


def _with_objects_as_text(schema: dict[str, Any]) -> dict[str, Any]:
    """Strict mode has no object whose fields are free."""
    if schema["type"] == "object":
        return {"type": "string", "description": f"{schema.get('description', '')} A JSON object, as text.".lstrip()}
    return schema | ({"items": _with_objects_as_text(schema["items"])} if "items" in schema else {})


def _property(parameter: inspect.Parameter) -> dict[str, Any]:
    kind, meaning = get_args(parameter.annotation)
    default = {} if parameter.default in (None, parameter.empty) else {"default": parameter.default}
    return {**_schema_of(kind), "description": meaning, **default}


def _schema_of(kind: Any) -> dict[str, Any]:
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):  # `X | None` is an X that may be left out
        (only,) = (part for part in parts if part is not NoneType)
        return _schema_of(only)
    if origin is Literal:
        return {"type": _JSON_TYPES[type(parts[0])], "enum": list(parts)}
    return {"type": _JSON_TYPES[origin]} | ({"items": _schema_of(parts[0])} if origin is list else {})


def _is_blank(value: object) -> bool:
    return isinstance(value, str) and not value.strip()


def _typed(given: Any, schema: Mapping[str, Any], name: str) -> Any:
    """The value as the type that its schema names. Models often put a number in quotes."""
    kind = schema["type"]
    value: Any = _number(given, whole=kind == "integer") if kind in ("integer", "number") else given
    if kind == "object" and isinstance(given, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(given)
    if "enum" in schema and value not in schema["enum"]:
        raise InputError(f"{name} must be one of {schema['enum']}, not {reprlib.repr(given)}.")
    if _JSON_TYPES.get(type(value)) != kind:
        raise InputError(f"{name} must be a JSON {kind}, not {reprlib.repr(given)}.")
    return [_typed(item, schema["items"], f"Each item of {name}") for item in value] if kind == "array" else value


def _number(value: Any, *, whole: bool) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and math.isfinite(number := float(value)):
            return int(number) if whole and number.is_integer() else number
    return None
