"""Every tool and every route, against read-only keys, other tenants' keys and no key."""

import io
import json
from itertools import product

import pytest
from mcp import MCPError

from graphpalace import Message
from graphpalace.swarm.proposals import Finding
from graphpalace_plugins.server.app import MCP_PATHS, OPENAPI_PATH
from graphpalace_plugins.server.mempalace.routes import HEALTH_PATHS, OPERATIONS
from graphpalace_plugins.tools import SERVER_TOOLS
from tests.fixtures.proposing import propose
from tests.server.support import bearer, mcp_client, result_of, secret, serving, tool_call

PRIVATE = "zqvornik"  # in all that Ana has, and in no argument
TUNNEL = {"source_wing": "shop", "source_room": "stock", "target_wing": "home", "target_room": "garden"}
FACT = {"subject": "Ana", "predicate": "lives_in", "object": "Oslo"}
APPLIED, DISMISSED = Finding("duplicate", "copy", "original", 1), Finding("duplicate", "copy", "second", 0.5)


def everything(palace):
    export = io.BytesIO()
    palace.archive.export(export, vectors=False)
    return export.getvalue().decode()


def records(palace):
    return everything(palace).splitlines()[1:]


@pytest.fixture
def ana(palace):
    ana = palace.for_tenant("ana")
    ana.add(f"Ana takes the ferry to Oslo, says {PRIVATE}", wing="shop", room="stock", id="first")
    ana.add(f"The ferry passes the garden of {PRIVATE}", wing="home", room="garden", id="second")
    ana.add(f"A ferry ticket for {PRIVATE}", wing=PRIVATE, room=PRIVATE)
    ana.facts.add(*FACT.values())
    ana.facts.add("Ana", "knows", PRIVATE)
    ana.diary.write("scout", f"Saw {PRIVATE}")
    ana.diary.write(PRIVATE, "An entry")
    ana.tunnels.add(*TUNNEL.values(), label=PRIVATE)
    for room in ("boxes", "trunks", "old"):
        ana.structure.add_room("attic", room)
    ana.structure.rename_room("attic", "old", f"{PRIVATE} things")
    for id in ("copy", "original"):
        ana.add(f"A key for {PRIVATE}", wing=PRIVATE, room="keys", id=id)
    propose(ana, APPLIED, DISMISSED)
    for city in ("Bern", "Rome"):  # for dream to find
        ana.facts.add(PRIVATE, "works_in", city, exclusive=True)
    ana.add_messages([Message("user", "Off the record, I met Zed today")])
    ana.profile.add(f"Known as {PRIVATE}", "self")
    ana.add("An old diary of hiking", id="hiking")
    ana.feedback(f"ferry {PRIVATE}", useful=["first"])
    palace.for_tenant("ben").add("Ben missed the ferry", wing="shop", room="stock")
    palace.for_tenant("cai").add("Cai has a canoe")
    return ana


@pytest.fixture
def arguments(palace, ana):
    """For each tool or route's tool, arguments that work with Ana's full key."""
    given = {
        "search": {"query": "ferry"},
        "get_drawer": {"drawer_id": "first"},
        "add_drawer": {"content": "A new note", "wing": "shop", "room": "stock"},
        "update_drawer": {"drawer_id": "first", "content": "Changed"},
        "delete_drawer": {"drawer_id": "first"},
        "feedback": {"query": "garden", "useful": ["second"]},
        "add_wing": {"name": "shop", "wing_type": "project"},
        "add_room": {"wing_id": "shop", "name": "stock", "hall_type": "facts"},
        "rename_room": {"wing": "attic", "room": "boxes", "name": "crates"},
        "merge_rooms": {"wing": "attic", "room": "trunks", "target_wing": "home", "target_room": "garden"},
        "undo_merge": {"wing": "attic", "room": "old"},
        "check_duplicate": {"content": "Ana takes the ferry to Oslo", "threshold": 0.1},
        "kg_add": FACT | {"object": "Bergen"},
        "kg_invalidate": FACT,
        "kg_query": {"entity": "Ana"},
        "kg_timeline": {"entity": "Ana"},
        "kg_traverse": {"start": "Ana"},
        "get_entity": {"name": "Ana"},
        "diary_write": {"agent_id": "scout", "entry": "Another day"},
        "diary_read": {"agent_id": "scout"},
        "navigate": {"from_id": "first", "to_id": "second"},
        "graph_query": {"sql": "SELECT * FROM nodes"},
        "pheromone_deposit": {"path": [step.node for step in ana.navigate("first", "second").steps]},
        "create_tunnel": TUNNEL | {"label": "Another reason"},
        "delete_tunnel": TUNNEL,
        "apply_proposal": {"id": APPLIED.key},
        "dismiss_proposal": {"id": DISMISSED.key},
        "add_to_profile": {"text": "I hate fog"},
        "remove_from_profile": {"id": ana.profile.list("self")[0].id},
        "restore_to_profile": {"id": ana.profile.list("self")[0].id},
        "forget_topic": {"query": "hiking", "apply": True},
        "undo_withheld": {"id": ana.withheld.list()[0].id},
        "import": {"data": everything(palace.for_tenant("cai")), "mode": "replace"},
    }
    return lambda tool: given[tool.name] if tool.schema["required"] else {}


