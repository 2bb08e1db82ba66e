"""Messages are kept for a time, and drawers are deleted by filter."""

import io
import json
from datetime import timedelta

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from llama_index.core.llms import ChatMessage

from graphpalace import InputError, Message, Note, Palace
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.langchain import PalaceChatMessageHistory
from graphpalace_plugins.llamaindex import PalaceChatStore, PalaceMemory
from tests.cli.conftest import cli  # noqa: F401
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.contract

LOCKER = "My locker code is 4471"
ASKING = [{"role": "user", "content": "What is my locker code?"}]


def test_only_old_unpinned_messages_expire(palace, clock):
    (pinned,) = palace.add_messages([Message("user", "pinned")])
    palace.update(pinned.id, pinned=True)
    palace.add_messages([Message("user", "old"), Message("user", "postdated", at="2090-01-01")])
    palace.add_messages([Message("user", "elsewhere")], collection="other")
    palace.add_many(["note", Note("document", kind="document")])
    palace.diary.write("me", "entry")
    clock.advance(days=31)
    palace.add_messages([Message("user", "new"), Message("user", "imported", at="2020-01-01")])

    assert palace.expire(30, dry_run=True) == {"default": 4} and palace.count() == 7
    assert palace.expire(30) == {"default": 4}
    assert sorted(contents(palace.list())) == ["document", "new", "note", "pinned"]
    assert palace.count(collection="other") == 0 and palace.diary.read("me")
    assert palace.expire(30) == palace.expire(1e300) == {}


def test_a_later_setting_keeps_old_messages_from_the_model_until_they_are_deleted(path, clock):
    def opened(**retention):
        return Palace(path, embedder=WordEmbedder(), clock=clock, config={"retention": retention})

    def is_given(palace, conversation="running"):
        return "4471" in str(Session(palace, conversation=conversation, strict=True).prepare(ASKING))

    with opened() as palace:
        Session(palace).record(LOCKER)
    with opened(message_days=7) as palace:
        assert is_given(palace)
        clock.advance(days=8)
        assert not is_given(palace) and "4471" not in palace.wake_up() and palace.count() == 1
    with opened(message_days=60) as palace:
        assert is_given(palace, "new") and palace.expire() == {}
    with opened(message_days=7) as palace:
        assert palace.expire() == {"default": 1} and palace.count() == 0


@pytest.mark.parametrize("conversation", ["chat", "renamed", None])
def test_a_resent_history_does_not_bring_them_back(palace, clock, conversation):
    history = [{"role": "user", "content": LOCKER}, {"role": "assistant", "content": "Noted, 4471"}]
    Session(palace, conversation="chat").record_history(history)
    clock.advance(days=2)
    palace.expire(1)
    palace.purge()
    Session(palace, conversation=conversation, strict=True).record_history([*history, *ASKING])
    assert contents(palace.list()) == ["What is my locker code?"]


def test_a_log_loses_whole_turns(palace, clock):
    log = PalaceChatMessageHistory(palace, "chat")
    log.add_messages([HumanMessage("Weather?"), AIMessage("", tool_calls=[{"name": "look", "args": {}, "id": "1"}])])
    clock.advance(days=2)
    log.add_messages(
        [ToolMessage("Rain", tool_call_id="1"), AIMessage("Rain"), HumanMessage("Thanks"), AIMessage("Ok")]
    )
    assert palace.expire(1) == {"default": 4}
    assert [message.content for message in log.messages] == ["Thanks", "Ok"]


def test_other_tenants_expire_only_if_asked(palace, clock):
    for name in ("ben", "ana", "cy"):
        palace.for_tenant(name).add_messages([Message("user", LOCKER)])
    clock.advance(days=2)
    assert palace.for_tenant("cy").expire(1) == {"cy": 1}
    assert palace.expire(1) == {} and palace.tenants() == ["ana", "ben", "cy"]
    assert palace.expire(1, all_tenants=True) == {"ana": 1, "ben": 1}
    palace.erase_tenant("ben")
    assert palace.tenants() == ["ana", "cy"]


