"""The history or the palace changes under a chat, and the chat goes on."""

import anthropic
import pytest
from langchain.agents.middleware import SummarizationMiddleware, wrap_model_call
from llama_index.core.agent.workflow import ReActAgent
from llama_index.core.llms import ChatMessage, ImageBlock
from llama_index.core.memory import Memory

from graphpalace_plugins.cli.scripted_langchain import ScriptedChatModel
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.langchain import PalaceMiddleware
from graphpalace_plugins.llamaindex import PalaceMemory, PalaceMemoryBlock
from tests.langchain.support import APPROVE, approval, config
from tests.llamaindex.support import history, turn
from tests.providers.chats import CLAUDE, GPT, BareLoop, ContextEngine, LangChainAgent, LlamaIndexAgent, sdk_client
from tests.providers.mock import TOOL
from tests.providers.support import about, questions
from tests.support import contents, said

FEW_SHOT = [{"role": "user", "content": "An example"}, {"role": "assistant", "content": "Its answer"}]


def with_tool(action):
    def weather(city: str) -> str:
        """The weather in a city."""
        action()
        return "sleet"

    return {"tool": weather}


async def test_the_mock_lets_thinking_go_but_not_from_between_other_thinking(palace, provider):
    chat = BareLoop(provider, dicts=True).start(palace)
    for text in "abcd":
        await chat.say(text)
    history = chat.memory.prepare([*chat.history, {"role": "user", "content": "e"}])

    def send(*dropped):
        messages = [old | {"content": old["content"][1:]} if n in dropped else old for n, old in enumerate(history)]
        chat.client.messages.create(model=CLAUDE, max_tokens=9, system="Be brief.", messages=messages)

    send(1, 7)
    with pytest.raises(anthropic.BadRequestError):
        send(3)


@pytest.mark.parametrize("keep", [1, 2, 3])
async def test_a_summary_frees_memory_to_be_given_again(palace, provider, keep):
    summary = SummarizationMiddleware(ScriptedChatModel(), trigger=("messages", 7), keep=("messages", keep))
    chat = LangChainAgent(provider).start(palace, after=[summary])
    asked = list(map(about, ["locker", "ferry", "dentist", "locker"]))
    for question, script in zip(asked, [[], [], [TOOL], []], strict=True):
        await chat.say(question, *script)
    assert "summary" in provider.prompts[3][2][1] and "Tangerine" not in repr(provider.prompts[3])
    assert "Okafor" in repr(provider.prompts[3]), "the open question keeps its memory"
    assert provider.seen.count("Tangerine") == 1
    assert questions(palace) == asked


async def test_middleware_that_trims_the_request_frees_memory_too(palace, provider):
    trim = wrap_model_call(lambda request, handler: handler(request.override(messages=request.messages[-3:])))
    chat = LangChainAgent(provider).start(palace, before=[trim])
    for topic in ("locker", "ferry", "dentist", "locker"):
        await chat.say(about(topic))
    assert provider.seen.count("Tangerine") == 1


@pytest.mark.parametrize("how", [{}, {"ours": True}])
async def test_an_overflowing_history_frees_memory_to_be_given_again(palace, provider, how):
    chat = LlamaIndexAgent(provider, **how).start(palace, token_limit=100, token_flush_size=30)
    await chat.say(about("locker"))
    await chat.say(about("ferry"), TOOL, "Far away. " * 10)
    await chat.say(about("dentist"), TOOL, "Near by. " * 10)
    await chat.say(about("parrot"))
    assert ("assistant", "Reply 1.") not in provider.prompts[-1]
    await chat.say(about("locker"), TOOL)
    assert provider.seen.count("Tangerine") == 1


@pytest.mark.parametrize("kind", [LangChainAgent, LlamaIndexAgent])
async def test_a_tool_may_store_a_memory_in_the_first_turn(palace, provider, kind):
    chat = kind(provider, **with_tool(lambda: palace.add("The locker is blue"))).start(palace)
    await chat.say(about("locker"), TOOL)
    await chat.say(about("ferry"))
    assert provider.extensions() == [True, True] and provider.thoughts == 2


async def test_another_worker_may_resume_a_first_turn_after_a_memory_was_stored(palace):
    first = PalaceMemory.from_palace(palace, "chat", chat_history=[ChatMessage(about("locker"))])
    sent = await first.aget()
    palace.add("The locker is blue")
    second = PalaceMemory.from_palace(palace, "chat", chat_history=await first.aget_all())
    assert await second.aget(input=about("locker")) == sent


