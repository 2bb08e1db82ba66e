import json
import re

import pytest

from graphpalace import InputError, NotFoundError, Palace
from graphpalace_plugins.langchain import PalaceRetriever as LangChainRetriever
from graphpalace_plugins.llamaindex import PalaceRetriever as LlamaIndexRetriever
from graphpalace_plugins.tools import ALL_TOOLS, SERVER_TOOLS
from tests.cli.conftest import cli  # noqa: F401
from tests.context.support import tell
from tests.forgetting.support import DEBT, PIANO, REQUEST, ask_to_forget, confide, hidden
from tests.support import contents

TOOLS = {tool.name: tool for tool in (*SERVER_TOOLS, *ALL_TOOLS)}


def call(palace, tool, /, **arguments):
    return TOOLS[tool].call(palace, arguments)


def test_the_commands_list_undo_preview_and_delete(cli):  # noqa: F811
    with Palace() as palace:
        confide(palace), ask_to_forget(palace)
    (request,) = cli("withheld", "list", "--json")
    assert [drawer["content"] for drawer in request["drawers"]] == [*DEBT, *REQUEST]
    assert f"Request {request['id']} withholds 4 drawers" in cli("withheld", "list")
    cli("withheld", "undo", request["id"])
    assert "Nothing is withheld" in cli("withheld", "list")
    assert "No request to forget" in cli("withheld", "undo", "nope", code=3)
    shown = cli("forget", "--about", "the credit card")
    assert DEBT[1] in shown and "Add --apply to delete 4 drawers" in shown
    assert cli("forget", "--about", "the credit card", "--apply", "--purge", "--json") == {"deleted": 4, "purged": True}
    assert cli("forget", "--about", "the credit card", "--json") == {"deleted": 0, "drawers": []}
    assert "--about" in cli("forget", "the credit card", code=3)


@pytest.mark.parametrize("options", ["id --about x", "id --apply", "--about x --purge", "--about x --collection c"])
def test_options_that_do_not_go_together_are_refused(cli, options):  # noqa: F811
    assert "--about" in cli("forget", *options.split(), code=2)


def test_the_tool_previews_and_then_deletes_all_but_what_is_kept(palace):
    _, reply = confide(palace)
    preview = call(palace, "forget_topic", query="credit card")
    assert ([one["text"] for one in preview["preview"]], preview["deleted"], palace.count()) == (DEBT, 0, 4)
    with pytest.raises(InputError, match="not in the preview"):
        call(palace, "forget_topic", query="credit card", apply=True, keep=["mistyped"])
    assert call(palace, "forget_topic", query="credit card", apply=True, keep=[reply.id]) == {"deleted": 1}
    assert contents(palace.list(order="stored")) == [*PIANO, DEBT[1]]


def test_an_agent_finds_a_request_by_its_topic_and_undoes_it(palace):
    confide(palace), ask_to_forget(palace), tell(palace, "2025-06-04", "forget what I said about the piano")
    assert call(palace, "list_withheld")["total"] == 2
    assert len(call(palace, "list_withheld", offset=1)["requests"]) == 1
    (request,) = call(palace, "list_withheld", query="piano")["requests"]
    call(palace, "undo_withheld", id=request["id"])
    assert hidden(palace) == {*DEBT, *REQUEST}


READS = {
    "search": {"query": "credit card"},
    "search_memory": {"query": "credit card"},
    "list_drawers": {},
    "browse_memory": {},
    "check_duplicate": {"content": DEBT[0]},
    "get_entity": {"name": "Tom"},
    "kg_query": {"entity": "Tom"},
    "kg_timeline": {"entity": "Tom"},
    "kg_traverse": {"start": "Tom"},
    "kg_contradictions": {},
    "graph_findings": {},
    "list_proposals": {},
    "navigate": {"from_id": "I owe on my credit card", "to_id": "piano"},
    "forget_topic": {"query": "credit card"},
}


@pytest.mark.parametrize("name", READS)
def test_no_tool_shows_what_is_withheld(palace, name):
    secret, _ = confide(palace)
    palace.facts.add("Tom", "is_unaware_of", "9400", source=secret.id, exclusive=True)
    palace.facts.add("Tom", "is_unaware_of", "the party", exclusive=True)
    palace.swarm.dream()
    shows_it = re.compile('9400 on my credit|"9400"|9,400').search
    assert shows_it(json.dumps(call(palace, name, **READS[name])))
    ask_to_forget(palace)
    assert not shows_it(json.dumps(call(palace, name, **READS[name])))


@pytest.mark.parametrize(
    "name", ["graph_findings", "cold_spots", "hot_paths", "navigate", "get_entity", "find_tunnels", "get_taxonomy"]
)
def test_no_tool_names_what_only_withheld_memories_speak_of(palace, name):
    def result():
        arguments = {"navigate": {"from_id": secret.id, "to_id": reply.id}, "get_entity": {"name": "Xanth"}}
        try:
            return json.dumps(call(palace, name, **arguments.get(name, {}))).lower()
        except NotFoundError as error:
            return str(error).lower()

    tell(palace, "2025-06-01", *PIANO)
    told = "It is getting ugly, my divorce from Xanthippe"  # a chat is named for its first words
    secret, reply = tell(palace, "2025-06-02", told, "A divorce from Xanthippe is hard.")
    tell(
        palace, "2025-06-02", "Late again, because of my divorce from Xanthippe", "Ask Xanthippe for time.", wing="work"
    )
    for _ in range(5):
        palace.trails.deposit([secret.id, "entity:xanthippe", reply.id])
    assert re.search("xanthippe|divorce", result())
    tell(palace, "2025-06-03", "forget what I said about my divorce", "Understood.")
    assert not re.search("xanthippe|divorce", result())


def test_an_entity_that_other_memories_speak_of_stays(palace):
    confide(palace), ask_to_forget(palace), tell(palace, "2025-06-04", "I went sailing with Tom")
    assert call(palace, "get_entity", name="Tom")["total"] == 1


def test_deciding_on_a_proposal_does_not_show_what_is_withheld(palace):
    secret, _ = confide(palace)
    palace.facts.add("Tom", "is_unaware_of", "9400", source=secret.id, exclusive=True)
    palace.facts.add("Tom", "is_unaware_of", "the party", exclusive=True)
    palace.swarm.dream()
    (proposal,) = palace.swarm.proposals(kind="conflict")
    ask_to_forget(palace)
    result = call(palace, "dismiss_proposal", id=proposal.id)
    assert result == {"proposal": {"id": proposal.id, "status": "dismissed", "withheld": True}}


def test_a_withheld_memory_can_be_deleted_by_its_id_but_not_read(palace):
    secret, _ = confide(palace)
    ask_to_forget(palace)
    with pytest.raises(NotFoundError, match="withheld"):
        call(palace, "read_memory", id=secret.id)
    assert call(palace, "list_drawers")["withheld"] == 4
    assert call(palace, "forget_memory", id=secret.id) == {"forgotten": secret.id}


def test_retrievers_give_the_next_best_in_its_place(palace):
    confide(palace), ask_to_forget(palace), palace.add("a birthday card")
    (document,) = LangChainRetriever(palace, k=1).invoke("credit card")
    (node,) = LlamaIndexRetriever(palace, similarity_top_k=1).retrieve("credit card")
    assert document.page_content == node.text == "a birthday card"
