import random
import threading

import pytest
from click.testing import CliRunner

from graphpalace import InputError, Message, Note, Palace
from graphpalace_plugins.cli import main
from tests.support import WordEmbedder

SENTENCE = "The team will move the billing service to the new cluster on Tuesday with 3 replicas and a warm standby"


def found(palace, kind):
    return [{each.first.id, each.second.id} for each in palace.swarm.proposals(kind=kind)]


def rooms(palace, kind):
    return [{each.first.room, each.second.room} for each in palace.swarm.proposals(kind=kind)]


def fill(palace, count=40):
    """Each room holds one near copy, which only an inspection finds."""
    chance, notes = random.Random(0), []
    for room in range(count):
        texts = [" ".join("".join(chance.choices("bcdfgklmprz", k=6)) for _ in range(14)) for _ in range(3)]
        notes += [Note(text, wing=f"w{room % 4}", room=f"r{room}") for text in [*texts, f"Remember {texts[0]}"]]
    palace.add_many(notes)
    return palace


@pytest.mark.parametrize(
    ("other", "duplicate"),
    [
        (SENTENCE.lower() + ".", True),
        (f"Note: {SENTENCE}", True),
        (SENTENCE.replace("3", "4"), False),
        (SENTENCE.replace("3", "-3"), False),
        (SENTENCE.replace("3", ".3"), False),
        (SENTENCE.replace("3", "\N{EN DASH}3"), False),
        (SENTENCE.replace("cluster", ".cluster"), False),
        (SENTENCE.replace("new cluster", "new.cluster"), False),
        (SENTENCE.replace("warm", "non-stop warm"), False),
        (SENTENCE.replace("billing", '"billing"'), True),
        (SENTENCE.replace("and a", "and two"), False),
        (SENTENCE.replace("will", "will not"), False),
        (SENTENCE.replace("will", "won't"), False),
        (SENTENCE.replace("Tuesday", "Friday"), False),
        (
            SENTENCE.replace("billing service", "X")
            .replace("new cluster", "billing service")
            .replace("X", "new cluster"),
            False,
        ),
    ],
)
def test_a_correction_is_no_duplicate(palace, other, duplicate):
    ids = {drawer.id for drawer in palace.add_many([SENTENCE, other])}
    palace.swarm.dream()
    assert found(palace, "duplicate") == ([ids] if duplicate else [])


def test_messages_are_duplicates_only_if_they_are_one_event(palace):
    palace.add_messages([Message("user", "Yes."), Message("user", "Yes.")], conversation="a")
    first, *_, again = (
        palace.add_messages([Message("user", SENTENCE, speaker=speaker, at=at)], room=room)[0]
        for speaker, at, room in [
            ("Ana", "2025-01-01", "a"),
            ("Bo", "2025-01-01", "a"),
            ("Ana", "2025-03-01", "a"),
            ("Ana", "2025-01-01", "a"),
        ]
    )
    palace.swarm.dream()
    assert found(palace, "duplicate") == [{first.id, again.id}]


def test_a_relative_path_is_not_an_absolute_one(palace):
    palace.add_many([f"{SENTENCE} in ./build", f"{SENTENCE} in /build"])
    assert palace.swarm.dream().proposed == 0


@pytest.mark.parametrize(
    ("first", "second", "proposed"),
    [
        ({"at": "2025-01-01"}, {"at": "2025-03-01"}, 0),
        ({"metadata": {"units": 10}}, {"metadata": {"units": 14}}, 0),
        ({"metadata": {"units": 10}}, {"metadata": {"units": 10, "by": "Ana"}}, 1),
        ({"at": "2025-01-01"}, {"at": "2025-01-01"}, 1),
        ({}, {}, 1),
    ],
)
def test_separate_events_are_no_duplicates(palace, clock, first, second, proposed):
    palace.add("Took my insulin", id="a", **first)
    clock.advance(days=60)
    palace.add("Took my insulin", id="b", **second)
    assert palace.swarm.dream().proposed == proposed


def test_an_old_message_is_no_duplicate_of_a_new_note(palace):
    palace.add_messages([Message("user", SENTENCE, at="2024-01-01")], conversation="a")
    palace.add(SENTENCE)
    assert palace.swarm.dream().proposed == 0


def test_many_copies_make_one_proposal_each_and_a_large_room_is_covered(palace):
    palace.add_many([Note(SENTENCE, id=f"copy-{n}", room="copies") for n in range(10)])
    palace.add_many([Note(f"Entry {n} of the log", id=f"log-{n}") for n in range(100)], room="log")
    palace.add("Entry 3 of the log here", id="late", room="log")
    palace.swarm.dream()
    assert len(found(palace, "duplicate")) == 10
    assert {"log-3", "late"} in found(palace, "duplicate")


