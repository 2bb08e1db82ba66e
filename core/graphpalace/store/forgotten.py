"""The drawers that one tenant's requests to forget keep out of prompts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from graphpalace.model import MEMORIES
from graphpalace.store import cursors
from graphpalace.store.reader import Reader
from graphpalace.store.writer import Writer

_PAGE = 4096


class ForgottenRow(NamedTuple):
    request: str
    drawer: str
    asks: bool
    hidden: bool = True
    seq: int = 0


def rows(reader: Reader) -> list[ForgottenRow]:
    return reader.load(ForgottenRow, "forgotten")


def ids(reader: Reader) -> set[str]:
    """The drawers that are withheld by the requests that are stored, and not undone."""
    return {row.drawer for row in rows(reader) if row.hidden}


def add(writer: Writer, new: Sequence[ForgottenRow]) -> list[ForgottenRow]:
    """Store and return the rows that are new, unless their drawer has been deleted or their request undone."""
    stored = rows(writer)
    known = {(row.request, row.drawer) for row in stored}
    undone = {row.request for row in stored} - {row.request for row in stored if row.hidden}
    here = {record.id for record in writer.records(MEMORIES, "id", [row.drawer for row in new])}
    added = [
        row
        for row in new
        if row.drawer in here and row.request not in undone and (row.request, row.drawer) not in known
    ]
    writer.append("forgotten", added)
    return added


def undo(writer: Writer, request: str) -> None:
    """Its rows stay, so that the request is not taken for a new one."""
    its = [row._replace(hidden=False) for row in rows(writer) if row.request == request]
    writer.delete("forgotten", "request", [request])
    writer.append("forgotten", its)


def unread(reader: Reader, job: str, after: int, longest: int, all_after: int | None) -> Iterator[cursors.Step]:
    """In pages, what a job has not had: the user's messages, short replies, and from `all_after` on all memories."""
    said = f"role = 'user' OR (role = 'assistant' AND octet_length(content) <= {longest:d})"
    wanted = f"({said})" if all_after is None else f"({said} OR seq > {all_after:d})"
    step = cursors.next_step(reader, job, (f"{wanted} AND seq > {after:d}", []), _PAGE)
    yield step
    while not step.is_last:
        step = cursors.next_step(
            reader, job, (f"{wanted} AND seq > {after:d} AND seq <= {step.covers[0]:d}", []), _PAGE
        )
        yield step
