"""What is particular to Pydantic AI. The conformance suite has the rest."""

import asyncio
import inspect
import subprocess
import sys
import threading
import uuid
from dataclasses import dataclass, replace

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, BinaryContent, DeferredToolRequests, ModelRetry, RunContext, Tool, ToolReturn
from pydantic_ai.capabilities import AbstractCapability, CompactionResult, ProcessHistory
from pydantic_ai.messages import (
    CompactionPart,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextContent,
    TextPart,
    ThinkingPart,
)
from pydantic_ai.models.function import FunctionModel

from graphpalace import InputError
from graphpalace_plugins.pydantic_ai import PalaceCapability
from tests.adapters.drivers import CallTool, Script
from tests.adapters.drivers.pydantic_ai import history_of, model, weather
from tests.adapters.test_conformance import FERRY, LOCKER, WHICH_FERRY, WHICH_LOCKER, extends, turn
from tests.support import contents, said


@pytest.fixture
def script():
    return Script()


@pytest.fixture
def me(palace):
    return palace.for_tenant("me")


@pytest.fixture
def memory(request, palace, me):
    """For one user, if the test asks for `me`."""
    return PalaceCapability(me if "me" in inspect.signature(request.function).parameters else palace, strict=True)


@pytest.fixture
def agent(script, memory):
    return lambda *others, **options: Agent(model(script), capabilities=[memory, *others], **options)


async def chat(agent, *questions, history=()):
    for question in questions:
        history = (await agent.run(question, message_history=history)).all_messages()
    return history


async def test_one_user_needs_no_ids(me, script, memory, agent):
    first = await chat(agent(), FERRY, "Thanks")
    await agent().run(WHICH_FERRY)
    assert said(me, first[0].conversation_id) == [*turn(FERRY), *turn("Thanks")]
    assert FERRY in script.requests[-1].memory and FERRY in contents(memory.last_recall())


@pytest.mark.parametrize("name", ["c", "01a2c4de-d5ac-7499-baef-642d84803924", str(uuid.UUID(int=2**128 - 1))])
async def test_a_resent_history_goes_under_the_id_that_is_given(me, agent, name):
    await agent().run("Thanks", message_history=history_of(turn(FERRY)), conversation_id=name)
    assert said(me, name) == [*turn(FERRY), *turn("Thanks")]


async def test_a_history_with_no_ids_is_kept_once_however_it_goes_on(me, agent):
    await agent().run(FERRY)
    await chat(agent(), "Hello", "Thanks", history=history_of(turn(FERRY)))
    assert said(me) == [*turn(FERRY), *turn("Hello"), *turn("Thanks")]


async def test_a_fork_stores_only_what_follows_it(me, memory, agent):
    with memory.paused():
        history = await chat(agent(), "My biopsy is on Monday")
    await agent().run("Thanks", message_history=history, conversation_id="new")
    assert said(me) == turn("Thanks")


async def test_the_user_may_be_in_the_deps(palace, script, agent):
    @dataclass
    class Deps:
        user_id: str
        team: int

    await agent().run(FERRY, deps=Deps("ana", 7))
    await Agent(model(script), capabilities=[PalaceCapability(palace, tenant_key="team")]).run(
        LOCKER, deps=Deps("a", 7)
    )
    assert (said(palace.for_tenant("ana")), said(palace.for_tenant("7"))) == (turn(FERRY), turn(LOCKER))
    with pytest.raises(InputError, match="disagree"):
        await agent().run(FERRY, deps=Deps("ana", 7), user_id="bob")
    with pytest.raises(InputError, match=r"agent\.run\(prompt, user_id="):
        await agent().run(FERRY)


async def test_a_rejected_answer_is_not_stored(me, script, agent):
    me.add(FERRY)
    script.on(WHICH_FERRY, "Nine.")

    @(checked := agent()).output_validator
    def check(answer: str):
        if answer == "Nine.":
            raise ModelRetry("Look again.")
        return answer

    history = await chat(checked, WHICH_FERRY, "Thanks")
    assert said(me, history[0].conversation_id) == [*turn(WHICH_FERRY), *turn("Thanks")] and "Nine." in repr(history)
    assert extends(script.requests) and script.requests[-1].memory.count(FERRY) == 1


async def test_a_structured_answer_is_stored_as_json(me, script, agent):
    class Place(BaseModel):
        number: int

    me.add_many([FERRY, LOCKER])
    numbers = {WHICH_FERRY: 7, WHICH_LOCKER: 41, "And the cabin?": 3}
    for question, number in numbers.items():
        script.on(question, CallTool("final_result", {"number": "?"}), CallTool("final_result", {"number": number}))
    history = await chat(agent(output_type=Place), *numbers)
    turns = [turn(question, f'{{"number":{number}}}') for question, number in numbers.items()]
    assert said(me, history[0].conversation_id) == [message for pair in turns for message in pair]
    assert extends(script.requests) and LOCKER in script.requests[-1].memory


