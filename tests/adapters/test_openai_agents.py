"""What is particular to the OpenAI Agents SDK."""

import asyncio
import json
import subprocess
import sys
import threading
from contextlib import aclosing, nullcontext
from dataclasses import dataclass

import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrail,
    InputGuardrailTripwireTriggered,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    OutputGuardrail,
    OutputGuardrailTripwireTriggered,
    RunConfig,
    RunContextWrapper,
    RunHooks,
    RunState,
    function_tool,
)
from agents.run_config import ModelInputData
from agents.testing import ScriptedModel, assistant_message, function_call
from openai import AsyncOpenAI
from openai.types.responses import ResponseReasoningItem

from graphpalace import Palace
from graphpalace_plugins.openai_agents import PalaceMemory
from tests.adapters.drivers import CallTool, ModelError
from tests.adapters.drivers.openai_agents import OpenAIAgents, scripted
from tests.adapters.test_conformance import FERRY, LOCKER, WHICH_FERRY, WHICH_LOCKER, each_mode, extends, turn
from tests.providers.test_strict import faults
from tests.support import contents, said

SECRET = "My biopsy is on Monday"


@pytest.fixture
def app(palace, script, ana):
    ana.add(FERRY)
    return OpenAIAgents(palace, script, strict=True)


def test_a_missing_extra_names_the_install_command():
    code = "import sys; sys.modules['agents'] = None; import graphpalace_plugins.openai_agents"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "MissingExtraError" in error and "graphpalace[openai-agents]" in error


@pytest.mark.parametrize("kind", [RunConfig, dict])
async def test_the_users_filter_hooks_and_config_go_on_working(app, ana, script, kind):
    seen = []

    class Hooks(RunHooks):
        async def on_tool_start(self, context, agent, tool):
            seen.append(tool.name)

        async def on_agent_end(self, context, agent, output):
            seen.append(output)

    async def with_the_time(data):
        return ModelInputData([*data.model_data.input, {"role": "user", "content": "It is noon."}], "Be brief.")

    script.on("It is noon.", CallTool(), "Seven.")
    config = kind(call_model_input_filter=with_the_time, group_id="monday")
    await app.ask(WHICH_FERRY, chat=None, hooks=Hooks(), run_config=config)
    assert seen == ["weather", "Seven."] and said(ana, "monday") == turn(WHICH_FERRY, "Seven.")
    for request in script.requests:
        assert (request.system, request.messages[-1]) == ("Be brief.", ("user", "It is noon."))
        assert FERRY in request.messages[0][1]


async def test_what_the_users_filter_trims_away_is_recalled_again(app, script):
    config = RunConfig(call_model_input_filter=lambda data: ModelInputData(data.model_data.input[-1:], None))
    for question in (WHICH_FERRY, "Tell me again where the night ferry to Kiel leaves from"):
        await app.ask(question, run_config=config)
        assert FERRY in script.requests[-1].memory


async def test_to_input_list_holds_no_memory_and_is_kept_once(app, ana, script):
    script.on(WHICH_FERRY, CallTool(), "Seven.")
    items = (await app.run(WHICH_FERRY, chat=None)).to_input_list()
    await app.run([*items, {"role": "user", "content": "Thanks"}], chat=None)
    assert FERRY not in str(items) and extends(script.requests)
    assert said(ana) == [*turn(WHICH_FERRY, "Seven."), *turn("Thanks")]


async def test_one_user_needs_no_context_and_a_context_may_be_an_object(palace, script):
    @dataclass
    class Context:
        user_id: int

    memory, agent = PalaceMemory(palace), Agent("a", model=scripted(script))
    await PalaceMemory(me := palace.for_tenant("me")).runner.run(agent, "Hello")
    await memory.runner.run(agent, "Hi", context=RunContextWrapper(Context(7)))
    assert (said(me), said(palace.for_tenant("7"))) == (turn("Hello"), turn("Hi"))


async def test_input_that_waits_for_a_verdict_is_not_stored_if_the_model_fails(app, ana, script):
    script.on("Blast", ModelError("down"))
    app.agent.input_guardrails = [InputGuardrail(lambda *_: asyncio.Event().wait())]
    with pytest.raises(ModelError):
        await app.ask("Blast")
    assert said(ana) == []


async def test_the_palace_is_not_used_on_the_event_loop(app, script, monkeypatch):
    threads, add = set(), Palace.add_messages

    def noting(*arguments, **options):
        threads.add(threading.current_thread())
        return add(*arguments, **options)

    monkeypatch.setattr(Palace, "add_messages", noting)
    await app.ask(WHICH_FERRY)
    await app.ask("Thanks", mode="streamed")
    assert threads and threading.current_thread() not in threads


