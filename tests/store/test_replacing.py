"""A palace's file is deleted or replaced under a process that has it open."""

import os
import shutil
import stat

import pytest

from graphpalace import Palace, StorageError
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.duckdb


def opened(path):
    return Palace(path, embedder=WordEmbedder())


def let_go(palace):
    """As after a second unused."""
    palace._engine.store.database._lease.release()


@pytest.fixture
def palace(path, tmp_path):
    with opened(path) as palace:
        palace.add("note one")
        palace.archive.backup(tmp_path / "backup.duckdb")
        palace.add("note two")
        assert len(palace.search("note")) == 2
        yield palace


def test_a_write_into_a_deleted_file_is_refused(palace, path):
    path.unlink()
    for _ in range(2):
        with pytest.raises(StorageError, match="deleted"):
            palace.add("note three")


def test_a_write_during_which_the_file_is_replaced_is_refused_and_the_next_is_kept(palace, path, tmp_path):
    with pytest.raises(StorageError, match="replaced"), palace._engine.store.write("default"):
        (tmp_path / "backup.duckdb").replace(path)
    palace.add("note three")
    palace.close()
    with opened(path) as again:
        assert sorted(contents(again.list())) == ["note one", "note three"]


@pytest.mark.parametrize("later", [[], ["note three"], ["note three", "note four"]])
def test_an_idle_process_searches_a_restored_backup(palace, path, tmp_path, later):
    let_go(palace)
    (tmp_path / "backup.duckdb").replace(path)
    if later:
        with opened(path) as other:
            other.add_many(later)
    assert sorted(contents(palace.search("note"))) == sorted(["note one", *later])


def test_another_palace_in_its_place_is_not_read(palace, path, tmp_path):
    with opened(tmp_path / "theirs.duckdb") as theirs:
        theirs.add("their secret")
    let_go(palace)
    (tmp_path / "theirs.duckdb").replace(path)
    for call in (palace.list, lambda: palace.search("secret")):
        with pytest.raises(StorageError, match="Another palace"):
            call()


def test_a_purge_by_another_process_is_no_replacement(palace, path):
    with opened(path) as other:
        other.purge()
    palace.add("note three")
    assert len(palace.search("note")) == 3


@pytest.mark.skipif(os.name != "posix" or os.getuid(), reason="Only root can give a file away")
def test_a_purge_by_root_keeps_the_owner_and_the_mode(palace, path):
    shutil.chown(path, 65534, 65534)
    path.chmod(0o660)
    palace.purge()
    assert (path.stat().st_uid, path.stat().st_gid, stat.S_IMODE(path.stat().st_mode)) == (65534, 65534, 0o660)


def test_a_write_does_not_open_the_log_that_duckdb_holds(palace, path, monkeypatch):
    log = path.with_name(f"{path.name}.wal")

    def open_as_on_windows(file, *arguments, real=os.open, **options):
        if file == log and log.exists():
            raise PermissionError("The file is in use")
        return real(file, *arguments, **options)

    monkeypatch.setattr(os, "open", open_as_on_windows)
    palace.add("note three"), palace.add("note four")
    assert palace.count() == 4