@pytest.mark.parametrize(
    ("kind", "how"), [(LangChainAgent, {}), (LlamaIndexAgent, {}), (LlamaIndexAgent, {"block": True})]
)
async def test_a_tool_may_delete_a_memory_that_the_model_has_seen(palace, provider, kind, how):
    chat = kind(provider, **how, **with_tool(lambda: palace.delete(palace.search("Tangerine")[0].drawer.id))).start(
        palace
    )
    await chat.say(about("ferry"))
    await chat.say(about("locker"), TOOL)
    assert ("Tangerine" in provider.seen) == (kind is LlamaIndexAgent), (
        "whose thinking is out of reach until it answers"
    )
    await chat.say(about("dentist"))
    assert "Tangerine" not in provider.seen and "Skarven" in provider.seen and provider.thoughts == 1


async def test_another_worker_resumes_an_interrupted_turn(palace, provider):
    chat = LangChainAgent(provider).start(palace, after=[approval()])
    await chat.say(about("locker"), TOOL)
    palace.add("The locker is blue")
    chat.start(palace, after=[approval()]).agent.invoke(APPROVE, config("chat"))
    assert provider.extensions() == [True] and provider.thoughts == 1


@pytest.mark.parametrize("kind", [LangChainAgent, LlamaIndexAgent])
async def test_two_memories_serve_one_agent(palace, provider, kind):
    company, chat = palace.for_tenant("company"), kind(provider)
    note = company.add("The locker is upstairs")
    if kind is LangChainAgent:
        chat.start(company, after=[PalaceMiddleware(palace, name="own", strict=True)])
    else:
        blocks = [PalaceMemoryBlock(company, name="company"), PalaceMemoryBlock(palace)]
        chat.start(palace).memory = Memory.from_defaults("chat", memory_blocks=blocks)
    await chat.say(about("locker"), TOOL)
    await chat.say(about("ferry"), TOOL)
    assert all(provider.extensions()) and "upstairs" in provider.seen and "Tangerine" in provider.seen
    company.delete(note.id)
    await chat.say(about("dentist"), TOOL)
    assert "upstairs" not in provider.seen and "Okafor" in provider.seen
    assert questions(palace) == list(map(about, ["locker", "ferry", "dentist"]))


async def test_a_client_may_send_back_only_the_texts(palace, provider):
    chat, sent = LlamaIndexAgent(provider).start(palace), []
    for topic in ("locker", "ferry", "dentist"):
        chat.memory = PalaceMemory.from_palace(palace, chat_history=history(sent), strict=True)
        await chat.say(about(topic), "ok")
        sent += turn(about(topic))
    assert provider.extensions() == [True, True] and "Tangerine" in provider.seen


async def test_a_loop_may_send_only_the_new_message_to_a_server_that_keeps_the_history(palace, provider):
    chat, client = Session(palace, conversation="chat", strict=True), sdk_client("responses", provider.url)
    messages, previous = [], None
    for topic in ("locker", "ferry"):
        messages.append({"role": "user", "content": about(topic)})
        reply = client.responses.create(model=GPT, input=chat.prepare(messages)[-1:], previous_response_id=previous)
        messages, previous = [*messages, *reply.output], reply.id
    assert [provider.seen.count(value) for value in ("Tangerine", "Skarven")] == [1, 1]


@pytest.mark.parametrize("kind", [LangChainAgent, LlamaIndexAgent])
async def test_a_new_day_in_the_users_zone_changes_no_earlier_block(palace, provider, clock, kind):
    chat = kind(provider).start(palace, timezone={"default": "Pacific/Kiritimati"}.__getitem__)
    for topic, today in [("locker", "Mon 2025-06-16"), ("ferry", "Tue 2025-06-17")]:
        await chat.say(about(topic))
        assert today in provider.prompts[-1][-1][1]
        clock.advance(days=1)
    assert provider.extensions() == [True]


async def test_a_question_of_no_text_is_not_asked_anew_by_a_tool_call(palace, provider):
    picture = ImageBlock(image=b"\x89PNG\r\n\x1a\n" + bytes(24), image_mimetype="image/png")
    await LlamaIndexAgent(provider).start(palace).say(ChatMessage(blocks=[picture]), TOOL)
    assert provider.extensions() == [True] and len(palace.given.list("chat")) == 1


