"""The saved index is only a cache. The thresholds are lowered so that the tests stay quick."""

import errno
import os
import random
import shutil

import pytest

from graphpalace import Message, Note, Palace
from graphpalace.index import array_file, memory, records, saved, vectors
from graphpalace.store.reader import Reader
from tests.fixtures.processes import run
from tests.support import WordEmbedder, contents

WORDS = [f"{start}{end}" for start in ("ferr", "gard", "tax", "lock", "pian", "harb") for end in ("a", "en", "ix", "o")]
SPEAKERS = ("Ana", "Ben", "Cleo")


@pytest.fixture(autouse=True)
def _small_thresholds(monkeypatch):
    monkeypatch.setattr(memory, "FEWEST_SAVED", 20)
    monkeypatch.setattr(memory, "_FEWEST_UNSAVED", 10)
    monkeypatch.setattr(records, "MOST_UNPACKED", 16)
    monkeypatch.setattr(vectors, "MOST_IN_FLOAT32", 0)


@pytest.fixture
def opened(path, clock):
    return lambda location=path: Palace(location, embedder=WordEmbedder(), clock=clock)


@pytest.fixture
def rows_read(monkeypatch):
    """The ids of the drawers that indexes have read from the store."""
    ids, written = [], Reader.written

    def noting(*arguments):
        for rows in written(*arguments):
            ids.extend(row.record.id for row in rows)
            yield rows

    monkeypatch.setattr(Reader, "written", noting)
    return ids


@pytest.fixture
def file(opened, path):
    with opened() as palace:
        fill(palace)
    (file,) = cached(path)
    return file


def fill(palace, notes=40):
    palace.add_many(Note(f"note n{n}", id=str(n)) for n in range(notes))
    assert best(palace, "n7") == "note n7"


def best(palace, query):
    return palace.search(query, k=1)[0].drawer.content


def cached(path):
    return sorted(path.parent.glob(f"{path.name}.aux/cache/*"))


def change(palace, chance, steps):
    def text():
        return " ".join(chance.choices(WORDS, k=chance.choice([3, 8, 400]))) + f" é{chance.random()}"

    for _ in range(steps):
        ids, roll = [drawer.id for drawer in palace.list(order="stored")], chance.random()
        if roll < 0.4 or len(ids) < 30:
            said = [Message("user", text(), speaker=chance.choice(SPEAKERS)) for _ in range(6)]
            palace.add_messages(said, conversation=f"chat {chance.randrange(8)}", wing=chance.choice("ab"))
        elif roll < 0.6:
            palace.add(text(), metadata={"n": chance.randrange(2)}, pinned=roll < 0.45, importance=chance.random())
        elif roll < 0.7:
            palace.update(chance.choice(ids), content=text())
        elif roll < 0.8:
            palace.feedback(WORDS[0], useful=[chance.choice(ids)])
        else:
            palace.delete_many(chance.sample(ids, 3))
    palace.reembed()


def answers(palace, seed):
    chance = random.Random(seed)
    queries = [WORDS[0], *(" ".join(chance.sample([*WORDS, *SPEAKERS], 3)) for _ in range(8)), "What did Ana say?"]
    options = [{}, {"wing": "a"}, {"where": {"n": 1}}, {"speaker": "Ana"}, {"mode": "terms"}, {"mode": "vectors"}]
    hits = [hit for query in queries for option in options for hit in palace.search(query, **option)]
    return [(hit.drawer, hit.excerpt) for hit in hits], [hit.score for hit in hits], palace.wake_up()


@pytest.mark.parametrize("seed", range(3))
def test_hits_are_the_same_with_and_without_it(opened, path, monkeypatch, rows_read, seed):
    chance = random.Random(seed)
    with opened() as palace:
        change(palace, chance, 12)
        palace.search("anything")
    for _ in range(3):
        with opened() as palace:
            change(palace, chance, 6)
        rows_read.clear()
        with opened() as palace:
            hits, scores, opening = answers(palace, seed)
            assert len(rows_read) < palace.count()
        with monkeypatch.context() as patch, opened() as palace:
            patch.setattr(saved, "_path", lambda _: None)
            assert answers(palace, seed) == (hits, pytest.approx(scores, abs=1e-5), opening)


