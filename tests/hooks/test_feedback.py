import pytest
from langchain.agents import create_agent
from llama_index.core.agent.workflow import FunctionAgent

from graphpalace import InputError, Palace
from graphpalace_plugins.cli.scripted_langchain import ScriptedChatModel
from graphpalace_plugins.cli.scripted_llamaindex import ScriptedLLM
from graphpalace_plugins.hooks import Session, hookimpl
from graphpalace_plugins.langchain import PalaceMiddleware
from graphpalace_plugins.llamaindex import PalaceMemory
from tests.support import WordEmbedder, contents

QUESTION = "which ferry is blue"


def trails(palace):
    return {hit.drawer.content: round(hit.why["trail"]) for hit in palace.search(QUESTION) if "trail" in hit.why}


@pytest.fixture
def ana(palace):
    ana = palace.for_tenant("ana")
    ana.add_many(["the blue ferry", "a red ferry"])
    return ana


async def test_a_session_rewards_its_best_hit_or_those_named(ana):
    chat = Session(ana, strict=True)
    chat.reward()
    chat.context(QUESTION)
    chat.reward(misleading=[chat.last_recall[1].drawer.id])
    assert trails(ana) == {"a red ferry": -12}
    await chat.areward()
    assert trails(ana) == {"a red ferry": -12, "the blue ferry": 12}


def test_the_middleware_rewards_the_named_users_thread(palace, ana):
    middleware = PalaceMiddleware(palace, tenant_key="user_id", strict=True)
    agent = create_agent(ScriptedChatModel(), middleware=[middleware])
    for user in ("ana", "ben"):
        agent.invoke({"messages": QUESTION}, {"configurable": {"thread_id": 7, "user_id": user}})
    with pytest.raises(InputError, match="tenant="):
        middleware.reward(thread_id=7)
    middleware.reward(thread_id=7, tenant="ben")
    assert trails(ana) == {}
    middleware.reward(thread_id=7, tenant="ana")
    assert trails(ana) == {"the blue ferry": 12}


async def test_llamaindex_memory_rewards_what_the_model_saw(ana):
    memory = PalaceMemory.from_palace(ana, strict=True)
    await FunctionAgent(llm=ScriptedLLM()).run(QUESTION, memory=memory)
    assert trails(ana) == {}
    memory.reward()
    assert trails(ana) == {"the blue ferry": 12}


async def test_a_private_question_is_not_stored_as_feedback(ana):
    chat, middleware, memory = Session(ana), PalaceMiddleware(ana), PalaceMemory.from_palace(ana)
    chat.context(QUESTION)
    with chat.paused(), middleware.paused(), memory.paused():
        chat.record(QUESTION)
        create_agent(ScriptedChatModel(), middleware=[middleware]).invoke({"messages": QUESTION})
        await FunctionAgent(llm=ScriptedLLM()).run(QUESTION, memory=memory)
    assert chat.last_recall and middleware.last_recall() and memory.session.last_recall
    for rewarder in (chat, middleware, memory):
        rewarder.reward()
    assert ana.trails.status().feedback == 0


def test_a_reranker_chooses_from_more_candidates_and_its_failure_keeps_the_order(new_location):
    palace = Palace(new_location(), embedder=WordEmbedder(), config={"context": {"recall_hits": 10}})
    palace.add_many([f"ferry {'x' * n}" for n in range(1, 26)])

    class Longest:
        @hookimpl
        def graphpalace_rerank(self, event):
            event.hits.sort(key=lambda hit: -len(hit.excerpt))

    class Broken:
        @hookimpl
        def graphpalace_rerank(self, event):
            event.hits.clear()
            raise RuntimeError

    assert contents(Session(palace, plugins=[Longest()]).recall("ferry")) == [
        f"ferry {'x' * n}" for n in range(25, 15, -1)
    ]
    assert Session(palace, plugins=[Broken()]).recall("ferry") == Session(palace).recall("ferry") != []
    palace.close()
