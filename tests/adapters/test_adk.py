"""What is particular to Google's ADK."""

import subprocess
import sys
import threading
from contextlib import nullcontext

import pytest
from google.adk import Agent, Workflow
from google.adk.agents import LoopAgent, ParallelAgent, RunConfig, SequentialAgent
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.plugins import BasePlugin
from google.adk.tools import AgentTool, FunctionTool, load_memory, preload_memory
from google.genai.types import Content, FunctionResponse, Part
from pydantic import BaseModel

from graphpalace import InputError, Palace
from graphpalace_plugins.adk import PalaceMemoryService
from tests.adapters.drivers import CallTool, ModelError, Script
from tests.adapters.drivers.adk import ADK, content, scripted
from tests.adapters.test_conformance import FERRY, LOCKER, WHICH_FERRY, WHICH_LOCKER, extends, turn
from tests.support import contents, said

SECRET = "My biopsy is on Monday"
KEY = "ghp_" + "a1B2c3D4e5F6" * 3
ANA = {"app_name": "ferries", "user_id": "ana"}


@pytest.fixture
def app(palace, script, ana):
    ana.add(FERRY)
    return ADK(palace, script, strict=True)


@pytest.fixture
def service(palace, app):
    app.service = PalaceMemoryService(palace, strict=True)
    return app.service


def saying(name, *steps):
    (script := Script()).on("", *steps)
    return Agent(name=name, model=scripted(script))


def test_a_missing_extra_names_the_install_command():
    code = "import sys; sys.modules['google.adk'] = None; import graphpalace_plugins.adk"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "MissingExtraError" in error and "graphpalace[adk]" in error


async def test_adk_wraps_the_error_for_a_blank_user(app, script):
    with pytest.raises(RuntimeError, match="user_id") as raised:
        await app.run(FERRY, user=" ")
    assert isinstance(raised.value.__cause__, InputError) and not script.requests


async def test_a_tenant_key_is_read_from_the_state_and_a_user_id_is_not(palace, app, ana, script):
    state = {"team": "crew", "user_id": "bob"}
    await app.ask("Hello", state_delta=state)
    await ADK(palace, script, tenant_key="team").ask("Ahoy", state_delta=state)
    assert (said(ana), said(palace.for_tenant("crew"))) == (turn("Hello"), turn("Ahoy"))


async def test_the_palace_is_not_used_on_the_event_loop(app, service, monkeypatch):
    threads, add = set(), Palace.add_messages

    def noting(*arguments, **options):
        threads.add(threading.current_thread())
        return add(*arguments, **options)

    monkeypatch.setattr(Palace, "add_messages", noting)
    await app.ask(WHICH_FERRY)
    await service.add_session_to_memory(await app.session())
    assert threads and threading.current_thread() not in threads


async def test_after_a_transfer_the_other_agents_words_are_not_the_users(app, ana, script):
    await app.hand_off(WHICH_FERRY)
    await app.hand_off("Thanks")
    question, *relayed = script.requests[0].messages
    assert FERRY in question[1] and relayed and all(text.startswith("For context:") for _, text in relayed)
    assert extends(script.requests) and said(ana, "c") == [*turn(WHICH_FERRY), *turn("Thanks")]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "team",
    [
        lambda *agents: SequentialAgent(name="team", sub_agents=list(agents)),
        lambda *agents: ParallelAgent(name="team", sub_agents=list(agents)),
        lambda *agents: LoopAgent(name="team", sub_agents=list(agents), max_iterations=1),
        lambda *agents: Workflow(name="team", edges=[("START", *agents)]),
    ],
    ids=["sequence", "parallel", "loop", "graph"],
)
async def test_each_agent_of_a_workflow_has_memory_and_is_kept(app, ana, team):
    agents = saying("drafter", "A draft."), saying("editor", "Seven.")
    await app.run(WHICH_FERRY, runner=app.runner(team(*agents)))
    assert [agent.model.script.requests[0].memory.count(FERRY) for agent in agents] == [1, 1]
    assert sorted(said(ana, "c")) == [("assistant", "A draft."), ("assistant", "Seven."), ("user", WHICH_FERRY)]


