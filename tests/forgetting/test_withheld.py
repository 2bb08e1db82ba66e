import io
from contextlib import contextmanager

import pytest

from graphpalace import InputError, Message, NotFoundError, Palace, StorageError
from graphpalace.engine import Engine
from graphpalace_plugins.hooks import Session
from tests.context.support import blocks, tell
from tests.forgetting.support import DEBT, PIANO, REQUEST, ask_to_forget, confide, hidden
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.contract


def test_a_request_withholds_the_topic_its_replies_and_itself_and_deletes_nothing(palace):
    confide(palace)
    assert hidden(palace) == set()
    asking, _ = ask_to_forget(palace)
    (request,) = palace.withheld.list()
    assert (request.message.id, contents(request.drawers)) == (asking.id, [*DEBT, *REQUEST])
    assert palace.count() == 6 and DEBT[0] in contents(palace.search("credit card"))


def test_an_undone_request_stays_undone_in_every_process(path):
    with Palace(path, embedder=WordEmbedder()) as palace, Palace(path, embedder=WordEmbedder()) as other:
        confide(palace), ask_to_forget(palace)
        assert hidden(other) == {*DEBT, *REQUEST}
        palace.withheld.undo(palace.withheld.list()[0].id)
        assert hidden(other) == set()
    with Palace(path, embedder=WordEmbedder()) as palace:
        palace.reembed(WordEmbedder("other"))
        tell(palace, "2025-05-01", "my credit card has a high limit")
        assert (palace.withheld.list(), hidden(palace)) == ([], set())


def test_undo_refuses_an_unknown_id(palace):
    with pytest.raises(NotFoundError, match="No request to forget has the id 'nope'"):
        palace.withheld.undo("nope")
    with pytest.raises(InputError):
        palace.withheld.undo(None)


def test_what_two_requests_withhold_needs_both_undone(palace):
    confide(palace), ask_to_forget(palace)
    tell(palace, "2025-06-04", "never mention my credit card again")
    first, second = palace.withheld.list()
    palace.withheld.undo(first.id)
    assert DEBT[0] in hidden(palace)
    palace.withheld.undo(second.id)
    assert hidden(palace) == set()


def test_a_request_that_names_the_secret_is_withheld(palace):
    tell(palace, "2025-06-03", "Please forget that I owe 9400", "I won't mention the 9,400.", *PIANO)
    assert hidden(palace) == {"Please forget that I owe 9400", "I won't mention the 9,400."}


def test_replies_that_repeat_it_are_withheld_whenever_they_come(palace):
    chat = Session(palace, conversation="c", strict=True)
    chat.record(*DEBT), chat.record(*REQUEST)
    assert hidden(palace) == {*DEBT, *REQUEST}
    chat.record("which sofa is best?", "With 9,400 outstanding, a used one."), chat.record(*PIANO)
    assert hidden(palace) == {*DEBT, *REQUEST, "With 9,400 outstanding, a used one."}


@pytest.mark.parametrize(
    ("turns", "secret"),
    [
        ([*PIANO, *DEBT, "forget I said that", "Done."], DEBT),
        ([*PIANO, "don't remember what I'm about to say", "Go on.", *DEBT], DEBT),
        ([*PIANO, "Off the record, I failed the drug test", "I see."], ["Off the record, I failed the drug test"]),
    ],
)
def test_a_request_may_point_at_a_message(palace, turns, secret):
    tell(palace, "2025-06-02", *turns)
    assert set(secret) <= hidden(palace) and hidden(palace).isdisjoint(PIANO)


def test_a_request_may_be_about_the_chat_or_everything(palace):
    tell(palace, "2025-06-01", *PIANO)
    tell(palace, "2025-06-02", *DEBT, "forget this conversation")
    assert hidden(palace) == {*DEBT, "forget this conversation"}
    tell(palace, "2025-06-03", "forget everything you know about me")
    assert len(hidden(palace)) == palace.count()


def test_a_correction_keeps_what_holds_instead(palace):
    tell(palace, "2025-06-01", "the launch is in May")
    tell(palace, "2025-06-02", "forget what I said about the launch, it's actually in June")
    assert hidden(palace) == {"the launch is in May"}


def test_older_chats_that_are_imported_later_are_covered_and_newer_ones_are_not(palace):
    ask_to_forget(palace)
    assert hidden(palace) == set(REQUEST)
    confide(palace), tell(palace, "2025-06-09", "I have a new credit card for travel")
    assert hidden(palace) == {*DEBT, *REQUEST}


