"""Many clients at once on the installed command's HTTP server, and whether any acknowledged write is lost."""

import asyncio
import os
import random
import re
import secrets
import shutil
import subprocess
import sysconfig
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import click
import httpx2
import numpy as np
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from benchmarks.scoring import print_table
from graphpalace import Palace

WORDS = "invoice ferry database garden choir deploy budget recipe harbour schema dentist backup violin lease".split()
REST_PATHS = {"add_drawer": "/mp/api/v1/drawers", "search": "/mp/api/v1/search"}

Call = Callable[[str, dict[str, Any]], Awaitable[dict[str, Any]]]


@dataclass
class Tally:
    acknowledged: list[tuple[str, str]] = field(default_factory=list)
    seconds: dict[tuple[str, str], list[float]] = field(default_factory=lambda: defaultdict(list))
    errors: Counter[str] = field(default_factory=Counter)


@contextmanager
def serving(path: Path, key: str) -> Iterator[str]:
    """The server's address. It ends by a kill, so that only what was durable when acknowledged is left."""
    command = shutil.which("graphpalace", path=sysconfig.get_path("scripts")) or "graphpalace"
    log = path.with_suffix(".log")
    with log.open("w") as errors:
        arguments = [command, "--palace", str(path), "--tenant", "default", "serve", "--http", "--port", "0"]
        server = subprocess.Popen(arguments, env=os.environ | {"GRAPHPALACE_TOKEN": key}, stderr=errors)
    try:
        while not (address := re.search(r"(http://\S+)/mcp", log.read_text())):
            if server.poll() is not None:
                raise click.ClickException(f"The server did not start: {log.read_text()}")
            time.sleep(0.05)
        yield address[1]
    finally:
        server.kill()
        server.wait()


@asynccontextmanager
async def connected(protocol: str, url: str, key: str) -> AsyncIterator[Call]:
    headers = {"Authorization": f"Bearer {key}"}
    async with httpx2.AsyncClient(base_url=url, headers=headers, timeout=120, trust_env=False) as http:

        async def over_rest(tool: str, arguments: dict[str, Any]) -> Any:
            return (await http.post(REST_PATHS[tool], json=arguments)).raise_for_status().json()

        async def over_mcp(tool: str, arguments: dict[str, Any]) -> Any:
            result = await client.call_tool(tool, arguments)
            if result.is_error:
                raise RuntimeError(result.content)
            return result.structured_content

        if protocol == "REST":
            yield over_rest
        else:
            async with Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client:
                yield over_mcp


async def work(number: int, url: str, key: str, seconds: float, tally: Tally) -> None:
    """Three writes, then a search, without a pause."""
    protocol, chance = ("MCP", "REST")[number % 2], random.Random(number)
    async with connected(protocol, url, key) as call:
        deadline = time.monotonic() + seconds
        for turn in count(1):
            text = f"Client {number}, note {turn}: {' '.join(chance.choices(WORDS, k=20))}"
            tool, arguments = "add_drawer", {"content": text, "wing": "load", "room": f"client-{number}"}
            if turn % 4 == 0:
                tool, arguments = "search", {"query": " ".join(chance.sample(WORDS, 3))}
            if (start := time.monotonic()) > deadline:
                return
            try:
                result = await call(tool, arguments)
            except Exception as error:
                tally.errors[repr(error)] += 1
                continue
            tally.seconds[protocol, tool].append(time.monotonic() - start)
            if tool == "add_drawer":
                tally.acknowledged.append((result["drawer_id"] if protocol == "REST" else result["drawer"]["id"], text))


async def load(url: str, key: str, clients: int, seconds: float) -> Tally:
    tally = Tally()
    await asyncio.gather(*(work(number, url, key, seconds, tally) for number in range(clients)))
    return tally


@click.command(help=__doc__)
@click.option("--clients", default=16, show_default=True)
@click.option("--seconds", default=60.0, show_default=True)
def main(clients: int, seconds: float) -> None:
    key = secrets.token_urlsafe()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "palace.duckdb"
        with serving(path, key) as url:
            tally = asyncio.run(load(url, key, clients, seconds))
        with Palace(path, create=False) as palace:
            stored = {drawer.id: drawer.content for drawer in palace.list()}
    writes, errors = len(tally.acknowledged), tally.errors.total()
    lost = sum(stored.get(id) != text for id, text in tally.acknowledged)
    print_table(
        ["Clients", "Seconds", "Writes acknowledged", "Drawers stored", "Lost", "Errors"],
        [[clients, seconds, writes, len(stored), lost, errors]],
    )
    print_table(
        ["Protocol", "Call", "Calls", "Median, ms", "95th percentile, ms", "Slowest, ms"],
        [
            [*kind, len(times), *(1000 * np.percentile(times, [50, 95, 100])).tolist()]
            for kind, times in sorted(tally.seconds.items())
        ],
    )
    if lost or errors or not writes:
        raise click.ClickException(f"{lost} of {writes} writes were lost. Errors: {tally.errors.most_common(5)}")


if __name__ == "__main__":
    main()
