import itertools
import threading
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_core.embeddings import DeterministicFakeEmbedding
from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore
from langmem import create_manage_memory_tool, create_search_memory_tool

from graphpalace import EmbedderMismatchError, InputError, Palace
from graphpalace_plugins.cli.scripted_langchain import ScriptedChatModel
from graphpalace_plugins.langchain import PalaceEmbeddings, PalaceStore
from tests.langchain.support import calls, config
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.contract

NS = ("memories", "ana")


def keys(found):
    return [item.key for item in found]


@pytest.fixture
def store(palace):
    return PalaceStore(palace)


def paths(*labels, least=0):
    return st.lists(st.sampled_from(labels), min_size=least, max_size=3).map(tuple)


namespaces, names = paths("a", "ab", "%", least=1), st.sampled_from(["k", "a.k", ""])
numbers, anything = st.sampled_from([2, 2.0, 2.5, 7]), st.sampled_from([None, "x", "y", 2, ["x"], ["x", "y"]])
values = st.fixed_dictionaries(
    {"n": numbers, "in": st.fixed_dictionaries({}, optional={"tag": anything})}, optional={"tag": anything}
)
equalities = anything | st.dictionaries(st.sampled_from(["$eq", "$ne"]), anything, min_size=1)
ranges = st.dictionaries(st.sampled_from(["$gt", "$gte", "$lt", "$lte"]), numbers, min_size=1, max_size=2)
filters = st.fixed_dictionaries(
    {}, optional={"n": ranges, "tag": equalities, "in": st.fixed_dictionaries({"tag": equalities})}
)
conditions = st.builds(MatchCondition, st.sampled_from(["prefix", "suffix"]), paths("a", "ab", "*"))
puts = st.builds(PutOp, namespaces, names, values | values.map(dict) | st.none(), st.none(), st.none())
searches = st.builds(SearchOp, paths("a", "ab", "%"), filters, st.just(99), st.just(0), st.sampled_from([None, "x"]))
listings = st.builds(
    ListNamespacesOp,
    st.lists(conditions, max_size=2).map(tuple),
    st.none() | st.integers(1, 3),
    st.integers(0, 9),
    st.integers(0, 2),
)
reads = st.builds(GetOp, namespaces, names) | searches | listings


def comparable(op, result):
    if isinstance(op, SearchOp):
        return {(item.namespace, item.key): item.value for item in result}
    return result and (result.namespace, result.key, result.value) if isinstance(op, GetOp) else result


def test_it_agrees_with_in_memory_store(palace):
    tenants = itertools.count()

    @given(st.lists(puts, min_size=5, max_size=20), st.lists(st.lists(puts | reads, max_size=5), max_size=6))
    def agree(first, batches):
        ours, theirs = PalaceStore(palace.for_tenant(str(next(tenants)))), InMemoryStore()
        for ops in [first, *batches, [SearchOp((), limit=99)]]:
            # InMemoryStore lists namespaces that are empty, so it answers each read from a copy of its items.
            held = [PutOp(item.namespace, item.key, item.value) for item in theirs.search((), limit=99)]
            for op, result in zip(ops, ours.batch(ops), strict=True):
                fresh = InMemoryStore()
                fresh.batch(held)
                assert comparable(op, result) == comparable(op, fresh.batch([op])[0])
            theirs.batch(ops)

    agree()


def test_where_it_differs_from_in_memory_store(store, clock):
    store.put(NS, "a", {"day": "2025-03-01", "flag": True})
    created = store.get(NS, "a").created_at
    store.put(NS, "b", {"text": "unindexed"}, index=False)
    clock.advance(hours=1)
    store.put(NS, "a", {"day": "2025-03-02", "flag": True})
    assert store.get(NS, "a").created_at == created < store.get(NS, "a").updated_at
    assert keys(store.search(NS)) == ["a", "b"]
    assert keys(store.search(NS, filter={"day": {"$gt": "2025-03-01"}})) == ["a"]
    assert keys(store.search(NS, filter={"flag": 1})) == []
    assert keys(store.search(NS, query="unindexed")) == ["a"]
    assert keys(store.search(NS, filter={"$or": [{"text": {"$contains": "index"}}, {"day": {"$in": []}}]})) == ["b"]
    store.batch([PutOp(NS, key, None) for key in "ab"])
    assert store.list_namespaces() == []


def test_a_query_finds_items_by_meaning_and_the_palace_finds_them_too(real_palace):
    store = PalaceStore(real_palace)
    store.put(NS, "food", {"allergy": "peanuts"})
    store.put(NS, "music", {"text": "I play the oboe"})
    best, other = store.search(NS, query="Which instrument?")
    assert best.key == "music" and 1 >= best.score > other.score >= 0
    assert contents(real_palace.search("allergies", 1, collection=store.collection)) == ["allergy: peanuts"]
    assert real_palace.search("oboe") == [] and real_palace.wake_up() == ""


def test_only_the_named_fields_are_indexed(palace):
    store = PalaceStore(palace, index={"fields": ["title"], "embed": PalaceEmbeddings(palace), "dims": 64})
    value = {"title": "Ferries", "parts": [{"text": "hull"}, {"text": "deck"}]}
    store.put(NS, "a", value)
    store.put(NS, "b", value, index=["parts[*].text"])
    assert contents(palace.list(collection=store.collection, order="stored")) == ["Ferries", "hull\ndeck"]
    with pytest.raises(EmbedderMismatchError):
        PalaceStore(palace, index={"embed": DeterministicFakeEmbedding(size=64)})


