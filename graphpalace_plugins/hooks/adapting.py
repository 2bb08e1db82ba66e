"""What Session, the importers, the tools and the framework adapters share. None of it is public."""

import re
import reprlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import tzinfo
from typing import Any, TypeVar

from graphpalace import Drawer, InputError, Note, Palace
from graphpalace_plugins import _DEFAULT

T = TypeVar("T")
TimeZone = str | tzinfo | Callable[[str], str | tzinfo | None]
Shared = Iterable[Palace | str] | Callable[[str], Iterable[Palace | str]]

private_turn: ContextVar[bool] = ContextVar("graphpalace_private_turn", default=False)
"""Set in a private moment. A run's tasks and threads inherit it, so its tools can refuse to write."""


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    before = variable.get()
    variable.set(value)
    try:
        yield
    finally:
        variable.set(before)  # a token would be refused if a generator ends in another context


def require_palace(palace: object) -> Palace:
    if not isinstance(palace, Palace):
        raise InputError(f'This needs a Palace, not {type(palace).__name__}. Pass Palace("memory.duckdb").')
    return palace


def require_own_collection(palace: Palace, collection: str) -> str:
    """A store replaces and clears what is in its collection, so it may not have the memories' or the palace's own."""
    if not isinstance(collection, str) or collection == _DEFAULT or collection.startswith("graphpalace."):
        raise InputError(f"The collection {collection!r} is the palace's own. Give the store another name.")
    palace.add_many([], collection=collection)  # a bad name fails now
    return collection


def whole_number(value: object, name: str, least: int = 0, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < least or (most is not None and value > most):
        allowed = f", {least} or more" if most is None else f" from {least} to {most}"
        raise InputError(f"{name} must be a whole number{allowed}, not {reprlib.repr(value)}.")
    return value


def name_key(name: str) -> str:
    """An entity's name as the palace compares it. Stored ids are made from this, so it never changes."""
    return " ".join(name.casefold().split())


def predicate_key(predicate: str) -> str:
    """A predicate as the palace compares it."""
    return re.sub(r"[\s_-]+", "_", predicate.strip().casefold())


def write_log(palace: Palace, collection: str, notes: list[Note], replacing: list[Drawer], **filing: Any) -> None:
    """Add to a chat's log. What is replaced expires in the same write, so no reader or crash finds both, or neither."""
    expired = [Note("", id=drawer.id, expires_at="1971-01-01", searchable=False) for drawer in replacing]
    palace.add_many([*notes, *expired], kind="item", collection=collection, **filing)
    if replacing:
        palace.delete_many([drawer.id for drawer in replacing], collection=collection)
