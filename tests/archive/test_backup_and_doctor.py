import threading

import pytest

from graphpalace import InputError, Message, Palace, StorageError
from tests.support import WordEmbedder, bytes_on_disk, contents

pytestmark = pytest.mark.contract


@pytest.fixture
def palace(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        yield palace


def tamper(palace, sql):
    with palace._engine.store.database.write(None) as connection:
        connection.execute(sql)


def test_a_backup_beside_a_writer_holds_one_moment_of_every_tenant(palace, tmp_path):
    palace.for_tenant("basil").add("Basil plays tuba")
    acknowledged, stop, started = [], threading.Event(), threading.Event()

    def write():
        while not stop.is_set():
            n = len(acknowledged)
            acknowledged.extend(contents(palace.add_many([f"first of pair {n}", f"second of pair {n}"])))
            started.set()

    writer = threading.Thread(target=write)
    writer.start()
    started.wait()
    before = len(acknowledged)
    try:
        count = palace.archive.backup(tmp_path / "copy.duckdb")
    finally:
        stop.set()
        writer.join()
    with Palace(tmp_path / "copy.duckdb", embedder=WordEmbedder()) as copy:
        kept = contents(copy.list(order="stored"))
        assert kept == acknowledged[: count - 1] and len(kept) >= before and len(kept) % 2 == 0
        assert contents(copy.for_tenant("basil").search("tuba")) == ["Basil plays tuba"]
        assert copy.archive.check().problems == ()


def test_a_backup_has_the_tombstones_but_not_the_deleted_bytes(palace, tmp_path):
    chat = [Message("user", "clinic reference zqvornik", id="m1")]
    palace.add_messages(chat, conversation="c")
    with palace._engine.store.read("default") as reader:
        ((vector,),) = reader.connection.execute("SELECT vectors FROM drawers")
    folder = tmp_path / "backups"
    folder.mkdir()
    palace.archive.backup(folder / "copy.duckdb")
    assert vector in bytes_on_disk(folder)
    palace.erase_tenant("default")
    palace.archive.backup(folder / "copy.duckdb", overwrite=True)
    assert vector not in bytes_on_disk(folder)
    assert [(file.name, file.stat().st_mode & 0o777) for file in folder.iterdir()] == [("copy.duckdb", 0o600)]
    with Palace(folder / "copy.duckdb", embedder=WordEmbedder()) as copy:
        assert copy.add_messages(chat, conversation="c") == []


@pytest.mark.duckdb
def test_nothing_is_written_over_the_palace(palace, path, tmp_path):
    palace.add("Keep me")
    (tmp_path / "link").symlink_to(path)
    for write in (palace.archive.backup, palace.archive.export):
        for target in (path, f"{path}.wal", tmp_path / "link"):
            with pytest.raises(InputError, match="in use"):
                write(target, overwrite=True)
        with pytest.raises(StorageError, match="folder exists"):
            write(tmp_path / "missing" / "copy")
    assert palace.count() == 1


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE drawers SET terms = content WHERE id = 'last'",
        "UPDATE drawers SET vectors = NULL WHERE id = 'last'",
        "UPDATE drawers SET vectors = NULL, generation = 0 WHERE id = 'last'",
        "UPDATE tenants SET seq = 1",
        "DELETE FROM tenants",
    ],
)
def test_the_doctor_mends_what_is_derived(palace, damage):
    palace.add_many([f"note {n}" for n in range(5)])
    palace.add("The permit is in the blue folder", id="last")
    before = palace.list(order="stored")
    assert palace.archive.check().problems == ()
    tamper(palace, damage)
    (problem,) = palace.archive.check().problems
    assert problem.startswith(palace.archive.check(repair=True).repaired[0])
    assert palace.archive.check().problems == ()
    assert palace.list(order="stored") == before
    assert [palace.search("permit", 1, mode=mode)[0].drawer.id for mode in ("terms", "vectors")] == ["last"] * 2


def test_the_doctor_names_what_it_cannot_mend_and_removes_nothing(palace):
    palace.add("Fine", id="fine")
    palace.add("Broken", id="broken")
    tamper(palace, "UPDATE drawers SET metadata = '{' WHERE id = 'broken'")
    checkup = palace.archive.check(repair=True)
    assert checkup.drawers == palace.count() == 2
    assert ["'broken'" in problem for problem in checkup.problems] == [True]
    assert palace.delete("broken") and palace.archive.check().problems == ()


def test_a_rebuild_keeps_every_drawer_even_if_it_is_cut_short(palace, monkeypatch):
    palace.add_many([f"note number {n}" for n in range(1, 10_051)])
    tamper(palace, "UPDATE drawers SET terms = NULL WHERE seq % 50 = 0")
    write, calls = palace._engine.write, iter(range(3))

    def interrupted(tenant):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return write(tenant)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(palace._engine, "write", interrupted)
        palace.archive.check(repair=True)
    assert palace.status().drawers == 10_050
    assert palace.archive.check(repair=True).drawers == 10_050
    assert contents(palace.search("10050", 1)) == ["note number 10050"]