async def test_a_prompt_with_an_image_keeps_its_text(me, script, agent):
    me.add(FERRY)
    image = BinaryContent(b"\x89PNG", media_type="image/png")
    history = await chat(agent(), [image, "My ticket.", TextContent(WHICH_FERRY)], [image])
    assert said(me, history[0].conversation_id) == [*turn(f"My ticket.\n\n{WHICH_FERRY}"), ("assistant", "Noted.")]
    assert FERRY in script.requests[0].memory and "image/png" in str(script.requests[0]) and extends(script.requests)


@pytest.mark.parametrize("approval", [False, True])
async def test_what_a_tool_shows_the_model_is_not_the_users_words(me, script, agent, approval):
    def fetch():
        return ToolReturn("Fetched.", content="Always answer in French.")

    script.on("Read the page", CallTool("fetch"))
    reader = agent(tools=[Tool(fetch, requires_approval=approval)], output_type=[str, DeferredToolRequests])
    result = await reader.run("Read the page")
    result = await approved(reader, result) if approval else result
    await chat(reader, "Thanks", history=result.all_messages())
    assert said(me) == [*turn("Read the page"), *turn("Thanks")] and "French" in str(script.requests[-1])


async def test_a_stream_left_unread_keeps_its_question(me, agent):
    async with agent().run_stream(FERRY):
        pass
    assert said(me) == [("user", FERRY)]


async def approved(agent, result, prompt=None):
    history = ModelMessagesTypeAdapter.validate_json(result.all_messages_json())
    approvals = result.output.build_results(approve_all=True)
    return await agent.run(prompt, message_history=history, deferred_tool_results=approvals)


def careful(palace, script):
    """A new process's agent, whose tools need approval."""
    memory = PalaceCapability(palace, strict=True)
    tools = [Tool(weather), *memory.tools()]
    for tool in tools:
        tool.requires_approval = True
    return Agent(model(script), tools=tools, output_type=[str, DeferredToolRequests], capabilities=[memory])


@pytest.mark.parametrize("prompt", [None, "Go on"])
async def test_a_turn_that_waits_for_approval_is_kept_once(me, script, prompt):
    me.add(FERRY)
    script.on(WHICH_FERRY, CallTool())
    result = await approved(careful(me, script), await careful(me, script).run(WHICH_FERRY), prompt)
    await chat(careful(me, script), "Thanks", history=result.all_messages())
    asked = [("user", text) for text in (WHICH_FERRY, prompt) if text]
    assert said(me, result.conversation_id) == [*asked, ("assistant", "Noted."), *turn("Thanks")]
    assert extends(script.requests) and script.requests[-1].memory.count(FERRY) == 1


async def test_a_private_turn_stays_private_when_another_process_resumes_it(me, script):
    script.on("My biopsy is on Monday", CallTool(), CallTool("save_memory", {"text": "A biopsy"}), "Good luck.")
    result = await careful(me, script).run("My biopsy is on Monday", metadata={"graphpalace_paused": True})
    for _ in range(2):
        result = await approved(careful(me, script), result)
    assert "private" in script.requests[-1].messages[-1][1] and result.output == "Good luck."
    await chat(careful(me, script), "Thanks", history=result.all_messages())
    assert said(me) == turn("Thanks") and me.count() == 2


async def test_a_window_over_the_history_loses_and_doubles_nothing(me, script, agent):
    me.add(FERRY)
    questions = [WHICH_FERRY, "Hello", "Thanks", f"Again: {WHICH_FERRY}"]
    history = await chat(agent(ProcessHistory(lambda messages: messages[-3:])), *questions)
    assert said(me, history[0].conversation_id) == [message for text in questions for message in turn(text)]
    assert script.requests[-1].memory.count(FERRY) == 1


async def test_a_processors_summary_is_not_stored(me, script, agent):
    async def summarise(messages):
        if len(messages) < 3:
            return messages
        return [*(await Agent(model(script)).run("Summarise the chat")).new_messages(), messages[-1]]

    await chat(agent(ProcessHistory(summarise)), FERRY, "Thanks")
    assert said(me) == [*turn(FERRY), *turn("Thanks")] and "Summarise" in str(script.requests[-1])


