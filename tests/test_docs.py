"""The manual's examples run, its links and repeated figures hold, and it leaves out nothing that is public."""

import ast
import inspect
import json
import re
import shlex

import pytest
from click.testing import CliRunner

import graphpalace
from graphpalace.ranking.ranking import WEIGHTS
from graphpalace_plugins.cli import main
from graphpalace_plugins.cli.scripted_langchain import ScriptedChatModel
from graphpalace_plugins.cli.scripted_llamaindex import ScriptedLLM
from graphpalace_plugins.tools import ALL_TOOLS
from tests.adapters.drivers import Script, adk, agent_framework, openai_agents, pydantic_ai
from tests.compatibility.surface import PINNED
from tests.support import REPOSITORY

README, DOCS = REPOSITORY / "README.md", REPOSITORY / "docs"
PAGES = {page: page.read_text(encoding="utf-8") for page in [README, *sorted(DOCS.rglob("*.md"))]}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
MODELS = {
    "adk.md": adk.scripted,
    "openai-agents.md": openai_agents.scripted,
    "adapters.md": agent_framework.Model,
    "pydantic-ai.md": pydantic_ai.model,
}
"""What makes a page's `model` from a script, if it is not LangChain's."""


def page_id(page):
    return page.relative_to(REPOSITORY).as_posix()


def examples(page):
    return [block for block in FENCED.findall(PAGES[page]) if block[0] in ("python", "console", "toml", "text")]


def prose(page):
    return FENCED.sub("", PAGES[page])


def code_in(page):
    return "\n".join([*(code for _, code in FENCED.findall(PAGES[page])), *re.findall(r"`([^`\n]+)`", prose(page))])


def table(page, first_heading):
    """The cells of each row, the headings included."""
    block = re.search(rf"^\| {re.escape(first_heading)} \|.*(\n\|.*)+", PAGES[page], re.MULTILINE)[0]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in block.splitlines() if "---" not in line]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=page_id)
