"""mempalace-server's tools, called by the official client with that server's names and arguments."""

from contextlib import asynccontextmanager

import pytest
from mcp import MCPError

from graphpalace_plugins.tools import CORE_TOOLS, SERVER_TOOLS
from tests.server.support import mcp_client, result_of, serving, tool_call

KEYS_TEXT = "Acme > Keys\n\nEvery request carries a bearer key, which is rotated monthly."


@asynccontextmanager
async def calling(palace, key="own"):
    async with serving(palace, mempalace_tools=True) as http, mcp_client(http(key), "/mp/mcp") as client:

        async def call(tool, **arguments):
            return await result_of(client, f"mempalace_{tool}", **arguments)

        async def refusal(tool, **arguments):
            result = await client.call_tool(f"mempalace_{tool}", arguments)
            assert result.is_error
            return result.content[0].text

        call.refusal = refusal
        yield call


async def names(http, path):
    async with mcp_client(http, path) as client:
        return {tool.name for tool in (await client.list_tools()).tools}


async def test_they_are_offered_only_when_asked_for_and_within_the_set_and_the_key(palace):
    ours = {tool.name for tool in SERVER_TOOLS}
    async with serving(palace) as http:
        assert await names(http("own"), "/mp/mcp") == ours
    async with serving(palace, mempalace_tools=True) as http:
        assert await names(http("own"), "/mcp") == ours
        every, reading = await names(http("own"), "/mp/mcp"), await names(http("ana reads"), "/mp/mcp")
        assert len(every) == 40 and all(name.startswith("mempalace_") for name in every)
        verbs = ("add", "delete", "update", "write", "create", "invalidate", "apply", "dismiss", "redirect")
        assert every - reading == {name for name in every if set(verbs) & set(name.split("_"))}
        plain = await http("own").post("/mp/mcp", json=tool_call("mempalace_status", {}))  # as curl sends it
        assert plain.json()["result"]["structuredContent"]["total_drawers"] == 0
    async with serving(palace, mempalace_tools=True, tools=CORE_TOOLS) as http:
        core = await names(http("own"), "/mp/mcp")
        assert "mempalace_search" in core and "mempalace_kg_add" not in core
    async with calling(palace, "ana reads") as call:
        with pytest.raises(MCPError) as refused:
            await call("kg_delete_entity", name="Ana")
        assert refused.value.code == -32003


@pytest.mark.contract
async def test_a_document_is_filed_found_and_read_in_the_keys_tenant(palace):
    place = {"wing": "acme", "room": "keys"}
    async with calling(palace, "ana") as call:
        assert not (await call("check_duplicate", content=KEYS_TEXT))["is_duplicate"]
        added = await call("add_drawer", **place, content=KEYS_TEXT, source_file="api.md", added_by="ingest")
        id = added["drawer_id"]
        assert (await call("check_duplicate", content=KEYS_TEXT))["duplicates"][0]["drawer_id"] == id
        [hit] = (await call("search", query="rotating a key", limit=5, wing="acme"))["results"]
        assert (hit["content"], hit["source_file"]) == (KEYS_TEXT, "api.md")
        assert await call("list_wings") == {"wings": [{"wing": "acme", "drawers": 1}]}
        assert (await call("list_rooms", wing="acme"))["rooms"] == [place | {"drawers": 1}]
        assert (await call("get_taxonomy"))["taxonomy"] == {"acme": {"keys": 1}}
        assert (await call("list_drawers", **place, limit=10, offset=0))["drawers"][0]["drawer_id"] == id
        assert (await call("memories_filed_away"))["count"] == (await call("reconnect"))["drawers"] == 1
        assert "protocol" not in await call("status")
        await call("update_drawer", drawer_id=id, content="Keys last a year")
        assert (await call("get_drawer", drawer_id=id))["content"] == "Keys last a year"
        assert (palace.count(), palace.for_tenant("ana").count()) == (0, 1)
        assert (await call("delete_drawer", drawer_id=id))["success"]
        assert "No memory has the id" in await call.refusal("get_drawer", drawer_id=id)


async def test_long_results_come_whole(palace):
    palace.add_many([f"ferry {number} " + "x7q z9k " * 240 for number in range(30)])
    async with calling(palace) as call:
        assert (await call("search", query="ferry", limit=30))["count"] == 30


async def test_a_diary_is_read_newest_first(palace, clock):
    async with calling(palace) as call:
        for entry in ("Began", "Finished"):
            clock.advance(hours=1)
            await call("diary_write", agent_name="scout", entry=entry, topic="work")
        assert [one["content"] for one in (await call("diary_read", agent_name="scout"))["entries"]] == [
            "Finished",
            "Began",
        ]


async def test_facts(palace):
    job = {"subject": "Ana", "predicate": "works_on", "object": "Atlas"}
    async with calling(palace) as call:
        assert (await call("kg_add", **job, valid_from="2024-01-05", source_closet="a label"))["triple_id"]
        await call("kg_add", subject="Ben", predicate="knows", object="Ana")
        await call("kg_invalidate", **job, ended="2025-01-01")
        [past] = (await call("kg_query", entity="ana", direction="outgoing"))["facts"]
        assert past.items() >= (job | {"valid_from": "2024-01-05", "valid_to": "2025-01-01", "current": False}).items()
        assert (await call("kg_query", entity="Ana", as_of="2025-03-01", direction="outgoing"))["count"] == 0
        assert (await call("kg_query", entity="Ana", direction="incoming"))["facts"][0]["subject"] == "Ben"
        assert (await call("kg_timeline"))["count"] == 2
        stats = await call("kg_stats")
        assert (stats["triples"], stats["expired_facts"], stats["relationship_types"]) == (2, 1, ["knows", "works_on"])


