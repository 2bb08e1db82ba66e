"""The installed command, driven by the official client while the command line writes to the same palace."""

import asyncio
import gc
import json
import os
import re
import shutil
import socket
import sysconfig
from contextlib import asynccontextmanager
from itertools import count
from subprocess import PIPE

import httpx2
import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from graphpalace import Palace
from graphpalace_plugins.cli import main
from graphpalace_plugins.server import running
from graphpalace_plugins.tools import CORE_TOOLS
from tests.server.support import API, bearer, mcp_client, result_of, secret, tool_call
from tests.support import contents

COMMAND = shutil.which("graphpalace", path=sysconfig.get_path("scripts"))


@asynccontextmanager
async def started(path, *arguments, **variables):
    process = await asyncio.create_subprocess_exec(
        COMMAND, "--palace", path, *arguments, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=os.environ | variables
    )
    try:
        async with asyncio.timeout(180):
            yield process
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


async def write_from_both_sides(client, path):
    """The client writes for as long as the command line takes to write, and then each finds the other's."""
    written = []
    async with started(path, "add", "The harbour office opens at nine") as adding:
        for number in count():
            written.append(f"Crate {number} is aboard")
            await result_of(client, "add_drawer", content=written[-1], wing="ship", room="hold")
            if adding.returncode is not None:
                break
        assert adding.returncode == 0
    [hit] = (await result_of(client, "search", query="When does the port open?", k=1))["drawers"]
    assert hit["content"] == "The harbour office opens at nine"
    async with started(path, "list", "--wing", "ship", "--limit", "100000", "--json") as listing:
        listed = json.loads((await listing.communicate())[0])
    assert sorted(drawer["content"] for drawer in listed) == sorted(written)


async def test_stdio(path):
    server = StdioServerParameters(command=COMMAND, args=["--palace", str(path), "serve"], env=dict(os.environ))
    async with Client(server, read_timeout_seconds=180) as client:
        await write_from_both_sides(client, path)


@pytest.mark.contract
async def test_http(path, tmp_path):
    keys = tmp_path / "keys.toml"
    keys.write_text(f'[[keys]]\nkey = "{secret("ana")}"\ntenant = "ana"\naccess = "full"\n')
    arguments = ["serve", "--http", "--port", "0", "--keys", keys, "--read-only-token", secret("reads")]
    async with started(path, *arguments, GRAPHPALACE_TOKEN=secret("own")) as server:
        url = re.search(r"http://127\.0\.0\.1:\d+", (await server.stderr.readline()).decode())[0]
        async with httpx2.AsyncClient(base_url=url, headers=bearer("own"), timeout=180, trust_env=False) as http:
            async with mcp_client(http) as client:
                await write_from_both_sides(client, path)
            note = {"wing": "a", "room": "b", "content": "Ana's own"}
            for name, status in {"ana": 200, "reads": 403, "a stranger": 401}.items():
                assert (await http.post(f"{API}/drawers", json=note, headers=bearer(name))).status_code == status
            assert (await http.get(f"{API}/wings?key={secret('own')}")).status_code == 400
        server.terminate()
        assert (*await server.communicate(), server.returncode) == (b"", b"", 0)
    with Palace(path, tenant="ana") as ana:
        assert contents(ana.list()) == ["Ana's own"]


async def test_stdio_is_utf_8_and_survives_malformed_lines(path):
    text, hello = "Đặng ở Łódź 🐝", {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    async with started(path, "serve", PYTHONIOENCODING="cp1252") as server:

        async def ask(request):
            server.stdin.write(json.dumps(request, ensure_ascii=False).encode() + b"\r\n")
            while (reply := json.loads(await server.stdout.readline()))["id"] != request["id"]:
                assert "error" in reply
            return reply["result"]

        params = hello | {"protocolVersion": "2025-11-25"}
        await ask({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
        server.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        await ask(tool_call("add_drawer", {"content": text, "wing": "a", "room": "b"}, id=1))
        server.stdin.write(b'{"jsonrpc": \n\xff\xfe\n\n' + b"[" * 100_000 + b"\n")
        found = await ask(tool_call("search", {"query": "Łódź"}, id=2))
        assert found["structuredContent"]["drawers"][0]["content"] == text
        server.stdin.close()
        assert (await server.stdout.read(), await server.wait()) == (b"", 0)


@pytest.fixture
def serve(monkeypatch):
    """Runs the command in this process, with `check` in place of the endless part."""
    thresholds = gc.get_threshold()
    monkeypatch.delenv("GRAPHPALACE_TOKEN", raising=False)

    def run(*arguments, check=None):
        for name in ("run_stdio", "run_http"):
            monkeypatch.setattr(running, name, lambda served, *rest: asyncio.run(check(served)))
        return CliRunner().invoke(main, ["serve", *arguments], catch_exceptions=False)

    yield run
    gc.set_threshold(*thresholds)


def test_the_core_set_read_only(serve):
    seen = []

    async def check(server):
        async with Client(server) as client:
            seen.extend(tool.name for tool in (await client.list_tools()).tools)

    assert serve("--read-only").exit_code == 3  # it makes no palace
    Palace().close()
    gc.set_threshold(1_000_000)
    serve("--tools", "core", "--read-only", check=check)
    assert seen == [tool.name for tool in CORE_TOOLS if not tool.writes]
    assert gc.get_threshold()[0] <= 2000


def test_the_options_of_http_take_effect(serve):
    statuses = []

    async def check(app):
        transport = httpx2.ASGITransport(app)
        async with httpx2.AsyncClient(transport=transport, base_url="http://memory.test", headers=bearer("a")) as http:
            statuses.append((await http.delete(f"{API}/drawers/x")).status_code)
            statuses.append((await http.post(f"{API}/search", content=b" " * 11)).status_code)

    Palace().close()
    options = ["--read-only", "--allow-host", "memory.test", "--max-request-bytes", "10"]
    serve("--http", "--port", "0", "--token", secret("a"), *options, check=check)
    assert statuses == [403, 413]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--http"], "token_urlsafe"),
        (["--http", "--token", "hunter2"], "token_urlsafe"),
        (["--http", "--port", "0", "--token", secret("a"), "--read-only-token", secret("a")], "twice"),
        (["--http", "--keys", secret("a")], "Cannot read the keys file"),
        (["--http", "--token", secret("a"), "--host", ""], "blank"),
        (["--token", secret("a")], "Add --http"),
    ],
)
def test_it_refuses_to_start(serve, arguments, message):
    result = serve(*arguments)
    assert (result.exit_code, message in result.stderr, result.stdout) == (2, True, "")
    assert secret("a") not in result.stderr and "hunter2" not in result.stderr


def test_a_port_in_use(serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = serve("--http", "--token", secret("a"), "--port", str(taken.getsockname()[1]))
    assert (result.exit_code, "Choose another" in result.stderr) == (2, True)
