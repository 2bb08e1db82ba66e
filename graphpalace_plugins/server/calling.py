"""Call a tool for a client. MCP and REST both come through here, so they permit and reveal the same things."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

import anyio.to_thread
from anyio.lowlevel import RunVar
from starlette.exceptions import HTTPException

from graphpalace import EmbedderError, InputError, MissingExtraError, NotFoundError, Palace, StorageError
from graphpalace_plugins.tools import Tool

logger = logging.getLogger(__name__)

_MOST_THREADS = 32
_SECONDS_PER_TURN = 0.5
_SECONDS_IN_LINE = 5.0
# Not anyio's shared threads: stdio reads and writes on those, and must go on while every call waits for the model.
_threads: RunVar[anyio.CapacityLimiter] = RunVar("graphpalace_threads")

# Only these messages are shown, since any other may hold a path. `Tool.call` has already reworded the last two.
_STATUSES = {
    InputError: HTTPStatus.BAD_REQUEST,
    NotFoundError: HTTPStatus.NOT_FOUND,
    MissingExtraError: HTTPStatus.NOT_IMPLEMENTED,
    StorageError: HTTPStatus.SERVICE_UNAVAILABLE,
    EmbedderError: HTTPStatus.SERVICE_UNAVAILABLE,
}


@dataclass(frozen=True)
class Caller:
    """One tenant's view of the palace, and what a client may do with it."""

    palace: Palace
    read_only: bool
    _line: anyio.Semaphore = field(default_factory=lambda: anyio.Semaphore(1), repr=False, compare=False)

    def may_call(self, tool: Tool) -> bool:
        return not (self.read_only and tool.writes)

    async def call(self, tool: Tool, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The tool's result. Any failure is an `HTTPException` that is fit for the client to read."""
        if not self.may_call(tool):
            raise HTTPException(HTTPStatus.FORBIDDEN, f"{tool.name} changes the palace, and your access is read-only.")
        if _threads.get(None) is None:
            _threads.set(anyio.CapacityLimiter(_MOST_THREADS))
        try:
            async with self._turn_to_write() if tool.writes else nullcontext():
                return await anyio.to_thread.run_sync(tool.call, self.palace, arguments, limiter=_threads.get())
        except Exception as error:
            if status := next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), None):
                raise HTTPException(status, str(error)) from error
            logger.exception("The tool %s failed", tool.name)
            raise HTTPException(HTTPStatus.INTERNAL_SERVER_ERROR, "The server failed. Its log says why.") from error

    @asynccontextmanager
    async def _turn_to_write(self) -> AsyncIterator[None]:
        """Writes take turns in any case. Queued at the store, they would all go before each of a search's reads.

        A slow tool gives up its turn, and the wait is limited, so that a held palace does not add up its delays.
        """
        with ExitStack() as turn:
            with anyio.move_on_after(_SECONDS_IN_LINE):
                await self._line.acquire()
                turn.callback(self._line.release)
            turn.callback(asyncio.get_running_loop().call_later(_SECONDS_PER_TURN, turn.close).cancel)
            yield
