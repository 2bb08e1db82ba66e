import json
import random

import networkx as nx
import pytest

from graphpalace import InputError, Message, Note, Palace
from graphpalace_plugins.tools import GRAPH_TOOLS
from tests.cli.conftest import cli  # noqa: F401
from tests.fixtures.subjects import SUBJECTS
from tests.support import WordEmbedder

BEES, DATABASES = ([note for notes in subject.values() for note in notes] for subject in SUBJECTS[:2])


def wings(palace, *names):
    """Wings that nothing links."""
    palace.add_many([Note(f"{name}x", wing=name, room=f"{name}r") for name in names])
    for tunnel in palace.tunnels.list():
        palace.tunnels.remove(tunnel.source_wing, tunnel.source_room, tunnel.target_wing, tunnel.target_room)


def join(palace, one, other):
    palace.tunnels.add(one, f"{one}r", other, f"{other}r")


def clash(palace, person="Ana"):
    ids = [palace.add(f"{person} lives in {city}").id for city in ("Oslo", "Rome")]
    for id, city in zip(ids, ("Oslo", "Rome"), strict=True):
        palace.facts.add(person, "lives_in", city, exclusive=True, source=id)
    return ids


def test_an_empty_palace_and_a_lone_wing_have_no_findings(palace):
    empty = palace.graph.findings()
    assert empty.isolated_wings == empty.weak_links == empty.conflicts == empty.themes == ()
    palace.add("one note")
    assert palace.graph.findings() == empty


@pytest.mark.parametrize("seed", range(6))
def test_isolated_wings_and_sole_links_agree_with_networkx(palace, seed):
    graph = nx.relabel_nodes(nx.gnm_random_graph(12, 8 + seed, seed=seed), "w{}".format)
    wings(palace, *graph)
    for edge in graph.edges:
        join(palace, *edge)
    found = palace.graph.findings()
    assert set(found.isolated_wings) == set(nx.isolates(graph))
    holds = {frozenset([link.tunnel.source_wing, link.tunnel.target_wing]): link.holds for link in found.weak_links}
    assert holds and holds.keys() == set(map(frozenset, nx.bridges(graph)))
    for edge, held in holds.items():
        sides = [nx.node_connected_component(nx.restricted_view(graph, [], [tuple(edge)]), end) for end in edge]
        assert set(held) in sides and len(held) == min(map(len, sides))


def test_a_second_tunnel_between_two_wings_mends_a_sole_link(palace):
    wings(palace, "big", "small")
    palace.add("another", wing="big", room="spare")
    join(palace, "big", "small")
    (link,) = palace.graph.findings().weak_links
    assert (link.reason, link.holds) == ("sole", ("small",))
    palace.tunnels.add("big", "spare", "small", "smallr")
    assert palace.graph.findings().weak_links == ()


def test_a_name_that_several_rooms_share_makes_faint_links(real_palace):
    for wing, text in zip("abc", (BEES[0], DATABASES[0], SUBJECTS[2]["returns"][0]), strict=True):
        real_palace.entities.link(real_palace.add(text, wing=wing).id, ["Ana"])
    found = real_palace.graph.findings(limit=2)
    assert [(link.reason, link.holds) for link in found.weak_links] == [("faint", ())] * 2
    assert found.total_weak_links == 3


def test_conflicts_in_force_come_first_with_their_sources(palace):
    for city in ("Graz", "Lyon"):
        palace.facts.add("Abe", "lives_in", city, exclusive=True, valid_from="2001-01-01", valid_to="2002-01-01")
    ids = clash(palace)
    found = palace.graph.findings(limit=1)
    (pair,) = found.conflicts
    assert {drawer.id for drawer in pair.first_sources + pair.second_sources} == set(ids)
    assert found.total_conflicts == 2
    assert palace.for_tenant("other").graph.findings().total_conflicts == 0


