"""An import can store its text first, and embed it afterwards."""

import json
import threading

import pytest
from click.testing import CliRunner

from graphpalace import Palace
from graphpalace.embedding.encoder import LoadedEmbedder
from graphpalace.index import vector_job
from graphpalace_plugins.cli import main
from graphpalace_plugins.importers import import_path
from tests.support import WordEmbedder

BRISK = {"embedding": {"wait_seconds": 0.1}}


@pytest.fixture
def chats(tmp_path):
    """The days are out of order, so that the order of storing is not that of time."""
    lines = [
        {"conversation": f"day {day}", "role": role, "content": f"{role} on ferry {day}", "at": f"2024-03-0{day}"}
        for day in (2, 3, 1)
        for role in ("user", "assistant")
    ]
    (file := tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return file


@pytest.fixture(autouse=True)
def _one_drawer_a_step(monkeypatch):
    monkeypatch.setattr(vector_job, "_DRAWERS_PER_STEP", 1)


def embedded(embedder):
    return [text for text in embedder.texts if "on ferry" in text]


def cli(*words, code=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def awaiting():
    return json.loads(cli("status", "--json"))["awaiting_vectors"]


@pytest.mark.contract
def test_words_find_it_at_once_and_users_recent_messages_are_embedded_first(path, chats):
    embedder, steps = WordEmbedder(), []
    with Palace(path, embedder=embedder, config=BRISK) as palace, palace.embeddings.paused():
        with (other := palace.for_tenant("other")).embeddings.paused():
            other.add("Not this tenant's to finish", wait=False)
            assert import_path(palace, chats, wait=False).added == {"messages": 6}
            assert len(palace.search("ferry", mode="terms")) == 6 and not embedded(embedder)
            assert palace.embeddings.finish(progress=lambda *counts: steps.append(counts)) == 6
            assert other.status().awaiting_vectors == 1
        assert embedded(embedder) == [f"{role} on ferry {day}" for role in ("user", "assistant") for day in (3, 2, 1)]
        assert steps == [(done, 6) for done in range(1, 7)]


def test_by_default_it_waits(chats):
    with Palace(":memory:", embedder=WordEmbedder(), config=BRISK) as palace, palace.embeddings.paused():
        import_path(palace, chats)
        assert palace.status().awaiting_vectors == 0


def test_without_waiting_the_embedding_begins_by_itself(chats):
    begun = threading.Event()

    class Telling(WordEmbedder):
        def embed(self, texts):
            if "assistant on ferry 1" in texts:
                begun.set()
            return super().embed(texts)

    with Palace(":memory:", embedder=Telling(), config=BRISK) as palace:
        import_path(palace, chats, wait=False)
        assert begun.wait(180)


def test_the_command_ends_with_everything_embedded_unless_told_not_to_wait(chats):
    assert "run: graphpalace reembed" in cli("import", chats, "--no-wait")
    assert awaiting() == 6
    assert "reembed" not in cli("import", chats)
    assert awaiting() == 0


def test_ctrl_c_keeps_the_text_and_the_vectors_so_far(chats, monkeypatch):
    usual = LoadedEmbedder.documents

    def documents(self, texts, **options):
        if "assistant on ferry 3" in texts:
            raise KeyboardInterrupt
        return usual(self, texts, **options)

    with monkeypatch.context() as patch:
        patch.setattr(LoadedEmbedder, "documents", documents)
        assert "run: graphpalace reembed" in cli("import", chats, code=130)
    assert awaiting() == 3
    assert "Embedded 3 drawers" in cli("reembed")
