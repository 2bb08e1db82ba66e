import pytest

from graphpalace import InputError, Message, NotFoundError, Palace
from tests.support import WordEmbedder, stored_bytes

pytestmark = pytest.mark.contract

QUERY = "how is shop deployed"


def trail(palace, drawer, query=QUERY):
    return next(hit.why.get("trail", 0) for hit in palace.search(query, k=50) if hit.drawer.id == drawer.id)


@pytest.fixture
def drawers(palace):
    return palace.add_many(["shop script", "releases go by pipeline"], wing="shop", room="ops")


def test_feedback_moves_drawers_for_like_queries_only(palace, drawers):
    script, pipeline = drawers
    other = palace.search("which script for invoices")
    assert palace.search(QUERY)[0].drawer == script
    palace.feedback(QUERY, useful=[pipeline.id], misleading=[script.id])
    assert palace.search(QUERY)[0].drawer == pipeline
    assert 0 < trail(palace, pipeline, f"{QUERY} now") < trail(palace, pipeline) == -trail(palace, script)
    assert palace.search("which script for invoices") == other


def test_a_rewarded_drawer_is_found_though_nothing_else_proposes_it(palace, drawers):
    palace.add_many([f"shop a{n} b{n} c{n}" for n in range(200)])
    palace.add_many([f"deployed a{n} b{n} c{n}" for n in range(200)])
    palace.feedback(QUERY, useful=[drawers[1].id])
    assert trail(palace, drawers[1]) > 0


def test_feedback_about_one_speaker_says_nothing_of_another(palace):
    ana, _ = palace.add_messages([Message("user", "oboe", speaker="Ana"), Message("user", "tuba", speaker="Ben")])
    palace.feedback("what does Ana play", useful=[ana.id])
    assert trail(palace, ana, "what does Ana play") > 0 == trail(palace, ana, "what does Ben play")


def test_reading_changes_nothing(palace, drawers):
    first = palace.search(QUERY)
    palace.wake_up(), palace.trails.hot_paths(), palace.trails.cold_spots()
    assert palace.search(QUERY) == first
    assert sum(palace.trails.status().totals.values()) == 0


def test_feedback_saturates_and_can_be_cancelled(palace, drawers):
    palace.feedback(QUERY, useful=[drawers[0].id])
    once = trail(palace, drawers[0])
    for n in range(30):
        palace.feedback(QUERY + "?" * (n % 2), useful=[drawers[0].id])
    assert trail(palace, drawers[0]) == pytest.approx(once, abs=0.02)
    assert palace.trails.node(drawers[0].id).exploitation == 5
    for query in (QUERY, f"{QUERY}?"):
        palace.feedback(query, misleading=[drawers[0].id])
    assert trail(palace, drawers[0]) == 0


def test_deposits_are_weighted_by_position(palace, drawers):
    palace.feedback(QUERY, useful=[drawers[0].id])
    hot = palace.trails.hot_paths()
    assert [edge.edge for edge in hot] == ["has_room", "has_closet", "has_drawer"]
    assert [edge.success for edge in hot] == pytest.approx([1, 2 / 3, 1 / 3])
    assert (hot[0].traversal, hot[0].recency, hot[0].strength) == pytest.approx((0.1, 1, 0.82))
    assert palace.trails.edge("room:shop/ops", "wing:shop") == hot[0]
    assert palace.trails.hot_paths(wing="home") == []
    assert palace.trails.cold_spots(1)[0].node == f"drawer:{drawers[1].id}"


@pytest.mark.parametrize("by_clock", [True, False])
def test_each_pheromone_decays_at_its_own_rate(palace, drawers, clock, by_clock):
    palace.feedback(QUERY, useful=[drawers[0].id])
    palace.trails.deposit(["wing:shop"], kind="exploration")
    before, lift = palace.trails.status().totals, trail(palace, drawers[0])
    clock.advance(days=10) if by_clock else palace.trails.decay(10)
    kept = {"exploitation": 0.98, "exploration": 0.95, "success": 0.99, "traversal": 0.97, "recency": 0.9}
    assert all(before.values())
    assert palace.trails.status().totals == pytest.approx({name: before[name] * kept[name] ** 10 for name in kept})
    assert trail(palace, drawers[0]) == pytest.approx(lift * 0.98**10)
    assert palace.trails.decay(1000) == 8
    assert (trail(palace, drawers[0]), palace.trails.status().feedback, palace.trails.hot_paths()) == (0, 0, [])


