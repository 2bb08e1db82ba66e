from datetime import timedelta
from itertools import pairwise

import pytest

from graphpalace import InputError, Message
from graphpalace_plugins.hooks import Session
from tests.support import contents

CHATTER = [
    "The garden needs watering again.",
    "I finished the quarterly report.",
    "We watched a film about whales.",
    "My bicycle has a flat tyre.",
    "The bakery was closed on Monday.",
    "I am learning to knit a scarf.",
]


def chat(palace, *texts, **fields):
    return palace.add_messages([Message("user", text, **fields) for text in texts])


def first(palace, query, **options):
    return palace.search(query, **options)[0].drawer.content


def test_an_answer_is_found_through_its_question(real_palace):
    chat(real_palace, *CHATTER, "What is your puppy called?", "We named him Biscuit.", *CHATTER)
    assert "We named him Biscuit." in contents(real_palace.search("name of the dog", k=2))
    assert "We named him Biscuit." in contents(real_palace.search("the puppy", k=2, mode="terms"))


def test_the_conversation_settles_a_tie(palace):
    wanted = chat(palace, "wedding plans", *CHATTER, "the cost was high")[-1]
    chat(palace, "boiler repair", *CHATTER, "the cost was high")
    costs = [hit.drawer for hit in palace.search("cost of the wedding", k=30) if "cost" in hit.excerpt]
    assert costs[0] == wanted


@pytest.mark.parametrize(
    ("name", "speaker"), [("Ana", "Ana Lind"), ("ben's", "Ben"), ("Will", "Will"), ("小明", "小明")]
)
def test_the_speaker_that_the_query_names(palace, name, speaker):
    for who in ("Ana Lind", "Ben", "Will", "小明", "Zoe"):
        chat(palace, "I play oboe", speaker=who)
    assert palace.search(f"what will {name} play")[0].drawer.speaker == speaker


@pytest.mark.parametrize(
    ("when", "day"),
    [("last March", "2025-03-12"), ("two weeks ago", "2025-06-01"), ("on 03.01.2024", "2024-01-03")],
)
def test_the_date_that_the_query_names(palace, when, day):
    for at in ("2024-01-03", "2024-03-01", "2025-03-12", "2025-06-01", "2025-06-14"):
        chat(palace, "I took the ferry", at=at)
    assert str(palace.search(f"the ferry {when}")[0].drawer.at.date()) == day


def test_a_speakers_words_are_not_crowded_out_by_slightly_better_matches(palace):
    for lap in range(5):
        chat(palace, *(f"oboe practice n{lap}x{n}" for n in range(40)))
    chat(palace, "oboe practice each Monday", speaker="Ana")
    assert first(palace, "when is Ana's oboe practice") == "oboe practice each Monday"


def test_now_moves_relative_dates(palace):
    for year in (2020, 2025):
        chat(palace, "I took the ferry", at=f"{year}-03-12")
    assert palace.search("the ferry last March", now="2020-08-01")[0].drawer.at.year == 2020


def test_a_question_about_tonight_is_not_drawn_to_todays_chatter(real_palace, clock):
    chat(real_palace, "I love cooking spicy vegetarian dinners.", at=clock.now - timedelta(days=90))
    chat(real_palace, *CHATTER)
    assert "vegetarian" in first(real_palace, "What should I eat tonight?")
    assert first(real_palace, "What did I tell you today?") in CHATTER


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("QX-4471?", "What did Ana say about permit QX-4471 last March?"),
        ("see 3fa91c2", "which permit commit is 3fa91c2"),
        ("in load_permit_table", "what does the permit code in load_permit_table do"),
        ("a permit to the very end", 'Ana on "to the very end" last March, about my permit'),
        ("to be or not to be", "to be or not to be"),
        ("https://tracker.invalid/browse/QX-4471", "permit QX-4471"),
        ("utils.load_permit_table()", "my permit and load_permit_table"),
    ],
)
def test_an_exact_identifier_or_quotation_comes_first(palace, text, query):
    rivals = ["Is it permit QX-4470?", "I got my permit QX-44710 and permit 4471 in the end.", "load the permit table"]
    chat(palace, *rivals * 3, speaker="Ana", at="2025-03-12")
    chat(palace, text, at="2020-01-01")
    assert first(palace, query) == text


def test_a_quotation_of_stop_words_is_found_among_many(palace):
    palace.add_many([f"it is {n}" for n in range(100)] + [text := "Shrugging, Maja said it is what it is and left"])
    assert first(palace, '"it is what it is"', mode="terms") == text


