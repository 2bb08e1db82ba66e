"""Each message is stored once, however the agent is run."""

from itertools import permutations

import pytest
from langchain.agents.middleware import ModelRetryMiddleware, PIIMiddleware, before_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

from graphpalace_plugins.hooks import hookimpl
from graphpalace_plugins.langchain import PalaceMiddleware
from tests.langchain.support import APPROVE, agent_with, approval, calls, chat, config, memory_given, summarizer, turns
from tests.support import contents, said

TOOL_REPLIES = [calls(text="Let me look."), "It sleets."]
TOOL_TURN = [("user", "Weather?"), ("assistant", "Let me look."), ("assistant", "It sleets.")]


@pytest.fixture
def memory(palace):
    return PalaceMiddleware(palace, strict=True)


@pytest.mark.parametrize("thread", ["t", None])
@pytest.mark.parametrize("way", ["invoke", "ainvoke", "stream", "astream"])
@pytest.mark.contract
async def test_a_turn_with_a_tool_call_is_one_conversation(palace, memory, way, thread):
    agent, _ = agent_with(memory, replies=TOOL_REPLIES, system_prompt="Be brief.")
    arguments = chat("Weather?"), config(thread)
    if way == "invoke":
        agent.invoke(*arguments)
    elif way == "ainvoke":
        await agent.ainvoke(*arguments)
    elif way == "stream":
        list(agent.stream(*arguments, stream_mode="messages"))
    else:
        [chunk async for chunk in agent.astream(*arguments, stream_mode="messages")]
    assert said(palace) == TOOL_TURN
    assert len({drawer.conversation for drawer in palace.list()}) == 1


@pytest.mark.parametrize("resend", [False, True])
@pytest.mark.parametrize("thread", ["t", None])
def test_two_yes_turns_stay_two(palace, memory, thread, resend):
    agent, _ = agent_with(memory)
    agent.invoke(chat("yes"), config(thread))
    agent.invoke(chat("yes", "ok", "yes") if resend else chat("yes"), config(thread))
    assert said(palace) == turns("yes", "ok", "yes", "ok")


def test_a_checkpointed_thread_sends_its_history_only_after_another_workers_turn(palace):
    histories = []

    class Watch:
        @hookimpl
        def graphpalace_capture(self, event):
            if event.transcript and event.messages:
                histories.append(contents(event.messages))

    saver = InMemorySaver()
    for count in (1, 2):
        agent, _ = agent_with(PalaceMiddleware(palace, plugins=[Watch()]), replies=[calls()], checkpointer=saver)
        for _ in range(count):
            agent.invoke(chat("yes"), config())
    assert said(palace, "t") == turns(*3 * ["yes", "ok"])
    assert [list(filter(None, history)) for history in histories] == [["yes", "ok"]]


@pytest.mark.parametrize("ids", [False, True])
@pytest.mark.parametrize("thread", ["t", None])
@pytest.mark.contract
def test_resent_history_adds_nothing_and_a_deleted_message_stays_deleted(palace, memory, thread, ids):
    agent, _ = agent_with(memory, replies=["b", "d", "f"], name="helper")
    messages = []
    for text in "ace":
        messages = agent.invoke({"messages": [*messages, ("user", text)]}, config(thread))["messages"]
        messages = messages if ids else [(message.type, message.content) for message in messages]
        palace.delete_many([drawer.id for drawer in palace.list() if drawer.content == "c"])
    assert contents(palace.list(order="stored")) == list("abdef")


def test_an_input_that_ends_with_an_answer_is_all_history(palace, memory):
    agent, _ = agent_with(memory, replies=["b", "c"])
    agent.invoke(chat("a"), config())
    agent.invoke(chat("a", "b"), config())
    assert contents(palace.list(order="stored")) == list("abc")


def test_an_abandoned_stream_keeps_the_question_and_the_next_turn_keeps_the_answer(palace, memory):
    agent, _ = agent_with(memory, replies=["b", "d"], checkpointer=InMemorySaver())
    stream = agent.stream(chat("a"), config(), stream_mode="updates")
    next(update for update in stream if "model" in update)
    stream.close()
    assert said(palace) == turns("a")
    agent.invoke(chat("c"), config())
    assert said(palace, "t") == turns(*"abcd")


@pytest.mark.parametrize("summarize", [False, True])
@pytest.mark.contract
def test_an_interrupted_turn_is_finished_by_another_process(palace, memory, summarize):
    saver, others = InMemorySaver(), [approval(), *([summarizer()] * summarize)]
    agent_with(memory, *others, replies=TOOL_REPLIES[:1], checkpointer=saver)[0].invoke(chat("Weather?"), config())
    assert said(palace) == TOOL_TURN[:1]
    agent, _ = agent_with(PalaceMiddleware(palace), *others, replies=TOOL_REPLIES[1:], checkpointer=saver)
    agent.invoke(APPROVE, config())
    assert said(palace, "t") == TOOL_TURN


@pytest.mark.parametrize("thread", ["t", None])
def test_a_failing_model_loses_nothing_and_a_retry_repeats_nothing(palace, memory, thread):
    agent, _ = agent_with(memory, replies=["fail", "fail"])
    for _ in range(2):
        with pytest.raises(ConnectionError):
            agent.invoke(chat("a"), config(thread))
        assert said(palace) == turns("a")
    agent.invoke(chat("a"), config(thread))
    assert said(palace) == turns("a", "ok")


