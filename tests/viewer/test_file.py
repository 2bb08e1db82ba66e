import json
import re
import stat

import pytest

from graphpalace import InputError, Message, Palace, StorageError
from graphpalace_plugins.viewer import write_html
from tests.support import WordEmbedder
from tests.viewer.support import explore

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


def test_a_file_can_leave_out_the_names_that_the_palace_gave_or_all(furnished, tmp_path):
    told = "My divorce from Katarzyna is final. Katarzyna signed the divorce papers."
    (message,) = furnished.add_messages([Message("user", told)], wing="music")
    furnished.add("a note beside it", wing="music", room=message.room)
    furnished.add("it has the first number", wing="music", room="room 1")
    furnished.tunnels.add("music", message.room, "shop", "checkout")
    assert furnished.structure.named_by_palace() == [("music", message.room)] and "divorce" in message.room
    data = data_in(write_html(furnished, tmp_path / "palace.html", text=False))
    assert [room["name"] for room in data["rooms"] if room["wing"] == "music"] == ["room 2", "piano", "room 1"]
    assert not re.search("divorce|katarzyna|palace", json.dumps(data), re.IGNORECASE)
    bare = data_in(write_html(furnished, tmp_path / "palace.html", names=False))
    names = [*STORED, "default", *(word for room in furnished.rooms() for word in (room.wing, room.name))]
    assert [name for name in names if name in json.dumps(bare, ensure_ascii=False) and name != "room 1"] == []
    assert (len(bare["rooms"]), bare["links"]) == (len(data["rooms"]), data["links"])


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
        assert explore("--no-names")[0] == explore("--out", out, "--edit")[0] == 2
        palace.add_many([f"invoice {n}" for n in range(25)], room="bills")
        assert "leaves out 5 of 26 memories" in explore("--out", out)[1]
        assert json.loads(explore("--out", out, "--json")[1]).items() >= {"memories": 26, "left_out": 5}.items()


def test_a_file_has_nothing_that_is_withheld_nor_an_inferred_name_after_a_move(palace, tmp_path):
    older = palace.add("An older note")
    said = ["I owe 9400 on my credit card.", "Please forget what I said about my credit card."]
    palace.add_messages([Message("user", text) for text in said], conversation="a")
    (filed,) = palace.add_messages([Message("user", "My divorce from Katarzyna is final")], conversation="b", wing="w")
    palace.update(older.id, wing="w", room=filed.room)
    palace.update(filed.id, wing="legal")
    palace.update(older.id, wing="legal")
    assert "I owe" not in write_html(palace, tmp_path / "all.html").read_text()
    assert filed.room not in write_html(palace, tmp_path / "shape.html", text=False).read_text()
