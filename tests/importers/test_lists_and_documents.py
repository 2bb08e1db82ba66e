import json
import shutil
from datetime import datetime

import pytest

from graphpalace import InputError
from graphpalace_plugins.importers import import_path
from tests.importers.store_builders import saved, texts

ROWS = [
    {"role": "user", "speaker": "Zoë", "content": 'Café, "two"\nlines', "time": "2025-03-02T09:30:00"},
    {"role": "assistant", "speaker": None, "content": "Noted", "time": "2025-03-14T17:00:00"},
]
CSV = 'role,speaker,content,time\nuser,Zoë,"Café, ""two""\nlines",2025-03-02 09:30\nassistant,,Noted,2025-03-14 17:00\n'


def dated(first, second):
    return CSV.replace("2025-03-02 09:30", first).replace("2025-03-14 17:00", second)


SAVED_AS = {
    "clean": ("chat.csv", CSV, "utf-8"),
    "mark and CRLF": ("chat.csv", CSV.replace("\n", "\r\n"), "utf-8-sig"),
    "Excel's Unicode text": ("chat.txt", CSV.replace(",", "\t").replace("\t ", ", "), "utf-16"),
    "semicolons": ("chat.csv", "sep=;\n" + CSV.replace(",", ";").replace("; ", ", "), "cp1252"),
    "title and empty rows": ("chat.csv", f"Chat log, March\n,,,\n\n{CSV},,,\n\n", "utf-8"),
    "capitals": ("Chat (1).CSV", CSV.replace("role,speaker", "ROLE,Speaker ").replace("user", "User"), "utf-8"),
    "day first": ("chat.csv", dated("02/03/2025 09:30", "14/03/2025 17:00"), "utf-8"),
    "month first": ("chat.csv", dated("3/2/25 9:30 AM", "3/14/25 5:00 PM"), "utf-8"),
    "serial days": ("chat.csv", dated("45718.39583333", "45730.70833333"), "utf-8"),
    "two columns": ("chat.csv", dated("2 Mar 2025,09:30", "14 Mar 2025,17:00").replace("time", "date,time"), "utf-8"),
    "JSON": ("chat.json", ROWS, "utf-16"),
    "wrapped": ("chat.json", {"model": "m", "Messages": ROWS}, "utf-8"),
    "JSON Lines": ("chat.txt", "\r\n\r\n".join(map(json.dumps, ROWS)), "utf-8-sig"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_list_reads_the_same_however_it_was_saved(palace, tmp_path, form):
    name, content, encoding = SAVED_AS[form]
    report = import_path(palace, saved(tmp_path / name, content, encoding))
    assert [(drawer.role, drawer.speaker, drawer.content, drawer.at) for drawer in palace.list(order="stored")] == [
        (row["role"], row["speaker"], row["content"], datetime.fromisoformat(row["time"] + "Z")) for row in ROWS
    ]
    assert report.skipped == {}
    assert import_path(palace, saved(tmp_path / "clean" / "chat.csv", CSV)).added == {}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (dated("02/03/2025", "04/03/2025"), r"line 2.*'02/03/2025' may have the day or the month first"),
        (dated("02/03/2025", "14/03/2025") + "user,,Hm,03/15/2025\n", "both orders"),
        (dated("2025-03-02", "soon"), r"line 4.*'soon' is not a time"),
        (dated("2025-03-02", "12"), "too small"),
        (CSV + "user,,Tea, or gin,2025-03-15\n", "line 5 has more cells"),
        (CSV + 'user,,"Tea,2025-03-15\nuser,,Gin,2025-03-16\n', "line 5 is not valid CSV"),
        ("role,text,Text\nuser,a,b\n", "two columns"),
        (json.dumps(ROWS)[:-9], "not valid JSON"),
        ("name,price\ntea,3\n", "not recognised"),
        ([{"name": "Kettle", "text": "Boils fast"}], "not recognised"),
    ],
)
def test_a_list_that_is_unclear_is_refused_with_the_cause(palace, tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        import_path(palace, saved(tmp_path / "chat.csv", content))
    assert palace.count() == 0


def said(*lines):
    return [{"role": "user", "content": line} for line in lines]


def test_a_list_with_no_ids_may_grow_or_be_cut(palace, tmp_path):
    for lines in [
        ("locker hint", "yes", "sure?", "yes"),
        ("locker hint", "yes", "sure?", "yes", "yes"),
        ("yes", "bye"),
    ]:
        import_path(palace, saved(tmp_path / "chat.json", {"messages": said(*lines)}))
    assert texts(palace) == ["locker hint", "yes", "sure?", "yes", "yes", "bye"]


def test_two_lists_that_number_their_messages_alike_lose_nothing(palace, tmp_path):
    for text in ("From May", "From June", "From May"):
        import_path(palace, saved(tmp_path / "chat.csv", f"id,role,text\n1,user,{text}\n"))
    assert texts(palace) == ["From May", "From June"]


def test_conversations_are_kept_apart_and_prompts_left_out(palace, tmp_path):
    lines = [
        {"messages": [{"role": "system", "content": "Be brief"}, *said("One")]},
        {"id": "b", "conversations": [{"from": "human", "value": "Two"}, {"from": "gpt", "value": "Three"}]},
        {"messages": [{"type": "ai", "data": {"type": "ai", "content": [{"type": "text", "text": "Four"}]}}]},
        {"session_id": "b", "author": {"name": "Bo"}, "text": "Five", "mood": "calm"},
    ]
    report = import_path(palace, saved(tmp_path / "log.jsonl", "\n".join(map(json.dumps, lines)) + '\n{"role": "us'))
    chat = palace.list(conversation="list:b", order="stored")
    assert [(drawer.speaker or drawer.role, drawer.content) for drawer in chat] == [
        ("user", "Two"),
        ("assistant", "Three"),
        ("Bo", "Five"),
    ]
    assert (chat[2].metadata["mood"], report.conversations, palace.count()) == ("calm", 3, 5)
    assert report.skipped == {"system prompt": 1, "line that is not valid JSON": 1}


PAGE = "---\ndate: 2025-03-01\n---\n# Trip\n\n## Plan\nTake the train.\n```sh\n# no heading\n```"


def test_a_folder_keeps_its_layout_and_dates_and_says_what_it_left(palace, tmp_path):
    notes = tmp_path / "notes"
    saved(notes / "travel/2025/trip.md", f"{PAGE}\n\n## Food\nCafé\n".replace("\n", "\r\n"), "utf-16")
    saved(notes / "2024-05-06 Log.TXT", "[[Ana]] called, twice.")
    for name, content in {"data.txt": '{"a": 1}', "b.png": "x", "empty.md": "", ".git/c.txt": "hidden"}.items():
        saved(notes / name, content)
    report = import_path(palace, notes)
    assert [(d.content, d.wing, d.room, str(d.at.date()), d.kind) for d in palace.list(order="stored")] == [
        ("[[Ana]] called, twice.", "notes", "general", "2024-05-06", "document"),
        (PAGE, "notes", "travel", "2025-03-01", "document"),
        ("## Food\nCafé", "notes", "travel", "2025-03-01", "document"),
    ]
    assert report.skipped.total() == 3
    zipped = shutil.make_archive(tmp_path / "copy", "zip", tmp_path, "notes")
    for same in (zipped, notes / "travel", notes / "travel/2025/trip.md"):
        assert import_path(palace, same).added == {}


def test_a_long_text_is_cut_between_paragraphs_and_loses_nothing(palace, tmp_path):
    text = "\n\n".join(f"Paragraph {number} goes on for a little while." for number in range(500))
    import_path(palace, saved(tmp_path / "book.txt", text))
    assert palace.count() == 3
    assert "\n\n".join(texts(palace)) == text


def test_an_id_says_nothing_about_a_credential(palace, tmp_path):
    for password in ("Plum-Otter-77", "Lime-Heron-12"):
        import_path(palace, saved(tmp_path / "a.md", f"staging is postgres://app:{password}@db.invalid/shop"))
    [text] = texts(palace)
    assert "Otter" not in text


@pytest.mark.parametrize(
    "content",
    [
        '{"orders": [1, 2]}',
        '[\n {"order": 1},\n {"ord',
        'My export\n\n{"orders": [1, 2]}',
        '{"a": 1}\n{"a": 2}\n',
        "[1, 2, 3]",
        '```json\n{"a": 1}\n```\n',
        "name\tprice\ntea\t3\ngin\t9\n",
        "<?xml version='1.0'?><a/>",
        "PNG\0\0\1",
    ],
)
def test_data_in_a_text_file_is_not_stored_as_prose(palace, tmp_path, content):
    with pytest.raises(InputError, match="not prose"):
        import_path(palace, saved(tmp_path / "notes.txt", content))
    assert palace.count() == 0


@pytest.mark.parametrize(
    "content",
    [
        "[Home](index.md) is here",
        "[1] Smith, 2020",
        '# API\n```json\n{"role": "user", "content": "hi"}\n```',
        '[x] Sent {"role": "user"} to the API',
        "Dear Ana, hello\nWell, yes\nLove, Bo",
        "Shopping\nfrom, text, and more\nare the words that I need",
    ],
)
def test_prose_that_looks_a_little_like_data_is_kept(palace, tmp_path, content):
    import_path(palace, saved(tmp_path / "notes.txt", content))
    assert texts(palace) == [content]


@pytest.mark.parametrize("owner", [lambda id: {"user_id": id, "name": id}, lambda id: {"metadata": {"user_id": id}}])
def test_a_tenant_takes_only_its_own_user(palace, tmp_path, owner):
    file = saved(tmp_path / "chat.json", [{"role": "user", "text": f"I am {id}"} | owner(id) for id in ("ana", "bo")])
    import_path(ana := palace.for_tenant("ana"), file)
    assert texts(ana) == ["I am ana"]


def test_speakers_with_no_role_are_a_group_chat(palace, tmp_path):
    import_path(palace, saved(tmp_path / "chat.csv", "user_id,speaker,text\n1,Ana,Hi\n2,Bo,Ho\n"))
    assert texts(palace) == ["Hi", "Ho"]


def test_a_private_key_is_not_cut_before_it_is_redacted(palace, tmp_path):
    key = (
        "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\nMadeUpBody0123456789\n-----END RSA PRIVATE KEY-----"
    )
    import_path(palace, saved(tmp_path / "key.txt", f"{'word ' * 1700}\n{key}\n\nAfter"))
    first, second = texts(palace)
    assert "MadeUpBody" not in first and second == "After"


def test_a_question_and_its_answer_may_share_an_id(palace, tmp_path):
    file = saved(tmp_path / "chat.csv", f"id,role,text\n{'7' * 32},user,Why?\n{'7' * 32},assistant,Because\n")
    assert [import_path(palace, file).added.total() for _ in range(2)] == [2, 0]


def test_two_chats_with_one_file_name_stay_apart(palace, tmp_path):
    files = [saved(tmp_path / topic / "chat.json", said(topic, f"{topic}?", "yes")) for topic in ("Oslo", "Dentist")]
    assert [import_path(palace, file).added.total() for file in files * 2] == [3, 3, 0, 0]
    assert len({drawer.conversation for drawer in palace.list()}) == 2


def test_repeated_sections_are_kept_and_a_copied_folder_is_not(palace, tmp_path):
    for year in ("2024", "2025"):
        saved(tmp_path / "notes" / year / "todo" / "index.md", "# Same\nText")
    saved(tmp_path / "notes" / "week.md", "# Mon\nRain\n# Status\nDone\n# Tue\nSun\n# Status\nDone")
    assert import_path(palace, tmp_path / "notes").added == {"documents": 6}
    assert import_path(palace, shutil.copytree(tmp_path / "notes", tmp_path / "notes (1)")).added == {}


@pytest.mark.parametrize("id", ["", "1"])
def test_a_list_saved_again_without_seconds_adds_nothing(palace, tmp_path, id):
    rows = f"id,time,speaker,text\n{id},2025-03-01 09:30:12,Ana,Clinic\n{id},2025-03-01 09:31:12,Bo,Hi\n"
    import_path(palace, saved(tmp_path / "chat.csv", rows))
    palace.delete(palace.list(order="stored")[0].id)
    assert import_path(palace, saved(tmp_path / "chat.csv", rows.replace(":12", ""))).added == {}


@pytest.mark.parametrize(("cell", "time"), [("9 AM", "09:00"), ("9pm", "21:00"), ("9.30", "09:30"), ("", "00:00")])
def test_a_time_beside_a_date(palace, tmp_path, cell, time):
    import_path(palace, saved(tmp_path / "chat.csv", f"date,time,speaker,text\n2025-03-01,{cell},Ana,Hi\n"))
    assert palace.list()[0].at == datetime.fromisoformat(f"2025-03-01T{time}Z")


def test_tool_results_and_reasoning_are_not_speech(palace, tmp_path):
    import_path(palace, saved(tmp_path / "chat.csv", "role,text\nuser,Hi\ntool_result,42\nreasoning,Hm\n"))
    assert texts(palace) == ["Hi"]
