"""Rewriting a settings file gives the wanted data, and loses no comment."""

import json
import re
import tomllib
from itertools import count
from pprint import pformat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphpalace_plugins.agents.setup import json_text
from graphpalace_plugins.agents.setup.settings import Settings

WORDS = st.sampled_from(["a", "b", "//", "/*", '"', "\\", "},", "é"])
VALUES = st.recursive(
    st.none() | st.integers(2, 4) | WORDS, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner), max_leaves=8
)
OBJECTS = st.dictionaries(WORDS, VALUES)
SERVER = {"command": "/bin/graphpalace", "args": ["serve"]}
OURS = "[mcp_servers.graphpalace]\ncommand = 'graphpalace'\nargs = ['serve']\n"


@st.composite
def with_comments(draw, data):
    numbers, gaps = count(), st.sampled_from(["", " ", "\n  ", ' // c{} "}},\n', "/* c{} // \n*/"])
    tokens = re.findall(r'"(?:[^"\\]|\\.)*"|\w+|\S', json.dumps(data, ensure_ascii=False))
    return "".join(draw(gaps).format(next(numbers)) + token for token in [*tokens, ""])


@given(st.data(), OBJECTS, OBJECTS)
def test_json_holds_the_new_data_and_every_comment(data, old, new):
    text = data.draw(with_comments(old))
    assert json_text.rewritten(text, old) == text
    rewritten = json_text.rewritten(text, new)
    assert json_text.loads(rewritten, comments=True) == new
    assert re.findall(r"c\d+", rewritten) == re.findall(r"c\d+", text)


def test_json_is_added_in_the_files_own_layout():
    text = '{\n\t"a": [1.50, 2] // why\n}\n'
    expected = '{\n\t"a": [1.50, 2], // why\n\t"b": {\n\t\t"c": 1\n\t}\n}\n'
    assert json_text.rewritten(text, {"a": [1.5, 2], "b": {"c": 1}}) == expected


def with_server(path, server):
    settings = Settings(path)
    settings.set_server("mcp_servers", server)
    path.write_text(text := settings.change().text or "")
    return text


@pytest.mark.parametrize(
    "text",
    [
        "a = 1 # c1",
        "a = nan\nb = 2026-01-01\n# c1\n",
        "mcp_servers = { x = { command = 'x' } } # c1\n",
        "mcp_servers.x.command = 'x' # c1\n[tui]\na = 1\n",
        "[mcp_servers]\nx = { command = 'x' }\n# c1\n[tui]\n",
        "[mcp_servers.x]\na = 1\n[tui] # c1\n[mcp_servers.y]\na = 1\n[[list]]\na = 1\n",
        f"# c1\n{OURS}\n# c2\n[tui]\na = 1\n",
        f"{OURS}[tui]\n# c1\n[mcp_servers.graphpalace.env]\nA = 'a'\n\n# c2\n[mcp_servers.x]\na = 1\n",
        f"{OURS}[mcp_servers.graphpalace.tools.search]\na = 1\n# c1\n[tui]\n",
        "[mcp_servers]\ngraphpalace = { command = 'graphpalace', args = ['serve'] }\n# c1\n[tui]\n",
        "mcp_servers.graphpalace.command = 'graphpalace'\nmcp_servers.graphpalace.args = ['serve']\n# c1\na = 1\n",
    ],
)
def test_toml_keeps_its_other_data_and_comments_in_every_layout(tmp_path, text):
    (path := tmp_path / "config.toml").write_text(text)
    assert tomllib.loads(with_server(path, SERVER))["mcp_servers"]["graphpalace"].items() >= SERVER.items()
    left, expected = with_server(path, None), tomllib.loads(text)
    expected.get("mcp_servers", {}).pop("graphpalace", None)
    expected = {key: part for key, part in expected.items() if part or key == "tui"}
    assert pformat(tomllib.loads(left)) == pformat(expected)  # since nan equals nothing
    assert re.findall(r"c\d", left) == re.findall(r"c\d", text)
