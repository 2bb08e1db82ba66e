"""The memories' records of tool use."""

import asyncio

import pytest
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
from llama_index.core.memory import Memory

from graphpalace_plugins.llamaindex import PalaceMemory, PalaceMemoryBlock
from tests.llamaindex.support import call, scripted
from tests.support import said


def shell(command: str) -> str:
    """Run a command."""
    if not command.startswith("uv"):
        raise FileNotFoundError("pytest: command not found")
    return "3 passed"


COMMANDS = ["pytest", "uv run pytest"]
SCRIPTS = {
    FunctionAgent: [*(call("shell", command=command) for command in COMMANDS), "They pass.", "Sure."],
    ReActAgent: [
        *(f'Thought: Try it.\nAction: shell\nAction Input: {{"command": "{command}"}}' for command in COMMANDS),
        *(f"Thought: Done.\nAnswer: {answer}" for answer in ("They pass.", "Sure.")),
    ],
}
TURN = [
    ("user", "run the tests"),
    ("tool", 'To run the tests, `pytest` failed with "pytest: command not found".'),
    ("tool", 'To run the tests, `uv run pytest` worked. `pytest` had failed with "pytest: command not found".'),
    ("assistant", "They pass."),
]
THANKS = [("user", "thanks"), ("assistant", "Sure.")]


def whole(palace, **options):
    return PalaceMemory.from_palace(palace, "c", strict=True, **options)


def composed(palace, **options):
    return Memory.from_defaults("c", memory_blocks=[PalaceMemoryBlock(palace, strict=True, **options)])


@pytest.mark.parametrize("kind", SCRIPTS)
@pytest.mark.parametrize("make", [whole, composed])
@pytest.mark.parametrize("tool_use", [True, False])
def test_each_record_is_kept_once(palace, kind, make, tool_use):
    agent, memory = scripted(*SCRIPTS[kind], kind=kind, tools=[shell]), make(palace, tool_use=tool_use)

    async def run():
        for question in ("run the tests", "thanks"):
            await agent.run(question, memory=memory)
        await whole(palace, tool_use=tool_use).aset(await memory.aget_all())

    asyncio.run(run())
    assert said(palace, "c") == [line for line in TURN + THANKS if tool_use or line[0] != "tool"]


@pytest.mark.parametrize("kind", SCRIPTS)
def test_a_private_turn_has_none(palace, kind):
    agent, memory = scripted(*SCRIPTS[kind], kind=kind, tools=[shell]), whole(palace, tool_use=True)

    async def run():
        with memory.paused():
            await agent.run("run the tests", memory=memory)
        await agent.run("thanks", memory=memory)
        await whole(palace, tool_use=True).aset(await memory.aget_all())

    asyncio.run(run())
    assert said(palace, "c") == THANKS
