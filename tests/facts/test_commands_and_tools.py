import json
import shlex

import pytest
from click.testing import CliRunner

from graphpalace import InputError
from graphpalace_plugins.cli import main
from graphpalace_plugins.cli.diary import diary
from graphpalace_plugins.cli.facts import facts
from graphpalace_plugins.cli.filing import duplicates, taxonomy
from graphpalace_plugins.tools import DIARY_TOOLS, FACT_TOOLS, GRAPH_TOOLS

TOOLS = {tool.name: tool for tool in FACT_TOOLS + DIARY_TOOLS + GRAPH_TOOLS}
SECRET = "postgres://app:Plum-Otter-77@db.invalid/shop"


@pytest.fixture
def run(monkeypatch):
    for command in (facts, diary, taxonomy, duplicates):
        monkeypatch.setitem(main.commands, command.name, command)

    def run(line, code=0):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in line else result.output

    return run


@pytest.fixture
def call(palace):
    return lambda name, /, **arguments: json.loads(json.dumps(TOOLS[name].call(palace, arguments)))


def test_the_facts_commands(run):
    run("add 'Ana is in Rome' --id n")
    run("facts add Ana lives_in Oslo --from 2020-01-01 --exclusive")
    run("facts add Ana lives_in Rome --from 2020-01-01 --source n --confidence 0.5")
    assert "Ana is in Rome" in run("facts contradictions")
    assert run("facts contradictions Ana --json")[0]["second_sources"][0]["id"] == "n"
    run("facts retract Ana lives_in Rome")
    assert run("facts about 'Where is Ana?'") == run("facts traverse Oslo") == "Ana lives in Oslo (from 2020-01-01)\n"
    run("facts end Ana lives_in Oslo --at 2021-01-01")
    assert run("facts query Ana --json") == []
    assert run("facts query --as-of 2020-06-01 --json")[0]["object"] == "Oslo"
    assert "retracted" in run("facts timeline --retracted")
    run("facts delete Ana lives_in Oslo")
    run("facts delete Ana lives_in Oslo", code=3)
    assert run("facts stats --json")["ended"] == 0
    assert run("taxonomy") == "general\n  general: 1\n"
    assert run("duplicates 'Ana is in Rome.' --json")[0]["drawer"]["id"] == "n"


def test_the_diary_commands(run):
    entry = run("diary write scout 'red \x1b[31m' --json")
    assert "red \\x1b[31m" in run("diary read scout")
    assert run("diary agents") == "scout: 1\n"
    run(f"diary delete {entry['id']}")
    assert run("diary read scout --json") == []


def test_the_fact_tools(call):
    ana = {"subject": "Ana", "predicate": "lives_in"}
    call("kg_add", **ana, object="Oslo", exclusive=True)
    assert call("kg_add", **ana, object="Rome")["contradicts"][0]["object"] == "Oslo"
    assert call("kg_contradictions")["total"] == 1
    with pytest.raises(InputError):
        call("kg_invalidate", **ana, object="Rome", was_wrong=True, ended="2024-01-01")
    call("kg_invalidate", **ana, object="Rome", was_wrong=True)
    call("kg_invalidate", **ana, object="Oslo", ended="2024-01-01")
    assert call("kg_query", entity="Ana")["facts"] == []
    then = call("kg_query", entity="Ana", as_of="2023-01-01")
    assert then == call("kg_timeline", entity="Ana") == call("kg_traverse", start="Oslo", as_of="2023-01-01")
    assert then["total"] == call("kg_stats")["ended"] == 1


def test_results_are_bounded(call):
    for number in range(55):
        call("kg_add", subject="Ana", predicate="read", object=str(number))
    found = call("kg_query", entity="Ana")
    assert (found["total"], len(found["facts"])) == (55, 50)


def test_what_a_model_writes_is_redacted(call, palace):
    call("kg_add", subject="staging", predicate="is_at", object=SECRET)
    call("diary_write", agent_id="scout", entry=f"Used {SECRET}")
    for stored in (palace.facts.query()[0].object, call("diary_read", agent_id="scout")["entries"][0]["text"]):
        assert "db.invalid" in stored
        assert "Plum-Otter-77" not in stored
    assert call("list_agents")["agents"] == {"scout": 1}


def test_the_filing_tools(call, palace):
    note = palace.add("We chose Postgres", wing="shop", room="database")
    assert call("get_taxonomy")["wings"] == {"shop": {"database": 1}}
    assert call("check_duplicate", content="we chose postgres!")["duplicates"][0]["id"] == note.id


def test_get_entity_knows_what_only_a_fact_names(call, palace):
    palace.facts.add("Ana", "lives_in", "Oslo")
    found = call("get_entity", name="oslo")
    assert (found["name"], found["facts"], found["memories"]) == ("Oslo", ["Ana lives in Oslo"], [])
    palace.facts.retract("Ana", "lives_in", "Oslo")
    assert palace.entities.get("Oslo") is None
