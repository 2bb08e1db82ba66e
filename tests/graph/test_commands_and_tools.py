import json

import pytest

from graphpalace import InputError
from graphpalace_plugins.tools import GRAPH_TOOLS
from tests.cli.conftest import cli  # noqa: F401


def test_the_commands(cli):  # noqa: F811
    cli("add", "tomato \x1b[2J seedlings", "--id", "a", "--wing", "garden")
    cli("add", "invoice totals", "--id", "b", "--wing", "shop")
    first = cli("navigate", "a", "invoice", "--confirm", "--json")
    assert cli("navigate", "a", "b", "--json")["cost"] < first["cost"]
    shown = cli("navigate", "a", "b", "--context", "memory_recall")
    assert "structural 0.06" in shown and "\x1b" not in shown
    assert "drawer 2" in cli("graph", "stats")
    assert cli("graph", "query", "SELECT 1.5 AS n, 'inf'::DOUBLE AS i", "--json") == [{"n": "1.5", "i": "inf"}]
    assert "over 1 rows" in cli("graph", "query", "FROM nodes", "--max-rows", 1, code=2)
    cli("feedback", "invoices", "--useful", "b")
    cli("trails", "deposit", "a", "--kind", "exploration")
    assert "exploration 0.30" in cli("trails", "status", "a")
    assert "1 piece of feedback" in cli("trails", "status")
    assert "wing:shop" in cli("trails", "hot", "-k", 1, "--wing", "shop")
    assert len(cli("trails", "cold", "-k", 2, "--json")) == 2
    assert cli("trails", "decay", "--cycles", 1000, "--json")["dropped"] > 0


def test_the_tools(palace):
    def call(name, **arguments):
        tool = next(tool for tool in GRAPH_TOOLS if tool.name == name)
        return json.loads(json.dumps(tool.call(palace, arguments), allow_nan=False))

    assert call("navigate", from_id="a", to_id="b") == {"found": False}
    palace.add("tomato", id="a", wing="garden"), palace.add("invoice", id="b", wing="shop")
    first = call("navigate", from_id="a", to_id="b")
    nodes = [step["node"] for step in first["steps"]]
    call("pheromone_deposit", path=nodes)
    assert call("navigate", from_id="a", to_id="b")["cost"] < first["cost"]
    assert call("pheromone_status", edge=nodes[:2])["success"] == 1
    call("decay_now")
    assert call("hot_paths", k=1, wing="garden")["edges"][0]["success"] == 0.99
    assert call("pheromone_status", node_id="a")["exploitation"] == 0.196
    assert call("cold_spots", k=1, wing="shop")["nodes"][0]["node"] == "wing:shop"
    assert call("graph_stats")["nodes"]["drawer"] == 2
    assert call("graph_query", sql="SELECT count(*) AS n FROM edges") == {"rows": [{"n": 8}]}
    for name, arguments in [
        ("hot_paths", {"k": 101}),
        ("pheromone_status", {"edge": ["a"]}),
        ("pheromone_deposit", {"path": ["a"], "reward_type": "joy"}),
        ("graph_query", {"sql": "SELECT repeat('x', 50000)"}),
    ]:
        with pytest.raises(InputError):
            call(name, **arguments)