@each_mode
@pytest.mark.parametrize("parallel", [True, False])
async def test_input_that_trips_a_guardrail_is_never_stored(app, ana, script, mode, parallel):
    async def check(context, agent, input):
        trips = SECRET in str(input[-1] if isinstance(input, list) else input)
        while parallel and trips and len(script.requests) < 2:  # the model answers first
            await asyncio.sleep(0.01)
        return GuardrailFunctionOutput(None, trips)

    app.agent.input_guardrails = [InputGuardrail(check, run_in_parallel=parallel)]
    await app.ask("Hello", mode=mode)
    with pytest.raises(InputGuardrailTripwireTriggered):
        await app.ask(SECRET, mode=mode)
    await app.ask("Thanks", mode=mode)
    assert said(ana, "c") == [*turn("Hello"), *turn("Thanks")]


@each_mode
async def test_an_answer_that_trips_a_guardrail_is_not_stored(app, ana, script, mode):
    script.on("Swear", "Blast.")
    app.agent.output_guardrails = [OutputGuardrail(lambda _, __, text: GuardrailFunctionOutput(None, text == "Blast."))]
    with pytest.raises(OutputGuardrailTripwireTriggered):
        await app.ask("Swear", mode=mode)
    await app.ask("Thanks", mode=mode)
    assert said(ana, "c") == [("user", "Swear"), *turn("Thanks")]


@each_mode
@pytest.mark.parametrize("by_hand", [False, True])
async def test_an_agent_that_is_a_tool_is_not_the_user(app, ana, script, mode, by_hand):
    ana.add(LOCKER)
    expert = Agent("expert", model=scripted(script))

    @function_tool
    async def consult(input: str) -> str:
        return await app.ask(input, agent=expert, chat=None)

    app.agent.tools = [consult if by_hand else expert.as_tool("consult", "Ask an expert.")]
    script.on(WHICH_FERRY, CallTool("consult", {"input": WHICH_LOCKER}), "Seven.")
    await app.ask(WHICH_FERRY, mode=mode)
    assert LOCKER in script.requests[1].memory
    assert said(ana) == turn(WHICH_FERRY, "Seven.") and contents(app.last_recall())[0] == FERRY


async def test_a_handoff_that_nests_the_history_has_memory_and_its_summary_is_not_kept(app, ana, script):
    first = Agent("first", model=ScriptedModel([[function_call("transfer_to_second", {}, call_id="1")]]))
    first.handoffs, config = [app.agent], RunConfig(nest_handoff_history=True)
    items = (await app.run(WHICH_FERRY, agent=first, chat=None, run_config=config)).to_input_list()
    assert FERRY in script.requests[-1].memory
    await app.run([*items, {"role": "user", "content": "Thanks"}], chat=None)
    assert said(ana) == [*turn(WHICH_FERRY), *turn("Thanks")]


async def test_a_structured_answer_is_kept_as_json(app, ana, script):
    @dataclass
    class Pier:
        number: int

    app.agent.output_type = Pier
    script.on(WHICH_FERRY, answer := '{"response": {"number": 7}}')
    assert await app.ask(WHICH_FERRY) == Pier(7)
    assert said(ana, "c") == turn(WHICH_FERRY, answer)


async def test_a_picture_reaches_the_model_and_only_the_text_is_kept(app, ana):
    parts = [
        {"type": "input_image", "image_url": "data:image/png;base64,AA"},
        {"type": "input_text", "text": WHICH_FERRY},
    ]
    await app.ask([{"role": "user", "content": parts}])
    block, *rest = app.agent.model.last_call.input[0]["content"]
    assert (block["type"], rest) == ("input_text", parts) and FERRY in block["text"]
    assert said(ana, "c") == turn(WHICH_FERRY)


@pytest.mark.parametrize(("model", "left"), [("anthropic/claude-opus", 0), ("gpt-5", 1)])
async def test_only_claudes_reasoning_goes_when_its_memory_is_erased(app, ana, script, model, left):
    fields = {"id": "r", "type": "reasoning", "summary": [], "encrypted_content": "signed"}
    script.on(WHICH_FERRY, [ResponseReasoningItem(**fields, provider_data={"model": model}), assistant_message("7")])
    await app.ask(WHICH_FERRY)
    await app.ask("Thanks")
    assert str(app.agent.model.last_call.input).count("signed") == 1
    ana.delete_many(drawer.id for drawer in ana.list() if drawer.content == FERRY)
    await app.ask("Bye")
    assert str(app.agent.model.last_call.input).count("signed") == left


