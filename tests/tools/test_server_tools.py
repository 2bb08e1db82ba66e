"""What holds for every tool that the server offers."""

import io
import json
import re
import threading

import pytest

from graphpalace import EmbedderError, InputError, Message, NotFoundError, Palace, PalaceError, StorageError
from graphpalace.hashes import digest
from graphpalace.profile.entries import entry_id
from graphpalace.swarm.proposals import Finding
from graphpalace_plugins.tools import ALL_TOOLS, CORE_TOOLS, MEMORY_TOOLS, SERVER_TOOLS
from tests.fixtures.proposing import propose
from tests.support import REPOSITORY, Clock, WordEmbedder, bytes_on_disk

TOOLS = {tool.name: tool for tool in SERVER_TOOLS}
SECRET = "postgres://app:Plum-Otter-77@db.invalid/shop"
ENDS = {"source_wing": "shop", "source_room": "db", "target_wing": "home", "target_room": "jobs"}
OTHER_ENDS = {"source_wing": "lab", "source_room": "ops", "target_wing": "lab", "target_room": "db"}
TRIPLE = {"subject": "Ana", "predicate": "likes", "object": "Tea"}
OTHER_TRIPLE = {"subject": "Ben", "predicate": "grows", "object": "Mint"}
LATER, EARLIER = "2025-03-01", "2020-01-01"
PAGING = {"limit": 1, "offset": 1}
FILTERS = {"wing": "home", "room": "jobs", "source": "wiki", "since": LATER, "until": LATER, "max_characters": 5}
EDITS = {"content": "Other", "wing": "w", "room": "r", "pinned": True, "importance": 0.9, "metadata": {"n": 1}}
DUPLICATE = Finding("duplicate", "b", "c", 0.9)
CONFLICT = Finding("conflict", *(digest("cy", "lives_in", city, "None", None) for city in ("oslo", "rome")), 1)