def test_an_everyday_number_is_no_identifier(real_palace):
    real_palace.add_many(["The rent is 1500 a month", "My meal plan must avoid nut allergies"])
    assert "allergies" in first(real_palace, "Suggest a 1500 calorie meal plan that avoids my allergies")


def test_since_runs_up_to_now(palace):
    for at in ("2024-11-01", "2025-05-20"):
        chat(palace, "I took the ferry", at=at)
    assert ["date" in hit.why for hit in palace.search("ferries taken since January")] == [True, False]


def test_a_date_alone_is_enough_only_when_there_is_no_topic(real_palace):
    chat(real_palace, *CHATTER)
    assert Session(real_palace).recall("What did the senate vote on today?") == []
    assert Session(real_palace).recall("What did we discuss today?")


def test_notes_documents_and_chats_each_win_when_they_hold_the_answer(real_palace):
    chat(real_palace, *CHATTER, "Is the boiler working?", "My sister Maja is getting married in Tartu.", *CHATTER)
    real_palace.add("The spare key is under the blue flowerpot")
    advice = [
        "Have the heating serviced once a year.",
        "Bleed the radiators before the winter.",
        "Keep the water pressure between one and two bar.",
        "Do not cover the flue.",
    ]
    manual = " ".join([*advice * 8, "To reset the boiler, hold the red button for five seconds.", *advice * 8])
    real_palace.add(manual, kind="document")
    assert "flowerpot" in first(real_palace, "where can I find an extra key?")
    assert first(real_palace, "how do I reset the boiler?") == manual
    assert "Maja" in first(real_palace, "who has a wedding?")


def test_why_adds_up_to_the_score_and_similarity_compares_across_queries(real_palace):
    chat(real_palace, *CHATTER)
    related, unrelated = (real_palace.search(query) for query in ("puncture on my bike", "capital of Peru"))
    assert all(sum(hit.why.values()) == pytest.approx(hit.score) and 0 <= hit.similarity <= 1 for hit in related)
    assert related[0].similarity > 2 * max(hit.similarity for hit in unrelated)


def test_recall_holds_back_when_nothing_is_relevant(real_palace):
    chat(real_palace, *CHATTER, "I moved to Oslo")
    session = Session(real_palace)
    assert session.recall("What is the capital of Peru?") == []
    assert "I moved to Oslo" in contents(session.recall("Where do I live?"))


@pytest.fixture
def choir(palace):
    old = palace.add("choir meets in Hall 2", at="2025-01-10")
    new = palace.add("now it is the library", at="2025-06-01")
    palace.add_many([f"choir song {n}" for n in range(60)], at="2025-01-01")
    return palace.update(old.id, superseded_by=new.id), new


def test_a_superseding_memory_ranks_above_the_old_one(palace, choir):
    old, new = choir
    hits = palace.search("where the choir meets", k=2)
    assert [hit.drawer for hit in hits] == [new, old]
    assert sum(hits[0].why.values()) == pytest.approx(hits[0].score)
    assert palace.search("where the choir meets", k=1)[0].drawer == new
    assert "(outdated): choir meets in Hall 2" in Session(palace).context("where the choir meets")


@pytest.mark.parametrize("then", [{"now": "2025-02-01"}, {"until": "2025-02-01"}])
def test_the_old_one_is_found_as_of_its_time(palace, choir, then):
    assert palace.search("where the choir meets", **then)[0].drawer == choir[0]
    assert palace.search("where the choir met in February")[0].drawer == choir[0]


@pytest.mark.parametrize(
    "query", ["where the choir meets now, I joined in February", "the choir meets, I left in 2019"]
)
def test_a_date_in_passing_does_not_bring_the_old_one_back(palace, choir, query):
    assert palace.search(query)[0].drawer == choir[1]


def test_a_whole_line_of_succession_is_in_order(palace):
    line = palace.add_many(["choir meets in Hall 2", "choir moved", "the church"])
    for old, new in pairwise(line):
        palace.update(old.id, superseded_by=new.id)
    assert contents(palace.search("where the choir meets")) == contents(line[::-1])


def test_succession_has_no_loops_and_outlasts_a_deletion(palace, choir):
    old, new = choir
    with pytest.raises(InputError, match="itself"):
        palace.update(new.id, superseded_by=old.id)
    newest = palace.add("the church")
    palace.update(new.id, superseded_by=newest.id)
    assert [hit.drawer.id for hit in palace.search("where the choir meets", k=3)] == [newest.id, new.id, old.id]
    palace.delete(new.id)
    assert palace.get(old.id).superseded_by == newest.id
    palace.delete(newest.id)
    assert palace.get(old.id).superseded_by is None
