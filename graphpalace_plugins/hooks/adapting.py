"""What Session and the framework adapters share. None of it is public."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from graphpalace import InputError, Palace

T = TypeVar("T")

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


def a_palace(palace: object) -> Palace:
    if not isinstance(palace, Palace):
        raise InputError(f'This needs a Palace, not {type(palace).__name__}. Pass Palace("memory.duckdb").')
    return palace


def own_collection(palace: Palace, collection: str) -> str:
    """A store replaces and clears what is in its collection, so it may not have the memories' or the palace's own."""
    if not isinstance(collection, str) or collection == "default" or collection.startswith("graphpalace."):
        raise InputError(f"The collection {collection!r} is the palace's own. Give the store another name.")
    palace.add_many([], collection=collection)  # a bad name fails now
    return collection
