import pytest

from graphpalace import NotFoundError, Palace
from graphpalace_plugins.tools import GRAPH_TOOLS

ENDS = {"source_wing": "shop", "source_room": "hosting", "target_wing": "finance", "target_room": "costs"}


def fill(palace):
    palace.add("Ana Lopez moved the whole shop to AWS \x1b[2J", wing="shop", room="hosting", id="n1")
    palace.add("our aws bill doubled", wing="finance", room="costs", id="n2")


@pytest.fixture
def filled():
    with Palace() as palace:
        fill(palace)


def test_the_entity_commands(cli, filled):
    assert cli("entities", "list", "--limit", 1) == "AWS: 2 drawers\n"
    cli("entities", "alias", "Annie", "Ana Lopez")
    cli("entities", "link", "n2", "annie")
    assert cli("entities", "list", "--containing", "ann") == "Ana Lopez (also Annie): 2 drawers\n"
    assert len(cli("entities", "show", "annie", "--limit", 1, "--json")["drawers"]) == 1
    assert "\\x1b[2J" in cli("entities", "show", "aws")
    cli("entities", "remove-alias", "Annie")
    cli("entities", "remove-alias", "Annie", code=3)
    cli("entities", "show", "nobody", code=3)


def test_the_tunnel_commands(cli, filled):
    assert "(entity) AWS" in cli("tunnels", "list", "shop", "finance")
    assert cli("tunnels", "list", "shop", "--room", "costs", "--json") == cli("tunnels", "halls", "--json") == []
    cli("tunnels", "remove", *ENDS.values())
    cli("tunnels", "remove", *ENDS.values(), code=3)
    added = cli("tunnels", "add", *ENDS.values(), "--label", "budget", "--json")
    assert cli("tunnels", "list", "--json") == [added]


def test_the_same_as_tools(palace):
    fill(palace)
    calls = {tool.name: tool.call for tool in GRAPH_TOOLS}
    get, find, create, delete = map(calls.get, ("get_entity", "find_tunnels", "create_tunnel", "delete_tunnel"))
    assert [memory["id"] for memory in get(palace, {"name": "aws"})["memories"]] == ["n2", "n1"]
    with pytest.raises(NotFoundError, match="Ana Lopez"):
        get(palace, {"name": "Lopez"})
    create(palace, ENDS | {"label": "password=Plum-Otter-77"})
    assert find(palace, {"wing_a": "finance"})["tunnels"][0]["label"] == "password=[REDACTED secret]"
    assert find(palace, {"wing_a": "finance", "wing_b": "other"})["total"] == 0
    delete(palace, ENDS)
    with pytest.raises(NotFoundError):
        delete(palace, ENDS)
