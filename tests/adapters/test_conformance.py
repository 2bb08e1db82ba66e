"""What every adapter must do, with its real framework and a scripted model."""

import asyncio
from itertools import pairwise
from pkgutil import resolve_name

import pytest

from graphpalace import InputError, Palace, StorageError
from tests.adapters.drivers import INSTRUCTIONS, MODES, CallTool, ModelError
from tests.support import WordEmbedder, contents, said, stored_bytes

DRIVERS = [
    "adk:ADK",
    "agent_framework:AgentFramework",
    "langchain:LangChain",
    "llamaindex:LlamaIndex",
    "openai_agents:OpenAIAgents",
    "pydantic_ai:PydanticAI",
]
FERRY, WHICH_FERRY = (
    "The night ferry to Kiel leaves from pier 7.",
    "Which pier does the night ferry to Kiel leave from?",
)
LOCKER, WHICH_LOCKER = "The spare keys are in locker 41.", "Do you remember which locker the spare keys are in?"

each_mode = pytest.mark.parametrize("mode", MODES)


@pytest.fixture(params=DRIVERS, ids=lambda name: name.partition(":")[0])
def kind(request):
    return resolve_name(f"tests.adapters.drivers.{request.param}")


@pytest.fixture
def app(kind, palace, script):
    return kind(palace, script, strict=True)


def turn(question, answer="Noted."):
    return [("user", question), ("assistant", answer)]


def extends(requests):
    return all(
        later.system == earlier.system and later.messages[: len(earlier.messages)] == earlier.messages
        for earlier, later in pairwise(requests)
    )


@each_mode
async def test_one_chat_is_kept_and_the_next_recalls_it(app, ana, script, mode):
    script.on(WHICH_FERRY, "It is pier 7.")
    await app.ask(FERRY, chat="monday", mode=mode)
    assert await app.ask(WHICH_FERRY, mode=mode) == "It is pier 7."
    assert (said(ana, "monday"), said(ana, "c")) == (turn(FERRY), turn(WHICH_FERRY, "It is pier 7."))
    assert script.requests[-1].memory.count(FERRY) == 1 and "graphpalace" not in script.requests[-1].system
    assert FERRY in contents(app.last_recall())


@each_mode
async def test_each_request_extends_the_last_and_the_history_holds_no_memory(app, ana, script, mode):
    ana.add(FERRY)
    script.on(WHICH_FERRY, CallTool(), CallTool(), "Seven, in sleet.")
    await app.ask(WHICH_FERRY, mode=mode)
    ana.add(LOCKER)
    for question in (WHICH_LOCKER, "Thanks", "Thanks"):
        await app.ask(question, mode=mode)
    assert len(script.requests) == 6 and extends(script.requests) and INSTRUCTIONS in script.requests[0].system
    assert (script.requests[-1].memory.count(FERRY), script.requests[-1].memory.count(LOCKER)) == (1, 1)
    assert said(ana, "c") == [*turn(WHICH_FERRY, "Seven, in sleet."), *turn(WHICH_LOCKER), *2 * turn("Thanks")]
    saved = await app.saved()
    assert WHICH_LOCKER in saved and not any(text in saved for text in (FERRY, LOCKER, "graphpalace_memory"))


@each_mode
async def test_a_failed_turn_keeps_its_question_and_a_retry_doubles_nothing(app, ana, script, mode):
    ana.add(FERRY)
    script.on(WHICH_FERRY, ModelError("down"), "Seven.")
    with pytest.raises(Exception, match="down"):
        await app.ask(WHICH_FERRY, mode=mode)
    assert said(ana, "c") == [("user", WHICH_FERRY)]
    await app.ask(WHICH_FERRY, mode=mode)
    assert script.requests[-1].memory.count(FERRY) == 1
    await app.ask("Thanks", mode=mode)
    assert said(ana, "c") == [*turn(WHICH_FERRY, "Seven."), *turn("Thanks")]


async def test_a_retry_after_a_tool_call_doubles_nothing(app, ana, script):
    script.on(WHICH_FERRY, CallTool(), ModelError("down"), "Seven.")
    with pytest.raises(Exception, match="down"):
        await app.ask(WHICH_FERRY)
    for question in (WHICH_FERRY, "Thanks"):
        await app.ask(question)
    assert said(ana, "c") == [*turn(WHICH_FERRY, "Seven."), *turn("Thanks")]


