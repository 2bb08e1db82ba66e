import pytest

from graphpalace import InputError, Message, matching_spans
from tests.support import contents

pytestmark = pytest.mark.contract


@pytest.fixture
def chats(palace, clock):
    palace.add_messages([Message("system", "Be kind"), Message("user", "tea first")], conversation="early")
    clock.advance(days=1)
    late = [Message("user", "tea again", speaker="Ana"), Message("assistant", "green tea", at="2020-01-01")]
    palace.add_messages(late, conversation="late")
    palace.add("a note on tea", pinned=True)
    palace.for_tenant("other").add_messages([Message("user", "not ours", speaker="Zed")], conversation="early")
    return palace


def test_conversations_are_listed_latest_first_and_read_in_order(chats, clock):
    late, early = chats.conversations.list()
    assert (late.name, late.messages, late.last_at, early.opening.content) == ("late", 2, clock(), "tea first")
    assert chats.conversations.list(limit=1, offset=1) == [early] and chats.conversations.list(offset=2) == []
    assert contents(chats.get_many(chats.conversations.ids("late"))) == ["tea again", "green tea"]
    chats.update(early.opening.id, expires_at=clock())
    assert chats.conversations.list()[1].opening.content == "Be kind" and chats.conversations.ids("none") == []
    with pytest.raises(InputError, match="limit"):
        chats.conversations.list(limit=-1)


def test_a_speaker_is_a_name_or_else_a_role(chats):
    assert chats.conversations.speakers() == {"Ana": 1, "assistant": 1, "system": 1, "user": 1}
    for speaker, said in {"Ana": ["tea again"], "user": ["tea first"], "Zed": []}.items():
        assert contents(chats.list(speaker=speaker)) == contents(chats.search("tea", speaker=speaker)) == said
    assert (contents(chats.list(pinned=True)), chats.count(pinned=False)) == (["a note on tea"], 4)


@pytest.mark.duckdb
def test_matching_words_are_those_that_search_matches():
    text = "She ran to the Café 😀 in 東京都, running parse_args."
    found = [text[start:end] for start, end in matching_spans("the runs cafe 東京 args", text)]
    assert found == ["ran", "Café", "東", "京", "running", "parse_args"]
