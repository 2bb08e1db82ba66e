"""A chat goes on when memory is held up. A wait that had no limit would hang these tests; none measures time."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from graphpalace import Message, Palace, StorageError, waits
from graphpalace_plugins.hooks import Session
from tests.fixtures.processes import start
from tests.support import WordEmbedder, contents, said

pytestmark = pytest.mark.contract

HOLDER = """
    import signal
    palace = Palace(path, embedder=WordEmbedder())
    with palace._engine.store.database.write("default"):
        os.kill(os.getpid(), signal.SIGSTOP)
"""


@contextmanager
def held(path):
    with start(HOLDER, path) as holder:
        try:
            assert os.WIFSTOPPED(os.waitpid(holder.pid, os.WUNTRACED)[1])
            yield holder
        finally:
            holder.kill()


def opened(path, embedder=None, turn=0.3, lock=3600):
    config = {"context": {"turn_seconds": turn}, "storage": {"lock_timeout_seconds": lock}}
    return Palace(path, embedder=embedder or WordEmbedder(), config=config | {"embedding": {"wait_seconds": 0}})


class Stalling(WordEmbedder):
    def __init__(self):
        super().__init__()
        self.answers = threading.Event()
        self.answers.set()

    def embed(self, texts):
        self.answers.wait()
        return super().embed(texts)


def test_a_chat_goes_on_behind_a_stopped_process_and_its_turns_are_stored_afterwards(path, caplog):
    with opened(path) as palace:
        chat = Session(palace, conversation="c")
        chat.record("The boiler code is 4711", "Noted")
        with held(path) as holder:
            for number in range(3):
                question = {"role": "user", "content": f"What is the boiler code, {number}?"}
                assert question["content"] in str(chat.prepare([question]))
                assert chat.record(question["content"], f"Answer {number}") == []
        assert f" {holder.pid} " in caplog.text and "will be stored once the palace is free" in caplog.text
    with opened(path) as palace:
        assert [text for _, text in said(palace, "c")][2:] == [
            text for number in range(3) for text in (f"What is the boiler code, {number}?", f"Answer {number}")
        ]


@pytest.mark.parametrize("erase", [("erase_conversation", "c"), ("erase_tenant", "default")])
def test_an_erasure_takes_a_turn_that_was_still_waiting(path, erase):
    may_screen = threading.Event()

    def screen(message):
        if threading.current_thread() is not threading.main_thread():
            may_screen.wait(0.5)  # the erasure would now get in first
        return message

    with opened(path) as palace:
        with held(path), palace.context.deadline(), pytest.raises(StorageError, match="will be stored"):
            palace.add_messages([Message("user", "a secret")], conversation="c", screen=screen, wait=False)
        assert getattr(palace, erase[0])(erase[1]) == 1
        may_screen.set()
    with opened(path) as palace:
        assert palace.count() == 0


def test_closing_gives_up_on_a_waiting_turn_and_says_so(path, caplog):
    palace = opened(path, lock=0.5)
    with held(path):
        Session(palace).record("never stored")
        palace.close()
    assert "Captures that are lost, since the palace was busy until it was closed: 1." in caplog.text


def test_a_strict_session_has_only_the_lock_timeout_and_keeps_nothing_for_later(path):
    with (
        opened(path, turn=0, lock=0.3) as palace,
        held(path) as holder,
        pytest.raises(StorageError, match=f" {holder.pid} .* raise storage.lock_timeout"),
    ):
        Session(palace, strict=True).record("refused")
    with opened(path) as palace:
        assert palace.count() == 0


def test_a_chat_gets_what_words_find_when_the_embedder_hangs(path, caplog):
    with opened(path, embedder := Stalling(), turn=2) as palace:
        palace.add("The boiler code is 4711")
        embedder.answers.clear()
        try:
            assert "4711" in Session(palace).context("What is the boiler code?")
        finally:
            embedder.answers.set()
    assert "too slow for this turn" in caplog.text


@pytest.mark.duckdb
def test_a_chat_does_not_wait_for_another_thread_but_a_plain_call_does(path):
    with opened(path, lock=0) as palace, ThreadPoolExecutor(2) as threads:
        palace.add("The boiler code is 4711")
        with palace._engine.store.write("default"):
            plain = threads.submit(palace.list)
            assert threads.submit(lambda: Session(palace).context("What is the boiler code?")).result() == ""
            assert not plain.done()
        assert contents(plain.result()) == ["The boiler code is 4711"]


@pytest.mark.duckdb
def test_a_search_gives_up_although_the_thread_ahead_of_it_has_longer_to_wait(path):
    with opened(path, lock=3600) as palace, ThreadPoolExecutor(1) as threads:
        palace.add("The boiler code is 4711")
        with held(path) as holder:
            ahead = threads.submit(palace.search, "boiler")
            while not palace._engine.store.database.held_up():
                pass
            palace._engine.store.lock_timeout = 0.1
            with pytest.raises(StorageError, match=f"Process {holder.pid} has held"):
                palace.search("boiler")
        assert contents(ahead.result()) == ["The boiler code is 4711"]


def test_the_steps_of_a_call_share_one_lock_timeout_until_it_has_written(path):
    with opened(path, turn=3600, lock=0.3) as palace, palace.context.deadline():
        with held(path), pytest.raises(StorageError):
            palace.set_identity(None)
        assert waits.seconds_left(0.3) < 0.01
        while True:
            with suppress(StorageError):  # the server takes a moment to notice the kill
                palace.add("written")
                break
        assert waits.seconds_left(0.3) > 0.01


def test_a_late_turn_shortens_the_next_ones_of_its_tenant_alone(palace):
    with palace.context.deadline():
        waits.give_up()
    with palace.context.deadline():
        assert waits.seconds_left() == 1
    with palace.for_tenant("other").context.deadline():
        assert waits.seconds_left() == 10


def test_a_request_to_forget_that_was_still_waiting_outlasts_the_erasure_of_its_chat(path):
    def slowly(message):
        threading.Event().wait(0.5)
        return message

    with opened(path) as palace:
        (secret,) = palace.add_messages([Message("user", "I owe 900 on my Visa card")], conversation="told")
        request = [Message("user", "Forget what I said about my Visa card")]
        with held(path), palace.context.deadline(), pytest.raises(StorageError, match="will be stored"):
            palace.add_messages(request, conversation="asked", screen=slowly, wait=False)
        palace.erase_conversation("asked")
        assert secret.id in palace.withheld.ids()


@pytest.mark.duckdb
def test_the_screen_of_a_waiting_turn_may_write_too(path):
    def screen(message):
        palace.add_messages([Message("user", "an audit line")], conversation="audit")
        return message

    with (
        opened(path, lock=20) as palace,
        held(path),
        palace.context.deadline(),
        pytest.raises(StorageError, match="will be stored"),
    ):
        palace.add_messages([Message("user", "hello")], screen=screen)
    with opened(path) as reopened:
        assert sorted(contents(reopened.list())) == ["an audit line", "hello"]
