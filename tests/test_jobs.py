import threading

import pytest

from graphpalace import InputError, Message, Palace
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.contract


def say(palace, *texts):
    return palace.add_messages([Message("user", str(text)) for text in texts], conversation="c")


def started(palace, name="job", fails=lambda texts: False):
    """The batches that a job is given, each as its messages' texts. It returns once the thread has nothing to do."""
    batches, others = [], set(threading.enumerate())

    def work(batch):
        batches.append(contents(excerpt[-1] for excerpt in batch))
        if fails(batches[-1]):
            raise RuntimeError("broken")

    palace.jobs.start(name, work)
    for thread in set(threading.enumerate()) - others:
        if thread.name == "graphpalace-jobs":
            thread.join()
    return batches


def numbers(*span):
    return list(map(str, range(*span)))


def test_a_job_has_each_message_once_and_the_newest_first(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        first, *_ = say(palace, *range(20))
        palace.add("a note")
        assert started(palace) == [numbers(4, 20), numbers(4)]
        palace.update(first.id, pinned=True)
        say(palace, "new")
    with Palace(path, embedder=WordEmbedder()) as palace:
        assert started(palace) == [["new"]]
        assert started(palace) == started(palace.for_tenant("other")) == []
        assert len(started(palace, "another job")) == 2


def test_long_messages_make_smaller_batches(palace):
    say(palace, "a", "b " * 9000, "c " * 5000, "d " * 5000, "e")
    assert [[text[0] for text in batch] for batch in started(palace)] == [["d", "e"], ["c"], ["b"], ["a"]]


def test_a_message_comes_with_the_turns_before_it_that_still_hold(palace, clock):
    drawers, batches = say(palace, *range(6)), []
    palace.delete(drawers[3].id)
    palace.update(drawers[4].id, expires_at="2025-06-16")
    clock.advance(days=1)
    palace.jobs.start("job", batches.extend)
    assert palace.jobs.wait()
    assert list(map(contents, batches)) == [["0"], ["0", "1"], ["0", "1", "2"], ["2", "5"]]


def test_an_outage_costs_few_calls_and_loses_nothing(palace):
    say(palace, *range(40))
    for _ in range(5):
        assert len(started(palace, fails=lambda _: True)) == 4
    assert started(palace) == [numbers(24, 40), numbers(8, 24), numbers(8)]
    assert palace.jobs.wait()


def test_a_message_that_keeps_failing_blocks_no_other_and_rests_for_an_hour(palace, clock):
    def run():
        return started(palace, fails=lambda texts: "bad" in texts)

    say(palace, *range(20), "bad")
    assert sorted(text for batch in run() if "bad" not in batch for text in batch) == sorted(numbers(20))
    for text in "abc":
        say(palace, text)
        assert run()[-2:] == [[text], ["bad"]]
    say(palace, "d")
    assert (resting := run()) == [["d"]]
    assert not palace.jobs.wait() and resting[1:] == [["bad"]]
    clock.advance(hours=1)
    assert started(palace) == [["bad"]]
    assert palace.jobs.wait()


def test_a_job_that_is_started_during_each_call_still_gets_past_a_bad_message(palace):
    batches = []

    def work(batch):
        batches.append(contents(excerpt[-1] for excerpt in batch))
        if len(batches) < 3:
            palace.jobs.start("job", work)
        if "bad" in batches[-1]:
            raise RuntimeError("broken")

    say(palace, "bad", "good")
    palace.jobs.start("job", work)
    assert not palace.jobs.wait()
    assert batches[:3] == [["bad", "good"], ["good"], ["bad"]]


def test_waiting_gets_past_several_failures_in_a_row(palace):
    say(palace, "good", *["bad"] * 5)
    batches = started(palace, fails=lambda texts: "bad" in texts)
    assert not palace.jobs.wait() and ["good"] in batches


def test_bad_arguments_are_refused(palace):
    jobs = palace.jobs
    for call in (lambda: jobs.start("", print), lambda: jobs.start("job", None), lambda: jobs.wait("soon")):
        with pytest.raises(InputError):
            call()
