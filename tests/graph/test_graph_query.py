import os
import sys

import duckdb
import pytest

from graphpalace import InputError, MissingExtraError
from graphpalace.store.graph_copy import from_first_word

pytestmark = pytest.mark.contract

needs_pgq = pytest.mark.skipif(
    not os.environ.get("GRAPHPALACE_DUCKPGQ"),
    reason="duckpgq cannot be downloaded in CI; set GRAPHPALACE_DUCKPGQ to a build for this DuckDB",
)
MATCH = "FROM GRAPH_TABLE (palace MATCH (a:nodes)-[e:edges]->(b:nodes) COLUMNS (a.name AS s, e.label, b.name AS o))"


@pytest.fixture
def query(palace):
    palace.facts.add("Ana", "lives_in", "Oslo")
    palace.facts.add("Oslo", "located_in", "Norway")
    return palace.graph.query


def test_plain_and_recursive_sql_see_one_tenant(palace, query):
    palace.for_tenant("other").facts.add("Oslo", "hides", "Secret")
    sql = """WITH RECURSIVE reach(id, hops) AS (
        SELECT id, 0 FROM nodes WHERE name = ? UNION SELECT dst, hops + 1 FROM reach JOIN edges ON src = id
    ) SELECT name, hops FROM reach JOIN nodes USING (id) ORDER BY hops; -- done"""
    assert [tuple(row.values()) for row in query(sql, ["Ana"])] == [("Ana", 0), ("Oslo", 1), ("Norway", 2)]


def test_odd_text_and_repeated_column_names_survive(palace):
    palace.add("it's \x00 \ud800 é", wing="a'b", room="r")
    (row,) = palace.graph.query("SELECT name, wing, room AS wing, 'graph_table' AS t FROM nodes WHERE kind = 'drawer'")
    assert (row["name"][:6], row["name"][-1], row["wing"], row["wing_1"]) == ("it's \x00", "é", "a'b", "r")


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM nodes",
        "SELECT 1; SELECT 2",
        "-- nothing",
        "SET enable_external_access = true",
        "COPY nodes TO '{folder}/out.csv'",
        "ATTACH '{folder}/out.duckdb'",
        "FROM read_text('{folder}/own.txt')",
        "FROM drawers",
        "SELEC 1",
        "SELECT '\ud800'",
    ],
)
def test_only_one_query_of_the_two_tables_runs(palace, tmp_path, sql):
    (tmp_path / "own.txt").write_text("text")
    with pytest.raises(InputError):
        palace.graph.query(sql.format(folder=tmp_path))
    assert [file.name for file in tmp_path.iterdir()] == ["own.txt"]


@pytest.mark.parametrize(
    ("sql", "limit", "message"),
    [
        ("FROM range(1000000000000)", {"max_rows": 5}, "over 5 rows"),
        ("SELECT sum(hash(range)) FROM range(1000000000000)", {"timeout_seconds": 0.2}, "over 0.2 seconds"),
        ("SELECT count(DISTINCT range) FROM range(100000000)", {"memory_megabytes": 64}, "over 64 MB"),
        pytest.param(
            "SELECT length(repeat('x', 900000000))",
            {"memory_megabytes": 64},
            "over 64 MB",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory"),
        ),
        ("SELECT 1", {"timeout_seconds": float("nan")}, "timeout_seconds"),
    ],
)
def test_limits(palace, sql, limit, message):
    with pytest.raises(InputError, match=message):
        palace.graph.query(sql, **limit)


def test_without_the_extension_the_error_says_what_to_install(query, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("GRAPHPALACE_DUCKPGQ", raising=False)
    with pytest.raises(MissingExtraError, match=r"install-pgq.*graphpalace\[pgq\]") as raised:
        query(MATCH)
    assert f"DuckDB {duckdb.__version__}" in str(raised.value)
    assert "not found" in str(raised.value)
    monkeypatch.setenv("GRAPHPALACE_DUCKPGQ", str(tmp_path / "missing.duckdb_extension"))
    with pytest.raises(InputError, match="GRAPHPALACE_DUCKPGQ"):
        query(MATCH)


@needs_pgq
def test_pgq_matches_patterns_and_finds_paths(query):
    assert {tuple(row.values()) for row in query(MATCH)} == {
        ("Ana", "lives_in", "Oslo"),
        ("Oslo", "located_in", "Norway"),
    }
    rows = query("""FROM GRAPH_TABLE (palace MATCH p = ANY SHORTEST (a:nodes WHERE a.name='Ana')-[e:edges]->{1,3}
        (b:nodes) COLUMNS (b.name, path_length(p) AS hops))""")
    assert {row["name"]: row["hops"] for row in rows} == {"Oslo": 1, "Norway": 2}


@needs_pgq
def test_pgq_cannot_write(query):
    with pytest.raises(InputError, match="one read-only query"):
        query(f"CREATE TABLE copied AS {MATCH}")


def test_only_a_pgq_query_refuses_parameters(query):
    with pytest.raises(InputError, match="takes no parameters"):
        query(f"/* é */ {MATCH} WHERE s = ?", ["Ana"])
    assert query("-- first\nSELECT 'graph_table (' || ? AS t", ["x"]) == [{"t": "graph_table (x"}]


@pytest.mark.parametrize("opening", ["", "-- every edge\n", "  -- é\n-- two\n /* three */ "])
def test_the_text_that_duckdb_gets_opens_with_no_comment(opening):
    assert from_first_word(f"{opening}{MATCH} -- last") == f"{MATCH} -- last"


@needs_pgq
def test_pgq_may_open_with_a_comment(query):
    assert len(query(f"-- every edge\n{MATCH}")) == 2


@needs_pgq
def test_pgq_finds_an_undirected_path_between_drawers(palace):
    palace.add("In May we fly to Lisbon", id="a", wing="travel")
    palace.add("The new office in Lisbon needs desks", id="b", wing="work")
    rows = palace.graph.query("""FROM GRAPH_TABLE (palace MATCH p = ANY SHORTEST (a:nodes WHERE a.id = 'drawer:a')
        -[e:edges]-{1,4}(b:nodes WHERE b.id = 'drawer:b') COLUMNS (path_length(p) AS hops))""")
    assert rows == [{"hops": 2}]
