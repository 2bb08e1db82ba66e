"""What the classes that stand on a palace have in common."""

from typing import NoReturn

from graphpalace import InputError, Palace, PalaceError


class Unpicklable:
    def __getstate__(self) -> NoReturn:
        # LlamaIndex's own method would strip the palace from the live object.
        raise PalaceError(
            f"A {type(self).__name__} cannot be pickled. Open the palace in each process, and make another."
        )


def checked_palace(palace: Palace, user: str) -> Palace:
    if not isinstance(palace, Palace):
        raise InputError(f'{user} needs a Palace, not {palace!r}. Pass Palace("memory.duckdb").')
    return palace


def own_collection(palace: Palace, collection: str) -> str:
    """A store replaces and clears its collection, so that must not hold memories."""
    palace.get_many([], collection=collection)  # checks the name
    if collection in (None, "default") or collection.startswith("graphpalace."):
        raise InputError(f"The collection {collection!r} is the palace's own. Give the store another name.")
    return collection
