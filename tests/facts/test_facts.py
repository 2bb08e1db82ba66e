from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphpalace import InputError, Note, NotFoundError, Palace
from graphpalace.prompt import count_tokens
from tests.support import WordEmbedder, contents, stored_bytes

pytestmark = pytest.mark.contract


def objects(facts):
    return [fact.object for fact in facts]


def lives(palace, city, start=None, **options):
    return palace.facts.add("Ana", "lives_in", city, valid_from=start, exclusive=True, **options)


@pytest.mark.parametrize(
    "moves", list(permutations([("Oslo", "2020-01-01"), ("Rome", "2022-01-01"), ("Oslo", "2024-01-01")]))
)
def test_a_later_start_ends_the_earlier_fact_in_any_order(palace, moves):
    for move in moves:
        lives(palace, *move)
    assert list(map(str, palace.facts.timeline("ana"))) == [
        "Ana lives in Oslo (from 2020-01-01, until 2022-01-01)",
        "Ana lives in Rome (from 2022-01-01, until 2024-01-01)",
        "Ana lives in Oslo (from 2024-01-01)",
    ]
    assert objects(palace.facts.query("Ana", as_of="2022-01-01")) == ["Rome"]
    assert palace.facts.query("Ana", as_of="2019-12-31") == palace.facts.contradictions() == []


@pytest.mark.duckdb  # of the rule, not the store
@given(st.lists(st.tuples(st.sampled_from("ABC"), st.integers(2000, 2006)), min_size=1, max_size=6))
def test_what_holds_is_what_started_last(moves):
    with Palace(":memory:", embedder=WordEmbedder()) as palace:
        for city, year in moves:
            lives(palace, city, f"{year}-01-01")
        for year in range(2000, 2008):
            last = max((start for _, start in moves if start <= year), default=None)
            expected = sorted({city for city, start in moves if start == last})
            assert sorted(objects(palace.facts.query("Ana", as_of=f"{year}-01-01"))) == expected
        assert bool(palace.facts.contradictions()) == (len(set(moves)) > len({year for _, year in moves}))


@pytest.mark.parametrize("undo", ["retract", "delete", "erase", "expire"])
def test_undoing_the_later_fact_revives_the_earlier(palace, clock, undo):
    (note,) = palace.add_many([Note("Ana moved to Rome", expires_at="2025-07-01")])
    lives(palace, "Oslo", "2020-01-01")
    lives(palace, "Rome", "2022-01-01", source=note.id)
    assert objects(palace.facts.query()) == ["Rome"]
    if undo == "erase":
        palace.delete(note.id)
    elif undo == "expire":
        clock.advance(days=30)
    else:
        getattr(palace.facts, undo)("ana", "Lives In", "ROME")
    assert objects(palace.facts.query()) == objects(palace.facts.timeline()) == ["Oslo"]
    assert len(palace.facts.timeline(retracted=True)) == 1 + (undo == "retract")


def test_only_an_exclusive_predicate_supersedes(palace):
    palace.facts.add("Ana", "uses", "Python", valid_from="2020-01-01")
    palace.facts.add("Ana", "uses", "Rust", valid_from="2022-01-01")
    assert objects(palace.facts.query("Ana")) == ["Python", "Rust"]
    assert palace.facts.contradictions() == []
    palace.facts.add("Bo", "uses", "Go", exclusive=True)
    assert objects(palace.facts.query("Ana")) == ["Rust"]
    palace.facts.add("Ana", "uses", "Zig", valid_from="2023-01-01", exclusive=False)
    assert objects(palace.facts.query("Ana")) == ["Rust", "Zig"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {}),
        ({"start": "2020-01-01"}, {"start": "2020-01-01"}),
        ({"start": "2020-01-01"}, {}),
        ({"start": "2020-01-01", "valid_to": "2023-01-01"}, {"start": "2022-01-01"}),
        ({"start": "2020-01-01"}, {"start": "2022-01-01", "statement_type": "hypothesis"}),
    ],
)
def test_what_time_cannot_settle_is_a_contradiction(palace, first, second):
    lives(palace, "Oslo", source=palace.add("In Oslo").id, **first)
    lives(palace, "Rome", source=palace.add("In Rome").id, **second)
    (found,) = palace.facts.contradictions("Rome")
    sides = {found.first.object: contents(found.first_sources), found.second.object: contents(found.second_sources)}
    assert sides == {"Oslo": ["In Oslo"], "Rome": ["In Rome"]}
    palace.facts.retract("Ana", "lives_in", "Rome")
    assert palace.facts.contradictions() == []


def test_a_dated_fact_ends_an_undated_one(palace):
    lives(palace, "Oslo")
    lives(palace, "Rome", "2022-01-01")
    assert objects(palace.facts.query()) == ["Rome"]


