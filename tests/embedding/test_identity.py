import threading

import numpy as np
import pytest

from graphpalace import EmbedderError, EmbedderMismatchError, InputError, Message, Palace
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.contract


class Flaky(WordEmbedder):
    """Fails, or waits, when told to."""

    def __init__(self, name="words", fails=lambda texts: False):
        super().__init__(name)
        self.fails = fails
        self.gate = threading.Event()
        self.gate.set()

    def embed(self, texts):
        assert self.gate.wait(60)
        if self.fails(texts):
            raise RuntimeError("out of order")
        return super().embed(texts)


@pytest.fixture
def stored(path):
    with Palace(path, embedder=WordEmbedder("A")) as palace:
        palace.add_many([f"note n{n}" for n in range(300)])
        palace.for_tenant("ana").add("oboe", collection="store")
    return path


def test_another_embedder_of_the_same_width_is_refused(stored):
    with pytest.raises(EmbedderMismatchError, match=r"object:A, not with object:B.*reembed"):
        Palace(stored, embedder=WordEmbedder("B"))
    with pytest.raises(EmbedderMismatchError, match="graphpalace reembed minilm"):
        Palace(stored, embedder="minilm")


def test_another_model_under_the_same_name_is_refused(stored):
    with pytest.raises(EmbedderMismatchError, match="also called object:A"):
        Palace(stored, embedder=WordEmbedder("A", salt="other")).add("mixed")


def test_a_palace_with_no_vectors_takes_any_embedder(path):
    Palace(path, embedder="openai:typo").close()
    with Palace(path, embedder=WordEmbedder()) as palace:
        palace.add("fine")
        assert palace.status().embedder == "object:words"


def test_the_setting_names_only_a_new_palaces_embedder(new_location, stored, caplog):
    config = {"embedding": {"model": "openai:other"}}
    with Palace(new_location(), config=config) as new, Palace(stored, config=config) as old:
        assert (new.status().embedder, old.status().embedder) == ("openai:other", "object:A")
    assert "reembed openai:other" in caplog.text


def test_without_its_embedder_a_palace_offers_status_and_term_search_and_says_so(stored, caplog):
    with Palace(stored) as palace:
        assert "object:A, is not at hand" in palace.status().embedder_problem
        assert contents(palace.search("n7")) == ["note n7"]
        assert "by words only" in caplog.text
        for call in (lambda: palace.add("new"), lambda: palace.search("n7", mode="vectors")):
            with pytest.raises(EmbedderError, match="not at hand"):
                call()
        assert palace.count() == 300


def test_reembed_resumes_and_never_mixes_vectors(stored):
    def interrupt(done, total):
        if done > 100:
            raise KeyboardInterrupt

    with Palace(stored) as palace, pytest.raises(KeyboardInterrupt):
        palace.reembed(WordEmbedder("B", width=32), progress=interrupt)
    with Palace(stored, embedder=WordEmbedder("B", width=32)) as palace:
        left = palace.status().awaiting_vectors
        assert 0 < left < 300
        assert len(palace.search("note", k=400, mode="terms")) == 300
        assert palace.reembed(WordEmbedder("B", width=32)) == left
        assert palace.reembed() == 0
        assert palace.search("note n7", mode="vectors")[0].similarity > 0.99
        assert palace.for_tenant("ana").search("oboe", mode="vectors", collection="store")[0].similarity > 0.99


def test_a_failed_switch_keeps_the_old_embedder(stored):
    with Palace(stored) as palace:
        with pytest.raises(EmbedderError, match="out of order"):
            palace.reembed(Flaky("B", fails=lambda texts: True))
        assert (palace.status().embedder, palace.status().awaiting_vectors) == ("object:A", 0)


def test_an_open_palace_notices_that_another_changed_the_embedder(stored):
    with Palace(stored, embedder=WordEmbedder("A")) as old, Palace(stored) as new:
        old.search("note")
        new.reembed(WordEmbedder("B"))
        with pytest.raises(EmbedderMismatchError):
            old.search("note")


def test_a_slow_embedder_holds_up_neither_the_write_nor_term_search(new_location):
    slow = Flaky()
    slow.gate.clear()
    with Palace(new_location(), embedder=slow, config={"embedding": {"wait_seconds": 0.05}}) as palace:
        palace.add_messages([Message("user", "permit QX-4471")], wait=False)
        assert contents(palace.search("QX-4471")) == ["permit QX-4471"]
        assert palace.status().awaiting_vectors == 1
        slow.gate.set()
        palace.reembed()
        assert contents(palace.search("permit", mode="vectors")) == ["permit QX-4471"]


def test_a_message_stored_while_the_embedder_failed_is_embedded_by_a_later_search(path, caplog):
    with Palace(path, embedder=Flaky(fails=lambda texts: True)) as palace:
        palace.add_messages([Message("user", "my ferry")], wait=False)
    assert "out of order" in caplog.text
    with Palace(path) as palace:
        assert palace.status().embedder == "object:words"
    with Palace(path, embedder=WordEmbedder(), config={"embedding": {"wait_seconds": 60}}) as palace:
        assert contents(palace.search("ferry", mode="vectors")) == ["my ferry"]


def test_one_text_that_the_model_refuses_holds_up_no_other(new_location):
    with Palace(new_location(), embedder=Flaky(fails=lambda texts: "poison" in texts)) as palace:
        palace.add_messages([Message("user", text) for text in ("one", "poison", "two")], wait=False)
        with pytest.raises(EmbedderError):
            palace.reembed()
        assert (palace.count(), palace.status().awaiting_vectors) == (3, 1)


def test_a_message_deleted_while_it_is_embedded_stays_deleted(new_location):
    def delete_it(texts):
        if texts == ["doomed"]:
            palace.erase_conversation("c")

    with Palace(new_location(), embedder=Flaky(fails=delete_it)) as palace:
        palace.add_messages([Message("user", "doomed")], conversation="c", wait=False)
        palace.reembed()
        assert palace.count() == 0


@pytest.mark.parametrize("result", [lambda n: np.full((n, 4), np.nan), lambda n: np.ones((n + 1, 4)), lambda n: None])
def test_an_embedder_that_gives_nonsense_stores_nothing(new_location, result):
    embedder = WordEmbedder()
    embedder.embed = lambda texts: result(len(texts))
    with Palace(new_location(), embedder=embedder) as palace:
        with pytest.raises(EmbedderError, match="must give"):
            palace.add("text")
        assert palace.count() == 0


@pytest.mark.parametrize("embedder", ["bert", "onnx:", "", 7, WordEmbedder])
@pytest.mark.duckdb
def test_an_unknown_embedder_is_refused_before_any_file_is_made(path, embedder):
    with pytest.raises(InputError):
        Palace(path, embedder=embedder)
    assert not path.parent.exists()


def test_a_name_that_is_claimed_while_the_same_model_loads_is_no_mismatch(path):
    class Overtaken(WordEmbedder):
        def embed(self, texts):
            other._engine.encoder.claim()  # as its first message does
            return super().embed(texts)

    with Palace(path, embedder=WordEmbedder()) as other, Palace(path, embedder=Overtaken()) as palace:
        palace.add("The kettle is blue")
        assert contents(other.search("kettle", mode="vectors")) == ["The kettle is blue"]
