import asyncio
import json
import threading

import pytest
from mcp import Client, MCPError

from graphpalace import Palace
from graphpalace_plugins.server import mcp_server
from graphpalace_plugins.tools import SERVER_TOOLS, Tool
from tests.server.support import result_of
from tests.support import WordEmbedder

pytestmark = pytest.mark.contract


async def test_tools_are_listed_as_they_are_defined(palace):
    async with Client(mcp_server(palace)) as client:
        listed = (await client.list_tools()).tools
    assert [
        (tool.name, tool.input_schema, not tool.annotations.read_only_hint, tool.annotations.destructive_hint)
        for tool in listed
    ] == [(tool.name, tool.schema, tool.writes, tool.destructive) for tool in SERVER_TOOLS]


async def test_the_model_reads_results_and_mistakes(palace):
    palace.add("Łódź \ud800", id="odd")
    async with Client(mcp_server(palace)) as client:
        found = await client.call_tool("get_drawer", {"drawer_id": "odd"})
        misspelt = await client.call_tool("search", {"query": "ferry", "wnig": "shop"})
        with pytest.raises(MCPError, match="no tool 'serach'"):
            await client.call_tool("serach", {})
    assert "Łódź ?" in found.content[0].text
    assert json.loads(found.content[0].text) == found.structured_content
    assert misspelt.is_error and "no argument 'wnig'" in misspelt.content[0].text


async def test_only_what_needs_the_model_waits_for_it(new_location):
    loading, loaded = threading.Event(), threading.Event()

    class Slow(WordEmbedder):
        def embed(self, texts):
            loading.set()
            assert loaded.wait(60)
            return super().embed(texts)

    def embed(palace):
        return {"width": len(palace.embeddings.query("ferry"))}

    tools = [*SERVER_TOOLS, Tool(embed, writes=False)]
    with Palace(new_location(), embedder=Slow(), config={"embedding": {"wait_seconds": 0}}) as palace:
        async with Client(mcp_server(palace, tools=tools), mode="legacy") as client:
            assert loading.wait(60)  # though no tool has asked for it
            waiting = asyncio.create_task(result_of(client, "embed"))
            assert (await client.list_tools()).tools
            await result_of(client, "add_drawer", content="My ferry leaves at 06:40", wing="a", room="b")
            assert len((await result_of(client, "search", query="ferry"))["drawers"]) == 1
            assert not waiting.done()
            loaded.set()
            assert await waiting == {"width": 64}


async def test_a_slow_write_holds_up_no_search_and_later_writes_only_for_a_moment(palace, monkeypatch):
    monkeypatch.setattr("graphpalace_plugins.server.calling._SECONDS_IN_LINE", 3600)
    begun, may_end = threading.Event(), threading.Event()

    def slow(palace):
        begun.set()
        return {"ended": may_end.wait(60)}

    async with Client(mcp_server(palace, tools=[*SERVER_TOOLS, Tool(slow, writes=True)]), mode="legacy") as client:
        held = asyncio.create_task(result_of(client, "slow"))
        assert await asyncio.to_thread(begun.wait, 60)
        await result_of(client, "add_drawer", content="My ferry leaves at 06:40", wing="a", room="b")
        assert len((await result_of(client, "search", query="ferry"))["drawers"]) == 1
        may_end.set()
        assert await held == {"ended": True}
