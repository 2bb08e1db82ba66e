"""The one cache for what is made from an index: facts, entities, tunnels, the graph and filters' columns."""

from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Derived:
    """One value for each function that makes one. The index's lock guards it.

    A value has `nbytes`, or is a tuple of such, so that it counts towards the budget. Neither it nor its key may refer
    to the index or to a large value of another function, which would then outlive its own place here.
    """

    def __init__(self) -> None:
        self._keys: dict[Hashable, object] = {}
        self._values: dict[Hashable, Any] = {}

    @property
    def nbytes(self) -> int:
        return sum(map(_size_of, self._values.values()))

    def get(self, key: object, make: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        """What `make` gives for the arguments, kept for as long as the key is equal."""
        return self.named(make, key, lambda: make(*arguments, **options))

    def named(self, name: Hashable, key: object, make: Callable[[], T]) -> T:
        value: T | None = self._values.pop(name, None)  # so that an update which is cut short is never used
        if value is None or self._keys[name] != key:
            value = make()
        self._keys[name], self._values[name] = key, value
        return value

    def last(self, make: Callable[..., T]) -> T | None:
        """What `make` gave before, for one that updates it rather than starting again."""
        return self._values.get(make)

    def shrink_to(self, nbytes: int) -> None:
        """Drop the largest values until the rest fit."""
        while self.nbytes > nbytes:
            largest = max(self._values, key=lambda name: _size_of(self._values[name]))
            del self._values[largest], self._keys[largest]


def _size_of(value: Any) -> int:
    return sum(map(_size_of, value)) if isinstance(value, tuple) else int(value.nbytes)
