"""The contract in tests/writing/test_erasure.py reads the tables' files too. These are PostgreSQL's hiding places."""

import random

from graphpalace import Note
from tests.store.postgres.support import TABLES, opened, sql
from tests.support import stored_bytes


def test_a_purge_clears_long_values_and_the_indexes(postgres_url):
    long = random.Random(0).randbytes(20_000).hex()
    traces = [long[30_000:30_020].encode(), b"zq-id"]
    with opened(postgres_url) as palace:
        palace.add("kept")
        palace.add_many([Note(long, id="zq-id", searchable=False)])
        palace.delete("zq-id")
        assert all(trace in stored_bytes(postgres_url) for trace in traces)
        palace.purge()
    left = stored_bytes(postgres_url)
    assert b"kept" in left and not any(trace in left for trace in traces)


def test_a_purge_clears_the_planners_samples_even_of_a_table_that_is_now_empty(postgres_url):
    samples = "SELECT count(*) FROM pg_stats WHERE schemaname = current_schema() AND pg_stats::text LIKE '%zqvornik%'"
    with opened(postgres_url) as palace:
        palace.add("kept")
        for city in ("Oslo", "Rome"):
            palace.for_tenant("ana").facts.add("zqvornik", "visited", city)
        palace.for_tenant("ana").add_many(["one", "two"], wing="zqvornik")
        sql(postgres_url, "ANALYZE " + ", ".join(table for (table,) in sql(postgres_url, TABLES)))  # as autovacuum does
        assert sql(postgres_url, samples) != [(0,)]
        for tenant in ("ana", "default"):
            palace.erase_tenant(tenant)
        palace.purge()
        assert palace.add("after") and palace.search("after") and palace.facts.query() == []
    assert sql(postgres_url, samples) == [(0,)]