async def test_the_agent_that_takes_over_has_the_memory(app, ana, script):
    ana.add(FERRY)
    script.on(WHICH_FERRY, "Seven.")
    assert await app.hand_off(WHICH_FERRY) == "Seven."
    assert script.requests[-1].memory.count(FERRY) == 1
    assert said(ana, "c") == turn(WHICH_FERRY, "Seven.") and FERRY not in await app.saved()


async def test_after_a_restart_the_same_blocks_are_sent(kind, script, path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        palace.for_tenant("ana").add(FERRY)
        await (before := kind(palace, script, strict=True)).ask(WHICH_FERRY)
    with Palace(path, embedder=WordEmbedder()) as palace:
        app = kind(palace, script, before.kept, strict=True)
        assert contents(app.last_recall()) == [FERRY]
        await app.ask("And is there a cabin?")
        assert said(palace.for_tenant("ana"), "c") == [*turn(WHICH_FERRY), *turn("And is there a cabin?")]
    assert extends(script.requests) and script.requests[-1].memory.count(FERRY) == 1


async def test_a_history_that_the_client_resends_is_kept_once(app, ana, script):
    ana.add(FERRY)
    history = turn("I am on my way to the harbour", "Safe travels.")
    for question in (WHICH_FERRY, "Thanks", "Thanks"):
        history += turn(question, await app.ask_with(history, question))
    assert said(ana) == history and extends(script.requests) and script.requests[-1].memory.count(FERRY) == 1


async def test_two_users_at_once_stay_apart(app, palace, script):
    piers = {user: FERRY.replace("7", user) for user in ("ana", "bob", "cy")}
    await asyncio.gather(*(app.ask(text, user=user, chat=f"{user}-1") for user, text in piers.items()))
    del script.requests[:]
    for user in piers:
        script.on(f"{WHICH_FERRY} ({user})", CallTool("search_memory", {"query": "ferry"}), user)
    await asyncio.gather(*(app.ask(f"{WHICH_FERRY} ({user})", user=user, chat=f"{user}-2") for user in piers))
    for user, text in piers.items():
        assert said(palace.for_tenant(user)) == [*turn(text), *turn(f"{WHICH_FERRY} ({user})", user)]
        first, second = (request for request in script.requests if f"({user})" in str(request))
        assert text in first.memory and text in second.messages[-1][1]
        assert [other for other in piers.values() if other in str(second)] == [text]
    assert palace.count() == 0


async def test_a_missing_user_is_an_error(app, palace, script):
    for user in (None, ""):
        with pytest.raises(InputError, match=r"user_id|tenant"):
            await app.ask(LOCKER, user=user)
    assert not script.requests and not palace.tenants()


@each_mode
async def test_a_private_turn_is_never_stored(app, ana, script, mode):
    secret = f"My biopsy is on Monday. {WHICH_FERRY}"
    ana.add(FERRY)
    script.on(secret, CallTool("save_memory", {"text": "The biopsy is on Monday"}), "Good luck with the biopsy.")
    await app.ask("Hello from the harbour", mode=mode)
    with app.paused():
        await app.ask(secret, mode=mode)
    assert FERRY in script.requests[-1].memory and "private" in script.requests[-1].messages[-1][1]
    app.reward()
    await app.ask("Thanks", mode=mode)
    assert said(ana, "c") == [*turn("Hello from the harbour"), *turn("Thanks")]
    assert ana.count() == 5 and not ana.trails.hot_paths()


async def test_a_private_turn_stays_out_when_its_history_is_resent(kind, app, palace, ana, script):
    with app.paused():
        await app.ask("My biopsy is on Monday")
    await kind(palace, script, app.kept, strict=True).ask("Thanks")
    assert said(ana) == turn("Thanks")


async def test_erasure_reaches_a_running_chat_and_the_file(kind, script, path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        app, ana = kind(palace, script, strict=True), palace.for_tenant("ana")
        note = ana.add(FERRY)
        await app.ask(WHICH_FERRY)
        await app.ask(LOCKER)
        ana.delete_many([note.id, *(drawer.id for drawer in ana.list() if drawer.content == LOCKER)])
        await app.ask("Thanks")
        assert FERRY in script.requests[0].memory and FERRY not in str(script.requests[-1])
        assert LOCKER not in contents(ana.list())
        palace.purge()
    assert b"pier 7" not in stored_bytes(path) and b"locker 41" not in stored_bytes(path)


async def test_the_tools_write_to_the_users_memory_and_feedback_is_learnt(app, ana, script):
    script.on(
        "Note the locker",
        CallTool("save_memory", {"text": LOCKER}),
        CallTool("read_memory", {"id": "nowhere"}),
        "Done.",
    )
    await app.ask("Note the locker", chat="monday")
    assert LOCKER in contents(ana.list()) and "nowhere" in script.requests[-1].messages[-1][1]
    await app.ask(WHICH_LOCKER)
    app.reward()
    assert ana.trails.hot_paths()


async def test_shared_knowledge_is_read_and_never_written(kind, palace, ana, script):
    (company := palace.for_tenant("company")).add(FERRY)
    app = kind(palace, script, shared=[company], strict=True)
    await app.ask("I am pregnant, and take the night ferry to Kiel", user="bob", chat="b")
    await app.ask(WHICH_FERRY)
    app.reward()
    request = script.requests[-1]
    assert FERRY in request.memory and "shared by company" in request.memory and "pregnant" not in str(request)
    with pytest.raises(InputError, match="is shared"):
        await app.ask("I am pregnant too", user="company", chat="x")
    assert contents(company.list()) == [FERRY] and not company.trails.hot_paths() and not company.given.list("c")


async def test_without_capture_it_only_reads(kind, palace, ana, script):
    ana.add(FERRY)
    app = kind(palace, script, capture=False, strict=True)
    await app.ask(WHICH_FERRY)
    app.reward()
    await app.ask("Thanks")
    assert FERRY in script.requests[-1].memory and extends(script.requests)
    assert contents(ana.list()) == [FERRY] and not ana.trails.hot_paths()


async def test_memory_can_go_in_the_system_prompt_and_follows_the_users_zone(kind, palace, ana, script):
    ana.add(FERRY)
    script.on(WHICH_FERRY, CallTool(), "Seven.")
    app = kind(palace, script, placement="system", timezone={"ana": "Asia/Tokyo"}.get, strict=True)
    await app.ask(WHICH_FERRY)
    for request in script.requests:
        assert INSTRUCTIONS in request.system and request.system.count(FERRY) == 1 and "Asia/Tokyo" in request.system
        assert FERRY not in str(request.messages)
    assert FERRY not in await app.saved()


async def test_tool_use_is_recorded_when_asked_for(kind, palace, ana, script):
    script.on("Is it wet?", CallTool(), "Yes.")
    app = kind(palace, script, tool_use=True, strict=True)
    await app.ask("Is it wet?")
    await app.ask("Thanks")
    assert said(ana, "c") == [
        ("user", "Is it wet?"),
        ("tool", "`weather()` worked."),
        ("assistant", "Yes."),
        *turn("Thanks"),
    ]


async def test_a_failure_of_memory_ends_the_chat_only_if_strict(kind, palace, script, monkeypatch):
    def fail(*arguments, **keywords):
        raise StorageError("The disk is full.")

    lenient, strict = kind(palace, script), kind(palace, script, strict=True)
    monkeypatch.setattr(palace._engine.store, "read", fail)
    assert await lenient.ask(FERRY) == "Noted."
    with pytest.raises(Exception, match="disk is full"):
        await strict.ask(FERRY)


async def test_one_palace_serves_every_framework(palace, script):
    apps = [resolve_name(f"tests.adapters.drivers.{name}")(palace, script, strict=True) for name in DRIVERS]
    notes = [FERRY.replace("7", f"{number}0") for number in range(len(apps))]
    await asyncio.gather(*(app.ask(note, chat=note) for app, note in zip(apps, notes, strict=True)))
    for number, app in enumerate(apps):
        await app.ask(WHICH_FERRY, chat=f"later-{number}")
        assert all(note in script.requests[-1].memory for note in notes)