def test_it_is_private_and_only_what_is_new_is_read(opened, file, rows_read):
    assert not (file.stat().st_mode | file.parent.stat().st_mode) & 0o077
    before = file.read_bytes()
    with opened() as palace:
        palace.delete("7")
        palace.add("note n7 again", id="7")
        assert best(palace, "n7") == "note n7 again" and best(palace, "n8") == "note n8"
        assert palace._engine.indexes.nbytes > len(before)
    assert rows_read == ["7"] and file.read_bytes() == before


def test_it_is_saved_again_on_closing_once_it_is_far_behind(opened, file, rows_read):
    with opened() as palace:
        palace.search("n7")
        palace.add_many([f"more m{n}" for n in range(30)])
        palace.search("m7")
    rows_read.clear()
    with opened() as palace:
        assert best(palace, "m7") == "more m7" and not rows_read


def test_a_small_collection_is_not_saved(opened, path):
    with opened() as palace:
        fill(palace, 19)
    assert cached(path) == []


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:5],
        lambda data: data[:-64],
        lambda data: bytes(len(data)),
        lambda data: flipped(data, 6),
        lambda data: flipped(data, 100),
        lambda data: flipped(data, data.index(b"note n7")),
    ],
)
def test_a_damaged_one_is_built_again(opened, file, rows_read, damage):
    file.write_bytes(damage(file.read_bytes()))
    for _ in range(2):
        with opened() as palace:
            assert best(palace, "n7") == "note n7" and len(rows_read) == 40


def test_one_of_another_layout_is_built_again(opened, file, rows_read, monkeypatch):
    monkeypatch.setattr(saved, "LAYOUT", saved.LAYOUT + 1)
    with opened() as palace:
        assert best(palace, "n7") == "note n7" and len(rows_read) == 40


def test_its_layout_is_raised_with_any_change_to_the_table(palace):
    fill(palace)
    with palace._engine.indexes.load_all("default", "default") as index:
        sizes = {name: len(part) for name, part in index.table.state().items()}
    assert (saved.LAYOUT, sizes["columns"], sizes["totals"], len(vars(index.table))) == (2, 26, 6, 38)


def test_the_vectors_of_another_embedder_are_not_used(opened, file, path):
    class Narrow:
        name = "narrow"

        def embed(self, texts):
            return [[1.0, -1.0 if text.endswith("7") else 1.0, len(text) % 2 / 9] for text in texts]

    with opened() as palace:
        palace.reembed(Narrow())
    with Palace(path, embedder=Narrow()) as palace:
        assert set(contents(palace.search("7", k=4, mode="vectors"))) == {f"note n{n}" for n in (7, 17, 27, 37)}


@pytest.mark.parametrize("put_back", [shutil.copyfile, os.replace])
@pytest.mark.parametrize("edit", [False, True])
def test_an_older_copy_in_the_palaces_place_is_noticed(opened, file, path, clock, put_back, edit):
    def diverge(id, word):
        clock.advance(seconds=1)
        with opened() as palace:
            palace.update("1", content=f"note {word}") if edit else palace.delete(id)

    shutil.copyfile(path, older := path.with_name("older"))
    diverge("2", "lost")
    file.unlink()
    with opened() as palace:
        palace.search("note")
    assert file.exists()
    put_back(older, path)
    diverge("3", "kept")
    with opened() as palace:
        assert sorted(contents(palace.search("note", k=50))) == sorted(contents(palace.list()))


def test_one_that_is_mostly_removed_is_not_loaded_again(opened, path, rows_read):
    with opened() as palace:
        fill(palace, 400)
        palace.delete_many([str(n) for n in range(10, 400)])
    with opened() as palace:
        assert best(palace, "n7") == "note n7"
    assert cached(path) == []


