"""The kit with no framework."""

import io

import pytest

from graphpalace import Message, Palace
from graphpalace_plugins.kit import Adapter, Form
from tests.adapters.test_conformance import turn
from tests.support import contents, said

FERRY, WHICH_FERRY = (
    "The night ferry to Kiel leaves from pier 7.",
    "Which pier does the night ferry to Kiel leave from?",
)


class Pairs(Form):
    def read(self, message):
        return Message(*message)

    def with_memory(self, message, block):
        return message[0], f"{block}\n\n{message[1]}"


class Memory(Adapter):
    form = Pairs()


def ask(run, question):
    run.keep([("user", question)])
    sent, _ = run.prepare([("user", question)])
    run.keep([("user", question), ("assistant", "Noted.")])
    return sent[0][1]


def test_a_delegated_run_recalls_and_leaves_the_chat_as_it_was(palace):
    palace = palace.for_tenant("me")
    palace.add(FERRY)
    memory = Memory(palace, strict=True)
    ask(memory.run(1, conversation="c"), "Thanks")
    assert FERRY in ask(memory.run(2, conversation="c", delegated=True), WHICH_FERRY)
    assert said(palace, "c") == [("user", "Thanks"), ("assistant", "Noted.")]
    assert memory.last_recall(conversation="c") == memory.last_recall() == []


def test_with_no_conversation_the_last_recall_is_the_users_last_run(palace):
    palace.for_tenant("ana").add(FERRY)
    memory = Memory(palace, strict=True)
    for user in ("ana", "bob"):
        ask(memory.run(1, {"user_id": user}, conversation="made up by the framework"), WHICH_FERRY)
    assert (contents(memory.last_recall(tenant="ana")), memory.last_recall(tenant="bob")) == ([FERRY], [])


@pytest.mark.parametrize("conversation", ["c", None])
@pytest.mark.parametrize("private", [False, True])
def test_a_turn_that_another_process_resumes_is_as_private_as_it_began(palace, conversation, private):
    palace = palace.for_tenant("me")
    begun = [("user", "Hello"), ("assistant", "Hi."), ("user", "My biopsy is on Monday"), ("assistant", "Let me see.")]
    first = Memory(palace, strict=True).run(1, {"graphpalace_paused": private}, conversation=conversation)
    for length in (3, 4):
        first.keep(begun[:length])
    second, whole = Memory(palace, strict=True).run(2, conversation=conversation), [*begun, ("assistant", "Good luck.")]
    for messages in (begun, whole):
        second.keep(messages)
    assert second.private == private
    Memory(palace, strict=True).run(3, conversation=conversation).keep([*whole, ("user", "Thanks")])
    assert sorted(said(palace)) == sorted([*(begun[:2] if private else whole), ("user", "Thanks")])


def test_a_history_that_the_last_turn_kept_is_not_compared_again(palace, monkeypatch):
    memory, compared, add = Memory(me := palace.for_tenant("me")), [], Palace.add_messages

    def noting(self, messages, **options):
        compared.append(options.get("transcript"))
        return add(self, messages, **options)

    def take(key, history):
        (run := memory.run(key, conversation="c")).keep(history[:-1])
        run.keep(history)

    take(1, history := turn(FERRY))
    monkeypatch.setattr(Palace, "add_messages", noting)
    take(2, history := [*history, *turn("Thanks")])
    assert not any(compared)
    take(3, history := [*history, *turn("Said to another worker, which lost it"), *turn("Bye")])
    assert any(compared) and said(me, "c") == history
    me.archive.export(export := io.BytesIO())
    take(4, history := [*history, *turn("Lost in a restore")])
    me.archive.restore(io.BytesIO(export.getvalue()), mode="replace")
    take(5, history := [*history, *turn("Hello again")])
    assert said(me, "c") == history
