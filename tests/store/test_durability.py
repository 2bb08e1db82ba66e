import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from graphpalace import Message, Palace, StorageError
from tests.fixtures.processes import run, start
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.contract

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")

WRITER = """
    palace = Palace(path, embedder=WordEmbedder())
    for n in range(200):
        print(palace.add(f"note {arguments[0]}x{n}").content.split()[1], flush=True)
"""


def opened(path, **options):
    return Palace(path, embedder=WordEmbedder(), **options)


def assert_all_found(path, words):
    with opened(path) as palace:
        assert [word for word in words if contents(palace.search(word, k=1)) != [f"note {word}"]] == []
        assert len({drawer.id for drawer in palace.list()}) == palace.count()


def test_four_processes_lose_no_write_when_one_is_killed(path):
    writers = [start(WRITER, path, name) for name in "abcd"]
    acknowledged = [writers[0].stdout.readline().strip() for _ in range(40)]
    writers[0].kill()
    for writer in writers:
        acknowledged += writer.communicate(timeout=240)[0].split()
    assert [writer.returncode for writer in writers[1:]] == [0, 0, 0]
    assert len(acknowledged) >= 640
    assert_all_found(path, acknowledged)


def test_each_process_sees_the_others_writes_without_a_restart(path):
    with opened(path) as palace:
        doomed = palace.add("note doomed", id="doomed")
        assert palace.search("doomed")
        code = "p = Palace(path, embedder=WordEmbedder()); print(p.delete('doomed')); p.add('note new'); p.purge()"
        assert run(code, path) == (0, ["True"])
        assert contents(palace.search("note")) == ["note new"]
        assert palace.get(doomed.id) is None
        palace.add("note last")
    assert_all_found(path, ["new", "last"])


def test_threads_and_two_handles_share_one_palace(path, tmp_path, backend):
    if backend == "duckdb":
        (alias := tmp_path / "link").symlink_to(path)
    else:
        alias = path.replace("postgresql://", "postgres://")
    with opened(path) as one, opened(alias) as other:

        def work(n):
            palace = (one, other)[n % 2]
            palace.add_messages([Message("user", f"note t{n}"), Message("user", "shared", id="s")], conversation="c")
            return contents(palace.search(f"t{n}", k=1))

        with ThreadPoolExecutor(6) as pool:
            assert list(pool.map(work, range(48))) == [[f"note t{n}"] for n in range(48)]
        assert sorted(drawer.position for drawer in one.list()) == list(range(49))


@pytest.mark.duckdb
def test_a_search_of_an_unchanged_palace_needs_no_lease_and_a_stuck_holder_is_named(path):
    with opened(path, config={"storage": {"lock_timeout_seconds": 0.5}}) as palace:
        palace.add("note one")
        palace.search("one")
        holding, done = threading.Event(), threading.Event()

        def hold():
            with opened(path) as other, other._engine.store.read("default"):
                holding.set()
                done.wait()

        holder = threading.Thread(target=hold)
        holder.start()
        try:
            assert holding.wait(60)
            assert contents(palace.search("one")) == ["note one"]
            with pytest.raises(StorageError, match=f"Process {os.getpid()} .*lock_timeout_seconds"):
                palace.add("note two")
        finally:
            done.set()
            holder.join()


@posix
@pytest.mark.parametrize("room", [30_000, 700_000])
@pytest.mark.duckdb
def test_a_full_disk_loses_nothing_and_writing_resumes(path, room):
    code = """
        import resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        Palace(path, embedder=WordEmbedder()).close()
        palace = Palace(path, embedder=WordEmbedder())
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(arguments[0]), resource.RLIM_INFINITY))
        refused = 0
        for n in range(2000):
            try:
                palace.add(f"note w{n}", metadata={"padding": os.urandom(4000).hex()})
                print(f"w{n}", flush=True)
            except StorageError:
                if (refused := refused + 1) == 3:
                    break
        try:
            palace.purge()
        except StorageError:
            refused += 1
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        palace.add("note resumed")
        print("resumed", flush=True)
        os._exit(refused)
    """
    refused, acknowledged = run(code, path, room)
    assert (refused, acknowledged[0], acknowledged[-1]) == (4, "w0", "resumed")
    assert_all_found(path, acknowledged)