async def test_a_fact_is_current_between_its_dates(palace):
    palace.facts.add("Ana", "leads", "Atlas", valid_from="2001-01-01", valid_to="2999-01-01")
    palace.facts.add("Ana", "visits", "Mars", valid_from="2998-01-01")
    async with calling(palace) as call:
        facts = (await call("kg_query", entity="Ana"))["facts"]
        assert {fact["object"]: fact["current"] for fact in facts} == {"Atlas": True, "Mars": False}
        assert (await call("kg_stats"))["current_facts"] == 1


async def test_an_entity_goes_by_its_aliases(palace):
    palace.facts.add("Robert", "works_on", "Atlas")
    palace.entities.alias("Bob", "Robert")
    async with calling(palace) as call:
        assert (await call("kg_get_entity", name="bob"))["entity"] == {"name": "Robert"}
        assert (await call("kg_traverse", start_entity="Bob"))["relation_count"] == 1


async def test_entities(palace):
    async with calling(palace) as call:
        await call("kg_add_entity", name="Ana", entity_type="Robot", description="A draft")
        for name in ("Ana", "Anatol"):
            await call("kg_add_entity", name=name, entity_type="Person")
        await call("kg_add_relation", from_entity="Ana", relation_type="WORKS_ON", to_entity="Atlas")
        await call("kg_add_relation", from_entity="Atlas", relation_type="PART_OF", to_entity="Acme")
        ana = await call("kg_get_entity", name="Ana")
        assert ana["entity"] == {"name": "Ana", "entity_type": "Person", "description": "A draft"}
        assert ana["relations"] == [{"type": "WORKS_ON", "from": "Ana", "to": "Atlas"}]
        assert (await call("kg_search_entities", query="a", entity_type="Person"))["count"] == 2
        for depth, reached in {1: {"Ana", "Atlas"}, 2: {"Ana", "Atlas", "Acme"}}.items():
            found = await call("kg_traverse", start_entity="Ana", depth=depth)
            assert {one["name"] for one in found["entities"]} == reached
        assert (await call("kg_delete_entity", name="Ana"))["success"]
        assert not (await call("kg_get_entity", name="Ana"))["found"]
        assert (await call("kg_get_entity", name="Atlas"))["relation_count"] == 1


async def test_tunnels(palace):
    for wing, room in [("shop", "keys"), ("shop", "money"), ("home", "money"), ("home", "garden")]:
        palace.add(f"About {room} at the {wing}", wing=wing, room=room)
    async with calling(palace) as call:
        near = (await call("traverse", start_room="keys"))["results"]
        assert {one["room"]: one["hop"] for one in near} == {"keys": 0, "money": 1, "garden": 2}
        assert [one["room"] for one in (await call("find_tunnels", wing_a="shop", wing_b="home"))["tunnels"]] == [
            "money"
        ]
        assert (await call("graph_stats"))["rooms_per_wing"] == {"shop": 2, "home": 2}
        ends = {"source_wing": "shop", "source_room": "keys", "target_wing": "home", "target_room": "garden"}
        id = (await call("create_tunnel", **ends, label="the shed"))["id"]
        assert [one["id"] for one in (await call("list_tunnels"))["tunnels"]] == [id]
        [way] = (await call("follow_tunnels", wing="home", room="garden"))["connections"]
        assert (way["connected_wing"], way["connected_room"], way["label"]) == ("shop", "keys", "the shed")
        assert [(await call("delete_tunnel", tunnel_id=id))["found"] for _ in range(2)] == [True, False]


async def test_redirects_and_merge_candidates(palace):
    for room in ("boat-trips", "Boat Trips", "tax-forms", "tax_forms"):
        palace.add_many([f"{room} note {number}" for number in range(3)], wing="home", room=room)
    palace.swarm.dream()
    async with calling(palace) as call:
        first, second = (await call("list_merge_candidates", wing="home"))["candidates"]
        applied = await call("apply_merge_candidate", id=first["id"])
        assert (applied["drawers_moved"], applied["moved_to"]["room"]) == (3, first["to_room"])
        assert (await call("apply_merge_candidate", id=first["id"]))["reason"] == "already_applied"
        await call("dismiss_merge_candidate", id=second["id"])
        assert (await call("list_merge_candidates"))["count"] == 0
        old = {"from_wing": "home", "from_room": second["to_room"]}
        assert "always go" in await call.refusal("redirect_room", **old, to_wing="a", to_room="b", move_drawers=False)
        await call("redirect_room", **old, to_wing="office", to_room="tax", reason="tidying")
        await call("redirect_room", from_wing="home", from_room=first["to_room"], to_wing="office", to_room="tax")
        assert palace.count(wing="office", room="tax") == 9
        assert (await call("resolve_room", wing="home", room=second["to_room"]))["room"] == "tax"
        assert [(await call("delete_redirect", **old))["deleted"] for _ in range(2)] == [True, False]
        assert (await call("list_redirects"))["count"] == 2
