"""Each skill's examples run against the server's tools, and its prose names nothing that they lack."""

import json
import re
from functools import partial

import yaml
from click.testing import CliRunner

from graphpalace_plugins.cli import main
from graphpalace_plugins.tools import CORE_TOOLS, SERVER_TOOLS
from tests.support import REPOSITORY

SKILLS = {path.parent.name: path.read_text(encoding="utf-8") for path in (REPOSITORY / "skills").glob("*/SKILL.md")}
EXAMPLE = re.compile(r"^```\w*\n(.*?)^```", re.DOTALL | re.MULTILINE)
TOOLS = {tool.name: tool for tool in SERVER_TOOLS}


def follow(palace, skill, tools=SERVER_TOOLS):
    """Run a skill's examples, check its prose, and return each tool's results."""
    results = {}

    def call(tool, **arguments):
        results.setdefault(tool.name, []).append(result := tool.call(palace, arguments))
        return result

    names = {tool.name: partial(call, tool) for tool in tools}
    for example in EXAMPLE.findall(SKILLS[skill]):
        exec(example, names)
    mentioned = set(re.findall(r"`([^`]+)`", EXAMPLE.sub("", SKILLS[skill]))) - {"x = tool(...)"}
    for command in [words for words in mentioned if words.startswith("graphpalace ")]:
        assert CliRunner().invoke(main, [*command.split()[1:], "--help"]).exit_code == 0
        mentioned.remove(command)
    # An argument, a choice or a field must belong to a tool that the skill has called.
    used = json.dumps([results, [TOOLS[name].schema for name in results]])
    assert {word for word in mentioned if word not in names and f'"{word}"' not in used} == set()
    return results


def texts(result):
    return [drawer["content"] for drawer in result["drawers"]]


def triples(result):
    return [(fact["subject"], fact["object"]) for fact in result["facts"]]


def test_each_skill_has_its_front_matter():
    assert sorted(SKILLS) == ["filing-documents", "linked-notes", "reading-documents", "using-the-palace"]
    for name, text in SKILLS.items():
        front = yaml.safe_load(text.split("---\n")[1])
        assert text.startswith("---\n") and front.keys() == {"name", "description"}
        assert front["name"] == name and 0 < len(front["description"]) <= 1024


def test_using_the_palace_needs_only_the_core_tools(palace):
    results = follow(palace, "using-the-palace", CORE_TOOLS)
    assert "SQLite" in texts(results["search"][0])[0]
    assert ["Postgres" in drawer.content for drawer in palace.list()] == [True]


def test_a_filed_document_is_read_back(palace):
    filed = follow(palace, "filing-documents")
    (latest,) = texts(filed["search"][0])
    assert "three days" in latest
    read = follow(palace, "reading-documents")
    around, *pages = (result["drawer"]["content"] for result in read["get_drawer"])
    assert "three days" in around and "".join(pages) == latest
    assert [len(result["drawers"]) for result in read["list_drawers"]] == [2, 2, 1]
    assert "14 days" in texts(read["list_drawers"][-1])[0]
    assert read["list_rooms"][0]["rooms"][0]["description"]


def test_linked_notes(palace):
    results = follow(palace, "linked-notes")
    inward, outward = ("Stale reads", "Caching"), ("Caching", "Latency")
    assert list(map(triples, results["kg_query"] + results["kg_traverse"])) == [[inward], [outward], [inward, outward]]
    assert results["list_drawers"][0]["total"] == 1
    assert [step["name"] for step in results["navigate"][0]["steps"]] == ["Stale reads", "Caching", "Latency"]
    assert {row["name"] for row in results["graph_query"][0]["rows"]} == {"Caching", "Latency"}
    assert [(fact.subject, fact.object) for fact in palace.facts.query()] == [inward]
    palace.delete(results["add_drawer"][1]["drawer"]["id"])
    assert palace.facts.query() == []
