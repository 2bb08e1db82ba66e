"""`palace.withheld`: the requests to forget that the user has made in chats."""

import builtins
from collections.abc import Iterable
from dataclasses import dataclass

from graphpalace import checks
from graphpalace.engine import Engine, Namespace
from graphpalace.errors import NotFoundError, shown
from graphpalace.forgetting import requests
from graphpalace.model import MEMORIES, Drawer
from graphpalace.store import forgotten


@dataclass(frozen=True, slots=True, kw_only=True)
class ForgetRequest:
    """A request in a chat to forget something, and the memories that it keeps out of prompts, oldest first."""

    id: str
    message: Drawer | None
    """The message that asked, or None if that has been deleted or has expired."""
    drawers: tuple[Drawer, ...]


class Withheld(Namespace):
    """A withheld memory is in no prompt and no tool's result. It is still stored, and `Palace.search` finds it.

    Each method first reads the messages that are new, and loads the embedder only if one of them is a request.
    """

    def ids(self) -> frozenset[str]:
        """Return the ids of the memories that are withheld or past retention, for code that builds its own prompts."""
        return requests.withheld(self._engine, self._tenant)

    def list(self) -> builtins.list[ForgetRequest]:
        """Return the requests that withhold anything, in the order in which they were found."""
        rows = requests.rows(self._engine, self._tenant)
        drawers = {one.id: one for one in drawers_of(self._engine, self._tenant, {row.drawer for row in rows})}
        order = {id: number for number, id in enumerate(drawers)}
        messages = {row.request: drawers.get(row.drawer) for row in rows if row.asks}
        hidden: dict[str, set[str]] = {}
        for row in rows:
            if row.hidden and row.drawer in drawers:
                hidden.setdefault(row.request, set()).add(row.drawer)
        return [
            ForgetRequest(
                id=id,
                message=messages.get(id),
                drawers=tuple(drawers[one] for one in sorted(its, key=order.__getitem__)),
            )
            for id, its in hidden.items()
        ]

    def undo(self, id: str) -> None:
        """Let prompts have a request's memories again, for good, unless another request withholds them too.

        Raises `NotFoundError` if no request has the id.
        """
        id = checks.name(id, "id")
        its = [row for row in requests.rows(self._engine, self._tenant) if row.request == id]
        if not its:
            raise NotFoundError(f"No request to forget has the id {shown(id)}. Take one from the list of them.")
        with self._engine.write(self._tenant) as writer:
            forgotten.add(writer, its)
            forgotten.undo(writer, id)


def drawers_of(engine: Engine, tenant: str, ids: Iterable[str]) -> list[Drawer]:
    """Those that have not expired, oldest first."""
    with engine.store.read(tenant) as reader:
        records = reader.records(MEMORIES, "id", list(ids))
    now, records = engine.now(), sorted(records, key=lambda record: (record.happened_at, record.first_seq))
    return [record.drawer(MEMORIES) for record in records if not record.expired(now)]