def test_the_cycle_is_a_setting(new_location, clock):
    with Palace(new_location(), embedder=WordEmbedder(), clock=clock, config={"trails": {"cycle_hours": 1}}) as palace:
        palace.trails.deposit([palace.add("note", id="n").id])
        clock.advance(hours=2)
        assert palace.trails.node("n").exploitation == pytest.approx(0.2 * 0.98**2)


def test_trails_survive_a_restart_an_edit_and_a_change_of_embedder(path, clock):
    with Palace(path, embedder=WordEmbedder(), clock=clock) as palace:
        drawer = palace.add("releases go by pipeline")
        palace.feedback(QUERY, useful=[drawer.id])
        palace.update(drawer.id, pinned=True)
        lift, hot = trail(palace, drawer), palace.trails.hot_paths()
    with Palace(path, clock=clock) as palace:
        palace.reembed(WordEmbedder("other", width=32))
        assert (trail(palace, drawer), palace.trails.hot_paths()) == (pytest.approx(lift, abs=0.02), hot)


def test_trails_keep_to_their_tenant_and_collection(palace, drawers):
    palace.feedback(QUERY, useful=[drawers[0].id])
    other = palace.for_tenant("other")
    twin = other.add("shop script", wing="shop", room="ops")
    palace.add("shop script", id=twin.id, collection="store")
    assert (trail(other, twin), other.trails.hot_paths()) == (0, [])
    assert "trail" not in palace.search(QUERY, collection="store")[0].why


def test_deleting_a_drawer_removes_its_trails(palace, drawers):
    palace.feedback(QUERY, useful=[drawers[0].id])
    assert trail(palace, drawers[0])
    palace.delete(drawers[0].id)
    again = palace.add("shop script", wing="shop", room="ops")
    assert (trail(palace, again), palace.trails.node(again.id).exploitation) == (0, 0)


def test_a_purge_leaves_no_rewarded_query_and_no_name_of_what_is_gone(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        kept = palace.add("kept")
        (asked,) = palace.add_messages([Message("user", "zq question")], conversation="zq-chat", room="zq-room")
        palace.feedback("zq question", useful=[kept.id])
        palace.feedback("zq other query", useful=[asked.id])
        palace.delete(asked.id)
        palace.purge()
    assert not any(text in stored_bytes(path) for text in (b"zq question", b"zq other", b"zq-chat", b"zq-room"))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda p, id: p.feedback(QUERY, useful=[id, "typo"]), NotFoundError),
        (lambda p, id: p.feedback(QUERY, useful=[id], misleading=[id]), InputError),
        (lambda p, id: p.feedback(QUERY, useful=id), InputError),
        (lambda p, id: p.feedback(" ", useful=[id]), InputError),
        (lambda p, id: p.trails.deposit([id, "wing:shop"]), InputError),
        (lambda p, id: p.trails.deposit([id, "typo"]), NotFoundError),
        (lambda p, id: p.trails.deposit([id], kind="joy"), InputError),
        (lambda p, id: p.trails.decay(-1), InputError),
    ],
)
def test_bad_feedback_changes_nothing(palace, drawers, call, error):
    with pytest.raises(error):
        call(palace, drawers[0].id)
    assert (palace.trails.status().feedback, palace.trails.status().nodes) == (0, 0)


def test_feedback_on_one_thing_says_nothing_of_its_twin(palace):
    staging, _ = palace.add_many(["staging listens on 5433", "production listens on 5432"])
    question = "tell me please which port number the main {} database server uses"
    palace.feedback(question.format("staging"), useful=[staging.id])
    assert trail(palace, staging, question.format("test")) > 0 == trail(palace, staging, question.format("production"))


def test_feedback_lapses_when_the_text_changes(palace, drawers):
    palace.feedback(QUERY, misleading=[drawers[0].id])
    assert trail(palace, palace.update(drawers[0].id, content="shop script, corrected")) == 0


def test_yesterday_keeps_to_the_day_it_meant(palace, drawers, clock):
    palace.feedback(query := "what shipped yesterday", useful=[drawers[0].id])
    assert trail(palace, drawers[0], query) > 0 < palace.search(query, now="2020-01-01")[0].why["trail"]
    clock.advance(days=2)
    assert trail(palace, drawers[0], query) == 0


def test_even_an_exact_match_can_be_marked_as_misleading(palace, drawers):
    palace.feedback(QUERY, misleading=[palace.add(QUERY).id])
    assert palace.search(QUERY)[0].drawer == drawers[0]