# For each tool, a call that works, and for each of its arguments a value that must change the outcome.
CALLS = {
    "palace_status": ({}, {}),
    "wake_up": ({}, {"wing": "home", "max_tokens": 60}),
    "search": ({"query": "Postgres"}, {"query": "boiler", "k": 1, "offset": 1, **FILTERS}),
    "get_drawer": ({"drawer_id": "a"}, {"drawer_id": "b", "offset": 3, "max_characters": 5}),
    "list_drawers": ({}, {"conversation": "chat", "order": "oldest", **FILTERS, **PAGING}),
    "add_drawer": (
        {"content": "New", "wing": "shop", "room": "db"},
        {"source": "wiki", "kind": "document", "at": LATER, **EDITS},
    ),
    "update_drawer": (
        {"drawer_id": "a", "importance": 0.1},
        {"drawer_id": "b", "superseded_by": "b", "current": True, "at": LATER, **EDITS},
    ),
    "delete_drawer": ({"drawer_id": "a"}, {"drawer_id": "b"}),
    "feedback": ({"query": "Postgres", "useful": ["a"]}, {"query": "boiler", "useful": ["b"], "misleading": ["c"]}),
    "list_wings": ({}, PAGING),
    "list_rooms": ({}, {"wing_id": "home", **PAGING}),
    "get_taxonomy": ({}, PAGING),
    "add_wing": ({"name": "w", "wing_type": "topic"}, {"name": "v", "wing_type": "person", "description": "d"}),
    "add_room": (
        {"wing_id": "w", "name": "r", "hall_type": "facts"},
        {"wing_id": "v", "name": "s", "hall_type": "advice", "description": "d"},
    ),
    "rename_room": ({"wing": "lab", "room": "db", "name": "data"}, {"wing": "shop", "room": "none", "name": "sql"}),
    "merge_rooms": (
        {"wing": "shop", "room": "db", "target_wing": "home", "target_room": "jobs"},
        {"wing": "none", "room": "none", "target_wing": "none", "target_room": "none"},
    ),
    "undo_merge": ({"wing": "attic", "room": "old"}, {"wing": "none", "room": "older"}),
    "list_redirects": ({}, PAGING),
    "check_duplicate": ({"content": "We chose Postgres"}, {"content": "Fix the boiler", "threshold": 0}),
    "kg_add": (
        {**TRIPLE, "object": "Coffee"},
        {"confidence": 0.5, "valid_from": LATER, "valid_to": LATER, "statement_type": "inference", "exclusive": True}
        | {"source": "a", **OTHER_TRIPLE},
    ),
    "kg_query": (
        {"entity": "Ana"},
        {"entity": "Ben", "as_of": EARLIER, "predicate": "grows", "direction": "in", "offset": 1},
    ),
    "kg_invalidate": (TRIPLE, {"ended": LATER, "was_wrong": True, "wrong_at": "2024-06-01", **OTHER_TRIPLE}),
    "kg_timeline": ({"entity": "Ana"}, {"entity": "Ben", "offset": 1}),
    "kg_traverse": ({"start": "Ana"}, {"start": "Cy", "depth": 1, "predicate": "grows", "as_of": EARLIER, "offset": 1}),
    "kg_contradictions": ({}, {"entity": "Ana", "offset": 1}),
    "kg_stats": ({}, {}),
    "diary_write": ({"agent_id": "bot", "entry": "Three"}, {"agent_id": "other", "entry": "Four"}),
    "diary_read": ({"agent_id": "bot"}, {"agent_id": "other", "last_n": 1, "max_characters": 1, "offset": 1}),
    "list_agents": ({}, {"offset": 1}),
    "navigate": (
        {"from_id": "a", "to_id": "b"},
        {"from_id": "c", "to_id": "c", "context": "memory_recall", "offset": 1},
    ),
    "graph_stats": ({}, {}),
    "graph_findings": ({}, PAGING),
    "graph_query": ({"sql": "SELECT id FROM nodes ORDER BY id"}, {"sql": "SELECT 1", "offset": 1}),
    "pheromone_status": ({}, {"node_id": "a", "edge": ["wing:shop", "room:shop/db"]}),
    "pheromone_deposit": ({"path": ["wing:home"]}, {"path": ["wing:lab"], "reward_type": "exploration"}),
    "hot_paths": ({}, {"wing": "home", "k": 1, "offset": 1}),
    "cold_spots": ({}, {"wing": "home", "k": 1, "offset": 1}),
    "decay_now": ({}, {}),
    "get_entity": ({"name": "Ana"}, {"name": "Ben", "offset": 1}),
    "find_tunnels": ({}, {"wing_a": "home", "wing_b": "home", "room": "jobs", "offset": 1}),
    "create_tunnel": (ENDS | {"label": "first"}, {"label": "why", **OTHER_ENDS}),
    "delete_tunnel": (ENDS, OTHER_ENDS),
    "list_proposals": ({}, {"kind": "conflict", "status": "applied", **PAGING}),
    "apply_proposal": ({"id": CONFLICT.key, "keep": "first"}, {"id": DUPLICATE.key, "keep": "second", "retract": True}),
    "dismiss_proposal": ({"id": CONFLICT.key}, {"id": DUPLICATE.key}),
    "export": ({}, {"format": "json", "offset": 1}),
    "list_profile": ({}, {"kind": "home", "all": True, "offset": 1}),
    "add_to_profile": ({"text": "I hate fog"}, {"text": "I love fog", "kind": "home", "wing": "shop"}),
    "remove_from_profile": ({"id": entry_id("Likes tea", None)}, {"id": "none"}),
    "restore_to_profile": ({"id": entry_id("Likes jam", None)}, {"id": "none"}),
    "forget_topic": (
        {"query": "Postgres", "apply": True},
        {"query": "boiler", "apply": False, "keep": ["a"], "offset": 1},
    ),
}
NAMES_WHAT_IS_THERE = {"rename_room", "merge_rooms", "undo_merge", "kg_invalidate", "create_tunnel", "delete_tunnel"}
NAMES_WHAT_IS_THERE |= {"remove_from_profile", "restore_to_profile"}


def call(palace, tool, /, **arguments):
    return json.loads(json.dumps(TOOLS[tool].call(palace, arguments), ensure_ascii=False, allow_nan=False).encode())


