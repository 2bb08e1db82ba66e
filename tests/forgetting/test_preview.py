import pytest

from graphpalace import InputError, Palace
from graphpalace_plugins.hooks import Session
from tests.context.support import blocks, chat_of, tell
from tests.forgetting.support import DEBT, PIANO, REQUEST, ask_to_forget, confide
from tests.support import WordEmbedder, contents, stored_bytes

pytestmark = pytest.mark.contract


def test_a_preview_deletes_nothing_until_it_is_applied_and_then_only_what_it_showed(palace):
    confide(palace), confide(palace.for_tenant("other"))
    preview = palace.forget("the credit card")
    assert (contents(preview.drawers), palace.count()) == (DEBT, 4)
    palace.add("a credit card for travel")
    assert (preview.apply(), preview.apply()) == (2, 0)
    assert contents(palace.list(order="stored")) == [*PIANO, "a credit card for travel"]
    assert palace.for_tenant("other").count() == 4


@pytest.mark.parametrize("query", ["credit card", "forget what I said about the credit card"])
def test_it_takes_notes_and_the_request_too(palace, query):
    confide(palace), ask_to_forget(palace), palace.add("Has a credit card debt", pinned=True)
    preview = palace.forget(query)
    assert contents(preview.drawers) == [*DEBT, *REQUEST, "Has a credit card debt"]
    preview.apply()
    assert palace.withheld.list() == []


def test_a_topic_that_never_came_up_finds_nothing(real_palace):
    assert real_palace.forget("my divorce").drawers == ()
    confide(real_palace)
    preview = real_palace.forget("my divorce")
    assert (preview.drawers, preview.apply()) == ((), 0)


def test_it_finds_a_topic_however_often_it_came_up(palace):
    palace.add_many([f"Zorblat invoice {number}" for number in range(150)] + PIANO)
    assert palace.forget("Zorblat").apply() == 150


@pytest.mark.parametrize("query", ["", "  ", None, 5])
def test_a_query_must_be_text(palace, query):
    with pytest.raises(InputError, match="Give a topic" if query is None else "The query"):
        palace.forget(query)


def test_a_history_that_is_sent_again_does_not_bring_it_back(palace):
    chat, history = Session(palace, conversation="c", strict=True), chat_of(*DEBT, *PIANO)
    chat.record_history(history)
    palace.forget("credit card").apply()
    chat.record_history(history)
    assert contents(palace.list(order="stored")) == PIANO


def test_after_a_purge_no_byte_is_left(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        confide(palace)
        tell(palace, "2025-06-03", "I am treated at the zqvornik clinic", "Is zqvornik far?")
        assert "zqvornik" in blocks(palace, "where am I treated?")[0]
        tell(palace, "2025-06-04", "forget what I said about the zqvornik clinic", "I won't mention zqvornik.")
        (request,) = palace.withheld.list()
        traces = [b"zqvornik", request.id.encode()]
        assert all(trace in stored_bytes(path) for trace in traces)
        assert palace.forget("the zqvornik clinic").apply() == 4
        palace.purge()
        assert [trace for trace in traces if trace in stored_bytes(path)] == []
