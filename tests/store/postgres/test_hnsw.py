"""A large collection gets an HNSW index of its own, which stays a cache."""

import random
import threading

import pytest

from graphpalace import Note, Palace
from graphpalace.index import frequent_terms, postgres
from graphpalace.store.postgres import hnsw, locks
from tests.store.postgres.support import await_blocked, sql
from tests.support import WordEmbedder, connected, contents, stored_bytes

WORDS = [a + b + c for a in ("ka", "lo", "mi", "nu") for b in "bdfgm" for c in ("ak", "or", "um")]
INDEXES = (
    "SELECT relname, indisvalid FROM pg_index JOIN pg_class ON oid = indexrelid "
    "WHERE relnamespace = current_schema()::regnamespace AND starts_with(relname, 'hnsw_')"
)


@pytest.fixture(autouse=True)
def large_from_100(monkeypatch):
    monkeypatch.setattr(postgres, "_MOST_SCANNED", 100)


def opened(url, megabytes=0, **storage):
    return Palace(url, embedder=WordEmbedder(), config={"storage": {"cache_megabytes": megabytes, **storage}})


def fill(palace, count=300):
    dice = random.Random(1)
    weights = [1 / (rank + 2) for rank in range(len(WORDS))]
    texts = [" ".join(dice.choices(WORDS, weights, k=dice.randint(4, 12))) + f" n{n}" for n in range(count)]
    palace.add_many(Note(text, room=f"room {n % 25}", metadata={"lot": n % 25}) for n, text in enumerate(texts))
    return texts


def await_builds():
    for thread in threading.enumerate():
        if thread.name == "graphpalace-hnsw":
            thread.join()


def indexed(palace):
    assert palace.search("kabak")
    await_builds()


def scores(palace, query, **options):
    return pytest.approx([hit.score for hit in palace.search(query, **options)], abs=0.02)


def test_a_search_has_the_index_built_and_then_walks_it(either_url, url, monkeypatch):
    with opened(either_url) as root, opened(url, 1024) as cached:
        palace, small = root.for_tenant("zqvornik"), root.for_tenant("small")
        texts = fill(palace)
        fill(small, 12)
        indexed(small)
        assert sql(url, INDEXES) == []
        indexed(palace)
        ((name, is_valid),) = sql(url, INDEXES)
        assert is_valid and "zqvornik" not in sql(url, "SELECT pg_get_indexdef(%s::regclass)", name)[0][0]
        later = palace.add("quite new words")
        with root._engine.store.database.read() as connection:  # which the searches join
            assert palace.search(texts[7], mode="vectors")[0].drawer.content == texts[7]
            assert palace.search("quite new words", mode="vectors")[0].drawer == later
            assert connection.execute("SELECT pg_stat_get_xact_numscans(?::regclass) >= 2", [name]) == [(True,)]
            assert connection.execute("SHOW enable_sort") == [("on",)]
        assert len(small.search("kabak", mode="vectors")) == 10
        monkeypatch.setitem(hnsw._SCANNING, "hnsw.max_scan_tuples", 1)
        monkeypatch.setitem(hnsw._SCANNING, "hnsw.ef_search", 5)
        for few in ({"room": "room 3"}, {"where": {"lot": 3}}):
            hits = palace.search(texts[7], mode="vectors", **few)
            assert len(hits) == 10
            assert [hit.score for hit in hits] == scores(cached.for_tenant("zqvornik"), texts[7], mode="vectors", **few)


def test_a_build_holds_up_no_write_and_a_purge_ends_it(url):
    with opened(url, lock_timeout_seconds=30) as palace, opened(url) as other_worker, connected(url) as old:
        fill(palace)
        with old.transaction():  # a build waits for this
            old.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            assert palace.search("kabak")
            await_blocked(url)
            assert other_worker.search("kabak") and other_worker.for_tenant("ben").add("meanwhile")
            assert palace.add("meanwhile") and palace.search("meanwhile", mode="vectors")[0].similarity > 0.99
            assert [is_valid for _, is_valid in sql(url, INDEXES)] == [False]
            palace.purge()
            await_builds()
            assert sql(url, INDEXES) == []


