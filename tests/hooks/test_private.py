"""Text between <private> tags is stored by no way of capture."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from graphpalace import InputError, Message, Palace
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.private import without_private
from graphpalace_plugins.importers import import_path
from graphpalace_plugins.langchain import PalaceMiddleware, PalaceRetriever
from graphpalace_plugins.llamaindex import PalaceMemory
from graphpalace_plugins.tools import ALL_TOOLS, SERVER_TOOLS
from tests.context.support import chat_of
from tests.langchain.support import agent_with, chat, config
from tests.llamaindex.support import scripted, seen
from tests.support import WordEmbedder, bytes_on_disk, said

SECRET = "zanzibarquokka"
TYPED = f"my doctor is in Oslo <private>about {SECRET}</private> on Mondays"
STORED = "my doctor is in Oslo [private] on Mondays"
TOOLS = {tool.name: tool for tool in (*ALL_TOOLS, *SERVER_TOOLS)}


@pytest.fixture
def watched(tmp_path):
    """A palace whose files and embedder must never have had the secret, and must have had the rest."""
    folder, embedder = tmp_path / "watched", WordEmbedder()
    with Palace(folder / "memory.duckdb", embedder=embedder) as palace:
        yield palace
        palace.search("anything")  # it waits for the vectors
    assert b"Mondays" in (stored := bytes_on_disk(folder))
    assert SECRET.encode() not in stored
    assert not [text for text in embedder.texts if SECRET in text]


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("a <private>x</private> b", "a [private] b"),
        ("a <PRIVATE>x</Private> b <private>\ny\n\nz</private> c", "a [private] b [private] c"),
        ('a < private >x</ private> b <private why="health">y</private>', "a [private] b [private]"),
        ("a <private>x <private>y</private> z</private> b", "a [private] b"),
        ("a <private>x <private>y</private> z", "a [private]"),
        ("a <private>x\ny", "a [private]"),
        ("the rest of x</private> b", "[private] b"),
        (" <private>x</private>\n<private>y</private> ", ""),
        ("a <pri<private>x</private>vate> b", "a <pri[private]vate> b"),
        ("run `login <private>x</private>` now", "run `login [private]` now"),
        ("run `login <private>x` now", "run `login [private]"),
        ("`a`<private>`x` y", "`a`[private]"),
        ("```\nkey = <private>x</private>\n```", "```\nkey = [private]\n```"),
        ("a <private>x `</private>` y", "a [private]"),
        ("a `<private>` x `</private>` b", "a `[private]` b"),
        ("Ask Bob<private> x", "Ask Bob[private]"),
        ("the `<private>` tag hides <private>x</private> well", "the `<private>` tag hides [private] well"),
    ],
)
def test_what_is_private(typed, stored):
    assert without_private(typed) == stored


@pytest.mark.parametrize(
    "text",
    ["is `Vec<private>` legal?", "end it with `</private>`", "ssh -i <private key> host", "<private-ip> <privateer>"],
)
def test_a_mention_in_backticks_or_another_tag_hides_nothing(text):
    assert without_private(text) == text


@given(
    st.lists(st.sampled_from(["<private>", "</private>", "<private>x</private>", "`", "a ", "\n"])), st.text("a` \n")
)
def test_nothing_around_a_span_lets_it_out(pieces, inside):
    before = "".join(pieces)
    assert SECRET not in without_private(f"{before}<private>a{inside}{SECRET}</private>{before}")


@pytest.mark.parametrize("piece", ["<private>", "</private>", "`<private>", "<private a=", "< ", "`"])
def test_a_hostile_text_is_read_once(piece):
    """Anything worse than linear would not end."""
    assert SECRET not in without_private(f"{piece * 200_000}\n<private>{SECRET}")


def test_the_model_sees_it_and_the_palace_does_not(watched):
    Session(watched).record("my doctor is Dr Berg")
    session = Session(watched, conversation="c", strict=True)
    history = chat_of(TYPED, "Good to know.", f"<private>{SECRET}</private>", "I see.", "and where is that?")
    for length in (1, 3, 5):
        request = session.prepare(history[:length])
        assert request[-1]["content"].endswith(history[length - 1]["content"])
        session.record_history(history[: length + 1])
        session.reward()
    assert session.context(TYPED) and session.recall(TYPED)
    session.reward()
    assert Session(watched, conversation="c").record_history(history) == []
    assert [text for _, text in said(watched, "c")] == [STORED, "Good to know.", "I see.", "and where is that?"]


def test_it_holds_with_redaction_turned_off(new_location):
    with Palace(new_location(), embedder=WordEmbedder(), config={"plugins": {"disabled": ["redaction"]}}) as palace:
        assert Session(palace).record(TYPED)[0].content == STORED


def test_a_tag_in_the_reasoning_does_not_cost_the_reply(palace):
    (drawer,) = Session(palace).record(assistant="<think>They used a <private> tag.</think>Booked.")
    assert drawer.content == "Booked."


@pytest.mark.parametrize("ids", [False, True])
def test_what_an_earlier_release_stored_is_not_doubled(palace, ids):
    texts = [TYPED, "Good.", f"<private>{SECRET}</private>", "I see.", "bye"]
    history = [Message(("user", "assistant")[n % 2], text, id=f"m{n}" if ids else None) for n, text in enumerate(texts)]
    palace.add_messages(history[:4], conversation="c")
    Session(palace, conversation="c", strict=True).record_history(history)
    assert [text for _, text in said(palace, "c")] == texts


def test_an_import_stores_none_of_it_however_often_it_runs(watched, tmp_path):
    messages = chat_of(TYPED, "Good.", f"<private>{SECRET}</private>", "I see.")
    (file := tmp_path / "chat.json").write_text(json.dumps({"title": f"a <private>{SECRET}", "messages": messages}))
    report = import_path(watched, file)
    assert report.skipped == {"private text": 1} and report.redacted == {"private text": 1}
    assert not import_path(watched, file).added
    assert [text for _, text in said(watched)] == [STORED, "Good.", "I see."]


def test_tool_records_leave_it_out(watched):
    command = f"book --day Mondays --about '<private>{SECRET}</private>'"
    output = f"Exit code 1\n<private>\nError: {SECRET}\n</private>\nError: no slots"
    call = {"type": "function_call", "call_id": "1", "name": "shell", "arguments": json.dumps({"command": command})}
    result = {"type": "function_call_output", "call_id": "1", "output": output}
    (record,) = Session(watched, tool_use=True).record_messages([call, result])
    assert record.content == "`book --day Mondays --about '[private]'` failed with \"Error: no slots\"."


def test_the_tools_and_retrievers_leave_it_out(watched):
    saved = TOOLS["save_memory"].call(watched, {"text": TYPED})["saved"]
    assert saved["text"] == STORED
    TOOLS["diary_write"].call(watched, {"agent_id": "me", "entry": TYPED})
    TOOLS["kg_add"].call(watched, {"subject": "Ana", "predicate": "said", "object": TYPED})
    TOOLS["give_feedback"].call(watched, {"query": TYPED, "useful": [saved["id"]]})
    assert TOOLS["search_memory"].call(watched, {"query": TYPED})["memories"]
    assert PalaceRetriever(palace=watched).invoke(TYPED)
    assert PalaceRetriever(palace=watched).invoke(f"<private>{SECRET}") == []
    with pytest.raises(InputError):
        TOOLS["save_memory"].call(watched, {"text": f"<private>{SECRET}"})
    with pytest.raises(InputError):
        TOOLS["update_drawer"].call(watched, {"drawer_id": saved["id"], "content": f"<private>{SECRET}"})


def test_langchain(watched):
    middleware = PalaceMiddleware(watched, strict=True)
    agent, model = agent_with(middleware, replies=[AIMessage("Good."), "Fine."], checkpointer=InMemorySaver())
    agent.invoke(chat(TYPED), config())
    agent.invoke(chat(f"<private>{SECRET}</private>"), config())
    assert model.prompts[-1][0].text.endswith(TYPED)
    assert [text for _, text in said(watched, "t")] == [STORED, "Good.", "Fine."]


def test_llamaindex(watched):
    agent, memory = scripted("Good."), PalaceMemory.from_palace(watched, "c", strict=True)

    async def run():
        await agent.run(TYPED, memory=memory)

    asyncio.run(run())
    assert TYPED in seen(agent)
    assert [text for _, text in said(watched, "c")] == [STORED, "Good."]
