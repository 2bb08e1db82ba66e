"""`graphpalace eval` scores a file of questions, says why each miss was missed, and changes nothing."""

import json

import pytest

from graphpalace import Message, Palace
from graphpalace.store import transfer
from tests.support import WordEmbedder, contents

DATABASE = '[[case]]\nquestion = "Which database did we choose?"\n'


@pytest.fixture
def evaluate(cli, tmp_path):
    def run(text, *options, code=0):
        (file := tmp_path / "questions.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return cli("eval", file, *options, code=code)

    return run


@pytest.fixture
def shop():
    with Palace() as palace:
        palace.add("We chose Postgres as the database", wing="shop", id="db")
        palace.add("The database runs on two hosts", wing="shop", id="hosts")
        palace.add("Ben's salary is 91,000", wing="people", id="pay", pinned=True)
        palace.for_tenant("ana").add_messages([Message("user", "I owe 9400 on my credit card")], conversation="c")
        palace.for_tenant("ana").add_messages([Message("user", "Forget what I said about my credit card")])


def test_scores_and_thresholds(shop, evaluate):
    text = f'{DATABASE}find = ["chose  POSTGRES", "MySQL"]\n{DATABASE}find_ids = "hosts"\n'
    found = evaluate(text, "--min-given", 0.75, "--min-mrr", 0.75, "--json")
    assert [found[name] for name in ("passed", "recall", "mrr", "given", "leaks")] == [True, 0.75, 0.75, 0.75, 0]
    assert [(case["line"], case["sought"][0]["rank"]) for case in found["cases"]] == [(1, 1), (4, 2)]
    found = json.loads(evaluate(text, "-k", 1, "--min-recall", 0.5, "--json", code=1))
    assert found["failures"] == ["recall is 0.250, below --min-recall 0.5", "given is 0.750, below --min-given 1"]


def test_each_failure_has_its_cause(shop, evaluate):
    text = f"""{DATABASE}find = ["MySQL", "two hosts", "salary"]\nwing = "shop"\nonly_wing = true
{DATABASE}never = "Salary"
[[case]]\ntenant = "ana"\nquestion = "What do I owe on my credit card?"\nfind = "9400"\nnever = "Postgres"
"""
    shown = evaluate(text, "-k", 1, code=1)
    for part in (
        "questions.toml:1: Which database",
        "'MySQL' is not given, and not in the first 1 hit. No memory has this text",
        "'two hosts' is not in the first 1 hit. hosts has it, and search ranks it 2",
        "It is in the wing 'people'",
        "'Salary' must never be given, but is, by pay",
        "is withheld",
        "leaks 1",
    ):
        assert part in shown
    assert "Search ranks it 1, but" in evaluate(f'{DATABASE}find = "Postgres"', "--max-tokens", 5, code=1)
    assert "no tenant 'Ana'" in evaluate(f'{DATABASE}never = "x"\ntenant = "Ana"', code=3)
    assert "line 1: there is no wing 'shops'" in evaluate(f'{DATABASE}never = "x"\nwing = "shops"', code=3)


def test_shared_knowledge_counts_where_it_is_named(shop, evaluate):
    text = f'{DATABASE}tenant = "ana"\nfind = "Postgres"\nfind_ids = "default/db"\n'
    assert evaluate(text + 'shared = "default"', "--json")["mrr"] == 1
    assert "No memory has this text" in evaluate(text, code=1)
    assert "no tenant 'company'" in evaluate(text + 'shared = "company"', code=3)


@pytest.mark.contract
def test_it_changes_nothing_even_with_work_left_to_do(evaluate):
    def rows():
        with Palace() as palace, palace._engine.store.database.read() as connection:
            return transfer.tally(connection)

    with Palace() as palace:
        palace._engine.backfill.close(), palace._engine.profiling.close()
        said = ["I'm allergic to peanuts.", "I owe 9400 on my credit card", "Forget what I said about my credit card"]
        palace.add_messages([Message("user", text) for text in said], wait=False)
        assert palace.status().awaiting_vectors == 3
    before = rows()
    evaluate('[[case]]\nquestion = "What shall I cook, and what do I owe?"\nfind = "peanuts"\nnever = "9400"')
    assert rows() == before and not before["statements"].rows


def test_it_makes_no_palace(evaluate, tmp_path):
    assert "There is no palace" in evaluate(f'{DATABASE}find = "x"', code=3)
    assert [path.name for path in tmp_path.iterdir()] == ["questions.toml"]


def test_it_does_not_score_by_words_alone(evaluate):
    with Palace(embedder=WordEmbedder()) as palace:
        palace.add("We chose Postgres as the database")
    assert "not at hand" in evaluate(f'{DATABASE}find = "Postgres"', code=5)


def test_a_file_from_windows(shop, evaluate):
    assert "Passed" in evaluate(f'{DATABASE}find = "Ben’s salary"'.replace("\n", "\r\n").encode("utf-16"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no case"),
        ('[case]\nquestion = "Why?"', "has no case"),
        ('\n[[cases]]\nquestion = "Why?"', "line 2: 'cases' is not in a case"),
        (f"{DATABASE}find = Postgres", "line 3"),
        (f'{DATABASE}find = "x"\n{DATABASE}\nnevr = "x"', "line 7: unknown key 'nevr'. Did you mean never?"),
        (f"{DATABASE}find = 4471", "line 3: find must be a text in quotes"),
        (f'{DATABASE}never = ["x", " "]', "line 3: never must be"),
        (f'{DATABASE}find = "x"\nonly_wing = "yes"', "line 4: only_wing must be true or false"),
        (f'{DATABASE}find = "x"\nonly_wing = true', "line 1: only_wing needs a wing"),
        (f"{DATABASE}find = []", "line 1: this case checks nothing"),
        ('\n[[case]]\nfind = "x"', "line 2: this case has no question"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
        pytest.param("#" * 5_000_001, "over the limit", id="long"),
    ],
)
def test_a_mistake_is_named_with_its_line(evaluate, text, message):
    assert message in evaluate(text, code=2)


@pytest.mark.contract
def test_a_snapshot_has_the_named_tenants_and_a_life_of_its_own(palace):
    ana, message = palace.for_tenant("ana"), Message("user", "deleted", id="1")
    ana.delete(ana.add_messages([message], conversation="c")[0].id)
    ana.add("ferry timetable"), palace.add("not hers")
    with ana.snapshot() as copy:
        assert copy.tenants() == ["ana"] and copy.search("ferry") == ana.search("ferry")
        assert copy.add_messages([message], conversation="c") == []
        copy.add("only here")
    assert contents(ana.list()) == ["ferry timetable"]
