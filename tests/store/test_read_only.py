"""A palace whose file or folder cannot be written can still be read."""

import os
import shutil

import pytest

from graphpalace import Message, Palace
from tests.fixtures.processes import run, start
from tests.support import WordEmbedder

# Root may write anywhere until it gives up that right.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.name == "posix" and not os.getuid() else []
pytestmark = [
    pytest.mark.duckdb,
    pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX's"),
    pytest.mark.skipif(bool(UNPRIVILEGED) and not shutil.which("setpriv"), reason="as root, needs setpriv"),
]


@pytest.fixture
def path(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        palace.add_messages([Message("user", "My ferry leaves at six")], conversation="trip")
    shutil.rmtree(f"{path}.aux")
    yield path
    path.parent.chmod(0o700)


@pytest.mark.parametrize(("file", "folder"), [(0o400, 0o700), (0o600, 0o500)], ids=["file", "folder"])
def test_it_is_read_and_left_as_it_is(path, file, folder):
    code = """
        import io
        from graphpalace_plugins.hooks import Session
        with Palace(path, embedder=WordEmbedder()) as palace:
            print(len(palace.search("ferry")), len(palace.list()), palace.archive.export(io.BytesIO())["drawer"])
            print("six" in Session(palace).context("When does my ferry leave?"))
            for write in (lambda: palace.add("New"), palace.purge):
                try:
                    write()
                except StorageError as error:
                    print("read-only" in str(error))
            print(palace.count())
    """
    before = path.read_bytes()
    path.chmod(file)
    path.parent.chmod(folder)
    assert run(code, path, launcher=UNPRIVILEGED) == (0, ["1", "1", "1", "True", "True", "True", "1"])
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before


def test_an_idle_reader_lets_a_writer_in_and_finds_its_writes_even_after_a_crash(path):
    reading = """
        with Palace(path, embedder=WordEmbedder()) as palace:
            for _ in range(3):
                print(len(palace.search("ferry")), flush=True)
                sys.stdin.readline()
    """
    writing = "palace = Palace(path, embedder=WordEmbedder()); palace.add(f'Ferry {os.getpid()}'); "
    path.chmod(0o400)
    with start(reading, path, launcher=UNPRIVILEGED) as reader:
        found = [reader.stdout.readline()]
        path.chmod(0o600)
        for ending in ("palace.close()", "os._exit(0)"):
            assert run(writing + ending, path)[0] == 0
            print(file=reader.stdin, flush=True)
            found.append(reader.stdout.readline())
    assert found == ["1\n", "2\n", "3\n"]
