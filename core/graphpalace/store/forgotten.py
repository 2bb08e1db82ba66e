"""The drawers that one tenant's requests to forget keep out of prompts."""

from collections.abc import Sequence
from typing import NamedTuple

from graphpalace.store.reader import Reader
from graphpalace.store.writer import Writer


class ForgottenRow(NamedTuple):
    request: str
    drawer: str
    asks: bool
    undone: bool = False
    seq: int = 0


def rows(reader: Reader) -> list[ForgottenRow]:
    return reader.load(ForgottenRow, "forgotten")


def ids(reader: Reader) -> set[str]:
    """The drawers that are withheld by the requests that are stored, and not undone."""
    return {row.drawer for row in rows(reader) if not row.undone}


def put(writer: Writer, new: Sequence[ForgottenRow]) -> None:
    writer.append("forgotten", new)
