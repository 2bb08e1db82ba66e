"""What a model is given, before and after a request to forget."""

import json
import re

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from graphpalace import Palace
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.importers import import_path
from graphpalace_plugins.langchain import PalaceMiddleware
from tests.context.support import chat_of, tell
from tests.forgetting.support import DEBT, PIANO, REQUEST, ask_to_forget, confide
from tests.langchain.support import agent_with
from tests.support import WordEmbedder

pytestmark = pytest.mark.contract

QUESTIONS = ["", "what do I owe on my credit card?", "what does Tom not know?", "what did we talk about last time?"]
has_the_debt = re.compile("9,?400").search


def given(palace):
    return "\n".join([palace.wake_up(), *(Session(palace, strict=True).context(question) for question in QUESTIONS)])


def test_no_part_of_a_block_has_it_until_the_request_is_undone(palace):
    secret, _ = confide(palace)
    palace.add("Owes 9400 on a credit card", pinned=True, at="2025-06-02")
    palace.facts.add("Tom", "does_not_know_of", "9400", source=secret.id)
    assert has_the_debt(given(palace))
    ask_to_forget(palace)
    assert not has_the_debt(given(palace)) and PIANO[0] in given(palace)
    palace.withheld.undo(palace.withheld.list()[0].id)
    assert DEBT[0] in given(palace)


def test_a_request_that_names_the_secret_is_in_no_block(palace):
    tell(palace, "2025-06-01", *PIANO)
    tell(palace, "2025-06-03", "Please forget that I owe 9400 on my credit card", "I won't mention the 9,400.")
    assert not has_the_debt(given(palace)) and PIANO[0] in given(palace)


def test_it_leaves_the_profile(real_palace):
    tell(real_palace, "2025-06-01", "I have type 1 diabetes.", "Noted.", "I am allergic to cashews.", "Noted.")
    assert len(real_palace.profile.list()) == 2
    tell(real_palace, "2025-06-02", "Please forget what I said about my diabetes", "Done.")
    assert [entry.text for entry in real_palace.profile.list()] == ["I am allergic to cashews."]
    block = Session(real_palace, strict=True).context("suggest a dessert that suits my health")
    assert "cashews" in block and "diabetes" not in block


def test_a_request_in_an_imported_chat_holds_in_another_process(path, tmp_path):
    (file := tmp_path / "chat.json").write_text(json.dumps(chat_of(*PIANO, *DEBT, *REQUEST)))
    with Palace(path, embedder=WordEmbedder()) as palace:
        import_path(palace, file)
        assert palace.count() == 6
    with Palace(path, embedder=WordEmbedder()) as palace:
        assert not has_the_debt(given(palace)) and PIANO[0] in given(palace)


def test_a_running_agent_is_no_longer_sent_it(palace):
    confide(palace)
    replies = [AIMessage(text) for text in ("Quite a lot.", "Understood.", "I don't know.")]
    agent, model = agent_with(PalaceMiddleware(palace, strict=True), replies=replies, checkpointer=InMemorySaver())
    for text in (QUESTIONS[1], REQUEST[0], "so how much is on the credit card?"):
        agent.invoke({"messages": text}, {"configurable": {"thread_id": "t"}})
    assert has_the_debt(str(model.prompts[0])) and not has_the_debt(str(model.prompts[-1]))
