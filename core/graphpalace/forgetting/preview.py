"""What `palace.forget` returns."""

from collections.abc import Callable, Iterable

from graphpalace.model import Drawer


class ForgetPreview:
    """What `Palace.forget` has found. Nothing is deleted until `apply`."""

    def __init__(self, drawers: Iterable[Drawer], delete: Callable[[list[str]], int]) -> None:
        self._drawers, self._delete = tuple(drawers), delete

    @property
    def drawers(self) -> tuple[Drawer, ...]:
        """The drawers that `apply` deletes, oldest first."""
        return self._drawers

    def apply(self) -> int:
        """Delete exactly these drawers as `Palace.delete_many` does, and return how many were still there."""
        return self._delete([drawer.id for drawer in self._drawers])

    def __repr__(self) -> str:
        return f"<ForgetPreview of {len(self._drawers)} drawers>"
