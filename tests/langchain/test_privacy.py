"""Users stay apart, and private turns stay out."""

import asyncio
import copy
import uuid
import warnings
from contextlib import nullcontext
from dataclasses import dataclass

import pytest
from langchain.agents.middleware import PIIDetectionError, PIIMiddleware, wrap_model_call
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from graphpalace import InputError
from graphpalace_plugins.langchain import PalaceMiddleware
from tests.langchain.support import APPROVE, agent_with, approval, calls, chat, config, memory_given, summarizer, turns
from tests.support import said


@dataclass
class Context:
    user_id: object


@pytest.fixture
def memory(palace):
    return PalaceMiddleware(palace, strict=True)


@pytest.fixture
def shared(palace):
    return PalaceMiddleware(palace, tenant_key="user_id")


def in_step():
    """Middleware that holds two runs until both are at the model."""
    barrier = asyncio.Barrier(2)

    @wrap_model_call
    async def meet(request, handler):
        await barrier.wait()
        return await handler(request)

    return meet


async def test_two_users_with_equal_thread_and_message_ids_stay_apart(palace, shared):
    agent, model = agent_with(shared, in_step())
    plays = {"Ravi": "oboe", "Elke": "tuba"}

    async def say(user, text, thread):
        arguments = {"messages": [HumanMessage(text, id="m1")]}, config(thread, user_id=user)
        untouched = copy.deepcopy(arguments)
        await agent.ainvoke(*arguments)
        assert arguments == untouched

    await asyncio.gather(*(say(user, f"I play {what} in a band", "one") for user, what in plays.items()))
    await asyncio.gather(*(say(user, f"{user} asks: what do I play in a band?", "two") for user in plays))
    for (question,) in model.prompts[2:]:
        block, _, asked = question.text.rpartition("\n\n")
        assert [what for what in plays.values() if what in block] == [plays[asked[:4]]]
    assert said(palace.for_tenant("Elke"), "one") == turns("I play tuba in a band", "ok")
    assert palace.count() == 0


@pytest.mark.parametrize("user", ["ana", 0, uuid.UUID(int=7)])
def test_the_tenant_comes_from_context_or_config(palace, shared, user):
    agent, _ = agent_with(shared)
    for how in ({"context": Context(user)}, {"context": {"user_id": user}}, {"config": config(user_id=user)}):
        agent.invoke(chat("a"), **how)
    assert palace.for_tenant(str(user)).count() == 6


@pytest.mark.parametrize("user", [None, "", " ", True, 1.5, ["ana"]])
def test_a_missing_or_bad_tenant_is_an_error_even_when_not_strict(palace, shared, user):
    agent, model = agent_with(shared)
    with pytest.raises(InputError, match="user_id"):
        agent.invoke(chat("a"), config(user_id=user))
    assert not model.prompts and palace.count() == 0


def test_two_tenants_for_one_run_are_an_error(shared):
    with pytest.raises(InputError, match="disagree"):
        agent_with(shared)[0].invoke(chat("a"), config(user_id="ana"), context=Context("bo"))


def test_a_resume_must_name_its_user_again(palace, shared):
    agent, _ = agent_with(shared, approval(), replies=[calls()], checkpointer=InMemorySaver())
    agent.invoke(chat("a"), config(), context=Context("ana"))
    with pytest.raises(InputError, match="resume"):
        agent.invoke(APPROVE, config())
    agent.invoke(None, config(), context=Context("ana"))
    assert said(palace.for_tenant("ana")) == turns("a", "ok") and palace.count() == 0


def test_a_user_id_without_a_tenant_key_draws_a_warning(palace, memory):
    for how in ({"context": Context("ana")}, {"config": config(user_id="ana")}):
        with pytest.warns(UserWarning, match="tenant_key"):
            agent_with(memory)[0].invoke(chat("a"), **how)
    with warnings.catch_warnings(action="error", category=UserWarning):
        agent_with(PalaceMiddleware(palace.for_tenant("ana")))[0].invoke(chat("a"), config(user_id="ana"))


@pytest.mark.parametrize("thread", ["t", None])
@pytest.mark.parametrize("by_config", [False, True])
def test_a_private_turn_recalls_and_stays_out_when_resent_as_plain_text(palace, memory, thread, by_config):
    palace.add("Noor cycles to work", pinned=True)
    agent, model = agent_with(memory, replies=["secret answer", "b"])
    with nullcontext() if by_config else memory.paused():
        agent.invoke(chat("secret"), config(thread, graphpalace_paused=by_config))
    assert "Noor" in memory_given(model)
    agent.invoke(chat("secret", "secret answer", "a"), config(thread))
    assert said(palace) == turns("a", "b")


async def test_a_pause_affects_only_the_callers_run(palace, memory):
    agent, _ = agent_with(memory, in_step())

    async def privately():
        with memory.paused():
            await agent.ainvoke(chat("secret"), config())

    await asyncio.gather(privately(), agent.ainvoke(chat("a"), config()))
    assert said(palace) == turns("a", "ok")


@pytest.mark.parametrize("summarize", [False, True])
def test_a_private_turn_stays_private_when_another_process_resumes_it(palace, memory, summarize):
    saver, others = InMemorySaver(), [approval(), *([summarizer()] * summarize)]
    replies = [calls(text="secret 1"), calls(text="secret 2", id="call-2")]
    agent, _ = agent_with(memory, *others, replies=replies, checkpointer=saver)
    with memory.paused():
        agent.invoke(chat("secret"), config())
    agent.invoke(APPROVE, config())
    agent, _ = agent_with(PalaceMiddleware(palace), *others, replies=["secret 3", "b"], checkpointer=saver)
    agent.invoke(APPROVE, config())
    agent.invoke(chat("a"), config())
    assert said(palace) == turns("a", "b")


def test_a_private_turn_that_fails_before_the_model_stays_out(palace, memory):
    saver = InMemorySaver()
    agent, _ = agent_with(memory, PIIMiddleware("email", strategy="block"), checkpointer=saver)
    with memory.paused(), pytest.raises(PIIDetectionError):
        agent.invoke(chat("secret al@example.com"), config())
    agent_with(memory, checkpointer=saver)[0].invoke(chat("a"), config())
    assert said(palace) == turns("a", "ok")


def test_the_answer_of_an_abandoned_private_stream_stays_out(palace, memory):
    agent, _ = agent_with(memory, replies=["secret answer"])
    stream = agent.stream(chat("secret"), config(graphpalace_paused=True), stream_mode="updates")
    next(update for update in stream if "model" in update)
    stream.close()
    agent.invoke(chat("secret", "secret answer", "a"), config())
    assert said(palace) == turns("a", "ok")


def test_an_agent_with_its_own_thread_inherits_the_privacy_of_the_turn_that_calls_it(palace, memory):
    inner, _ = agent_with(memory)

    @tool
    def expert(question: str) -> str:
        """Ask an expert."""
        return inner.invoke(chat(question), config("inner"))["messages"][-1].text

    replies = [calls("expert", question="secret"), "ok", calls("expert", question="public")]
    agent, _ = agent_with(memory, replies=replies, tools=[expert])
    agent.invoke(chat("secret"), config(graphpalace_paused=True))
    agent.invoke(chat("a"), config())
    assert said(palace, "inner") == turns("public", "ok")