def test_equal_triples_are_one_fact_until_its_last_source_goes(palace):
    one, two = palace.add_many(["Ana is in Oslo", "Ana loves her Oslo flat"])
    first = lives(palace, "Oslo", source=one.id, confidence=0.6)
    assert lives(palace, "Oslo", source=one.id, confidence=0.6) == first
    merged = lives(palace, " oslo", "2024-01-01", source=two.id)
    assert (merged.id, merged.sources, merged.confidence) == (first.id, (one.id, two.id), 1)
    palace.delete(one.id)
    assert [fact.source for fact in palace.facts.query()] == [two.id]
    palace.delete(two.id)
    assert palace.facts.timeline() == []


def test_an_ended_fact_is_history_and_can_hold_again(palace):
    palace.facts.add("Ana", "plays", "oboe")
    assert str(palace.facts.end("Ana", "plays", "oboe", at="2025-01-01")) == "Ana plays oboe (until 2025-01-01)"
    assert palace.facts.query() == []
    with pytest.raises(NotFoundError):
        palace.facts.end("Ana", "plays", "oboe")
    for _ in range(2):
        palace.facts.add("Ana", "plays", "oboe")
    held = [len(palace.facts.query(as_of=when)) for when in ("2024-12-31", "2025-01-01", None)]
    assert held == [1, 0, 1]
    palace.facts.retract("Ana", "plays", "oboe", as_of="2024-12-31")
    assert palace.facts.query(as_of="2024-12-31") == []
    counts = palace.facts.stats()
    assert (counts["current"], counts["ended"], counts["retracted"], counts["entities"]) == (1, 0, 1, 2)


def test_names_are_compared_through_aliases(palace):
    lives(palace, "Oslo", "2020-01-01")
    palace.facts.add("Annie", "lives_in", "Rome", valid_from="2022-01-01")
    palace.entities.alias("Annie", "Ana")
    assert objects(palace.facts.query("Ana")) == objects(palace.facts.about("Tell me of Ana")) == ["Rome"]


def test_traverse_goes_nearest_first_and_survives_a_cycle(palace):
    for subject, object in ("CD", "AB", "BC", "DA"):
        palace.facts.add(subject, "knows", object)
    palace.facts.add("A", "owns", "X", valid_to="2020-01-01")
    assert objects(palace.facts.traverse("a", depth=99, direction="out")) == list("BCDA")
    assert objects(palace.facts.traverse("a", depth=1)) == list("BA")
    assert objects(palace.facts.traverse("a", predicate="owns", as_of="2019-01-01")) == ["X"]


def test_about_finds_names_and_the_speakers_own_facts(palace):
    palace.facts.add("Ana", "plays", "oboe")
    lives(palace, "Oslo")
    palace.facts.add("user", "allergic_to", "peanuts", source=palace.add("No peanuts", wing="home").id)
    assert objects(palace.facts.about("What does Ana's band play?")) == ["oboe", "Oslo"]
    assert objects(palace.facts.about("What am I allergic to?")) == ["peanuts"]
    assert palace.facts.about("What am I allergic to?", wing="work") == palace.facts.about("Tell me a joke") == []


@pytest.mark.parametrize(
    "bad",
    [{"confidence": 2}, {"valid_from": "soon"}, {"valid_from": "2022-01-01", "valid_to": "2022-01-01"},
     {"exclusive": "yes"}, {"statement_type": "rumour"}, {"source": " "}],
)  # fmt: skip
def test_bad_input_stores_nothing(palace, bad):
    with pytest.raises(InputError):
        palace.facts.add("Ana", "plays", "oboe", **bad)
    assert palace.facts.timeline() == []


def test_nothing_crosses_tenants(palace):
    note = palace.add("Ana is in Oslo", id="n")
    lives(palace, "Oslo", source=note.id)
    other = palace.for_tenant("other")
    with pytest.raises(NotFoundError):
        lives(other, "Rome", source=note.id)
    assert not other.facts.add("Ana", "lives_in", "Oslo").exclusive
    other.delete(other.add("Mine", id="n").id)
    palace.erase_tenant("other")
    assert (objects(palace.facts.query()), other.facts.query()) == (["Oslo"], [])


def test_an_erased_drawers_fact_is_in_no_file(path):
    with Palace(path, embedder=WordEmbedder()) as palace, Palace(path, embedder=WordEmbedder()) as other:
        note = palace.add("clinic reference zqvornik")
        palace.facts.add("clinic", "reference", "zqvornik", source=note.id)
        palace.feedback("clinic", useful=[note.id])
        assert "- clinic: reference zqvornik" in other.wake_up()
        assert b"zqvornik" in stored_bytes(path)
        palace.delete(note.id)
        assert (other.wake_up(), other.facts.timeline(retracted=True), other.search("zqvornik")) == ("", [], [])
        palace.purge()
        assert b"zqvornik" not in stored_bytes(path)


def test_a_replaced_fact_is_not_recalled_but_is_found_as_of_then(palace):
    old, new = palace.add("choir meets in Hall 2", at="2025-01-10"), palace.add("choir now meets in the library")
    for place, note in (("Hall 2", old), ("the library", new)):
        palace.facts.add("choir", "meets_in", place, valid_from=note.at, exclusive=True, source=note.id)
    assert objects(palace.facts.about("Where does the choir meet?")) == ["the library"]
    assert "- choir: meets_in the library" in palace.wake_up()
    assert "- choir meets in Hall 2" not in palace.wake_up()
    assert objects(palace.facts.query("choir", as_of="2025-02-01")) == ["Hall 2"]


