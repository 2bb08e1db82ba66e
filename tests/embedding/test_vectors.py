import numpy as np
import pytest

from graphpalace import InputError, Palace
from tests.support import WordEmbedder, contents


def test_a_vector_finds_its_drawer(palace):
    long = "ferry timetable " * 200 + "oboe"
    drawers = palace.add_many(["blue ferry", long, "garden"], metadata={"n": 1}, collection="c")
    stored = palace.embeddings.of([drawer.id for drawer in drawers] + ["missing"], collection="c")
    assert np.allclose(list(stored.values()), palace.embeddings.documents(contents(drawers)), atol=1e-3)
    vector = (3 * palace.embeddings.query("garden")).tolist()
    (hit,) = palace.embeddings.nearest(vector, 1, collection="c")
    assert (hit.drawer.content, hit.score) == ("garden", pytest.approx(1, abs=1e-3))
    assert palace.embeddings.nearest(vector, where={"n": 2}, collection="c") == palace.embeddings.nearest(vector) == []


def test_a_text_that_was_just_embedded_is_not_embedded_again_when_added():
    with Palace(":memory:", embedder=(embedder := WordEmbedder())) as palace:
        palace.embeddings.documents(["blue ferry"])
        palace.add_many(["blue ferry", "garden"])
        assert embedder.texts.count("blue ferry") == embedder.texts.count("garden") == 1
        assert palace.search("blue ferry", mode="vectors")[0].similarity > 0.99


def test_only_the_same_vectors_match(palace):
    assert palace.embeddings.matches(WordEmbedder("renamed", salt="words"))
    assert not palace.embeddings.matches(WordEmbedder(salt="other"))


@pytest.mark.parametrize("vector", [[1.0], [float("nan")] * 64, "text", None])
def test_a_vector_of_another_shape_is_refused(palace, vector):
    with pytest.raises(InputError, match="64 finite numbers"):
        palace.embeddings.nearest(vector)
