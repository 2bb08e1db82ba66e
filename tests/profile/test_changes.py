import pytest

from graphpalace import Message
from graphpalace_plugins.hooks import Session
from tests.context.support import recalled
from tests.profile.support import listed, say
from tests.support import contents

REPLACED = [
    ("I live in Ghent.", "We finally moved to Utrecht last weekend."),
    ("I work at Norda as a welder.", "Started my new job at Helix Marine today."),
    ("I work as an engineer at Norda.", "I started a new job as an engineer at Helix."),
    ("I'm vegan.", "I'm not vegan anymore."),
    ("My favourite band is Portishead.", "My favourite band is Radiohead now."),
    ("I love coriander.", "I can't stand coriander."),
    ("Always answer in German.", "From now on, always answer in Dutch instead."),
]
BOTH_TRUE = [
    ("I'm allergic to sesame.", "I'm allergic to shellfish."),
    ("I'm allergic to peanuts.", "I stopped eating peanuts."),
    ("I love hiking.", "I love baking."),
    ("My sister's name is Ines.", "My sister's name is Marta."),
    ("I work at Norda as a welder.", "I also work at a bar on weekends."),
    ("I live in Ghent.", "I grew up in Antwerp."),
    ("I live in Ghent.", "My brother moved to Utrecht."),
    ("I live in Ghent.", "I lost my house keys"),
    ("I live in Ghent.", "My sister moved to Utrecht last week and I helped her pack"),
    ("I work as a nurse.", "I'm starting at FitGym on Monday"),
    ("I take insulin.", "I don't have any more insulin"),
    ("I take warfarin every day.", "I haven't stopped taking warfarin"),
    ("Never use emojis.", "Never use bullet points."),
    ("I'm vegetarian and I can't have gluten.", "I'm not vegetarian anymore."),
]


def say_in_turn(palace, earlier, later):
    say(palace, earlier, day="2025-01-10"), say(palace, later, day="2025-04-10")


@pytest.mark.parametrize(("earlier", "later"), REPLACED)
def test_the_profile_holds_the_current_statement(palace, earlier, later):
    say_in_turn(palace, earlier, later)
    assert earlier not in listed(palace) and earlier in listed(palace, all=True)
    opening = Session(palace, strict=True).context("hi")
    assert later in opening and earlier not in opening


@pytest.mark.parametrize(("earlier", "later"), BOTH_TRUE)
def test_what_can_both_be_true_both_stay(palace, earlier, later):
    say_in_turn(palace, earlier, later)
    assert earlier in listed(palace)


def test_a_question_about_the_past_gets_both_under_their_dates(palace):
    say_in_turn(palace, *REPLACED[0])
    text = Session(palace, strict=True).context("Where did I live before?")
    assert text.index("2025-01-10") < text.index("Ghent") and "2025-04-10" in text and "Utrecht" in text


def test_later_means_said_later_and_not_stored_later(palace):
    say(palace, "I live in Utrecht.", day="2025-04-10"), say(palace, "I live in Ghent.", day="2025-01-10")
    assert listed(palace) == ["I live in Utrecht."]


def test_the_earlier_statement_is_current_again_if_it_is_restored_or_the_later_goes(palace):
    say_in_turn(palace, *REPLACED[0])
    earlier, later = palace.profile.list(all=True)
    palace.profile.remove(later.id)
    assert listed(palace) == [earlier.text]
    palace.profile.restore(later.id), palace.profile.restore(earlier.id)
    assert listed(palace) == [earlier.text, later.text]


def test_a_move_replaces_the_home_and_not_who_lives_in_it(palace):
    say_in_turn(palace, "I live in Ghent with my wife Ana.", "My wife and I moved to Utrecht last month.")
    assert listed(palace) == ["My wife and I moved to Utrecht last month.", "with my wife Ana."]


def test_a_restored_entry_can_still_be_replaced_and_a_removed_change_is_not_given(palace):
    earlier, later = REPLACED[0]
    say(palace, earlier)
    palace.profile.restore(palace.profile.remove(palace.profile.list()[0].id).id)
    say(palace, later, day="2025-04-10")
    assert listed(palace) == [later]
    palace.profile.remove(palace.profile.list()[0].id)
    assert "Utrecht" not in Session(palace, strict=True).context("write a haiku")


def test_a_statement_that_is_withheld_replaces_nothing(palace):
    say_in_turn(palace, *REPLACED[0])
    say(palace, "Forget what I said about Utrecht", day="2025-05-01")
    assert listed(palace) == ["I live in Ghent."]


def test_a_correction_comes_with_what_it_corrects(palace):
    say(palace, "the choir rehearsal is on Monday in the town hall", "what should I bring", "sorry, I meant Thursday")
    assert "I meant Thursday" in recalled(palace, "when is the choir rehearsal?")


def test_a_reversal_comes_with_the_answer_that_ends_the_agents_turn(palace):
    def work(day, request, answer):
        steps = [("assistant", "Let me look."), *(("tool", f"Edit file {n} -> ok") for n in range(4))]
        said = [("user", request), *steps, ("assistant", answer), ("user", "push"), ("assistant", "Pushed as 4f2.")]
        palace.add_messages([Message(*message, at=day) for message in said], conversation=day)

    work("2025-03-01", "add a cache for the price lookups", "Price lookups are now cached in Memcached.")
    work("2025-03-09", "memcached keeps dying, rip it out", "It is an LRU in `prices/lru.py` from here on.")
    assert "prices/lru.py" in recalled(palace, "how are price lookups cached?")


CONFLICTS = [
    ("Where do I live?", "I live in Ghent", "I live in Utrecht"),
    ("What car do I drive?", "I drive a Skoda", "I drive a Volvo"),
    ("What is my favourite colour?", "My favourite colour is green", "My favourite colour is orange"),
    ("When is the team meeting?", "The team meeting is on Monday", "The team meeting is on Friday"),
    ("Which database do we use?", "We use MySQL as our database", "We use Postgres as our database"),
]


@pytest.mark.contract
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("case", CONFLICTS)
def test_search_puts_the_later_of_two_conflicting_statements_first(palace, case, order):
    question, *statements = case
    earlier, later = statements[::order]
    say_in_turn(palace, earlier, later)
    hits = palace.search(question)
    assert contents(hits[:2]) == [later, earlier] and contents(palace.search(question, k=1)) == [later]
    assert hits[0].score >= hits[1].score and hits[0].score == pytest.approx(sum(hits[0].why.values()))


@pytest.mark.parametrize(
    ("question", "earlier", "later"),
    [
        ("Where did I live in January?", "I live in Ghent", "I live in Utrecht"),
        *(("Where do I live?", "I live in Ghent", later) for later in ("I'm in pain", "I'm in Lisbon this week")),
        *(("What do I work as?", "I work as a nurse", later) for later in ("I joined a gym", "I left early today")),
        ("Do I like tea?", "I like tea", "I like coffee"),
        ("What is the capital of France?", "The capital of France is Paris", "The capital of Spain is Madrid"),
        ("Do I take vitamin D?", "I take vitamin D", "I take the tram"),
    ],
)
def test_search_keeps_the_earlier_first_if_that_is_what_is_asked(palace, question, earlier, later):
    say_in_turn(palace, earlier, later)
    assert palace.search(question)[0].excerpt == earlier
