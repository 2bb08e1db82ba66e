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
    lost: int = 0
    own_found: list[bool] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)


@contextmanager
def serving(path: Path, key: str, checkout: Path | None) -> Iterator[str]:
    """The server's address. It ends by a kill, so that only what was durable when acknowledged is left."""
    command = shutil.which("graphpalace", path=sysconfig.get_path("scripts")) or "graphpalace"
    variables = {"GRAPHPALACE_TOKEN": key}
    if checkout:
        variables["PYTHONPATH"] = os.pathsep.join(str(folder.resolve()) for folder in (checkout, checkout / "core"))
    log = path.with_suffix(".log")
    with log.open("w") as errors:
        arguments = [command, "--palace", str(path), "--tenant", "default", "serve", "--http", "--port", "0"]
        server = subprocess.Popen(arguments, env=os.environ | variables, stderr=errors)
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
    """Three writes, then a search, without a pause. Every other search asks for the client's last write."""
    protocol, chance = ("MCP", "REST")[number % 2], random.Random(number)
    async with connected(protocol, url, key) as call:
        deadline = time.monotonic() + seconds
        for turn in count(1):
            text = f"Client {number}, note c{number}n{turn}: {' '.join(chance.choices(WORDS, k=20))}"
            tool, arguments = "add_drawer", {"content": text, "wing": "load", "room": f"client-{number}"}
            if turn % 4 == 0:
                own = [f"c{number}n{turn - 1}"] if turn % 8 == 0 else []
                tool, arguments = "search", {"query": " ".join(own or chance.sample(WORDS, 3))}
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
            elif turn % 8 == 0:
                hits = result["results" if protocol == "REST" else "drawers"]
                tally.own_found.append(any(f"{arguments['query']}:" in hit["content"] for hit in hits))


async def load(url: str, key: str, clients: int, seconds: float, tally: Tally) -> None:
    async with connected("MCP", url, key) as call:  # loading the model is not measured, and an edit waits for it
        first = await call("add_drawer", {"content": "The first note", "wing": "load", "room": "first"})
        await call("update_drawer", {"drawer_id": first["drawer"]["id"], "content": "The model is loaded"})
        await call("search", {"query": "Is the model loaded?"})
    await asyncio.gather(*(work(number, url, key, seconds, tally) for number in range(clients)))


def run(checkout: Path | None, clients: int, seconds: float, tally: Tally) -> None:
    key, before = secrets.token_urlsafe(), len(tally.acknowledged)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "palace.duckdb"
        with serving(path, key, checkout) as url:
            asyncio.run(load(url, key, clients, seconds, tally))
        with Palace(path, create=False) as palace:
            stored = {drawer.id: drawer.content for drawer in palace.list()}
    tally.lost += sum(stored.get(id) != text for id, text in tally.acknowledged[before:])


@click.command(help=__doc__)
@click.option("--clients", default=16, show_default=True)
@click.option("--seconds", default=20.0, show_default=True, help="Of each round.")
@click.option("--rounds", default=3, show_default=True)
@click.option("--against", type=click.Path(exists=True, path_type=Path), help="Another checkout, to run in turns.")
def main(clients: int, seconds: float, rounds: int, against: Path | None) -> None:
    checkouts = {"this": None} | ({"other": against} if against else {})
    tallies = {name: Tally() for name in checkouts}
    for _ in range(rounds):
        for name, checkout in checkouts.items():
            run(checkout, clients, seconds, tallies[name])
    print_table(
        ["Code", "Writes acknowledged", "Lost", "Errors", "Searches for the client's last write", "Found"],
        [
            [name, len(one.acknowledged), one.lost, one.errors.total(), len(one.own_found), sum(one.own_found)]
            for name, one in tallies.items()
        ],
    )
    print_table(
        ["Code", "Protocol", "Call", "Calls", "Median, ms", "95th percentile, ms", "Slowest, ms"],
        [
            [name, *kind, len(times), *(1000 * np.percentile(times, [50, 95, 100])).tolist()]
            for name, tally in tallies.items()
            for kind, times in sorted(tally.seconds.items())
        ],
    )
    if against:
        searches = (one.seconds["MCP", "search"] + one.seconds["REST", "search"] for one in tallies.values())
        this, other = map(np.median, searches)
        click.echo(f"\nThe median search takes {this / other:.2f} of the other checkout's time.")
    tally = tallies["this"]
    if tally.lost or tally.errors or not tally.acknowledged or not all(tally.own_found):
        raise click.ClickException(
            f"Some writes failed, or were lost or not found. Errors: {tally.errors.most_common(5)}"
        )


if __name__ == "__main__":
    main()
