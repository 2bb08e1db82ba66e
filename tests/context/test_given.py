"""The record of what was given. Each call of `blocks` is a new session, as in another worker."""

import pytest

from graphpalace import Palace, StorageError
from graphpalace_plugins.hooks import Session, hookimpl
from tests.context.support import blocks, chat_of
from tests.support import WordEmbedder, contents, stored_bytes

pytestmark = pytest.mark.contract

CHAT = ["When did the ferry leave?", "At six.", "What was the locker code?", "4417.", "What was the ferry called?"]


@pytest.fixture
def palace(path, clock):
    with Palace(path, embedder=WordEmbedder(), clock=clock) as palace:
        palace.add("The ferry did leave at six", id="ferry", kind="document")
        palace.add("The locker code was 4417zqx", id="locker", kind="document")
        yield palace


def play(palace, **options):
    return [blocks(palace, *CHAT[:turn], **options) for turn in (1, 3, 5)]


@pytest.mark.parametrize("conversation", ["c", None])
def test_each_request_extends_the_last_whatever_has_been_stored_since(palace, clock, conversation):
    before = []
    for turn in (1, 3, 5):
        given = blocks(palace, *CHAT[:turn], conversation=conversation)
        assert given[:-1] == before
        before = given
        palace.add(f"The ferry did leave late {turn}")
        clock.advance(days=1)
    assert "at six" in before[0] and "".join(before).count("at six") == "".join(before).count("4417zqx") == 1


def test_a_retry_gets_the_same_block_and_one_record(palace):
    assert blocks(palace, CHAT[0]) == blocks(palace, CHAT[0]) != [""]
    assert len(palace.given.list("c")) == 1


def test_a_history_that_was_cut_is_given_its_memories_again(palace):
    assert "at six" not in play(palace)[-1][-1]
    assert "at six" in blocks(palace, "Summary: we spoke of boats.", "Yes.", "When did the ferry leave?")[-1]


def test_another_tenant_or_conversation_is_never_resent_a_block(palace):
    play(palace)
    assert blocks(palace.for_tenant("other"), *CHAT) == ["", "", ""]
    assert blocks(palace, *CHAT, conversation="d")[:2] == ["", ""]


@pytest.mark.parametrize("change", ["delete", "edit", "expire"])
def test_a_memory_that_is_gone_leaves_the_chat_and_the_file(palace, path, clock, change):
    assert "4417zqx" in "".join(play(palace)[-1])
    if change == "delete":
        palace.delete("locker")
    else:
        palace.update("locker", **{"content": "none"} if change == "edit" else {"expires_at": "2025-06-16"})
    clock.advance(days=2)
    after = "".join(blocks(palace, *CHAT))
    assert "at six" in after and "4417zqx" not in after
    palace.purge()
    assert b"4417zqx" not in stored_bytes(path)


def test_a_retracted_fact_and_a_plugins_text_leave_too(palace):
    class Opening:
        @hookimpl
        def graphpalace_wake_up(self, event):
            return "Quoting the locker code."

    palace.facts.add("ferry", "is called", "Petrel")
    chat = ["Is the ferry fast?", "Yes.", "thanks"]
    (first,) = blocks(palace, chat[0], plugins=[Opening()])
    assert "Petrel" in first and "Quoting" in first
    palace.facts.retract("ferry", "is called", "Petrel")
    palace.delete("locker")
    assert not any(word in blocks(palace, *chat)[0] for word in ("Petrel", "Quoting"))


def test_only_a_hash_of_a_question_that_was_not_captured_is_kept(palace, path):
    Session(palace, conversation="c").prepare(chat_of("When did the ferry leave for Xanadu?"))
    (given,) = palace.given.list("c")
    assert given.question is None and given.items[0].source == "ferry"
    assert b"Xanadu" not in stored_bytes(path)


def test_last_recall_and_reward_work_in_another_session_until_erasure(palace):
    first = Session(palace, conversation="c")
    first.prepare(chat_of(CHAT[0]))
    first.record_history(chat_of(*CHAT[:2]))
    second = Session(palace, conversation="c", strict=True)
    assert contents(second.last_recall)[0] == "The ferry did leave at six"
    second.reward()
    assert [hit.drawer.id for hit in palace.search(CHAT[0]) if hit.why.get("trail")] == ["ferry"]
    palace.erase_conversation("c")
    assert first.last_recall == second.last_recall == palace.given.list("c") == []


def test_records_expire_a_month_after_the_chats_last_turn(palace, clock):
    for turn in (1, 3):
        blocks(palace, *CHAT[:turn])
        clock.advance(days=20)
    assert len(palace.given.list("c")) == 2
    clock.advance(days=11)
    assert palace.given.list("c") == []


def test_a_palace_that_cannot_be_written_keeps_them_in_memory(palace, monkeypatch, caplog):
    def refuse(tenant):
        raise StorageError("The disk is full.")

    monkeypatch.setattr(palace._engine, "write", refuse)
    first, second, third = play(palace)
    assert "at six" in first[0] and second[:1] == first and third[:2] == second
    assert "disk is full" in caplog.text


def test_a_running_chat_is_told_of_a_changed_pin_and_of_a_new_day(palace, clock):
    note = palace.add("Never suggest peanuts", pinned=True)
    chat = ["hello", "Hi.", "thanks", "Welcome.", "ok", "Good.", "yes"]
    assert "peanuts" in blocks(palace, *chat[:1])[0]
    palace.update(note.id, content="Never suggest sesame")
    assert ["sesame" in block for block in blocks(palace, *chat[:3])] == [False, True]
    clock.advance(days=1)
    assert (
        blocks(palace, *chat[:5])[-1]
        == "<graphpalace_memory>\nToday is Mon 2025-06-16 (UTC).\n</graphpalace_memory>\n\n"
    )
    assert blocks(palace, *chat)[-1] == ""


def test_last_recall_has_a_hit_that_was_in_view_already(palace):
    palace.add("I do drive a blue car", pinned=True)
    blocks(palace, "hello")
    assert "blue car" not in blocks(palace, "hello", "Hi.", "Which car do I drive?")[-1]
    assert contents(Session(palace, conversation="c").last_recall)[0] == "I do drive a blue car"
