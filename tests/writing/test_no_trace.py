"""A marker that came in by any way is in no file or export once it is erased and purged."""

import asyncio
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from langchain_core.documents import Document
from llama_index.core.llms import ChatMessage

from graphpalace import EmbedderError, Message, Palace
from graphpalace.store.transfer import TenantTable
from graphpalace_plugins.hooks import Session, hookimpl
from graphpalace_plugins.importers import import_path
from graphpalace_plugins.langchain import PalaceChatMessageHistory, PalaceMiddleware, PalaceStore, PalaceVectorStore
from graphpalace_plugins.llamaindex import PalaceChatStore, PalaceMemory
from graphpalace_plugins.tools import MEMORY_TOOLS
from tests.langchain.support import agent_with, chat, config
from tests.support import Clock, WordEmbedder, stored_bytes

pytestmark = pytest.mark.contract

MARKER = "zqvornik"
CHAT = f"chat/{MARKER}"
QUESTION = f"Does the boiler manual cover {MARKER}?"
NOTE = "The boiler manual is in the attic"
(GIVE_FEEDBACK,) = (tool for tool in MEMORY_TOOLS if tool.name == "give_feedback")


class StopsHalfway(WordEmbedder):
    """It never gets to the end of a long paste."""

    def embed(self, texts):
        if any("THE END" in text for text in texts):
            raise RuntimeError("cut off")
        return super().embed(texts)


class Veto:
    @hookimpl
    def graphpalace_before_capture(self, event):
        event.veto()


def session(palace, *plugins):
    return Session(palace, conversation=CHAT, strict=True, plugins=plugins)


def ask(palace, *plugins, stored_as=QUESTION, rewarded=("after",)):
    asking = session(palace, *plugins)
    asking.context(QUESTION)
    if "before" in rewarded:
        asking.reward(["manual"])
    drawers = asking.record(stored_as, f"Nothing on {MARKER}")
    if "after" in rewarded:
        asking.reward(["manual"])
    return drawers


def ask_and_edit(palace):
    palace.update(ask(palace)[0].id, content="Something else")


def ask_and_send_again_changed(palace):
    asking = session(palace)
    asking.context(QUESTION)
    asking.record(QUESTION, turn_id="edited")
    asking.reward(["manual"])
    asking.record("Something else", turn_id="edited")


def ask_in_private(palace):
    with (asking := session(palace)).paused():
        asking.prepare([{"role": "user", "content": QUESTION}])
        asking.record(QUESTION)
    asking.reward(["manual"])


def let_the_model_give_feedback(palace):
    session(palace).record(QUESTION)
    GIVE_FEEDBACK.call(palace, {"query": f"{MARKER} in manuals", "useful": ["manual"]})


def tell_and_recall_elsewhere(palace):
    session(palace).record(f"I'm allergic to {MARKER}. I live in {MARKER.title()}.", "Noted")
    for entry in palace.profile.list()[:1]:
        palace.profile.remove(entry.id)
    Session(palace, conversation="other", strict=True).prepare([{"role": "user", "content": "What am I allergic to?"}])


def ask_to_forget(palace):
    session(palace).record(f"I owe 900 on my {MARKER} card")
    session(palace).record(f"Forget what I said about my {MARKER} card")
    palace.withheld.ids()


def derive(palace):
    (drawer,) = session(palace).record(f"Dr {MARKER.title()} fixed the boiler")
    palace.facts.add(MARKER, "fixed", "boiler", source=drawer.id)
    palace.entities.link(drawer.id, [MARKER.title()])
    palace.feedback("who fixed it?", useful=[drawer.id])


def paste(palace):
    session(palace).record(assistant=f"{MARKER} failed to start\n" * 1500 + "THE END")
    with suppress(EmbedderError):
        palace.reembed()


def run_an_agent(palace):
    agent, _ = agent_with(PalaceMiddleware(palace, strict=True), replies=[f"No {MARKER}"])
    agent.invoke(chat(QUESTION), config(CHAT))


def log_for_llamaindex(palace, store_of):
    memory = PalaceMemory.from_palace(palace, CHAT, chat_store=PalaceChatStore(palace.for_tenant(store_of)))
    asyncio.run(memory.aput(ChatMessage(role="user", content=QUESTION)))


