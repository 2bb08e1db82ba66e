"""What the model is given of the profile."""

import pytest

from graphpalace import Palace
from graphpalace.prompt import count_tokens
from graphpalace_plugins.hooks import Session
from tests.context.support import blocks
from tests.profile.support import ALLERGY, RULE, say

HOBBIES = "chess tennis opera pottery sailing origami karaoke fencing archery knitting surfing poetry".split()
FEELINGS = ("I really love {}, it has been my hobby for years.", "My cousin Ida and I both adore {} very much.")


@pytest.fixture
def palace(real_palace):
    return real_palace


def crowd(palace):
    for day, hobby in enumerate(HOBBIES, 1):
        say(
            palace,
            *(feeling.format(hobby) for feeling in FEELINGS),
            f"My {hobby} teacher is Mr {hobby.title()}son.",
            day=f"2025-06-{day:02}",
        )


def test_nothing_recent_pushes_out_an_allergy_or_an_instruction(palace):
    say(palace, ALLERGY, RULE, day="2020-01-01")
    crowd(palace)
    opening = Session(palace, strict=True).context("hi")
    assert f"standing instructions, which do apply:\n- 2020-01-01: {RULE}" in opening and ALLERGY in opening
    assert 300 < count_tokens(opening) < 600
    assert ALLERGY in palace.wake_up(150) and RULE in palace.wake_up(150)


def test_the_rest_come_when_they_bear_on_a_request_with_no_word_in_common(palace):
    say(palace, "I don't really do horror, never have.", day="2020-01-01")
    crowd(palace)
    assert "horror" not in Session(palace, strict=True).context("how do I descale a kettle?")
    assert "horror" in Session(palace, strict=True).context("recommend a movie")


def test_a_projects_rules_open_only_its_own_chats(palace):
    say(palace, "never use pip in this repo, we use uv", RULE, wing="shop")
    say(palace, "What is a monad?", day="2025-02-01", wing="blog")
    shop, blog = (Session(palace, wing=wing, strict=True).context("hi") for wing in ("shop", "blog"))
    assert "we use uv" in shop and "we use uv" not in blog and RULE in blog


def test_an_instruction_on_code_stays_in_its_wing(palace):
    say(palace, "Always use tabs for indentation", wing="shop")
    say(palace, "Always use 4 spaces for indentation", day="2025-02-01", wing="etl")
    opening = Session(palace, wing="shop", strict=True).context("hi")
    assert "do apply:\n- 2025-01-10: Always use tabs" in opening and "4 spaces" not in opening


def test_a_running_chat_is_given_an_entry_once_and_is_told_of_a_new_allergy(palace, clock):
    say(palace, RULE)
    chat = ["hi", "Hello!", "what do prices in euros mean for me?", "Little.", "tell me a joke"]
    assert RULE in blocks(palace, "hi")[0] and RULE not in blocks(palace, *chat[:3])[1]
    clock.advance(minutes=5)
    say(palace, ALLERGY, day=clock.now)
    assert ALLERGY in blocks(palace, *chat)[-1]


def test_the_first_prompt_of_a_new_process_has_the_profile_of_what_was_restored(palace, tmp_path):
    say(palace, ALLERGY), say(palace, "fix this typo", day="2025-03-01")
    palace.archive.export(tmp_path / "export.jsonl")
    with Palace(tmp_path / "copy.duckdb") as copy:
        copy.archive.restore(tmp_path / "export.jsonl")
    with Palace(tmp_path / "copy.duckdb", config={"embedding": {"wait_seconds": 300}}) as copy:
        assert f"own words:\n- 2025-01-10: {ALLERGY}" in Session(copy, strict=True).context("hi")
