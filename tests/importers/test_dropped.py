"""What an importer leaves out is counted, and a file that is mostly not understood is refused."""

import pytest

from graphpalace import InputError
from graphpalace_plugins.importers import import_path
from tests.importers.chat_samples import chatgpt, claude_line, node, slack, write
from tests.support import contents


def marked(*fields):
    return "\ue200" + "\ue202".join(fields) + "\ue201"


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        (marked("entity", '["city","Trondheim","Norway"]'), "See Trondheim now."),
        (marked("product_entity", '["turn0product1","a Kobo Clara"]'), "See a Kobo Clara now."),
        (marked("image_group", '{"layout":"carousel","query":["a fjord","a ferry"]}'), "See a fjord, a ferry now."),
        (marked("url", "the timetable", "https://x.invalid"), "See the timetable (https://x.invalid) now."),
        (marked("genui", '{"math_block":{"content":"x^2"}}'), "See x^2 now."),
        ("\ue203this\ue204", "See this now."),
        (marked("cite", "turn0search1"), "See now."),
        (marked("i", "turn0image1", "turn0image2"), "See now."),
        (marked("entity", "[damaged"), "See now."),
        ("【12†source】", "See now."),
    ],
)
def test_chatgpts_markup_becomes_its_words(palace, tmp_path, markup, words):
    glyphs = "My prompt shows \ue200 and \ue204. Why?"
    report = import_path(palace, write(tmp_path / "c.json", [chatgpt("a", glyphs, f"See {markup} now.")]))
    assert contents(palace.list(order="stored")) == [glyphs, words]
    assert report.skipped == ({"citation mark or widget": 1} if words == "See now." else {})


def test_the_parts_that_a_message_loses_are_counted(palace, tmp_path):
    picture = {"id": "a", "mapping": node("n", None, "user", {"content_type": "image_asset_pointer"}, "What is it?")}
    parts = [{"type": "text", "text": "Look"}, {"type": "image_url"}, {"type": "hologram", "beam": "words"}]
    prompt = [{"type": "text", "text": "<system-reminder>Be brief</system-reminder>Fix it"}, {"type": "image"}]
    post = {"ts": "1741000000.1", "user": "U1", "text": "A link", "attachments": [{"text": "A page"}], "files": [{}]}
    write(slack(tmp_path / "slack") / "ops/2025-03-01.json", [post])
    sources = {
        write(tmp_path / "c.json", [picture]): set(),
        write(tmp_path / "list.json", [{"role": "user", "content": parts, "quotes": [{"text": "Earlier"}]}]): {
            "part of a message that is of an unknown type",
            "further field of a message",
        },
        write(tmp_path / "s.jsonl", [claude_line(1, "user", prompt)]): {"text that the agent injected"},
        tmp_path / "slack": {"preview of a link"},
    }
    for source, reasons in sources.items():
        report = import_path(palace, source)
        assert report.skipped == dict.fromkeys([*reasons, "image or other file"], 1)
        assert report.examples.keys() == report.skipped.keys()


def test_slack_has_rich_text_with_no_plain_copy(palace, tmp_path):
    words = [{"type": "text", "text": "Do "}, {"type": "text", "text": "not", "style": {"bold": True}}]
    blocks = [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": words}]}]
    write(slack(tmp_path / "slack") / "ops/2025-03-01.json", [{"ts": "1741000000.1", "user": "U1", "blocks": blocks}])
    import_path(palace, tmp_path / "slack")
    assert "Do not" in contents(palace.list())


@pytest.mark.parametrize(
    "first", [{"role": "user", "content": "Hello"}, {"memory": "Likes tea", "id": "1"}, claude_line(1, "user", "Hello")]
)
def test_a_file_that_is_mostly_not_understood_stores_nothing(palace, tmp_path, first):
    strange = {"question": "Which port?", "reply": "7021"}
    with pytest.raises(InputError, match=r"Most of .*chat.jsonl is not understood.*\(2, first at .*--format"):
        import_path(palace, write(tmp_path / "chat.jsonl", [first, strange, strange]))
    assert palace.count() == 0
    report = import_path(palace, write(tmp_path / "chat.jsonl", [first, strange]))
    assert (report.added.total(), report.not_understood) == (1, 1)


def test_a_message_with_no_time_takes_an_earlier_one_and_keeps_its_id(palace, tmp_path):
    messages = [{"role": "user", "content": text} for text in ("One", "Two", "Three")]
    messages[1]["timestamp"] = "2023-06-05T10:00:00Z"
    chat = {"id": "c1", "messages": messages}
    import_path(palace, write(tmp_path / "c.json", [chat | {"created_at": "2023-06-04T09:00:00Z"}]))
    assert [drawer.at.day for drawer in palace.list(order="stored")] == [4, 5, 5]
    report = import_path(palace, write(tmp_path / "c.json", [chat | {"date": "06/04/2023"}]))
    assert report.added == {} and "date of a conversation that is unclear" in next(iter(report.skipped))


def test_calls_of_tools_are_understood(palace, tmp_path):
    call = {"role": "assistant", "tool_calls": [{"id": "1"}]}
    assert import_path(palace, write(tmp_path / "c.json", [{"role": "user", "content": "Go"}, call, call])).added
