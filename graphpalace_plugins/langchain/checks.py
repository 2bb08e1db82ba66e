"""Check what the stores and tools are given."""

from collections.abc import Collection, Iterable

from graphpalace import InputError


def known_options(known: Collection[str], given: Iterable[str], what: str) -> None:
    """An option that was ignored could widen a search, or a deletion."""
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{what} has no option {unknown[0]!r}. Use {', '.join(known)}.")
