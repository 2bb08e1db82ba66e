from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from graphpalace import StorageError
from tests.fixtures.postgres_server import PostgresServer
from tests.fixtures.processes import run
from tests.store.postgres.support import await_blocked, opened, sql
from tests.support import connected, contents

OURS = "FROM pg_stat_activity WHERE starts_with(application_name, 'graphpalace')"
KILL = f"SELECT pg_terminate_backend(pid, 60000) {OURS}"


@contextmanager
def stopped(server, mode="fast"):
    server.stop(mode)
    try:
        yield
    finally:
        server.start()


@contextmanager
def drawers_locked(url):
    with connected(url) as connection, connection.transaction():
        connection.execute("LOCK drawers")
        yield


def fill_the_pool(palace, url, threads, writes):
    """Returns what will become of the writes, once `threads` connections are stuck in one."""
    futures = [threads.submit(palace.for_tenant(f"t{n}").add, f"note {n}") for n in range(writes)]
    await_blocked(url, palace.config.storage.pool_size)
    return futures


def test_many_threads_share_a_few_connections(url):
    with opened(url, pool_size=3) as palace, ThreadPoolExecutor(12) as threads:
        palace.add("note")
        with drawers_locked(url):
            writes = fill_the_pool(palace, url, threads, 12)
        assert all(write.result() for write in writes)
        assert sql(url, f"SELECT count(*) {OURS}") == [(3,)]


def test_one_connection_is_enough(url, tmp_path):
    with opened(url, pool_size=1, lock_timeout_seconds=5) as palace:
        drawer = palace.add("Ana lives in Oslo")
        palace.facts.add("Ana", "lives_in", "Oslo", source=drawer.id)
        palace.feedback("where?", useful=[drawer.id])
        palace.archive.export(tmp_path / "export.jsonl")
        palace.archive.restore(tmp_path / "export.jsonl", mode="replace")
        palace.purge()
        assert palace.archive.check(repair=True).problems == ()
        assert "Oslo" in palace.wake_up() and contents(palace.search("Oslo")) == [drawer.content]


def test_a_pool_that_stays_busy_names_the_setting(url):
    with opened(url, pool_size=1, lock_timeout_seconds=0, connect_timeout_seconds=1) as palace:
        with ThreadPoolExecutor(1) as threads, palace._engine.store.read("default"):
            assert "pool_size" in str(threads.submit(palace.count).exception())
        assert palace.count() == 0


def test_a_closed_palace_says_so(url):
    (palace := opened(url)).close()
    with pytest.raises(StorageError, match="closed"):
        palace.count()


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_the_first_call_after_a_restart_works_and_no_write_is_lost(server, url, mode):
    with opened(url, pool_size=4) as palace, ThreadPoolExecutor(4) as threads:
        palace.add("note first")
        with drawers_locked(url):
            writes = fill_the_pool(palace, url, threads, 4)
        assert all(write.result() for write in writes)
        with palace._engine.store.database.write("default") as connection:  # the server's own setting is off
            assert connection.execute("SHOW synchronous_commit") == [("on",)]
        with stopped(server, mode):
            pass
        palace.add("note after")
        assert sorted(contents(palace.search("note"))) == ["note after", "note first"]
        assert [palace.for_tenant(f"t{n}").count() for n in range(4)] == [1] * 4


def test_a_killed_idle_backend_goes_unnoticed(url):
    with opened(url) as palace:
        palace.add("note one")
        for call in (lambda: palace.search("note"), palace.count, lambda: palace.add("note two")):
            assert (True,) in sql(url, KILL)
            assert call()


def test_a_backend_killed_in_a_write_stores_nothing_and_says_so(url):
    with opened(url) as palace, ThreadPoolExecutor(1) as threads:
        palace.add("note one")
        with drawers_locked(url):
            write = threads.submit(palace.add, "note lost")
            await_blocked(url)
            sql(url, KILL)
            assert isinstance(write.exception(), StorageError)
        palace.add("note two")
        assert sorted(contents(palace.search("note"))) == ["note one", "note two"]


def test_a_server_that_is_down_is_named_and_used_again_once_it_is_up(server, url, caplog):
    with opened(url, connect_timeout_seconds=1, pool_size=1) as palace:
        palace.add("note one")
        assert palace.search("note")
        with stopped(server):
            for call in (lambda: palace.search("note"), lambda: palace.add("note refused"), lambda: opened(url)):
                with pytest.raises(StorageError, match="Check that the server is up") as raised:
                    call()
                assert f"127.0.0.1:{server.port}" in str(raised.value)
                assert server.password not in str(raised.value) + caplog.text
        assert contents(palace.search("note")) == ["note one"]


def test_a_replica_is_read_and_a_write_to_it_is_sent_to_the_primary(postgres_programs):
    with PostgresServer(fsync="off") as server:
        with opened(server.url) as palace:
            palace.add("note one")
        with stopped(server):
            (server.data / "standby.signal").touch()
        with opened(server.url) as palace:
            assert contents(palace.search("note")) == ["note one"]
            for call in (lambda: palace.add("refused"), palace.purge, lambda: opened(f"{server.url}?schema=new")):
                with pytest.raises(StorageError, match="URL of the primary") as raised:
                    call()
                assert "password" not in str(raised.value)


def test_a_forked_child_neither_uses_nor_closes_its_parents_connections(url):
    code = """
        import gc
        palace = Palace(path, embedder=WordEmbedder(), config={"storage": {"pool_size": 1}})
        def backend():
            with palace._engine.store.database.read() as connection:
                return connection.execute("SELECT pg_backend_pid()")
        parents = backend()
        for use in (True, False):
            if os.fork() == 0:
                assert not use or backend() != parents
                palace.close()
                del palace
                gc.collect()
                sys.exit(0)
            print(os.wait()[1], backend() == parents, flush=True)
    """
    assert run(code, url) == (0, ["0", "True"] * 2)
