from dataclasses import replace
from difflib import SequenceMatcher

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphpalace import InputError, Message
from graphpalace.writing.alignment import _Matcher, align
from tests.support import said

pytestmark = pytest.mark.contract


def chat(script):
    return [Message("user", word) for word in script.split()]


def script(palace, conversation="c"):
    return " ".join(text for _, text in said(palace, conversation))


def send(palace, words, conversation="c"):
    return palace.add_messages(chat(words), conversation=conversation, transcript=True)


def test_a_message_keeps_its_fields(palace):
    message = Message(
        role="user", content="I moved to Oslo", speaker="Ana", id="m1", at="2025-01-02", metadata={"a": 1}
    )
    (drawer,) = palace.add_messages([message], conversation="c", wing="shop")
    assert palace.get(drawer.id) == drawer
    assert (drawer.kind, drawer.role, drawer.speaker, drawer.message_id) == ("message", "user", "Ana", "m1")
    assert (drawer.conversation, drawer.position, drawer.wing, drawer.metadata) == ("c", 0, "shop", {"a": 1})


def test_without_ids_two_equal_replies_are_two_messages(palace):
    palace.add_messages(chat("yes yes"), conversation="c")
    palace.add_messages(chat("yes"), conversation="c")
    assert script(palace) == "yes yes yes"


def test_with_an_id_a_message_is_stored_once_in_each_conversation(palace):
    message = Message("user", "hello", id="m1")
    assert len(palace.add_messages([message, message], conversation="c")) == 1
    assert palace.add_messages([message], conversation="c") == []
    assert len(palace.add_messages([message], conversation="d")) == 1


def test_new_text_under_a_known_id_replaces_in_place(palace):
    palace.add_messages([Message("user", "draft", id="1"), Message("user", "next", id="2")], conversation="c")
    palace.add_messages([Message("user", "final", id="1")], conversation="c")
    assert script(palace) == "final next"


def test_sending_a_message_again_does_not_undo_an_edit(palace):
    (drawer,) = palace.add_messages([Message("user", "secret", id="1")], conversation="c")
    palace.update(drawer.id, content="edited")
    palace.add_messages([Message("user", "secret", id="1")], conversation="c")
    send(palace, "secret")
    assert script(palace) == "edited"


def test_a_note_cannot_take_a_messages_id(palace):
    (drawer,) = palace.add_messages(chat("hello"))
    with pytest.raises(InputError, match="update"):
        palace.add("other", id=drawer.id)


def test_with_no_conversation_each_call_is_its_own(palace):
    first, second = (palace.add_messages(chat("yes"))[0] for _ in range(2))
    assert first.conversation != second.conversation
    for text in ("one", "one", "two"):
        palace.add_messages([Message("user", text, id="m1")])
    assert palace.count() == 4


def test_blank_messages_are_skipped(palace):
    assert len(palace.add_messages([Message("user", "hi"), Message("assistant", " ")])) == 1


@pytest.mark.parametrize(
    ("stored", "sent", "result"),
    [
        ("a b", "a b c", "a b c"),
        ("a b c d e f", "e f", "a b c d e f"),
        ("a b c", "b c d", "a b c d"),
        ("yes ok", "yes ok yes ok", "yes ok yes ok"),
        ("yes ok q a", "q a yes ok", "yes ok q a yes ok"),
        ("q1 ok", "q2 ok", "q1 ok q2 ok"),
        ("q old", "q new", "q old new"),
        ("a c", "a b c", "a b c"),
        ("c d", "a b c d", "a b c d"),
    ],
)
def test_a_transcript_adds_only_what_is_new(palace, stored, sent, result):
    send(palace, stored)
    send(palace, sent)
    assert send(palace, sent) == []
    assert script(palace) == result


def test_a_transcript_with_fresh_ids_is_matched_by_text(palace):
    palace.add_messages([Message("user", "a", id="1")], conversation="c")
    palace.add_messages([Message("user", "a", id="9"), Message("user", "b", id="8")], conversation="c", transcript=True)
    assert script(palace) == "a b"


def test_a_transcript_of_no_conversation_is_matched_everywhere(palace):
    first, _ = send(palace, "a b")
    palace.delete(first.id)
    assert [drawer.content for drawer in send(palace, "a b c", conversation=None)] == ["c"]
    added = palace.add_messages(chat("b c d"), conversation="e", transcript="any")
    assert [(drawer.conversation, drawer.content) for drawer in added] == [("e", "d")]


@given(stored=st.lists(st.integers(0, 3), max_size=10), sent=st.lists(st.integers(0, 3), max_size=10))
def test_alignment_loses_nothing_and_is_idempotent(stored, sent):
    steps = align(stored, sent)
    assert [old for old, _ in steps if old is not None] == list(range(len(stored)))
    assert [new for _, new in steps if new is not None] == list(range(len(sent)))
    assert all(stored[old] == sent[new] for old, new in steps if old is not None and new is not None)
    merged = [sent[new] if old is None else stored[old] for old, new in steps]
    assert len(align(merged, sent)) == len(merged)


@pytest.mark.parametrize("ids", [True, False])
def test_a_deleted_message_stays_deleted(palace, ids):
    messages = [replace(message, id=message.content if ids else None) for message in chat("a secret b")]
    palace.delete(palace.add_messages(messages, conversation="c")[1].id)
    palace.purge()
    palace.add_messages(messages, conversation="c", transcript=not ids)
    send(palace, "start a secret b")
    send(palace, "start a secret b end")
    assert script(palace) == "start a b end"