async def test_a_react_agent_keeps_each_block_with_its_question(palace, provider):
    chat = LlamaIndexAgent(provider, kind=ReActAgent, streaming=False).start(palace)
    action, answer = 'Thought: Look.\nAction: weather\nAction Input: {"city": "Oslo"}', "Thought: So.\nAnswer: Yes."
    await chat.say(about("locker"), answer)
    await chat.start(palace).say(about("ferry"), action, answer)
    assert provider.extensions() == [True, True]
    assert [provider.seen.count(value) for value in ("Tangerine", "Skarven")] == [1, 1]
    assert contents(palace.list(conversation="chat", order="stored"))[1::2] == ["Yes.", "Yes."]


@pytest.mark.parametrize("how", [{}, {"ours": True, "api": "completions"}, {"block": True}])
async def test_a_context_engine_gets_each_memory_once(palace, provider, how):
    chat = ContextEngine(provider, **how).start(palace)
    for topic in ("locker", "ferry", "dentist"):
        await chat.say(about(topic))
    assert [provider.seen.count(value) for value in ("Tangerine", "Skarven", "Okafor")] == [1, 1, 1]
    assert [role for role, text in provider.prompts[-1] if "Okafor" in text] == ["system" if "block" in how else "user"]
    assert provider.prompts[-1][-1] == ("user", about("dentist"))
    assert questions(palace) == list(map(about, ["locker", "ferry", "dentist"]))


@pytest.mark.contract
@pytest.mark.parametrize("examples", [[], FEW_SHOT])
async def test_chats_that_begin_alike_each_get_memory_as_it_is_now(palace, provider, examples):
    first, second = (BareLoop(provider, name=None).start(palace) for _ in range(2))
    first.history = second.history = examples
    await first.say(about("locker"))
    palace.add("The locker is blue")
    await second.say(about("locker"))
    assert "blue" in provider.seen
    for chat in (first, second, first):
        await chat.start(palace).say(about("ferry"))
        assert provider.seen.count("Skarven") == 1


def test_a_question_that_opens_a_chat_again_the_next_day_gets_that_days_date(palace, clock):
    chat, question = Session(palace, conversation="chat"), [("user", about("locker"))]
    assert chat.prepare(question) == chat.prepare(question) and len(palace.given.list("chat")) == 1
    clock.advance(days=1)
    assert str(clock.now.date()) in chat.prepare(question)[0][1]


@pytest.mark.contract
@pytest.mark.parametrize("kind", [LangChainAgent, LlamaIndexAgent])
async def test_another_worker_reads_and_rewards_the_last_recall_until_it_is_erased(palace, provider, kind):
    def elsewhere():
        if kind is LangChainAgent:
            memory = PalaceMiddleware(palace, strict=True)
            memory.reward(thread_id="chat")
            return memory.last_recall(thread_id="chat")
        memory = PalaceMemory.from_palace(palace, "chat", strict=True)
        memory.reward()
        return memory.session.last_recall

    def trail(topic):
        return next(hit for hit in palace.search(about(topic)) if not hit.drawer.role).why.get("trail", 0)

    chat = kind(provider).start(palace)
    await chat.say(about("locker"), private=True)
    assert contents(elsewhere()) == ["The locker is Tangerine"]
    await chat.say(about("ferry"), TOOL)
    assert contents(elsewhere()) == ["The ferry is Skarven"]
    assert trail("ferry") > 0 == trail("locker")
    palace.erase_conversation("chat")
    assert elsewhere() == [] and said(palace) == []
    await chat.say(about("dentist"))
    assert "Okafor" in provider.seen and "Skarven" not in provider.seen
    palace.erase_tenant(palace.tenant)
    assert elsewhere() == []


@pytest.mark.contract
async def test_going_back_to_an_earlier_turn_makes_its_recall_the_last(palace, provider):
    chat = BareLoop(provider).start(palace)
    for topic in ("locker", "ferry", "dentist"):
        await chat.say(about(topic))
    for _ in range(2):
        chat.memory.prepare(chat.history[:3])
        assert contents(chat.memory.last_recall) == ["The ferry is Skarven"]
    assert [given.question for given in palace.given.list("chat")][2:] == [about("dentist"), about("ferry")]
    await chat.say(about("parrot"))
    assert all(provider.extensions()) and provider.thoughts == 3