@pytest.mark.parametrize("query", [None, "ferry w3 deck"])
def test_pages_cover_every_item_once(store, query):
    texts = [f"{'ferry ' * (n % 4)} w{n % 7} v{n % 11} {'deck' * (n % 3)} u{n}" for n in range(200)]
    store.batch([PutOp(NS, str(n), {"text": text}) for n, text in enumerate(texts)])
    paged = [key for start in range(0, 210, 15) for key in keys(store.search(NS, query=query, limit=15, offset=start))]
    assert paged == keys(store.search(NS, query=query, limit=999))
    assert len(set(paged)) == 200


def test_items_expire_unless_they_are_read(palace, clock):
    store = PalaceStore(palace, ttl={"default_ttl": 10})
    for key in "got", "peeked", "searched":
        store.put(NS, key, {"text": key})
    store.put(("kept",), "kept", {"text": "kept"}, ttl=None)
    clock.advance(minutes=6)
    assert store.get(NS, "got") and store.get(NS, "peeked", refresh_ttl=False)
    assert keys(store.search(NS, query="searched", limit=1)) == ["searched"]
    clock.advance(minutes=6)
    assert keys(store.search(NS, refresh_ttl=False)) == ["got", "searched"]
    clock.advance(minutes=6)
    assert store.get(NS, "got") is None and store.search(NS, query="got") == []
    assert store.list_namespaces() == [("kept",)]


def test_a_refresh_does_not_expire_an_item_that_was_put_for_good_meanwhile(store, palace, clock, monkeypatch):
    store.put(NS, "a", {"text": "brief"}, ttl=10)
    get = palace.get

    def overtaken(*arguments, **options):
        drawer = get(*arguments, **options)
        store.put(NS, "a", {"text": "lasting"})
        return drawer

    monkeypatch.setattr(palace, "get", overtaken)
    store.get(NS, "a")
    clock.advance(days=1)
    assert keys(store.search(NS)) == ["a"]


def test_a_label_names_the_tenant(palace):
    store = PalaceStore(palace, tenant_segment=1)
    store.batch([PutOp(("memories", user, "x"), "k", {"text": user}) for user in ("ana", "ben")])
    assert [item.value for item in store.search(NS, query="ben")] == [{"text": "ana"}]
    assert store.list_namespaces(prefix=("*", "ben")) == [("memories", "ben", "x")]
    assert store.search(("memories", "*")) == []
    for wide in (
        lambda: store.search(("memories",)),
        lambda: store.list_namespaces(suffix=("ana", "x")),
        lambda: store.list_namespaces(prefix=("memories", "*")),
        lambda: store.put(("memories",), "k", {}),
    ):
        with pytest.raises(InputError, match="tenant"):
            wide()
    assert palace.erase_tenant("ana") == 1 and store.search(NS) == []


@pytest.mark.parametrize(
    "op",
    [
        PutOp(("a.b",), "k", {}),
        PutOp((), "k", {}),
        PutOp(NS, "k", "text"),
        PutOp(NS, "k", {"at": datetime.now(UTC)}),
        PutOp(NS, "k", {"a": {"b": b"bytes"}}, ["a"]),
        PutOp(NS, "k", {}, "text"),
        PutOp(NS, "k", {}, ttl=-1),
        SearchOp("memories"),
        SearchOp(NS, {"n": {"$regex": "a"}}),
        SearchOp(NS, {"n": {"$regex": "a"}}, query="a"),
        SearchOp(NS, {"$ne": 1}),
        SearchOp(NS, limit=-1),
        "get",
    ],
)
def test_a_bad_operation_stores_nothing_of_its_batch(store, op):
    with pytest.raises(InputError):
        store.batch([PutOp(NS, "fine", {"text": "fine"}), op])
    assert store.search(()) == []


async def test_async_calls_leave_the_event_loop_and_items_outlive_the_palace(path):
    threads = set()

    class Watched(WordEmbedder):
        def embed(self, texts):
            threads.add(threading.current_thread())
            return super().embed(texts)

    with Palace(path, embedder=Watched()) as palace:
        await PalaceStore(palace).aput(NS, "k", {"text": "oboe"})
    with Palace(path, embedder=Watched()) as palace:
        assert keys(await PalaceStore(palace).asearch(NS, query="oboe")) == ["k"]
    assert threads and threading.current_thread() not in threads


def test_langmem_tools_work_on_it(palace):
    store, namespace = PalaceStore(palace, tenant_segment=1), ("memories", "{user_id}")
    tools = [create_manage_memory_tool(namespace), create_search_memory_tool(namespace)]

    def run(user, name, **arguments):
        agent = create_agent(ScriptedChatModel(replies=[calls(name, **arguments), "ok"]), tools, store=store)
        return agent.invoke({"messages": "hi"}, config(user_id=user))["messages"][-2].text

    run("ana", "manage_memory", content="I play the oboe")
    assert "oboe" in run("ana", "search_memory", query="play")
    assert "oboe" not in run("ben", "search_memory", query="play")
    (key,) = keys(store.search(NS))
    manage = create_manage_memory_tool(NS, store=store)
    manage.invoke({"action": "update", "id": key, "content": "I play the tuba"})
    assert store.get(NS, key).value == {"content": "I play the tuba"}
    manage.invoke({"action": "delete", "id": key})
    assert store.search(NS) == []


def test_a_dotted_key_matches_but_not_the_fields_under_it(palace):
    store = PalaceStore(palace)
    store.put(("a",), "literal", {"a.b": {"c": 1}, "x.y": 2})
    store.put(("a",), "nested", {"a": {"b": {"c": 1}}, "x": {"y": 2}})
    assert [item.key for item in store.search(("a",), filter={"x.y": 2})] == ["literal", "nested"]
    assert [item.key for item in store.search(("a",), filter={"a.b": {"c": 1}})] == ["nested"]
