"""Serve a site on loopback, to whoever has its token. A change must also come from the site's own page."""

import hmac
import json
import logging
import secrets
import socketserver
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl

from graphpalace import InputError, NotFoundError, PalaceError
from graphpalace_plugins.hooks.adapting import whole_number
from graphpalace_plugins.viewer.fields import Fields

logger = logging.getLogger("graphpalace.viewer")

_LOOPBACK = "127.0.0.1"
_SECONDS_TO_NOTICE_CLOSING = 0.05
_LARGEST_CHANGE = 30_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page holds the rest of its policy
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Site:
    page: Callable[[], bytes]
    readings: Mapping[str, Callable[[Fields], object]] = field(default_factory=dict)
    """For each path, what gives its JSON."""
    change: Callable[[object], object] | None = None


class Server(socketserver.ThreadingTCPServer):
    """It serves from a thread, from when it is made until it is closed."""

    daemon_threads = True
    request_queue_size = 32  # a view asks for all its parts at once
    allow_reuse_address = sys.platform != "win32"  # there it would let another program share the port

    def __init__(self, site: Site, port: int) -> None:
        self.site, self.token = site, secrets.token_urlsafe()
        try:
            super().__init__((_LOOPBACK, whole_number(port, "port", 0, 65535)), _Handler)
        except OSError as error:
            raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another, or 0.") from error
        threading.Thread(target=self.serve_forever, args=[_SECONDS_TO_NOTICE_CLOSING], daemon=True).start()

    @property
    def url(self) -> str:
        return f"http://{_LOOPBACK}:{self.server_address[1]}/?token={self.token}"

    def close(self) -> None:
        self.token = secrets.token_urlsafe()  # a browser may hold a spare connection
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            logger.exception("The viewer could not answer a request")


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        self._admit(self._read)

    def do_POST(self) -> None:
        self._admit(self._change)

    def _admit(self, answer: Callable[[str, Fields], None]) -> None:
        path, _, query = self.path.partition("?")
        fields = Fields(parse_qsl(query))
        # A site that points its own name at this machine still sends that name.
        if self.headers.get("Host", "").partition(":")[0].lower() not in (_LOOPBACK, "localhost"):
            self._say(HTTPStatus.FORBIDDEN, f"The viewer answers only as {_LOOPBACK} or localhost.")
        elif not hmac.compare_digest(fields["token"].encode(), self.server.token.encode()):
            self._say(HTTPStatus.FORBIDDEN, "The token is missing or old. Open the address that `explore` printed.")
        else:
            try:
                answer(path, fields)
            except InputError as error:
                self._say(HTTPStatus.BAD_REQUEST, str(error))
            except NotFoundError as error:
                self._say(HTTPStatus.NOT_FOUND, str(error))
            except PalaceError as error:
                self._say(HTTPStatus.SERVICE_UNAVAILABLE, str(error))

    def _read(self, path: str, fields: Fields) -> None:
        if path == "/":
            self._send(HTTPStatus.OK, "text/html", self.server.site.page())
        elif reading := self.server.site.readings.get(path):
            self._send_json(reading(fields))
        else:
            self._say(HTTPStatus.NOT_FOUND, "There is no such page.")

    def _change(self, path: str, fields: Fields) -> None:
        if path != "/change":
            self._say(HTTPStatus.NOT_IMPLEMENTED, "Only /change takes a POST.")
        elif self.server.site.change is None:
            self._say(HTTPStatus.FORBIDDEN, "This viewer is read-only. To make changes, start it with --edit.")
        elif self.headers.get("Origin") != f"http://{self.headers['Host']}":
            self._say(HTTPStatus.FORBIDDEN, "A change is taken only from the viewer's own page.")
        else:
            self._send_json(self.server.site.change(self._body()))

    def _body(self) -> object:
        length = Fields(length=self.headers.get("Content-Length", "0")).number("length", 0)
        if length > _LARGEST_CHANGE:
            raise InputError(f"A change may have {_LARGEST_CHANGE:,} bytes, not {length:,}. Shorten the text.")
        try:
            return json.loads(self.rfile.read(length))
        except (ValueError, RecursionError):
            raise InputError("A change must be JSON, in UTF-8.") from None

    def _send_json(self, value: object) -> None:
        self._send(HTTPStatus.OK, "application/json", json.dumps(value).encode())

    def _say(self, status: HTTPStatus, message: str) -> None:
        self._send(status, "text/plain", message.encode(errors="backslashreplace"))

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Log no request, since each holds the token."""
