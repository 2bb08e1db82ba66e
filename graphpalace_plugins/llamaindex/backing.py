"""What the classes that stand on a palace have in common."""

from typing import NoReturn

from graphpalace import PalaceError


class Unpicklable:
    def __getstate__(self) -> NoReturn:
        # LlamaIndex's own method would strip the palace from the live object.
        raise PalaceError(
            f"A {type(self).__name__} cannot be pickled. Open the palace in each process, and make another."
        )
