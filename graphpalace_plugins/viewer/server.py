"""Serve the page on loopback, to whoever has its token. Nothing here changes the palace."""

import hmac
import json
import logging
import secrets
import socketserver
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, Self
from urllib.parse import parse_qsl

from graphpalace import InputError, Palace, PalaceError
from graphpalace_plugins.hooks.adapting import whole_number
from graphpalace_plugins.viewer import contents
from graphpalace_plugins.viewer.overview import overview
from graphpalace_plugins.viewer.page import page

logger = logging.getLogger("graphpalace.viewer")

_LOOPBACK = "127.0.0.1"
_SECONDS_TO_NOTICE_CLOSING = 0.05
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page holds the rest of its policy
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Viewer:
    """Serves a palace's page on loopback, from a thread, from when it is made until it is closed.

    It only reads. Port 0 picks a free one. Raises `InputError` if `port` is not from 0 to 65535, or cannot be listened
    on.
    """

    def __init__(self, palace: Palace, *, port: int = 0) -> None:
        whole_number(port, "port", 0, 65535)
        try:
            self._server = _Server(palace, port)
        except OSError as error:
            raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another, or 0.") from error
        threading.Thread(target=self._server.serve_forever, args=[_SECONDS_TO_NOTICE_CLOSING], daemon=True).start()

    @property
    def url(self) -> str:
        """The page's address. It holds the token, so whoever has it on this machine can read the memories."""
        return f"http://{_LOOPBACK}:{self._server.server_address[1]}/?token={self._server.token}"

    def close(self) -> None:
        """Stop serving. The palace stays open."""
        self._server.token = secrets.token_urlsafe()  # a browser may hold a spare connection
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there it would let another program share the port

    def __init__(self, palace: Palace, port: int) -> None:
        self.palace, self.token = palace, secrets.token_urlsafe()
        super().__init__((_LOOPBACK, port), _Handler)

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            logger.exception("The viewer could not answer a request")


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        fields = dict(parse_qsl(query))
        # A site that points its own name at this machine still sends that name.
        if self.headers.get("Host", "").partition(":")[0].lower() not in (_LOOPBACK, "localhost"):
            self._say(HTTPStatus.FORBIDDEN, f"The viewer answers only as {_LOOPBACK} or localhost.")
        elif not hmac.compare_digest(fields.get("token", "").encode(), self.server.token.encode()):
            self._say(HTTPStatus.FORBIDDEN, "The token is missing or old. Open the address that `explore` printed.")
        else:
            try:
                self._answer(path, fields)
            except InputError as error:
                self._say(HTTPStatus.BAD_REQUEST, str(error))
            except PalaceError as error:
                self._say(HTTPStatus.SERVICE_UNAVAILABLE, str(error))

    def _answer(self, path: str, fields: dict[str, str]) -> None:
        palace = self.server.palace
        if path == "/":
            self._send(HTTPStatus.OK, "text/html", page(overview(palace, text=True), served=True))
        elif path == "/room":
            offset = _offset(fields.get("offset", "0"))
            wing, room, after = (fields.get(name, "") for name in ("wing", "room", "after"))
            self._send_json(contents.of_room(palace, wing, room, offset, after))
        elif path == "/search":
            self._send_json(contents.of_search(palace, fields.get("query", "")))
        else:
            self._say(HTTPStatus.NOT_FOUND, "There is no such page.")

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


def _offset(given: str) -> int:
    if not given.isdecimal() or len(given) > 12:
        raise InputError("offset must be a whole number, 0 or more.")
    return int(given)