def test_themes_cross_rooms_and_leave_out_small_talk_and_speakers(real_palace):
    bread = [
        "My sourdough starter smells of acetone, Mel",
        "Mel, the sourdough loaf came out dense",
        "Should I feed the sourdough starter rye flour?",
        "Bake the loaf in a hot oven",
    ]
    chat = [*bread, *DATABASES, *["Thanks Mel, that is awesome!", "Wow Mel, so glad to hear it"] * 5]
    for number, text in enumerate(chat):
        real_palace.add_messages([Message("user", text, speaker="Melanie")], conversation="c", wing=f"w{number % 2}")
    baking, data = sorted(real_palace.graph.findings().themes[:2], key=lambda theme: "database" in theme.label)
    assert baking.label.startswith("sourdough") and baking.drawers in (3, 4)
    assert {wing for wing, _ in baking.rooms} == {"w0", "w1"}
    assert {drawer.content for drawer in baking.examples} < set(bread)
    assert {drawer.content for drawer in data.examples} < set(DATABASES)
    assert not any("Mel" in theme.label for theme in real_palace.graph.findings().themes)


def test_a_palace_on_one_topic_has_it_as_its_theme(real_palace):
    real_palace.add_many(BEES, room="beekeeping")
    theme = real_palace.graph.findings().themes[0]
    assert "beekeeping" in theme.label and theme.drawers >= 4


def test_themes_do_not_depend_on_the_order_of_writing(palace):
    notes = [Note(text, room=room) for subject in SUBJECTS for room, texts in subject.items() for text in texts]
    other = palace.for_tenant("other")
    palace.add_many(notes)
    other.add_many(random.Random(0).sample(notes, len(notes)))
    assert len(palace.graph.findings(themes=5).themes) == 5
    assert palace.graph.findings().themes == other.graph.findings().themes


def test_a_theme_goes_with_its_drawers(palace):
    first, second = palace.add_many(["zebra stripes", "zebra foals"])
    assert [theme.label for theme in palace.graph.findings().themes] == ["zebra"]
    palace.update(first.id, superseded_by=second.id)
    assert palace.graph.findings().themes == ()
    third = palace.add("zebra herds")
    assert palace.graph.findings().themes
    palace.delete(third.id)
    assert palace.graph.findings().themes == ()


def test_themes_come_from_words_when_nothing_is_embedded():
    class Down(WordEmbedder):
        def embed(self, texts):
            if any("zebra" in text for text in texts):
                raise OSError("down")
            return super().embed(texts)

    with Palace(":memory:", embedder=Down(), config={"embedding": {"wait_seconds": 0}}) as palace:
        palace.add_messages([Message("user", f"zebra {word}") for word in ("stripes", "foals")], wait=False)
        assert [(theme.label, theme.drawers) for theme in palace.graph.findings().themes] == [("zebra", 2)]


@pytest.mark.parametrize("option", ["limit", "themes"])
def test_a_bad_bound_is_named(palace, option):
    with pytest.raises(InputError, match=option):
        palace.graph.findings(**{option: -1})


def test_the_command(cli):  # noqa: F811
    with Palace() as palace:
        ids = clash(palace)
        wings(palace, "a", "b")
        join(palace, "a", "b")
    shown = cli("findings")
    assert "Isolated wings:\n  general\n" in shown and "a/ar <-> b/br: the only way to" in shown
    assert f"{ids[1]}: Ana lives in Rome" in shown.split("Conflicts:")[1]
    assert "and 1 more" in cli("findings", "--limit", 0)
    assert cli("findings", "--themes", 0, "--json")["conflicts"][0]["first"]["subject"] == "Ana"


def test_the_tool_is_bounded(palace):
    (tool,) = [tool for tool in GRAPH_TOOLS if tool.name == "graph_findings"]
    clash(palace), clash(palace, "Ben")
    palace.add_many(["zebra " * 5000, "zebra " * 5001])
    result = tool.call(palace, {"limit": 1})
    assert (len(result["conflicts"]), result["total_conflicts"], len(result["themes"])) == (1, 2, 1)
    assert "zebra" in (whole := json.dumps(tool.call(palace, {}))) and len(whole) < 5000
    with pytest.raises(InputError, match="limit"):
        tool.call(palace, {"limit": 21})
