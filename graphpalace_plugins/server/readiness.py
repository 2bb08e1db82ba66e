"""Tell a load balancer whether the palace can be read. It needs no key, so it says nothing of what is there."""

import asyncio
import logging
from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import Response

from graphpalace import Palace, PalaceError
from graphpalace_plugins.server import rest

logger = logging.getLogger(__name__)

READY_PATH = "/ready"

_SECONDS_TO_ANSWER = 3.0


class Readiness:
    """Requests share the check that is under way, so however many come, they cost one thread and one connection."""

    def __init__(self, palace: Palace) -> None:
        self._palace = palace.for_tenant("graphpalace.ready")  # it has nothing to count
        self._check: asyncio.Task[tuple[str, str]] | None = None
        self._problem = ""

    async def answer(self, request: Request) -> Response:
        if self._check is None or self._check.done():
            self._check = asyncio.create_task(asyncio.to_thread(self._states))
        done, _ = await asyncio.wait([self._check], timeout=_SECONDS_TO_ANSWER)
        store, embedder = done.pop().result() if done else ("slow", "unknown")
        status = HTTPStatus.OK if store == "ok" else HTTPStatus.SERVICE_UNAVAILABLE
        data = {"ready": store == "ok", "store": store, "embedder": embedder}
        return rest.reply(data, status, {"Cache-Control": "no-store"})

    def _states(self) -> tuple[str, str]:
        try:
            status = self._palace.status()
        except PalaceError as error:
            if str(error) != self._problem:  # a probe comes every few seconds
                logger.warning("The server is not ready. %s", error)
            self._problem = str(error)
            return "failed", "unknown"
        self._problem = ""
        if self._palace.embeddings.loaded:
            return "ok", "loaded"
        return "ok", "missing" if status.embedder_problem else "at_hand"
