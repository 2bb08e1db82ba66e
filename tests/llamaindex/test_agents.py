import asyncio
import copy
import pickle

import pytest
from llama_index.core.agent.workflow import AgentWorkflow, CodeActAgent, FunctionAgent, ReActAgent
from llama_index.core.storage.chat_store.sql import SQLAlchemyChatStore
from llama_index.core.workflow import Context, HumanResponseEvent, InputRequiredEvent, JsonSerializer
from workflows.context import PickleSerializer

from graphpalace import Palace, PalaceError
from graphpalace_plugins.hooks import hookimpl
from graphpalace_plugins.llamaindex import PalaceMemory
from tests.llamaindex.support import BLOCK, call, history, scripted, seen, turn, weather
from tests.support import contents, said

pytestmark = pytest.mark.filterwarnings("ignore:Skipping serialization")


@pytest.fixture
def memory(palace):
    return PalaceMemory.from_palace(palace, "chat", strict=True)


async def test_an_agent_remembers_after_a_restart(path):
    with Palace(path) as palace:
        await scripted().run("My dog is called Biscuit", memory=PalaceMemory.from_palace(palace, "monday"))
    with Palace(path) as palace:
        agent, memory = scripted(), PalaceMemory.from_palace(palace, "tuesday")
        await agent.run("What is my pet's name?", memory=memory)
    assert "Biscuit" in seen(agent)
    assert "My dog is called Biscuit" in contents(memory.session.last_recall)


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
@pytest.mark.parametrize("system_prompt", [None, "Be brief."])
@pytest.mark.parametrize("insert_method", ["system", "user"])
async def test_the_model_sees_the_memory_once(palace, kind, system_prompt, insert_method):
    palace.add("Noor cycles to work")
    agent = scripted(kind=kind, system_prompt=system_prompt)
    await agent.run("Who cycles to work?", memory=PalaceMemory.from_palace(palace, "chat", insert_method=insert_method))
    holders = [message for message in agent.llm.prompts[0] if "Noor cycles to work" in message.content]
    assert [message.role for message in holders] == [insert_method]
    assert said(palace) == turn("Who cycles to work?")


@pytest.mark.parametrize("streaming", [True, False])
async def test_a_tool_turn_recalls_once_and_stores_only_what_was_said(palace, streaming):
    questions = []

    class Watcher:
        @hookimpl(tryfirst=True)
        def graphpalace_recall(self, event):
            questions.append(event.question)

    palace.add("The weather in Oslo matters to Ana")
    memory = PalaceMemory.from_palace(palace, "chat", plugins=[Watcher()], strict=True)
    agent = scripted(call("weather", city="Oslo"), "It is wet.", tools=[weather], streaming=streaming)
    await agent.run("The weather in Oslo?", memory=memory)
    assert said(palace, "chat") == turn("The weather in Oslo?", "It is wet.")
    assert questions == ["The weather in Oslo?"]
    assert "matters to Ana" in seen(agent)
    assert contents(memory.session.last_recall) == ["The weather in Oslo matters to Ana"]


@pytest.mark.parametrize("answer", ["It is wet.", "Quiz: wet?\nAnswer: yes"])
async def test_react_keeps_its_answer_and_not_its_reasoning(palace, memory, answer):
    action = 'Thought: I must look.\nAction: weather\nAction Input: {"city": "Oslo"}'
    agent = scripted(
        action, "Thought: no format", f"Thought: I know.\nAnswer: {answer}", kind=ReActAgent, tools=[weather]
    )
    reply = await agent.run("Is Oslo wet?", memory=memory)
    await memory.aset(await memory.aget_all())
    await memory.aset(history(turn("Is Oslo wet?", str(reply))))
    assert said(palace, "chat") == turn("Is Oslo wet?", answer)


async def test_the_output_of_code_is_not_the_user_speaking(palace, memory):
    async def execute(code: str):
        return "4242"

    agent = scripted("<execute>print(4242)</execute>", "Done.", kind=CodeActAgent, code_execute_fn=execute)
    await agent.run("Work it out", memory=memory)
    assert "given:\n\n4242" in seen(agent)
    assert [text for role, text in said(palace) if role == "user"] == ["Work it out"]


@pytest.mark.parametrize(
    ("kind", "handoff"),
    [
        (FunctionAgent, call("handoff", to_agent="b", reason="billing")),
        (ReActAgent, 'Thought: Not mine.\nAction: handoff\nAction Input: {"to_agent": "b", "reason": "billing"}'),
    ],
)
async def test_a_handoff_leaves_no_boilerplate(palace, memory, kind, handoff):
    palace.add("My invoice is number 77")
    first, second = scripted(handoff, kind=kind, name="a", description="A"), scripted(name="b", description="B")
    workflow = AgentWorkflow([first, second], root_agent="a", initial_state={"plan": "gold"})
    await workflow.run("Where is my invoice?", memory=memory)
    assert "number 77" in seen(second)
    assert said(palace, "chat") == turn("Where is my invoice?")


