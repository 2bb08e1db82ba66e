"""What an adapter needs to know of a tool, read from its function."""

import inspect
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from types import UnionType
from typing import Any, get_args

from graphpalace import InputError, Palace, PalaceError
from graphpalace_plugins.hooks.adapting import private_turn

_JSON_TYPES: dict[object, dict[str, Any]] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    list[str]: {"type": "array", "items": {"type": "string"}},
}


@dataclass(frozen=True)
class Tool:
    """A function `f(palace, *, argument: Annotated[type, "meaning"])` that returns data fit for JSON.

    The adapter supplies the palace, and with it the tenant. It shows the model the message of any `PalaceError`.
    """

    function: Callable[..., dict[str, Any]]
    _: KW_ONLY
    writes: bool

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def schema(self) -> dict[str, Any]:
        """The arguments, as JSON Schema."""
        parameters = list(inspect.signature(self.function).parameters.values())[1:]
        return {
            "type": "object",
            "properties": {parameter.name: _property(parameter) for parameter in parameters},
            "required": [parameter.name for parameter in parameters if parameter.default is parameter.empty],
            "additionalProperties": False,
        }

    def call(self, palace: Palace, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Run it with a model's arguments. One that is null takes its default, and an unknown one is an error."""
        if self.writes and private_turn.get():
            raise PalaceError("This turn is private, so memory cannot be changed in it.")
        schema = self.schema
        known = schema["properties"]
        if unknown := [name for name in arguments if name not in known]:
            raise InputError(f"{self.name} has no argument {reprlib.repr(unknown[0])}. Use {', '.join(known)}.")
        given = {name: value for name, value in arguments.items() if value is not None}
        if missing := [name for name in schema["required"] if name not in given]:
            raise InputError(f"{self.name} needs {missing[0]}. {known[missing[0]]['description']}")
        return self.function(palace, **given)


def _property(parameter: inspect.Parameter) -> dict[str, Any]:
    kind, meaning = get_args(parameter.annotation)
    if isinstance(kind, UnionType):  # `X | None` is an X that may be left out
        kind = get_args(kind)[0]
    default = {} if parameter.default in (None, parameter.empty) else {"default": parameter.default}
    return {**_JSON_TYPES[kind], "description": meaning, **default}
