"""The ASGI application: MCP, REST and the OpenAPI description behind the guard, and health checks in front of it."""

import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route, Router

from graphpalace import Palace
from graphpalace_plugins.server import openapi, rest
from graphpalace_plugins.server.calling import Caller
from graphpalace_plugins.server.guard import Guard, caller_of
from graphpalace_plugins.server.keys import Key, Keyring
from graphpalace_plugins.server.mempalace.routes import HEALTH_PATHS, OPERATIONS
from graphpalace_plugins.server.mempalace.tools import MEMPALACE_TOOLS
from graphpalace_plugins.server.protocol import Context, by_name, server_for
from graphpalace_plugins.server.readiness import READY_PATH, Readiness
from graphpalace_plugins.tools import SERVER_TOOLS, Tool

MCP_PATHS = ("/mcp", "/mp/mcp")
OPENAPI_PATH = "/openapi.json"


def http_app(
    palace: Palace,
    *,
    keys: Iterable[Key],
    tools: Iterable[Tool] = SERVER_TOOLS,
    allowed_hosts: Iterable[str] = (),
    max_request_bytes: int = 4_000_000,
    mempalace_tools: bool = False,
) -> Starlette:
    """Return an ASGI application that serves MCP and REST, and gives each key its tenant's view of the palace.

    Its lifespan must run, and only once. A REST route is served only if the tool that it stands for is in `tools`.
    `allowed_hosts` are the names by which clients reach it, besides localhost and IP addresses, and the origins whose
    pages may call it. A body over `max_request_bytes` is refused. With `mempalace_tools`, /mp/mcp has
    mempalace-server's tools in place of ours: those that stand for one in `tools`.

    Raises `InputError` if there is no key, a secret or a tool's name is given twice, a host has a scheme, port or
    wildcard, or `max_request_bytes` is below 1.
    """
    named = by_name(tools)
    offered = [operation for operation in OPERATIONS if operation.adapts in named]
    theirs = by_name(tool for tool, adapts in MEMPALACE_TOOLS if adapts in named)
    ours = _sessions(server_for(palace, named, _caller))
    # Those clients would take a page that ends early for the whole.
    second = _sessions(server_for(palace, theirs, _caller, page_tokens=None)) if mempalace_tools else ours
    by_path = dict(zip(MCP_PATHS, (ours, second), strict=True))

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for sessions in set(by_path.values()):
                await stack.enter_async_context(sessions.run())
            yield

    routes = [
        *(Route(path, StreamableHTTPASGIApp(sessions), methods=["POST"]) for path, sessions in by_path.items()),
        _constant(OPENAPI_PATH, openapi.describe(offered)),
        *rest.routes(offered),
    ]
    guarded = Guard(Router(routes, redirect_slashes=False), palace, Keyring(keys), allowed_hosts, max_request_bytes)
    health = [_constant(path, {"status": "ok", "service": "graphpalace"}) for path in HEALTH_PATHS]
    return Starlette(
        routes=[*health, Route(READY_PATH, Readiness(palace).answer), Mount("", guarded)],
        exception_handlers={HTTPException: _refusal},
        lifespan=lifespan,
    )


def _sessions(server: Server[None]) -> StreamableHTTPSessionManager:
    """With no sessions, there is nothing that one key could take over from another. The guard limits a body's size."""
    return StreamableHTTPSessionManager(server, stateless=True, json_response=True, max_request_body_size=sys.maxsize)


def _caller(context: Context) -> Caller:
    assert isinstance(context.request, Request)
    return caller_of(context.request.scope)


def _constant(path: str, data: dict[str, Any]) -> Route:
    async def endpoint(request: Request) -> Response:
        return rest.reply(data)

    return Route(path, endpoint)


async def _refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return rest.reply({"success": False, "error": error.detail}, error.status_code, error.headers)
