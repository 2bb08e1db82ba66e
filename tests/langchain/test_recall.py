"""What the model is given, and what happens when memory fails."""

import threading

import pytest
from langchain_core.messages import SystemMessage
from langgraph.checkpoint.memory import InMemorySaver

from graphpalace import InputError, Palace, PalaceError
from graphpalace.prompt import count_tokens
from graphpalace_plugins.hooks import hookimpl
from graphpalace_plugins.langchain import PalaceMiddleware
from tests.langchain.support import agent_with, calls, chat, config, memory_given, turns
from tests.support import contents, said


class Watch:
    def __init__(self):
        self.questions, self.threads = [], set()

    @hookimpl
    def graphpalace_recall(self, event):
        self.questions.append(event.question)
        self.threads.add(threading.current_thread())

    @hookimpl
    def graphpalace_capture(self, event):
        self.threads.add(threading.current_thread())


def test_an_agent_recalls_by_meaning_after_a_restart(path):
    settings = {"embedding": {"wait_seconds": 300}, "context": {"wake_up_tokens": 0}}
    with Palace(path, config=settings) as palace:
        agent_with(PalaceMiddleware(palace))[0].invoke(chat("I am allergic to peanuts."), config("monday"))
    with Palace(path, config=settings) as palace:
        agent, model = agent_with(PalaceMiddleware(palace), system_prompt="Be brief.")
        agent.invoke(chat("Which food allergies do I have?"), config("tuesday"))
    assert contents(model.prompts[0]) == ["Be brief.", f"{memory_given(model)}\n\nWhich food allergies do I have?"]
    assert "I am allergic to peanuts." in memory_given(model)


def test_recalled_text_and_the_system_prompt_are_never_captured(palace):
    palace.add("Noor cycles to work")
    agent, model = agent_with(PalaceMiddleware(palace), system_prompt="Be brief.", checkpointer=InMemorySaver())
    for _ in range(20):
        agent.invoke(chat("Who cycles to work?"), config())
    assert "Noor cycles to work" in memory_given(model)
    assert said(palace) == turns("Who cycles to work?", "ok") * 20
    assert palace.count() == 41


def test_a_pasted_block_is_dropped_and_the_users_words_are_kept(palace):
    palace.add("Noor cycles to work", pinned=True)
    agent_with(PalaceMiddleware(palace))[0].invoke(chat(f"{palace.wake_up()}\nMy ferry leaves at 06:40."))
    assert said(palace) == turns("My ferry leaves at 06:40.", "ok")


def test_the_block_is_made_once_a_turn_and_reaches_no_checkpoint_or_stream(palace):
    palace.add("Noor cycles to work", pinned=True)
    watch, saver = Watch(), InMemorySaver()
    agent, model = agent_with(PalaceMiddleware(palace, plugins=[watch]), replies=[calls()], checkpointer=saver)
    events = list(agent.stream(chat("Weather?"), config(), stream_mode=["values", "updates", "messages"]))
    assert watch.questions == ["Weather?"]
    assert "Noor" in memory_given(model, 0) and memory_given(model, 0) == memory_given(model, 1)
    saved = [(past.checkpoint["channel_values"], past.pending_writes) for past in saver.list(None)]
    assert "Weather?" in repr(saved) and "Noor" not in repr([saved, events]) and "graphpalace" not in repr(saved)
    assert set(agent.invoke(chat("And now?"), config())) == {"messages"}


def test_what_the_prompt_holds_is_not_recalled(palace):
    agent, model = agent_with(PalaceMiddleware(palace), checkpointer=InMemorySaver())
    agent.invoke(chat("My locker at the pool is number 12"), config())
    agent.invoke(chat("Which number is my locker at the pool?"), config())
    assert "number 12" not in memory_given(model)


def test_the_system_placement_ends_the_system_prompt_and_leaves_the_question_alone(palace):
    palace.add("Noor cycles to work")
    agent, model = agent_with(PalaceMiddleware(palace, placement="system"), system_prompt="Be brief.")
    agent.invoke(chat("Who cycles to work?"))
    assert contents(model.prompts[0]) == [f"Be brief.\n\n{memory_given(model)}", "Who cycles to work?"]
    assert "Noor cycles to work" in memory_given(model)


def test_a_system_prompt_of_blocks_keeps_them_and_the_budget_holds(palace):
    palace.add_many([f"Shelf {number} holds jars of plums" for number in range(30)], pinned=True)
    cached = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    system = SystemMessage([cached])
    agent, model = agent_with(PalaceMiddleware(palace, max_tokens=150, placement="system"), system_prompt=system)
    agent.invoke(chat("Which shelf holds plums?"))
    first, block = model.prompts[0][0].content
    assert first == cached and system.content == [cached]
    assert "plums" in block["text"] and count_tokens(block["text"].strip()) <= 150


async def test_async_runs_keep_memory_off_the_event_loop(palace):
    watch = Watch()
    await agent_with(PalaceMiddleware(palace, plugins=[watch]))[0].ainvoke(chat("a"))
    assert watch.threads and threading.current_thread() not in watch.threads


def test_failing_memory_ends_the_chat_only_when_strict(palace, caplog):
    lenient, strict = (agent_with(PalaceMiddleware(palace, strict=strict))[0] for strict in (False, True))
    palace.close()
    assert contents(lenient.invoke(chat("a"))["messages"]) == ["a", "ok"]
    assert "Capture failed" in caplog.text
    with pytest.raises(PalaceError, match="closed"):
        strict.invoke(chat("a"))


@pytest.mark.parametrize(
    "options", [{"tenant_key": " "}, {"wing": ""}, {"only_wing": True}, {"max_tokens": -1}, {"placement": "last"}]
)
def test_a_bad_option_is_refused_at_once(palace, options):
    with pytest.raises(InputError, match=next(iter(options))):
        PalaceMiddleware(palace, **options)
