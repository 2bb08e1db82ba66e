import json
import subprocess
import sys
from typing import Annotated, Any, Literal

import pytest

from graphpalace import InputError, NotFoundError, Palace
from graphpalace_plugins.tools import MEMORY_TOOLS, Tool
from tests.support import WordEmbedder, bytes_on_disk, contents

TOOLS = {tool.name: tool for tool in MEMORY_TOOLS}
SECRET = "staging is postgres://app:Plum-Otter-77@db.invalid/shop"


def call(palace, name, **arguments):
    return json.loads(json.dumps(TOOLS[name].call(palace, arguments), ensure_ascii=False).encode())


def texts(result):
    return [memory["text"] for memory in result["memories"]]


def test_a_memory_is_saved_found_browsed_and_forgotten(palace):
    saved = call(palace, "save_memory", text="We chose Postgres", wing="shop", room=None)["saved"]
    palace.add("The choir meets on Friday", wing="home")
    assert texts(call(palace, "search_memory", query="Postgres", limit=1)) == ["We chose Postgres"]
    assert call(palace, "browse_memory", wing="shop") == {
        "total": 1,
        "rooms": [{"wing": "shop", "room": "general", "memories": 1}],
        "memories": [saved],
    }
    assert call(palace, "forget_memory", id=saved["id"]) == {"forgotten": saved["id"]}
    assert contents(palace.list()) == ["The choir meets on Friday"]


def test_feedback_changes_the_ranking(palace):
    old, new = palace.add_many(["Deploy the shop with the script", "The shop goes out by pipeline"])
    query = "how to deploy the shop"
    assert texts(call(palace, "search_memory", query=query))[0] == old.content
    call(palace, "give_feedback", query=query, useful=[new.id], misleading=[old.id])
    assert texts(call(palace, "search_memory", query=query))[0] == new.content


def test_other_tenants_and_collections_are_out_of_reach(palace):
    hidden = [palace.for_tenant("ana").add("I play the oboe"), palace.add("An oboe manual", collection="manuals")]
    assert texts(call(palace, "search_memory", query="oboe")) == texts(call(palace, "browse_memory")) == []
    for drawer in hidden:
        for name in ("forget_memory", "read_memory"):
            with pytest.raises(NotFoundError):
                call(palace, name, id=drawer.id)
        with pytest.raises(NotFoundError):
            call(palace, "give_feedback", query="oboe", useful=[drawer.id])


@pytest.mark.parametrize("argument", ["tenant", "collection", "palace", "wnig"])
@pytest.mark.parametrize("name", TOOLS)
def test_an_unknown_argument_is_an_error(palace, name, argument):
    with pytest.raises(InputError, match=f"no argument '{argument}'"):
        TOOLS[name].call(palace, {argument: "ana"})


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("search_memory", {}),
        ("search_memory", {"query": 3}),
        ("search_memory", {"query": "a", "limit": 21}),
        ("search_memory", {"query": "a", "since": "soon"}),
        ("save_memory", {"text": " "}),
        ("save_memory", {"text": "a", "wing": ["b"]}),
        ("browse_memory", {"offset": -1}),
        ("forget_memory", {"id": ["a"]}),
        ("give_feedback", {"query": "a"}),
        ("give_feedback", {"query": "a", "useful": "b"}),
    ],
)
def test_bad_arguments_are_input_errors(palace, name, arguments):
    with pytest.raises(InputError):
        call(palace, name, **arguments)


def test_results_are_bounded(palace):
    for number in range(60):
        palace.add("ferry \ud800 " * 500, room=f"room {number}")
    for result in call(palace, "search_memory", query="ferry", limit=20), call(palace, "browse_memory", limit=20):
        assert all(memory["partial"] for memory in result["memories"])
        assert len(json.dumps(result)) < 25_000
    assert (result["total"], len(result["rooms"])) == (60, 50)


@pytest.mark.parametrize("disabled", [[], ["redaction"]])
def test_credentials_are_redacted_unless_that_is_turned_off(path, disabled):
    embedder = WordEmbedder()
    with Palace(path, embedder=embedder, config={"plugins": {"disabled": disabled}}) as palace:
        saved = call(palace, "save_memory", text=SECRET)["saved"]
        call(palace, "search_memory", query=SECRET)
        call(palace, "give_feedback", query=SECRET, useful=[saved["id"]])
    assert (b"Plum-Otter-77" in bytes_on_disk(path.parent)) == bool(disabled)
    assert any("Plum-Otter-77" in text for text in embedder.texts) == bool(disabled)


def test_the_schema_comes_from_the_function():
    schema = TOOLS["give_feedback"].schema
    assert schema["required"] == ["query"]
    assert schema["properties"]["useful"]["items"] == {"type": "string"}
    assert [tool.name for tool in MEMORY_TOOLS if not tool.writes] == ["search_memory", "browse_memory", "read_memory"]


def test_no_framework_is_imported():
    code = "import sys, graphpalace_plugins.tools; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"langchain", "langchain_core", "langgraph", "llama_index"} & set(loaded)


def test_blank_options_are_absent_and_a_number_may_be_in_quotes(palace):
    for text in ("I like tea", "Green tea"):
        call(palace, "save_memory", text=text, wing="", room=" ")
    assert len(texts(call(palace, "search_memory", query="tea", limit="1", since=""))) == 1
    assert len(texts(call(palace, "browse_memory", limit="", offset=1.0))) == 1


def test_a_long_memory_is_read_whole(palace):
    drawer = palace.add("Stir the pot slowly. " * 500 + "END")
    first = call(palace, "read_memory", id=drawer.id)
    last = call(palace, "read_memory", id=drawer.id, offset=first["next_offset"])
    assert first["memory"]["text"] + last["memory"]["text"] == drawer.content and "next_offset" not in last
    with pytest.raises(InputError, match="offset"):
        call(palace, "read_memory", id=drawer.id, offset=-1)


def echo(
    palace,
    *,
    way: Annotated[Literal["in", "out"] | None, "Which way."] = None,
    where: Annotated[dict[str, Any] | None, "A filter."] = None,
    ids: Annotated[list[str] | None, "Some ids."] = None,
    share: Annotated[float, "How much."] = 1.0,
    count: Annotated[int, "How many."] = 1,
):
    return {"given": [way, where, share]}


def test_dicts_and_literals_are_arguments(palace):
    tool = Tool(echo, writes=False)
    assert tool.schema["properties"]["way"] == {"type": "string", "enum": ["in", "out"], "description": "Which way."}
    assert tool.schema["properties"]["where"]["type"] == "object"
    assert tool.call(palace, {"way": "in", "where": {"a": 1}, "share": "0.5"}) == {"given": ["in", {"a": 1}, 0.5]}


@pytest.mark.parametrize(
    ("name", "value"),
    [("way", "up"), ("where", "a"), ("ids", "a"), ("ids", [1]), ("share", "nan"), ("count", 1.5), ("count", True)],
)
def test_a_wrong_type_names_its_argument(palace, name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        Tool(echo, writes=False).call(palace, {name: value})