def test_a_worker_leaves_the_build_to_one_that_is_about_to_start_it(url):
    with opened(url) as palace, opened(url) as later:
        fill(palace)
        with connected(url) as other:
            ((schema,),) = other.execute("SELECT current_schema()")
            assert locks.try_for_session(other, f'"{schema}".', "hnsw")
            indexed(palace)
            assert sql(url, INDEXES) == []
            other.execute("SELECT pg_advisory_unlock_all()")
        indexed(later)
        assert [is_valid for _, is_valid in sql(url, INDEXES)] == [True]


def test_a_purge_leaves_no_erased_vector(either_url, url):
    with opened(either_url) as palace:
        fill(palace)
        gone = palace.add("a secret of zanzibar and more")
        trace = palace.embeddings.of([gone.id])[gone.id].astype("<f2").tobytes()
        indexed(palace)
        ((name, _),) = sql(url, INDEXES)
        sql(url, "ANALYZE passages")
        assert sql(url, "SELECT 1 FROM pg_statistic WHERE starelid = %s::regclass", name) == []
        palace.delete(gone.id)
        assert trace in stored_bytes(url)
        palace.purge()
        assert sql(url, INDEXES) == [] and trace not in stored_bytes(url)
        assert palace.archive.check(repair=True).problems == ()
        assert sql(url, INDEXES) == [(name, True)]


def test_another_width_gets_another_index_and_a_broken_one_is_replaced(url):
    with opened(url) as palace:
        texts = fill(palace)
        indexed(palace)
        before = sql(url, INDEXES)
        palace.reembed(WordEmbedder("wider", width=96))
        indexed(palace)
        ((name, _),) = after = sql(url, INDEXES)
        assert after != before and contents(palace.search(texts[7], 1, mode="vectors")) == [texts[7]]
        sql(url, "UPDATE pg_index SET indisvalid = FALSE WHERE indexrelid = %s::regclass", name)
        palace.archive.check(repair=True)
        assert sql(url, INDEXES) == [(name, True)]


@pytest.mark.parametrize("who", ["guest", "reader"])
def test_whoever_cannot_build_it_searches_exactly_and_is_told(server, url, caplog, who):
    with opened(url) as palace:
        texts = fill(palace)
    if who == "guest":
        sql(url, "CREATE ROLE visitor LOGIN PASSWORD 'visitor' IN ROLE pg_read_all_data, pg_write_all_data")
        limited = url.replace(f"palace:{server.password}", "visitor:visitor")
    else:
        limited = f"{url}&options=-cdefault_transaction_read_only%3Don"
    with opened(limited) as palace:
        indexed(palace)
        assert "as the tables' owner" in caplog.text and sql(url, INDEXES) == []
        assert contents(palace.search(texts[7], 1, mode="vectors")) == [texts[7]]
        with opened(url) as owner:
            indexed(owner)
        assert contents(palace.search(texts[7], 1, mode="vectors")) == [texts[7]]


def test_frequent_terms_are_read_in_pairs_and_counted_again_as_they_grow(url, monkeypatch):
    monkeypatch.setattr(frequent_terms, "_PASSAGES_READ", 60)
    with opened(url) as palace, opened(url, 1024) as cached:
        fill(palace)
        for query in ("kabak", "kabak kabor", "kabak kabor kabum numum", "kabak n7", "kabak unheard"):
            for options in ({}, {"room": "room 3"}):
                hits = palace.search(query, 5, mode="terms", **options)
                assert [hit.score for hit in hits] == scores(cached, query, k=5, mode="terms", **options)
        palace.add_many(f"kabor again {n}" for n in range(300))
        hits = palace.search("kabor numum", mode="terms")
        assert [hit.score for hit in hits] == scores(cached, "kabor numum", mode="terms")
