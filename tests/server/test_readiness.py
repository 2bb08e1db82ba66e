"""The readiness route reads the store, needs no key, and tells nothing else."""

import asyncio
import threading

import httpx2
import pytest

from graphpalace import Palace
from graphpalace_plugins.server import http_app, readiness
from tests.server.support import KEYS
from tests.support import WordEmbedder


def client(palace):
    """Without the lifespan, which would load the embedder."""
    return httpx2.AsyncClient(transport=httpx2.ASGITransport(http_app(palace, keys=KEYS)), base_url="http://pod")


async def probe(http):
    reply = await http.get("/ready")
    return reply.status_code, reply.json()


@pytest.mark.contract
async def test_it_tells_the_state_of_the_embedder_and_writes_nothing(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        assert await probe(client(palace)) == (200, {"ready": True, "store": "ok", "embedder": "at_hand"})
        palace.add("a secret")
        assert await probe(client(palace)) == (200, {"ready": True, "store": "ok", "embedder": "loaded"})
    with Palace(path) as palace:
        assert await probe(client(palace)) == (200, {"ready": True, "store": "ok", "embedder": "missing"})
        assert palace.tenants() == ["default"]


async def test_a_lost_file_is_alive_but_not_ready(path, caplog):
    with Palace(path, embedder=WordEmbedder()) as palace:
        http = client(palace)
        assert (await probe(http))[0] == 200
        path.unlink()
        assert await probe(http) == (503, {"ready": False, "store": "failed", "embedder": "unknown"})
        assert (await http.get("/health")).status_code == 200 and str(path) in caplog.text


async def test_probes_of_a_stuck_store_are_answered_and_share_one_thread(palace, monkeypatch):
    http, threads = client(palace), threading.active_count()
    with monkeypatch.context() as patch, palace._engine.write("holder"):
        patch.setattr(readiness, "_SECONDS_TO_ANSWER", 0.01)
        answers = await asyncio.gather(*(probe(http) for _ in range(20)))
        assert threading.active_count() <= threads + 1
    assert answers == [(503, {"ready": False, "store": "slow", "embedder": "unknown"})] * 20
    assert (await probe(http))[0] == 200