def test_a_tombstone_blocks_neither_new_messages_nor_add(palace):
    palace.delete(send(palace, "yes")[0].id)
    send(palace, "yes yes")
    palace.add_messages(chat("yes"), conversation="c")
    palace.add("yes")
    assert palace.count() == 3


@pytest.mark.parametrize("erase", [lambda p: p.erase_conversation("c"), lambda p: p.erase_tenant("default")])
def test_an_erased_chat_stays_erased_and_its_ids_can_be_used_again(palace, erase):
    old = [Message("user", "a", id="1"), Message("user", "b", id="2")]
    palace.add_messages(old, conversation="c")
    assert erase(palace) == 2
    assert palace.add_messages(old, conversation="c") == send(palace, "a b") == []
    palace.add_messages([Message("user", "new", id="1")], conversation="c")
    assert script(palace) == "new"


def test_white_space_does_not_bring_a_deleted_message_back(palace):
    palace.delete(palace.add_messages([Message("user", "An  answer.\n")], conversation="c")[0].id)
    assert palace.add_messages([Message("user", "An answer.")], conversation="c", transcript=True) == []


def test_an_erased_message_with_a_unique_id_stays_out_whatever_it_says(palace):
    message = Message("user", "patient 123", id="0f8fad5b-d9cb-469f-a165-70867728950e")
    palace.add_messages([message], conversation="c")
    palace.erase_conversation("c")
    assert palace.add_messages([replace(message, content="patient [id]")], conversation="c") == []


def test_a_fork_of_a_chat_does_not_bring_back_what_was_deleted(palace):
    palace.delete(send(palace, "a secret b")[1].id)
    for _ in range(2):
        send(palace, "a secret b c", conversation="fork")
    send(palace, "x secret", conversation="unrelated")
    assert (script(palace, "fork"), script(palace, "unrelated")) == ("a b c", "x secret")


def test_a_growing_transcript_of_any_conversation_keeps_a_second_yes(palace):
    send(palace, "old yes yes")
    for words in ("old q1", "old q1 yes", "old q1 yes q2 yes"):
        palace.add_messages(chat(words), conversation="d", transcript="any")
    assert script(palace, "d") == "q1 yes q2 yes"


def test_tombstones_keep_to_their_tenant(palace):
    palace.delete(send(palace, "a")[0].id)
    assert len(send(palace.for_tenant("other"), "a")) == 1


def test_a_screen_must_be_a_function(palace):
    with pytest.raises(InputError, match="screen must be a function"):
        palace.add_messages([Message("user", "hello")], screen=5)


def test_a_screen_sees_each_message_once_and_its_choice_lasts(palace):
    seen = []

    def screen(message):
        seen.append(message.content)
        return None if message.content == "private" else replace(message, content=message.content.upper())

    for words in ("a private", "a private b"):
        palace.add_messages(chat(words), conversation="c", transcript=True, screen=screen)
    send(palace, "a private b")
    assert seen == ["a", "private", "b"]
    assert script(palace) == "A B"


def test_a_write_that_lands_during_screening_is_not_doubled(palace):
    def screen(message):
        send(palace, "a")
        return message

    palace.add_messages(chat("a b"), conversation="c", transcript=True, screen=screen)
    assert script(palace) == "a b"


def test_a_dry_run_tells_what_would_be_stored_and_stores_nothing(palace):
    chat = [Message("user", text, id=text) for text in ("kept", "deleted", "new")]
    palace.delete(palace.add_messages(chat[:2], conversation="c")[1].id)
    planned = palace.add_messages(chat, conversation="c", dry_run=True)
    assert [(drawer.content, drawer.position) for drawer in planned] == [("new", 2)]
    assert palace.count() == 1


def test_the_same_words_on_another_day_are_not_a_fork_of_an_erased_chat(palace):
    def session(name, at):
        return [Message("user", text, id=f"{name}-{text}".ljust(36, "0"), at=at) for text in ("run the tests", "Done.")]

    palace.add_messages(session("a", "2025-06-01T10:59"), conversation="a")
    palace.erase_conversation("a")
    assert palace.add_messages(session("b", "2025-06-01T11:01"), conversation="fork", transcript=True) == []
    assert len(palace.add_messages(session("z", "2025-06-02T10:59"), conversation="z", transcript=True)) == 2


def test_a_log_is_compared_only_from_its_position(palace):
    def send(start, *texts):
        log = [Message("user", text).from_position(start) for text in texts]
        return [drawer.position for drawer in palace.add_messages(log, conversation="c", transcript=True)]

    assert send(0, "yes", "done", "yes", "done") == [0, 1, 2, 3]
    assert send(2, "yes", "done", "yes", "done") == [4, 5]
    assert send(4, "first", "done", "yes") == [4]
    assert send(50, "yes") == [7]
    with pytest.raises(InputError, match="position"):
        send(-1, "yes")


@given(st.lists(st.integers(0, 3)), st.lists(st.integers(0, 3)))
def test_runs_are_those_that_difflib_finds(stored, sent):
    expected = SequenceMatcher(None, stored, sent, autojunk=False).get_matching_blocks()
    assert _Matcher(stored, sent).get_matching_blocks() == expected
