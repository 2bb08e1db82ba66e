import threading

import pytest
from llama_index.core.chat_engine import CondensePlusContextChatEngine, ContextChatEngine, SimpleChatEngine

from graphpalace_plugins.cli.scripted_llamaindex import ScriptedLLM
from graphpalace_plugins.llamaindex import PalaceMemory, PalaceRetriever
from tests.llamaindex.support import text_of, turn
from tests.support import said


async def ask(engine, method, question):
    reply = getattr(engine, method)(question)
    if method.startswith("a"):
        reply = await reply
    if method == "astream_chat":
        return "".join([token async for token in reply.async_response_gen()])
    return "".join(reply.response_gen) if method == "stream_chat" else str(reply)


@pytest.mark.parametrize("method", ["chat", "achat", "stream_chat", "astream_chat"])
@pytest.mark.parametrize("kind", [SimpleChatEngine, ContextChatEngine, CondensePlusContextChatEngine])
async def test_an_engine_recalls_captures_and_pauses(palace, kind, method):
    palace.add("Noor cycles to work")
    palace.add("The handbook says that work is ok", collection="docs")
    llm, memory = ScriptedLLM(), PalaceMemory.from_palace(palace, "chat", strict=True)
    engine = kind.from_defaults(retriever=PalaceRetriever(palace, collection="docs"), llm=llm, memory=memory)
    assert await ask(engine, method, "Who cycles to work?") == "ok"
    assert text_of(llm.prompts[-1]).count("Noor cycles to work") == 1
    with memory.paused():
        await ask(engine, method, "A secret at work")
    await ask(engine, method, "Who cycles to work?")
    engine.reset()
    assert engine.chat_history == []
    assert said(palace, "chat") == turn("Who cycles to work?") * 2


def test_a_private_stream_stays_private_when_it_ends_after_the_next_turn(palace):
    go_on = threading.Event()

    class Slow(ScriptedLLM):
        def stream_chat(self, messages, **kwargs):
            chunks = super().stream_chat(messages)
            return (chunk for chunk in chunks if go_on.wait(30))

    memory = PalaceMemory.from_palace(palace, "chat")
    engine = SimpleChatEngine.from_defaults(llm=Slow(replies=["A secret reply"]), memory=memory)
    with memory.paused():
        stream = engine.stream_chat("A secret")
    engine.chat("Hello")
    go_on.set()
    assert "".join(stream.response_gen) == "A secret reply"
    assert said(palace) == turn("Hello")


def test_an_engine_with_nothing_to_retrieve_stores_no_stock_reply(palace):
    retriever, memory = PalaceRetriever(palace, collection="docs"), PalaceMemory.from_palace(palace)
    ContextChatEngine.from_defaults(retriever, llm=ScriptedLLM(), memory=memory).chat("Hello")
    assert "Empty Response" not in dict(said(palace)).values()
    assert said(palace)[0] == ("user", "Hello")
