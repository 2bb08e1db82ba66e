"""A long text is embedded in steps that are kept, and holds up nothing else."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from graphpalace import EmbedderError, Message, Palace
from graphpalace.index import vector_job
from graphpalace.index.entries import word_entry
from tests.fixtures.processes import run
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.contract

PASTE = "\n".join(f"12:{line:04} worker {line % 7} retried job{line}" for line in range(3000))
PATIENT = {"embedding": {"wait_seconds": 3600}, "rooms": {"file_messages": False}}


class Rationed(WordEmbedder):
    """It embeds only so many batches of the paste. Then it fails, or with `then_waits` waits to be given more."""

    def __init__(self, batches, then_waits=False):
        super().__init__()
        self.ration, self.then_waits = threading.Semaphore(batches), then_waits
        self.asked = threading.Event()

    def embed(self, texts):
        if any("retried" in text for text in texts):
            self.asked.set()
            if not self.ration.acquire(blocking=self.then_waits):
                raise RuntimeError("cut off")
        return super().embed(texts)

    @property
    def passages(self):
        return [text for text in self.texts if "retried" in text]


def paste(palace):
    return palace.add_messages([Message("assistant", PASTE)], conversation="paste", wait=False)[0]


def parts(palace):
    with palace._engine.store.database.read() as connection:
        return connection.execute("SELECT count(*) FROM partial_vectors")[0][0]


def stored(palace, id):
    with palace._engine.store.read(palace.tenant) as reader:
        return reader.rows("default", "id", [id])[0]


@pytest.fixture(autouse=True)
def _steps_of_one_size(monkeypatch, request):
    if "pace" not in request.node.name:
        monkeypatch.setattr("graphpalace.engine.Pace", lambda: vector_job.Pace(16 * 800))
        monkeypatch.setattr(vector_job, "_SECONDS_PER_STEP", 0)


@pytest.fixture
def begun(path):
    with Palace(path, embedder=(embedder := Rationed(2)), config=PATIENT) as palace:
        return paste(palace).id, embedder


def test_each_process_goes_on_from_the_last_and_the_vectors_are_those_of_one_go(path, begun):
    id, first = begun
    with Palace(path, embedder=(second := Rationed(3))) as palace, pytest.raises(EmbedderError, match="cut off"):
        palace.reembed()
    with Palace(path, embedder=(third := Rationed(1000))) as palace:
        assert (parts(palace), palace.reembed(), parts(palace)) == (5, 1, 0)
        record, entry = stored(palace, id)
        embedded = [*first.passages, *second.passages, *third.passages]
        assert len(embedded) == len(set(embedded)) == len(word_entry(record).passages) // 16
        whole = stored(palace, palace.add(PASTE).id).entry
        assert np.array_equal(np.frombuffer(entry.vectors, "<f2"), np.frombuffer(whole.vectors, "<f2"))


def test_a_search_waits_for_a_new_message_and_not_for_a_paste_that_was_begun_earlier(path, begun):
    with Palace(path, embedder=(embedder := Rationed(0, then_waits=True)), config=PATIENT) as palace:
        palace.add_messages([Message("assistant", "The ferry leaves at nine")], wait=False)
        assert contents(palace.search("ferry", mode="vectors")) == ["The ferry leaves at nine"]
        assert palace.search("job2999")[0].drawer.id == begun[0]
        embedder.ration.release(1000)


@pytest.mark.parametrize("tenant", ["default", "other"])
def test_a_message_that_comes_during_a_paste_goes_before_the_rest_of_it(path, tenant, monkeypatch):
    monkeypatch.setattr("graphpalace.embedding.backfill._SECONDS_PER_TURN", 0)
    with Palace(path, embedder=(embedder := Rationed(0, then_waits=True)), config=PATIENT) as palace:
        paste(palace)
        assert embedder.asked.wait(60)
        palace.for_tenant(tenant).add_messages([Message("assistant", "ferry")], wait=False)
        embedder.ration.release(1000)
    assert sum("retried" in text for text in embedder.texts[: embedder.texts.index("ferry")]) == 16


@pytest.mark.parametrize("change", ["delete", "edit", "erase"])
def test_the_vectors_so_far_go_with_the_text(path, begun, change):
    with Palace(path, embedder=WordEmbedder()) as palace:
        assert parts(palace) == 2
        if change == "edit":
            palace.update(begun[0], content="shorter")
        else:
            palace.delete(begun[0]) if change == "delete" else palace.erase_tenant("default")
        assert parts(palace) == 0


def test_a_paste_that_is_deleted_during_a_step_leaves_nothing(path):
    with Palace(path, embedder=(embedder := Rationed(0, then_waits=True)), config=PATIENT) as palace:
        id = paste(palace).id
        assert embedder.asked.wait(60)
        palace.delete(id)
        embedder.ration.release(1000)
    with Palace(path) as palace:
        assert (palace.count(), parts(palace), len(embedder.passages)) == (0, 0, 16)


@pytest.mark.duckdb
@pytest.mark.parametrize(("working", "waiting", "passages"), [(0.2, 0, 2), (0, 0.2, 40), (0.001, 0, 40)])
def test_the_pace_follows_the_work_of_a_passage_and_not_the_wait_for_it(path, monkeypatch, working, waiting, passages):
    batches = []

    class Clocked(WordEmbedder):
        def embed(self, texts):
            batches.append(sum("retried" in text for text in texts))
            return super().embed(texts)

    clocks = SimpleNamespace(
        monotonic=lambda: sum(batches) * (working + waiting), process_time=lambda: sum(batches) * working
    )
    monkeypatch.setattr(vector_job, "time", clocks)
    with Palace(path, embedder=Clocked(), config=PATIENT) as palace:
        paste(palace)
    assert (next(filter(None, batches)), max(batches)) == (2, passages)


EXITS = """
    import threading
    from graphpalace.embedding import onnx_runtime
    began, batches = threading.Event(), onnx_runtime._batches
    def noticing(pieces):
        for batch in batches(pieces):
            if len(pieces[batch[0]]) > 100:
                began.set()
            yield batch
    onnx_runtime._batches = noticing
    palace = Palace(path, config={"embedding": {"wait_seconds": 0}})
    palace.add("The worker retried job 4711. " * 30_000, wait=False)
    began.wait()
    class SlowToEnd:  # the abort comes if the model's call returns while Python is shutting down
        def __del__(self, sleep=__import__("time").sleep):
            sleep(2)
    sys.last = SlowToEnd()
