"""Memory only appends, however the chat is run."""

from functools import partial

import anthropic
import pytest

from tests.providers.chats import BareLoop, HandBuiltGraph, LangChainAgent, LlamaIndexAgent, SimpleEngine
from tests.providers.mock import FAIL, TOOL
from tests.providers.support import NOTES, about, furnished, opened, questions
from tests.support import BLOCK, said

CHATS = {
    "langchain": LangChainAgent,
    "langchain, streamed, no checkpointer": partial(LangChainAgent, keeps="messages", model={"streaming": True}),
    "langchain, no ids": partial(LangChainAgent, keeps="no ids"),
    "langchain, no ids or thread": partial(LangChainAgent, keeps="no ids", name=None),
    "langchain, standard blocks": partial(LangChainAgent, model={"output_version": "v1"}),
    "langchain, completions": partial(LangChainAgent, api="completions", keeps="no ids"),
    "langchain, server history": partial(LangChainAgent, api="responses", model={"use_previous_response_id": True}),
    "deepagents": partial(LangChainAgent, deep=True),
    "graph": HandBuiltGraph,
    "anthropic, objects": BareLoop,
    "anthropic, dicts, no name": partial(BareLoop, dicts=True, name=None),
    "completions, objects": partial(BareLoop, api="completions"),
    "completions, dicts": partial(BareLoop, api="completions", dicts=True),
    "responses, objects": partial(BareLoop, api="responses"),
    "responses, dicts": partial(BareLoop, api="responses", dicts=True),
    "llamaindex": LlamaIndexAgent,
    "llamaindex, our store": partial(LlamaIndexAgent, ours=True, streaming=False),
    "llamaindex, completions": partial(LlamaIndexAgent, api="completions"),
    "llamaindex, block": partial(LlamaIndexAgent, block=True),
    "simple engine": SimpleEngine,
}


@pytest.mark.parametrize("kind", [LangChainAgent, LlamaIndexAgent])
async def test_each_of_sixteen_requests_extends_the_one_before(palace, provider, kind):
    chat = kind(provider).start(palace)
    for topic, value in NOTES.items():
        await chat.say(about(topic))
        assert value in provider.prompts[-1][-1][1]
        await chat.say(f"Write a poem on the {topic}.")
    assert provider.extensions() == [True] * 15
    assert provider.thoughts == 15
    assert [provider.seen.count(value) for value in NOTES.values()] == [1] * 8


@pytest.mark.parametrize("kind", [LangChainAgent, LlamaIndexAgent])
async def test_memory_in_the_system_prompt_is_refused_with_signed_thinking(palace, provider, kind):
    chat = kind(provider).start(palace, placement="system")
    await chat.say(about("locker"))
    with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
        await chat.say(about("ferry"))


@pytest.mark.parametrize("way", CHATS)
async def test_a_chat_goes_on_through_tools_a_restart_and_a_deletion(tmp_path, provider, way):
    chat = CHATS[way](provider)
    tool, signs = [TOOL] * chat.has_tools, chat.api == "anthropic"
    with opened(tmp_path / "palace.duckdb") as palace:
        chat.start(furnished(palace))
        await chat.say(about("locker"), *tool)
        await chat.say(about("ferry"))
    with opened(tmp_path / "palace.duckdb") as palace:
        await chat.start(palace).say(about("dentist"), *tool, *tool)
        assert all(provider.extensions())
        assert provider.thoughts == signs * (len(provider.prompts) - 1)
        assert [provider.seen.count(value) for value in ("Tangerine", "Skarven", "Okafor")] == [1, 1, 1]

        palace.delete(palace.search("Skarven")[0].drawer.id)
        provider.prompts.clear()
        await chat.say(about("bicycle"), *tool)
        await chat.start(palace).say(about("parrot"))
        assert all(provider.extensions())
        assert [provider.seen.count(value) for value in ("Tangerine", "Skarven", "Brompton", "Mango")] == [1, 0, 1, 1]
        assert provider.thoughts == signs * 2 * (1 + len(tool)), "of the turns before the ferry's, and since"

        assert questions(palace) == list(map(about, list(NOTES)[:5]))
        assert len(said(palace)) == 10 and "Pondering" not in repr(said(palace))
        kept = await chat.kept()
        assert about("locker") in kept and "Tangerine" not in kept and not BLOCK.search(kept)


@pytest.mark.parametrize("way", ["langchain", "langchain, no ids", "graph", "anthropic, objects", "llamaindex"])
async def test_a_question_is_asked_again_after_the_model_has_failed(palace, provider, way):
    chat = CHATS[way](provider).start(palace)
    for topic in ("locker", "ferry"):
        with pytest.raises(anthropic.InternalServerError):
            await chat.say(about(topic), FAIL)
        await chat.say(about(topic), *[TOOL] * (topic == "ferry"))
    await chat.start(palace).say(about("dentist"))
    assert all(provider.extensions())
    assert [provider.seen.count(value) for value in ("Tangerine", "Skarven", "Okafor")] == [1, 1, 1]
    assert provider.thoughts == len(provider.prompts) - 3


@pytest.mark.parametrize("way", ["langchain", "langchain, no ids", "deepagents", "anthropic, objects", "llamaindex"])
async def test_a_private_turn_keeps_its_memory_and_leaves_no_words(tmp_path, provider, way):
    chat = CHATS[way](provider)
    with opened(tmp_path / "palace.duckdb") as palace:
        await chat.start(furnished(palace)).say("Zanzibar! What is my locker?", TOOL, "Zanzibar it is.", private=True)
        await chat.start(palace).say(about("ferry"))
        assert questions(palace) == [about("ferry")]
    assert all(provider.extensions()) and provider.thoughts == 2
    assert "Tangerine" in provider.seen and provider.seen.count("Zanzibar!") == 1
    assert b"Zanzibar" not in (tmp_path / "palace.duckdb").read_bytes()
