"""What every HTTP request but a health check must pass: its host, its key, then its body's size and nesting."""

import ipaddress
import re
import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from http import HTTPStatus
from itertools import accumulate
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from graphpalace import InputError, Palace
from graphpalace_plugins.hooks.adapting import whole_number
from graphpalace_plugins.server.calling import Caller
from graphpalace_plugins.server.keys import Keyring

MAX_NESTING = 100

_CALLER = "graphpalace.caller"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_ALL_BUT_BRACKETS = re.compile(rb'(?:"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++)++', re.DOTALL)


def caller_of(scope: Mapping[str, object]) -> Caller:
    """Whom the guard let in."""
    caller = scope[_CALLER]
    assert isinstance(caller, Caller)
    return caller


class Guard:
    def __init__(self, app: ASGIApp, palace: Palace, keyring: Keyring, hosts: Iterable[str], max_bytes: int) -> None:
        whole_number(max_bytes, "max_request_bytes", 1)
        self._app, self._keyring, self._max_bytes = app, keyring, max_bytes
        self._hosts = {*_LOOPBACK, *_allowed(hosts)}
        self._callers = {
            key: Caller(palace if key.tenant is None else palace.for_tenant(key.tenant), key.read_only)
            for key in keyring.keys
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await WebSocketClose()(scope, receive, send)
        request = Request(scope, receive)
        self._check_host(request.headers)
        scope[_CALLER] = self._caller(request.headers)
        try:
            unread: list[Message] = [{"type": "http.request", "body": await self._body(request)}]
        except ClientDisconnect:
            return None

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)

    def _check_host(self, headers: Headers) -> None:
        """A web page can point its own name at this machine (DNS rebinding), but it cannot hide that name."""
        host = _hostname("//" + headers.get("host", ""))
        if host not in self._hosts and not _is_address(host):
            message = "This server does not answer to that host name. Allow it with --allow-host."
            raise HTTPException(HTTPStatus.MISDIRECTED_REQUEST, message)
        if any(_hostname(origin) not in self._hosts for origin in headers.getlist("origin")):
            raise HTTPException(HTTPStatus.FORBIDDEN, "Pages from that origin may not call this server.")

    def _caller(self, headers: Headers) -> Caller:
        match " ".join(headers.getlist("authorization")).split():
            case [scheme, secret] if scheme.lower() == "bearer" and (key := self._keyring.find(secret)):
                return self._callers[key]
        message = "The key is missing or wrong. Send it in the header Authorization: Bearer KEY."
        raise HTTPException(HTTPStatus.UNAUTHORIZED, message, {"WWW-Authenticate": "Bearer"})

    async def _body(self, request: Request) -> bytes:
        with suppress(ValueError):
            self._check_size(int(request.headers.get("content-length", "")))
        body = bytearray()
        async for chunk in request.stream():  # a chunked body declares no length
            body += chunk
            self._check_size(len(body))
        brackets = _ALL_BUT_BRACKETS.sub(b"", body)
        if any(depth > MAX_NESTING for depth in accumulate(1 if bracket in b"[{" else -1 for bracket in brackets)):
            raise HTTPException(HTTPStatus.BAD_REQUEST, f"The body is nested more than {MAX_NESTING} deep. Flatten it.")
        return bytes(body)

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            message = f"The request is over the limit of {self._max_bytes:,} bytes. Send it in parts."
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)


def _allowed(hosts: Iterable[str]) -> list[str]:
    if isinstance(hosts, str):
        raise InputError(f"allowed_hosts must be a list, not {reprlib.repr(hosts)}. Put a single one in [ ].")
    names = [str(host).lower() for host in hosts]
    for name in names:
        if not (re.fullmatch(r"[\w.-]+", name) or _is_address(name)):
            raise InputError(f"Cannot allow the host {name!r}. Give a name with no scheme, port or wildcard.")
    return names


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