async def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = MODELS[page.name](Script()) if page.name in MODELS else ScriptedChatModel()
    names = {"__name__": "__main__", "model": model, "llm": ScriptedLLM()}
    for language, code in examples(page):
        if language == "python":
            running = eval(compile(code, page.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
            if inspect.iscoroutine(running):
                await running
        elif language == "console":
            for line in re.findall(r"^\$ graphpalace (.*)", code, re.MULTILINE):
                result = CliRunner().invoke(main, shlex.split(line, comments=True), catch_exceptions=False)
                assert result.exit_code == 0, f"{line}\n{result.output}"
        elif code.startswith("# graphpalace.toml"):
            (tmp_path / "example.toml").write_text(code)
            graphpalace.Palace(":memory:", config=tmp_path / "example.toml").close()
        elif code.startswith("# questions.toml"):
            (tmp_path / "questions.toml").write_text(code)
        elif language == "text" and (printed := capsys.readouterr().out):
            assert printed == code


def test_the_readmes_block_is_the_demos():
    (shown,) = (code for language, code in examples(README) if language == "text")
    given = json.loads(CliRunner().invoke(main, ["demo", "--json"]).stdout)["memory"]
    day = re.compile(r"\w{3} \d{4}-\d\d-\d\d")
    assert day.sub("", given) == day.sub("", shown).strip()


def has_word(text, word):
    return re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text) is not None


def left_out(entries, codes):
    """The entries of the public surface that no page shows as code.

    Words like `get` and `list` occur on many pages, so a member counts only on a page that shows its owner too: a
    namespace as `palace.facts` or `facts.add`, and a subcommand right after its group. Python arguments, and the
    members of other classes than `Palace` and `Session`, are left to the docstrings.
    """

    def shown(*words):
        return any(all(has_word(code, word) for word in words) for code in codes)

    def documented(entry):
        match entry.split():
            case ["hook" | "plugin" | "tool", name]:
                return shown(name)
            case ["setting", name]:
                return shown(*name.split("."))
            case ["graphpalace", *_, flag] if flag.startswith("--"):
                return shown(flag)
            case ["graphpalace", *words] if words and words[-1][0].isalpha():
                return shown(" ".join(words))
            case [path]:
                return name_documented(*re.sub(r"^graphpalace\.(prompt\.|telemetry\.)?", "", path).split("."))
        return True

    def name_documented(*path):
        match path[2:] if path[0] == "graphpalace_plugins" else path:
            case [name]:
                return shown(name)
            case ["Palace" | "Session" as owner, member]:
                return shown(owner, member)
            case ["Palace", namespace, member] if namespace != "config":
                return shown(f"{namespace}.{member}") or shown(f"palace.{namespace}", member)
        return True

    return [entry for entry in entries if not documented(entry)]


def test_nothing_public_is_left_out():
    assert left_out(json.loads(PINNED.read_text()), list(map(code_in, PAGES))) == []


def test_a_name_that_is_left_out_is_noticed():
    missing = ["graphpalace.Palace.diary.get", "graphpalace_plugins.hooks.Spy", "graphpalace diary list"]
    codes = ["palace.diary.read()", "palace.get()", "graphpalace list", "graphpalace diary read"]
    assert left_out([*missing, "graphpalace.Palace.diary.read", "graphpalace diary read"], codes) == missing


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    assert [target for target, _ in links(page) if not target.exists()] == []
    assert [(target, anchor) for target, anchor in links(page) if anchor and anchor not in anchors(target)] == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    assert {target for target, _ in links(index)} == PAGES.keys() - {README, index}


def test_nothing_advises_installing_the_package_by_name():
    """It is on no index, so the name would fetch nothing, or a stranger's package."""
    installs = r"(?:(?<!plugin )(?<!plugin un)install|uv add|uvx|pipx run)"
    by_name = re.compile(installs + r"""(?: +-\S+)* +\\?["'`]?graphpalace\b(?![/_])""")
    folders = {"core": "*.py", "graphpalace_plugins": "*.py", "skills": "*.md"}
    files = [*PAGES, *(file for folder, names in folders.items() for file in (REPOSITORY / folder).rglob(names))]
    assert [page_id(file) for file in files if by_name.search(file.read_text(encoding="utf-8"))] == []


def test_the_table_of_tools_is_whole():
    listed = re.findall(r"`([a-z_]+)`", "".join(tools for _, tools in table(DOCS / "reference/tools.md", "Set")))
    assert sorted(listed) == sorted(tool.name for tool in ALL_TOOLS)


def test_the_table_of_weights_is_the_rankings():
    _, *rows = table(DOCS / "reference/ranking.md", "Signal")
    assert {signal.strip("`"): float(weight.replace("−", "-")) for signal, weight, _ in rows} == WEIGHTS


def test_the_readmes_recall_stands_in_the_evidence():
    headings, *rows = table(DOCS / "evidence/recall.md", "Ranking")
    columns = headings.index("turn R@10"), headings.index("1–4: turn R@10")
    measured = [[row[0], *(row[column] for column in columns)] for row in rows]
    assert [row for row in table(README, "LoCoMo turn recall@10")[1:] if row not in measured] == []


def test_the_readmes_shares_of_evidence_stand_in_the_evidence():
    measured = {(row[2], row[0]) for row in table(DOCS / "evidence/context.md", "Data")[1:]}
    assert set(re.findall(r"([\d.]+)% on (\w+)", PAGES[README])) == measured


def test_the_readmes_times_stand_in_the_evidence():
    measured = {
        row[0].removesuffix(", median ms"): row[1:4] for row in table(DOCS / "evidence/speed.md", "At 10,000 drawers")
    }
    (_, *rivals), *rows = table(README, "Median ms at 10,000 memories")
    assert rivals == [re.match(r"\w+", heading)[0] for heading in measured["At 10,000 drawers"]]
    assert [row for row in rows if row[1:] != measured[row[0]]] == []
