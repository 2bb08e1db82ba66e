"""What is stored of real clients' messages."""

import pytest
from deepagents import create_deep_agent
from deepagents.backends import StateBackend
from deepagents.middleware import SummarizationMiddleware
from langgraph.checkpoint.memory import InMemorySaver

from graphpalace_plugins.cli.scripted_langchain import ScriptedChatModel
from graphpalace_plugins.langchain import PalaceMiddleware
from tests.langchain.support import config, turns
from tests.providers.chats import BareLoop, LangChainAgent, LlamaIndexAgent, langchain_model, weather
from tests.providers.mock import TOOL
from tests.providers.support import about, questions
from tests.support import said

INPUTS = {
    "string": lambda text: text,
    "tuple": lambda text: [("user", text)],
    "dict": lambda text: [{"role": "user", "content": text}],
}


def deep_agent(provider, **options):
    return create_deep_agent(langchain_model("anthropic", provider.url), [weather], **options)


@pytest.mark.parametrize("saver", [InMemorySaver, lambda: None], ids=["checkpointer", "none"])
@pytest.mark.parametrize("form", INPUTS)
def test_a_deep_agent_stores_each_question_once(palace, provider, form, saver):
    agent = deep_agent(provider, middleware=[PalaceMiddleware(palace, strict=True)], checkpointer=saver())
    provider.script += [TOOL, TOOL, "A1", "A2"]
    for question in ("Q1", "Q2"):
        agent.invoke({"messages": INPUTS[form](question)}, config())
    assert said(palace) == turns("Q1", "A1", "Q2", "A2")


@pytest.mark.parametrize("parent_too", [False, True])
def test_a_subagent_recalls_and_its_task_is_not_the_users_words(palace, provider, parent_too):
    memory = PalaceMiddleware(palace, strict=True)
    clerk = {"name": "clerk", "description": "Looks things up", "system_prompt": "Look.", "middleware": [memory]}
    agent = deep_agent(provider, middleware=[memory] * parent_too, subagents=[clerk])
    provider.script += [{"task": {"description": about("ferry"), "subagent_type": "clerk"}}, TOOL, "Found.", "Done."]
    agent.invoke({"messages": about("locker")}, config())
    assert "Skarven" in repr(provider.prompts[2]) and "Skarven" not in provider.seen
    assert said(palace) == turns(about("locker"), "Done.") * parent_too
    assert [hit.excerpt for hit in memory.last_recall(thread_id="t")] == ["The locker is Tangerine"] * parent_too


async def test_a_deep_agents_own_summary_frees_memory_and_is_not_stored(palace, provider):
    limits = {"trigger": ("messages", 5), "keep": ("messages", 1)}
    summary = SummarizationMiddleware(ScriptedChatModel(), backend=StateBackend(), **limits)
    chat, asked = LangChainAgent(provider, deep=True), list(map(about, ["locker", "ferry", "dentist", "locker"]))
    chat.start(palace, after=[summary])
    for question in asked:
        await chat.say(question)
    assert "Tangerine" not in repr(provider.prompts[2]) and provider.seen.count("Tangerine") == 1
    assert questions(palace) == asked


@pytest.mark.parametrize(
    ("kind", "api"),
    [
        (LangChainAgent, "responses"),
        (LangChainAgent, "anthropic"),
        (BareLoop, "anthropic"),
        (LlamaIndexAgent, "anthropic"),
    ],
)
async def test_separate_texts_are_not_glued_together(palace, provider, kind, api):
    await kind(provider, api).start(palace).say("Who?", ["Let me check", "Biscuit is the name."])
    assert said(palace)[1][1].split("\n")[0] == "Let me check" and said(palace)[1][1].endswith("\nBiscuit is the name.")
