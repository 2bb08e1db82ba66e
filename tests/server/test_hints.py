"""What the server says of each tool is what the tool does. A client may skip asking the user because of it."""

import io

import pytest
from mcp import Client

from graphpalace import Message, Palace
from graphpalace_plugins.server import mcp_server
from graphpalace_plugins.tools import MEMORY_TOOLS, SERVER_TOOLS
from tests.support import Clock, WordEmbedder
from tests.tools.test_server_tools import CALLS, exported, furnish

TOOLS = (*SERVER_TOOLS, *MEMORY_TOOLS)
# These only add, though the record that they add to is written anew.
ADDS_TO = dict.fromkeys(["feedback", "give_feedback", "pheromone_deposit"], (b'{"type":"mark"', b'{"type":"lesson"'))
ADDS_TO["restore_to_profile"] = (b'{"type":"profile_choice"',)
# A text or a fact that is added twice takes the second call's fields.
UPDATES_A_REPEAT = {"add_drawer", "add_to_profile", "kg_add"}


@pytest.fixture(scope="module")
def furnished():
    with Palace(":memory:", embedder=WordEmbedder(), clock=Clock()) as palace:
        for text in ("My credit card debt is 9,000 euros", "Please forget about my credit card debt."):
            palace.add_messages([Message("user", text)], conversation="money")
        palace.withheld.list()
        for id in ("twin", "other twin"):
            palace.add("The choir meets on Friday in the old hall", id=id)
        yield furnish(palace)


def calls(palace, name):
    """A call that works, and then others like it, which meet what the first has stored."""
    empty = exported(palace.for_tenant("nobody")).decode()
    usual, others = {
        **CALLS,
        "import": ({"data": empty, "mode": "replace"}, {}),
        "dream": ({}, {"seed": 1}),
        "list_withheld": ({}, {}),
        "undo_withheld": ({"id": palace.withheld.list()[0].id}, {}),
        "search_memory": ({"query": "Postgres"}, {}),
        "browse_memory": ({}, {}),
        "read_memory": ({"id": "a"}, {}),
        "save_memory": ({"text": "We chose Postgres", "wing": "shop", "room": "db"}, {"text": "New"}),
        "forget_memory": ({"id": "a"}, {}),
        "give_feedback": CALLS["feedback"],
    }[name]
    return [usual, *(usual | {argument: value} for argument, value in others.items()), usual]


def records(palace):
    profile = {entry.text.encode() for entry in palace.profile.list()}
    palace.archive.export(data := io.BytesIO(), vectors=False)
    return {*data.getvalue().splitlines()[1:-1], *profile}


@pytest.mark.parametrize("name", [tool.name for tool in TOOLS])
async def test_the_hints_are_true(furnished, name):
    palace = furnished.for_tenant(name)
    palace.archive.restore(io.BytesIO(exported(furnished)))
    lost, gained, worked = set(), set(), False
    async with Client(mcp_server(palace, tools=TOOLS)) as client:
        hints = next(tool.annotations for tool in (await client.list_tools()).tools if tool.name == name)
        made = calls(palace, name)
        before = start = records(palace)
        for arguments in made[: 1 if hints.read_only_hint else None]:
            worked |= not (await client.call_tool(name, arguments)).is_error
            after = records(palace)
            lost, gained, before = lost | before - after, gained | after - before, after
    assert worked and hints.read_only_hint == (not lost | gained)
    lost = lost & start if name in UPDATES_A_REPEAT else lost
    assert hints.destructive_hint == any(not record.startswith(ADDS_TO.get(name, ())) for record in lost)
