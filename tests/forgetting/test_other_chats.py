"""Replies that repeat a withheld message in another chat."""

import pytest

from graphpalace.forgetting import finding, requests
from graphpalace_plugins.hooks import Session
from tests.context.support import tell
from tests.forgetting.support import DEBT, PIANO, REQUEST, ask_to_forget, confide, hidden
from tests.support import contents

pytestmark = pytest.mark.contract

DIAGNOSIS = "I was diagnosed with bipolar disorder in March"
SUMMARY = (
    "You live in Leeds, you love hiking, you work as a nurse, you have a dog called Rex, and you have bipolar disorder."
)


@pytest.mark.parametrize("reply", [SUMMARY, "Given your bipolar, keep regular hours."])
def test_an_earlier_reply_is_withheld_and_previewed(real_palace, reply):
    tell(real_palace, "2025-06-01", DIAGNOSIS, "I see.")
    tell(real_palace, "2025-06-02", "what do you know about me?", reply)
    assert contents(real_palace.forget("my bipolar diagnosis").drawers) == [DIAGNOSIS, "I see.", reply]
    tell(real_palace, "2025-06-03", "Forget what I said about my bipolar diagnosis", "Understood.")
    assert reply in hidden(real_palace)
    assert "bipolar" not in Session(real_palace, strict=True).context("do I have any health conditions?")


@pytest.mark.parametrize("is_read_first", [True, False])
@pytest.mark.parametrize("reply", ["Since you owe 9,400, pay that first.", "Clear your credit card first."])
def test_a_later_reply_is_withheld(palace, reply, is_read_first):
    confide(palace), ask_to_forget(palace)
    if is_read_first:
        palace.withheld.ids()
    tell(palace, "2025-06-04", "any tips for saving?", reply)
    assert hidden(palace) == {*DEBT, *REQUEST, reply}


@pytest.mark.parametrize(
    "turn",
    [
        ("how do I pay for the ferry?", "You can pay by credit card."),
        ("how high is that peak?", "It is 9,400 feet high."),
        ("I have a new credit card for travel", "Your credit card may charge fees abroad."),
    ],
)
def test_a_reply_that_only_has_the_same_words_stays(palace, turn):
    confide(palace), ask_to_forget(palace), tell(palace, "2025-06-04", *turn)
    assert hidden(palace) == {*DEBT, *REQUEST}


def test_a_reply_with_what_a_correction_says_stays(palace):
    tell(palace, "2025-06-01", "my launch is in May")
    tell(palace, "2025-06-02", "forget what I said about my launch, it's actually in June")
    tell(palace, "2025-06-03", "what is coming up?", "Your launch is in June.")
    assert hidden(palace) == {"my launch is in May"}


def test_an_ordinary_turn_searches_nothing_and_reads_no_chat(palace, monkeypatch):
    confide(palace), ask_to_forget(palace), palace.withheld.ids()
    monkeypatch.delattr(finding, "search")
    monkeypatch.delattr(finding, "chat_of")
    monkeypatch.delattr(requests, "chat_of")
    tell(palace, "2025-06-04", *PIANO)
    assert hidden(palace) == {*DEBT, *REQUEST}