IN_A_CHAT = {
    "reward": ask,
    "reward, stored with a newline": lambda palace: ask(palace, stored_as=QUESTION + "\n"),
    "reward, and nothing stored": lambda palace: ask(palace, stored_as=None, rewarded=["before"]),
    "reward, then an edit": ask_and_edit,
    "reward, then sent again changed": ask_and_send_again_changed,
    "reward, then a veto": lambda palace: ask(palace, Veto(), rewarded=["before"]),
    "reward, and the same from a program": lambda palace: (
        ask(palace, stored_as=None),
        palace.feedback(QUESTION, useful=["manual"]),
    ),
    "a veto, then reward": lambda palace: ask(palace, Veto()),
    "a private turn": ask_in_private,
    "the feedback tool": let_the_model_give_feedback,
    "the profile": tell_and_recall_elsewhere,
    "a request to forget": ask_to_forget,
    "facts and entities": derive,
    "a paste": paste,
    "a LangChain agent": run_an_agent,
    "LangChain's log": lambda palace: PalaceChatMessageHistory(palace, CHAT).add_user_message(QUESTION),
    "a log elsewhere": lambda palace: PalaceChatMessageHistory(palace, CHAT, collection="own").add_ai_message(MARKER),
    "LlamaIndex's log": lambda palace: log_for_llamaindex(palace, palace.tenant),
    "a log that users share": lambda palace: log_for_llamaindex(palace, "default"),
    "a log in a third tenant": lambda palace: log_for_llamaindex(palace, "app"),
}


def arrange(palace):
    palace.structure.add_wing(f"{MARKER} wing", description=MARKER)
    for room in (f"{MARKER} Rolls", f"{MARKER}-rolls", "old"):
        palace.add(f"Order more: {room}", wing=MARKER, room=room, metadata={MARKER: MARKER})
    palace.structure.rename_room(MARKER, "old", f"new {MARKER}")
    palace.tunnels.add(MARKER, f"new {MARKER}", "general", "general", label=MARKER)
    palace.swarm.dream()


def state_facts(palace):
    palace.facts.add(MARKER, "likes", "tea")
    palace.entities.alias(f"{MARKER}2", MARKER)


def import_a_file(palace, folder):
    (file := folder / "notes.md").write_text(f"# {MARKER}\n\nAll about {MARKER}.")
    import_path(palace, file)
    file.unlink()


OUTSIDE_CHATS = {
    "notes and rooms": arrange,
    "facts": state_facts,
    "identity": lambda palace: palace.set_identity(MARKER),
    "diary": lambda palace: palace.diary.write(MARKER, MARKER),
    "plain feedback": lambda palace: palace.feedback(MARKER, useful=["manual"]),
    "a deletion": lambda palace: palace.delete(palace.add_messages([Message("user", MARKER)])[0].id),
    "a store": lambda palace: PalaceStore(palace).put((MARKER,), MARKER, {MARKER: MARKER}),
    "a vector store": lambda palace: PalaceVectorStore(palace).add_documents([Document(MARKER)]),
}
WAYS = IN_A_CHAT | OUTSIDE_CHATS


@pytest.fixture
def planted(new_location, tmp_path_factory):
    """Gives a function that plants the marker by some ways, and returns the palace and a function to look for it."""
    opened = []

    def plant(tenant, ways):
        folder = tmp_path_factory.mktemp("marker")
        location = new_location(folder / "palace" / "memory.duckdb")
        opened.append(root := Palace(location, embedder=StopsHalfway(), clock=Clock()))
        root.for_tenant("bystander").add(NOTE)
        (palace := root.for_tenant(tenant)).add(NOTE, id="manual")
        for way in ways:
            import_a_file(palace, folder) if way == "an import" else WAYS[way](palace)

        def traces():
            root.purge()
            root.archive.export(export := folder / f"{len(list(folder.iterdir()))}.jsonl", all_tenants=True)
            assert root.for_tenant("bystander").count() == 1
            found = {"files": stored_bytes(location), "export": export.read_bytes()}
            return [where for where, data in found.items() if MARKER.encode() in data.lower()]

        return palace, traces

    yield plant
    for palace in opened:
        palace.close()


def some(ways):
    return st.lists(st.sampled_from(list(ways)), min_size=1, max_size=4, unique=True)


@settings(max_examples=8)
@given(ways=some(IN_A_CHAT))
@example(ways=list(IN_A_CHAT))
def test_erasing_a_conversation_leaves_no_trace(planted, ways):
    palace, traces = planted("ben", ways)
    palace.erase_conversation(CHAT)
    assert traces() == [] and palace.get("manual")


@settings(max_examples=4)
@given(ways=some([*WAYS, "an import"]))
def test_erasing_a_tenant_leaves_no_trace(planted, ways):
    palace, traces = planted(f"{MARKER}@example.org", ways)
    palace.erase_tenant(palace.tenant)
    assert traces() == []


