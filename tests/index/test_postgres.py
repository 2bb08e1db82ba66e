"""A collection that is too large to cache is searched in the database, and answers as a cached one does."""

import gc
import random
from datetime import timedelta

import pytest

from graphpalace import Message, Palace
from graphpalace.index.table import DrawerTable
from graphpalace_plugins.hooks import Session
from tests.support import WordEmbedder, connected, contents

WORDS = [
    f"{a}{b}{c}" for a in ("ka", "lo", "mi", "nu", "po", "ru") for b in "bdfgmnt" for c in ("ak", "or", "um", "ix")
]


def opened(url, clock, megabytes, embedder=None):
    config = {"storage": {"cache_megabytes": megabytes}, "embedding": {"wait_seconds": 60}}
    return Palace(url, embedder=embedder or WordEmbedder(), clock=clock, config=config)


def sentence(dice, most=14):
    words = dice.choices(WORDS, [1 / (rank + 3) for rank in range(len(WORDS))], k=dice.randint(4, most))
    return dice.choice(["I ", ""]) + " ".join(words) + dice.choice(".?")


def fill(palace, now, conversations=50):
    dice = random.Random(1)
    for number in range(conversations):
        speakers = ("Ana", "Ben") if number % 5 == 0 else ("Cleo", "Dag")
        messages = [
            Message(
                "user",
                sentence(dice, 300 if turn == 7 else 14),
                speaker=speakers[turn % 2],
                at=now - timedelta(days=3 * number, minutes=60 - turn),
                metadata={"lot": number},
            )
            for turn in range(40)
        ]
        palace.add_messages(messages, conversation=f"chat {number}", wing=f"wing {number % 3}", room="talk")
        palace.add(sentence(dice), at=now - timedelta(days=number), importance=dice.random(), room="notes")


@pytest.fixture
def cached(postgres_url, clock):
    with opened(postgres_url, clock, 1024) as palace:
        yield palace


@pytest.fixture
def large(postgres_url, clock):
    with opened(postgres_url, clock, 0) as palace:
        yield palace


@pytest.fixture
def loaded(monkeypatch):
    """How many drawers each table was given."""
    counts, add = [], DrawerTable.add
    monkeypatch.setattr(DrawerTable, "add", lambda table, rows: (add(table, rows), counts.append(len(table)))[0])
    return counts


def assert_alike(large, cached, query, **options):
    got, expected = large.search(query, **options), cached.search(query, **options)
    assert expected
    assert [hit.score for hit in got] == pytest.approx([hit.score for hit in expected], abs=0.01)
    assert got[0].drawer == expected[0].drawer


def test_results_agree_with_the_cached_path(large, cached, clock):
    fill(cached, clock())
    dice = random.Random(2)
    forms = ["{}", "What did Ana say of {}?", "{} last March", "Did Cleo mention {} two weeks ago?"]
    filters = [{}, {"wing": "wing 1"}, {"where": {"lot": 17}}, {"since": "2025-05-01"}, {"conversation": "chat 5"}]
    shared = []
    for mode in ("hybrid", "terms", "vectors"):
        for form in forms:
            for options in filters:
                query = form.format(" ".join(dice.sample(WORDS, 3)))
                got, expected = (
                    {hit.drawer.id: hit.score for hit in palace.search(query, k=10, mode=mode, **options)}
                    for palace in (large, cached)
                )
                assert len(got) == len(expected)
                shared += [got.get(id) == pytest.approx(score, abs=0.02) for id, score in expected.items()]
    assert sum(shared) >= 0.95 * len(shared) > 400
    assert large.wake_up() == cached.wake_up() != ""
    assert large.wake_up(wing="wing 2") == cached.wake_up(wing="wing 2")
    vector = cached.embeddings.query("kabak lodor")
    nearest = large.embeddings.nearest(vector)
    assert contents(nearest) == contents(cached.embeddings.nearest(vector))
    id = nearest[0].drawer.id
    assert large.embeddings.of([id, "none"])[id] == pytest.approx(cached.embeddings.of([id])[id])


def test_phrases_feedback_successors_and_later_writes_count(large, cached, clock):
    fill(cached, clock(), 10)
    assert large.search("kabak")
    cached.add("To be or not to be — that was it")
    cached.add("The part is QX-4471")
    old = cached.add("The choir meets in Hall 2", at="2025-01-10")
    cached.update(old.id, superseded_by=cached.add("We rehearse at school now", at="2025-06-01").id)
    large.feedback("rutix kabak potum", useful=[cached.add("Nothing alike").id])
    for query in ('who said "not to be — that"', "kabak QX-4471", "Where does the choir meet?", "rutix kabak potum"):
        assert_alike(large, cached, query, k=3)
    assert "Nothing alike" in contents(large.search("rutix kabak potum", k=3))
    assert large.search("the of", mode="terms") == []


def test_a_chat_turn_does_not_load_the_collection(large, clock, loaded):
    fill(large, clock())
    source = large.add("I live in Oslo", wing="home")
    large.facts.add("user", "lives_in", "Oslo", source=source.id)
    with Session(large, conversation="today") as session:
        assert "Oslo" in session.context("Where do I live?")
        session.record("I like kabak", "Noted, kabak it is")
        session.reward([source.id])
    assert large.facts.about("Where do I live?", wing="home")
    assert not large.facts.about("Where do I live?", wing="wing 1")
    assert 0 < max(loaded) < large.count() / 2


def test_a_collection_that_outgrows_the_cache_leaves_it(postgres_url, clock, loaded):
    with opened(postgres_url, clock, 1) as palace:
        palace.add("kabak first")
        assert palace.search("kabak")
        fill(palace, clock())
        assert palace.search("kabak")
        assert palace.entities.get("Ana")  # this needs every drawer
        gc.collect()
        assert not [each for each in gc.get_objects() if type(each) is DrawerTable and len(each) == palace.count()]
    loaded.clear()
    with opened(postgres_url, clock, 1) as palace:
        assert palace.search("kabak")
        assert max(loaded) < palace.count() / 2


def test_nothing_crosses_tenants_or_outlasts_its_drawer(large, postgres_url, clock):
    ana, ben = large.for_tenant("ana"), large.for_tenant("ben")
    gone, edited = ana.add("secret one"), ana.add("secret two")
    brief = ana.update(ana.add("secret three").id, expires_at=clock() + timedelta(hours=1))
    ana.facts.add("secret", "is", "three", source=brief.id)
    ana.add("secret four", collection="other")
    ben.add("secret five")
    assert len(ana.search("secret")) == 3
    ana.delete(gone.id)
    ana.update(edited.id, content="secret six")
    clock.advance(hours=2)
    for mode in ("hybrid", "terms", "vectors"):
        assert contents(ana.search("secret", mode=mode)) == ["secret six"]
        assert contents(ben.search("secret", mode=mode)) == ["secret five"]
        assert large.search("secret", mode=mode) == []
    assert ana.facts.query() == []
    large.erase_tenant("ana")
    with connected(postgres_url) as connection:
        assert connection.execute("SELECT tenant FROM passages").fetchall() == [("ben",)]


def test_a_renamed_room_and_a_new_embedder_are_followed(large):
    large.add_messages([Message("user", "The ferry leaves at noon")], conversation="trip", wing="travel", room="boats")
    assert "meaning" in large.search("ferry")[0].why
    large.structure.rename_room("travel", "boats", "ships")
    assert large.search("ferry", room="boats")[0].drawer.room == "ships"
    large.reembed(WordEmbedder("wider", width=96))
    assert large.search("The ferry leaves at noon", mode="vectors")[0].similarity > 0.99