def test_conflicts_are_facts_that_cannot_both_hold(palace):
    clash = {palace.facts.add("Ana", "lives_in", city, exclusive=True).id for city in ("Oslo", "Lima")}
    for city, year in (("Oslo", 2020), ("Lima", 2022)):
        palace.facts.add("Bo", "lives_in", city, valid_from=f"{year}-01-01")
        palace.facts.add("Bo", "visited", city)
    assert palace.swarm.dream().reason == "complete"
    assert found(palace, "conflict") == [clash]


BREAD = [
    "Feed the sourdough starter with flour and water every morning.",
    "Let the bread dough rise overnight in the fridge before baking.",
    "Bake the sourdough loaf in a very hot oven for a good crust.",
    "A sourdough starter needs fresh flour and water each day.",
    "Proof the bread dough in the refrigerator through the night.",
    "For a crisp crust, the oven must be hot when the loaf goes in.",
]
OTHER = [
    "the tax return is due at the end of April this year",
    "our puppy chews every shoe that it can reach at home",
    "the train to the coast leaves from the second platform",
    "my violin teacher wants slower scales and more practice",
    "the server ran out of memory during the nightly backup",
    "the tomatoes in the garden need stakes and more sun",
    "the dentist moved my appointment to the late afternoon",
    "the football match ended in a draw after extra time",
]


def test_rooms_to_merge(real_palace):
    for room, texts in {
        "baking": BREAD[:3],
        "baking notes": BREAD[3:],
        "To-Do": OTHER[:1],
        "to do": OTHER[1:2],
        "travel": OTHER[2:3],
        "travel notes": OTHER[3:4],
    }.items():
        real_palace.add_many(texts, wing="home", room=room)
    real_palace.swarm.dream()
    assert sorted(map(sorted, rooms(real_palace, "merge"))) == [["To-Do", "to do"], ["baking", "baking notes"]]


@pytest.mark.parametrize("names", [("new", "news"), ("window", "windows"), ("policy", "policies"), ("box", "boxes")])
@pytest.mark.parametrize(("texts", "merged"), [(OTHER[:2], False), (BREAD[::3], True)])
def test_names_with_one_stem_need_similar_contents(real_palace, names, texts, merged):
    for room, text in zip(names, texts, strict=True):
        real_palace.add(text, room=room)
    real_palace.swarm.dream()
    assert rooms(real_palace, "merge") == [set(names)] * merged


def test_numbered_rooms_stay_apart(real_palace):
    real_palace.add_many(BREAD[:3], wing="club", room="bread 2023")
    real_palace.add_many(BREAD[3:], wing="club", room="bread 2024")
    assert real_palace.swarm.dream().proposed == 0


@pytest.mark.parametrize("link", [None, "joined", "parted"])
def test_a_tunnel_is_proposed_only_where_nobody_has_decided(real_palace, link):
    real_palace.add_many(BREAD[:2] + OTHER[:4], wing="home", room="kitchen")
    real_palace.add_many(BREAD[3:5] + OTHER[4:], wing="club", room="tips")
    assert not real_palace.tunnels.list()
    if link:
        real_palace.tunnels.add("home", "kitchen", "club", "tips")
    if link == "parted":
        real_palace.tunnels.remove("home", "kitchen", "club", "tips")
    real_palace.swarm.dream()
    assert rooms(real_palace, "tunnel") == ([] if link else [{"kitchen", "tips"}])
    for proposal in real_palace.swarm.proposals(kind="tunnel"):
        assert {each.content for each in proposal.first.evidence + proposal.second.evidence} == {
            *BREAD[:2],
            *BREAD[3:5],
        }


def test_rooms_that_the_palace_links_by_itself_get_no_proposal(real_palace):
    real_palace.add_many(BREAD[:3], wing="home", room="kitchen")
    real_palace.add_many(BREAD[3:], wing="club", room="tips")
    assert real_palace.tunnels.list()
    assert real_palace.swarm.dream().proposed == 0


@pytest.mark.parametrize("strategy", ["swarm", "greedy", "random"])
def test_runs_keep_to_the_budget_and_cover_new_ground(palace, strategy):
    fill(palace)
    runs = [palace.swarm.dream(strategy=strategy, budget=3000) for _ in range(5)]
    assert (runs[0].reason, runs[-1].reason, runs[-1].inspections) == ("budget", "converged", 0)
    assert max(run.spent for run in runs) <= 3000
    assert sum(run.inspections for run in runs) == sum(run.proposed for run in runs) == 40


