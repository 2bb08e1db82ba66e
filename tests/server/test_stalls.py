"""Clients that stop halfway through a request neither hold their connections nor keep others out."""

import socket
import sys
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection

import pytest

from tests.fixtures.processes import start
from tests.server.support import API, bearer, secret

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on descriptors")

SERVER = """
import logging, resource, time
from graphpalace_plugins.server import Key, http_app, running
from graphpalace_plugins.tools import SERVER_TOOLS, Tool

def slow(palace):
    time.sleep(3 * running._SECONDS_TO_SEND)
    return {}

logging.basicConfig(filename=path)
running._SECONDS_TO_SEND = 1
tools = [*SERVER_TOOLS, Tool(slow, writes=False)]
app = http_app(Palace(":memory:", embedder=WordEmbedder()), keys=[Key(arguments[0])], tools=tools)
listener = running.listen("127.0.0.1", 0)
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
print(listener.getsockname()[1], flush=True)
running.run_http(app, listener)
"""
HEALTH = "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
POST = f"POST {API}/search HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n"
HALF_A_BODY = f"{POST}Authorization: Bearer {secret('own')}\r\n\r\n{{"


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("stalls") / "log"


@pytest.fixture(scope="module")
def port(log):
    with start(SERVER, log, secret("own")) as server:
        try:
            yield int(server.stdout.readline())
        finally:
            server.kill()


@contextmanager
def sending(port, text):
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        client.sendall(text.encode())
        yield client


def status_of(port, method, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, path, body, bearer("own") | headers)
        return connection.getresponse().status
    finally:
        connection.close()


@pytest.mark.parametrize(
    "sent",
    ["", POST, HALF_A_BODY, HEALTH + HALF_A_BODY],
    ids=["nothing", "half a header", "half a body", "half a body after a whole request"],
)
def test_a_stalled_connection_is_closed(port, sent):
    with sending(port, sent) as client, client.makefile("rb") as replies:
        assert replies.read().count(b"HTTP/1.1") == sent.count(HEALTH)


@pytest.mark.parametrize("first", [HEALTH, f"{POST}\r\n"], ids=["a whole request", "a request with no key"])
def test_so_is_one_that_stalls_after_a_reply(port, first):
    with sending(port, first) as client, client.makefile("rb") as replies:
        assert replies.readline().startswith(b"HTTP/1.1")
        client.sendall(b"G")
        assert b"HTTP/1.1" not in replies.read()


def test_a_slow_call_is_no_stall(port):
    call = '{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "slow"}}'
    assert (
        status_of(port, "POST", "/mcp", call, Accept="application/json", **{"Content-Type": "application/json"}) == 200
    )


def test_more_stalled_clients_than_descriptors_keep_nobody_out(port, log):
    assert status_of(port, "GET", f"{API}/wings") == 200  # all that it needs is imported
    with ExitStack() as stalled:
        for _ in range(80):
            stalled.enter_context(sending(port, POST))
        assert status_of(port, "GET", f"{API}/wings") == 200
    assert log.read_text().count("out of system resource") == 1