@pytest.mark.parametrize("serializer", [None, JsonSerializer(), PickleSerializer()])
async def test_a_run_that_waits_for_a_human(palace, memory, serializer):
    async def confirm(ctx: Context) -> str:
        """Ask first."""
        asking = InputRequiredEvent(prefix="Sure?")
        return (await ctx.wait_for_event(HumanResponseEvent, waiter_id="sure", waiter_event=asking)).response

    agent = scripted(call("confirm"), "Booked.", tools=[confirm])
    handler = agent.run("Book the ferry", memory=memory)
    async for event in handler.stream_events():
        if isinstance(event, InputRequiredEvent):
            break
    assert said(palace) == [("user", "Book the ferry")]
    if serializer:
        saved = handler.ctx.to_dict(serializer=serializer)
        await handler.cancel_run()
        ctx = Context.from_dict(agent, saved, serializer=serializer)
        handler = agent.run(ctx=ctx)
        await handler.ctx.store.set("memory", PalaceMemory.from_palace(palace, "chat", chat_history=memory.get_all()))
    handler.ctx.send_event(HumanResponseEvent(response="yes"))
    await handler
    assert said(palace, "chat") == turn("Book the ferry", "Booked.")


async def test_a_context_can_be_reused_saved_and_copied(palace, memory):
    agent = scripted()
    ctx = Context(agent)
    await agent.run("one", ctx=ctx, memory=memory)
    with memory.paused():
        await agent.run("private", ctx=ctx, memory=memory)
    await agent.run("two", ctx=ctx, memory=memory)
    with pytest.raises(PalaceError, match="from_palace"):
        pickle.dumps(memory)
    await agent.run("three", ctx=Context.from_dict(agent, ctx.to_dict()), memory=copy.deepcopy(memory))
    assert said(palace, "chat") == turn("one") + turn("two") + turn("three")
    assert len(await memory.aget_all()) == 8


async def test_a_failing_model_does_not_lose_the_question(palace, memory):
    with pytest.raises(ConnectionError):
        await scripted(ConnectionError("down")).run("My ferry leaves at six", memory=memory)
    assert said(palace) == [("user", "My ferry leaves at six")]


async def test_what_overflows_is_stored_once_and_recalled(palace):
    agent, memory = scripted(), PalaceMemory.from_palace(palace, "chat", token_limit=40, strict=True)
    questions = ["The locker code is 4711", *(f"Filler {n} about gardens, soil and rain" for n in range(5))]
    for question in [*questions, "What is the locker code?"]:
        await agent.run(question, memory=memory)
    assert [message.role for message in agent.llm.prompts[-1] if "4711" in message.content] == ["user"]
    assert [text for role, text in said(palace, "chat") if role == "user"][:-1] == questions


@pytest.mark.parametrize("session_id", ["chat", None])
async def test_a_resent_history_adds_only_what_is_new(palace, session_id):
    sent = turn("From before the palace", "Noted")
    for question in ["yes", "yes", "no"]:
        await scripted().run(question, chat_history=history(sent), memory=PalaceMemory.from_palace(palace, session_id))
        sent += turn(question)
    assert said(palace, session_id) == sent


async def test_a_deleted_message_stays_deleted(palace, memory):
    await scripted().run("My locker code is 4711", memory=memory)
    palace.delete(palace.search("locker code")[0].drawer.id)
    await scripted().run("Thanks", chat_history=await memory.aget_all(), memory=memory)
    assert said(palace, "chat") == [("assistant", "ok"), *turn("Thanks")]


async def test_a_run_that_starts_in_a_pause_is_private(palace, memory):
    with memory.paused():
        handler = scripted("A secret reply").run("A secret", memory=memory)
    await handler
    await scripted().run("Hello", chat_history=await memory.aget_all(), memory=memory)
    assert said(palace) == turn("Hello")


async def test_recall_does_not_feed_on_itself(palace):
    palace.add("Noor cycles to work")
    agent = scripted(system_prompt="You are terse.")
    for n in range(20):
        await agent.run(f"Who cycles to work, {n}?", memory=PalaceMemory.from_palace(palace, strict=True))
    assert "Noor cycles to work" in seen(agent)
    stored = contents(palace.list())
    assert len(stored) == 41
    assert [text for text in stored if any(junk in text for junk in ("Noor", "terse", BLOCK))] == [
        "Noor cycles to work"
    ]


async def test_two_users_with_one_session_id_share_nothing(palace):
    agent, store = scripted(), SQLAlchemyChatStore(table_name="shared")
    await store.get_keys()
    users = {"ravi": "oboe", "elke": "tuba"}

    async def chat(user):
        for session_id, text in [("a", f"I play {users[user]}"), ("b", f"What do I play, asks {user}")]:
            memory = PalaceMemory.from_palace(palace.for_tenant(user), session_id, chat_store=store)
            await agent.run(text, memory=memory)

    await asyncio.gather(*map(chat, users))
    prompts = ["".join(map(str, prompt)) for prompt in agent.llm.prompts]
    assert [("oboe" in prompt) + ("tuba" in prompt) for prompt in prompts] == [1] * 4
    assert all(users[user] in prompt for user in users for prompt in prompts if f"asks {user}" in prompt)
    assert await PalaceMemory.from_palace(palace, "ravi/a", chat_store=store).aget_all() == []
    assert palace.count() == 0


async def test_a_reused_context_takes_the_memory_that_it_is_given(palace):
    agent = scripted()
    ctx = Context(agent)
    for user in ("ravi", "elke"):
        await agent.run(f"I am {user}", ctx=ctx, memory=PalaceMemory.from_palace(palace.for_tenant(user), "chat"))
    assert "ravi" not in seen(agent)
    assert said(palace.for_tenant("elke")) == turn("I am elke")