@pytest.mark.parametrize("private", [False, True])
async def test_an_agent_that_is_a_tool_recalls_and_is_not_the_user(app, ana, script, private):
    ana.add(LOCKER)
    expert = saying("expert", CallTool("save_memory", {"text": SECRET}), "Locker 41.")
    expert.tools, app.agent.tools = app.memory.tools(), [AgentTool(expert)]
    script.on(WHICH_FERRY, CallTool("expert", {"request": WHICH_LOCKER}), "Seven.")
    await app.ask(WHICH_FERRY, run_config=RunConfig(custom_metadata={"graphpalace_paused": private}))
    assert LOCKER in expert.model.script.requests[0].memory and contents(app.last_recall())[0] == FERRY
    assert said(ana) == ([] if private else turn(WHICH_FERRY, "Seven."))
    assert (SECRET in contents(ana.list())) != private


async def test_the_answer_is_kept_before_the_caller_has_it(app, ana):
    events = app.runner().run_async(user_id="ana", session_id="c", new_message=content(WHICH_FERRY))
    assert (await anext(events)).is_final_response() and said(ana, "c") == turn(WHICH_FERRY)
    await events.aclose()
    assert said(ana, "c") == turn(WHICH_FERRY)


async def test_what_an_earlier_plugin_makes_of_a_turn_is_what_is_kept(app, ana):
    class Masking(BasePlugin):
        async def on_user_message_callback(self, *, invocation_context, user_message):
            return content("A masked question")

        async def on_event_callback(self, *, invocation_context, event):
            return event.model_copy(update={"content": content("A masked answer", "model")})

    app.plugins.insert(0, Masking("masking"))
    with app.paused():
        await app.ask(SECRET)
    assert said(ana) == []
    await app.ask(SECRET)
    assert said(ana, "c") == turn("A masked question", "A masked answer")


async def test_thoughts_are_not_kept_and_signed_ones_go_when_their_memory_is_erased(app, ana, script):
    def signatures():
        return [
            part.thought_signature for one in app.agent.model.contents for part in one.parts if part.thought_signature
        ]

    call = Part.from_function_call(name="weather", args={}).model_copy(update={"thought_signature": b"call"})
    thought = Part(text="Pondering.", thought=True, thought_signature=b"thought")
    script.on(WHICH_FERRY, [call], [thought, Part(text="Se"), Part(text="ven.")])
    await app.ask(WHICH_FERRY)
    await app.ask("Thanks")
    assert signatures() == [b"call", b"thought"] and said(ana, "c")[:2] == turn(WHICH_FERRY, "Seven.")
    ana.delete_many(drawer.id for drawer in ana.list() if drawer.content == FERRY)
    await app.ask("Bye")
    assert signatures() == [b"call"]


async def test_a_structured_answer_is_kept_as_json(app, ana, script):
    class Pier(BaseModel):
        number: int

    app.agent.output_schema = Pier
    script.on(WHICH_FERRY, CallTool("set_model_response", {"number": 7}))
    await app.run(WHICH_FERRY)
    assert said(ana, "c") == turn(WHICH_FERRY, '{"number": 7}')


async def test_a_picture_reaches_the_model_and_only_the_text_is_kept(app, ana):
    parts = [Part.from_bytes(data=b"png", mime_type="image/png"), Part(text=WHICH_FERRY)]
    await app.ask(Content(role="user", parts=parts))
    block, *rest = app.agent.model.contents[0].parts
    assert FERRY in block.text and rest == parts and said(ana, "c") == turn(WHICH_FERRY)


def book() -> str:
    """Book a cabin."""
    return "Booked."


@pytest.mark.filterwarnings("ignore:.*EXPERIMENTAL")
@pytest.mark.parametrize("private", [False, True])
async def test_a_turn_that_waits_for_approval_goes_on_in_another_process(palace, app, ana, script, private):
    later = ADK(palace, script, app.kept, strict=True)
    for each in (app, later):
        each.agent.tools.append(FunctionTool(book, require_confirmation=True))
    script.on(WHICH_FERRY, CallTool("book"), CallTool("save_memory", {"text": SECRET}), "Done.")
    with app.paused() if private else nullcontext():
        events = await app.run(WHICH_FERRY)
    asking = [call for event in events for call in event.get_function_calls()][-1]
    approval = FunctionResponse(id=asking.id, name=asking.name, response={"confirmed": True})
    assert await later.ask(Content(role="user", parts=[Part(function_response=approval)])) == "Done."
    await later.ask("Thanks")
    assert said(ana, "c") == [*([] if private else turn(WHICH_FERRY, "Done.")), *turn("Thanks")]
    assert (SECRET in contents(ana.list())) != private and FERRY in script.requests[1].memory


