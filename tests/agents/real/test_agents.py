"""What the model is really sent by each agent, after `setup`."""

import json

import pytest

from graphpalace_plugins.tools import CORE_TOOLS, FACT_TOOLS
from tests.agents.real.agents import AGENTS, ClaudeCode, Codex, Gemini, Pi
from tests.support import REPOSITORY

TOLD, NOTED = "We deploy the shop from the branch called tangerine.", "Noted."
ASKED = "Which branch do we deploy the shop from?"
FILED = "The warehouse closes at noon on Saturdays."


def each(*agents):
    return pytest.mark.parametrize("kind", agents, ids=lambda agent: agent.name)


def remembers_and_has_tools(agent):
    machine = agent.machine
    assert TOLD in agent.say(TOLD, NOTED)
    assert machine.stored() == sorted([TOLD, NOTED])

    request = agent.say(ASKED, agent.call("add_drawer", content=FILED, wing="shop", room="hours"), "From that one.")
    assert TOLD in request and "using-the-palace" in request and "filing-documents" not in request
    assert agent.memory_tools() == {tool.name for tool in (*CORE_TOOLS, *(FACT_TOOLS if agent.name == "pi" else ()))}
    assert machine.stored() == sorted([TOLD, NOTED, ASKED, FILED, "From that one."])
    assert json.loads(machine.graphpalace("resident", "status", "--json"))["state"] == "running"


@each(*AGENTS)
def test_the_second_session_is_given_what_the_first_was_told(machine, kind):
    agent = kind(machine).set_up()
    remembers_and_has_tools(agent)

    request = agent.say("And the shop is deployed from which branch, again?", "The same.", resume=True)
    assert request.count(TOLD) == 1 and ASKED in request

    stored = machine.stored()
    machine.graphpalace("import", machine.home / agent.transcripts)
    assert machine.stored() == stored and len(stored) == 7

    agent.set_up("--remove")
    assert "graphpalace_" not in agent.say(ASKED) and machine.stored() == stored


@each(*AGENTS)
def test_import_alone_stores_what_the_hooks_would(machine, kind):
    (agent := kind(machine)).say(TOLD, NOTED)
    machine.graphpalace("import", machine.home / agent.transcripts)
    assert machine.stored() == sorted([TOLD, NOTED])


def test_claude_code_remembers_through_the_plugin(machine):
    agent = ClaudeCode(machine)
    agent.prefix = "mcp__plugin_graphpalace_graphpalace__"
    machine.environment["GRAPHPALACE_PATH"] = str(machine.palace)
    for folder in (REPOSITORY, REPOSITORY / "skills"):
        assert "Validation passed\n" in machine.run("claude", "plugin", "validate", folder).stdout
    machine.run("claude", "plugin", "marketplace", "add", REPOSITORY)
    machine.run("claude", "plugin", "install", "graphpalace@graphpalace")
    machine.graphpalace("init")
    remembers_and_has_tools(agent)


def test_pi_remembers_through_the_package(machine):
    agent = Pi(machine)
    machine.environment["GRAPHPALACE_PATH"] = str(machine.palace)
    machine.run("pi", "install", REPOSITORY / "graphpalace_plugins/agents/pi")
    machine.graphpalace("init")
    remembers_and_has_tools(agent)

    agent.set_up().say("With both installed.", "Once.")
    assert agent.ended.stderr == "" and machine.stored().count("With both installed.") == 1


def test_what_one_agent_was_told_the_others_recall(machine):
    first, *others = (kind(machine).set_up() for kind in (Codex, ClaudeCode, Gemini, Pi))
    first.say(TOLD, NOTED)
    assert [agent.name for agent in others if TOLD not in agent.say(ASKED)] == []


@each(ClaudeCode, Codex, Pi)
def test_what_a_compaction_took_comes_back_once(machine, kind):
    agent = kind(machine).set_up()
    agent.say("Pick a branch to deploy the shop from.", TOLD)  # a reply, since Codex keeps the user's own words
    assert "graphpalace_memory" not in agent.say(ASKED, "I said so above.", resume=True)
    agent.compact()
    request = agent.say(f"I forgot. {ASKED}", resume=True)
    assert "We talked." in request and request.count(TOLD) == 1
    assert any(
        TOLD in block.partition("</graphpalace_memory>")[0] for block in request.split("<graphpalace_memory>")[1:]
    )


@each(*AGENTS)
def test_the_command_that_worked_is_recalled(machine, kind):
    agent = kind(machine).set_up("--tool-use")
    machine.write("shop/run_tests.sh", "echo 3 passed")
    agent.say("Run the tests.", agent.shell("pytests -q"), agent.shell("sh run_tests.sh --quick"), "They pass.")
    assert "sh run_tests.sh --quick" in agent.say("Run the tests")


@each(Gemini, Pi)  # the others show warnings only on their screens
def test_a_broken_palace_is_a_warning_and_the_chat_goes_on(machine, kind):
    agent = kind(machine).set_up()
    machine.palace.write_text("not a palace" * 1000)
    agent.say(TOLD, NOTED)
    assert "GraphPalace: " in agent.ended.stderr and NOTED in agent.ended.stdout
