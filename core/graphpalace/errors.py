"""Everything that GraphPalace raises on purpose. Each message names the cause and the fix."""

import reprlib


class PalaceError(Exception):
    """The root of every GraphPalace error."""


class InputError(PalaceError, ValueError):
    """An argument or a setting is wrong. Nothing was changed."""


class NotFoundError(PalaceError, LookupError):
    """An id names nothing in this tenant and collection, or a path names no palace."""


class StorageError(PalaceError):
    """The database cannot be opened, read or written."""


class BusyError(StorageError):
    """Waiting for the database took too long. Nothing was written, so it is safe to try again."""


class EmbedderError(PalaceError):
    """The embedder is not at hand, or it failed."""


class EmbedderMismatchError(EmbedderError):
    """The embedder is not the one that made the palace's vectors."""


class MissingExtraError(PalaceError, ImportError):
    """A feature needs an optional dependency."""

    def __init__(self, feature: str, extra: str) -> None:
        advice = f'In your clone of GraphPalace, run: pip install ".[{extra}]"'
        super().__init__(f'{feature} needs the "{extra}" extra, graphpalace[{extra}]. {advice}')


_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80


def shown(value: object) -> str:
    """A value as an error message quotes it: short, and with control codes escaped."""
    return _short.repr(value)