def furnish(palace):
    palace.add("We chose Postgres", id="a", wing="shop", room="db", at="2025-01-01", metadata={"source": "wiki"})
    palace.add("Fix the boiler", id="b", wing="home", room="jobs", at="2025-04-01")
    palace.add("Postgres needs a vacuum", id="c", wing="lab", room="db", at="2025-05-01")
    palace.update("a", superseded_by="c")
    palace.add_messages(
        [Message("user", "I keep Postgres at home", id="m")], conversation="chat", wing="lab", room="db"
    )
    palace.delete(palace.add_messages([Message("user", "Forget this")], conversation="gone")[0].id)
    palace.profile.add("Likes tea", "preference")
    palace.profile.remove(palace.profile.add("Likes jam", "preference").id)
    palace.facts.add(**TRIPLE, valid_from="2024-01-01")
    palace.entities.link("b", ["Ana"])
    palace.facts.add("Ben", "sells", "Tea")
    for city in ("Oslo", "Rome"):
        palace.facts.add("Cy", "lives_in", city, exclusive=True)
    for entry in ("One", "Two"):
        palace.diary.write("bot", entry)
    palace.tunnels.add(**ENDS)
    for name in ("old", "older"):
        palace.structure.add_room("attic", name)
        palace.structure.merge_rooms("attic", name, "home", "jobs")
    propose(palace, DUPLICATE, CONFLICT)
    palace.trails.deposit(["palace", "wing:shop", "room:shop/db"])
    return palace


def exported(palace):
    palace.archive.export(data := io.BytesIO())
    return data.getvalue()


@pytest.fixture(scope="module")
def furnished():
    with Palace(":memory:", embedder=WordEmbedder(), clock=Clock()) as palace:
        yield furnish(palace)


@pytest.mark.parametrize("name", CALLS)
def test_every_argument_takes_effect_and_only_a_writing_tool_writes(furnished, name):
    usual, others = CALLS[name]
    assert others.keys() == TOOLS[name].schema["properties"].keys()
    start = exported(furnished)

    def outcome(arguments):
        if not TOOLS[name].writes:
            return call(furnished, name, **arguments)
        copy = furnished.for_tenant("copy")
        copy.archive.restore(io.BytesIO(start), mode="replace")
        before = exported(copy)
        call(copy, name, **arguments)
        copy.reembed()
        after = exported(copy)
        assert (after != before) == arguments.get("apply", True)
        return re.sub(rb"[0-9a-f]{32}", b"", after)  # some ids are random

    first = outcome(usual)
    assert outcome(usual) == first
    for argument, value in others.items():
        try:
            assert outcome(usual | {argument: value}) != first, argument
        except NotFoundError:
            assert name in NAMES_WHAT_IS_THERE
        except InputError:
            assert (name, argument) == ("forget_topic", "offset")  # or it would seem to spare the first page
    assert exported(furnished) == start


def test_the_sets_are_whole_and_documented():
    assert len(TOOLS) == len(SERVER_TOOLS) and TOOLS.keys() == {
        *CALLS,
        "import",
        "dream",
        "list_withheld",
        "undo_withheld",
    }
    assert set(CORE_TOOLS) < set(SERVER_TOOLS)
    assert all(tool.writes for tool in (*SERVER_TOOLS, *ALL_TOOLS) if tool.destructive)
    page = (REPOSITORY / "docs/reference/tools.md").read_text(encoding="utf-8")
    assert dict(re.findall(r"`(\w+)\((.*?)\)`", "".join(re.findall(r"(?m)^\|.*", page)))) == {
        name: ", ".join(key + "?" * (key not in tool.schema["required"]) for key in tool.schema["properties"])
        for name, tool in TOOLS.items()
    }


@pytest.mark.parametrize("name", TOOLS)
def test_no_argument_names_a_tenant_or_a_file(furnished, name):
    for argument in ("tenant", "collection", "file"):
        with pytest.raises(InputError, match=f"no argument '{argument}'"):
            call(furnished, name, **{argument: "ana"})


@pytest.mark.parametrize("tools", [SERVER_TOOLS, CORE_TOOLS, MEMORY_TOOLS, ALL_TOOLS])
@pytest.mark.parametrize("read_only", [False, True])
def test_descriptions_and_errors_name_only_tools_that_the_caller_has(palace, tools, read_only):
    offered = [tool for tool in tools if not (read_only and tool.writes)]
    said = [f"{tool.description} {tool.schema}" for tool in offered]
    for tool in offered:
        try:
            result = tool.call(palace, dict.fromkeys(tool.schema["required"], "nothing"))
        except PalaceError as error:
            said.append(str(error))
        else:
            said += [str(part) for key, part in result.get("protocol", {}).items() if not read_only or key == "reading"]
    absent = {tool.name for tool in (*SERVER_TOOLS, *ALL_TOOLS)} - {tool.name for tool in offered}
    assert {name for name in absent if "_" in name} & set(re.findall(r"\w+", " ".join(said))) == set()


