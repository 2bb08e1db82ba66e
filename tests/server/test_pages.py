"""Over MCP, no result is much over 10,000 tokens unless it was asked for, and the pages leave nothing out."""

import json

import pytest
from llama_index.core.utils import get_tokenizer
from mcp import Client

from graphpalace import Message, Palace
from graphpalace.swarm.proposals import Finding
from graphpalace_plugins.server import mcp_server
from graphpalace_plugins.tools import SERVER_TOOLS
from tests.fixtures.proposing import propose
from tests.server.support import API, result_of, serving
from tests.support import Clock, WordEmbedder

TOOLS = {tool.name: tool for tool in SERVER_TOOLS}
MOST_TOKENS = 10_500
PROSE = "The ferry to the island leaves at 06:40, and Ana has booked a cabin for the crossing. " * 22
DENSE = "我们明天早上坐船去岛上看朋友" * 29  # more than a token to a character

# For each tool, the call that gives the most.
PAGED = {
    "search": {"query": "ferry", "k": 100},
    "list_drawers": {"limit": 100},
    "get_drawer": {"drawer_id": "book"},
    "get_taxonomy": {},
    "list_wings": {"limit": 200},
    "list_rooms": {"limit": 200},
    "list_redirects": {"limit": 200},
    "kg_query": {"entity": "Ana"},
    "kg_timeline": {"entity": "Ana"},
    "kg_traverse": {"start": "Ana"},
    "kg_contradictions": {},
    "diary_read": {"agent_id": "bot", "last_n": 20},
    "list_agents": {},
    "graph_findings": {"limit": 20},
    "graph_query": {"sql": "SELECT id FROM nodes WHERE kind = 'entity' ORDER BY id LIMIT 60"},
    "hot_paths": {"k": 100},
    "cold_spots": {"k": 100},
    "get_entity": {"name": "Ana"},
    "find_tunnels": {},
    "list_proposals": {"limit": 20},
    "list_profile": {},
    "forget_topic": {"query": "ferry"},
}
ONE_PAGE = {
    "palace_status": {},
    "wake_up": {"max_tokens": 8000},
    "check_duplicate": {"content": PROSE, "threshold": 0},
    "navigate": {"from_id": "0", "to_id": "19"},
    "kg_stats": {},
    "graph_stats": {},
    "pheromone_status": {},
    "list_withheld": {},
    "update_drawer": {"drawer_id": "book", "importance": 0.6},
    "kg_add": {"subject": "Ana", "predicate": "lives_in", "object": "Oslo", "exclusive": True},
}


@pytest.fixture(scope="module")
def full():
    with Palace(":memory:", embedder=WordEmbedder(), clock=Clock()) as palace:
        palace.add_many([f"{number} {PROSE}" for number in range(100)], wing="trips", room="ferries")
        palace.add(DENSE * 100, id="book", metadata={"blurb": DENSE * 30})
        for number in range(25):
            name = f"{number} {DENSE}"
            palace.add(f"{name} ferry", id=str(number), wing=name, room="old")
            palace.structure.rename_room(name, "old", name)
            palace.entities.link(str(number), ["Ana"])
            palace.facts.add("Ana", "lives_in", name, exclusive=True, source=str(number))
            palace.diary.write("bot", name)
            palace.diary.write(name, "Done")
            palace.profile.add(name, "preference")
            palace.tunnels.add("trips", "ferries", name, name, label=DENSE)
            palace.trails.deposit(["palace", f"wing:{name}"])
        propose(palace, *(Finding("duplicate", str(number), str(number + 1), 0.9) for number in range(20)))
        yield palace


def tokens(result):
    return len(get_tokenizer()(json.dumps(result, ensure_ascii=False)))


async def pages(ask, arguments):
    found = [await ask(arguments)]
    while "next_offset" in found[-1]:
        found.append(await ask(arguments | {"offset": found[-1]["next_offset"]}))
    return found


def joined(results):
    """Each field's items or text over all the pages. What every page repeats counts once."""
    fields = {}
    for result in results:
        for name, value in result.items():
            if name == "drawer":
                fields[name] = fields.get(name, "") + value["content"]
            elif isinstance(value, list | dict) and value != fields.get(name):
                fields[name] = [*fields.get(name, ()), *value]
    return fields


@pytest.mark.parametrize("name", PAGED)
async def test_a_long_result_comes_in_pages_that_leave_nothing_out(full, name):
    async def directly(arguments):
        return json.loads(json.dumps(TOOLS[name].call(full, arguments)))

    async with Client(mcp_server(full)) as client:
        served = await pages(lambda arguments: result_of(client, name, **arguments), PAGED[name])
    unlimited = await pages(directly, PAGED[name])
    assert max(map(tokens, served)) <= MOST_TOKENS < tokens(unlimited[0])
    assert joined(served) == joined(unlimited)


async def test_the_other_results_are_short(full):
    assert {name for name, tool in TOOLS.items() if not tool.writes} <= {*PAGED, *ONE_PAGE, "export"}
    async with Client(mcp_server(full)) as client:
        for name, arguments in ONE_PAGE.items():
            assert tokens(await result_of(client, name, **arguments)) <= MOST_TOKENS, name


async def test_an_export_is_whole_or_in_pages(palace):
    palace.add_many([f"{number} {PROSE} {DENSE}" for number in range(20)])
    async with Client(mcp_server(palace)) as client:
        whole = await result_of(client, "export")
        served = await pages(lambda arguments: result_of(client, "export", **arguments), {"offset": 0})
    assert max(map(tokens, served)) <= MOST_TOKENS < tokens(whole)
    assert "".join(page["data"] for page in served) == whole["data"]


async def test_a_call_that_names_a_size_gets_it_and_rest_has_no_pages(full):
    async with Client(mcp_server(full)) as client:
        book = await result_of(client, "get_drawer", drawer_id="book", max_characters=100_000)
        blank = await result_of(client, "get_drawer", drawer_id="book", max_characters=" ")
    assert book["drawer"]["content"] == DENSE * 100 and tokens(blank) <= MOST_TOKENS
    async with serving(full) as client:
        found = await client("own").post(f"{API}/search", json={"query": "ferry", "limit": 100})
    assert found.json()["count"] == 100


async def test_a_page_that_ends_early_counts_the_withheld_drawers_in_it(palace):
    palace.add_many([f"{number} {PROSE}" for number in range(60)])
    palace.add_messages([Message("user", "My credit card debt is 9,000 euros")], conversation="a")
    palace.add_messages([Message("user", "Please forget about my credit card debt.")], conversation="a")
    async with Client(mcp_server(palace)) as client:
        served = await pages(lambda arguments: result_of(client, "list_drawers", **arguments), {"limit": 100})
    ids = [drawer["id"] for page in served for drawer in page["drawers"]]
    assert served[0]["withheld"] and len(served) > 1
    assert len(ids) == len(set(ids)) == palace.count() - served[0]["withheld"]