@posix
@pytest.mark.duckdb
def test_a_fork_during_a_backup_does_not_deadlock(path):
    code = """
        import threading
        palace, done = Palace(path, embedder=WordEmbedder()), threading.Event()
        palace.add("note")

        def back_up():
            for number in range(12):
                palace.archive.backup(f"{path}.{number}")
            done.set()

        threading.Thread(target=back_up).start()
        while not done.wait(0.005):
            if os.fork() == 0:
                os._exit(0)
            os.wait()
        print(palace.count())
    """
    assert run(code, path) == (0, ["1"])


@posix
@pytest.mark.duckdb
@pytest.mark.parametrize("read", ["execute(sql)", "pages(sql).__next__()"])
def test_ctrl_c_in_a_query_is_a_keyboard_interrupt(path, read):
    code = f"""
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        palace, sql = Palace(path, embedder=WordEmbedder()), "SELECT sum(range) FROM range(1000000000000)"
        try:
            with palace._engine.store.read("default") as reader:
                threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
                reader.connection.{read}
        except KeyboardInterrupt:
            print(palace.add("note").content)
    """
    assert run(code, path) == (0, ["note"])


@posix
def test_a_fork_loses_neither_the_parents_writes_nor_the_childs(path):
    code = """
        palace = Palace(path, embedder=WordEmbedder())
        palace.add("note before")
        for name in ("idle", "child"):
            if os.fork() == 0:
                if name == "child":
                    palace.add("note child")
                sys.exit(0)
            palace.add(f"note during{name}")
            print(os.wait()[1], flush=True)
        print(len(palace.search("note")), flush=True)
        palace.add("note after")
        os.kill(os.getpid(), 9)
    """
    assert run(code, path) == (-signal.SIGKILL, ["0", "0", "4"])
    assert_all_found(path, ["before", "duringidle", "duringchild", "child", "after"])


@posix
@pytest.mark.duckdb
def test_the_default_model_works_in_a_forked_child(path):
    code = """
        palace = Palace(path)
        palace.add("I play the oboe")
        if os.fork() == 0:
            palace.add("The invoice is late")
            print(palace.search("musical instrument")[0].drawer.content, flush=True)
            sys.exit(0)
        print(os.wait()[1], palace.count())
    """
    assert run(code, path) == (0, ["I", "play", "the", "oboe", "0", "2"])


@posix
@pytest.mark.parametrize("step", ["sync", "shutil.rmtree"])
@pytest.mark.duckdb
def test_a_kill_during_a_purge_loses_nothing(path, step):
    code = f"""
        from graphpalace.store import duck
        palace = Palace(path, embedder=WordEmbedder())
        palace.add_many(["note one", "note two"])
        duck.{step} = lambda *_, **__: os.kill(os.getpid(), 9)
        palace.purge()
    """
    assert run(code, path)[0] == -signal.SIGKILL
    assert_all_found(path, ["one", "two"])
    with opened(path) as palace:
        palace.purge()
        assert palace.count() == 2


@pytest.mark.duckdb
def test_a_ctrl_c_comes_out_of_the_imports_that_duckdb_tries_in_a_query(path):
    code = """
        import signal
        palace = Palace(path, embedder=WordEmbedder())
        class Interrupting:
            def find_spec(self, name, *rest):
                if name == "pandas":
                    sys.meta_path.remove(self)
                    print("sent")
                    signal.raise_signal(signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.meta_path.insert(0, Interrupting())
        try:
            palace.count()
        except KeyboardInterrupt:
            print("heeded")
    """
    code, printed = run(code, path)
    if (code, printed) == (0, []):
        pytest.skip("this DuckDB does not look for pandas in each query")
    assert (code, printed) == (0, ["sent", "heeded"])