def test_another_tenant_sees_nothing(furnished):
    stranger, start = furnished.for_tenant("stranger"), exported(furnished)
    for name in sorted(CALLS, key=lambda name: TOOLS[name].writes):
        try:
            result = call(stranger, name, **CALLS[name][0])
        except NotFoundError:
            continue
        assert not re.search("Postgres|boiler|Tea|Oslo|jobs|Two", json.dumps(result)), name
    assert exported(furnished) == start


def test_nothing_reveals_the_location_or_the_tenant(path, caplog):
    with Palace(path, embedder=WordEmbedder(), tenant="zqvornik") as palace:
        furnish(palace)
        results = [call(palace, name, **usual) for name, (usual, _) in CALLS.items() if not TOOLS[name].writes]
    with pytest.raises(StorageError) as failure:
        call(palace, "list_drawers")
    said = json.dumps(results) + str(failure.value)
    assert path.parent.parent.name not in said and "zqvornik" not in said
    assert str(path) in caplog.text


def test_status_teaches_the_protocol_and_loads_no_model(tmp_path):
    with Palace(":memory:", embedder=(embedder := WordEmbedder())) as palace:
        assert "search" in str(call(palace, "palace_status")["protocol"]) and embedder.texts == []
    with Palace(":memory:", embedder=f"onnx:{tmp_path / 'missing'}") as palace:
        status = call(palace, "palace_status")
        (drawer,) = palace.add_messages([Message("user", "Hello")], wait=False)
        with pytest.raises(EmbedderError) as failure:
            call(palace, "update_drawer", drawer_id=drawer.id, content="Other")
    assert not status["embedder_available"] and tmp_path.name not in f"{status} {failure.value}"


def test_whatever_a_model_writes_is_redacted(path):
    with Palace(path, embedder=(embedder := WordEmbedder())) as palace:
        furnish(palace)
        place = {"content": SECRET, "wing": SECRET, "room": SECRET}
        metadata = {"list": [{"url": SECRET}], SECRET: 1, "password": "Plum-Otter-77", "n": "kept"}
        added = call(palace, "add_drawer", **place, source=SECRET, metadata=metadata)["drawer"]
        call(palace, "update_drawer", drawer_id="c", **place, metadata=metadata)
        call(palace, "add_wing", name=SECRET, wing_type="topic", description=SECRET)
        call(palace, "add_room", wing_id=SECRET, name=SECRET, hall_type="facts", description=SECRET)
        call(palace, "kg_add", **dict.fromkeys(TRIPLE, SECRET))
        call(palace, "diary_write", agent_id=SECRET, entry=SECRET)
        call(palace, "create_tunnel", **ENDS, label=SECRET)
        call(palace, "feedback", query=SECRET, useful=["a"])
        call(palace, "search", query=SECRET)
        assert b"Plum-Otter" not in exported(palace)
    assert added["metadata"]["n"] == "kept"
    assert b"Plum-Otter" not in bytes_on_disk(path.parent) and "Plum-Otter" not in "".join(embedder.texts)


def test_a_long_drawer_comes_in_bounded_parts_or_whole(palace):
    text = "Stir the pot slowly. " * 1500 + "The saffron goes in last."
    drawer = palace.add(text, metadata={"big": "x" * 25_000})
    (hit,) = call(palace, "search", query="saffron")["drawers"]
    assert "saffron" in hit["content"] and text[hit["offset"] :].startswith(hit["content"])
    assert hit["metadata_omitted"] and len(json.dumps([hit, call(palace, "list_drawers")])) < 5000
    first = call(palace, "get_drawer", drawer_id=drawer.id)
    last = call(palace, "get_drawer", drawer_id=drawer.id, offset=first["next_offset"])
    assert first["drawer"]["content"] + last["drawer"]["content"] == text and "next_offset" not in last
    whole = call(palace, "get_drawer", drawer_id=drawer.id, max_characters=10_000_000)["drawer"]
    assert (whole["content"], whole["metadata"]) == (text, drawer.metadata) and "partial" not in whole


