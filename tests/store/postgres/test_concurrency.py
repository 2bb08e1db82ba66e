from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from graphpalace import StorageError
from graphpalace.store.migrations import MIGRATIONS
from tests.fixtures.processes import start
from tests.store.postgres.support import await_blocked, opened, sql
from tests.support import connected, contents


def test_a_later_write_cannot_commit_before_an_earlier_one_of_its_tenant(postgres_url):
    with opened(postgres_url) as writer, opened(postgres_url) as reader, ThreadPoolExecutor(2) as pool:
        writer.add("note first")
        # An uncommitted row with the same id stalls the slow write after it has taken its change number.
        with connected(postgres_url) as obstacle, obstacle.transaction(force_rollback=True):
            obstacle.execute("UPDATE drawers SET id = 'slow'")
            slow = pool.submit(writer.add, "note slow", id="slow")
            await_blocked(postgres_url)
            quick = pool.submit(reader.add, "note quick")
            await_blocked(postgres_url, 2)
            writer.for_tenant("other").add("waits for neither")
            assert contents(reader.search("note")) == ["note first"]
        assert slow.result() and quick.result()
        assert sorted(contents(reader.search("note"))) == ["note first", "note quick", "note slow"]
        assert contents(reader.list(order="stored")) == ["note first", "note slow", "note quick"]


def test_a_reader_that_catches_up_amid_commits_skips_none(postgres_url):
    def write(name):
        with opened(postgres_url) as palace:
            for n in range(20):
                palace.add(f"note {name} {n}", id=f"{name}{n}")
                if n % 4:
                    kept.add(f"{name}{n}")
                else:
                    palace.delete(f"{name}{n}")
                    deleted.add(f"{name}{n}")

    kept, deleted = set(), set()
    with opened(postgres_url) as reader, ThreadPoolExecutor(4) as pool:
        writers, finished = [pool.submit(write, name) for name in "abcd"], False
        while not finished:
            finished = all(writer.done() for writer in writers)
            must_have, must_lack = set(kept), set(deleted)
            found = {hit.drawer.id for hit in reader.search("note", k=100)}
            assert must_have <= found and not must_lack & found
    assert [writer.exception() for writer in writers] == [None] * 4
    assert found == kept and len(kept) == 60


def test_a_write_that_waits_too_long_names_the_setting(postgres_url):
    with opened(postgres_url, lock_timeout_seconds=0.1) as palace, opened(postgres_url) as other:
        palace.add("note one")
        with other._engine.store.write("default"), pytest.raises(StorageError, match="lock_timeout_seconds"):
            palace.add("note refused")
        palace.add("note two")
        assert contents(palace.list(order="stored")) == ["note one", "note two"]


WORKER = """
    import graphpalace.store.postgres.database
    from graphpalace.store import migrations
    def step(connection):
        connection.execute("CREATE TABLE added (tenant TEXT)")  # fails if it runs twice
        connection.execute("SELECT pg_sleep(0.3)")
    migrations.MIGRATIONS.append(step)
    print("ready", flush=True)
    input()
    with Palace(path, embedder=WordEmbedder()) as palace:
        palace.add(f"note {arguments[0]}")
"""


def start_together(url):
    """The exit codes of four workers, whose release has one more migration."""
    with ExitStack() as stack:
        workers = [stack.enter_context(start(WORKER, url, name)) for name in "abcd"]
        for worker in workers:
            stack.callback(worker.kill)
            assert worker.stdout.readline() == "ready\n"
        for worker in workers:
            print(file=worker.stdin, flush=True)
        return [worker.wait(120) for worker in workers]


def test_workers_start_together_on_a_database_without_the_schema_or_pgvector(url):
    sql(url, "CREATE DATABASE untouched")
    url = url.replace("/postgres?", "/untouched?")
    assert start_together(url) == [0] * 4
    assert sql(url, "SELECT format_version, (SELECT count(*) FROM drawers) FROM graphpalace") == [
        (len(MIGRATIONS) + 1, 4)
    ]


def test_workers_start_together_on_a_pending_migration(postgres_url):
    with opened(postgres_url) as palace:
        palace.add("note old")
    assert start_together(postgres_url) == [0] * 4
    assert sql(postgres_url, "SELECT format_version, (SELECT count(*) FROM drawers) FROM graphpalace") == [
        (len(MIGRATIONS) + 1, 5)
    ]


@pytest.mark.pgbouncer
def test_workers_start_together_through_a_pooler(pooled, url):
    assert start_together(pooled(server_reset_query="DISCARD ALL", server_reset_query_always=1)) == [0] * 4
    assert sql(url, "SELECT format_version, (SELECT count(*) FROM drawers) FROM graphpalace") == [
        (len(MIGRATIONS) + 1, 4)
    ]


def test_a_migration_that_fails_changes_nothing(postgres_url, monkeypatch):
    opened(postgres_url).close()
    steps = [
        lambda connection, step=step: connection.execute(step)
        for step in ("DROP TABLE drawers CASCADE", "SELECT 1 / 0")
    ]
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="division by zero"):
        patch.setattr("graphpalace.store.migrations.MIGRATIONS", MIGRATIONS + steps)
        opened(postgres_url)
    with opened(postgres_url) as palace:
        assert palace.add("note") and palace.count() == 1
