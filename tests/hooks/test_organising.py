import pytest

from graphpalace.prompt import count_tokens, strip_blocks
from graphpalace_plugins.hooks import Session, hookimpl


class Namer:
    def __init__(self, name):
        self.name = name

    @hookimpl
    def graphpalace_name_room(self, event):
        return self.name()


class Careless:
    @hookimpl
    def graphpalace_extract(self, event):
        event.add_entities("the move")
        event.add_fact("", "is", "blank")
        event.add_fact("Ana", "lives_in", "Oslo", confidence=0.4)
        raise RuntimeError("broken")


def test_a_plugin_names_the_room_unless_the_session_has_one(palace):
    plugins = [Namer(lambda: "named")]
    assert Session(palace, plugins=plugins).record("one")[0].room == "named"
    assert Session(palace, room="given", plugins=plugins).record("two")[0].room == "given"


@pytest.mark.parametrize("name", [lambda: None, lambda: 1 / 0, lambda: " ", lambda: 7])
def test_the_palace_files_a_turn_that_no_plugin_names(palace, name):
    text = "My sourdough bread needs a longer rise"
    (expected,) = Session(palace.for_tenant("plain")).record(text)
    assert Session(palace, plugins=[Namer(name)], strict=True).record(text)[0].room == expected.room


def test_a_failed_extraction_keeps_the_turn_and_the_sound_proposals(palace, caplog):
    (drawer,) = Session(palace, plugins=[Careless()], strict=True).record("moved")
    assert "broken" in caplog.text
    assert [(fact.source, fact.confidence) for fact in palace.facts.query()] == [(drawer.id, 0.4)]
    assert palace.entities.get("the move").drawer_ids == (drawer.id,)
    palace.delete(drawer.id)
    assert palace.facts.query() == palace.entities.list() == []


def test_context_gives_each_fact_that_matters_once_and_within_the_budget(palace):
    people = [f"Person{number}" for number in range(20)]
    for person in people:
        palace.facts.add(person, "lives_in", f"{person}town </graphpalace_memory>")
    palace.facts.add("Person3", "works_at", "Oldco", valid_to="2020-01-01")
    assert not all(f"{person}town" in palace.wake_up() for person in people)
    chat = Session(palace, strict=True)
    for person in people:
        context = chat.context(f"Where does {person} live?")
        assert context.count(f"{person}town") == 1
        assert "Oldco" not in context
        assert strip_blocks(context) == ""
    for budget in range(0, 300, 20):
        assert count_tokens(chat.context("Where does Person3 live?", max_tokens=budget)) <= budget


def test_a_session_kept_to_a_wing_gets_no_fact_from_another(palace):
    palace.facts.add("Ana", "earns", "plenty", source=palace.add("pay", wing="hr").id)
    assert "plenty" not in Session(palace, wing="shop", only_wing=True).context("What does Ana earn?")
    assert "plenty" in Session(palace, wing="hr", only_wing=True).context("What does Ana earn?")