@pytest.mark.parametrize("name", ["list_drawers", "list_wings", "list_rooms", "get_taxonomy"])
def test_pages_leave_nothing_out(furnished, name):
    field, pages, offset = name.partition("_")[2].replace("taxonomy", "wings"), [], 0
    while offset is not None:
        page = call(furnished, name, limit=2, offset=offset)
        pages, offset = [*pages, *page[field]], page.get("next_offset")
    assert pages == list(call(furnished, name)[field]) and len(pages) > 2


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("search", {"query": "a", "k": 101}),
        ("search", {"query": "a", "max_characters": 0}),
        ("list_drawers", {"limit": 101}),
        ("list_drawers", {"max_characters": 20_001}),
        ("list_wings", {"offset": -1}),
        ("get_drawer", {"drawer_id": "a", "offset": 99}),
        ("update_drawer", {"drawer_id": "a"}),
        ("add_wing", {"name": "w", "wing_type": "castle"}),
        (
            "add_drawer",
            {"content": "a", "wing": "w", "room": "r", "metadata": {"a": json.loads("[" * 500 + "]" * 500)}},
        ),
        ("wake_up", {"max_tokens": 8001}),
        ("import", {"data": "export.jsonl"}),
        ("import", {"data": "[]"}),
        ("import", {"data": "[" * 100_000, "format": "json"}),
        ("import", {"data": "{}", "format": "json"}),
        ("import", {"data": "\ud800"}),
    ],
)
def test_bad_arguments_are_input_errors(furnished, name, arguments):
    with pytest.raises(InputError):
        call(furnished, name, **arguments)


@pytest.mark.parametrize("format", ["jsonl", "json"])
def test_an_export_is_imported_in_each_mode(furnished, palace, format):
    given = {"data": call(furnished, "export", format=format)["data"], "format": format}
    palace.add("Mine", id="a")
    palace.add("Only here", id="z")
    assert call(palace, "import", **given, mode="replace", dry_run=True)["removed"] and palace.count() == 2
    call(palace, "import", **given)
    assert (palace.get("a").content, palace.count()) == ("Mine", 7)
    call(palace, "import", **given, mode="overlay")
    assert (palace.get("a").content, palace.count()) == ("We chose Postgres", 7)
    call(palace, "import", **given, mode="replace")
    assert palace.list() == furnished.list() and palace.facts.query() == furnished.facts.query()
    assert call(palace, "search", query="boiler", k=1)["drawers"][0]["id"] == "b"


def test_too_much_data_points_to_the_command_line(palace):
    palace.diary.write("bot", "x" * 1_000_000)
    with pytest.raises(InputError, match=r"1 MB.*graphpalace export"):
        call(palace, "export")
    with pytest.raises(InputError, match=r"1 MB.*graphpalace import"):
        call(palace, "import", data="x" * 1_001_000)


def test_a_drawer_is_stored_while_the_model_loads(path):
    loaded, embedder = threading.Event(), WordEmbedder()
    embedder.embed = lambda texts: loaded.wait(60) and WordEmbedder().embed(texts)
    with Palace(path, embedder=embedder, config={"embedding": {"wait_seconds": 0.1}}) as palace:
        added = call(palace, "add_drawer", content="The ferry is at six", wing="trip", room="plans")["drawer"]
        assert call(palace, "palace_status")["awaiting_vectors"] == 1
        assert call(palace, "search", query="ferry")["drawers"][0]["id"] == added["id"]
        loaded.set()


def test_an_empty_wing_is_listed_as_it_was_declared(palace):
    wing = call(palace, "add_wing", name="ana", wing_type="person", description="My sister")["wing"]
    assert call(palace, "list_wings")["wings"] == [wing] and wing["description"] == "My sister"


def test_a_text_from_a_second_source_leaves_the_first_as_it_is(palace):
    licence = {"content": "Permission is granted", "wing": "code", "room": "legal"}
    call(palace, "add_drawer", **licence, source="a/LICENSE", metadata={"year": 2025})
    assert call(palace, "add_drawer", **licence, source="b/LICENSE")["already_stored_from_another_source"]
    assert [drawer.metadata for drawer in palace.list()] == [{"year": 2025, "source": "a/LICENSE"}]


def test_a_short_drawer_is_embedded_at_once_by_a_local_model_that_is_loaded(real_palace):
    real_palace.embeddings.query("Load the model")
    with real_palace.embeddings.paused():
        for content, waiting in {"The ferry is at six": 0, "ferry " * 400: 1}.items():
            call(real_palace, "add_drawer", content=content, wing="trip", room="plans")
            assert real_palace.status().awaiting_vectors == waiting
