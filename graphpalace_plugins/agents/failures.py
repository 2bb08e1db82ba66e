"""Gather the failures that a `Session` only logs, since nobody reads a hook's log."""

import logging
import threading
from collections import deque
from typing import Self

from graphpalace.prompt import inert

_MOST_KEPT = 20
_LONGEST = 600


class Failures(logging.Handler):
    """The palace's warnings and errors on the thread that made this, or on every thread."""

    def __init__(self, *, every_thread: bool = False) -> None:
        super().__init__(logging.WARNING)
        self._thread = None if every_thread else threading.get_ident()
        self._lines: deque[tuple[int, str]] = deque(maxlen=_MOST_KEPT)

    def __enter__(self) -> Self:
        logging.getLogger("graphpalace").addHandler(self)
        return self

    def __exit__(self, *exception: object) -> None:
        logging.getLogger("graphpalace").removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if self._thread in (None, record.thread):
            self._lines.append((record.levelno, one_line(record.getMessage())))

    @property
    def last(self) -> str | None:
        return self._lines[-1][1] if self._lines else None

    def for_the_user(self) -> str:
        """The first error, which is the likeliest cause of the others."""
        return next((line for level, line in self._lines if level >= logging.ERROR), "")

    def log(self) -> str:
        return "".join(f"graphpalace hook: {line}\n" for _, line in self._lines)


def one_line(text: str) -> str:
    """It may quote stored text, and is shown in a terminal."""
    return " ".join(inert(text[:_LONGEST]).split())