@pytest.mark.parametrize("days", [None, 0, -1, float("nan"), "30", True])
def test_a_bad_period_is_refused(palace, days):
    with pytest.raises(InputError, match="days"):
        palace.expire(days)
    with pytest.raises(InputError, match="message_days"):
        Palace(":memory:", config={"retention": {"message_days": days}})


def test_deleting_by_filter(palace):
    palace.add_many([Note("crm boiler", metadata={"source": "crm"}), "own boiler"], wing="shop")
    palace.add("home boiler", wing="home", metadata={"source": "crm"})
    palace.add("item", wing="shop", collection="other")
    assert contents(palace.forget("boiler", wing="home").drawers) == ["home boiler"]
    preview = palace.forget(wing="shop", where={"source": "crm"})
    palace.add("later", wing="shop", metadata={"source": "crm"})
    assert contents(preview.drawers) == ["crm boiler"] and palace.count() == 4
    assert preview.apply() == 1 and palace.forget(wing="shop", collection="other").apply() == 1
    assert sorted(contents(palace.list())) == ["home boiler", "later", "own boiler"]


@pytest.mark.parametrize(
    "filters", [{}, {"where": {}}, {"where": {"$and": [{}]}}, {"collection": "other"}, {"wing": ""}, {"until": ""}]
)
def test_no_filter_is_no_licence_to_delete_everything(palace, filters):
    with pytest.raises(InputError):
        palace.forget(**filters)


async def test_a_complete_export_has_all_that_is_held_and_restores(real_palace, clock):
    ana, store = real_palace.for_tenant("ana"), PalaceChatStore(real_palace)
    for name in ("ana", "ben"):
        memory = PalaceMemory.from_palace(real_palace.for_tenant(name), "chat", chat_store=store)
        await memory.aput(ChatMessage(role="user", content=f"Hello from {name}"))
    Session(ana).record("Nice day. I'm allergic to peanuts.")
    ana.add_many([Note("lapsed", expires_at=clock.now - timedelta(days=1))])
    ana.profile.list()
    Session(ana, conversation="never captured").context("What am I allergic to?")

    ana.archive.export(file := io.BytesIO(), complete=True)
    records = list(map(json.loads, file.getvalue().splitlines()[1:]))

    def of(kind, field):
        return [record[field] for record in records if record["type"] == kind]

    assert of("shared_log", "content") == ["Hello from ana"] and "lapsed" in of("drawer", "content")
    assert "I'm allergic to peanuts." in of("statement", "text")
    assert of("given", "conversation") == ["never captured"] and "peanuts" in str(of("given", "lines"))
    (copy := real_palace.for_tenant("copy")).archive.restore(io.BytesIO(file.getvalue()))
    assert contents(copy.list()) == contents(ana.list())


def test_the_commands(cli):  # noqa: F811
    with Palace() as palace:
        for name in ("ana", "ben"):
            palace.for_tenant(name).add_messages([Message("user", LOCKER, at="2020-01-01")], conversation="c")
        palace.add("draft", wing="drafts")
    assert cli("tenants") == "ana\nben\ndefault\n"
    assert "retention.message_days" in cli("expire", "--all-tenants", code=2)
    assert "--all-tenants" in cli("expire", "--days", 30)
    assert "Add --apply" in cli("--tenant", "ana", "forget", "--conversation", "c", "--until", "2021-01-01")
    expire, counts = ("expire", "--days", 30, "--all-tenants", "--purge", "--json"), {"ana": 1, "ben": 1}
    assert cli(*expire, "--dry-run") == {"messages": 2, "tenants": counts, "dry_run": True, "purged": False}
    assert cli(*expire) == {"messages": 2, "tenants": counts, "dry_run": False, "purged": True}
    assert "Give a topic or a filter" in cli("forget", "--where", "{}", "--apply", code=2)
    assert "Give one of" in cli("forget", "--all", "--yes", "--wing", "drafts", code=2)
    assert cli("forget", "--wing", "drafts", "--json")["deleted"] == 0
    assert cli("forget", "--wing", "drafts", "--apply", "--json")["deleted"] == 1
