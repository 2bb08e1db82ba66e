"""The kit with no framework."""

from graphpalace import Message
from graphpalace_plugins.kit import Adapter, Form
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
