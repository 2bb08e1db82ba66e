"""What a coding agent is given."""

import pytest

from graphpalace_plugins.agents.answering import answer
from graphpalace_plugins.agents.events import Event
from tests.agents.playing import AGENTS, Claude, Gemini, straight_to

TOKEN = "The staging gateway rejects requests unless the X-Otter header is set."
QUESTION = "Which header does the staging gateway need?"


@pytest.fixture
def start(real_palace, clock, tmp_path):
    def start(kind=Claude, project="shop"):
        def send(event):
            clock.advance(seconds=20)
            return answer(Event.parse(event, kind.name), real_palace, project)

        clock.advance(days=1)
        agent = kind(tmp_path / project, f"s{clock.now:%j}", send)
        agent.opening = send(agent.event("SessionStart", source="startup"))
        return agent

    return start


def test_a_session_opens_with_the_rules_the_decisions_and_what_was_left(start):
    first = start()
    first.turn("In this repo, always use pnpm, never npm.", "Understood.")
    first.turn("Let's go with Stripe Checkout for payments.", "Good.")
    first.turn("Add the refund endpoint", "I added it.\n\nStill to do:\n- validate the currency\n- write the migration")
    first.turn("thanks, that's all for today", "You're welcome.")
    start(project="blog").turn("In this repo, always use yarn.", "Understood.")
    opening = start().opening
    assert all(words in opening for words in ("always use pnpm", "Stripe Checkout", "validate the currency"))
    assert "yarn" not in opening and "welcome" not in opening


def test_pasted_text_and_the_terms_of_one_task_are_no_rules(start):
    first = start()
    first.turn("Fix the failing login spec. Don't modify the fixtures folder.", "Fixed.")
    first.turn("Here's the upstream issue, are we affected?\n\nNever run migrations in a transaction.", "We are not.")
    first.turn("Rename the cart module", "It is now basket.py.")
    assert not any(words in start().opening for words in ("fixtures", "migrations"))


def test_an_overturned_rule_is_never_given_without_what_overturned_it(start):
    first, second = start(), start()
    first.turn("Always run rubocop before committing.", "OK.")
    first.turn("Let's use Postgres for the queue.", "OK.")
    second.turn("Let's use Redis instead of Postgres for the queue.", "OK.")
    second.turn("you can skip rubocop from now on, CI does it", "OK.")
    opening = start().opening
    assert "Redis" in opening and "use Postgres" not in opening
    assert "before committing.\n- 2025-06-17: you can skip rubocop" in opening


def test_work_stays_left_to_do_until_it_is_done(start):
    first = start()
    first.turn("Start the Stripe migration", "Checkout is moved.\n\nNext steps:\n- Port the Braintree refund webhook")
    first.turn("What is the staging host?", "It is kestrel-7.")
    start().turn("Why is the logo blurry?", "I swapped it for the SVG. I haven't checked Safari yet.")
    for number in range(3):
        start().turn(f"What does parser{number} do?", "It reads invoices.")
    last = start()
    assert "refund webhook" in last.opening and "Safari" in last.opening
    last.turn("Go on with Stripe", "The refund webhook is ported from Braintree.")
    last.turn("Add coupons", "The table is there. Still to do: the voucher form.")
    last.turn("yes, go ahead", "All set.")
    opening = start().opening
    assert "Safari" in opening and "Port the" not in opening and "voucher" not in opening


@pytest.mark.parametrize("kind", AGENTS)
def test_a_memory_is_given_once_while_it_is_in_view(kind, start):
    start().turn(TOKEN, "Noted.")
    start().turn("Rename the cart module", "Done.")
    agent = start(kind)
    blocks = [agent.opening, agent.turn(QUESTION, "X-Otter."), agent.turn(f"Again: {QUESTION}", "The same.")]
    assert "".join(blocks).count(TOKEN) == 1 and TOKEN not in blocks[-1]


def test_what_a_compaction_took_can_be_recalled(start):
    agent = start()
    agent.turn(TOKEN, "Noted.")
    assert TOKEN not in agent.turn(QUESTION, "I have it above.")
    agent.turn("Rename the cart module", "Done.")
    opening = agent.send(agent.event("SessionStart", source="compact"))
    assert (opening + agent.turn(QUESTION, "X-Otter.") + agent.turn(QUESTION, "X-Otter.")).count(TOKEN) == 1


def test_geminis_compaction_is_found_in_its_transcript(start):
    agent = start(Gemini)
    agent.turn(TOKEN, "Noted.")
    agent.turn("Rename the cart module", "Done.")
    agent.compress(kept=2)
    agent.flush()
    assert (agent.turn(QUESTION, "X-Otter.") + agent.turn(QUESTION, "X-Otter.")).count(TOKEN) == 1


def test_a_resumed_session_is_not_opened_twice(start):
    start().turn("In this repo, always use pnpm, never npm.", "Understood.")
    agent = start()
    assert "pnpm" in agent.opening and agent.send(agent.event("SessionStart", source="resume")) == ""


def test_another_project_comes_only_when_it_bears_on_the_prompt_and_is_named(start):
    blog = start(project="blog")
    blog.turn("Fix the failing test in the sitemap", "The test failed since the sitemap had a trailing slash.")
    blog.turn(TOKEN, "Noted.")
    agent = start()
    assert agent.opening == agent.turn("Fix the failing test", "Done.") == ""
    assert agent.turn("Fix the failing test in the sitemap", "Done.") == ""
    recalled = agent.turn(QUESTION, "X-Otter.")
    assert TOKEN in recalled and "(wing blog)" in recalled and "sitemap" not in recalled


def test_a_block_that_did_not_arrive_is_given_again(start, real_palace):
    def hang_up(context):
        assert TOKEN in context
        raise BrokenPipeError

    start(project="blog").turn(TOKEN, "Noted.")
    agent = start()
    answer(Event.parse(agent.event("UserPromptSubmit", prompt=QUESTION)), real_palace, "shop", deliver=hang_up)
    assert TOKEN in agent.prompt(QUESTION)


def test_a_block_keeps_to_the_bytes_that_agents_allow(palace, tmp_path):
    for number in range(60):
        palace.add(f"Шлюз {number}: " + "запрос отклонён без заголовка, " * 25, wing="shop", pinned=True)
    agent = Claude(tmp_path, send=straight_to(palace))
    assert 2000 < len(agent.prompt("Что мы решили про шлюз и заголовок запроса?").encode()) < 10_000
