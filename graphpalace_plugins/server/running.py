"""Run a server as the process's whole job, until its client leaves or it is told to stop."""

import signal
import socket
from contextlib import suppress

import anyio
import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from starlette.types import ASGIApp

from graphpalace import InputError

_SECONDS_TO_FINISH = 10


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
        app, log_config=None, access_log=False, lifespan="on", ws="none", timeout_graceful_shutdown=_SECONDS_TO_FINISH
    )
    # uvicorn finishes its requests and raises the signal again. As an exception, that lets the palace close.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