@pytest.mark.parametrize("strategy", ["swarm", "greedy", "random"])
def test_batches_that_do_not_fit_are_passed_over(palace, strategy):
    fill(palace, 8).add_many([f"Entry {n} of the log" for n in range(64)], room="big")
    *_, small = runs = [palace.swarm.dream(strategy=strategy, budget=1000) for _ in range(4)]
    assert sum(run.inspections for run in runs) == 8
    assert (small.reason, small.still_due) == ("budget", 2) and small.needed_budget > 1000
    runs = [palace.swarm.dream(strategy=strategy, budget=small.needed_budget) for _ in range(3)]
    assert [(run.reason, run.still_due) for run in runs] == [("budget", 1), ("complete", 0), ("converged", 0)]


def test_the_command_says_what_is_left():
    def dream(budget):
        return CliRunner().invoke(main, ["dream", "--budget", budget]).output

    with Palace(embedder=WordEmbedder()) as palace:
        fill(palace, 8)
    tiny, small = dream("100"), dream("250")
    assert "8 batches are still due" in tiny and "too small" in tiny
    assert "still due" in small and "too small" not in small
    assert "still due" not in dream("100000")


def test_a_change_or_time_makes_a_batch_due_again(path, clock):
    def dream(note=None, **options):
        with Palace(path, embedder=WordEmbedder(), clock=clock) as palace:
            if note:
                palace.add(note, wing="w0", room="r0")
            return palace.swarm.dream(**options)

    with Palace(path, embedder=WordEmbedder()) as palace:
        fill(palace, 8)
    assert [dream().inspections, dream().inspections, dream("News").inspections] == [8, 0, 1]
    assert dream(strategy="full").inspections == 8
    clock.advance(days=31)
    late = dream()
    assert (late.inspections, late.proposed, late.known) == (8, 0, 8)
    with Palace(path, embedder=WordEmbedder()) as palace:
        palace.purge()
    assert dream().inspections == 8


@pytest.mark.parametrize("strategy", ["swarm", "random"])
def test_the_seed_decides_the_run(palace, strategy):
    def finds(tenant, seed):
        view = fill(palace.for_tenant(tenant))
        assert view.swarm.dream(strategy=strategy, seed=seed, max_cycles=2).reason == "max_cycles"
        return {each.first.room for each in view.swarm.proposals()}

    assert finds("a", 1) == finds("b", 1) != finds("c", 2)
    assert not palace.swarm.proposals()


def test_a_stopped_or_interrupted_run_keeps_its_finds(palace):
    fill(palace)
    seen = []
    stopped = palace.swarm.dream(progress=lambda *work: seen.append(work), stop=lambda: len(seen) == 3)
    assert (stopped.reason, stopped.proposed, seen[-1][1]) == ("stopped", 3, stopped.budget)

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        palace.swarm.dream(progress=interrupt)
    assert len(palace.swarm.proposals()) == 4


def test_a_dream_changes_no_memory_ranking_or_trail(palace):
    def state():
        return palace.list(), palace.search("Remember"), palace.trails.hot_paths(), palace.trails.cold_spots()

    fill(palace, 8)
    before = state()
    assert palace.swarm.dream(strategy="swarm").proposed == 8
    assert state() == before


def test_another_thread_can_write_between_inspections(palace):
    fill(palace, 8)
    doomed = [drawer.id for drawer in palace.list(wing="w0")]

    def write():
        palace.delete_many(doomed)
        palace.add("Fresh news", wing="w1")
        palace.search("news")

    def meanwhile(*_):
        (thread := threading.Thread(target=write)).start()
        thread.join(30)
        assert not thread.is_alive()

    assert palace.swarm.dream(progress=meanwhile).proposed == 6


def test_it_works_without_the_embedder(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        fill(palace, 8)
    with Palace(path) as palace:
        assert palace.status().embedder_problem
        assert palace.swarm.dream().proposed == 8


def test_an_empty_palace_and_a_tiny_budget(palace):
    assert palace.swarm.dream().reason == "complete"
    run = fill(palace, 2).swarm.dream(budget=1)
    assert (run.reason, run.inspections) == ("budget", 0)


@pytest.mark.parametrize(
    "option",
    [
        {"budget": 0.2},
        {"seed": -1},
        {"agents": 0},
        {"agents": 101},
        {"strategy": "best"},
        {"annealing": ""},
        {"stop": 1},
        {"stop": 3, "max_seconds": 5},
    ],
)
def test_bad_options_are_named(palace, option):
    with pytest.raises(InputError, match=next(iter(option))):
        palace.swarm.dream(**option)
