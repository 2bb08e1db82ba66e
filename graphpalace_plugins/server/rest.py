"""Turn an HTTP request into a tool's arguments, and its result into JSON."""

import json
import reprlib
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from graphpalace_plugins.server.guard import caller_of
from graphpalace_plugins.server.mempalace.routes import Operation
from graphpalace_plugins.tools import Tool


def routes(operations: Sequence[Operation]) -> list[Route]:
    by_path: dict[str, dict[str, Tool]] = {}
    for operation in operations:
        by_path.setdefault(operation.path, {})[operation.method] = operation.tool
    return [_route(path, tools) for path, tools in by_path.items()]


def reply(data: Mapping[str, Any], status: int = HTTPStatus.OK, headers: Mapping[str, str] | None = None) -> Response:
    private = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(json.dumps(data), status, {**private, **(headers or {})}, "application/json")


def _route(path: str, by_method: dict[str, Tool]) -> Route:
    async def endpoint(request: Request) -> Response:
        tool = by_method["GET" if request.method == "HEAD" else request.method]
        return reply(await caller_of(request.scope).call(tool, await _arguments(request)))

    return Route(path.replace("}", ":path}"), endpoint, methods=list(by_method))  # an id may hold a slash


async def _arguments(request: Request) -> dict[str, Any]:
    body = _object(await request.body())
    arguments: dict[str, Any] = {}
    for name, value in (*request.path_params.items(), *request.query_params.multi_items(), *body.items()):
        if arguments.setdefault(name, value) is not value and arguments[name] != value:
            raise HTTPException(HTTPStatus.BAD_REQUEST, f"{reprlib.repr(name)} has two values. Give it once.")
    return arguments


def _object(body: bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(body.decode("utf-8-sig").strip() or "{}")
    except ValueError as error:
        raise HTTPException(HTTPStatus.BAD_REQUEST, f"The body must be JSON in UTF-8: {error}.") from None
    if not isinstance(parsed, dict):
        raise HTTPException(HTTPStatus.BAD_REQUEST, 'The body must be a JSON object, like {"query": "ferry"}.')
    return parsed
