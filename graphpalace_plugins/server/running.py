"""Run a server as the process's whole job, until its client leaves or it is told to stop."""

import asyncio
import logging
import signal
import socket
import time
from contextlib import suppress

import anyio
import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from graphpalace import InputError

_SECONDS_TO_FINISH = 10
_SECONDS_TO_SEND = 10
_SECONDS_BETWEEN_COMPLAINTS = 60


def run_stdio(server: Server[None]) -> None:
    async def serve() -> None:
        # The SDK speaks UTF-8 whatever the code page, and turns anything else that is printed to stderr.
        async with stdio_server() as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    # Python's own handler would wait for the next line of input. Every acknowledged write is durable already.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    anyio.run(serve)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise InputError(
            f"Cannot listen on {host!r}, port {port}: {error}. Choose another --host or --port."
        ) from error
    # asyncio sets this only on sockets that it made. Without it each reply's body waits for its head's ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_http(app: ASGIApp, listener: socket.socket) -> None:
    # No access log: a careless client may put its key in the URL.
    config = uvicorn.Config(
        app,
        http=_DroppingStalls,
        log_config=None,
        access_log=False,
        lifespan="on",
        ws="none",
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    logging.getLogger("asyncio").addFilter(_FewComplaints())
    # uvicorn finishes its requests and raises the signal again. As an exception, that lets the palace close.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


class _DroppingStalls(H11Protocol):
    """uvicorn times only the silence after a reply, so half a request would hold its descriptor for good."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_client()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle and not self.cycle.response_complete:  # a body may come slowly, but a header gets no more time
            self._await_client(self.cycle.more_body)

    def on_response_complete(self) -> None:
        super().on_response_complete()  # it may begin a request that was sent ahead
        self._await_client(self.cycle.response_complete or self.cycle.more_body)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._await_client(False)

    def _await_client(self, owes_data: bool = True) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(_SECONDS_TO_SEND, self.transport.close) if owes_data else None


class _FewComplaints(logging.Filter):
    """While no descriptor is free, asyncio logs the same error thousands of times a second."""

    _quiet_until = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        if not str(record.msg).startswith("socket.accept() out of system resource"):
            return True
        if is_due := time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_COMPLAINTS
        return is_due
