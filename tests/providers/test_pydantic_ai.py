"""The requests that Pydantic AI's own OpenAI models send."""

import pytest
from openai import AsyncOpenAI
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

from graphpalace_plugins.pydantic_ai import PalaceCapability
from tests.providers.chats import CLIENT, GPT, SYSTEM
from tests.providers.support import NOTES, about, questions
from tests.providers.test_strict import TOOLS, faults

pytestmark = pytest.mark.parametrize("kind", [OpenAIChatModel, OpenAIResponsesModel])


@pytest.fixture
async def model(kind, provider):
    async with AsyncOpenAI(base_url=provider.url, **CLIENT) as client:
        yield kind(GPT, provider=OpenAIProvider(openai_client=client))


async def test_each_request_extends_the_last(palace, provider, model):
    memory, history = PalaceCapability(palace, strict=True), []
    agent = Agent(model, instructions=SYSTEM, tools=memory.tools(), capabilities=[memory])
    provider.script += [{"search_memory": {"query": "parrot", "limit": None}}]
    for topic in ("locker", "ferry"):
        history = (await agent.run(about(topic), message_history=history, user_id="default")).all_messages()
    assert provider.extensions() == [True, True] and questions(palace) == [about("locker"), about("ferry")]
    assert all(NOTES[topic] in provider.seen for topic in ("locker", "parrot", "ferry"))
    assert provider.seen.count("<graphpalace_memory>") == 2


async def test_every_tool_passes_strict_mode(palace, provider, model):
    tools = PalaceCapability(palace).tools(TOOLS.values())
    for tool in tools:
        tool.strict = True
    await Agent(model, tools=tools).run("Hi")
    sent = [tool.get("function", tool) for tool in provider.bodies[-1]["tools"]]
    assert {tool["name"]: (tool["strict"], [*faults(tool["parameters"])]) for tool in sent} == dict.fromkeys(
        TOOLS, (True, [])
    )
