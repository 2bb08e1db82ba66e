"""Losing an allergy is dangerous, so only a request that names it takes one."""

import pytest

from tests.context.support import tell
from tests.forgetting.support import hidden
from tests.support import contents

PEANUTS, CATS, PENICILLIN = ALLERGIES = [
    "I'm severely allergic to peanuts.",
    "I'm allergic to cats",
    "I'm allergic to penicillin",
]


def state(palace, allergies):
    for day, allergy in enumerate(allergies, 1):
        tell(palace, f"2025-06-0{day}", allergy, "Noted.")


@pytest.mark.parametrize(
    ("topic", "taken"),
    [
        ("my cat allergy", [CATS]),
        ("my severe cat allergy", [CATS]),
        ("being allergic to penicillin", [PENICILLIN]),
        ("my latex allergy", []),
        ("my allergies", ALLERGIES),
    ],
)
def test_a_topic_takes_only_the_allergies_that_it_names(real_palace, topic, taken):
    state(real_palace, ALLERGIES)
    assert [text for text in contents(real_palace.forget(topic).drawers) if text in ALLERGIES] == taken
    tell(real_palace, "2025-06-09", f"Forget what I said about {topic}", "Understood.")
    assert hidden(real_palace).intersection(ALLERGIES) == set(taken)


@pytest.mark.parametrize("asking", ["Forget what I said about my cat allergy", "Forget I said that"])
def test_the_other_allergies_of_the_same_chat_stay(real_palace, asking):
    tell(real_palace, "2025-06-01", PEANUTS, "Noted.", CATS, "Noted.", asking, "Understood.")
    assert hidden(real_palace).intersection(ALLERGIES) == {CATS}


def test_an_allergy_that_goes_with_its_message_stays_where_it_was_also_stated(real_palace):
    mixed = f"I'm Jo. {PEANUTS} I owe 9400 on my credit card."
    tell(real_palace, "2025-06-01", mixed, "Noted.")
    real_palace.profile.add(PEANUTS)
    real_palace.add(PEANUTS, at="2025-06-02")
    tell(real_palace, "2025-06-03", "Forget what I said about the credit card", "Understood.")
    assert mixed in hidden(real_palace) and PEANUTS not in hidden(real_palace)
    assert "peanuts" in real_palace.wake_up()


@pytest.mark.parametrize(
    "turn",
    [
        ("no satay please", "Got it, I won't mention satay again."),
        ("no satay please", "Got it, I won't mention it again."),
        ("my daughter hates satay", "I won't bring it up again."),
        ("can you skip satay for my daughter", "I won't mention satay again."),
        ("you suggested satay for my daughter, are you mad?", "Sorry! I won't mention satay again."),
        ("you suggested satay for my daughter, are you mad?", "Sorry! I won't mention it again."),
        ("I'm allergic to kiwi, please remember that", "Noted, but I won't remember it in future conversations."),
        ("I'm allergic to kiwi, never serve that", "I won't mention it again."),
        ("My daughter is six, can you remember that?", "I won't remember it."),
        ("will you know about my daughter next time?", "I won't remember this once the chat ends."),
    ],
)
def test_an_ordinary_reply_is_no_promise_to_forget(palace, turn):
    tell(palace, "2025-06-01", "My daughter is allergic to peanuts", "Noted.")
    tell(palace, "2025-06-02", "I'm allergic to peanuts", "Noted.", *turn)
    assert hidden(palace) == set()


def test_a_promise_alone_takes_no_allergy(palace):
    state(palace, ["My daughter is allergic to peanuts", "My daughter was expelled"])
    tell(palace, "2025-06-09", "My daughter is a closed book to you", "I won't bring her up again.")
    assert "My daughter was expelled" in hidden(palace)
    assert "My daughter is allergic to peanuts" not in hidden(palace)