def over_rest(http, operation, arguments, **options):
    path = operation.path.format(**arguments)
    rest = {name: value for name, value in arguments.items() if f"{{{name}}}" not in operation.path}
    where = "json" if operation.method in ("POST", "PATCH") else "params"
    return http.request(operation.method, path, **{where: rest}, **options)


WRONG_KEYS = [
    {},
    bearer("a stranger"),
    {"Authorization": "Bearer "},
    {"Authorization": f"Bearer {secret('ana')[:-1]}"},
    {"Authorization": f"Basic {secret('ana')}"},
]


async def test_every_tool_gives_each_key_only_its_due(palace, ana, arguments):
    async with (
        serving(palace) as client,
        mcp_client(client("ana reads")) as reader,
        mcp_client(client("ben"), "/mp/mcp", "legacy") as ben,
        mcp_client(client("ana")) as owner,
    ):
        listed = [tool.name for tool in (await reader.list_tools()).tools]
        assert listed == [tool.name for tool in SERVER_TOOLS if not tool.writes]
        before = records(ana)
        # Last come the tools that undo a removal, and those that remove what the others need.
        last = ("restore_to_profile", "delete_drawer", "import")
        for tool in sorted(SERVER_TOOLS, key=lambda tool: (tool.name in last, tool.destructive)):
            given = arguments(tool)
            for path, headers in product(MCP_PATHS, WRONG_KEYS):
                refusal = await client().post(path, json=tool_call(tool.name, given), headers=headers)
                assert (refusal.status_code, refusal.headers["WWW-Authenticate"]) == (401, "Bearer")
            if tool.writes:
                with pytest.raises(MCPError, match="read-only") as refused:
                    await reader.call_tool(tool.name, given)
                assert refused.value.code == -32003
            else:
                await result_of(reader, tool.name, **given)
            assert PRIVATE not in (await ben.call_tool(tool.name, given)).model_dump_json().lower(), tool.name
            assert records(ana) == before, tool.name

            await result_of(owner, tool.name, **given)
            after = records(ana)
            assert (after != before) == tool.writes, tool.name
            before = after


async def test_every_route_gives_each_key_only_its_due(palace, ana, arguments):
    async with serving(palace) as client:
        for operation in OPERATIONS:
            given, before, writes = arguments(operation.tool), records(ana), operation.tool.writes
            for headers in WRONG_KEYS:
                assert (await over_rest(client(), operation, given, headers=headers)).status_code == 401, operation
            read_only = await over_rest(client("ana reads"), operation, given)
            assert read_only.status_code == (403 if writes else 200), operation
            foreign = await over_rest(client("ben"), operation, given)
            assert foreign.status_code == (404 if "drawer_id" in given else 200), operation
            assert PRIVATE not in foreign.text and records(ana) == before, operation

            own = await over_rest(client("ana"), operation, given)
            assert own.status_code == 200, operation
            assert records(ana) != before if writes else PRIVATE in own.text, operation


async def test_only_health_needs_no_key(palace):
    async with serving(palace) as client:
        for path in HEALTH_PATHS:
            assert (await client().get(path)).json() == {"status": "ok", "service": "graphpalace"}
        for path in (OPENAPI_PATH, *MCP_PATHS, "/", "/nowhere", "/health/more", f"/mcp?token={secret('ana')}"):
            assert (await client().get(path)).status_code == 401
        assert (await client("ana reads").get(OPENAPI_PATH)).status_code == 200


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_session_follows_the_key_of_each_request(palace, ana, mode):
    async with serving(palace) as client, mcp_client(http := client("ana"), mode=mode) as session:
        assert PRIVATE in json.dumps(await result_of(session, "search", query="ferry"))
        http.headers.update(bearer("ben"))
        found = await result_of(session, "search", query="ferry")
        assert [drawer["content"] for drawer in found["drawers"]] == ["Ben missed the ferry"]
        http.headers.update(bearer("ana reads"))
        with pytest.raises(MCPError, match="read-only"):
            await session.call_tool("delete_drawer", {"drawer_id": "first"})
