"""Check what the stores and tools are given."""

from collections.abc import Collection, Iterable

from graphpalace import InputError, Palace


def a_palace(palace: object) -> Palace:
    if not isinstance(palace, Palace):
        raise InputError(f'Expected a Palace, not {type(palace).__name__}. Pass Palace("memory.duckdb").')
    return palace


def own_collection(palace: Palace, collection: str) -> str:
    """A store replaces and clears what is in its collection, so it may not have the memories' or the palace's own."""
    if not isinstance(collection, str) or collection == "default" or collection.startswith("graphpalace."):
        raise InputError(f'A store cannot use the collection {collection!r}. Give it a name of its own, like "docs".')
    palace.add_many([], collection=collection)  # a bad name fails now
    return collection


def only(known: Collection[str], given: Iterable[str], what: str) -> None:
    """An option that was ignored could widen a search, or a deletion."""
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{what} has no option {unknown[0]!r}. Use {', '.join(known)}.")


def count(value: object, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise InputError(f"{what} must be a whole number, 0 or more, not {value!r}.")
    return value
