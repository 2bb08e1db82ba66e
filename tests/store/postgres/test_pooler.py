"""PgBouncer in transaction mode gives each transaction any of its sessions, with whatever others left in it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest

from graphpalace import Note, StorageError
from tests.store.postgres.support import opened, sql
from tests.support import connected, contents, stored_bytes

pytestmark = pytest.mark.pgbouncer

FORGETFUL = {"server_reset_query": "DISCARD ALL", "server_reset_query_always": 1}
SESSION_STATE = """
    SELECT name FROM pg_settings WHERE source = 'session'
        AND name NOT IN ('application_name', 'client_encoding')  -- PgBouncer sets these for each client
    UNION ALL SELECT name FROM pg_prepared_statements
    UNION ALL SELECT name FROM pg_cursors WHERE name <> ''
    UNION ALL SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
    UNION ALL SELECT relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()
"""


@contextmanager
def another_client(url):
    with psycopg.connect(url.partition("?")[0], autocommit=True, prepare_threshold=None) as connection:
        yield connection


def use_everything(palace, folder):
    drawer = palace.add("Ana lives in Oslo")
    palace.delete(palace.add_many([f"note {n}" for n in range(8)])[0].id)
    palace.facts.add("Ana", "lives_in", "Oslo", source=drawer.id)
    palace.feedback("where?", useful=[drawer.id])
    palace.archive.export(folder / "export.jsonl")
    palace.archive.restore(folder / "export.jsonl", mode="replace")
    assert palace.archive.backup(folder / "backup.duckdb") == 8
    palace.purge()
    assert palace.archive.check(repair=True).problems == ()
    for _ in range(8):  # often enough to be prepared
        assert contents(palace.search("Oslo", k=1)) == [drawer.content]


def test_two_palaces_that_share_a_session_see_nothing_of_each_other(pooled):
    url = pooled(default_pool_size=1)
    with opened(url) as a, opened(f"{url}_b") as b:
        a.add("secret of A")
        b.add("secret of B")
        for _ in range(8):
            assert contents(a.list()) == contents(a.search("secret")) == ["secret of A"]
            assert contents(b.list()) == contents(b.search("secret")) == ["secret of B"]


def test_many_threads_and_two_palaces_share_a_few_sessions(pooled):
    def chat(palace, name):
        for n in range(8):
            palace.add(f"note {name} {n}")
        return sorted(contents(palace.search("note", k=20))) == [f"note {name} {n}" for n in range(8)]

    url = pooled(default_pool_size=3)
    with opened(url) as a, opened(f"{url}_b") as b, ThreadPoolExecutor(6) as threads:
        palaces = [palace.for_tenant(tenant) for palace in (a, b) for tenant in "xyz"]
        assert list(threads.map(chat, palaces, "uvwxyz")) == [True] * 6


@pytest.mark.parametrize("cache_megabytes", [0, 64])
def test_nothing_depends_on_what_an_earlier_transaction_left(pooled, tmp_path, cache_megabytes):
    with opened(pooled(**FORGETFUL), cache_megabytes=cache_megabytes) as palace:
        use_everything(palace, tmp_path)


def test_nothing_is_left_for_the_next_client(pooled, tmp_path):
    url = pooled(default_pool_size=1)
    with opened(url) as palace, another_client(url) as client:
        use_everything(palace, tmp_path)
        assert client.execute(SESSION_STATE).fetchall() == []


def test_what_another_client_left_does_no_harm(pooled):
    url = pooled(default_pool_size=1)
    with opened(url) as palace, another_client(url) as client:
        palace.add("note one")
        client.execute("SET search_path = public; SET synchronous_commit = off; SET lock_timeout = 0; SET jit = on")
        client.execute("CREATE TEMPORARY TABLE drawers (socks TEXT); PREPARE _pg3_0 AS SELECT 1")
        for _ in range(8):
            assert contents(palace.list()) == contents(palace.search("note")) == ["note one"]
        with palace._engine.store.database.write("default") as connection:
            assert [connection.execute(f"SHOW {name}")[0][0] for name in ("synchronous_commit", "jit")] == ["on", "off"]
            assert connection.execute("SHOW lock_timeout") != [("0",)]


def test_a_purge_rewrites_its_own_tables_and_no_others(pooled, url):
    through = pooled(default_pool_size=1)
    files = "SELECT relname, relfilenode FROM pg_class WHERE relnamespace = current_schema()::regnamespace ORDER BY 1"
    with opened(through) as palace, opened(f"{through}_b") as other:
        palace.add_many([Note("zqvornik", id="gone"), Note("kept")])
        palace.delete("gone")
        other.add("other")
        own, others = sql(url, files), sql(f"{url}_b", files)
        assert b"zqvornik" in stored_bytes(url)
        palace.purge()
    assert b"zqvornik" not in stored_bytes(url) and b"kept" in stored_bytes(url)
    assert [name for name, _ in set(sql(url, files)) & set(own)] == ["graphpalace"]  # the row of settings
    assert sql(f"{url}_b", files) == others
    assert sql(url, "SELECT 1 FROM pg_index WHERE indisclustered") == []


def test_a_purge_gives_up_on_a_held_table(pooled, url):
    with opened(pooled(**FORGETFUL), lock_timeout_seconds=0.1) as palace, connected(url) as dump, dump.transaction():
        dump.execute("SELECT count(*) FROM drawers")
        with pytest.raises(StorageError, match=f"server process {dump.info.backend_pid}"):
            palace.purge()


def test_a_pooler_with_no_session_free_is_not_awaited_for_ever(pooled):
    url = pooled(default_pool_size=1, query_wait_timeout=30)
    with opened(url, lock_timeout_seconds=0.1, connect_timeout_seconds=1) as palace, another_client(url) as client:
        palace.add("note")
        with client.transaction():
            for call in (palace.count, lambda: opened(url, lock_timeout_seconds=0.1, connect_timeout_seconds=1)):
                with pytest.raises(StorageError, match="pooler's pool"):
                    call()
        assert palace.count() == 1


def test_startup_options_that_the_pooler_refuses_are_named(pooled):
    with pytest.raises(StorageError, match=r"unsupported startup parameter.*\n.*ALTER ROLE"):
        opened(pooled() + "&options=-cwork_mem%3D8MB")


def test_only_a_connection_with_a_session_of_its_own_prepares_statements(pooled, url):
    def prepared(location):
        with opened(location) as palace, palace._engine.store.database.read() as connection:
            for _ in range(8):
                palace.count()
            return connection.execute("SELECT count(*) FROM pg_prepared_statements")[0][0]

    assert prepared(pooled()) == 0 < prepared(url)
