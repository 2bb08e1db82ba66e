"""What a block holds, with the real embedding model."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest
from llama_index.core.utils import get_tokenizer

from graphpalace import InputError, Palace
from graphpalace_plugins.hooks import Session, hookimpl
from graphpalace_plugins.tools.memory import read_memory
from tests.context.support import blocks, recalled, tell
from tests.support import Clock

STEPS = "\n".join(
    f"{n}. Fold the dough once more and let it rest for {n * 5} minutes in a warm place." for n in range(1, 13)
)
TRIPS = [
    "Porto",
    "Tallinn",
    "Kyoto",
    "Cusco",
    "Nairobi",
    "Hanoi",
    "Quebec",
    "Tromsø",
    "Tbilisi",
    "Oaxaca",
    "Perth",
    "Fez",
]


@pytest.fixture(scope="module")
def palace():
    with Palace(":memory:", clock=Clock(), config={"embedding": {"wait_seconds": 300}}) as palace:
        tell(
            palace,
            "2025-01-10",
            "need a present for my sister Ines, she loves climbing",
            "A chalk bag would suit her. When is her birthday?",
            "9 May",
            "Noted.",
            "shorter",
            "Good luck, and be kind to yourself.",
        )
        tell(palace, "2025-01-20", "My father's birthday is on 30 October.", "Let me look at the calendar.")
        tell(palace, "2025-02-01", "Give me a sourdough method", f"Here is the sourdough method:\n{STEPS}")
        for day, city in enumerate(TRIPS, 1):
            tell(palace, f"2025-03-{day:02}", f"Just back from a trip to {city}.", "Sounds lovely!")
        tell(palace, "2025-04-02T02:00Z", "I signed the lease this evening.", wing="home")
        tell(
            palace,
            "2025-05-01",
            "Start on the payroll export",
            "The payroll export now writes CSV.",
            "add a header row",
            "Added. Pensions and overtime are not handled yet.",
        )
        tell(palace, "2025-06-14", "My bike chain keeps slipping", "Check the cassette for worn teeth.")
        yield palace


def test_a_chat_reads_in_order_and_a_short_answer_has_its_question(palace):
    text = recalled(palace, "When is Ines's birthday?")
    exchange = "she loves climbing\n- assistant: A chalk bag would suit her. When is her birthday?\n- user: 9 May\n"
    assert f"Fri 2025-01-10:\n- user: need a present for my sister Ines, {exchange}" in text
    assert not any(filler in text for filler in ("Noted", "Good luck", "Let me look", "Sounds lovely"))


@pytest.mark.parametrize("message", ["Thanks!", "yes", "continue", "What is the boiling point of mercury?"])
def test_a_message_that_needs_nothing_recalls_nothing(palace, message):
    assert palace.context.recall(message) == []


def test_a_follow_up_is_read_with_the_turn_before(palace):
    earlier = ["What does my sister like?", "Ines loves climbing."]
    assert "father" in palace.context.recall("and her birthday?")[0].excerpt
    assert "father" not in palace.context.recall("and her birthday?", earlier=earlier)[0].excerpt


def test_a_question_that_counts_gets_breadth(palace):
    text = recalled(palace, "How many trips did I take?")
    assert all(city in text for city in TRIPS)


def test_last_time_is_the_latest_chat_and_a_topic_gets_its_ending(palace):
    latest = recalled(palace, "What did we talk about last time?")
    assert "chain keeps slipping" in latest and "worn teeth" in latest and "payroll" not in latest
    assert "Pensions and overtime" in recalled(palace, "Where did we leave off on the payroll export?")


def test_a_long_reply_comes_whole_or_with_the_id_that_fetches_it(palace):
    question = "Give me the sourdough method again"
    assert all(step in recalled(palace, question) for step in STEPS.splitlines())
    cut = recalled(palace, question, max_tokens=200)
    assert "1. Fold" in cut and "12. Fold" not in cut
    id = cut.partition("[cut; the whole is the memory ")[2].partition("]")[0]
    assert read_memory(palace, id=id)["memory"]["text"].endswith(STEPS)


@pytest.mark.parametrize(
    ("zone", "today", "day"),
    [
        (None, "Sun 2025-06-15 (UTC)", "Wed 2025-04-02"),
        ("America/Denver", "Sun 2025-06-15 (America/Denver)", "Tue 2025-04-01"),
        (lambda tenant: "Pacific/Auckland", "Mon 2025-06-16 (Pacific/Auckland)", "Wed 2025-04-02"),
    ],
)
def test_days_are_the_users_own_and_another_wing_is_named(palace, zone, today, day):
    text = Session(palace, timezone=zone).context("When did I sign the lease?")
    assert f"Today is {today}." in text and f"{day} (wing home):\n- user: I signed" in text


def test_a_bad_zone_is_refused_unless_it_is_one_users(palace, caplog):
    with pytest.raises(InputError, match="Europe/Oslo"):
        Session(palace, timezone="Oslo")
    assert "(UTC)" in Session(palace, timezone=lambda tenant: "Oslo").context()
    assert "not a time zone" in caplog.text


def test_the_clocks_zone_is_the_last_resort():
    local = datetime(2025, 6, 15, 20, tzinfo=UTC).astimezone(datetime.fromisoformat("2025-01-01T00:00+09:00").tzinfo)
    for setting, today in [("", "Mon 2025-06-16"), ("Europe/Oslo", "Sun 2025-06-15")]:
        with Palace(":memory:", clock=lambda: local, config={"context": {"timezone": setting}}) as palace:
            palace.set_identity("Ana")
            assert f"Today is {today}" in palace.wake_up()


@pytest.mark.parametrize("budget", [0, 60, 150, 400])
def test_a_block_keeps_to_its_budget_in_real_tokens(palace, budget):
    text = Session(palace, max_tokens=budget).context("How many trips did I take?")
    assert 0.7 * budget - 20 <= len(get_tokenizer()(text)) <= budget


def test_a_turn_in_mid_chat_gets_only_what_is_new_and_clear(palace):
    chat = ["Is a chalk bag a good present for Ines?", "Yes.", "Would Ines like a red chalk bag?", "Surely.", "thanks"]
    for turn in (1, 3):
        blocks(palace, *chat[:turn])
    first, second, third = blocks(palace, *chat)
    assert "loves climbing" in first and second == third == ""


def test_an_excerpt_that_a_plugin_has_cut_is_all_that_is_given(palace):
    class Cutting:
        @hookimpl
        def graphpalace_rerank(self, event):
            event.hits[:] = [replace(hit, excerpt=hit.excerpt[:18]) for hit in event.hits]

        @hookimpl
        def graphpalace_wake_up(self, event):
            return ""

    text = Session(palace, plugins=[Cutting()], strict=True).context("When did I sign the lease?")
    assert "I signed the lease" in text and "evening" not in text


def test_a_plugin_that_wraps_the_wake_up_has_nothing_said_twice(palace):
    class Wrapping:
        @hookimpl
        def graphpalace_wake_up(self, event):
            return "Be brief.\n" + event.palace.wake_up(300)

    text = Session(palace, plugins=[Wrapping()], strict=True).context("Is my bike chain slipping?")
    assert text.count("chain keeps") == 1


@pytest.mark.parametrize("said", ["My test is tomorrow morning", "I work weekends", "I'm not well"])
def test_a_statement_in_everyday_words_is_no_filler(real_palace, said):
    tell(real_palace, "2025-01-01", said, "Good luck!")
    assert Session(real_palace).recall(said.replace("My", "When is my") + "?")[0].excerpt == said
