import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphpalace import InputError, Message, Note, NotFoundError, Palace
from graphpalace.text.proper_names import names_in
from tests.support import WordEmbedder


def mentioned(palace):
    return {entity.name: set(entity.drawer_ids) for entity in palace.entities.list()}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("We run on AWS. Costs are up. Things break.", ["AWS"]),
        ("I saw Paris, London and New York. Rome is next", ["Paris", "London", "New York"]),
        ("Hey Mel! I'm back on Friday with Ana's iPhone", ["Mel", "Ana", "iPhone"]),
        ("Emily works at Acme. Nothing works. Caching works.", ["Emily", "Acme"]),
        ("Visited Tromsø with Dr. Øberg and Vincent van Gogh", ["Tromsø", "Øberg", "Vincent van Gogh"]),
        ("PostgreSQL beats Node.js and C++.", ["PostgreSQL", "Node.js", "C++"]),
        ("- Budget: low\n- Nature's great", []),
        ("WHY IS THIS BROKEN", []),
        ("see example.org/Some/Page", []),
        ("see https://example.org/a/index.html, example.org/a.html or ana@example.sh", []),
        ("Fix `src/billing/tax.py:12` and README.md. Then ask Ana", ["src/billing/tax.py", "README.md", "Ana"]),
        ("Open Sources/App.swift,\n/etc/hosts or ~/.bashrc.", ["Sources/App.swift", "/etc/hosts", "~/.bashrc"]),
        (r"it is in C:\Users\ana\notes.txt", [r"C:\Users\ana\notes.txt"]),
        ("and/or 3/4.5 km/h, e.g. /help on 1/2/2024, </b> or response.json()", []),
        ("we use React/Next.js", ["React"]),
        ("try SELECT DISTINCT id FROM t LEFT JOIN u ORDER BY id DESC in DuckDB", ["DuckDB"]),
        ("a POST to the API of Acme Group", ["API", "Acme Group"]),
    ],
)
def test_names_are_told_by_how_they_are_written(text, names):
    assert list(names_in(text)) == names


def test_a_known_name_counts_in_lower_case_before_and_after_it_is_learnt(palace):
    palace.add("postgres is slow", id="before")
    palace.add("I ate an apple", id="fruit")
    assert mentioned(palace) == {}
    palace.add("We chose Postgres at Apple", id="named")
    palace.add("Postgres crashed", id="after")
    assert mentioned(palace) == {"Postgres": {"before", "named", "after"}, "Apple": {"named"}}
    palace.delete("named")
    assert mentioned(palace) == {}


def test_a_path_is_an_entity_that_joins_rooms(palace):
    palace.add("src/billing/tax.py rounds down, says the SELECT", id="bug", wing="shop", room="bugs")
    palace.add("We split src/billing/tax.py.", id="done", wing="work", room="log")
    assert mentioned(palace) == {"src/billing/tax.py": {"bug", "done"}}
    assert [tunnel.label for tunnel in palace.tunnels.list()] == ["src/billing/tax.py"]


def test_one_stray_capital_does_not_claim_a_common_word(palace):
    palace.add("such a good Budget", id="stray")
    palace.add_many([f"no budget for item {number}" for number in range(20)])
    assert mentioned(palace) == {"Budget": {"stray"}}


def test_speakers_are_entities_and_drawers_come_newest_first(palace):
    (old,) = palace.add_messages([Message("user", "hello", speaker="Ana", at="2024-01-01")])
    new = palace.add("ask ana")
    assert palace.entities.get("ANA").drawer_ids == (new.id, old.id)
    assert [entity.id for entity in palace.entities.find("where is ana? And Bob?")] == ["entity:ana"]


def test_expired_drawers_and_other_tenants_mention_nothing(palace, clock):
    palace.add_many([Note("a trip to Oslo", expires_at="2025-06-16")])
    assert palace.entities.get("Oslo")
    assert palace.for_tenant("bob").entities.list() == []
    clock.advance(days=2)
    assert palace.entities.get("Oslo") is None


def test_aliases_join_entities_until_they_are_removed(palace):
    for id, text in enumerate(["lunch with Robert", "ask Bob", "bobby called"]):
        palace.add(text, id=str(id))
    palace.entities.alias("Bobby", "Bob")
    palace.entities.alias("Bob", "Robert")
    assert mentioned(palace) == {"Robert": {"0", "1", "2"}}
    assert palace.entities.list(containing="BOBB")[0].aliases == ("Bobby", "Bob")
    with pytest.raises(InputError, match="already stands for"):
        palace.entities.alias("robert", "Bobby")
    assert palace.entities.remove_alias("bob")
    assert not palace.entities.remove_alias("bob")
    assert mentioned(palace) == {"Robert": {"0"}, "Bob": {"1", "2"}}


def test_bad_input_is_refused(palace):
    drawer = palace.add("a note")
    with pytest.raises(NotFoundError):
        palace.for_tenant("bob").entities.link(drawer.id, ["Ana"])
    for names in ("Ana", ["Ana", " "], [3]):
        with pytest.raises(InputError):
            palace.entities.link(drawer.id, names)
    assert mentioned(palace) == {}


WORDS = st.lists(st.sampled_from("Ana ana Lopez lopez AWS aws the met . Oslo's oslo".split()), min_size=1, max_size=5)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from(["add", "add", "link", "delete"]), WORDS), min_size=6)
)
def test_following_each_change_equals_reading_afresh(steps):
    with Palace(":memory:", embedder=WordEmbedder()) as palace:
        for id, action, words in steps:
            if action == "delete":
                palace.delete(id)
            elif action == "link" and palace.get(id):
                palace.entities.link(id, words)
            else:
                palace.add(" ".join(words), id=id)
            followed = palace.entities.list()
        palace._engine.indexes.forget()
        assert palace.entities.list() == followed