@pytest.mark.parametrize("beside_the_plugin", [False, True])
async def test_the_service_keeps_each_public_message_once(app, service, ana, script, beside_the_plugin):
    app.plugins = app.plugins * beside_the_plugin
    script.on(WHICH_FERRY, ModelError("down"), CallTool(), "Seven.")
    with pytest.raises(ModelError):
        await app.ask(WHICH_FERRY)
    await app.ask(WHICH_FERRY)
    await service.add_session_to_memory(await app.session())
    await app.ask(SECRET, run_config=RunConfig(custom_metadata={"graphpalace_paused": True}))
    for text in (f"My token is {KEY}", "Thanks", "Thanks"):
        await app.ask(text)
        await service.add_events_to_memory(**ANA, events=(await app.session()).events[-2:], session_id="c")
    for _ in range(2):
        await service.add_session_to_memory(session := await app.session())
        await service.add_events_to_memory(**ANA, events=session.events, session_id="c")
        await service.add_events_to_memory(**ANA, events=session.events)
    token = said(ana)[2][1]
    assert said(ana) == [*turn(WHICH_FERRY, "Seven."), *turn(token), *2 * turn("Thanks")]
    assert token.startswith("My token") and KEY not in token


@pytest.mark.parametrize("beside_the_plugin", [False, True])
async def test_a_callback_that_adds_the_session_stores_no_paused_turn(app, service, ana, beside_the_plugin):
    async def remember(callback_context):
        await callback_context.add_session_to_memory()

    app.plugins, app.agent.after_agent_callback = app.plugins * beside_the_plugin, remember
    await app.ask("Hello")
    with service.paused():
        await app.ask(SECRET)
    await app.ask("Thanks")
    assert said(ana) == [*turn("Hello"), *turn("Thanks")]


async def test_the_service_adds_finds_and_deletes_one_users_notes(service, ana):
    entry = MemoryEntry(content=content(f"{LOCKER} The token is {KEY}"), id="keys", timestamp="2024-05-01T10:00:00Z")
    await service.add_memory(**ANA, memories=[entry, entry])
    with service.paused():
        await service.add_memory(**ANA, memories=[MemoryEntry(content=content(SECRET))])
    (found,) = (await service.search_memory(app_name="another", user_id="ana", query="spare keys")).memories
    assert (found.id, found.timestamp) == ("keys", "2024-05-01T10:00:00+00:00")
    assert LOCKER in found.content.parts[0].text and KEY not in str(ana.list())
    assert not (await service.search_memory(app_name="ferries", user_id="bob", query="spare keys")).memories
    await service.delete_memory(app_name="ferries", user_id="bob", memory_id="keys")
    with pytest.raises(InputError, match="memory_id"):
        await service.delete_memory(**ANA)
    with pytest.raises(InputError, match="user_id"):
        await service.search_memory(app_name="ferries", user_id="", query="keys")
    assert ana.count() == 2
    await service.delete_memory(**ANA, memory_id="keys")
    assert contents(ana.list()) == [FERRY]


@pytest.mark.parametrize("beside_the_plugin", [False, True])
async def test_adks_own_memory_tools_read_the_palace(app, service, ana, script, beside_the_plugin):
    ana.add(LOCKER)
    app.plugins, app.agent.tools = app.plugins * beside_the_plugin, [preload_memory, load_memory]
    script.on(WHICH_FERRY, CallTool("load_memory", {"query": "spare keys"}))
    await app.ask(WHICH_FERRY)
    first, second = script.requests
    assert FERRY in first.messages[0][1] and str(first).count(WHICH_FERRY) == 1 and LOCKER in str(second.messages[2:])
    assert said(ana) == turn(WHICH_FERRY) * beside_the_plugin
