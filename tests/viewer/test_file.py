import json
import re
import stat

import pytest
from click.testing import CliRunner

from graphpalace import InputError, Palace, StorageError
from graphpalace_plugins.cli import main
from graphpalace_plugins.viewer import write_html
from tests.support import WordEmbedder

pytestmark = pytest.mark.contract

STORED = ["concurrent writes", "where orders live", "sells teapots", "nightly dump", "Priya", "port 5432", "espresso"]


def data_in(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


def test_the_file_is_private_and_can_leave_the_text_out(furnished, tmp_path):
    furnished.for_tenant("other").add("someone else's secret", wing="elsewhere-wing")
    path = write_html(furnished, tmp_path / "palace.html")
    page = path.read_text(encoding="utf-8")
    assert all(words in page for words in [*STORED, "Vasco Asturiano", "three.js authors"])
    assert "else's secret" not in page and "elsewhere-wing" not in page
    path.chmod(0o644)
    page = write_html(furnished, path, text=False).read_text(encoding="utf-8")
    assert [words for words in STORED if words.lower() in page.lower()] == []
    assert stat.S_IMODE(path.stat().st_mode) == 0o600 and list(tmp_path.iterdir()) == [path]


def test_trails_are_heat_even_where_a_name_has_a_slash(furnished, tmp_path):
    furnished.feedback("odd", useful=[furnished.add("odd", wing="a/b", room="50%").id] * 2)
    furnished.trails.deposit(["room:ops/backups", "room:team/café"], kind="traversal")
    assert furnished.trails.rooms()["a/b", "50%"] == furnished.trails.node("room:a%2Fb/50%25")
    data = data_in(write_html(furnished, tmp_path / "palace.html"))
    assert [room["name"] for room in data["rooms"] if room["heat"]] == ["50%", "database"]
    (hot,) = [link for link in data["links"] if link["heat"]]
    assert {data["rooms"][end]["name"] for end in hot["ends"]} == {"backups", "café"}


def test_a_file_holds_the_newest_drawers_of_a_room(palace, tmp_path):
    for day in range(1, 26):
        palace.add(f"day {day} " + "word " * 20 * day, at=f"2025-01-{day:02}")
    (room,) = data_in(write_html(palace, tmp_path / "palace.html"))["contents"]
    assert (room["totalDrawers"], len(room["drawers"])) == (25, 20)
    newest = room["drawers"][0]
    assert (newest["text"][:6], len(newest["text"]), newest["cut"]) == ("day 25", 2000, True)


def test_no_other_file_is_replaced(palace, tmp_path):
    (notes := tmp_path / "notes.html").write_text("mine")
    for path in (notes, tmp_path, "", "-", "a\0b", None):
        with pytest.raises(InputError):
            write_html(palace, path)
    with pytest.raises(InputError, match="True or False"):
        write_html(palace, tmp_path / "new.html", text="no")
    with pytest.raises(StorageError, match="Cannot write"):
        write_html(palace, tmp_path / "missing" / "palace.html")
    assert notes.read_text() == "mine"


def test_the_command_says_what_the_file_holds(tmp_path):
    def explore(*words):
        result = CliRunner().invoke(main, ["explore", *map(str, words)], catch_exceptions=False)
        return result.exit_code, result.output

    out = tmp_path / "\x1b[2J.html"
    assert explore("--out", out)[0] == 3
    with Palace(embedder=WordEmbedder()) as palace:
        palace.add("a quiet secret")
        code, output = explore("--out", out)
        assert code == 0 and "It holds memory text" in output and "\\x1b" in output
        assert "a quiet secret" in out.read_text(encoding="utf-8")
        report = json.loads(explore("--out", out, "--no-text", "--json")[1])
        assert report == {"path": str(out), "holds_memory_text": False}
        assert "a quiet secret" not in out.read_text(encoding="utf-8")
        assert explore("--no-text")[0] == explore("--out", out, "--port", 0)[0] == 2
