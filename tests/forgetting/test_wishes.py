from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphpalace.text.wishes import wishes

WORDINGS = [line.split(": ", 1) for line in Path(__file__).with_name("wordings.txt").read_text("utf-8").splitlines()]


@pytest.mark.parametrize(("target", "text"), WORDINGS)
def test_a_request_is_told_from_other_talk_of_forgetting(target, text):
    found = {wish.target for wish in wishes(text.replace(r"\n", "\n"))}
    assert found == {target} - {"none"}


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("please forget what I said about the credit card", "the credit card"),
        ("Don't bring up my ex again, thanks", "my ex"),
        ("What I told you about Neil was private. Please forget it.", "Neil"),
        ("Olvida lo que te dije sobre mi deuda", "mi deuda"),
    ],
)
def test_the_topic_is_read_without_the_asking(text, topic):
    assert [wish.topic for wish in wishes(text)] == [topic]


def test_a_request_is_found_at_either_end_of_a_long_message():
    log, request = "ERROR forget failed, retrying\n" * 50_000, "Please forget what I said about my salary."
    assert [wish.topic for wish in wishes(f"{request}\n{log}")] == ["my salary"]
    assert [wish.topic for wish in wishes(f"{log}{request}")] == ["my salary"]
    assert wishes(f"{log}{request}\n{log}") == []


@given(st.lists(st.sampled_from("forget what I said about my that please don't , . ? \" ' : \n - ß 你".split(" "))))
def test_any_text_can_be_read(words):
    assert all(wish.topic or wish.target != "topic" for wish in wishes(" ".join(words)))
