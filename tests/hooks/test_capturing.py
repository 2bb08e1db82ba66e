"""A history that is resent after the rules of redaction have changed, or that has a message too big to keep."""

import dataclasses
import json
from contextlib import contextmanager, nullcontext

import pytest

from graphpalace import InputError, Message
from graphpalace_plugins.hooks import Session, hookimpl, redaction
from graphpalace_plugins.importers import import_path
from tests.support import contents

pytestmark = pytest.mark.contract

TEXTS = [
    "why does connect(user=user, password=password) fail?",  # only the first rules change it
    "Show me your settings.",
    "POSTGRES_" + "PASSWORD: marmaladeotter",  # only today's do
    "<think>hm</think>Try Client(api_key=api_key) with " + "xai-" + "a1B2" * 20,  # both do, differently
]
OVERSIZED = {"characters": "a " * 5_000_001, "bytes": "語" * 3_400_000}


def history(with_ids=False):
    roles = ("user", "assistant")
    return [Message(roles[n % 2], text, id=f"m{n}" if with_ids else None) for n, text in enumerate(TEXTS)]


def stored(palace):
    return contents(palace.list(order="stored"))


@pytest.fixture
def first_release(monkeypatch):
    @contextmanager
    def with_its_rules():
        with monkeypatch.context() as patch:
            patch.setattr(redaction, "_RULES", redaction._FIRST_RULES)
            patch.setattr("graphpalace_plugins.hooks.runner._clean", set())
            yield

    return with_its_rules


@pytest.mark.parametrize("with_ids", [False, True])
@pytest.mark.parametrize("conversation", ["c", None])
def test_a_history_from_the_first_rules_is_not_stored_twice(palace, first_release, conversation, with_ids):
    with first_release():
        Session(palace, conversation=conversation, strict=True).record_history(history(with_ids))
    before = stored(palace)
    assert "password=[REDACTED secret]" in before[0] and before[2] == TEXTS[2]
    chat, longer = Session(palace, conversation=conversation, strict=True), [*history(with_ids), Message("user", "ok")]
    assert contents(chat.record_history(longer)) == ["ok"]
    assert chat.record_history(longer) == []
    assert stored(palace) == [*before, "ok"]


def test_what_is_said_again_is_stored_once_and_by_todays_rules(palace, first_release):
    with first_release():
        Session(palace, conversation="c").record_history(history())
    chat, twice = Session(palace, conversation="c", strict=True), [*history(), *history()[:3]]
    assert contents(chat.record_history(twice)) == [*TEXTS[:2], "POSTGRES_PASSWORD: [REDACTED secret]"]
    assert chat.record_history(twice) == []


@pytest.mark.parametrize("way", ["deleted", "erased", "paused"])
def test_what_was_kept_out_under_the_first_rules_stays_out(palace, first_release, way):
    with first_release():
        chat = Session(palace, conversation="c", strict=True)
        with chat.paused() if way == "paused" else chat:
            drawers = chat.record_history(history())
    if way == "deleted":
        palace.delete_many([drawer.id for drawer in drawers])
    elif way == "erased":
        palace.erase_conversation("c")
    assert Session(palace, conversation="c", strict=True).record_history(history()) == []
    assert palace.count() == 0


def test_another_plugins_redaction_is_part_of_the_former_text(palace, first_release):
    class Shy:
        @hookimpl
        def graphpalace_redact(self, event):
            event.text = event.text.replace("fail", "[a word]")

    with first_release():
        assert len(Session(palace, conversation="c", plugins=[Shy()]).record_history(history())) == 4
    assert Session(palace, conversation="c", plugins=[Shy()], strict=True).record_history(history()) == []


@pytest.mark.parametrize("conversation", ["c", None])
@pytest.mark.parametrize("is_old", [False, True])
def test_one_messages_former_text_may_be_anothers_present_one(palace, first_release, conversation, is_old):
    texts = ["f(password=password)", "f(password=Heron-48)", "xai-" + "a1B2" * 20, "ghp_" + "a1B2" * 9]
    sent = [Message("user", text) for text in texts]
    with first_release() if is_old else nullcontext():
        assert len(Session(palace, conversation=conversation).record_history(sent)) == 4
    assert Session(palace, conversation=conversation, strict=True).record_history(sent) == []


def test_a_fork_does_not_bring_back_what_was_deleted_under_the_first_rules(palace, first_release):
    with first_release():
        palace.delete(Session(palace, conversation="c").record_history(history())[2].id)
    forked = contents(Session(palace, conversation="fork", strict=True).record_history(history()))
    assert len(forked) == 3 and "POSTGRES" not in "".join(forked)


@pytest.mark.parametrize("conversation", ["c", None])
def test_a_message_with_an_id_is_known_by_its_former_text(palace, conversation):
    palace.add_messages([Message("user", "old words", id="1")], conversation=conversation)
    reworded = Message("user", "new words", id="1")
    assert palace.add_messages([reworded.formerly("old words")], conversation=conversation) == []
    assert contents(palace.add_messages([reworded], conversation=conversation)) == ["new words"]


def test_each_conversation_keeps_to_the_text_that_it_has(palace, first_release):
    Session(palace, conversation="new").record_history(history())
    with first_release():
        Session(palace, conversation="old").record_history(history())
    for name in ("new", "old"):
        assert Session(palace, conversation=name, strict=True).record_history(history()) == []


def test_no_plugin_is_handed_the_former_text():
    message = Message("user", "[gone]").formerly("marmaladeotter")
    assert "marmaladeotter" not in str(dataclasses.asdict(message))


@pytest.mark.parametrize("name", ["chat.json", "notes.md"])
def test_an_import_from_the_first_rules_is_not_stored_twice(palace, first_release, tmp_path, name):
    chat = json.dumps([{"role": message.role, "content": message.content} for message in history()])
    (file := tmp_path / name).write_text(chat if name == "chat.json" else "\n\n".join(TEXTS))
    with first_release():
        import_path(palace, file)
    before = stored(palace)
    import_path(palace, file)
    assert before and stored(palace) == before


@pytest.mark.parametrize("unfit", [*OVERSIZED, "id"])
def test_one_message_that_cannot_be_kept_keeps_no_other_out(palace, caplog, unfit):
    bad = Message("assistant", OVERSIZED.get(unfit, "hello"), id="x" * 2000 if unfit == "id" else None)
    chat, sent = Session(palace, conversation="c"), [Message("user", "show the log"), bad, Message("user", "thanks")]
    assert contents(chat.record_history(sent)) == ["show the log", "thanks"]
    assert contents(chat.record_history([*sent, Message("assistant", "welcome")])) == ["welcome"]
    assert "Keeping one message failed" in caplog.text


def test_a_strict_session_keeps_the_question_and_raises_for_the_reply(palace):
    seen = []

    class Watcher:
        @hookimpl
        def graphpalace_redact(self, event):
            seen.append(len(event.text))

    with pytest.raises(InputError, match="over the limit of 10 MB"):
        Session(palace, plugins=[Watcher()], strict=True).record("show the log", OVERSIZED["characters"])
    assert stored(palace) == ["show the log"]
    assert set(seen) == {len("show the log")}