def test_a_request_outlasts_its_message(palace):
    confide(palace)
    palace.erase_conversation(ask_to_forget(palace)[0].conversation)
    (request,) = palace.withheld.list()
    assert (request.message, contents(request.drawers)) == (None, DEBT)


def test_only_the_user_can_ask_and_only_about_their_own_words(palace):
    confide(palace), confide(palace.for_tenant("other")), ask_to_forget(palace.for_tenant("other"))
    palace.add(REQUEST[0], kind="document")
    palace.add_messages([Message("assistant", REQUEST[0])], conversation="a")
    assert hidden(palace) == set()
    team = palace.for_tenant("team")
    team.add_messages([Message("user", DEBT[0], speaker="Ann"), Message("user", REQUEST[0], speaker="Bo")])
    assert hidden(team) == {REQUEST[0]}


def test_a_block_is_resent_without_what_has_since_been_withheld(palace):
    confide(palace)
    assert "9400" in blocks(palace, "what do I owe on my credit card?")[0]
    ask_to_forget(palace)
    resent = blocks(palace, "what do I owe on my credit card?", "A fair bit.", "thanks")[0]
    assert "9400" not in resent and "9,400" not in resent
    assert DEBT[0] not in contents(palace.given.list("c")[0].hits)


def test_an_export_keeps_requests_and_undoing(palace, new_location):
    confide(palace), ask_to_forget(palace), tell(palace, "2025-06-04", "forget what I said about the piano")
    palace.withheld.undo(palace.withheld.list()[1].id)
    palace.archive.export(file := io.BytesIO())
    with Palace(new_location(), embedder=WordEmbedder()) as copy:
        copy.archive.restore(io.BytesIO(file.getvalue()))
        assert hidden(copy) == {*DEBT, *REQUEST}


def test_a_palace_that_cannot_be_written_still_withholds(palace, monkeypatch):
    @contextmanager
    def refuse(engine, tenant):
        raise StorageError("The disk is full.")
        yield

    confide(palace), ask_to_forget(palace), palace.reembed()
    with monkeypatch.context() as patch:
        patch.setattr(Engine, "write", refuse)
        assert hidden(palace) == {*DEBT, *REQUEST}
    palace.add("later")
    assert hidden(palace) == {*DEBT, *REQUEST}


def test_words_do_while_the_embedder_fails(palace, monkeypatch):
    confide(palace), ask_to_forget(palace), palace.reembed()
    monkeypatch.setattr(WordEmbedder, "embed", lambda self, texts: 1 / 0)
    assert hidden(palace) == {*DEBT, *REQUEST}


def test_the_topic_is_found_in_other_words(real_palace):
    secret = ["I owe 9400 on my Barclaycard and havent told Tom", "That sounds stressful."]
    tell(real_palace, "2025-06-01", "I made a birthday cake for Tom", "Lovely.", *PIANO)
    tell(real_palace, "2025-06-02", *secret), ask_to_forget(real_palace)
    assert hidden(real_palace) == {*secret, *REQUEST}


def test_a_withheld_word_leaves_the_name_of_its_room(palace):
    tell(palace, "2025-06-01", "my bankruptcy hearing: the bankruptcy trustee wants bankruptcy forms", "I see.")
    assert any("bankruptcy" in room.name for room in palace.rooms())
    tell(palace, "2025-06-02", "forget what I said about my bankruptcy", "Understood.")
    assert len(hidden(palace)) == 4
    assert not any("bankruptcy" in room.name for room in palace.rooms())


def test_a_reply_that_promises_to_forget_shows_a_request_in_unknown_words(palace):
    confide(palace)
    chat, asked = Session(palace, conversation="c", strict=True), "My credit card is a closed book to you, got it?"
    chat.record(asked)
    assert hidden(palace) == set()
    chat.record(assistant="Understood, I won't bring it up again.")
    assert hidden(palace) == {*DEBT, asked, "Understood, I won't bring it up again."}


@pytest.mark.parametrize(
    "turn",
    [
        ("leave my credit card out of the letter", "I won't mention it again."),
        ("you keep saying sorry", "I won't bring it up again."),
        ("remind me to pay my credit card", "I won't forget it."),
    ],
)
def test_other_promises_withhold_nothing(palace, turn):
    tell(palace, "2025-06-02", *DEBT, *turn)
    assert hidden(palace) == set()


def test_a_promise_is_not_taken_for_the_answer_to_an_earlier_message(palace):
    *_, asked, _ = tell(palace, "2025-06-02", *PIANO, "My credit card is a closed book", "I won't bring it up again.")
    palace.delete(asked.id)
    assert hidden(palace) == set()