"""


@pytest.mark.duckdb
def test_a_script_may_exit_while_the_real_model_is_at_work(path):
    assert run(EXITS, path)[0] == 0


FORKS = """
    import subprocess
    palace = Palace(path, embedder=WordEmbedder())
    palace.add_messages([Message("user", "I live in Oslo")])
    palace._engine.profiling._patience = 0
    palace._engine.profiling.wait(("default", "default"))
    while palace._engine.profiling.busy:
        subprocess.run(["true"], user=os.getuid())
    print(len(palace.profile.list()))
"""


@pytest.mark.duckdb
def test_a_script_may_fork_while_the_profile_is_found(path):
    assert run(FORKS, path) == (0, ["1"])


def test_a_search_waits_for_earlier_writes_and_not_for_those_that_keep_coming(path):
    class Followed(WordEmbedder):
        """Another write arrives during each step."""

        is_on = True

        def embed(self, texts):
            if self.is_on and any("crate" in text for text in texts):
                palace.add(f"crate {len(self.texts)}", wait=False)
            return super().embed(texts)

    embedder = Followed()
    with Palace(path, embedder=embedder, config=PATIENT) as palace:
        palace.add("the first crate", wait=False)
        assert contents(palace.search("the first", k=1, mode="vectors")) == ["the first crate"]
        embedder.is_on = False
