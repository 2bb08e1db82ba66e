import pytest
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
from llama_index.core.chat_engine import ContextChatEngine, SimpleChatEngine
from llama_index.core.memory import Memory
from llama_index.core.storage.chat_store.base_db import MessageStatus

from graphpalace_plugins.cli.scripted_llamaindex import ScriptedLLM
from graphpalace_plugins.llamaindex import PalaceChatStore, PalaceMemoryBlock, PalaceRetriever
from tests.llamaindex.support import call, history, scripted, seen, turn, weather
from tests.support import said

ACTION = 'Thought: look\nAction: weather\nAction Input: {"city": "Oslo"}'


def composed(block, session_id="chat", **options):
    return Memory.from_defaults(session_id, memory_blocks=[block], **options)


@pytest.mark.parametrize(
    ("kind", "replies"),
    [(FunctionAgent, [call("weather", city="Oslo"), "ok"]), (ReActAgent, [ACTION, "Thought: done\nAnswer: ok"])],
)
async def test_an_agents_turns_are_stored_once_each(palace, kind, replies):
    memory = composed(PalaceMemoryBlock(palace, strict=True))
    for question in ("Is it wet?", "Is it wet?", "And now?"):
        await scripted(*replies, kind=kind, tools=[weather]).run(question, memory=memory)
    assert said(palace, "chat") == turn("Is it wet?") * 2 + turn("And now?")


async def test_overflow_is_not_stored_again(palace):
    memory = composed(PalaceMemoryBlock(palace, strict=True), token_limit=40)
    questions = [f"Question number {n} is rather long" for n in range(8)]
    for question in questions:
        await scripted("ok").run(question, memory=memory)
    assert await memory.aget_all(MessageStatus.ARCHIVED)
    assert said(palace, "chat") == [message for question in questions for message in turn(question)]


async def test_overflow_that_was_never_read_is_stored(palace):
    memory = composed(PalaceMemoryBlock(palace, strict=True), token_limit=40)
    pairs = [message for n in range(8) for message in turn(f"Question number {n} is rather long")]
    for message in history(pairs):
        await memory.aput(message)
    assert 0 < palace.count() < len(pairs)
    await memory.aget()
    assert said(palace, "chat") == pairs


@pytest.mark.parametrize("kind", [SimpleChatEngine, ContextChatEngine])
def test_a_chat_engines_last_reply_waits_for_the_next_read(palace, kind):
    palace.add("A manual", collection="manuals")
    memory = composed(PalaceMemoryBlock(palace, strict=True))
    retriever = PalaceRetriever(palace, collection="manuals")
    engine = kind.from_defaults(retriever=retriever, llm=ScriptedLLM(replies=["ok", "ok"]), memory=memory)
    engine.chat("One")
    engine.chat("Two")
    assert said(palace, "chat") == [*turn("One"), ("user", "Two")]
    memory.get()
    assert said(palace, "chat") == turn("One") + turn("Two")


async def test_one_block_serves_several_chats(real_palace):
    block, agent = PalaceMemoryBlock(real_palace), scripted("ok", "ok")
    await agent.run("My dog is called Biscuit", memory=composed(block, "monday"))
    await agent.run("What is my dog's name?", memory=composed(block, "tuesday"))
    assert "Biscuit" in seen(agent) and block.session.last_recall
    assert said(real_palace, "monday") == turn("My dog is called Biscuit")


async def test_a_block_can_recall_without_capturing(palace):
    palace.add("My dog is called Biscuit", pinned=True)
    agent = scripted("ok")
    await agent.run("Hello", memory=composed(PalaceMemoryBlock(palace, capture=False)))
    assert "Biscuit" in seen(agent) and said(palace) == []


@pytest.mark.parametrize("restart", ["reset", "new memory", "new block"])
async def test_a_history_that_restarts_is_new(palace, restart):
    block = PalaceMemoryBlock(palace, strict=True)
    memory, questions = composed(block), ["I live in Oslo", "I live in Rome", "I live in Oslo", "I live in Oslo"]
    for question in questions:
        await scripted("ok").run(question, memory=memory)
        if restart == "reset":
            await memory.areset()
        else:
            memory = composed(block if restart == "new memory" else PalaceMemoryBlock(palace, strict=True))
    assert said(palace, "chat") == [message for question in questions for message in turn(question)]


async def test_what_was_erased_can_be_said_again_but_is_not_brought_back(palace):
    memory = composed(PalaceMemoryBlock(palace))
    await scripted("ok").run("I live in Oslo", memory=memory)
    palace.erase_conversation("chat")
    await memory.aget()
    assert said(palace, "chat") == []
    await scripted("ok").run("I live in Oslo", memory=composed(PalaceMemoryBlock(palace)))
    assert said(palace, "chat") == turn("I live in Oslo")


async def test_two_workers_on_one_durable_history_store_each_turn_once(palace):
    workers = [composed(PalaceMemoryBlock(palace, strict=True), chat_store=PalaceChatStore(palace)) for _ in range(2)]
    for memory in workers * 2:
        await scripted("ok").run("yes", memory=memory)
    assert said(palace, "chat") == turn("yes") * 4
