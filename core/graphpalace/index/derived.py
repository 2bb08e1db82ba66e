"""The one cache for what is made from an index: facts, entities, tunnels, the graph and its costs."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Derived:
    """One value for each function that makes one. The index's lock guards it.

    A value has `nbytes`, or is a tuple of such, so that it counts towards the budget. Neither it nor its key may refer
    to the index or to a large value of another function, which would then outlive its own place here.
    """

    def __init__(self) -> None:
        self._keys: dict[Callable[..., Any], object] = {}
        self._values: dict[Callable[..., Any], Any] = {}

    @property
    def nbytes(self) -> int:
        return sum(map(_size_of, self._values.values()))

    def get(self, key: object, make: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        """What `make` gives for the arguments, kept for as long as the key is equal."""
        value: T | None = self._values.pop(make, None)  # so that an update which is cut short is never used
        if value is None or self._keys[make] != key:
            value = make(*arguments, **options)
        self._keys[make], self._values[make] = key, value
        return value

    def last(self, make: Callable[..., T]) -> T | None:
        """What `make` gave before, for one that updates it rather than starting again."""
        return self._values.get(make)

    def clear(self) -> None:
        self._keys, self._values = {}, {}


def _size_of(value: Any) -> int:
    return sum(map(_size_of, value)) if isinstance(value, tuple) else int(value.nbytes)