def test_purge_leaves_nothing_that_was_deleted(opened, file, path):
    with opened() as idle, opened() as palace:
        idle.add_many([f"more m{n}" for n in range(30)])
        idle.search("m7")
        idle.add_many([f"more k{n}" for n in range(30)])
        idle.search("k7")
        assert b"note n17" in file.read_bytes()
        palace.delete("17")
        palace.purge()
    assert cached(path) == []
    with opened() as palace:
        palace.search("note")
    assert b"note n18" in file.read_bytes() and b"note n17" not in file.read_bytes()


def test_a_purge_while_it_is_being_saved_leaves_nothing(opened, file, path, monkeypatch):
    def write_after_purge(*arguments, write=array_file.write):
        monkeypatch.setattr(array_file, "write", write)
        other.delete("17")
        other.purge()
        write(*arguments)

    file.unlink()
    monkeypatch.setattr(array_file, "write", write_after_purge)
    with opened() as other, opened() as palace:
        palace.search("note")
        assert palace.count() == 39
    assert not any(b"note n17" in each.read_bytes() for each in cached(path))


def test_erasing_a_tenant_removes_its_own(opened, file, path):
    with opened() as palace:
        fill(palace.for_tenant("ben"))
        assert len(cached(path)) == 2
        palace.erase_tenant("ben")
    assert cached(path) == [file]


def test_a_full_disk_only_leaves_it_unsaved(opened, path, monkeypatch):
    def write(file, *_):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(array_file, "write", write)
    with opened() as palace:
        fill(palace)
    assert cached(path) == []


@pytest.mark.skipif(os.name != "posix", reason="It needs users.")
def test_another_user_neither_reads_nor_writes_it(opened, file, rows_read, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: file.stat().st_uid + 1)
    inode = file.stat().st_ino
    with opened() as palace:
        assert best(palace, "n7") == "note n7" and len(rows_read) == 40
    assert file.stat().st_ino == inode


def test_the_draft_of_a_killed_process_is_cleared_away(opened, file, path):
    code = """
        from graphpalace.index import array_file, memory
        memory.FEWEST_SAVED = memory._FEWEST_UNSAVED = 1
        array_file.write = lambda *_: os.kill(os.getpid(), 9)
        Palace(path, embedder=WordEmbedder()).search("note")
    """
    file.unlink()
    assert run(code, path)[0] != 0 and [each.suffix for each in cached(path)] == [".draft"]
    with opened() as palace:
        assert best(palace, "n7") == "note n7"
    assert cached(path) == [file]


def test_a_forked_child_changes_only_its_own_view(file, path):
    code = """
        palace = Palace(path, embedder=WordEmbedder())
        palace.search("note")
        if not os.fork():
            palace.delete("7")
            palace.add("note child")
            print(len(palace.search("note", k=50)), flush=True)
            os._exit(0)
        os.wait()
        with palace._engine.indexes._slots["default", "default"].lock:
            print(palace._engine.indexes._slots["default", "default"].index.table.alive.values.all())
        print(palace.search("child")[0].excerpt)
    """
    assert run(code, path) == (0, ["40", "True", "note", "child"])


@pytest.mark.parametrize("change", ["room", "embedder"])
def test_two_histories_from_one_backup_share_no_index(file, path, clock, change):
    backup = path.read_bytes()
    for name, width in (("first", 8), ("second", 12)):
        path.write_bytes(backup)
        with Palace(path, clock=clock) as palace:
            if change == "room":
                palace.structure.rename_room("general", "general", name)
                assert palace.search("n7", mode="terms")[0].drawer.room == name
            else:
                palace.reembed(WordEmbedder(name, width))
                assert best(palace, "n7") == "note n7"


def test_a_copied_palace_is_searched_without_asking_the_database(path, monkeypatch):
    with Palace(path, embedder=WordEmbedder()) as palace:
        palace.add("The goats are in the barn")
    with Palace(shutil.copy(path, path.with_name("copy")), embedder=WordEmbedder()) as copy:
        found = contents(copy.search("goats"))
        monkeypatch.delattr(Reader, "version")
        assert contents(copy.search("goats")) == found == ["The goats are in the barn"]