async def test_a_caller_that_stops_reading_still_has_its_turn_kept(app, ana):
    result = app.memory.runner.run_streamed(app.agent, WHICH_FERRY, context={"user_id": "ana"})
    async with aclosing(result.stream_events()) as events:
        async for event in events:
            if event.type == "run_item_stream_event":
                break
    assert said(ana) == turn(WHICH_FERRY)


@function_tool(needs_approval=True)
def book() -> str:
    return "Booked."


@each_mode
@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("private", [False, True])
async def test_a_turn_that_waits_for_approval(palace, app, ana, script, mode, restart, private):
    app.agent.tools.append(book)
    asking = [assistant_message("Shall I?"), function_call("book", {}, call_id="1")]
    script.on(WHICH_FERRY, asking, CallTool("save_memory", {"text": SECRET}), "Done.")
    with app.paused() if private else nullcontext():
        state = (await app.run(WHICH_FERRY, mode=mode)).to_state()
    if restart:
        app = OpenAIAgents(palace, script, app.kept, strict=True)
        app.agent.tools.append(book)
        state = await RunState.from_string(app.agent, state.to_string())
    state.approve(*state.get_interruptions())
    assert await app.ask(state, mode=mode, context=None) == "Done."
    await app.ask("Thanks", mode=mode)
    whole = [] if private else [*turn(WHICH_FERRY, "Shall I?"), ("assistant", "Done.")]
    assert said(ana, "c") == [*whole, *turn("Thanks")] and (SECRET in contents(ana.list())) != private
    assert extends(script.requests) and FERRY in script.requests[-1].memory


@pytest.mark.parametrize("private", [False, True])
async def test_an_approved_memory_tool_knows_whether_its_turn_is_private(app, ana, script, private):
    next(tool for tool in app.agent.tools if tool.name == "save_memory").needs_approval = True
    script.on("Note it", CallTool("save_memory", {"text": SECRET}))
    with app.paused() if private else nullcontext():
        state = (await app.run("Note it")).to_state()
    state.approve(*state.get_interruptions())
    await app.ask(state, context=None)
    assert (SECRET in contents(ana.list())) != private and said(ana) == ([] if private else turn("Note it"))


@pytest.mark.parametrize("arguments", ["{", "[]"])
async def test_bad_arguments_go_back_to_the_model(app, script, arguments):
    script.on("Search", [function_call("search_memory", arguments, call_id="1")])
    await app.ask("Search")
    assert "JSON" in script.requests[-1].messages[-1][1]


def test_read_only_tools(app):
    assert [tool.name for tool in app.memory.tools(read_only=True)] == ["search_memory", "browse_memory", "read_memory"]


@pytest.fixture
async def client(provider):
    async with AsyncOpenAI(base_url=provider.url, api_key="made-up", max_retries=0) as client:
        yield client


@pytest.mark.parametrize("kind", [OpenAIResponsesModel, OpenAIChatCompletionsModel])
async def test_the_real_models_send_strict_tools_and_extend_each_request(app, ana, provider, client, kind):
    app.agent.model = kind("gpt-5", client)
    provider.script += [{"search_memory": {"query": "ferry", "limit": None, "wing": None}}, "Seven.", "Welcome."]
    await app.ask(WHICH_FERRY)
    await app.ask("Thanks")
    for tool in (tool.get("function", tool) for tool in provider.bodies[-1]["tools"]):
        assert (tool["strict"], list(faults(tool["parameters"]))) == (True, []), tool["name"]
    assert provider.extensions() == [True, True] and provider.seen.count(FERRY) == 2  # the block, and the tool's result
    assert said(ana, "c") == [*turn(WHICH_FERRY, "Seven."), *turn("Thanks", "Welcome.")]


async def test_a_history_on_the_server_gets_each_question_and_its_block_once(app, ana, provider, client):
    app.agent.model, options = OpenAIResponsesModel("gpt-5", client), {"chat": None, "run_config": {"group_id": "c"}}
    provider.script += [{"weather": {}}, "Seven.", "Welcome."]
    first = await app.run(WHICH_FERRY, auto_previous_response_id=True, **options)
    await app.run("Thanks", previous_response_id=first.last_response_id, **options)
    assert [json.dumps(body["input"]).count(WHICH_FERRY) for body in provider.bodies[:2]] == [1, 0]
    assert provider.extensions() == [True, True] and FERRY in json.dumps(provider.bodies[0])
    assert said(ana, "c") == [*turn(WHICH_FERRY, "Seven."), *turn("Thanks", "Welcome.")]


async def test_a_conversation_id_names_the_chat(app, ana, script):
    script.on(WHICH_FERRY, CallTool())
    await app.ask(WHICH_FERRY, chat=None, conversation_id="conv_1", mode="streamed")
    assert said(ana, "conv_1") == turn(WHICH_FERRY) and script.requests[1].messages == [("tool", "sleet")]