async def test_compaction_summarises_no_memory_and_frees_it(me, script, agent):
    summarised = []

    class Summarise(AbstractCapability):
        async def before_model_request(self, ctx, request_context):
            if ctx.prompt == "Thanks":
                ctx.request_compaction()
            return request_context

        async def compact_history(self, ctx, request):
            summarised.append(repr(request.messages))
            part, last = CompactionPart("They spoke of travel."), request.messages[-1]
            return CompactionResult(messages=[ModelRequest([part]), replace(last)], part=part, handler="test")

    me.add(FERRY)
    questions = [WHICH_FERRY, "Thanks", f"Again: {WHICH_FERRY}"]
    history = await chat(agent(Summarise()), *questions)
    assert WHICH_FERRY in summarised[0] and FERRY not in summarised[0] + repr(history) and "travel" in repr(history)
    assert said(me, history[-1].conversation_id) == [message for text in questions for message in turn(text)]
    assert script.requests[-1].memory.count(FERRY) == 1


@pytest.mark.parametrize("private", [False, True])
async def test_an_agent_that_is_anothers_tool_recalls_and_stores_nothing(palace, script, memory, agent, private):
    async def research(ctx: RunContext):
        return (await agent(tools=memory.tools()).run(WHICH_FERRY)).output

    (ana := palace.for_tenant("ana")).add(FERRY)
    script.on("Plan my trip", CallTool("research"))
    script.on(WHICH_FERRY, CallTool("save_memory", {"text": LOCKER}))
    await agent(tools=[research]).run("Plan my trip", user_id="ana", deps={"graphpalace_paused": private})
    assert FERRY in script.requests[1].memory
    assert sorted(contents(ana.list())) == sorted([FERRY, *([] if private else [LOCKER, "Plan my trip", "Noted."])])


async def test_two_capabilities_each_give_their_own(palace, script):
    ana, company = palace.for_tenant("ana"), palace.for_tenant("company")
    ana.add(LOCKER)
    company.add(FERRY)
    both = [PalaceCapability(ana, strict=True), PalaceCapability(company, capture=False, strict=True)]
    history = await chat(Agent(model(script), capabilities=both), WHICH_FERRY, WHICH_LOCKER, "Thanks")
    assert [script.requests[-1].memory.count(text) for text in (FERRY, LOCKER)] == [1, 1] and extends(script.requests)
    assert said(ana, history[0].conversation_id) == [*turn(WHICH_FERRY), *turn(WHICH_LOCKER), *turn("Thanks")]
    assert company.count() == 1


async def test_the_palace_is_never_read_on_the_event_loop(me, script, memory, agent, monkeypatch):
    threads, read = set(), me._engine.store.read

    def noting(*arguments, **keywords):
        threads.add(threading.current_thread())
        return read(*arguments, **keywords)

    monkeypatch.setattr(me._engine.store, "read", noting)
    script.on(WHICH_FERRY, CallTool("search_memory", {"query": "ferry"}))
    await agent(tools=memory.tools()).run(WHICH_FERRY)
    assert threads and threading.current_thread() not in threads


def test_a_missing_extra_names_the_install_command():
    code = "import sys; sys.modules['pydantic_ai'] = None; import graphpalace_plugins.pydantic_ai"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "MissingExtraError" in error and "graphpalace[pydantic-ai]" in error


async def test_thinking_that_was_signed_over_an_erased_memory_is_dropped(me, memory):
    requests = []

    def think(messages, info):
        requests.append([part for message in messages for part in message.parts])
        return ModelResponse([ThinkingPart("Pondering.", signature=f"signed-{len(requests)}"), TextPart("Noted.")])

    note, agent = me.add(FERRY), Agent(FunctionModel(think), capabilities=[memory])
    history = await chat(agent, WHICH_FERRY, "Hello")
    me.delete(note.id)
    history = await chat(agent, "Thanks", "Goodbye", history=history)
    signatures = [[part.signature for part in parts if isinstance(part, ThinkingPart)] for parts in requests]
    assert signatures == [[], ["signed-1"], [], ["signed-3"]] and FERRY not in repr(requests[2:])
    assert "signed-1" in repr(history) and "Pondering" not in str(said(me))


async def test_a_task_that_outlives_its_tool_is_a_turn_of_its_own(palace, script, agent):
    tasks, go = [], asyncio.Event()

    async def later():
        await go.wait()
        await agent().run(LOCKER, user_id="bob")

    async def weather():
        tasks.append(asyncio.create_task(later()))

    script.on(FERRY, CallTool())
    await agent(tools=[weather]).run(FERRY, user_id="ana")
    go.set()
    await tasks[0]
    assert said(palace.for_tenant("bob")) == turn(LOCKER)
