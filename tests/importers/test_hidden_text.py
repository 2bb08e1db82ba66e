"""Headings, inline images and inline reasoning."""

import time
from datetime import date

import pytest

from graphpalace import Message, Palace
from graphpalace_plugins.importers import import_path, matching
from tests.importers.chat_samples import chatgpt, claude_line, write
from tests.importers.store_builders import saved, texts
from tests.support import WordEmbedder
from tests.text.samples import image

pytestmark = pytest.mark.contract

QUESTION, REPLY = "<think>Why</think> is this in my output?", "<think>Is she diabetic?</think>\n\nTry soup."
CHAT = [("user", QUESTION), ("assistant", REPLY)]
FILES = {
    "chatgpt.json": [chatgpt("A", QUESTION, REPLY)],
    "s1.jsonl": [claude_line(n, *message) for n, message in enumerate(CHAT)],
    "list.json": [{"role": role, "content": text} for role, text in CHAT],
    "timed.json": [{"role": role, "content": text, "time": "2025-03-01T09:00"} for role, text in CHAT],
}


def test_a_section_has_the_headings_that_it_is_under(palace, tmp_path):
    lines = ["---", "tags: a", "# a comment", "---", "Opening", "# House #", "## Heating", "Gas", "### Valve", "Left"]
    lines += ["```", "# code", "```", f"## C# ![]({image(90)})", "Notes", "#  ", "End"]
    import_path(palace, saved(tmp_path / "a.md", "\n".join(lines)))
    assert [drawer.metadata.get("headings") for drawer in palace.list(order="stored")] == [
        None,
        ["House", "Heating"],
        ["House", "Heating", "Valve"],
        ["House", "C# ![]()"],
        None,
    ]
    assert palace.search("heating left", mode="terms")[0].drawer.content.startswith("### Valve")


@pytest.mark.parametrize("words", [0, 35])
def test_a_heading_keeps_no_part_of_a_credential(palace, tmp_path, words):
    heading = f"# {'word ' * words}postgres://app:Plum-Otter-77@db.invalid/shop"
    import_path(palace, saved(tmp_path / "a.md", f"{heading}\nText\n## Below\nMore"))
    assert palace.count() == 2 and "Plum" not in str(palace.list())


def test_an_image_that_is_cut_into_drawers_is_kept_and_not_indexed(new_location, tmp_path):
    uri = image(200_000)
    file = saved(tmp_path / "boiler.md", f"The valve: ![left panel]({uri})\nTurn it gently.")
    with Palace(new_location(), embedder=(embedder := WordEmbedder())) as palace:
        palace.add("Ana plays the oboe")
        embedder.texts.clear()
        import_path(palace, file)
        assert uri in "".join(drawer.content for drawer in palace.list(order="stored", limit=100))
        assert len("".join(embedder.texts)) < 200
        assert palace.search("gently")[0].excerpt.strip() == "Turn it gently."
        assert all(hit.excerpt for hit in palace.search("boiler", k=100))
        assert not import_path(palace, file).added


@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "Asia/Tokyo"])
def test_a_daily_note_is_of_its_day_in_the_users_zone(new_location, tmp_path, zone):
    for day in (1, 2, 3):
        saved(tmp_path / "days" / f"2025-03-0{day}.md", "Went for a run.")
    with Palace(new_location(), embedder=WordEmbedder(), config={"context": {"timezone": zone}}) as palace:
        import_path(palace, tmp_path / "days")
        first = palace.search("Where did I run yesterday?", now="2025-03-03")[0]
        assert first.drawer.metadata["source_file"].endswith("03-02.md")
        assert first.drawer.at.date() == date(2025, 3, 2)


def test_with_no_setting_it_is_of_its_day_on_this_machine(palace, tmp_path, monkeypatch):
    with monkeypatch.context() as machine:
        machine.setenv("TZ", "America/Denver")
        time.tzset()
        import_path(palace, saved(tmp_path / "2025-03-01.md", "Went for a run."))
    time.tzset()
    assert palace.list()[0].at.isoformat() == "2025-03-01T07:00:00+00:00"


@pytest.mark.parametrize("name", FILES)
def test_a_reply_loses_its_leading_reasoning(palace, tmp_path, name):
    file = write(tmp_path / name, FILES[name])
    assert [import_path(palace, file).added.total() for _ in range(2)] == [2, 0]
    assert texts(palace) == [QUESTION, "Try soup."]


def test_reasoning_with_no_reply_is_skipped(palace, tmp_path):
    report = import_path(palace, write(tmp_path / "chatgpt.json", [chatgpt("A", "Hi", "<think>\nIs she diab")]))
    assert texts(palace) == ["Hi"] and report.skipped == {"reasoning with no reply": 1}


@pytest.mark.parametrize("name", FILES)
def test_a_reply_that_was_imported_with_its_reasoning_is_not_doubled_or_brought_back(
    palace, tmp_path, monkeypatch, name
):
    file = write(tmp_path / name, FILES[name])
    with monkeypatch.context() as format_1:
        format_1.setattr(matching, "without_reasoning", str)
        import_path(palace, file)
    assert not import_path(palace, file).added and texts(palace) == [QUESTION, REPLY]
    palace.delete(palace.list(order="stored")[1].id)
    assert not import_path(palace, file).added and texts(palace) == [QUESTION]


@pytest.mark.parametrize("reply", [REPLY, "Try soup."])
def test_a_reply_that_was_captured_with_or_without_its_reasoning_is_not_doubled(palace, tmp_path, reply):
    palace.add_messages([Message("user", QUESTION), Message("assistant", reply)], conversation="claude-code:s1")
    report = import_path(palace, write(tmp_path / "s1.jsonl", FILES["s1.jsonl"]))
    assert not report.added and report.already_there == {"messages": 2}
