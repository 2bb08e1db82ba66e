"""How long a call waits for others, and what it then says. No test here measures time."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from graphpalace import StorageError
from tests.fixtures.processes import start
from tests.store.postgres.support import await_blocked, opened, sql
from tests.support import connected, contents

STOPS = {
    "between statements": "stop()",
    "in a COPY": "with connection.raw.cursor().copy('COPY tenants FROM STDIN'): stop()",
    "while it is sent rows": (
        "connection.raw.pgconn.send_query(b'SELECT repeat(chr(120), 9999) FROM generate_series(1, 9999)'); stop()"
    ),
}
WRITER = """
    import signal
    def stop():
        os.kill(os.getpid(), signal.SIGSTOP)
    palace = Palace(path, embedder=WordEmbedder())
    try:
        with palace._engine.store.database.write("default") as connection:
            connection.execute("DELETE FROM drawers")
            {}
    except StorageError as error:
        print(error)
"""


@contextmanager
def stopped_in_a_write(url, how="between statements"):
    with start(WRITER.format(STOPS[how]), url) as writer:
        try:
            assert os.WIFSTOPPED(os.waitpid(writer.pid, os.WUNTRACED)[1])
            yield writer
        finally:
            writer.kill()


def test_every_thread_that_gives_up_names_the_holder(either_url):
    with opened(either_url, lock_timeout_seconds=0.5) as palace, ThreadPoolExecutor(4) as threads:
        palace.add("note one")
        with stopped_in_a_write(either_url) as writer:
            for write in [threads.submit(palace.add, "note refused") for _ in range(4)]:
                with pytest.raises(StorageError, match=f"held by graphpalace pid {writer.pid} on .*lock_timeout_sec"):
                    write.result()
            assert contents(palace.list()) == ["note one"]


@pytest.mark.parametrize("how", STOPS)
def test_a_write_whose_client_has_stopped_is_rolled_back_for_one_that_waits(either_url, how, monkeypatch, caplog):
    with opened(either_url, lock_timeout_seconds=2) as palace:
        palace.add("note one")
        with stopped_in_a_write(either_url, how) as writer:
            with pytest.raises(StorageError, match="held by"):  # a short silence is no reason
                palace.add("note refused")
            monkeypatch.setattr("graphpalace.store.postgres.locks._SECONDS_UNTIL_STOPPED", 0)
            palace.add("note two")
            assert f"Rolled back a write by graphpalace pid {writer.pid} " in caplog.text
            writer.send_signal(signal.SIGCONT)
            told = writer.stdout.read()
        assert told.startswith(("The palace at", "A transaction at")) and "password" not in told
        assert contents(palace.list(order="stored")) == ["note one", "note two"]


def test_a_long_write_that_is_at_work_is_left_alone(url, monkeypatch):
    monkeypatch.setattr("graphpalace.store.postgres.locks._SECONDS_UNTIL_STOPPED", 0)
    with opened(url) as busy, opened(url, lock_timeout_seconds=1) as waiting, ThreadPoolExecutor(1) as threads:
        with busy._engine.store.database.write("default") as connection:
            write = threads.submit(waiting.add, "note refused")
            while not write.done():
                connection.execute("SELECT pg_sleep(2)")
        assert f"pid {os.getpid()} " in str(write.exception())


def test_time_spent_waiting_for_a_turn_or_a_lock_is_not_granted_again(either_url, url):
    def allowance(palace):
        with palace._engine.store.database.write("default") as connection:
            return connection.execute("SELECT setting::int FROM pg_settings WHERE name = 'lock_timeout'")[0][0]

    with opened(either_url) as palace, opened(either_url) as other_host, ThreadPoolExecutor(2) as threads:
        with other_host._engine.store.database.write(None):
            first = threads.submit(allowance, palace)
            await_blocked(url)
            time.sleep(0.5)
        with palace._engine.store.database.write("default"):
            second = threads.submit(allowance, palace)
            while not second.running():
                time.sleep(0.01)
            time.sleep(1)
        assert 0 < first.result() <= 59_500 and 0 < second.result() <= 59_500


def test_a_write_that_waits_for_the_whole_palace_lets_other_tenants_by(either_url, url):
    with (
        opened(either_url, lock_timeout_seconds=300) as admin,
        opened(either_url, lock_timeout_seconds=20) as palace,
        ThreadPoolExecutor(1) as threads,
    ):
        palace.add("first")
        with admin._engine.store.database.write("slow"):
            repair = threads.submit(admin.archive.check, repair=True)
            await_blocked(url)
            assert palace.add("note") and not repair.done()
        assert repair.exception() is None


def test_a_locked_table_names_its_holder(either_url, url):
    with opened(either_url, lock_timeout_seconds=0.1) as palace, connected(url) as admin:
        palace.add("note")
        assert palace.search("note")
        with admin.transaction():
            admin.execute("SET LOCAL application_name = 'psql'; LOCK graphpalace, drawers")
            for call in (palace.count, lambda: palace.search("note"), lambda: palace.add("refused")):
                with pytest.raises(StorageError, match=rf"held by psql \(server process {admin.info.backend_pid}"):
                    call()
        assert sql(url, "SELECT count(*) FROM drawers") == [(1,)]
