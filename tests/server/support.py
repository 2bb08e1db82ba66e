"""Clients for an application in this process or for a running server, and keys for the tests."""

import hashlib
from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from graphpalace_plugins.server import Key, http_app

API = "/mp/api/v1"


def secret(name):
    return hashlib.sha256(name.encode()).hexdigest()


def bearer(name):
    return {"Authorization": f"Bearer {secret(name)}"}


KEYS = [
    Key(secret("own")),
    Key(secret("ana"), tenant="ana"),
    Key(secret("ana reads"), tenant="ana", read_only=True),
    Key(secret("ben"), tenant="ben"),
]


@asynccontextmanager
async def serving(palace, **options):
    """Gives a function that makes an HTTP client with the named key, or with none."""
    app = http_app(palace, keys=KEYS, **options)

    def client(name=None):
        transport = httpx2.ASGITransport(app)
        return httpx2.AsyncClient(transport=transport, base_url="http://localhost", headers=name and bearer(name))

    async with app.router.lifespan_context(app):
        yield client


def mcp_client(http, path="/mcp", mode="auto"):
    return Client(streamable_http_client(str(http.base_url.join(path)), http_client=http), mode=mode)


async def result_of(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


def tool_call(name, arguments, id=1):
    return {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