def test_the_ways_in_reach_every_table_and_erasing_the_tenant_empties_each(planted):
    """A new table fails here until a way in fills it."""
    palace, traces = planted(f"{MARKER}@example.org", [*OUTSIDE_CHATS, "an import", *IN_A_CHAT])

    def filled():
        with palace._engine.store.read(palace.tenant) as reader:
            tables = reader.connection.tables() - {"graphpalace"}
            return tables, {table for table in tables if TenantTable(reader, table).count()}

    tables, with_rows = filled()
    assert with_rows == tables and traces() == ["files", "export"]
    palace.erase_tenant(palace.tenant)
    assert filled()[1] == {"tombstones"} and traces() == []


@pytest.mark.duckdb
@pytest.mark.parametrize("way", [way for way in IN_A_CHAT if "reward" in way or "log" in way or "tool" in way])
def test_each_query_and_log_goes_alone_too(planted, way):
    palace, traces = planted("ben", [way])
    palace.erase_conversation(CHAT)
    assert traces() == []


@pytest.mark.parametrize("way", [way for way in IN_A_CHAT if "veto" in way or "then" in way])
def test_a_question_that_is_not_stored_is_no_query_either(palace, way):
    palace.add(NOTE, id="manual")
    IN_A_CHAT[way](palace)
    assert palace.trails.status().feedback == 0


@pytest.mark.parametrize("erase", ["conversation", "message"])
def test_a_reward_that_comes_after_the_erasure_stores_nothing(palace, erase):
    palace.add(NOTE, id="manual")
    (asking := session(palace)).recall(QUESTION)
    (drawer,) = asking.record(QUESTION)
    palace.erase_conversation(CHAT) if erase == "conversation" else palace.delete(drawer.id)
    asking.reward(["manual"])
    GIVE_FEEDBACK.call(palace, {"query": QUESTION, "useful": ["manual"]})
    assert palace.trails.status().feedback == 0


def test_feedback_stays_while_its_question_does(palace, clock):
    palace.add(NOTE, id="manual")
    _, reply = ask(palace)
    palace.feedback("where is the manual?", useful=["manual"])
    GIVE_FEEDBACK.call(palace, {"query": "boiler papers", "useful": ["manual"]})
    clock.advance(hours=2)
    Session(palace, conversation="later").record("Hello")
    palace.erase_conversation("later")
    assert palace.trails.status().feedback == 3
    palace.delete(reply.id)
    assert palace.trails.status().feedback == 2


def test_a_restore_does_not_bring_back_the_queries_of_an_erased_chat(palace, tmp_path):
    palace.add(NOTE, id="manual")
    ask(palace, stored_as="The same in other words")
    palace.archive.export(tmp_path / "before.jsonl")
    palace.erase_conversation(CHAT)
    assert palace.archive.restore(tmp_path / "before.jsonl").refused["lesson"] == 1


def test_erasure_spares_what_only_looks_like_the_log(palace):
    ben, ana = palace.for_tenant("ben"), palace.for_tenant("ana")
    logs = [(PalaceChatStore(store), key) for store, key in ((palace, "benjamin/c"), (palace, "c"), (ana, "ben/other"))]
    logs.append((PalaceChatStore(palace), "orders/17"))
    for store, key in logs:
        asyncio.run(store.add_message(key, ChatMessage(role="user", content="kept")))
    PalaceStore(ben).put(("c",), "key", {"kept": True}, index=False)
    for owner, name in ((ben, "c"), (ben, "d"), (ana, "c")):
        PalaceChatMessageHistory(owner, name).add_user_message("hello")

    assert ben.erase_conversation("c", collection="langchain.history") == 1
    assert ben.erase_conversation("c") == 0 and PalaceStore(ben).get(("c",), "key")
    assert PalaceChatMessageHistory(ben, "d").messages and PalaceChatMessageHistory(ana, "c").messages
    ben.add_messages([Message("user", "hello")], conversation="c")
    palace.erase_tenant("ben")
    palace.erase_tenant("orders")
    assert all(asyncio.run(store.count_messages(key)) == 1 for store, key in logs)


@pytest.mark.parametrize("ways", [list(IN_A_CHAT), []], ids=["captured", "only asked"])
def test_expiring_leaves_no_trace(planted, ways):
    palace, traces = planted("ben", ways)
    (asking := session(palace)).context(QUESTION)
    asking.reward(["manual"])
    palace._engine.clock.advance(days=2)
    palace.expire(1, all_tenants=True)
    assert traces() == [] and palace.get("manual")
