"""`cache_megabytes` bounds the indexes with all that is derived from them. Python's own allocator is the witness."""

import gc
import tracemalloc
from contextlib import contextmanager

import pytest

from graphpalace import Note, Palace
from graphpalace.graph.building import graph_of
from graphpalace.index.derived import Derived
from tests.fixtures.processes import run
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.contract

MEGABYTE = 2**20
NAMES = [f"{start}{end}" for start in ("Bal", "Kor", "Lin", "Mar", "Nes", "Pol") for end in ("a", "en", "ik", "os")]


def opened(location, megabytes):
    return Palace(location, embedder=WordEmbedder(), config={"storage": {"cache_megabytes": megabytes}})


def fill(palace, notes):
    palace.add_many(
        Note(f"we met {NAMES[n % 24]} {NAMES[n // 24 % 24]}son at stop {n}", room=f"room {n % 30}", metadata={"n": n})
        for n in range(notes)
    )
    for name in NAMES[:5]:
        palace.facts.add(name, "knows", NAMES[-1])


def use(palace):
    assert palace.search("stop", where={"n": 7})
    assert palace.wake_up() and palace.facts.query() and palace.entities.list(limit=1)
    assert palace.tunnels.halls()
    assert palace.graph.stats().nodes["entity"] > 24


@contextmanager
def held_by_caches(palace):
    """Gives a function that empties the caches, and returns how many bytes that freed."""

    def release():
        gc.collect()
        before = tracemalloc.get_traced_memory()[0]
        palace._engine.indexes.forget()
        gc.collect()
        return before - tracemalloc.get_traced_memory()[0]

    palace._engine.indexes.forget()
    tracemalloc.start()
    try:
        yield release
    finally:
        tracemalloc.stop()


def test_the_estimate_is_near_what_is_allocated(palace):
    fill(palace, 600)
    with held_by_caches(palace) as release:
        use(palace)
        estimate = palace._engine.indexes.nbytes
        assert release() <= estimate <= 3 * MEGABYTE
        palace.search("stop")
        assert release() < estimate / 2  # so most of it is derived


def long_facts(palace):
    for n in range(60):
        palace.facts.add("Ana", "said", " ".join(f"w{n}x{m}" for m in range(25)))
    return palace.facts.query


def long_feedback(palace):
    drawer = palace.add("a stop")
    for n in range(100):
        palace.feedback(f"stop {n} " * 200, useful=[drawer.id])
    return lambda: palace.search("stop")


def long_metadata(palace):
    values = ({"tags": [f"tag{n}x{m}" for m in range(40)], "text": f"{n} " * 500} for n in range(200))
    palace.add_many(Note("a stop", id=str(n), metadata=metadata) for n, metadata in enumerate(values))
    return lambda: palace.search("stop", where={"tags": {"$contains": "a"}, "text": "b"})


@pytest.mark.parametrize("shape", [long_facts, long_feedback, long_metadata])
def test_the_estimate_grows_with_the_length_of_texts(palace, shape):
    use = shape(palace)
    with held_by_caches(palace) as release:
        use()
        estimate = palace._engine.indexes.nbytes
        assert estimate / 2 < release() < 1.15 * estimate


def test_many_tenants_with_their_graphs_keep_to_the_budget(new_location):
    with opened(new_location(), 3) as palace:
        tenants = [palace.for_tenant(name) for name in "abcd"]
        for tenant in tenants:
            fill(tenant, 400)
        with held_by_caches(palace) as release:
            for tenant in tenants:
                use(tenant)
            assert MEGABYTE < release() <= 3 * MEGABYTE


def test_one_tenant_whose_graph_does_not_fit_keeps_only_its_index(new_location):
    with opened(new_location(), 1) as palace:
        fill(palace, 600)
        with held_by_caches(palace) as release:
            use(palace)
            assert MEGABYTE / 2 < release() <= MEGABYTE


def test_the_tenants_used_least_lately_go_first(new_location):
    with opened(new_location(), 1) as palace:
        for name in [*"abcdef", "a"]:
            tenant = palace.for_tenant(name)
            tenant.add_many([Note(f"note {name}", metadata={"padding": "x" * 400_000})])
            assert contents(tenant.search("note")) == [f"note {name}"]
        assert [tenant for tenant, _ in palace._engine.indexes._slots] == ["f", "a"]


def test_the_graph_is_kept_until_what_it_is_made_from_changes(palace, clock):
    def is_kept(change):
        before = graph_of(palace._engine, palace.tenant)
        change()
        return graph_of(palace._engine, palace.tenant) is before

    drawer = palace.add("a trip to Oslo")
    palace.add_many([Note("a ticket", room="desk", expires_at="2025-06-16")])
    assert is_kept(lambda: palace.feedback("trip", useful=[drawer.id]))
    assert not is_kept(lambda: palace.entities.alias("Oslo", "Christiania"))
    assert not is_kept(lambda: palace.facts.add("Oslo", "is_in", "Norway"))
    assert not is_kept(lambda: palace.tunnels.add("general", "general", "general", "desk"))
    assert not is_kept(lambda: clock.advance(days=2))


@pytest.mark.duckdb
def test_an_update_that_is_cut_short_is_not_used():
    def appended(item, last):
        items = last or []
        items.append(item)
        if item == "half":
            raise KeyboardInterrupt
        return items

    derived = Derived()
    assert derived.get(1, appended, "one", derived.last(appended)) == ["one"]
    with pytest.raises(KeyboardInterrupt):
        derived.get(2, appended, "half", derived.last(appended))
    assert derived.get(2, appended, "two", derived.last(appended)) == ["two"]


FORKS = """
    import threading
    palace = Palace(path, embedder=WordEmbedder())
    indexes, before = palace._engine.indexes, {}
    for tenant in ("idle", "busy"):
        palace.for_tenant(tenant).add("before the fork")
        with indexes.get(tenant, "default") as before[tenant]:
            pass
    holds, forked = threading.Event(), threading.Event()
    def hold():
        with indexes.get("busy", "default"):
            holds.set()
            forked.wait()
    threading.Thread(target=hold).start()
    holds.wait()
    if not os.fork():
        for tenant in ("idle", "busy"):
            palace.for_tenant(tenant).add("after the fork")
            found = len(palace.for_tenant(tenant).search("fork"))
            with indexes.get(tenant, "default") as index:
                print(tenant, found, index is before[tenant], flush=True)
        os._exit(0)
    forked.set()
    os.wait()
"""


@pytest.mark.contract
def test_a_forked_child_keeps_the_indexes_that_no_thread_held(path):
    assert run(FORKS, path) == (0, ["idle", "2", "True", "busy", "2", "False"])
