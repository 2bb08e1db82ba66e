import subprocess
import sys

import pytest
from langchain_core import messages as m
from langchain_core.runnables.history import RunnableWithMessageHistory

from graphpalace import InputError, Palace
from graphpalace_plugins.cli.scripted_langchain import ScriptedChatModel
from graphpalace_plugins.langchain import PalaceChatMessageHistory
from tests.support import WordEmbedder

USAGE = {"input_tokens": 1, "output_tokens": 2, "total_tokens": 3}
EVERY_KIND = [
    m.SystemMessage("Be brief"),
    m.HumanMessage("yes", id="1", name="Ana"),
    m.HumanMessage("yes", id="1", name="Ana"),
    m.HumanMessage(["Look", {"type": "image", "base64": "AAAA", "mime_type": "image/png"}]),
    m.AIMessage("", tool_calls=[{"name": "f", "args": {"a": [1]}, "id": "c"}], usage_metadata=USAGE),
    m.AIMessage([], invalid_tool_calls=[{"name": "f", "args": "{", "id": "d", "error": "bad"}]),
    m.ToolMessage(" \0", tool_call_id="c", artifact={"rows": 2}, status="error"),
    m.FunctionMessage("42", name="f"),
    m.ChatMessage("Order", role="judge", additional_kwargs={"a": 1}, response_metadata={"b": None}),
    m.RemoveMessage("1"),
    m.AIMessageChunk("par", tool_call_chunks=[{"name": "f", "args": '{"a', "id": "e", "index": 0}]),
    m.HumanMessageChunk("a"),
    m.SystemMessageChunk("a"),
    m.ToolMessageChunk("a", tool_call_id="c"),
    m.FunctionMessageChunk("a", name="f"),
    m.ChatMessageChunk("a", role="judge"),
]

APPEND = """
import sys
from graphpalace import Palace
from graphpalace_plugins.langchain import PalaceChatMessageHistory
history = PalaceChatMessageHistory(Palace(sys.argv[1]), "s")
for n in range(15):
    history.add_messages([("user", f"{sys.argv[2]} {n}"), ("assistant", f"{sys.argv[2]} {n}")])
"""


def test_every_kind_of_message_round_trips_and_none_is_embedded(path):
    embedder = WordEmbedder()
    with Palace(path, embedder=embedder) as palace:
        PalaceChatMessageHistory(palace, "s").add_messages(EVERY_KIND)
    with Palace(path, embedder=embedder) as palace:
        assert PalaceChatMessageHistory(palace, "s").messages == EVERY_KIND
        assert embedder.texts == [] and palace.count() == 0


async def test_a_chain_remembers_each_session_apart(palace):
    chain = RunnableWithMessageHistory(ScriptedChatModel(), lambda id: PalaceChatMessageHistory(palace, id))
    for session in "aab":
        await chain.ainvoke("Hello", {"configurable": {"session_id": session}})
    a, b = (PalaceChatMessageHistory(palace, session) for session in "ab")
    assert (len(a.messages), len(b.messages)) == (4, 2)
    assert PalaceChatMessageHistory(palace.for_tenant("ana"), "a").messages == []
    kept = a.messages = a.messages[-1:]
    assert a.messages == kept
    await a.aclear()
    assert (len(a.messages), len(b.messages)) == (0, 2)


@pytest.mark.parametrize(
    "bad", [m.BaseMessage("a", type="odd"), m.ToolMessage("a", tool_call_id="c", artifact=b"x"), 3]
)
def test_a_message_that_would_not_come_back_is_refused(palace, bad):
    history = PalaceChatMessageHistory(palace, "s")
    with pytest.raises(InputError):
        history.add_messages([m.HumanMessage("fine"), bad])
    assert history.messages == []


def test_appends_from_several_processes_keep_their_order(path):
    writers = [subprocess.Popen([sys.executable, "-c", APPEND, path, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    with Palace(path) as palace:
        said = [message.text for message in PalaceChatMessageHistory(palace, "s").messages]
    assert said[::2] == said[1::2]
    for name in "abc":
        assert [text for text in said[::2] if text[0] == name] == [f"{name} {n}" for n in range(15)]


def test_imports_survive_the_removal_of_the_base_class():
    code = """
import langchain.agents, langchain_core.chat_history
del langchain_core.chat_history.BaseChatMessageHistory
from graphpalace import Palace
from graphpalace_plugins.langchain import *
history = PalaceChatMessageHistory(Palace(":memory:"), "s")
history.add_messages([("user", "Hello")])
print(history.messages[0].text)
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "Hello\n"


def test_a_replacement_that_is_cut_short_never_leaves_both_histories(palace, monkeypatch):
    def interrupt(*ids, **options):
        raise KeyboardInterrupt

    history = PalaceChatMessageHistory(palace, "chat")
    history.add_user_message("Old")
    monkeypatch.setattr(palace, "delete_many", interrupt)
    with pytest.raises(KeyboardInterrupt):
        history.messages = [m.HumanMessage("New")]
    assert [message.text for message in history.messages] == ["New"]
