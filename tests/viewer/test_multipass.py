import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.viewer.support import ask, explore

GRAPH = {
    "nodes": {
        "café": {"wings": ["shop", "ops"], "halls": ["facts", "events"], "count": 9, "dates": ["2025-02-01"]},
        "checkout": {"wings": ["shop"], "halls": [], "count": 2, "dates": []},
        "piano": {"wings": ["music"], "count": 1},
    },
    "edges": [
        {"room": "cafe\u0301", "wing_a": "ops", "wing_b": "shop", "hall": hall, "count": 9}
        for hall in ("facts", "events")
    ],
}


@pytest.fixture
def graph(tmp_path):
    (path := tmp_path / "graph.json").write_text(json.dumps(GRAPH, ensure_ascii=False), encoding="utf-16")
    return path


def test_it_is_served_and_not_stored(reader, page, graph):
    words = [sys.executable, "-m", "graphpalace_plugins.cli", "explore", "--no-open", "--from", graph]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as command:
        try:
            url = re.search(r"http://\S+", command.stdout.readline())[0]
            reader.goto(url)
            assert ask(url, "/")[0] == ask(url, "/change?{}", "POST")[0] == 403
        finally:
            command.terminate()
    expect(page.locator("#details")).to_contain_text("4 rooms · 12 memories · 1 tunnel")
    assert reader.names("Isolated wings") == ["music"]
    reader.find("shop/cafe")
    expect(reader.region("Links")).to_contain_text("same name: facts, events")
    expect(page.locator("#details")).to_contain_text("2025-02-01")
    assert not Path(os.environ["GRAPHPALACE_PATH"]).exists()


def test_it_is_written_with_or_without_its_names(graph, tmp_path):
    out = tmp_path / "graph.html"
    assert explore("--from", graph, "--out", out)[0] == 0 and "checkout" in out.read_text(encoding="utf-8")
    assert explore("--from", graph, "--out", out, "--no-names")[0] == 0
    assert not re.search("checkout|2025-02-01|graph.json", out.read_text(encoding="utf-8"))
    assert explore("--from", graph, "--edit")[0] == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is not a graph"),
        ('{"nodes": {', "not valid JSON"),
        ('{"nodes": []}', "is not a graph"),
        ('{"nodes": {"a": {}}}', "'a' has no wings"),
        ('{"nodes": {"a": {"wings": "b"}}}', "must be a list of texts"),
        ('{"nodes": {"a": {"wings": ["b"], "count": NaN}}}', "must be a whole number"),
        ('{"nodes": {}, "edges": [{"room": "a", "wing_a": "b", "wing_b": "c"}]}', "edge 1 does not name"),
        (json.dumps({"nodes": {"a": {"wings": list(map(str, range(501)))}}}), "the limit is 500"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_explained(graph, tmp_path, text, cause):
    graph.write_text(text)
    code, output = explore("--from", graph, "--out", tmp_path / "graph.html")
    assert code == 2 and cause in output and "graph.json" in output
