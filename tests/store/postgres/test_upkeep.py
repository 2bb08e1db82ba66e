import threading

import pytest
from click.testing import CliRunner

from graphpalace import StorageError
from graphpalace_plugins.cli import main
from tests.store.postgres.support import await_blocked, opened, sql
from tests.support import connected, contents


def test_writers_that_wait_for_one_tenant_leave_connections_for_the_others(url):
    with opened(url, pool_size=2, lock_timeout_seconds=20) as palace, opened(url) as other_host:
        palace.for_tenant("ben").add("Ben plays tuba")
        writers = [threading.Thread(target=palace.diary.write, args=("bot", str(n))) for n in range(4)]
        with other_host._engine.write("default"):
            for writer in writers:
                writer.start()
            await_blocked(url)
            assert contents(palace.for_tenant("ben").search("tuba")) == ["Ben plays tuba"]
        for writer in writers:
            writer.join()
        assert len(palace.diary.read("bot")) == 4


def test_a_purge_warns_of_an_older_transaction_and_gives_up_on_a_held_table(url, caplog):
    with opened(url, lock_timeout_seconds=0.1) as palace, connected(url) as dump:
        palace.add("Secret", id="a")
        dump.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        dump.execute("SELECT count(*) FROM drawers")
        palace.delete("a")
        with pytest.raises(StorageError, match="lock_timeout_seconds"):
            palace.purge()
        assert "Purge again" in caplog.text
        dump.rollback()
        caplog.clear()
        palace.purge()
        assert not caplog.text


def test_the_doctor_makes_lost_passages_again(url):
    with opened(url, cache_megabytes=0) as palace:
        palace.add("The permit is in the blue folder")
        sql(url, "DELETE FROM passages")
        assert palace.archive.check().problems and palace.archive.check(repair=True).problems == ()
        assert contents(palace.search("permit")) == ["The permit is in the blue folder"]


@pytest.mark.parametrize("url", ["postgresql://app:Plum-Otter@localhost/db", "postgresql:///db?password=Plum-Otter"])
def test_a_misplaced_url_is_quoted_without_its_password(url):
    for words in ([url, "status"], ["migrate", "file", url]):
        result = CliRunner().invoke(main, words)
        assert result.exit_code == 2 and "Plum-Otter" not in result.output
