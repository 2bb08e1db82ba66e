"""`Session.prepare` and `record_history` on each form of message."""

import copy

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from graphpalace import InputError, Message
from graphpalace_plugins.hooks import Session
from tests.support import said

ASKED, REPLY = "When does the ferry leave?", "At six."
FORMS = {
    "openai": [
        {"role": "developer", "content": "Be kind."},
        {"role": "user", "content": ASKED},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "6", "tool_call_id": "1"},
        {"role": "assistant", "content": f"<think>A guess.</think>{REPLY}"},
    ],
    "responses": [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": [{"type": "input_text", "text": ASKED}]},
        {"type": "function_call", "call_id": "1"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]},
    ],
    "anthropic": [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": [{"type": "text", "text": ASKED}]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "1"}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "6"}]},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": REPLY}]},
    ],
    "bedrock": [
        {"role": "system", "content": [{"text": "Be kind."}]},
        {"role": "user", "content": [{"text": ASKED}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "1"}}]},
        {"role": "assistant", "content": [{"text": REPLY}]},
    ],
    "langchain": [SystemMessage("Be kind."), HumanMessage(ASKED), ToolMessage("6", tool_call_id="1"), AIMessage(REPLY)],
    "other roles": [("system", "Be kind."), {"role": "Human", "content": ASKED}, ("ai", REPLY)],
    "ours": [Message("system", "Be kind."), Message("human", ASKED), Message("ai", REPLY)],
}


@pytest.mark.parametrize("form", FORMS)
def test_only_the_users_message_changes_and_only_what_was_said_is_kept(palace, form):
    palace.add("The ferry does leave at six")
    chat, messages = Session(palace, conversation="c", strict=True), copy.deepcopy(FORMS[form])
    first = chat.prepare(messages[:2])
    request = chat.prepare(messages)
    assert messages == FORMS[form]
    assert "does leave at six" in str(request[1]) and type(request[1]) is type(messages[1])
    assert request == [*first, *messages[2:]] and first[0] == messages[0]
    assert chat.prepare(request) == request
    for history in (messages, request):
        chat.record_history(history)
        assert said(palace, "c") == [("user", ASKED), ("assistant", REPLY)]


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([{"role": "customer", "content": "Hi"}], "'customer'"),
        ([{"content": "Hi"}], "missing"),
        ([{"role": "user", "content": 5}], "not int"),
        ([{"type": "user", "text": "Hi"}], "content must be"),
        ("Hi", "must be a list"),
    ],
)
def test_what_is_not_understood_is_refused_or_logged(palace, caplog, messages, cause):
    with pytest.raises(InputError, match=cause):
        Session(palace).prepare(messages)
    with pytest.raises(InputError, match=cause):
        Session(palace, strict=True).record_history(messages)
    assert Session(palace).record_history(messages) == [] and cause in caplog.text


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("<think>\nA guess.\n</think>\n\nSoup.", ["Soup."]),
        ("A guess.\n</think>\n\nSoup.", ["Soup."]),
        ("<think>Cut off as it", []),
        ("<think> tags hold reasoning.", ["<think> tags hold reasoning."]),
    ],
)
def test_reasoning_is_not_captured(palace, reply, kept):
    assert [drawer.content for drawer in Session(palace, strict=True).record(assistant=reply)] == kept


def test_a_message_that_only_mentions_our_tags_is_sent_as_it_is(palace):
    messages = [{"role": "user", "content": "what does <graphpalace_memory>x</graphpalace_memory> mean?"}]
    assert Session(palace).prepare(messages) == messages
