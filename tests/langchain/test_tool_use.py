"""The middleware's records of tool use."""

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from graphpalace_plugins.langchain import PalaceMiddleware, palace_tools
from tests.langchain.support import APPROVE, agent_with, calls, chat, config, summarizer
from tests.support import said


@tool
def shell(command: str) -> str:
    """Run a command."""
    return "3 passed" if command.startswith("uv") else "Error: no pytest"


def script():
    return [calls("shell", id="1", command="pytest"), calls("shell", id="2", command="uv run pytest"), "They pass."]


TURN = [
    ("user", "run the tests"),
    ("tool", 'To run the tests, `pytest` failed with "Error: no pytest".'),
    ("tool", 'To run the tests, `uv run pytest` worked. `pytest` had failed with "Error: no pytest".'),
    ("assistant", "They pass."),
]
THANKS = [("user", "thanks"), ("assistant", "Sure.")]


def agent_for(palace, *others, replies=None, tool_use=True, **options):
    memory = PalaceMiddleware(palace, tool_use=tool_use, strict=True)
    options.setdefault("checkpointer", InMemorySaver())
    tools = [shell, *palace_tools(palace)]
    return agent_with(*others, memory, replies=replies or [*script(), "Sure."], tools=tools, **options)[0]


@pytest.mark.parametrize("others", [[], [summarizer()]], ids=["alone", "summarized"])
def test_each_record_is_kept_once(palace, others):
    agent = agent_for(palace, *others)
    agent.invoke(chat("run the tests"), config())
    agent.invoke(chat("thanks"), config())
    assert said(palace, "t") == TURN + THANKS


def test_a_history_that_it_has_not_seen_gets_its_records(palace):
    state = agent_for(palace, tool_use=False).invoke(chat("run the tests"), config())
    assert said(palace, "t") == [TURN[0], TURN[-1]]
    agent_for(palace, replies=["Sure."]).invoke({"messages": [*state["messages"], ("user", "thanks")]}, config())
    assert said(palace, "t") == TURN + THANKS


def test_a_run_that_is_interrupted_and_resumed(palace):
    agent = agent_for(palace, HumanInTheLoopMiddleware({"shell": True}))
    for input in (chat("run the tests"), APPROVE, APPROVE):
        agent.invoke(input, config())
    assert said(palace, "t") == TURN


def test_a_private_turn_has_none(palace):
    agent = agent_for(palace)
    agent.invoke(chat("run the tests"), config(graphpalace_paused=True))
    agent.invoke(chat("thanks"), config())
    assert said(palace, "t") == THANKS


def test_the_palaces_tools_and_a_structured_answer_have_none(palace):
    class Verdict(BaseModel):
        passed: bool

    replies = [calls("give_feedback", id="1", query="nuts"), *(calls("Verdict", id=id, passed=True) for id in "23")]
    agent = agent_for(palace, replies=replies, response_format=Verdict)
    agent.invoke(chat("note it"), config())
    agent.invoke(chat("again"), config())
    assert [role for role, _ in said(palace, "t")] == ["user", "assistant"] * 2
