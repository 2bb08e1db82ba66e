"""The manual's examples run, and it leaves out no command, setting, hook or public name."""

import ast
import dataclasses
import inspect
import re
import shlex

import click
import pytest
from click.testing import CliRunner

import graphpalace
from graphpalace_plugins.cli import main
from graphpalace_plugins.cli.scripted_langchain import ScriptedChatModel
from graphpalace_plugins.cli.scripted_llamaindex import ScriptedLLM
from graphpalace_plugins.hooks import specs
from graphpalace_plugins.tools import ALL_TOOLS
from tests.support import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


def examples(page):
    return re.findall(r"^```(python|console|toml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.M)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
async def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__", "model": ScriptedChatModel(), "llm": ScriptedLLM()}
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


def command_words(group):
    for parameter in group.params:
        yield from (option for option in parameter.opts if option.startswith("--"))
    if isinstance(group, click.Group):
        context = click.Context(group)
        for name in group.list_commands(context):
            yield name
            yield from command_words(group.get_command(context, name))


def test_nothing_public_is_left_out():
    tables = dataclasses.asdict(graphpalace.Config())
    names = [
        *graphpalace.__all__,
        *(name for name in dir(graphpalace.Palace) if not name.startswith("_")),
        *(key for table in tables.values() for key in table),
        *(name for name in dir(specs) if name.startswith("graphpalace_")),
        *command_words(main),
    ]
    assert [name for name in names if not re.search(rf"(?<![\w-]){name}(?![\w-])", MANUAL)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_table_of_tools_is_whole():
    page = (REPOSITORY / "docs/reference/tools.md").read_text(encoding="utf-8")
    listed = re.findall(r"`([a-z_]+)`", "".join(line for line in page.splitlines() if line.startswith("|")))
    assert sorted(listed) == sorted(tool.name for tool in ALL_TOOLS)
