"""The options that every adapter takes."""

import inspect
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, TypedDict, TypeVar, get_args

from graphpalace import InputError
from graphpalace.prompt import TokenCounter
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.adapting import Shared, TimeZone

F = TypeVar("F", bound=Callable[..., Any])
Placement = Literal["user", "system"]


class Options(TypedDict, total=False):
    """`Session`'s options, and `placement`. Take them as `**options: Unpack[Options]`.

    `placement="system"` puts one block at the end of the system prompt, in place of one with each of the user's
    messages. That is rewritten for each question, which defeats prompt caches and signed thinking.
    """

    wing: str | None
    room: str | None
    only_wing: bool
    plugins: Iterable[object]
    strict: bool
    max_tokens: int | None
    count_tokens: TokenCounter | None
    timezone: TimeZone | None
    tool_use: bool
    shared: Shared
    capture: bool
    placement: Placement


def with_options(function: F) -> F:
    """Have `help` and `inspect` show the options by name, with `Session`'s defaults."""
    signature, session = inspect.signature(function), inspect.signature(Session).parameters
    *own, rest = signature.parameters.values()
    placement = inspect.Parameter("placement", inspect.Parameter.KEYWORD_ONLY, default="user", annotation=Placement)
    named = [session.get(name, placement) for name in Options.__annotations__]
    others = [rest] if rest.annotation is Any else []
    function.__signature__ = signature.replace(parameters=[*own, *named, *others])  # type: ignore[attr-defined]
    return function


def split(options: Mapping[str, Any]) -> tuple[dict[str, Any], Placement, dict[str, Any]]:
    """Those that are for a `Session`, the placement, and any others."""
    ours = {name: value for name, value in options.items() if name in Options.__annotations__}
    if (placement := ours.pop("placement", "user")) not in get_args(Placement):
        raise InputError(f'placement must be "user" or "system", not {reprlib.repr(placement)}.')
    for name in ("plugins", "shared"):  # each run reads them again
        if isinstance(ours.get(name), Iterator):
            ours[name] = tuple(ours[name])
    return ours, placement, {name: value for name, value in options.items() if name not in Options.__annotations__}