def test_retrying_middleware_repeats_nothing(palace, memory):
    agent, _ = agent_with(ModelRetryMiddleware(initial_delay=0, jitter=False), memory, replies=["fail"])
    agent.invoke(chat("a"))
    assert said(palace) == turns("a", "ok")


def test_a_replay_keeps_the_question_once_and_both_answers(palace, memory):
    agent, _ = agent_with(memory, replies=["b", "c"], checkpointer=InMemorySaver())
    agent.invoke(chat("a"), config())
    agent.invoke(None, next(past.config for past in agent.get_state_history(config()) if past.next == ("model",)))
    assert contents(palace.list(order="stored")) == list("abc")


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_summaries_and_redacted_text_stay_out_in_any_order(palace, memory, order):
    middleware = [memory, summarizer(), PIIMiddleware("email", apply_to_output=True)]
    replies = [calls(text="Looking."), "Write to bo@example.com", "d"]
    agent, _ = agent_with(*(middleware[place] for place in order), replies=replies, checkpointer=InMemorySaver())
    agent.invoke(chat("I am al@example.com"), config())
    agent.invoke(chat("c"), config())
    expected = ["I am [REDACTED_EMAIL]", "Looking.", "Write to [REDACTED_EMAIL]", "c", "d"]
    assert [text for _, text in said(palace, "t")] == expected
    agent.invoke(chat("I am cy@example.com", "b", "c"), config("bulk"))
    assert said(palace, "bulk") == turns("c", "ok")


@pytest.mark.parametrize("step", [1, -1])
def test_bulk_input_that_is_summarized_at_once_is_kept(palace, memory, step):
    agent, model = agent_with(*[memory, summarizer()][::step])
    agent.invoke(chat(*"abcde"), config())
    assert "b" not in contents(model.prompts[0])
    assert said(palace, "t") == turns(*"abcde", "ok")


def test_input_that_a_guard_refused_is_not_stored_unredacted(palace, memory):
    @before_agent(can_jump_to=["end"])
    def refuse(state, runtime):
        return {"jump_to": "end"}

    agent_with(memory, refuse, PIIMiddleware("email"))[0].invoke(chat("I am al@example.com"))
    assert said(palace) == []


def test_a_structured_answer_is_kept_as_json(palace, memory):
    class City(BaseModel):
        name: str

    answers = [AIMessage("", tool_calls=[{"name": "City", "args": {"name": name}, "id": name}]) for name in "XY"]
    agent, _ = agent_with(memory, replies=answers, response_format=ToolStrategy(City), checkpointer=InMemorySaver())
    agent.invoke(chat("a"), config())
    assert agent.invoke(chat("b"), config())["structured_response"] == City(name="Y")
    assert said(palace, "t") == turns("a", '{"name":"X"}', "b", '{"name":"Y"}')


def test_only_the_text_of_content_blocks_is_kept(palace, memory):
    reply = AIMessage([{"type": "reasoning", "reasoning": "Hmm."}, {"type": "text", "text": "A wren."}])
    image = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}
    question = HumanMessage([{"type": "text", "text": "Which bird?"}, image], name="Ana")
    agent_with(memory, replies=[reply])[0].invoke({"messages": [("system", "Be brief."), question]})
    assert said(palace) == turns("Which bird?", "A wren.")
    assert palace.list(order="stored")[0].speaker == "Ana"


@pytest.mark.parametrize("thread", ["t", None])
@pytest.mark.parametrize("sync", [True, False])
async def test_an_agent_in_a_tool_recalls_but_does_not_speak_for_the_user(palace, memory, thread, sync):
    palace.add("The shed key is under the pot", pinned=True)
    inner, inner_model = agent_with(memory, replies=["Inner answer."])

    @tool
    def expert() -> str:
        """Ask an expert."""
        return inner.invoke(chat("Inner question"))["messages"][-1].text

    agent, _ = agent_with(memory, replies=[calls("expert"), "b"], tools=[expert])
    agent.invoke(chat("a"), config(thread)) if sync else await agent.ainvoke(chat("a"), config(thread))
    assert said(palace) == turns("a", "b")
    assert "under the pot" in memory_given(inner_model)


def test_agents_that_are_nodes_of_one_graph_share_its_conversation(palace, memory):
    nodes = [(name, agent_with(memory, replies=[name])[0]) for name in "bc"]
    graph = StateGraph(MessagesState).add_sequence(nodes).add_edge(START, "b").compile(checkpointer=InMemorySaver())
    graph.invoke(chat("a"), config())
    assert [text for _, text in said(palace, "t")] == list("abc")


def test_two_middlewares_in_one_agent_each_keep_the_turn(palace, memory):
    other = palace.for_tenant("team")
    agent_with(memory, PalaceMiddleware(other, name="team", wing="shop"))[0].invoke(chat("a"))
    assert said(palace) == said(other) == turns("a", "ok")
    assert other.count(wing="shop") == 2


def test_a_run_that_the_cache_has_dropped_repeats_nothing(palace, monkeypatch):
    monkeypatch.setattr("graphpalace_plugins.langchain.middleware.RUNS_KEPT", 1)
    memory = PalaceMiddleware(palace, tenant_key="user_id")
    agent, _ = agent_with(memory, replies=TOOL_REPLIES)
    for _ in agent.stream(chat("Weather?"), config(None, user_id="ana")):
        agent_with(memory)[0].invoke(chat("hello"), config(None, user_id="bo"))
    assert said(palace.for_tenant("ana")) == TOOL_TURN