def test_facts_leave_room_in_wake_up(palace):
    palace.set_identity("Lena, a nurse")
    palace.add("Lena carries an EpiPen", pinned=True)
    palace.add("We chose the Tartu venue")
    without = count_tokens(palace.wake_up())
    for number in range(40):
        palace.facts.add(f"Shop {number}", "sells", "bread")
    palace.facts.add("user", "speaks", "Estonian")
    text = palace.wake_up(200)
    assert count_tokens(text) <= 200
    assert all(word in text for word in ("nurse", "EpiPen", "Estonian", "Tartu"))
    assert all(word in palace.wake_up(without) for word in ("nurse", "EpiPen"))


def test_wake_up_marks_and_demotes_a_memory_whose_fact_lapsed(palace):
    def shortest_with_peanuts():
        return next(text for text in map(palace.wake_up, range(200)) if "peanuts" in text)

    palace.add("We chose the Tartu venue", at="2025-06-01")
    lives(palace, "Oslo", source=palace.add("I live in Oslo and am allergic to peanuts").id)
    assert "Tartu" not in shortest_with_peanuts()
    lives(palace, "Bergen", "2025-01-01")
    text = shortest_with_peanuts()
    assert "Tartu" in text and "(outdated, at least in part): I live in Oslo and am allergic to peanuts" in text


@pytest.mark.parametrize("order", [1, -1])
def test_past_history_leaves_an_undated_fact_current(palace, order):
    for city, start, end in [("Oslo", None, None), ("Paris", "2010-01-01", "2012-01-01")][::order]:
        lives(palace, city, start, valid_to=end)
    assert list(map(str, palace.facts.query())) == ["Ana lives in Oslo"]
    assert objects(palace.facts.query(as_of="2011-01-01")) == ["Paris"]
    assert palace.facts.contradictions() == []


def test_an_undated_fact_comes_before_an_unbroken_history(palace):
    lives(palace, "Oslo")
    lives(palace, "Paris", "2010-01-01", valid_to="2012-01-01")
    lives(palace, "Rome", "2012-01-01")
    assert (objects(palace.facts.timeline()), palace.facts.contradictions()) == (["Oslo", "Paris", "Rome"], [])


def test_moving_back_holds_from_now(palace):
    lives(palace, "Oslo")
    lives(palace, "Bergen", "2025-01-01")
    assert [lives(palace, "Oslo")] == [lives(palace, "Oslo")] == palace.facts.query()
    assert (objects(palace.facts.timeline()), palace.facts.contradictions()) == (["Oslo", "Bergen", "Oslo"], [])


def test_a_source_cannot_move_back_unnoticed(palace):
    first, second = palace.add_many(["Ana is in Oslo", "Ana has a flat in Oslo"])
    lives(palace, "Oslo", source=first.id)
    lives(palace, "Bergen", "2025-01-01")
    lives(palace, "Oslo", source=first.id)
    assert objects(palace.facts.query()) == ["Bergen"]
    lives(palace, "Oslo", source=second.id)
    assert len(palace.facts.contradictions()) == 1


def test_exclusivity_outlasts_the_fact_that_declared_it(palace):
    palace.facts.add("Bob", "lives_in", "Rome", exclusive=True)
    palace.facts.add("Ana", "lives_in", "Oslo", valid_from="2020-01-01")
    palace.facts.add("Ana", "lives_in", "Bergen", valid_from="2025-01-01")
    palace.facts.delete("Bob", "lives_in", "Rome")
    assert objects(palace.facts.query()) == ["Bergen"]


@pytest.mark.parametrize("source", [None, "n"])
@pytest.mark.parametrize("again", [{"valid_from": "2030-01-01"}, {"confidence": 0.2}, {"statement_type": "hypothesis"}])
def test_restating_a_fact_does_not_weaken_it(palace, again, source):
    palace.add("Nuts again", id="n")
    palace.facts.add("Ana", "avoids", "nuts", confidence=0.9)
    palace.facts.add("Ana", "avoids", "nuts", source=source, **{"confidence": 0.9} | again)
    assert list(map(str, palace.facts.query())) == ["Ana avoids nuts (confidence 0.9)"]
    assert palace.facts.end("Ana", "avoids", "nuts").valid_from is None


@pytest.mark.parametrize("start", [None, "2020-01-01"])
def test_ending_one_side_settles_a_contradiction_with_an_undated_fact(palace, clock, start):
    lives(palace, "Oslo", start)
    lives(palace, "Bergen")
    clock.advance(days=1)
    assert palace.facts.stats()["contradictions"] == 1
    palace.facts.end("Ana", "lives_in", "Oslo")
    assert (objects(palace.facts.query()), palace.facts.contradictions()) == (["Bergen"], [])
